//! Size factors by the median of ratios (Anders and Huber 2010).
//!
//! Each sample is compared, gene by gene, with the geometric mean of all samples. The median of
//! those ratios ignores the few abundant genes that would sway a total.

use multiversion::multiversion;
use rayon::prelude::*;

use crate::math::{order::median, vector::ln};

/// Which genes the medians ran over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    /// Those with a count in every sample.
    CompleteGenes,
    /// Those with a count in the sample at hand, as DESeq2's `poscounts`.
    PositiveCounts,
}

/// What each sample's counts are divided by.
#[derive(Clone, Debug, PartialEq)]
pub struct SizeFactors {
    /// A positive factor per sample.
    pub factors: Vec<f64>,
    /// Which genes they come from.
    pub basis: Basis,
    /// How many genes that is, over all samples.
    pub genes: usize,
}

/// The size factors of samples, each given as its counts of the same genes. They come from the
/// genes with a count in every sample, or from the positive counts if there is no such gene.
///
/// ```
/// let sizes = cohortde_core::normalize::size_factors(&[&[1, 10, 0], &[4, 40, 7]]);
/// assert!((sizes.factors[0] - 0.5).abs() < 1e-12 && (sizes.factors[1] - 2.0).abs() < 1e-12);
/// ```
pub fn size_factors(samples: &[&[u32]]) -> SizeFactors {
    let (centres, detected) = log_geometric_means(samples);
    let genes_in = |least: usize| -> Vec<usize> {
        (0..centres.len()).filter(|&gene| detected[gene] as usize >= least).collect()
    };
    let complete = genes_in(samples.len());
    if !complete.is_empty() {
        let factors = log_medians(samples, &centres, &complete).into_iter().map(f64::exp).collect();
        return SizeFactors { factors, basis: Basis::CompleteGenes, genes: complete.len() };
    }

    // Zeros pull these geometric means down, so the factors are centred afterwards.
    let seen = genes_in(1);
    let logs = log_medians(samples, &centres, &seen);
    let known = || logs.iter().filter(|log| !log.is_nan());
    let centre = known().sum::<f64>() / known().count() as f64;
    // A sample without counts has no ratios. It gets the size of a sample with a single count, so
    // that its zeros say next to nothing.
    let total: u64 = samples.iter().copied().flatten().map(|&count| u64::from(count)).sum();
    let empty = known().count().max(1) as f64 / total.max(1) as f64;
    let factors = logs.iter().map(|log| if log.is_nan() { empty } else { (log - centre).exp() });
    SizeFactors { factors: factors.collect(), basis: Basis::PositiveCounts, genes: seen.len() }
}

/// Per gene, the mean log count with zeros read as ones, and the number of samples with a count.
#[multiversion(targets = "simd")]
fn log_geometric_means(samples: &[&[u32]]) -> (Vec<f64>, Vec<u32>) {
    let genes = samples.first().map_or(0, |counts| counts.len());
    let (mut centres, mut detected) = (vec![0.0; genes], vec![0; genes]);
    let share = 1.0 / samples.len() as f64;
    for counts in samples {
        for ((centre, detected), &count) in centres.iter_mut().zip(&mut detected).zip(*counts) {
            *centre += share * ln(f64::from(count.max(1)));
            *detected += u32::from(count > 0);
        }
    }
    (centres, detected)
}

/// Per sample, the median log ratio over those of `genes` that it has a count of.
fn log_medians(samples: &[&[u32]], centres: &[f64], genes: &[usize]) -> Vec<f64> {
    let log_median = |counts: &&[u32]| {
        let positive = genes.iter().filter(|&&gene| counts[gene] > 0);
        let ratio = |&gene: &usize| f64::from(counts[gene]).ln() - centres[gene];
        median(&mut positive.map(ratio).collect::<Vec<_>>())
    };
    samples.par_iter().map(log_median).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_abundant_gene_does_not_sway_the_factors() {
        let sizes = size_factors(&[&[5, 10, 20, 1], &[5, 10, 20, 90_000]]);
        assert_eq!((sizes.basis, sizes.genes), (Basis::CompleteGenes, 4));
        assert!(sizes.factors.iter().all(|factor| (factor - 1.0).abs() < 1e-12));
    }

    #[test]
    fn a_sample_without_counts_gets_a_tiny_factor() {
        let sizes = size_factors(&[&[100, 300, 0], &[400, 1200, 0], &[0, 0, 0]]);
        assert_eq!((sizes.basis, sizes.genes), (Basis::PositiveCounts, 2));
        for (got, want) in sizes.factors.iter().zip([0.5, 2.0, 0.001]) {
            assert!((got - want).abs() < 1e-12);
        }
    }
}
