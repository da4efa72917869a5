//! `--samples` and `--cells`.

use serde_json::json;
use tempfile::TempDir;

use super::*;

/// Writes a table, and gives its path.
fn saved(folder: &TempDir, text: &str) -> std::path::PathBuf {
    let path = folder.path().join("table.csv");
    std::fs::write(&path, text).unwrap();
    path
}

fn rows(row: impl Fn(usize) -> String) -> String {
    (0..8).rev().map(|sample| row(sample) + "\n").collect()
}

#[test]
fn a_samples_table_works_as_the_same_columns_would() {
    let (folder, toy) = (TempDir::new().unwrap(), Toy::new());
    let inline = toy.clone().with("age", |k, _| format!("{}.5", k * k));
    let want = table(&run(inline.inputs(), json!({ "adjust": ["age"] })));
    for text in [
        format!("sample,age\n{}extra,old\n", rows(|k| format!("s{k},{}.5", k * k))),
        format!("\u{feff}Ages\n\nage; sample \r\n{}", rows(|k| format!("{},5; s{k} \r", k * k))),
        format!("\"\",\"age\"\n{}", rows(|k| format!("\"s{k}\",{}.5", k * k))),
        format!("ID\tage\n{0}{0}", rows(|k| format!("s{k}\t{}.5", k * k))),
    ] {
        let samples = saved(&folder, &text);
        assert_eq!(
            table(&run(toy.inputs(), json!({ "adjust": ["age"], "samples": samples }))),
            want,
            "{text}"
        );
    }
    let samples = saved(&folder, &format!("donor,age\n{}", rows(|k| format!("d{k},{}.5", k * k))));
    assert_eq!(
        table(&run(
            toy.inputs(),
            json!({ "adjust": ["age"], "samples": samples, "donor": "donor" })
        )),
        want
    );
}

#[test]
fn numbered_samples_match_however_pandas_wrote_them() {
    let (folder, toy) = (TempDir::new().unwrap(), Toy::new().with("id", |k, _| k.to_string()));
    let samples = saved(&folder, &format!("id,age\n{}", rows(|k| format!("{k}.0,{}", k * k))));
    let analysis =
        run(toy.inputs(), json!({ "sample": ["id"], "adjust": ["age"], "samples": samples }));
    assert_eq!(analysis.cohort.model.variables[0].values[7], 49.0);
}

#[test]
fn a_table_that_does_not_fit_names_the_cause() {
    let (folder, toy) = (TempDir::new().unwrap(), Toy::new());
    let all = rows(|k| format!("s{k},{k}"));
    for (text, words) in [
        (format!("sample,age\n{}", all.replace("s5", "S5")), ["'s5'", "table.csv has no row"]),
        (format!("sample,age\n{all}s5,6\n"), ["'s5'", "lines 4 and 10"]),
        (format!("sample,age\n{}", all.replace('s', "")), ["matches none", "'s0'"]),
        (format!("id,age\n{}", all.replace('s', "")), ["no column", "'id', 'age'"]),
    ] {
        assert_refused(
            toy.inputs(),
            json!({ "adjust": ["age"], "samples": saved(&folder, &text) }),
            &words,
        );
    }
}

/// A file per sample, with no columns, and with barcodes that repeat from file to file.
fn bare_files(toy: &Toy) -> Vec<Input<'static>> {
    let file = |sample: usize| {
        let mut file = toy.filtered(|_, cell| cell.labels[0] == format!("s{sample}"));
        file.cells.iter_mut().enumerate().for_each(|(at, cell)| cell.name = format!("AAAC{at}-1"));
        Toy { name: format!("data/s{sample}/counts.h5"), columns: Vec::new(), ..file }.input()
    };
    (0..8).map(file).collect()
}

#[test]
fn one_file_per_sample_is_named_after_the_file() {
    let (folder, toy) = (TempDir::new().unwrap(), Toy::new());
    let samples = saved(
        &folder,
        &format!("sample,group\n{}", rows(|k| format!("s{k},{}", ["a", "b"][k % 2]))),
    );
    let want = table(&run(toy.inputs(), json!({ "cell_type": null })));
    for sample in [json!([]), json!(["sample"])] {
        let changes = json!({ "cell_type": null, "samples": samples, "sample": sample });
        assert_eq!(table(&run(bare_files(&toy), changes)), want);
    }
}

#[test]
fn a_barcode_in_several_files_needs_its_file() {
    let (folder, toy) = (TempDir::new().unwrap(), Toy::new());
    let cells = |header: &str, row: fn(&str, usize) -> String| {
        let groups = toy.cells.chunk_by(|a, b| a.labels[0] == b.labels[0]);
        let numbered = groups.flat_map(|cells| cells.iter().enumerate());
        let rows = numbered.map(|(at, cell)| {
            format!("{},{}\n", row(&cell.labels[0], at), cell.labels[2..].join(","))
        });
        saved(&folder, &format!("{header},group,type\n{}", rows.collect::<String>()))
    };
    let want = table(&run(toy.inputs(), json!({})));
    let by_column = cells("barcode,sample", |file, at| format!("AAAC{at}-1,{file}"));
    assert_eq!(table(&run(bare_files(&toy), json!({ "cells": by_column }))), want);
    let by_prefix = cells("cell", |file, at| format!("{file}_AAAC{at}-1"));
    assert_eq!(table(&run(bare_files(&toy), json!({ "cells": by_prefix, "sample": [] }))), want);
    let unclear = saved(&folder, "barcode,type\nAAAC0-1,B\nAAAC1-1,T\n");
    assert_refused(bare_files(&toy), json!({ "cells": unclear }), &["'AAAC0-1'", "'file'"]);
}
