//! The sequence of fits for one batch of genes, each started from the one before.

use multiversion::multiversion;

use super::Distribution;
use super::likelihood::Model;
use super::newton::{Maximum, Newton, below, maximise, poisson_limit, select};
use super::points::Points;
use super::tally::Batch;
use crate::math::lanes::Doubles;

/// The zero-inflated likelihood may peak both near the plain fit and where inflation explains
/// most zeros, so the search starts with each of these shares of the zeros inflated.
const INFLATED_SHARES: [f64; 2] = [0.2, 0.85];

/// A fitted regression of each gene in a batch.
#[derive(Clone, Debug, Default)]
pub struct Regression {
    pub coefficients: Vec<Doubles>,
    pub dispersion: Doubles,
    pub inflation: Doubles,
    /// 1 where the fit is a maximum, and 0 where there is none.
    pub found: Doubles,
    plain: Maximum,
}

impl Regression {
    /// One gene's distribution at an offset and a row of [`Points::at`].
    pub fn at(&self, lane: usize, (offset, row): &(f64, Vec<f64>)) -> Distribution {
        let terms = self.coefficients.iter().zip(row).map(|(beta, x)| beta[lane] * x);
        Distribution {
            mean: (offset + terms.sum::<f64>()).exp() as f32,
            dispersion: self.dispersion[lane] as f32,
            inflation: self.inflation[lane] as f32,
        }
    }
}

/// Fits batches over one sample's points.
pub struct Solver<'a> {
    points: &'a Points,
    /// Σ depth and Σ depth² over the cells, in the unit of the offsets.
    depth_moments: [f64; 2],
    newton: Newton,
    /// Counts proportional to depth, without covariates. This maximum always exists.
    pub proportional: Regression,
    /// Every coefficient free.
    pub free: Regression,
}

impl<'a> Solver<'a> {
    pub fn new(points: &'a Points) -> Self {
        let moment = |power: f64| {
            points.cells.iter().zip(&points.offsets).map(|(n, x)| n * (power * x).exp()).sum()
        };
        Self {
            points,
            depth_moments: [moment(1.0), moment(2.0)],
            newton: Newton::default(),
            proportional: Regression::default(),
            free: Regression::default(),
        }
    }

    /// Makes both fits without zero-inflation.
    pub fn fit(&mut self, batch: &Batch) {
        fit_plain(self, batch);
    }

    /// After [`Self::fit`], adds zero-inflation to the free fit where that is likelier.
    pub fn inflate_free(&mut self, batch: &Batch) {
        inflate(&mut self.newton, self.points, batch, &mut self.free);
    }

    /// The same for the proportional fit.
    pub fn inflate_proportional(&mut self, batch: &Batch) {
        inflate(&mut self.newton, self.points, batch, &mut self.proportional);
    }
}

#[multiversion(targets = "simd")]
fn fit_plain(solver: &mut Solver, batch: &Batch) {
    let Solver { points, depth_moments, newton, proportional, free } = solver;
    let rate = batch.total / depth_moments[0];
    let by_moments = batch.pairs / (rate * rate * depth_moments[1]) - 1.0;
    let log_fano = (by_moments.max(0.0) * batch.mean()).ln_1p();
    proportional.plain.parameters.clear();
    proportional.plain.parameters.extend([rate.ln(), log_fano.max(poisson_limit(batch))]);
    let model = Model { columns: 1, inflated: false };
    maximise(newton, points, batch, model, &mut proportional.plain);
    read_plain(proportional, batch);

    let model = Model { columns: points.columns.len(), inflated: false };
    let start = &mut free.plain.parameters;
    start.clear();
    start.resize(model.parameters(), Doubles::ZERO);
    (start[0], start[model.columns]) =
        (proportional.plain.parameters[0], proportional.plain.parameters[1]);
    // One non-zero cell says nothing about a slope, even where the maximum exists.
    let informed = batch.detected.if_above(1.0, 1.0, 0.0);
    if !informed.is_zero() {
        maximise(newton, points, batch, model, &mut free.plain);
    }
    free.plain.found *= informed;
    read_plain(free, batch);
}

#[inline(always)]
fn read_plain(fit: &mut Regression, batch: &Batch) {
    let columns = fit.plain.parameters.len() - 1;
    fit.coefficients.clear();
    fit.coefficients.extend_from_slice(&fit.plain.parameters[..columns]);
    fit.dispersion = dispersion(batch, fit.plain.parameters[columns]);
    (fit.inflation, fit.found) = (Doubles::ZERO, fit.plain.found);
}

#[inline(always)]
fn dispersion(batch: &Batch, log_fano: Doubles) -> Doubles {
    select(log_fano - poisson_limit(batch) * 1.01, batch.dispersion(log_fano), Doubles::ZERO)
}

#[multiversion(targets = "simd")]
fn inflate(newton: &mut Newton, points: &Points, batch: &Batch, fit: &mut Regression) {
    let zeros = batch.cells - batch.detected;
    if zeros.is_zero() {
        return;
    }
    let columns = fit.coefficients.len();
    let mut value = fit.plain.value;
    let mut search = Maximum::default();
    for share in INFLATED_SHARES {
        let inflation = zeros.max(0.5) * (share / batch.cells);
        let kept = 1.0 - inflation;
        // The start keeps the plain fit's mean and, as far as it can, its variance.
        let alpha = (batch.dispersion(fit.plain.parameters[columns]) + 1.0) * kept - 1.0;
        let log_fano = (alpha.max(0.01) * batch.mean()).ln_1p();
        search.parameters.clone_from(&fit.plain.parameters);
        search.parameters[0] -= kept.ln();
        search.parameters[columns] = (inflation / kept).ln();
        search.parameters.push(log_fano);
        maximise(newton, points, batch, Model { columns, inflated: true }, &mut search);

        let better = search.found * zeros * below(value - search.value, 0.0);
        value = select(better, search.value, value);
        for (beta, &found) in fit.coefficients.iter_mut().zip(&search.parameters) {
            *beta = select(better, found, *beta);
        }
        let inflation = 1.0 / (1.0 + (-search.parameters[columns]).exp());
        fit.inflation = select(better, inflation, fit.inflation);
        let dispersion = dispersion(batch, search.parameters[columns + 1]);
        fit.dispersion = select(better, dispersion, fit.dispersion);
    }
}
