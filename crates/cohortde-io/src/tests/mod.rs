//! Every format against the one matrix that `tests/fixtures/make.py` wrote in each.

mod damage;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use cohortde_core::cells::Block;

use crate::*;

const CELLS: usize = 40;
const GENES: usize = 9;

/// Each fixture that holds cells, and its matrices.
const FIXTURES: [(&str, &str); 7] = [
    ("current.h5ad", "X big-endian blosc gzip half lzf plain layers/raw wide zstd raw"),
    ("anndata-0.7.h5ad", "X"),
    ("anndata-0.6.h5ad", "X raw"),
    ("v2.zarr.zip", "X filled fortran half layers/raw raw"),
    ("v3.zarr.zip", "X gzip layers/raw sharded transposed raw"),
    ("cellranger-3.h5", "X"),
    ("cellranger-2.h5", "hg19 mm10"),
];

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

fn count(cell: usize, gene: usize) -> usize {
    let is_zero = cell >= 33 || (cell + gene).is_multiple_of(3);
    if is_zero { 0 } else { (cell * cell + 3 * gene + cell * gene) % 7 }
}

fn counts() -> Block {
    let line = |cell| (0..GENES).map(|gene| count(cell, gene) as f32).collect::<Vec<_>>();
    Block::from_dense((0..CELLS).map(line))
}

fn numbered(prefix: &str, count: usize) -> Vec<String> {
    (0..count).map(|n| format!("{prefix}{n}")).collect()
}

/// Holds a matrix to the counts: read whole, in runs, and a line at a time out of order.
fn check_matrix(matrix: &dyn Matrix, name: &str) {
    let by_cell = matrix.layout() == Layout::ByCell;
    let (expected, width) =
        if by_cell { (counts(), GENES) } else { (counts().transposed(GENES), CELLS) };
    let (lines, mut reader) = (expected.len(), matrix.reader().unwrap());
    assert_eq!(matrix.offsets().len(), lines + 1, "{name}");
    let sorted = |block: Block| block.transposed(width).transposed(block.len());
    for step in [lines, 6] {
        let mut block = Block::default();
        for start in (0..lines).step_by(step) {
            reader.read(start..start, &mut block).unwrap();
            reader.read(start..lines.min(start + step), &mut block).unwrap();
        }
        assert_eq!(sorted(block), expected, "{name}");
    }
    for line in (0..lines).map(|n| n * 7 % lines) {
        let mut block = Block::default();
        reader.read(line..line + 1, &mut block).unwrap();
        assert_eq!(sorted(block).line(0), expected.line(line), "{name}");
    }
}

fn check(path: &Path, matrices: &str) {
    let source = open(path).unwrap();
    assert_eq!(source.matrices().join(" "), matrices);
    assert_eq!(source.cells().index().unwrap(), numbered("cell", CELLS), "{path:?}");
    for name in source.matrices() {
        assert_eq!(source.genes(&name).unwrap().index().unwrap(), numbered("G", GENES));
        check_matrix(&*source.matrix(&name).unwrap(), &format!("{path:?} {name}"));
    }
}

fn unzip(name: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let mut archive = zip::ZipArchive::new(fs::File::open(fixture(name)).unwrap()).unwrap();
    archive.extract(folder.path()).unwrap();
    folder
}

#[test]
fn every_encoding_gives_the_counts() {
    for (name, matrices) in FIXTURES {
        check(&fixture(name), matrices);
        if name.ends_with(".zip") {
            check(unzip(name).path(), matrices);
        }
    }
}

#[test]
fn a_zip_without_compression_is_read_in_place() {
    let (name, matrices) = FIXTURES[4];
    let mut archive = zip::ZipArchive::new(fs::File::open(fixture(name)).unwrap()).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut stored = zip::ZipWriter::new(file.as_file());
    let options = zip::write::SimpleFileOptions::default();
    for at in 0..archive.len() {
        let mut entry = archive.by_index(at).unwrap();
        let name = format!("cells.zarr/{}", entry.name().unwrap());
        stored
            .start_file(name, options.compression_method(zip::CompressionMethod::Stored))
            .unwrap();
        std::io::copy(&mut entry, &mut stored).unwrap();
    }
    stored.finish().unwrap();
    check(file.path(), matrices);
}

/// The first three values as text.
fn start(frame: &dyn Frame, name: &str) -> String {
    let texts: Vec<String> = match frame.column(name).unwrap() {
        Column::Numbers(values) => values.iter().map(f64::to_string).collect(),
        Column::Labels { levels, codes } => {
            let label = |&code: &u32| levels.get(code as usize).map(|level| format!("'{level}'"));
            codes.iter().map(|code| label(code).unwrap_or("none".to_owned())).collect()
        }
    };
    assert_eq!(texts.len(), frame.rows());
    texts[..3].join(" ")
}

#[test]
fn every_encoding_gives_the_columns() {
    let expected = [
        ("type", "'L2/3' 'CD14+ é' none"),
        ("RIN", "7.2 NaN 7.2"),
        ("pool", "'5144' '5145' '5144'"),
        ("identifier", "'9007199254740992' '9007199254740993' '9007199254740992'"),
        ("truth", "'False' 'True' 'False'"),
        ("text", "'é' none 'é'"),
        ("nullable integer", "7 NaN 7"),
        ("nullable truth", "'True' none 'True'"),
        ("nullable text", "'é' none 'é'"),
    ];
    for (name, _) in &FIXTURES[..5] {
        let source = open(&fixture(name)).unwrap();
        let expected = if name.starts_with("anndata") { &expected[..2] } else { &expected };
        assert!(source.cells().names().iter().eq(expected.iter().map(|column| column.0)));
        for (column, values) in expected {
            assert_eq!(start(source.cells(), column), *values, "{name}");
        }
    }
    let source = open(&fixture("cellranger-3.h5")).unwrap();
    assert_eq!(start(source.genes("X").unwrap(), "gene_symbols"), "'g0' 'g1' 'g2'");
}

#[test]
fn a_workbook_gives_the_sheet_with_the_key() {
    let table = read_table(&fixture("donors.xlsx"), &["donor"]).unwrap();
    let columns = [
        ("donor", ["007", "5144"]),
        ("RIN", ["7.125", ""]),
        ("drawn", ["2024-03-01", ""]),
        ("smoker", ["TRUE", "FALSE"]),
    ];
    let columns = columns.map(|(name, texts)| (name.to_owned(), Column::from_texts(texts)));
    assert_eq!(table, Table { index: vec!["4".into(), "5".into()], columns: columns.into() });
    assert_eq!(read_table(&fixture("donors.xlsx"), &[]).unwrap(), table);
}

/// Writes Matrix Market files, with an antibody as the first feature.
fn market(folder: &Path, prefix: &str, ending: &str, edit: impl Fn(String) -> String) {
    let cells = (0..CELLS).flat_map(|cell| (0..GENES).map(move |gene| (cell, gene)));
    let entry = |(cell, gene)| format!("{} {} {}\n", gene + 2, cell + 1, count(cell, gene));
    let entries: Vec<_> = cells.filter(|&(cell, gene)| count(cell, gene) > 0).map(entry).collect();
    let size = format!("{} {CELLS} {}", GENES + 1, entries.len() + 1);
    let banner = "%%MatrixMarket matrix coordinate integer general";
    let features = (0..GENES).map(|gene| format!("G{gene}\tg{gene}\tGene Expression\n"));
    let files = [
        ("matrix.mtx", edit(format!("{banner}\n%\n{size}\n1 1 500\n{}", entries.concat()))),
        ("features.tsv", format!("AB\tab\tAntibody Capture\n{}", features.collect::<String>())),
        ("barcodes.tsv", numbered("cell", CELLS).join("\n")),
    ];
    for (name, text) in files {
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        gzip.write_all(text.as_bytes()).unwrap();
        let bytes = if ending == ".gz" { gzip.finish().unwrap() } else { text.into_bytes() };
        fs::write(folder.join(format!("{prefix}{name}{ending}")), bytes).unwrap();
    }
}

#[test]
fn matrix_market_files_give_the_counts() {
    let reversed = |text: String| {
        let mut lines: Vec<&str> = text.lines().collect();
        lines[3..].reverse();
        lines.join("\r\n")
    };
    let transposed = |text: String| {
        let swap = |line: &str| match line.split(' ').collect::<Vec<_>>()[..] {
            [row, column, size] if row == "10" && column == "40" => format!("40 10 {size}\n"),
            [row, column, value] => format!("{column}\t{row}  {value}.0e0\n\n"),
            _ => format!("{line}\n"),
        };
        text.lines().map(swap).collect()
    };
    let folder = tempfile::tempdir().unwrap();
    market(folder.path(), "GSM1_", ".gz", |text| text);
    check(folder.path(), "X");
    market(folder.path(), "GSM2_", "", reversed);
    check(&folder.path().join("GSM2_matrix.mtx"), "X");
    market(folder.path(), "", ".gz", transposed);
    check(&folder.path().join("matrix.mtx.gz"), "X");
    assert!(open(folder.path()).err().unwrap().to_string().contains("several matrices"));
}

#[test]
fn borrowed_slices_give_the_counts() {
    let shape = |layout| Shape { cells: CELLS, genes: GENES, layout };
    for (block, layout) in
        [(counts(), Layout::ByCell), (counts().transposed(GENES), Layout::ByGene)]
    {
        let offsets: Vec<i32> = block.offsets.iter().map(|&offset| offset as i32).collect();
        let (indices, values) = (block.indices[..].into(), block.values[..].into());
        let arrays = Compressed { offsets: offsets[..].into(), indices, values };
        check_matrix(&Borrowed::sparse("sparse", shape(layout), arrays).unwrap(), "sparse");
    }
    let dense: Vec<f64> =
        (0..CELLS * GENES).map(|at| count(at % CELLS, at / CELLS) as f64).collect();
    let matrix = Borrowed::dense("dense", shape(Layout::ByGene), dense[..].into()).unwrap();
    check_matrix(&matrix, "dense");
}

#[test]
fn what_does_not_fit_does_not_look_valid() {
    let (mut indices, mut values) = (Vec::new(), Vec::new());
    Numbers::from(&[3, -1, 1 << 32, (1 << 32) + 3_i64][..]).append_indices(&mut indices);
    assert_eq!(indices, [3, u32::MAX, u32::MAX, u32::MAX]);
    Numbers::from(&[(1 << 32) + 3, -3_i64][..]).append_values(&mut values);
    Numbers::from(&[2.5, 1e300_f64][..]).append_values(&mut values);
    assert_eq!(values, [4_294_967_296.0, -3.0, 2.5, f32::INFINITY]);
}

/// Writes the counts as a sparse `X` in two blocks, and as a dense layer from the last row up.
fn write_cells(path: &Path, cells: usize) -> Result<()> {
    let named = |index| Table { index, columns: Vec::new() };
    let (obs, var) = (named(numbered("cell", CELLS)), named(numbered("G", GENES)));
    let mut writer = Writer::create(path, &obs, &var)?;
    let line = |cell| (0..GENES).map(|gene| count(cell, gene) as f32).collect::<Vec<_>>();
    for run in [0..11, 11..11, 11..cells] {
        writer.append(&Block::from_dense(run.map(line)))?;
    }
    (0..CELLS).rev().try_for_each(|cell| writer.write_rows("dense", cell, &line(cell)))?;
    writer.finish()?.commit()
}

#[test]
fn written_cells_are_read_back_and_an_incomplete_file_replaces_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("cells.h5ad");
    write_cells(&path, CELLS).unwrap();
    assert!(write_cells(&path, 39).unwrap_err().to_string().contains("39 rows of 40"));
    check(&path, "X dense");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn offsets_and_indices_are_written_in_one_type() {
    use crate::store::{Store, hdf5::Hdf5};
    let folder = tempfile::tempdir().unwrap();
    // The square of the second is past 2^31.
    for (side, dtype) in [(46_340, numbers::Dtype::I32), (46_341, numbers::Dtype::I64)] {
        let (path, mut cells) = (folder.path().join("cells.h5ad"), Block::default());
        (0..side).rev().for_each(|gene| cells.push([(gene as u32, 2.0)]));
        let names = Table { index: numbered("n", side), columns: Vec::new() };
        let mut writer = Writer::create(&path, &names, &names).unwrap();
        writer.append(&cells).unwrap();
        writer.finish().unwrap().commit().unwrap();
        let store = Hdf5::open(&path).unwrap();
        for name in ["X/indptr", "X/indices"] {
            assert_eq!(store.array(name).unwrap().header().dtype().unwrap(), dtype);
        }
        let (source, mut read) = (open(&path).unwrap(), Block::default());
        source.matrix("X").unwrap().reader().unwrap().read(0..side, &mut read).unwrap();
        assert_eq!(read, cells);
    }
}
