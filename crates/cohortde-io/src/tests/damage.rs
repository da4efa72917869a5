//! Damaged files give an error of one line, and never a panic.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::*;

/// Reads all that an input offers.
fn read_all(path: &Path) -> Result<()> {
    if holds_sums(path) {
        return read_table(path, &["donor"]).map(drop);
    }
    let source = open(path)?;
    let read_frame = |frame: &dyn Frame| {
        assert_eq!(frame.index()?.len(), frame.rows());
        frame.names().iter().try_for_each(|name| {
            frame.column(name).map(|column| assert_eq!(column.len(), frame.rows()))
        })
    };
    let read_matrix = |name: &String| {
        read_frame(source.genes(name)?)?;
        let (matrix, mut block) = (source.matrix(name)?, Block::default());
        let lines = matrix.offsets().len() - 1;
        matrix.reader()?.read(0..lines, &mut block)?;
        assert_eq!((block.len(), block.indices.len()), (lines, block.values.len()));
        assert!(block.offsets.is_sorted() && block.offsets[lines] == block.values.len());
        Ok(())
    };
    read_frame(source.cells()).and(source.matrices().iter().try_for_each(read_matrix))
}

fn refused(path: &Path, part: &str) {
    let problem = read_all(path).unwrap_err().to_string();
    assert!(problem.contains(part), "{problem}");
}

/// Cuts a file short, or changes a few of its bytes, and reads the input that it belongs to.
fn damage(file: &Path, input: &Path, rounds: u64) {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(fs::metadata(file).unwrap().len());
    let whole = fs::read(file).unwrap();
    for round in 0..rounds {
        let mut bytes = whole.clone();
        let is_cut = round % 8 == 0;
        if is_cut {
            bytes.truncate(random.random_range(0..whole.len()));
        } else {
            for _ in 0..1 + round % 4 {
                bytes[random.random_range(0..whole.len())] ^= random.random_range(1..=255);
            }
        }
        fs::write(file, bytes).unwrap();
        match read_all(input) {
            Ok(()) => assert!(!is_cut || file != input, "{file:?} was cut, and read"),
            Err(error) => assert_eq!(error.to_string().lines().count(), 1, "{error}"),
        }
    }
    fs::write(file, whole).unwrap();
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

/// A longer search sets `DAMAGE_ROUNDS` to a multiplier.
fn rounds(usual: u64) -> u64 {
    usual * std::env::var("DAMAGE_ROUNDS").map_or(1, |times| times.parse().unwrap())
}

#[test]
fn damaged_files() {
    let folder = tempfile::tempdir().unwrap();
    for name in FIXTURES.map(|fixture| fixture.0).into_iter().chain(["donors.xlsx"]) {
        let path = folder.path().join(name);
        fs::copy(fixture(name), &path).unwrap();
        damage(&path, &path, rounds(if name.ends_with(".zip") { 16 } else { 150 }));
    }
}

#[test]
fn damaged_folders() {
    for name in ["v2.zarr.zip", "v3.zarr.zip"] {
        let folder = unzip(name);
        files(folder.path()).iter().for_each(|file| damage(file, folder.path(), rounds(2)));
    }
    for ending in ["", ".gz"] {
        let folder = tempfile::tempdir().unwrap();
        market(folder.path(), "", ending, |text| text);
        files(folder.path()).iter().for_each(|file| damage(file, folder.path(), rounds(50)));
    }
}

#[test]
fn bad_offsets_are_named() {
    let shape = Shape { cells: 2, genes: 2, layout: Layout::ByCell };
    for (offsets, part) in [
        (&[0, 2, 1][..], "run backwards at cell 2"),
        (&[0, 2, 4], "run past the data at cell 2"),
        (&[0, 3, 3], "more entries than there can be at cell 1"),
        (&[1, 2, 3], "start at 1"),
        (&[0, 3], "2 offsets for 2 cells"),
    ] {
        let three = [0, 1, 1][..].into();
        let arrays = Compressed { offsets: offsets.into(), indices: three, values: three };
        let problem = Borrowed::sparse("X", shape, arrays).unwrap_err().to_string();
        assert!(problem.contains(part), "{problem}");
    }
}

#[test]
fn parts_that_disagree_are_named() {
    for (file, from, to, part) in [
        ("X/.zattrs", "40", "41", "its shape is 41 by 9, but there are 40 cells and 9 genes"),
        ("obs/RIN/.zarray", "40", "39", "39 values for 40 rows"),
        ("obs/type/categories/.zarray", "3", "2", "code 2 is not among 2 categories"),
        ("obs/barcode/values/.zarray", "40", "400000000", "the limit is 200000000"),
        ("X/data/.zarray", "blosc", "lzma", "codec `lzma` is not supported"),
    ] {
        let folder = unzip("v2.zarr.zip");
        let file = folder.path().join(file);
        fs::write(&file, fs::read_to_string(&file).unwrap().replace(from, to)).unwrap();
        refused(folder.path(), part);
    }
}

#[test]
fn a_lost_chunk_of_counts_is_not_read_as_zeros() {
    for chunk in ["X/data/0", "X/indices/0"] {
        let folder = unzip("v2.zarr.zip");
        fs::remove_file(folder.path().join(chunk)).unwrap();
        refused(folder.path(), "chunk 0: it is missing");
    }
}

#[test]
fn bad_matrix_market_files_are_named() {
    let folder = tempfile::tempdir().unwrap();
    for (from, to, part) in [
        ("1 1 500\n", "", "fewer than the"),
        ("1 1 500\n", "1 1 500\n1 2 500\n", "more than the"),
        ("1 1 500", "0 1 500", "line 4 lies outside"),
        ("1 1 500", "1 41 500", "line 4 lies outside"),
        ("1 1 500", "4294967297 1 500", "line 4 is not a row"),
        ("10 40 ", "10 41 ", "10 features and 40 barcodes"),
        ("10 40 ", "10 40 99999999999999", "the limit is"),
        ("general", "symmetric", "its first line"),
    ] {
        market(folder.path(), "", ".gz", |text| text.replacen(from, to, 1));
        refused(folder.path(), part);
    }
    market(folder.path(), "", ".gz", |text| text);
    let matrix = folder.path().join("matrix.mtx.gz");
    let bytes = fs::read(&matrix).unwrap();
    fs::write(&matrix, &bytes[..bytes.len() - 4]).unwrap();
    refused(folder.path(), "cut off");
    fs::remove_file(folder.path().join("barcodes.tsv.gz")).unwrap();
    refused(folder.path(), "it needs barcodes.tsv");
}

#[test]
fn other_formats_are_refused_with_the_remedy() {
    let folder = tempfile::tempdir().unwrap();
    refused(folder.path(), "has no matrix.mtx");
    for (name, bytes, part) in [
        ("seurat.Rds", &b"\x1f\x8b"[..], "R package"),
        ("cells.h5ad.gz", b"\x1f\x8b", "unpack it"),
        ("cells.h5ad", b"", "empty"),
        ("cells.h5ad", b"<html>", "cannot be read as HDF5"),
        ("notes.pdf", b"%PDF", "format is not known"),
    ] {
        fs::write(folder.path().join(name), bytes).unwrap();
        refused(&folder.path().join(name), part);
    }
}
