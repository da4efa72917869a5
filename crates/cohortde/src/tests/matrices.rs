//! Finding the counts, and matching genes.

use serde_json::json;

use super::toy::Transform;
use super::*;

const COUNTS: Transform = |count| count;
const LOGS: Transform = f32::ln_1p;

fn layered(layers: &[(&'static str, Transform)]) -> Vec<Input<'static>> {
    Toy { layers: layers.to_vec(), ..Toy::new() }.inputs()
}

#[test]
fn the_one_matrix_of_counts_is_found_and_named() {
    let plain = table(&run(Toy::new().inputs(), json!({})));
    for (layers, name) in
        [([("X", LOGS), ("raw", COUNTS)], "'raw'"), ([("X", COUNTS), ("copy", COUNTS)], "'X'")]
    {
        let analysis = run(layered(&layers), json!({}));
        assert_noted(&analysis, name);
        assert_eq!(table(&analysis), plain);
    }
}

#[test]
fn a_doubtful_matrix_is_refused_with_those_that_hold_counts() {
    let layers = [("X", LOGS), ("counts", COUNTS), ("corrected", |count| count + 1.0)];
    assert_refused(layered(&layers), json!({}), &["--layer", "'counts', 'corrected'"]);
    assert_refused(layered(&layers), json!({ "layer": "X" }), &["'X' does not", "'counts'"]);
    assert_refused(layered(&layers), json!({ "layer": "Y" }), &["no matrix 'Y'", "'X'"]);
    assert_refused(layered(&layers[..1]), json!({}), &["toy.h5ad", "not a count"]);
    assert_eq!(run(layered(&layers), json!({ "layer": "counts" })).cohort.genes.len(), 40);
}

#[test]
fn repeated_genes_stay_apart() {
    let mut toy = Toy::new();
    toy.genes[..4].clone_from_slice(&["A", "A", "A-1", "A"].map(String::from));
    let analysis = run(toy.inputs(), json!({ "gene_names": "symbol" }));
    assert_eq!(analysis.cohort.genes[..4], ["A", "A-2", "A-1", "A-3"]);
    assert_noted(&analysis, "'A-2', 'A-3'");
    assert!(
        table(&analysis).starts_with("gene\tsymbol\t") && table(&analysis).contains("\nA-3\tA\t")
    );
}

#[test]
fn genes_that_a_file_lacks_are_listed_and_leave_no_trace() {
    let (toy, all) = (Toy::new(), (0..40).collect::<Vec<_>>());
    let files = vec![
        toy.filtered(|at, _| at < 100).of_genes(&all[..39]).input(),
        toy.filtered(|at, _| at >= 100).of_genes(&all[1..]).input(),
    ];
    let analysis = run(files, json!({ "method": "joint" }));
    assert_eq!(left_out(&analysis, Unit::Gene, "not in every").1, ["g0", "g39"]);
    let shared = run(toy.of_genes(&all[1..39]).inputs(), json!({ "method": "joint" }));
    assert_eq!(table(&analysis), table(&shared));
}

#[test]
fn size_factors_survive_a_zero_in_every_gene() {
    let mut toy = Toy::new();
    for cell in &mut toy.cells {
        let sample: usize = cell.labels[0][1..].parse().unwrap();
        cell.counts.iter_mut().skip(sample).step_by(8).for_each(|count| *count = 0.0);
    }
    for method in METHODS {
        let analysis = run(toy.inputs(), json!({ "method": method }));
        let means = analysis.tests[0].numbers("baseMean").unwrap();
        assert!(means.iter().all(|mean| (1.0..1e4).contains(mean)), "{method}");
    }
}
