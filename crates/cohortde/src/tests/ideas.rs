//! The options of `ideas`.

use serde_json::{Value, json};

use super::*;
use crate::Status;

fn ideas(toy: &Toy, mut changes: Value) -> Analysis {
    changes["method"] = json!("ideas");
    run(toy.inputs(), changes)
}

#[test]
fn every_variant_finds_the_change_and_names_its_floor() {
    let toy = Toy::new();
    for fit in ["nb", "zinb", "kde"] {
        for (test, resample) in [("permanova", false), ("kernel", false), ("permanova", true)] {
            let analysis =
                ideas(&toy, json!({ "fit": fit, "distance_test": test, "resample": resample }));
            for tests in &analysis.tests {
                let first = |column| tests.numbers(column).unwrap()[0];
                assert!(
                    first("pvalue") < 0.05 && first("log2FoldChange") > 1.0 && first("score") > 1.9
                );
                if !resample {
                    assert_eq!(first("pvalue"), 2.0 / 70.0);
                    assert_noted(&analysis, "smallest possible p-value is 0.029");
                }
            }
        }
    }
}

#[test]
fn cell_covariates_explain_a_change_in_the_mix_of_cells() {
    let mut toy = Toy::null("0 1 2 3 4 5 6 7 8 9 10 11", "a b a b a b a b a b a b", 40, 1);
    toy.columns.extend(["state", "share"]);
    for (at, cell) in toy.cells.iter_mut().enumerate() {
        let is_active = at % 6 < if cell.labels[2] == "b" { 4 } else { 1 };
        cell.counts[0] = (cell.counts[0] + 1.0) * if is_active { 6.0 } else { 1.0 };
        cell.labels.push(if is_active { "active" } else { "resting" }.into());
        cell.labels.push(if is_active { "0.25" } else { "0.75" }.into());
    }
    let toy = toy.with("depth", |_, _| "100".into());
    for fit in ["nb", "zinb", "kde"] {
        let with = |columns: &[&str]| {
            ideas(&toy, json!({ "fit": fit, "cell_adjust": columns, "depth": "depth" }))
        };
        let first = |analysis: &Analysis| analysis.tests[0].numbers("pvalue").unwrap()[0];
        assert!(first(&with(&[])) < 0.01 && first(&with(&["state"])) > 0.05, "{fit}");
        assert_alike(&with(&["state"]), &with(&["share"]), 1e-2);
    }
}

#[test]
fn a_gene_is_tested_alike_whichever_others_pass_the_filter() {
    let toy = Toy::new();
    for fit in ["nb", "zinb", "kde"] {
        let (all, some) = (json!({ "fit": fit }), json!({ "fit": fit, "min_detected": 0.7 }));
        for (all, some) in ideas(&toy, all).tests.iter().zip(&ideas(&toy, some).tests) {
            assert!(
                some.status.contains(&Status::Ok) && some.status.contains(&Status::RarelyDetected)
            );
            for gene in (0..40).filter(|&gene| some.status[gene] == Status::Ok) {
                assert_eq!(all.numbers("stat").unwrap()[gene], some.numbers("stat").unwrap()[gene]);
            }
        }
    }
}

#[test]
fn fits_and_curves_are_the_same_from_the_first_pass_or_the_second() {
    // A second pass pays where cells can be read directly, and not where they are compressed.
    let direct = Toy::new();
    let analyses = [Toy { grain: 500, ..direct.clone() }, direct]
        .map(|toy| ideas(&toy, json!({ "min_detected": 0.7 })));
    assert_eq!(table(&analyses[0]), table(&analyses[1]));
    let genes: Vec<_> = (0..40).collect();
    assert_eq!(analyses[0].expression(0, &genes), analyses[1].expression(0, &genes));
}

#[test]
fn saved_distances_name_their_samples() {
    let mut toy = Toy::new();
    toy.cells
        .iter_mut()
        .filter(|cell| cell.labels[0] == "s5")
        .for_each(|cell| cell.counts[1] *= 50.0);
    let analysis = ideas(
        &toy.with("depth", |_, _| "100".into()),
        json!({ "save_distances": true, "depth": "depth" }),
    );
    let mut bytes = Vec::new();
    analysis.write_distances(&mut bytes).unwrap();
    let text = String::from_utf8(bytes).unwrap();
    let rows: Vec<Vec<&str>> = text
        .lines()
        .filter(|row| row.starts_with("g1\t"))
        .map(|row| row.split('\t').collect())
        .collect();
    assert_eq!(rows.len(), 2 * 28);
    for row in rows {
        assert_eq!(row[4].parse::<f32>().unwrap() > 10.0, row[2..4].contains(&"s5"), "{row:?}");
    }
}

#[test]
fn what_a_test_cannot_honour_is_refused_by_name() {
    let refused = |toy: Toy, mut changes: Value, words: &[&str]| {
        changes["method"] = json!("ideas");
        assert_refused(toy.inputs(), changes, words);
    };
    let three = || Toy::new().with_words("group", "a b c a b c a b");
    let paired = Toy::new().with_words("donor", "1 1 2 2 3 3 4 4");
    refused(
        Toy::new(),
        json!({ "distance_test": "kernel", "resample": true }),
        &["--resample", "kernel"],
    );
    refused(three(), json!({ "distance_test": "kernel" }), &["kernel", "overall", "--contrast"]);
    refused(three(), json!({ "resample": true }), &["--resample", "overall", "--contrast"]);
    refused(paired, json!({ "resample": true, "donor": "donor" }), &["--resample", "donors"]);

    let separated = Toy::new().with_words("age", "30 61 35 55 41 70 28 52");
    let analysis = ideas(&separated, json!({ "distance_test": "kernel", "adjust": ["age"] }));
    assert_eq!(analysis.tests[0].status[0], Status::Confounded);
    assert_noted(&analysis, "the covariates separate its sides");
}
