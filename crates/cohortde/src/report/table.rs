//! One contrast in one cell type, packed.

use cohortde_core::multiple::null_share;
use serde_json::{Map, Value, json};

use super::block::{Block, Packed};
use super::choice::Choice;
use crate::Analysis;

/// The columns that the page shows, where the method has them.
const COLUMNS: [&str; 12] = [
    "baseMean",
    "log2FoldChange",
    "lfcSE",
    "pvalue",
    "padj",
    "qvalue",
    "posterior",
    "log2FoldChangeShrunk",
    "lfcSEShrunk",
    "log2DispersionRatio",
    "dispersionSE",
    "dispersionPvalue",
];
/// The columns of p-values that get a histogram.
const PVALUES: [&str; 2] = ["pvalue", "dispersionPvalue"];
const BINS: usize = 20;
/// The outcomes of a tested gene, in the order of [`crate::analysis::Call`]. Those of the other
/// genes, their statuses, are numbered on.
const CALLS: [&str; 7] = ["none", "up", "down", "dispersion", "up both", "down both", "differs"];

/// The block has each row's gene, the columns, and then the outcome of every gene of the run.
pub(super) fn pack(analysis: &Analysis, choice: &Choice, at: usize) -> Packed {
    let tests = &analysis.tests[at];
    let (rows, whole) = choice.rows(at, tests);
    let column = |&name: &&'static str| Some((name, tests.numbers(name)?));
    // Beside a q-value, the adjusted p-value decides nothing and would only confuse.
    let is_shown = |name: &&&str| **name != "padj" || tests.numbers("qvalue").is_none();
    let columns: Vec<_> = COLUMNS.iter().filter(is_shown).filter_map(column).collect();
    let mut block = Block::with_capacity(rows.len() * (1 + columns.len()), tests.status.len());
    block.words(rows.iter().map(|&gene| gene as u32));
    for (_, values) in &columns {
        block.numbers(rows.iter().map(|&gene| values[gene]));
    }

    let statuses = tests.untested();
    let outcome = |(status, call)| match statuses.keys().position(|known| known == status) {
        Some(at) => (CALLS.len() + at) as u8,
        None => call as u8,
    };
    let outcomes: Vec<_> = tests.status.iter().zip(tests.calls()).map(outcome).collect();
    let untested =
        statuses.iter().map(|(status, genes)| json!({ "reason": status.reason(), "genes": genes }));
    let histograms = PVALUES.iter().filter_map(column).map(|(name, p)| (name.into(), histogram(p)));
    let about = json!({
        "contrast": tests.contrast,
        "cellType": tests.cell_type,
        "tally": analysis.tally(tests),
        "rows": rows.len(),
        "whole": whole,
        "columns": columns.iter().map(|column| column.0).collect::<Value>(),
        "calls": CALLS,
        "untested": untested.collect::<Value>(),
        "histograms": histograms.collect::<Map<_, _>>(),
    });
    Packed { about, block: block.finish(&outcomes) }
}

/// Bins are closed on the right, which keeps permutation p-values such as 0.05 even among them.
fn histogram(pvalues: &[f64]) -> Value {
    let mut bins = [0_usize; BINS];
    for p in pvalues.iter().filter(|p| !p.is_nan()) {
        bins[((p * BINS as f64).ceil() as usize).clamp(1, BINS) - 1] += 1;
    }
    json!({ "bins": bins, "pi0": null_share(pvalues) })
}
