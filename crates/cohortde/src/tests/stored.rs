//! Summary files and tables of summed counts.

use std::path::PathBuf;

use cohortde_core::summary::Summary;
use serde_json::json;
use tempfile::TempDir;

use super::*;
use crate::Share;

fn summarized(
    toy: &Toy,
    folder: &TempDir,
    share: Share,
    mut changes: serde_json::Value,
) -> PathBuf {
    let out = folder.path().join(format!("{}.h5ad", share.number));
    (changes["test"], changes["method"]) = (json!(null), json!("joint"));
    crate::summarize(toy.inputs(), &options(changes), (&out, share), &Silent).unwrap();
    out
}

#[test]
fn a_summary_gives_the_results_of_the_cells_whole_or_in_shares() {
    let folder = TempDir::new().unwrap();
    let toy = Toy::new().with_words("age", "3 1 4 1 5 9 2 6").filtered(|at, _| at >= 13);
    for of in [1, 3, 40] {
        let shares =
            (0..of).map(|number| summarized(&toy, &folder, Share { number, of }, json!({})));
        let paths: Vec<_> = shares.collect();
        for method in METHODS {
            let drop = json!([{ "column": "donor", "values": ["d7"] }]);
            let changes = json!({ "method": method, "adjust": ["age"], "drop": drop, "gene_names": "symbol" });
            let (cells, summary) = (
                run(toy.inputs(), changes.clone()),
                run(paths.iter().map(Input::from).collect(), changes),
            );
            assert_eq!(table(&summary), table(&cells), "{method}");
            assert_eq!(summary.log, cells.log);
        }
    }
}

#[test]
fn what_a_summary_fixed_cannot_change() {
    let folder = TempDir::new().unwrap();
    let mut toy =
        Toy::new().with("quality", |_, _| "good".into()).with_words("pair", "p q p q r s r s");
    toy.cells.iter_mut().step_by(5).for_each(|cell| cell.labels[4] = "doublet".into());
    let selection = |value: &str| json!([{ "column": "quality", "values": [value] }]);
    let path = summarized(&toy, &folder, Share::ALL, json!({}));
    let summary = || vec![Input::from(&path)];
    assert_refused(summary(), json!({ "keep": selection("good") }), &["'quality'", "fixed"]);
    assert_refused(summary(), json!({ "layer": "raw" }), &["--layer", "fixed"]);
    assert_refused(summary(), json!({ "depth": "n_cells" }), &["--depth", "fixed"]);
    assert_refused(
        summary(),
        json!({ "method": "ideas", "fit": "kde" }),
        &["kde", "needs the cells"],
    );
    assert_refused(
        summary(),
        json!({ "method": "ideas", "cell_adjust": ["quality"] }),
        &["--cell-adjust"],
    );
    assert_refused(summary(), json!({ "sample": ["pair"], "method": "joint" }), &["cannot pool"]);
    let pooled = json!({ "sample": ["pair"] });
    assert_eq!(table(&run(summary(), pooled.clone())), table(&run(toy.inputs(), pooled)));

    let good = json!({ "keep": selection("good"), "layer": "X" });
    let want = table(&run(toy.inputs(), good.clone()));
    summarized(&toy, &folder, Share::ALL, good.clone());
    assert_eq!(table(&run(summary(), good)), want);
    assert_eq!(table(&run(summary(), json!({ "sample": [], "cell_type": null }))), want);
}

#[test]
fn a_table_of_summed_counts_serves_the_methods_that_need_no_cells() {
    let (folder, toy) = (TempDir::new().unwrap(), Toy::new());
    let groups: Vec<_> = toy.cells.chunk_by(|a, b| a.labels == b.labels).collect();
    let (mut counts, mut samples) =
        (String::from("gene"), String::from("id,sample,donor,group,type\n"));
    for (at, cells) in groups.iter().enumerate() {
        counts += &format!(",k{at}");
        samples += &format!("k{at},{}\n", cells[0].labels.join(","));
    }
    for (gene, id) in toy.genes.iter().enumerate() {
        let sum = |cells: &&[toy::Cell]| {
            format!(",{}", cells.iter().map(|cell| cell.counts[gene]).sum::<f32>())
        };
        counts += &format!("\n{id}{}", groups.iter().map(sum).collect::<String>());
    }
    let paths = [("counts.csv", counts), ("samples.csv", samples)].map(|(name, text)| {
        std::fs::write(folder.path().join(name), text).unwrap();
        folder.path().join(name)
    });
    let input = || vec![Input::from(&paths[0])];
    for method in ["deseq2", "scdetect"] {
        let summed = run(input(), json!({ "method": method, "samples": paths[1] }));
        assert_eq!(table(&summed), table(&run(toy.inputs(), json!({ "method": method }))));
    }
    assert_refused(
        input(),
        json!({ "method": "joint", "samples": paths[1] }),
        &["--method deseq2"],
    );
    assert_refused(input(), json!({ "min_cells": 3, "samples": paths[1] }), &["--min-cells"]);
}

/// Made by `tests/fixtures/summary.sh` with the first release, and never to be made again.
#[test]
fn a_summary_of_format_1_opens_whole() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/summary-1.h5ad");
    let wanted = cohortde_core::summary::Wanted { spread: true, nb: true };
    let stored = cohortde_io::summary::read(path.as_ref(), wanted).unwrap();
    let total = |of: fn(&Summary) -> f64| stored.rows.iter().map(of).sum::<f64>();
    assert_eq!(
        total(|row| row.counts.iter().sum::<u32>().into()),
        total(|row| row.depths.iter().sum())
    );
    assert!(stored.rows.iter().all(|row| (row.spread.len(), row.nb.len()) == (30, 30)));
    for method in METHODS {
        let changes =
            json!({ "sample": [], "cell_type": null, "test": "condition", "method": method });
        let analysis = run(vec![path.into()], changes);
        assert_eq!((analysis.cohort.samples.len(), analysis.cohort.cell_types.len()), (6, 2));
        assert_eq!(left_out(&analysis, Unit::CellType, "--keep").0, 4);
        assert!(analysis.tests.iter().all(|tests| analysis.tally(tests).tested > 5), "{method}");
    }
}
