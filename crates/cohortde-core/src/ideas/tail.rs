//! P-values from mixtures of χ² variables, which have no floor.

use multiversion::multiversion;

use super::draws::Draws;
use super::eigen::Batch;
use super::kernel::{Kernel, products};
use super::mixture::{Term, exceeds};
use super::null::Null;
use super::regression::{Response, weighted_span};
use crate::design::Design;
use crate::linalg::{Span, dot};
use crate::math::lanes::{LANES, Lanes};

/// An extrapolated tail starts from the relabelling of this rank, counted from the top.
const ANCHOR: usize = 10;

/// The positive eigenvalues of VᵀV for up to 16 matrices V, each given as columns of `length`.
fn spectra(matrices: &[Vec<f32>], length: usize) -> Vec<Vec<f64>> {
    let mut batch = Batch::new(matrices.iter().map(|of| of.len() / length).max().unwrap_or(0));
    for matrix in matrices {
        let (size, inner) = (matrix.len() / length, products(matrix, matrix, length));
        batch.push(|row, column| if column < size { inner[row * size + column] } else { 0.0 });
    }
    let eigen = batch.solve();
    let spectrum = |lane| eigen.positive(lane).iter().map(|value| value.0.into()).collect();
    (0..matrices.len()).map(spectrum).collect()
}

/// The null distribution of the kernel statistic rᵀGr among many independent samples.
///
/// The variance of r is estimated from r, so the statistic is referred to the distribution of a
/// ratio of quadratic forms, as in MiRKAT's small-sample correction (Zhao et al. 2015).
#[derive(Clone, Debug)]
pub struct Asymptotic {
    deviations: Vec<f64>,
    /// The covariates, weighted by the deviations.
    span: Span,
    freedom: f64,
    /// The estimated variance times its degrees of freedom.
    squares: f64,
}

impl Asymptotic {
    pub fn new(design: &Design, response: &Response) -> Self {
        let deviations = response.deviations();
        let span = weighted_span(&design.nuisance(), &deviations);
        let freedom = (design.len() - span.basis().len()) as f64;
        // Raw residuals give a steadier estimate than Pearson's where some chances are near 0.
        let leverage = |row: usize| span.basis().iter().map(|unit| unit[row].powi(2)).sum::<f64>();
        let variances =
            deviations.iter().enumerate().map(|(row, sd)| sd * sd * (1.0 - leverage(row)));
        let squares =
            freedom * dot(&response.residuals, &response.residuals) / variances.sum::<f64>();
        Self { deviations, span, freedom, squares }
    }

    /// The p-values of up to 16 kernels, each with its observed rᵀLLᵀr.
    pub fn p_values(&self, genes: &[(&Kernel, f64)]) -> Vec<f64> {
        let n = self.deviations.len();
        let projected = |(kernel, _): &(&Kernel, f64)| {
            let residual = |column: Vec<f64>| {
                let weighted: Vec<f64> =
                    column.iter().zip(&self.deviations).map(|(a, b)| a * b).collect();
                self.span.residual(&weighted).into_iter().map(|entry| entry as f32)
            };
            kernel.columns(n).flat_map(residual).collect()
        };
        let p_value = |(mut spectrum, &(_, observed)): (Vec<f64>, &(&Kernel, f64))| {
            spectrum.truncate(self.freedom as usize);
            let ratio = observed / self.squares;
            let rest = Term { weight: -ratio, freedom: self.freedom - spectrum.len() as f64 };
            let own = spectrum.iter().map(|value| Term { weight: value - ratio, freedom: 1.0 });
            let p = exceeds(&own.chain([rest]).collect::<Vec<_>>(), 0.0);
            if spectrum.is_empty() { 1.0 } else { p.max(f64::MIN_POSITIVE) }
        };
        let spectra = spectra(&genes.iter().map(projected).collect::<Vec<_>>(), n);
        spectra.into_iter().zip(genes).map(p_value).collect()
    }
}

/// Continues the distribution of a round of relabellings beyond its largest value.
///
/// Among many samples Lᵀu is nearly normal, with the covariance that the round shows. Uneven groups
/// and outlying samples make the true tail heavier, so the mixture is stretched by the larger of
/// two measures of that. It is never shrunk.
#[derive(Clone, Debug)]
pub struct Extrapolation {
    samples: usize,
    freedom: usize,
    /// The round's vectors, and the observed ones.
    vectors: Vec<f32>,
    observed: Vec<f64>,
    /// The observed entries in bins, in units of their spread: each bin's mean and share.
    bins: (Lanes, Lanes),
}

impl Extrapolation {
    pub fn new(round: &Draws, null: &Null) -> Self {
        let entries = &null.observed;
        let (low, high) =
            entries.iter().fold((0.0, 0.0), |(low, high), e| (e.min(low), e.max(high)));
        let (mut sums, mut shares) = (Lanes::ZERO, Lanes::ZERO);
        for entry in entries {
            let bin = (((entry - low) / (high - low) * LANES as f64) as usize).min(LANES - 1);
            sums[bin] += entry / entries.len() as f64;
            shares[bin] += 1.0 / entries.len() as f64;
        }
        let means = sums / shares.max(f64::MIN_POSITIVE);
        Self {
            samples: null.samples(),
            freedom: null.freedom(),
            vectors: round.vectors(),
            observed: entries.clone(),
            bins: (means / (means * sums).sum().sqrt(), shares),
        }
    }

    /// The stretch that the labels' own distribution calls for in the direction Gu of the observed
    /// difference: the normal rate of large deviations there, over the true one.
    fn skew(&self, kernel: &Kernel) -> f64 {
        let mut direction = vec![0.0; self.observed.len()];
        for column in kernel.columns(self.samples) {
            for (part, u) in
                direction.chunks_mut(self.samples).zip(self.observed.chunks(self.samples))
            {
                let along = dot(&column, u);
                part.iter_mut().zip(&column).for_each(|(entry, own)| *entry += along * own);
            }
        }
        let norm = dot(&direction, &direction).sqrt();
        direction.iter_mut().for_each(|entry| *entry /= norm);
        let spread = (dot(&self.observed, &self.observed) / direction.len() as f64).sqrt();
        let score = dot(&direction, &self.observed) / spread;
        score * score / 2.0 / rate(&direction, self.bins, score)
    }

    /// The p-values of up to 16 kernels, each with its observed Σ uᵀLLᵀu.
    pub fn p_values(&self, genes: &[(&Kernel, f64)]) -> Vec<f64> {
        let length = self.vectors.len() / self.samples;
        let projections = |(kernel, _): &(&Kernel, f64)| {
            let columns = kernel.columns(self.samples).flatten().map(|entry| entry as f32);
            products(&self.vectors, &columns.collect::<Vec<_>>(), self.samples)
        };
        let projections: Vec<Vec<f32>> = genes.iter().map(projections).collect();
        let p_value = |spectrum: &[f64],
                       projections: &[f32],
                       (kernel, observed): (&Kernel, f64)| {
            let freedom = self.freedom as f64;
            let term = |value: &f64| Term { weight: value / length as f64, freedom };
            let terms: Vec<Term> = spectrum.iter().map(term).collect();
            let mut statistics = vec![0.0; length / self.freedom];
            for column in projections.chunks_exact(length) {
                for (sum, parts) in statistics.iter_mut().zip(column.chunks_exact(self.freedom)) {
                    *sum += parts.iter().map(|&part| f64::from(part * part)).sum::<f64>();
                }
            }
            let share = ANCHOR as f64 / (statistics.len() + 1) as f64;
            let anchor = crate::math::order::quantile(&mut statistics, 1.0 - share);
            let stretch = stretch(&terms, anchor, share).max(self.skew(kernel));
            exceeds(&terms, observed / stretch).max(f64::MIN_POSITIVE)
        };
        let spectra = spectra(&projections, length);
        (0..genes.len()).map(|k| p_value(&spectra[k], &projections[k], genes[k])).collect()
    }
}

/// The rate of large deviations at `score` of a weighted sum of draws from the bins, given that the
/// draws themselves sum to 0 as permuted labels do: the most of t·score − Σ K(t·weight + shift),
/// with K the bins' cumulant generating function. Stopping short of it only raises the p-value.
#[multiversion(targets = "simd")]
fn rate(weights: &[f64], bins: (Lanes, Lanes), score: f64) -> f64 {
    let (values, shares) = bins;
    let longest = 2.0 / values.abs().largest();
    let (mut low, mut high, mut shift, mut most) = (0.0, score, 0.0, f64::MIN_POSITIVE);
    for _ in 0..7 {
        let (t, mut slope) = ((low + high) / 2.0, 0.0);
        for _ in 0..3 {
            let (mut cumulant, mut sum, mut variance) = (0.0, 0.0, f64::MIN_POSITIVE);
            slope = 0.0;
            for &weight in weights {
                let tilted = shares * (values * (t * weight + shift)).exp();
                let total = tilted.sum();
                let mean = (tilted * values).sum() / total;
                cumulant += total.ln();
                sum += mean;
                slope += weight * mean;
                variance += (tilted * (values - mean).squared()).sum() / total;
            }
            most = most.max(t * score - cumulant);
            shift -= (sum / variance).max(-longest).min(longest);
        }
        *(if slope < score { &mut low } else { &mut high }) = t;
    }
    most
}

/// The factor, at least 1, that makes the mixture exceed `anchor` with chance `share`.
fn stretch(terms: &[Term], anchor: f64, share: f64) -> f64 {
    let gap = |x: f64| (exceeds(terms, x).max(f64::MIN_POSITIVE) / share).ln();
    let mean: f64 = terms.iter().map(|term| term.weight * term.freedom).sum();
    let (mut x, mut at_x) = (anchor, gap(anchor));
    if at_x >= 0.0 {
        return 1.0;
    }
    // The log of the tail is nearly straight, so two secants find the quantile well enough.
    let at_mean = gap(mean);
    for _ in 0..2 {
        x = mean + (x - mean) * at_mean / (at_mean - at_x);
        at_x = gap(x);
    }
    (anchor / x).max(1.0)
}
