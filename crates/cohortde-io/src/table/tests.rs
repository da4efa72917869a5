use std::io::Write;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{Column, Counts, Frame, Result, Table, read_counts, read_table};

fn with_file<T>(bytes: impl AsRef<[u8]>, read: impl Fn(&std::path::Path) -> T) -> T {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes.as_ref()).unwrap();
    read(file.path())
}

fn table(bytes: impl AsRef<[u8]>) -> Result<Table> {
    with_file(bytes, |path| read_table(path, &["donor"]))
}

fn counts(text: &str) -> Result<Counts> {
    with_file(text, read_counts)
}

fn refusal<T: std::fmt::Debug>(outcome: Result<T>) -> String {
    outcome.unwrap_err().to_string()
}

const CLEAN: &str = "donor,group,RIN\n007,CD14+ Mono,7.2\n7,\"a, é\",\n5144,L2/3,8\n";

#[test]
fn ordinary_forms_give_the_clean_table() {
    let clean = table(CLEAN).unwrap();
    assert_eq!(clean.column("donor").unwrap(), Column::from_texts(["007", "7", "5144"]));
    assert_eq!(clean.column("RIN").unwrap(), Column::from_texts(["7.2", "", "8"]));
    let utf16 = "\u{feff}".encode_utf16().chain(CLEAN.encode_utf16()).flat_map(u16::to_le_bytes);
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(CLEAN.as_bytes()).unwrap();
    let texts = [
        &format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        &CLEAN.replace('\n', "\r"),
        &format!("Donors, final version\n,,\n{CLEAN},,\n\n"),
        &format!("# made by hand, in May, by us\n{CLEAN}# the end\n"),
        &format!("#{CLEAN}"),
        "sep=;\ndonor;group;RIN\n007;CD14+ Mono;7,2\n7;a, é;\n5144;L2/3;8",
        "donor \t group\tRIN\t\n007\u{a0}\tCD14+ Mono\t 7.2\t\n7\ta, é\n\n5144\tL2/3\t8\t\t\t\n",
        "donor,group,RIN\n007,CD14+ Mono,\"7,2\"\ndonor,group,RIN\n7,\"a, é\"\n5144, \"L2/3\",8\n",
        "donor group RIN\n007 \"CD14+ Mono\" 7.2\n7 \"a, é\" \"\"\n5144 L2/3 8\n",
        ",donor,group,RIN,donor\n,007,CD14+ Mono,7.2,007\n,7,\"a, é\",,7\n,5144,L2/3,8,5144\n",
    ];
    let forms = texts.map(|text| text.as_bytes().to_vec());
    for form in forms.into_iter().chain([utf16.collect(), gzip.finish().unwrap()]) {
        let read = table(&form).unwrap();
        assert_eq!(read.columns, clean.columns, "{}", String::from_utf8_lossy(&form));
    }
}

#[test]
fn row_names_from_r_are_the_first_column() {
    for text in
        ["\"\",\"age\"\n\"d1\",3\n\"d2\",4\n", "age\nd1\t3\nd2\t4\n", "Title\n\n,age\nd1,3\nd2,4"]
    {
        let read = table(text).unwrap();
        assert_eq!(read.names(), ["column 1", "age"], "{text}");
        assert_eq!(read.columns[0].1, Column::from_texts(["d1", "d2"]));
    }
    let keyed = table("donor\tage\n1\td1\t3\n2\td2\t4\n").unwrap();
    assert_eq!(keyed.column("donor").unwrap(), Column::from_texts(["d1", "d2"]));
}

#[test]
fn the_index_holds_line_numbers() {
    let read = table("Title\r\n\r\ndonor,note\r\na,\"two\r\nlines\"\r\n\r\nb,x\r\n").unwrap();
    assert_eq!(read.index, ["4", "7"]);
}

#[test]
fn columns_of_one_name_that_differ_are_not_confused() {
    let read = table("donor,age,age\na,1,2\nb,3,4\n").unwrap();
    assert_eq!(read.names(), ["donor", "age (column 2)", "age (column 3)"]);
}

#[test]
fn a_number_is_read_as_its_neighbours_are() {
    let last = |text: &str| table(text).unwrap().columns.pop().unwrap().1;
    let expect = |text, values: [&str; 2]| assert_eq!(last(text), Column::from_texts(values));
    expect("donor;x\na;1,234\nb;0,5\n", ["1.234", "0.5"]);
    expect("donor;x\na;1.234\nb;1.000,5\n", ["1234", "1000.5"]);
    expect("donor\tx\na\t1,234\nb\t1,234,567\n", ["1234", "1234567"]);
    expect("donor;y;x\na;7,2;1,234\nb;8;NA\n", ["1.234", "NA"]);
    expect("donor\ty\tx\na\t7.2\t1,234\nb\t8\t12\n", ["1234", "12"]);
    expect("donor;x\na;1,5E-03\nb;8.1\n", ["1.5E-03", "8.1"]);
    expect("donor,x\na,1.234\nb,007\n", ["1.234", "007"]);
    expect("donor;x\na;1,2\nb;1,2,3\n", ["1,2", "1,2,3"]);
    expect("x;donor\na;1,2\nb;1,234\n", ["1,2", "1,234"]);
}

#[test]
fn doubtful_tables_are_refused_with_the_line() {
    let refused = |text: &[u8], part| assert!(refusal(table(text)).contains(part), "{part}");
    refused(b"donor;x\na;12\nb;1,234\n", "line 3: `1,234` in column `x` may be 1234 or 1.234");
    refused(b"donor;y;x\na;7,2;987\nb;8;1.234\n", "line 3: `1.234`");
    refused(b"donor,x\na,7\nb,7,2\nc,8\n", "line 3 has 3 fields");
    refused(b"donor,x\na,\"7\nb,7\nc,8\n", "line 2 opens a quote");
    refused(b"donor,x\na,caf\xe9\n", "line 2 is not UTF-8");
    refused(b"donor,x\n", "no rows");
    refused(b"\n\n", "empty");
    refused(b"\x1f\x8b\x08\0\0\0\0\0\0\x03\x4b", "cut off");
    refused(b"PK\x03\x04", "cannot be read as xlsx");
}

#[test]
fn summed_counts_keep_their_columns_of_text() {
    let read = counts("id,symbol,007,b\n1,CD4,4294967295,1e+05\n5,NA,0,12.0\n").unwrap();
    assert_eq!(read.genes.index, ["1", "5"]);
    assert_eq!(read.genes.names(), ["symbol"]);
    assert_eq!(read.samples, ["007", "b"]);
    assert_eq!(read.counts, [[u32::MAX, 0], [100_000, 12]]);
    let forms = [
        ",,a,b\nG1,CD4,1,2\nG2,CD8A,3,4\n",
        "a\tb\nG1\t1\t2\nG2\t3\t4\n",
        "\"\",\"gene\",\"a\",\"b\"\n\"1\",\"G1\",1,2\n\"2\",\"G2\",3,4\n",
        "# Program:featureCounts\nGeneid\tChr\tStart\tEnd\tStrand\tLength\ta\tb\n\
         G1\t1\t5\t9\t+\t5\t1\t2\nG2\t1\t5\t9\t-\t5\t3\t4\n",
    ];
    for form in forms {
        let read = counts(form).unwrap();
        assert_eq!(read.genes.index, ["G1", "G2"]);
        assert_eq!(read.samples, ["a", "b"]);
        assert_eq!(read.counts, [[1, 3], [2, 4]]);
    }
}

#[test]
fn what_is_not_a_count_is_refused() {
    for bad in ["2.5", "-1", "NA", "", "4294967296", "1,234", "many"] {
        let problem = refusal(counts(&format!("gene\ta\tb\nG1\t1\t1\nG2\t{bad}\t1\nG3\t2\t1\n")));
        assert!(problem.contains(&format!("line 3: `{bad}` in column `a`")), "{problem}");
    }
    assert!(refusal(counts("gene,a,a\nG1,1,2\n")).contains("two columns are called `a`"));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_way_of_saving_gives_the_values(
        rows in prop::collection::vec(("[A-Zé]([a-z+/,;\"| -]{0,6}[a-z])?", -9999..9999), 2..12),
        separator in prop::sample::select(&b",;\t"[..]),
        title in prop::sample::select(&["", "Donors\n", "Table 1: donors, by group; final\n\n"][..]),
        (comma, crlf, quoted, padded) in any::<(bool, bool, bool, bool)>(),
    ) {
        let number = |n: i32| (f64::from(n) / 100.0).to_string();
        let mut writer = csv::WriterBuilder::new();
        writer.delimiter(separator);
        writer.terminator(if crlf { csv::Terminator::CRLF } else { csv::Terminator::Any(b'\n') });
        writer.quote_style(if quoted { csv::QuoteStyle::Always } else { csv::QuoteStyle::Necessary });
        let mut writer = writer.from_writer(title.as_bytes().to_vec());
        let pad = |field: &str| if padded { format!(" {field} ") } else { field.to_owned() };
        writer.write_record(["label", "donor", "age"].map(pad)).unwrap();
        for (row, (label, n)) in rows.iter().enumerate() {
            let age = number(*n).replace('.', if comma { "," } else { "." });
            writer.write_record([label, &format!("{row:03}"), &age].map(|f| pad(f))).unwrap();
        }
        let read = table(writer.into_inner().unwrap()).unwrap();
        let expected = [
            ("label", Column::from_texts(rows.iter().map(|row| &row.0))),
            ("donor", Column::from_texts((0..rows.len()).map(|row| format!("{row:03}")))),
            ("age", Column::from_texts(rows.iter().map(|row| number(row.1)))),
        ];
        prop_assert_eq!(read.columns, expected.map(|(name, column)| (name.to_owned(), column)));
    }

    #[test]
    fn any_text_gives_a_whole_table_or_an_error(text in "(donor|[0-9a,;.\"#é\t \r\n-]){0,60}") {
        if let Ok(read) = table(&text) {
            prop_assert!(read.columns.iter().all(|(_, column)| column.len() == read.rows()));
        }
        if let Ok(read) = counts(&text) {
            prop_assert!(read.counts.iter().all(|sample| sample.len() == read.genes.rows()));
        }
    }
}
