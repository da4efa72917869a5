//! An empirical null (Efron 2004), held to what relabelling shows to be possible.
//!
//! Real donors differ in many genes at once. Labels that happen to line up with those differences
//! widen the distribution of every gene's statistic, and a learned prior would take that for
//! signal. The centre of the observed distribution shows the widening, but real effects widen it
//! too. So it is believed only as far as the width also varies from one relabelling to the next.

use multiversion::multiversion;
use rayon::prelude::*;

use crate::linalg::dot;
use crate::math::lanes::Lanes;

/// How far real effects may have moved the log of a measured width, as a standard deviation.
const DOUBT: f64 = 0.12;
/// Further doubt, per share of the genes whose square exceeds `STANDS_OUT`, beyond the share that
/// `DOUBT` allows for.
const DOUBT_PER_EVIDENT: f64 = 40.0;
const USUAL: f64 = 0.02;
const STANDS_OUT: f64 = 16.0;
/// A gene weighs exp(−KERNEL · z²) in the measurement, which is next to nothing beyond z = 2.5.
const KERNEL: f64 = 0.7;
/// The widening is at most this many standard deviations of the relabellings'.
const MAX_DEVIATIONS: f64 = 3.0;

/// One gene's standardised effect.
#[derive(Clone, Copy)]
pub struct Deviate {
    /// Its square.
    pub square: f64,
    /// The share of its variance that is between donors, and so can widen.
    pub share: f64,
}

/// One part of the genes' effects: their average over cell types, or one cell type's rest.
pub struct Deviates {
    /// Under the observed labels.
    pub observed: Vec<Deviate>,
    /// In groups that each had one relabelling.
    pub relabelled: Vec<Vec<Deviate>>,
}

/// How much larger the between-donor variance of unchanged genes is under the observed labels.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct Width {
    /// The factor that is applied, which is at least 1.
    pub factor: f64,
    /// The standard deviation of the factor's log over relabellings.
    pub chance: f64,
}

impl Width {
    /// Measures each part's width.
    pub(super) fn fit_all(parts: &[Deviates]) -> Vec<Self> {
        let chances: Vec<f64> = parts.par_iter().map(|part| chance(&part.relabelled)).collect();
        // A difference that coincides with the labels leaves no trace in the residuals, so no part
        // is taken to be tamer than the others are on average.
        let usual = (dot(&chances, &chances) / chances.len() as f64).sqrt();
        (parts, chances)
            .into_par_iter()
            .map(|(part, own)| Self::fit(part, own.max(usual)))
            .collect()
    }

    fn fit(Deviates { observed, relabelled }: &Deviates, chance: f64) -> Self {
        if chance == 0.0 || observed.is_empty() {
            return Self { factor: 1.0, chance };
        }
        let (deviates, null) = (observed, Packed::new(&relabelled.concat()));
        let observed = Packed::new(deviates);
        let target = centre_width(&null, 1.0);
        let (mut low, mut high) = (-1.0, 4.0);
        for _ in 0..10 {
            let middle = 0.5 * (low + high);
            *(if centre_width(&observed, f64::exp(middle)) > target {
                &mut low
            } else {
                &mut high
            }) = middle;
        }
        let (measured, genes) = (0.5 * (low + high), deviates.len() as f64);

        // Where many effects stand out even from that width, many smaller ones lie in its centre.
        let widened = Self { factor: measured.exp().max(1.0), chance };
        let stands_out = |of: &&Deviate| of.square > STANDS_OUT * widened.at(of.share);
        let evident = deviates.iter().filter(stands_out).count() as f64 / genes;
        let sampling = 20.0 / genes;
        let doubt =
            DOUBT.powi(2) + (DOUBT_PER_EVIDENT * (evident - USUAL).max(0.0)).powi(2) + sampling;
        let believed = measured * chance.powi(2) / (chance.powi(2) + doubt);
        Self { factor: believed.min(MAX_DEVIATIONS * chance).exp().max(1.0), chance }
    }

    /// The factor for a whole variance, of which `share` is between donors.
    pub(super) fn at(self, share: f64) -> f64 {
        1.0 + share.clamp(0.0, 1.0) * (self.factor - 1.0)
    }
}

/// See [`Width::chance`]. Genes under one relabelling have squares that covary as the width varies.
fn chance(groups: &[Vec<Deviate>]) -> f64 {
    // Labels that the covariates determine give no effects at all.
    let is_real = |group: &&Vec<Deviate>| group.iter().any(|deviate| deviate.square > 0.0);
    let groups: Vec<&[Deviate]> = groups.iter().filter(is_real).map(Vec::as_slice).collect();
    let clipped = |deviate: &Deviate| deviate.square.min(9.0);
    let count = groups.iter().map(|group| group.len()).sum::<usize>() as f64;
    let mean = groups.iter().copied().flatten().map(clipped).sum::<f64>() / count;
    let (mut products, mut expected, mut noise) = (0.0, 0.0, 0.0);
    for group in groups {
        let [mut sum, mut squares, mut shares] = [0.0; 3];
        for deviate in group {
            let share = deviate.share.clamp(0.0, 1.0);
            let term = share * (clipped(deviate) / mean - 1.0);
            (sum, squares, shares) = (sum + term, squares + term * term, shares + share * share);
        }
        products += sum * sum - squares;
        expected += shares * shares;
        noise += 2.0 * squares * squares;
    }
    // What is within a standard error of none is none.
    ((products - noise.sqrt()) / expected).max(0.0).ln_1p().sqrt()
}

struct Packed {
    squares: Vec<Lanes>,
    shares: Vec<Lanes>,
}

impl Packed {
    fn new(deviates: &[Deviate]) -> Self {
        let (squares, shares): (Vec<_>, Vec<_>) =
            deviates.iter().map(|deviate| (deviate.square, deviate.share.clamp(0.0, 1.0))).unzip();
        Self { squares: Lanes::pack(&squares, 0.0), shares: Lanes::pack(&shares, 0.0) }
    }
}

/// The mean square under a normal kernel, which ignores large effects, after widening by `factor`.
#[multiversion(targets = "simd")]
fn centre_width(deviates: &Packed, factor: f64) -> f64 {
    let (mut sum, mut total) = (Lanes::ZERO, Lanes::ZERO);
    for (&square, &share) in deviates.squares.iter().zip(&deviates.shares) {
        let square = square / share.mul_add(factor - 1.0, 1.0);
        let weight = share * (square * -KERNEL).exp();
        sum += weight * square;
        total += weight;
    }
    sum.sum() / total.sum()
}
