//! Variances moderated across genes (Smyth 2004), with a prior that follows a covariate.
//!
//! The prior is a scaled inverse χ², so that an effect over its moderated standard error follows
//! Student's t. It is fitted by likelihood, which heeds the few wildly variable genes of real data
//! and widens the prior for them, and it is fitted along the covariate in both its scale and its
//! freedom: a variance that is mostly counting noise is known far better than one between donors.

use multiversion::multiversion;
use rayon::prelude::*;

use crate::math::lanes::Lanes;
use crate::math::order::evenly;

/// The prior is fitted in at most this many ranges of the covariate.
const MAX_BINS: usize = 10;
/// A range has at least this many genes, unless it is the only one.
const LEAST_GENES: usize = 400;
/// The most genes of a range that are looked at.
const MOST_GENES: usize = 1024;
/// The candidates for the prior's degrees of freedom.
const FREEDOMS: [f64; 12] = [1.0, 1.6, 2.4, 3.4, 4.6, 6.2, 8.5, 12.0, 18.0, 30.0, 60.0, 150.0];

/// An estimate of a variance, or a belief about one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Variance {
    /// The value.
    pub scale: f64,
    /// Its degrees of freedom.
    pub freedom: f64,
}

impl Variance {
    /// This prior after seeing an estimate.
    #[inline(always)]
    pub fn given(self, estimate: Self) -> Self {
        let freedom = self.freedom + estimate.freedom;
        let squares = self.freedom * self.scale + estimate.freedom * estimate.scale;
        Self { scale: squares / freedom, freedom }
    }

    /// The same belief about a multiple of the variance.
    #[inline(always)]
    pub fn times(self, factor: f64) -> Self {
        Self { scale: self.scale * factor, ..self }
    }
}

/// The prior at some values of the covariate, between which it is interpolated.
#[derive(Clone, Debug)]
pub struct Prior {
    knots: Vec<(f64, Variance)>,
}

impl Prior {
    /// Fits the prior to each gene's covariate and estimate. The estimates are ratios to what was
    /// expected, so 1 is the scale where there are no genes.
    pub fn fit(mut genes: Vec<(f64, Variance)>) -> Self {
        if genes.is_empty() {
            return Self { knots: vec![(0.0, Variance { scale: 1.0, freedom: FREEDOMS[0] })] };
        }
        genes.sort_unstable_by(|a, b| {
            a.0.total_cmp(&b.0).then_with(|| a.1.scale.total_cmp(&b.1.scale))
        });
        genes = evenly(&genes, MAX_BINS * MOST_GENES);
        let bins = (genes.len() / LEAST_GENES).clamp(1, MAX_BINS);
        let knot = |bin: &[(f64, Variance)]| (bin[bin.len() / 2].0, fit_bin(bin));
        Self { knots: genes.par_chunks(genes.len().div_ceil(bins)).map(knot).collect() }
    }

    /// The prior of a gene.
    #[inline]
    pub fn at(&self, covariate: f64) -> Variance {
        let next = self.knots.iter().filter(|knot| knot.0 <= covariate).count();
        let (low, high) =
            (self.knots[next.saturating_sub(1)], self.knots[next.min(self.knots.len() - 1)]);
        let share = if high.0 > low.0 { (covariate - low.0) / (high.0 - low.0) } else { 0.0 };
        let between = |low: f64, high: f64| low + share * (high - low);
        Variance {
            scale: between(low.1.scale, high.1.scale),
            freedom: 1.0 / between(1.0 / low.1.freedom, 1.0 / high.1.freedom),
        }
    }
}

/// Averages the candidate priors by their likelihood, each at its best scale.
#[multiversion(targets = "simd")]
fn fit_bin(genes: &[(f64, Variance)]) -> Variance {
    let pack = |value: fn(&Variance) -> f64| {
        Lanes::pack(&genes.iter().map(|gene| value(&gene.1)).collect::<Vec<_>>(), 0.0)
    };
    // Padding has no degrees of freedom, and so adds nothing to any sum.
    let (freedoms, squares) = (pack(|v| v.freedom), pack(|v| v.freedom * v.scale));
    let (mut scale, mut fits) = (1.0_f64, Vec::new());
    for prior in FREEDOMS {
        // Newton's method on the log scale, from the last candidate's solution.
        for _ in 0..20 {
            // One more estimate, of 1, keeps the scale positive where all the others are 0.
            let (mut slope, mut bend) = (Lanes::ZERO, Lanes::ZERO);
            for (&freedom, &squares) in freedoms.iter().zip(&squares) {
                let share = squares / (squares + prior * scale);
                slope += (freedom + prior) * share - freedom;
                bend += (freedom + prior) * share * (1.0 - share);
            }
            let step = (slope.sum() + 1.0 / scale - 1.0) / (bend.sum() + 1.0 / scale);
            scale *= step.clamp(-1.0, 1.0).exp();
            if step.abs() < 0.02 {
                break;
            }
        }
        let (half, mut sum) = (prior / 2.0, Lanes::ZERO);
        let (log_prior, log_gamma) = ((prior * scale).ln(), libm::lgamma(half));
        for (&freedom, &squares) in freedoms.iter().zip(&squares) {
            let both = freedom.mul_add(0.5, half);
            sum += both.ln_gamma() - log_gamma + half * log_prior
                - both * (squares + prior * scale).ln();
        }
        fits.push((sum.sum(), scale, prior));
    }

    let best = fits.iter().map(|fit| fit.0).fold(f64::NEG_INFINITY, f64::max);
    let (mut total, mut log_scale, mut width) = (0.0, 0.0, 0.0);
    for (log_likelihood, scale, freedom) in fits {
        let weight = (log_likelihood - best).exp();
        total += weight;
        log_scale += weight * scale.ln();
        width += weight / freedom;
    }
    // The scale is itself estimated from the other genes, which matters where they are few.
    let (width, count) = (width / total, genes.len() as f64);
    let own = count / freedoms.iter().map(|freedom| freedom.sum()).sum::<f64>();
    let width = width + (width + own) / (count - 1.0).max(0.01);
    Variance { scale: (log_scale / total).exp(), freedom: 1.0 / width }
}
