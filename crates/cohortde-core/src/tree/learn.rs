//! Clusters cell types by how alike their test statistics are.

use rayon::prelude::*;

use super::Tree;

/// The statistic of a two-sided p-value of 0.01, as scDETECT rounds it.
pub const DEFAULT_CUTOFF: f64 = 2.58;

/// The fewest genes that a correlation is taken from. Its standard error is then about 0.4.
pub const MIN_GENES: usize = 10;

/// A tree, with the evidence for it.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Learned {
    /// The tree.
    pub tree: Tree,
    /// Each node's height, (1 − correlation) / 2 between its least alike leaves, where the tree
    /// was clustered; otherwise empty.
    pub heights: Vec<f64>,
    /// Between each two cell types, the correlation of the statistics of the genes that passed
    /// the cutoff; NaN where they have fewer than [`MIN_GENES`] of those in common.
    pub correlations: Vec<Vec<f64>>,
    /// The number of genes that passed the cutoff in some cell type.
    pub genes: usize,
    /// Whether too few genes passed to cluster, so that every cell type hangs from the root.
    pub fell_back: bool,
}

impl Learned {
    /// A tree that was settled beforehand, beside the correlations at the default cutoff.
    pub(super) fn fixed(tree: Tree, statistics: &[&[f64]]) -> Self {
        let (correlations, genes) = correlate(statistics, DEFAULT_CUTOFF);
        Self { tree, heights: Vec::new(), correlations, genes, fell_back: false }
    }
}

/// Clusters cell types, each given as its statistic per gene with NaN where there is none, by
/// complete linkage over the genes with |statistic| > `cutoff` in some cell type.
pub fn learn(statistics: &[&[f64]], cutoff: f64) -> Learned {
    let leaves = statistics.len();
    let (correlations, genes) = correlate(statistics, cutoff);
    let pairs = || (0..leaves).flat_map(|a| &correlations[a][a + 1..]);
    if pairs().all(|r| r.is_nan()) {
        let (tree, fell_back) = (Tree::single(leaves), leaves > 1);
        return Learned { tree, heights: Vec::new(), correlations, genes, fell_back };
    }

    // A pair that cannot be compared counts as uncorrelated, which leaves the others their tree.
    let distance = |r: &f64| if r.is_nan() { 0.5 } else { (1.0 - r) / 2.0 };
    let mut distances: Vec<f64> = pairs().map(distance).collect();
    let merges = kodama::linkage(&mut distances, leaves, kodama::Method::Complete);
    let (mut parents, mut heights) = (vec![0; 2 * leaves - 2], vec![0.0; leaves]);
    for merge in merges.steps() {
        (parents[merge.cluster1], parents[merge.cluster2]) = (heights.len(), heights.len());
        heights.push(merge.dissimilarity);
    }
    Learned { tree: Tree { leaves, parents }, heights, correlations, genes, fell_back: false }
}

/// The correlations over the genes that pass the cutoff, and the number of those genes.
fn correlate(statistics: &[&[f64]], cutoff: f64) -> (Vec<Vec<f64>>, usize) {
    let genes = statistics.first().map_or(0, |values| values.len());
    let passes = |&gene: &usize| statistics.iter().any(|values| values[gene].abs() > cutoff);
    let kept: Vec<usize> = (0..genes).filter(passes).collect();
    let columns: Vec<Vec<f64>> =
        statistics.iter().map(|values| kept.iter().map(|&gene| values[gene]).collect()).collect();
    let lower: Vec<Vec<f64>> = (0..columns.len())
        .into_par_iter()
        .map(|a| columns[..=a].iter().map(|other| pearson(&columns[a], other)).collect())
        .collect();
    let row = |a: usize| (0..lower.len()).map(|b| lower[a.max(b)][a.min(b)]).collect();
    ((0..lower.len()).map(row).collect(), kept.len())
}

/// Pearson's correlation over the positions where both have a value.
fn pearson(x: &[f64], y: &[f64]) -> f64 {
    let pairs = || x.iter().zip(y).filter(|(x, y)| x.is_finite() && y.is_finite());
    let (n, sum_x, sum_y) = pairs().fold((0, 0.0, 0.0), |s, (x, y)| (s.0 + 1, s.1 + x, s.2 + y));
    if n < MIN_GENES {
        return f64::NAN;
    }
    let (mean_x, mean_y) = (sum_x / n as f64, sum_y / n as f64);
    let (xx, yy, xy) = pairs()
        .map(|(x, y)| (x - mean_x, y - mean_y))
        .fold((0.0, 0.0, 0.0), |s, (x, y)| (s.0 + x * x, s.1 + y * y, s.2 + x * y));
    (xy / f64::sqrt(xx * yy)).clamp(-1.0, 1.0)
}
