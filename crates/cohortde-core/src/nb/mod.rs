//! Negative binomial regression of each gene's counts in one sample, by maximum likelihood.
//!
//! The log mean is linear in log depth and any other covariates of the cells, and the variance is
//! μ + αμ². No gene goes without a fit: counts are taken as proportional to depth where the sample
//! has one non-zero cell, where the maximum does not exist, or where the free fit would put the
//! mean far outside the sample's own counts.

mod likelihood;
mod newton;
mod points;
mod solver;
mod tally;
#[cfg(test)]
mod tests;

use solver::Solver;
use tally::Tally;

use crate::cells::Patch;

/// A mean above this is beyond what the IDEAS package accepts. Up to it the free fit stands, however
/// poorly a few cells determine it, so that results agree with that package's wherever it has any.
const HIGH_MEAN: f32 = 1000.0;
/// A high mean is far above a sample's counts when it is this many times the largest.
const FAR_ABOVE: f32 = 4.0;
/// A mean is far below a sample's counts when the smallest is this many times it.
const FAR_BELOW: f32 = 1000.0;

/// The distribution of a cell's count: 0 with chance `inflation`, and otherwise negative binomial.
/// The default is a point mass at 0.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Distribution {
    /// The negative binomial's mean μ.
    pub mean: f32,
    /// α, which is 0 for a Poisson distribution.
    pub dispersion: f32,
    /// The zero-inflation π.
    pub inflation: f32,
}

impl Distribution {
    fn is_near(self, least: f32, most: f32) -> bool {
        most > 0.0 && (least / FAR_BELOW..=HIGH_MEAN.max(most * FAR_ABOVE)).contains(&self.mean)
    }
}

/// One gene's regression on depth in one sample. It holds both the free and the proportional fit,
/// since the choice depends on the depth at which samples are compared.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Fit {
    /// The log mean at a depth of 1.
    pub intercept: f32,
    /// The slope on log depth; 1 where the free fit has no maximum.
    pub slope: f32,
    /// α beside that slope.
    pub dispersion: f32,
    /// The mean per unit of depth, with the slope fixed at 1.
    pub rate: f32,
    /// α with the slope fixed at 1.
    pub rate_dispersion: f32,
    /// The smallest count among the cells.
    pub least: f32,
    /// The largest count among the cells.
    pub most: f32,
}

impl Fit {
    /// The layers of a summary file that hold the fields, in the order of [`Self::to_layers`].
    pub const LAYERS: [&str; 7] = [
        "nb_intercept",
        "nb_slope",
        "nb_dispersion",
        "nb_rate",
        "nb_rate_dispersion",
        "least_count",
        "most_count",
    ];

    /// The fields, to store.
    pub fn to_layers(self) -> [f32; 7] {
        let Self { intercept, slope, dispersion, rate, rate_dispersion, least, most } = self;
        [intercept, slope, dispersion, rate, rate_dispersion, least, most]
    }

    /// The inverse of [`Self::to_layers`].
    pub fn from_layers(layers: [f32; 7]) -> Self {
        let [intercept, slope, dispersion, rate, rate_dispersion, least, most] = layers;
        Self { intercept, slope, dispersion, rate, rate_dispersion, least, most }
    }

    /// The distribution in a cell of this depth.
    pub fn at(self, depth: f64) -> Distribution {
        let mean = (f64::from(self.intercept) + f64::from(self.slope) * depth.ln()).exp() as f32;
        let free = Distribution { mean, dispersion: self.dispersion, inflation: 0.0 };
        if free.is_near(self.least, self.most) {
            return free;
        }
        let mean = (f64::from(self.rate) * depth) as f32;
        Distribution { mean, dispersion: self.rate_dispersion, inflation: 0.0 }
    }
}

/// Regresses each gene on depth.
///
/// ```
/// use cohortde_core::cells::{Block, Patch};
/// let counts = Block::from_dense([[2.0], [4.0], [8.0]]);
/// let fits = cohortde_core::nb::estimate(Patch { counts: &counts, genes: 1, depths: &[1e3, 2e3, 4e3] });
/// assert!((fits[0].at(3e3).mean - 6.0).abs() < 1e-3);
/// ```
pub fn estimate(patch: Patch) -> Vec<Fit> {
    let tally = Tally::on_nodes(patch, false);
    let (mut solver, depth) = (Solver::new(&tally.points), tally.points.depth);
    let mut fits = vec![Fit::default(); patch.genes];
    tally.for_each_batch(|genes, batch| {
        solver.fit(batch);
        for (lane, &gene) in genes.iter().enumerate() {
            let fixed = &solver.proportional;
            let chosen = if solver.free.found[lane] > 0.0 { &solver.free } else { fixed };
            let steeper = chosen.coefficients.get(1).map_or(0.0, |beta| beta[lane] / depth.radius);
            let slope = (1.0 + steeper) as f32;
            fits[gene] = Fit {
                intercept: (chosen.coefficients[0][lane] - f64::from(slope) * depth.centre) as f32,
                slope,
                dispersion: chosen.dispersion[lane] as f32,
                rate: (fixed.coefficients[0][lane] - depth.centre).exp() as f32,
                rate_dispersion: fixed.dispersion[lane] as f32,
                least: batch.least[lane] as f32,
                most: batch.most[lane] as f32,
            };
        }
    });
    fits
}

/// A sample's covariates, and the typical cell at which all samples are compared.
#[derive(Clone, Copy, Debug)]
pub struct Adjustment<'a> {
    /// The covariates beside depth, each with a value per cell of the patch. One that the others
    /// determine within the sample is left out of its regression.
    pub covariates: &'a [Vec<f64>],
    /// The typical cell's value of each covariate.
    pub typical: &'a [f64],
    /// The typical cell's depth.
    pub depth: f64,
}

/// The family of a count regression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// Negative binomial.
    Plain,
    /// With one zero-inflation for all cells, unless the sample has no zeros.
    ZeroInflated,
}

/// Regresses each gene on depth and the covariates, and gives its distribution in the typical cell.
pub fn adjusted(patch: Patch, adjustment: &Adjustment, family: Family) -> Vec<Distribution> {
    let tally = match adjustment.covariates {
        [] => Tally::on_nodes(patch, family == Family::ZeroInflated),
        covariates => Tally::on_cells(patch, covariates),
    };
    let typical = tally.points.at(adjustment.depth.ln(), adjustment.typical);
    let mut solver = Solver::new(&tally.points);
    let mut distributions = vec![Distribution::default(); patch.genes];
    tally.for_each_batch(|genes, batch| {
        solver.fit(batch);
        if family == Family::ZeroInflated {
            solver.inflate_free(batch);
        }
        let free: Vec<Option<Distribution>> = (0..genes.len())
            .map(|lane| {
                let free = solver.free.at(lane, &typical);
                let is_near = free.is_near(batch.least[lane] as f32, batch.most[lane] as f32);
                (solver.free.found[lane] > 0.0 && is_near).then_some(free)
            })
            .collect();
        if family == Family::ZeroInflated && free.contains(&None) {
            solver.inflate_proportional(batch);
        }
        for (lane, (&gene, free)) in genes.iter().zip(free).enumerate() {
            distributions[gene] = free.unwrap_or_else(|| solver.proportional.at(lane, &typical));
        }
    });
    distributions
}
