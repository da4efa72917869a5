//! One gene's distribution in each cell, and the two ways from there to a sample's distribution.

use multiversion::multiversion;
use rand::RngExt;
use rand_distr::{Gamma, Poisson};

use crate::math::vector::{exp, ln_1p};
use crate::random::Generator;
use crate::summary::MAX_COUNT;

/// The largest mean of a cell.
pub const MAX_MEAN: f32 = 1e6;
/// The counts that [`Parameters::draw`] takes from each cell.
pub const DRAWS: usize = 5;

/// A mixture ends where every cell's distribution function has reached this.
const COVERED: f64 = 0.975;
/// A cell's masses are followed from about e to this power, and are 0 once far below it.
const LN_SMALLEST: f64 = -300.0;
const VANISHED: f64 = 1e-200;
/// A θ that is finite, and yet the Poisson limit to the last digit.
const POISSON: f64 = 1e30;
/// Cells that step through the counts together.
const GROUP: usize = 16;

/// One gene's zero-inflated negative binomial in each cell, at a size factor of 1. Without
/// `dispersion` and `dropout` it is Poisson.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Parameters {
    /// μ, from 0 to [`MAX_MEAN`].
    pub mean: Vec<f32>,
    /// θ in the variance μ + μ²/θ, which is positive.
    pub dispersion: Vec<f32>,
    /// The chance π of a zero in place of the count.
    pub dropout: Vec<f32>,
}

/// Some cells on their way through the counts 0, 1, 2 and so on.
#[derive(Clone, Default)]
struct Group {
    /// The mass at v + 1 is the mass at v times (`base` + `slope` v) / (v + 1).
    base: [f64; GROUP],
    slope: [f64; GROUP],
    /// The first count whose mass does not underflow, and that mass.
    start: [f64; GROUP],
    first: [f64; GROUP],
    mass: [f64; GROUP],
    /// What the distribution function lacks of [`COVERED`].
    lacking: [f64; GROUP],
}

impl Parameters {
    /// The average of the cells' mass functions, on 0 up to the largest of their 97.5% quantiles.
    ///
    /// ```
    /// use cohortde_core::denoise::Parameters;
    /// let masses = Parameters { mean: vec![0.0, 1.0], ..Parameters::default() }.mixture();
    /// assert_eq!(masses.len(), 4);
    /// assert!((masses[1] - 0.5 * (-1.0_f32).exp()).abs() < 1e-6);
    /// ```
    pub fn mixture(&self) -> Vec<f32> {
        let mut masses = sum_masses(groups(self));
        masses[0] += self.dropout.iter().map(|&dropout| f64::from(dropout)).sum::<f64>();
        masses.iter().map(|mass| (mass / self.mean.len() as f64) as f32).collect()
    }

    /// Draws [`DRAWS`] counts from each cell in turn, at its own size factor.
    pub fn draw(&self, size_factors: &[f64], generator: &mut Generator) -> Vec<f32> {
        let mut counts = Vec::with_capacity(DRAWS * size_factors.len());
        for (cell, size) in size_factors.iter().enumerate() {
            let mean = f64::from(self.mean[cell]) * size;
            let theta = self.dispersion.get(cell).map(|&theta| f64::from(theta));
            let gamma = theta.filter(|theta| theta.is_finite());
            let gamma = gamma.and_then(|theta| Gamma::new(theta, mean / theta).ok());
            for _ in 0..DRAWS {
                let is_dropped = self.dropout.get(cell).is_some_and(|&p| p > generator.random());
                let rate = gamma.map_or(mean, |gamma| generator.sample(gamma));
                // A rate of 0 is no Poisson distribution to the library.
                let poisson = Poisson::new(rate.min(MAX_COUNT.into())).ok().filter(|_| !is_dropped);
                let count: f64 = poisson.map_or(0.0, |poisson| generator.sample(poisson));
                counts.push((count as f32).min(MAX_COUNT));
            }
        }
        counts
    }
}

#[multiversion(targets = "simd")]
fn groups(parameters: &Parameters) -> Vec<Group> {
    let mut groups = vec![Group::default(); parameters.mean.len().div_ceil(GROUP)];
    for (at, group) in groups.iter_mut().enumerate() {
        let lanes = |values: &[f32], absent: f64| -> [f64; GROUP] {
            std::array::from_fn(|k| values.get(at * GROUP + k).map_or(absent, |&v| v.into()))
        };
        let mean = lanes(&parameters.mean, 0.0);
        let theta = lanes(&parameters.dispersion, POISSON).map(|theta| theta.min(POISSON));
        let (dropout, mut ln_zero) = (lanes(&parameters.dropout, 0.0), [0.0; GROUP]);
        for k in 0..GROUP {
            let theta = theta[k];
            group.slope[k] = mean[k] / (mean[k] + theta);
            group.base[k] = group.slope[k] * theta;
            ln_zero[k] = -theta * ln_1p(mean[k] / theta);
            group.first[k] = (1.0 - dropout[k]) * exp(ln_zero[k]);
            group.lacking[k] = COVERED - dropout[k];
        }
        for k in 0..GROUP {
            if at * GROUP + k >= parameters.mean.len() {
                (group.first[k], group.lacking[k]) = (0.0, 0.0);
            } else if ln_zero[k] < LN_SMALLEST {
                let (start, ln_mass) = late_start(mean[k], theta[k], ln_zero[k]);
                (group.start[k], group.first[k]) = (start, (1.0 - dropout[k]) * ln_mass.exp());
            }
        }
    }
    groups
}

/// For a mean so large that the mass at 0 underflows: the first count whose mass does not, and the
/// log of that mass.
fn late_start(mean: f64, theta: f64, ln_zero: f64) -> (f64, f64) {
    let ln_mass = |v: f64| {
        // The log of Γ(v + θ) / (Γ(θ) θ^v) by Stirling's series, which unlike a difference of two
        // ln Γ stays exact as θ grows. Here θ is above 20.
        let rising =
            (v + theta - 0.5) * (v / theta).ln_1p() - v + (1.0 / (v + theta) - 1.0 / theta) / 12.0;
        ln_zero + rising - libm::lgamma(v + 1.0) + v * (mean / (1.0 + mean / theta)).ln()
    };
    let (mut below, mut above) = (0.0, mean.floor());
    while above - below > 1.0 {
        let middle = f64::floor((below + above) / 2.0);
        if ln_mass(middle) < LN_SMALLEST { below = middle } else { above = middle }
    }
    (above, ln_mass(above))
}

/// Per count, the cells' summed masses, without their dropouts.
#[multiversion(targets = "simd")]
fn sum_masses(mut groups: Vec<Group>) -> Vec<f64> {
    let mut sums = Vec::new();
    loop {
        let count = sums.len() as f64;
        let (mut sum, mut lacking, step) = ([0.0; GROUP], [0.0; GROUP], 1.0 / (count + 1.0));
        for group in &mut groups {
            for k in 0..GROUP {
                let (first, carried) = (group.first[k], group.mass[k]);
                let mass = if group.start[k] == count { first } else { carried };
                sum[k] += mass;
                let left = group.lacking[k] - mass;
                group.lacking[k] = left;
                lacking[k] = if left > lacking[k] { left } else { lacking[k] };
                let next = mass * group.slope[k].mul_add(count, group.base[k]) * step;
                group.mass[k] = if next > VANISHED { next } else { 0.0 };
            }
        }
        sums.push(sum.iter().sum());
        if lacking == [0.0; GROUP] {
            return sums;
        }
        if sums.len().is_multiple_of(64) {
            // One extreme cell should not keep all the others stepping.
            groups
                .retain(|group| (0..GROUP).any(|k| group.mass[k] > 0.0 || group.start[k] > count));
        }
    }
}
