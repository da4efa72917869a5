//! IDEAS (Zhang et al. 2022): tests whether samples' whole distributions of a gene differ.
//!
//! [`compare`] turns each gene's [`Distributions`] into distances between the samples, and those
//! into a kernel that each [`Hypothesis`] tests.

mod counts;
mod density;
mod distributions;
mod draws;
mod eigen;
mod hypothesis;
mod kernel;
mod mixture;
mod null;
mod regression;
mod tail;
#[cfg(test)]
mod tests;
mod values;

pub use distributions::{Distributions, Masses, pairs};
pub use hypothesis::{Hypothesis, Reference};
use kernel::Factoring;
use rayon::prelude::*;
pub use values::Values;

use crate::math::lanes::Singles;
use crate::monitor::{Cancelled, Monitor};

/// With more samples than this, a kernel is reduced to its leading eigenvalues, and p-values go
/// on below the floor of the relabellings.
pub const EXACT_SAMPLES: usize = 100;

/// The entries of kernels that may wait for more relabellings at one time.
const HELD_ENTRIES: usize = 1 << 26;

/// The distance between two distributions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distance {
    /// The area between their distribution functions.
    Wasserstein,
    /// The Jensen-Shannon divergence, in natural logs.
    JensenShannon,
}

/// How a kernel G is tested.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Statistic {
    /// The pseudo-F, tr(HGH) / tr((I−H)G(I−H)) with H the model's hat matrix, against permutations
    /// of the tested variable alone.
    Permanova,
    /// The pseudo-F against draws of the tested variable given the covariates.
    Resampled,
    /// MiRKAT's rᵀGr, with r the residual of the tested variable on the covariates.
    Kernel,
}

/// How a [`Hypothesis`] is tested.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The statistic and its null distribution.
    pub statistic: Statistic,
    /// The most relabellings that a gene gets, at least 1.
    pub permutations: usize,
    /// The seed of the relabellings, which all genes share.
    pub seed: u64,
}

/// What to compute from the distributions.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// The distance between two samples.
    pub distance: Distance,
    /// Tests of designs whose rows are the distributions' samples.
    pub hypotheses: &'a [Hypothesis],
    /// Whether to return the distances.
    pub keep_distances: bool,
}

/// One gene's test.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outcome {
    /// The value of the [`Statistic`]; 0 where all samples are alike.
    pub stat: f64,
    /// The chance of a statistic at least as large.
    pub p_value: f64,
}

/// The answer to a [`Request`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Comparison {
    /// Per hypothesis and gene.
    pub outcomes: Vec<Vec<Outcome>>,
    /// Gene by gene, the distance of each of the [`pairs`], if asked for.
    pub distances: Vec<f32>,
}

impl Comparison {
    /// Appends the answer to the same request for the next genes.
    pub fn append(&mut self, mut next: Self) {
        self.outcomes.iter_mut().zip(&mut next.outcomes).for_each(|(own, next)| own.append(next));
        self.distances.append(&mut next.distances);
    }
}

/// Tests every gene, and advances `monitor` by a step for each.
///
/// ```
/// use cohortde_core::ideas::*;
/// use cohortde_core::{design::Design, monitor::Silent, nb::Distribution};
/// let poisson = |mean| vec![Distribution { mean, ..Distribution::default() }];
/// let distributions = Distributions::Fitted([1.0, 1.2, 0.9, 3.0, 3.3, 2.8].map(poisson).into());
/// let design = Design::simple(&[], &[0.0, 0.0, 0.0, 1.0, 1.0, 1.0]);
/// let options = Options { statistic: Statistic::Permanova, permutations: 999, seed: 1 };
/// let hypotheses = &[Hypothesis::new(&design, &options).unwrap()];
/// let request = Request { distance: Distance::Wasserstein, hypotheses, keep_distances: false };
/// assert_eq!(compare(&distributions, &request, &Silent).unwrap().outcomes[0][0].p_value, 0.1);
/// ```
pub fn compare(
    distributions: &Distributions,
    request: &Request,
    monitor: &dyn Monitor,
) -> Result<Comparison, Cancelled> {
    let (n, genes) = distributions.shape();
    let Request { distance, hypotheses, keep_distances } = *request;
    let mut comparison =
        Comparison { outcomes: vec![Vec::new(); hypotheses.len()], distances: Vec::new() };
    let rank = if n <= EXACT_SAMPLES { n } else { kernel::RANK };
    let wave = (HELD_ENTRIES / (n * rank * hypotheses.len()).max(1)).max(1);
    for start in (0..genes).step_by(wave) {
        let end = genes.min(start + wave);
        let begin = |first: usize| {
            let group = first..end.min(first + Singles::WIDTH);
            let (mut factoring, mut kept) = (Factoring::new(n), Vec::new());
            distributions.for_each_matrix(group.clone(), distance, |matrix| {
                if keep_distances {
                    kept.extend(pairs(n).map(|(a, b)| matrix[b * n + a]));
                }
                factoring.push(matrix);
            });
            let kernels = factoring.finish();
            let begun: Vec<_> = hypotheses.iter().map(|test| test.begin(&kernels)).collect();
            monitor.step(group.len() as u64).map(|()| (begun, kept))
        };
        let firsts = (start..end).into_par_iter().step_by(Singles::WIDTH).with_max_len(1);
        let mut groups = firsts.map(begin).collect::<Result<Vec<_>, _>>()?;
        for (at, hypothesis) in hypotheses.iter().enumerate() {
            let begun = groups.iter_mut().flat_map(|group| std::mem::take(&mut group.0[at]));
            comparison.outcomes[at].extend(hypothesis.finish(begun.collect(), monitor)?);
        }
        comparison.distances.extend(groups.into_iter().flat_map(|group| group.1));
    }
    Ok(comparison)
}

/// One point's part of the Jensen-Shannon divergence, for positive masses. It is written in their
/// relative difference, so that similar masses lose no digits.
#[inline(always)]
fn divergence(p: Singles, q: Singles) -> Singles {
    let more = (p - q).abs() / (p + q) + 1.0;
    let less = (2.0 - more).max(1e-20);
    (p + q) * more.mul_add(more.ln(), less * less.ln()) * 0.25
}
