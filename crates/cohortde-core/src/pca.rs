//! The first two principal components of one cell type's samples, for spotting outliers and batches.

use std::f64::consts::LOG2_E;

use faer::Side;
use multiversion::multiversion;

use crate::linalg::{Mat, dot};
use crate::math::vector::ln;

/// The genes with the most counts are the candidates. Among the others, the most variable would be
/// those whose counts are most nearly noise.
const CANDIDATES: usize = 2_000;
/// The most variable candidates are used, as many as in DESeq2's `plotPCA`.
const GENES: usize = 500;

/// Where the samples lie.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Components {
    /// Per component, each sample's score. The score farthest from 0 is positive.
    pub scores: [Vec<f64>; 2],
    /// Per component, its share of the variance.
    pub shares: [f64; 2],
    /// The number of genes used.
    pub genes: usize,
}

/// The components of log₂(1 + count / size factor), centred per gene and not scaled. There are none
/// for fewer than three samples, or for samples that do not differ.
///
/// ```
/// let samples: [&[u32]; 3] = [&[0, 7], &[1, 7], &[7, 7]];
/// let found = cohortde_core::pca::components(&samples, &[1.0; 3]).unwrap();
/// assert!((found.scores[0][2] - 5.0 / 3.0).abs() < 1e-9 && found.shares[0] > 0.999);
/// ```
pub fn components(samples: &[&[u32]], size_factors: &[f64]) -> Option<Components> {
    let candidates = largest(&totals(samples, samples.get(2)?.len()), CANDIDATES);
    let (logs, squares) = centred_logs(samples, size_factors, &candidates);
    let kept = largest(&squares, GENES);
    let total: f64 = kept.iter().map(|&gene| squares[gene]).sum();
    if total < 1e-12 {
        return None;
    }

    let x = Mat::from_fn(samples.len(), kept.len(), |sample, gene| logs[sample][kept[gene]]);
    // The smaller of the two cross products has the same leading eigenvalues.
    let is_wide = x.nrows() <= x.ncols();
    let product = if is_wide { &x * x.transpose() } else { x.transpose() * &x };
    let eigen = product.self_adjoint_eigen(Side::Lower).ok()?;
    let scores = [1, 2].map(|rank| {
        let Some(at) = product.nrows().checked_sub(rank) else { return vec![0.0; x.nrows()] };
        let (vector, length) = (eigen.U().col(at), eigen.S()[at].max(0.0).sqrt());
        let score = |row: usize| match is_wide {
            true => vector[row] * length,
            false => x.row(row).iter().zip(vector.iter()).map(|(x, v)| x * v).sum(),
        };
        let scores: Vec<f64> = (0..x.nrows()).map(score).collect();
        let farthest = scores.iter().fold(0.0_f64, |a, &b| if b.abs() > a.abs() { b } else { a });
        scores.iter().map(|score| score * farthest.signum()).collect()
    });
    let shares = [0, 1].map(|k| dot(&scores[k], &scores[k]) / total);
    Some(Components { scores, shares, genes: kept.len() })
}

#[multiversion(targets = "simd")]
fn totals(samples: &[&[u32]], genes: usize) -> Vec<f64> {
    let mut totals = vec![0.0; genes];
    for counts in samples {
        totals.iter_mut().zip(*counts).for_each(|(total, &count)| *total += f64::from(count));
    }
    totals
}

/// Per sample, these genes' logs less their means; and per gene, the sum of their squares.
#[multiversion(targets = "simd")]
fn centred_logs(samples: &[&[u32]], sizes: &[f64], genes: &[usize]) -> (Vec<Vec<f64>>, Vec<f64>) {
    let (mut all, mut means) = (Vec::new(), vec![0.0; genes.len()]);
    for (counts, size) in samples.iter().zip(sizes) {
        let mut logs: Vec<f64> = genes.iter().map(|&gene| counts[gene].into()).collect();
        for (log, mean) in logs.iter_mut().zip(&mut means) {
            *log = ln(1.0 + *log / size) * LOG2_E;
            *mean += *log / samples.len() as f64;
        }
        all.push(logs);
    }
    let mut squares = vec![0.0; genes.len()];
    for logs in &mut all {
        for ((log, mean), square) in logs.iter_mut().zip(&means).zip(&mut squares) {
            *log -= mean;
            *square += *log * *log;
        }
    }
    (all, squares)
}

/// The positions of the `count` largest values, ascending.
fn largest(values: &[f64], count: usize) -> Vec<usize> {
    let mut order: Vec<_> = (0..values.len()).collect();
    if order.len() > count {
        order.select_nth_unstable_by(count, |&a, &b| {
            values[b].total_cmp(&values[a]).then(a.cmp(&b))
        });
        order.truncate(count);
        order.sort_unstable();
    }
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    /// R: `prcomp(log2(1 + rbind(c(10,0,5), c(20,3,1), c(7,9,30), c(0,40,12)) / c(1,2,1,0.5)))`.
    #[test]
    fn matches_prcomp_with_more_samples_than_genes_and_with_fewer() {
        let counts = [[10, 0, 5], [20, 3, 1], [7, 9, 30], [0, 40, 12]];
        let want: [[f64; 4]; 2] =
            [[-2.82438, -2.73822, 1.03804, 4.52457], [0.71568, -1.46368, 1.54047, -0.79247]];
        for genes in [3, 6] {
            let padded = counts.map(|row| [&row[..], &[0; 3]].concat());
            let samples: Vec<_> = padded.iter().map(|row| &row[..genes]).collect();
            let found = components(&samples, &[1.0, 2.0, 1.0, 0.5]).unwrap();
            for (got, want) in found.scores.iter().flatten().zip(want.as_flattened()) {
                assert!((got - want).abs() < 1e-4, "{found:?}");
            }
            assert!((found.shares[0] - 0.85047).abs() < 1e-4);
        }
    }

    #[test]
    fn two_samples_or_equal_samples_have_no_components() {
        assert_eq!(components(&[&[1, 2], &[5, 3]], &[1.0; 2]), None);
        assert_eq!(components(&[&[1, 2], &[1, 2], &[2, 4]], &[1.0, 1.0, 2.0]), None);
    }
}
