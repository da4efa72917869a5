//! Prepares a batch of genes for their likelihood: each cell type's error as Student's t, and a grid
//! over the noise u that the cell types have in common.

use multiversion::multiversion;

use super::noise::Estimates;
use crate::math::lanes::{LANES, Lanes};
use crate::math::order::median;

/// The grid's spacing in posterior standard deviations of u. The trapezoid rule is then good to 1%.
const SPACING: f64 = 1.9;
/// The grid reaches as far as this many standard deviations would for a normal u.
const REACH: f64 = 3.2;
/// The most grid points on each side of 0.
const MAX_POINTS: f64 = 16.0;
/// Tails are matched at this normal quantile, near which calls are decided.
const MATCHED: f64 = 3.0;

/// One cell type of a batch.
#[derive(Clone, Copy, Debug, Default)]
pub struct Leaf {
    pub tested: Lanes,
    pub effect: Lanes,
    pub loading: Lanes,
    pub variance: Lanes,
    /// What the likelihoods are multiplied by, to keep their products within range.
    pub scale: Lanes,
    /// Its error is t with 2·power − 1 degrees of freedom, whose density needs no logarithm.
    pub power: u32,
}

/// A batch of genes, prepared for any prior.
#[derive(Clone, Debug)]
pub struct Batch {
    pub leaves: Vec<Leaf>,
    /// Each value of u, and its weight.
    pub grid: Vec<(Lanes, Lanes)>,
    /// The lowest and the highest effect that stands out from its error, or 0.
    pub range: (f64, f64),
}

/// Student's t at the tail area of [`MATCHED`], by Wallace's (1959) approximation, squared.
#[inline(always)]
fn quantile_squared(freedom: Lanes) -> Lanes {
    let freedom = freedom.max(2.0).min(1e6);
    freedom * ((MATCHED * MATCHED * (freedom - 1.5) / (freedom - 1.0).squared()).exp() - 1.0)
}

/// Prepares the genes of `estimates` that `genes` lists, with the last repeated to fill the batch.
#[multiversion(targets = "simd")]
pub fn prepare(estimates: &Estimates, genes: &[usize; LANES]) -> Batch {
    let genes = (*genes, genes.map(|gene| estimates.gene(gene)));
    let mut leaves = vec![Leaf::default(); genes.1[0].len()];
    let (mut information, mut score) = (Lanes::ZERO, Lanes::ZERO);
    for (at, leaf) in leaves.iter_mut().enumerate() {
        let variance = Lanes::from_fn(|lane| genes.1[lane][at].own.scale);
        leaf.tested = variance.if_above(0.0, 1.0, 0.0);
        leaf.effect = Lanes::from_fn(|lane| genes.1[lane][at].effect);
        leaf.loading = Lanes::from_fn(|lane| genes.1[lane][at].loading);
        let freedom = Lanes::from_fn(|lane| genes.1[lane][at].own.freedom);
        let tested = (0..LANES).filter(|&lane| variance.0[lane] > 0.0);
        let typical = median(&mut tested.map(|lane| freedom.0[lane]).collect::<Vec<_>>());
        leaf.power = ((typical.min(126.0) + 1.5) / 2.0).max(2.0) as u32;
        let shared = quantile_squared(f64::from(2 * leaf.power - 1).into());
        leaf.variance = variance.if_above(0.0, variance * quantile_squared(freedom) / shared, 1.0);
        information += leaf.loading.squared() / leaf.variance;
        score += leaf.loading * leaf.effect / leaf.variance;
    }

    let freedom = Lanes::from_fn(|lane| estimates.freedom[genes.0[lane]]).min(1e6);
    let reach = (quantile_squared(freedom).sqrt() * (REACH / MATCHED)).min(1.5 * REACH);
    let wanted = (reach * (1.0 + information).sqrt()).largest() / SPACING;
    let points = if information.sum() > 0.0 { wanted.round().clamp(2.0, MAX_POINTS) } else { 0.0 };
    let step = reach / points.max(1.0);
    // Where even the finest grid is too coarse, the own errors are widened until it is not.
    let widening = (information * (step / (1.2 * SPACING)).squared()).max(1.0);
    let mut mode = score / (information + 1.0);
    for _ in 0..2 {
        mode = score / (information + (freedom + 1.0) / (freedom + mode.squared()));
    }
    let mut grid = Vec::with_capacity(2 * points as usize + 1);
    for point in -(points as i32)..=points as i32 {
        let mut u = step * f64::from(point);
        // The ends move out to the best explanation by noise alone, which must never be missed.
        if f64::from(point.abs()) == points {
            u = if point > 0 { u.max(mode) } else { u.min(mode) };
        }
        grid.push((u, ((1.0 + u.squared() / freedom).ln() * (freedom + 1.0) * -0.5).exp()));
    }
    let (mut lowest, mut highest) = (Lanes::ZERO, Lanes::ZERO);
    for leaf in &mut leaves {
        let whole = leaf.loading.mul_add(leaf.loading, leaf.variance);
        let evident = leaf.effect.squared().if_above(MATCHED * MATCHED * whole, leaf.effect, 0.0);
        (lowest, highest) = (lowest.min(evident), highest.max(evident));
        leaf.variance *= widening;
        leaf.scale = leaf.effect.squared().mul_add(0.25, leaf.variance).sqrt();
    }
    let range = (-(-lowest).largest(), highest.largest());
    Batch { leaves, grid, range }
}
