//! Labels and variables as studies have them.

use serde_json::json;

use super::*;

#[test]
fn a_missing_column_lists_those_there_are() {
    let words = ["toy.h5ad", "'grp'", "'sample', 'donor', 'group', 'type'"];
    assert_refused(Toy::new().inputs(), json!({ "test": "grp" }), &words);
}

#[test]
fn identifiers_are_labels_and_text_can_be_a_number() {
    let toy = Toy::new()
        .with_words("id", "007 7 7.0 5144 12 1e3 1000 0")
        .with_words("age", "3 1 4 1 5 9 2 6.5");
    let analysis = run(toy.inputs(), json!({ "sample": ["id"], "adjust": ["age"] }));
    assert_eq!(analysis.cohort.samples, ["0", "007", "7", "7.0", "12", "1000", "1e3", "5144"]);
    assert_noted(&analysis, "'age' is a number, from 1 to 9");
    assert_noted(&analysis, "'group' is a factor, baseline first: 'a', 'b'");
}

#[test]
fn numbered_pools_can_be_labels() {
    let toy = Toy::new().with_words("pool", "1 1 2 2 10 10 10 10");
    let analysis = run(toy.inputs(), json!({ "adjust": ["pool"], "categorical": ["pool"] }));
    assert_noted(&analysis, "'1', '2', '10'");
    assert_refused(toy.inputs(), json!({ "categorical": ["pool"] }), &["--categorical", "'pool'"]);
}

#[test]
fn a_number_with_a_stray_word_is_ambiguous() {
    let toy = Toy::new().with_words("age", "31 45 90+ 52 67 70 28 33");
    assert_refused(
        toy.inputs(),
        json!({ "adjust": ["age"] }),
        &["'age'", "'90+'", "--categorical"],
    );
}

#[test]
fn levels_that_differ_only_in_spelling_must_be_meant() {
    let toy = Toy::new().with_words("group", "AA aa AA aa AA aa AA aa");
    assert_refused(toy.inputs(), json!({}), &["'AA' and 'aa'", "--categorical group"]);
    let analysis = run(toy.inputs(), json!({ "categorical": ["group"] }));
    assert_eq!(analysis.cohort.contrasts[0].name, "group: aa vs AA");
    for slip in ["trait\u{65}\u{301}", "traité.", "ｔraité"] {
        let toy = Toy::new().with_words("group", &format!("a a a a traité traité traité {slip}"));
        assert_refused(toy.inputs(), json!({}), &["spell them alike"]);
    }
}

#[test]
fn odd_labels_are_kept_and_usable() {
    let groups = ["L2/3 é", "-/- vs +/+"];
    let toy = Toy::new().with("group", |sample, _| groups[sample % 2].into());
    let toy = toy.with("type", |_, kind| format!("CD14+ {kind}, naïve"));
    let contrast = "group: \"-/- vs +/+\" vs L2/3 é";
    let keep = json!([{ "column": "type", "values": ["CD14+ B, naïve"] }]);
    let analysis = run(toy.inputs(), json!({ "contrast": [contrast], "keep": keep }));
    assert_eq!(analysis.cohort.contrasts[0].name, contrast);
    assert!(table(&analysis).contains("\tCD14+ B, naïve\t"));
    assert!(analysis.tests[0].numbers("log2FoldChange").unwrap()[0] > 1.5);
    assert_eq!(left_out(&analysis, Unit::CellType, "--keep").1, ["CD14+ T, naïve"]);
}

#[test]
fn the_baseline_is_the_first_label_unless_one_is_named() {
    for method in METHODS {
        let effect = |reference: &[&str]| {
            let analysis =
                run(Toy::new().inputs(), json!({ "reference": reference, "method": method }));
            let [effect, score] =
                ["log2FoldChange", "score"].map(|c| analysis.tests[0].numbers(c).unwrap()[0]);
            assert!(effect * score > 0.0, "{method}");
            (analysis.cohort.contrasts[0].name.clone(), effect.clamp(-1.5, 1.5))
        };
        assert_eq!(effect(&[]), ("group: b vs a".into(), 1.5));
        assert_eq!(effect(&["b"]), ("group: a vs b".into(), -1.5));
        assert_eq!(effect(&["group=b"]), effect(&["b"]));
    }
    assert_refused(Toy::new().inputs(), json!({ "reference": ["A"] }), &["'A'", "'a', 'b'"]);
}

#[test]
fn cells_without_a_type_a_sample_or_counts_are_left_out_and_counted() {
    let mut toy = Toy::new();
    let spare = toy.cells[0].clone();
    let edited = |edit: fn(&mut toy::Cell)| {
        let mut cell = spare.clone();
        edit(&mut cell);
        cell
    };
    toy.cells.extend(vec![edited(|cell| cell.labels[3] = String::new()); 3]);
    toy.cells.extend(vec![edited(|cell| cell.labels[0] = "nan".into()); 2]);
    // These would make a sample of their own, in a third group.
    let empty = edited(|cell| {
        (cell.labels[0], cell.labels[2], cell.counts) = ("s9".into(), "c".into(), vec![0.0; 40])
    });
    toy.cells.extend(vec![empty; 7]);
    let analysis = run(toy.inputs(), json!({}));
    assert_eq!(table(&analysis), table(&run(Toy::new().inputs(), json!({}))));
    let counted =
        ["'type'", "'sample'", "no counts"].map(|why| left_out(&analysis, Unit::Cell, why).0);
    assert_eq!(counted, [3, 2, 7]);
    assert_eq!(left_out(&analysis, Unit::Sample, "every type").1, ["s9"]);
}

#[test]
fn a_sample_with_few_cells_leaves_that_type_alone() {
    let toy = Toy::new().filtered(|at, _| at >= 12);
    let analysis = run(toy.inputs(), json!({}));
    assert_eq!(
        analysis.cohort.cell_types.iter().map(|of| of.samples.len()).collect::<Vec<_>>(),
        [7, 8]
    );
    assert_eq!(left_out(&analysis, Unit::Sample, "cells of B").1, ["s0"]);
}

#[test]
fn a_missing_or_varying_value_names_the_sample() {
    let toy = Toy::new().with_words("age", "3 1 4 NA 5 9 2 6");
    assert_refused(toy.inputs(), json!({ "adjust": ["age"] }), &["'age'", "missing", "'s3'"]);
    let drop = json!([{ "column": "sample", "values": ["s3"] }]);
    assert_eq!(
        run(toy.inputs(), json!({ "adjust": ["age"], "drop": drop })).cohort.samples.len(),
        7
    );
    assert_refused(toy.inputs(), json!({ "test": "type" }), &["'type' varies within sample 's0'"]);
}

#[test]
fn several_columns_make_a_sample() {
    let toy = Toy::new().with_words("x", "a a/b c c d d e e").with_words("y", "b/c c 1 2 1 2 1 2");
    assert_eq!(run(toy.inputs(), json!({ "sample": ["x", "y"] })).cohort.samples.len(), 8);
}

#[test]
fn an_option_of_another_method_is_refused() {
    assert_refused(Toy::new().inputs(), json!({ "fit": "nb" }), &["--fit", "ideas", "deseq2"]);
    assert_refused(
        Toy::new().inputs(),
        json!({ "tree": "single", "method": "ideas" }),
        &["--tree"],
    );
    assert_refused(Toy::new().inputs(), json!({ "fdr": 5 }), &["--fdr"]);
}
