//! The order of genes by their evidence.

use crate::{Status, Tests};

/// Below these, the page shows no difference between q-values or between chances of no change.
const FLOORS: (f64, f64) = (1e-10, 5e-4);

/// The tested genes, the strongest first: those that are called, then by the measure that the calls
/// rest on, then by the smaller p-value, and by the statistic where permutations leave ties.
pub(super) fn ranked(tests: &Tests) -> Vec<usize> {
    let columns = ["qvalue", "posterior", "pvalue", "dispersionPvalue", "stat"]
        .map(|name| tests.numbers(name));
    let key = |gene: usize| {
        let [qvalue, posterior, pvalue, spread, stat] =
            columns.map(|column| column.map_or(f64::NAN, |values| values[gene]));
        let doubt = match columns[0] {
            Some(_) => qvalue.clamp(FLOORS.0, 1.0),
            None => (1.0 - posterior).clamp(FLOORS.1, 1.0),
        };
        // A double's bits rise with its size, and those of NaN come last.
        let evidence = [doubt, pvalue.min(spread), 1.0 / stat].map(|value| value.abs().to_bits());
        (!tests.significant[gene], evidence, gene)
    };
    let tested = (0..tests.status.len()).filter(|&gene| tests.status[gene] == Status::Ok);
    let mut keys: Vec<_> = tested.map(key).collect();
    keys.sort_unstable();
    keys.into_iter().map(|(_, _, gene)| gene).collect()
}
