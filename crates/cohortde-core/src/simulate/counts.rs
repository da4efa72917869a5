//! Draws one cell's counts.
//!
//! Most are zero, so one vectorised pass compares a uniform number with each gene's chance of a
//! zero, and only the others go on through the distribution function.

use multiversion::multiversion;
use rand::RngExt;
use rand_distr::{Gamma, Poisson};

use super::normal;
use crate::cells::Block;
use crate::math::vector::{exp, ln};
use crate::random::Generator;
use crate::summary::MAX_COUNT;

/// Above this mean, a Poisson draw at a gamma rate is quicker than counting up.
const MAX_TO_COUNT_UP: f64 = 30.0;

/// Per gene, the negative binomial distribution of a sample's cells.
#[derive(Default)]
pub struct Profile {
    /// The log of the mean.
    pub levels: Vec<f64>,
    /// 1/θ.
    pub dispersions: Vec<f64>,
    /// The chance of an extra zero; empty for none.
    pub dropouts: Vec<f64>,
    /// The standard deviation of the log mean among cells; empty for none.
    pub spreads: Vec<f64>,
}

/// Per gene, the working values of the cell at hand.
#[derive(Default)]
pub struct Scratch {
    means: Vec<f64>,
    uniforms: Vec<f64>,
    zeros: Vec<f64>,
    counted: Vec<u32>,
}

/// Appends to `block` a cell whose means are exp(`depth`) times the profile's.
#[multiversion(targets = "simd")]
pub fn draw(
    profile: &Profile,
    depth: f64,
    random: &mut Generator,
    scratch: &mut Scratch,
    block: &mut Block,
) {
    let (Scratch { means, uniforms, zeros, counted }, genes) = (scratch, profile.levels.len());
    means.clone_from(&profile.levels);
    for (level, spread) in means.iter_mut().zip(&profile.spreads) {
        *level += spread * normal(random);
    }
    for (level, &dropout) in means.iter_mut().zip(&profile.dropouts) {
        *level = if random.random::<f64>() < dropout { f64::NEG_INFINITY } else { *level };
    }
    zeros.resize(genes, 0.0);
    for ((mean, zero), &alpha) in means.iter_mut().zip(&mut *zeros).zip(&profile.dispersions) {
        *mean = exp((*mean + depth).max(-100.0));
        *zero = exp(-ln(1.0 + alpha * *mean) / alpha);
    }

    uniforms.resize(genes, 0.0);
    counted.resize(genes, 0);
    let mut found = 0;
    for gene in 0..genes {
        (uniforms[found], counted[found]) = (random.random(), gene as u32);
        found += usize::from((uniforms[found] >= zeros[gene]) | (means[gene] > MAX_TO_COUNT_UP));
    }
    let entry = |(&gene, &uniform): (&u32, &f64)| {
        let (mean, alpha) = (means[gene as usize], profile.dispersions[gene as usize]);
        let count = match mean > MAX_TO_COUNT_UP {
            true => mixture(mean, alpha, random),
            false => count_up(uniform, zeros[gene as usize], mean, alpha),
        };
        (count > 0.0).then_some((gene, (count as f32).min(MAX_COUNT)))
    };
    block.push(counted[..found].iter().zip(&*uniforms).filter_map(entry));
}

/// The count at which the distribution function passes `uniform`, given the chance of a zero.
#[inline(always)]
fn count_up(uniform: f64, zero: f64, mean: f64, alpha: f64) -> f64 {
    let ratio = mean / (1.0 + alpha * mean);
    let (mut count, mut mass, mut left) = (0.0, zero, uniform - zero);
    // Rounding may leave the masses' sum just short of 1.
    while left >= 0.0 && mass > 1e-30 {
        mass *= ratio * (1.0 + alpha * count) / (count + 1.0);
        (count, left) = (count + 1.0, left - mass);
    }
    count
}

fn mixture(mean: f64, alpha: f64, random: &mut Generator) -> f64 {
    let rate = Gamma::new(1.0 / alpha, alpha * mean).map_or(mean, |gamma| random.sample(gamma));
    // A rate that underflows to 0 is the only one that is refused.
    Poisson::new(rate).map_or(0.0, |poisson| random.sample(poisson))
}
