//! Weighted least squares for a batch of genes, with donors' intercepts eliminated.

use multiversion::multiversion;

use super::layout::{Intercepts, Layout};
use crate::math::lanes::Lanes;

/// A donor's weighted means.
#[derive(Clone, Debug)]
struct Donor {
    /// The sum of the samples' weights.
    weight: Lanes,
    response: Lanes,
    columns: Vec<Lanes>,
}

/// What the full model leaves of one unit of replication.
#[derive(Clone, Copy, Debug, Default)]
pub struct Residual {
    /// The inverse of the unit's variance.
    pub weight: Lanes,
    /// The weight times the residual.
    pub score: Lanes,
    /// The variance of `score`: the weight times one less the leverage.
    pub variance: Lanes,
    /// The unit's coefficient in the estimate of the last column's effect.
    pub influence: Lanes,
}

/// The normal equations of one design. Set the public inputs, call [`Self::solve`], then read.
#[derive(Clone, Debug)]
pub struct Solver<'a> {
    layout: &'a Layout,
    /// Each sample's response.
    pub response: Vec<Lanes>,
    /// The inverse of each sample's own variance.
    pub weights: Vec<Lanes>,
    /// The variance of each donor's random intercept.
    pub donor_variance: Vec<Lanes>,
    /// The Cholesky factor of the information, row after row, with its diagonal inverted.
    factor: Vec<Lanes>,
    /// Per column, its standardised effect given the earlier columns.
    pub scores: Vec<Lanes>,
    /// The coefficients of the last call to [`Self::predict`].
    pub coefficients: Vec<Lanes>,
    /// The fitted values of the last call to [`Self::predict`], without random intercepts.
    pub fitted: Vec<Lanes>,
    /// Set by [`Self::diagnose`].
    pub residuals: Vec<Residual>,
    donors: Vec<Donor>,
    /// Units by columns: the units' columns, whitened by the factor. Set by [`Self::diagnose`].
    whitened: Vec<Lanes>,
}

impl<'a> Solver<'a> {
    /// Room for one batch.
    pub fn new(layout: &'a Layout) -> Self {
        let (p, zeros) = (layout.columns, |count: usize| vec![Lanes::ZERO; count]);
        let donor = Donor { weight: Lanes::ZERO, response: Lanes::ZERO, columns: zeros(p) };
        Self {
            layout,
            response: zeros(layout.rows()),
            weights: zeros(layout.rows()),
            donor_variance: zeros(layout.donors.len()),
            factor: zeros(p * p),
            scores: zeros(p),
            coefficients: zeros(p),
            fitted: zeros(layout.rows()),
            residuals: vec![Residual::default(); layout.units],
            donors: vec![donor; layout.donors.len()],
            whitened: zeros(layout.units * p),
        }
    }

    /// Forms and factors the normal equations.
    pub fn solve(&mut self) {
        solve(self);
    }

    /// Fits the model of the first `columns` columns.
    pub fn predict(&mut self, columns: usize) {
        predict(self, columns);
    }

    /// Fits the full model, and finds each unit's residual.
    pub fn diagnose(&mut self) {
        predict(self, self.layout.columns);
        diagnose(self);
    }

    /// The standard error of a column's coefficient, given the earlier columns.
    #[inline(always)]
    pub fn standard_error(&self, column: usize) -> Lanes {
        self.factor[column * self.layout.columns + column]
    }

    /// After [`Self::diagnose`], the sum of the units' scores with these coefficients, and the
    /// variance of that sum.
    #[inline(always)]
    pub fn contrast(&self, coefficients: &[f64]) -> (Lanes, Lanes) {
        let p = self.layout.columns;
        let (mut sum, mut variance) = (Lanes::ZERO, Lanes::ZERO);
        for (residual, &coefficient) in self.residuals.iter().zip(coefficients) {
            sum += residual.score * coefficient;
            variance += residual.weight * (coefficient * coefficient);
        }
        for column in 0..p {
            let mut along = Lanes::ZERO;
            for (unit, residual) in self.residuals.iter().enumerate() {
                along += residual.weight * coefficients[unit] * self.whitened[unit * p + column];
            }
            variance -= along.squared();
        }
        if self.layout.intercepts == Intercepts::Fixed {
            for (rows, donor) in self.layout.donors.iter().zip(&self.donors) {
                let mut along = Lanes::ZERO;
                for &row in rows {
                    along += self.weights[row] * coefficients[row];
                }
                variance -= along.squared() / donor.weight;
            }
        }
        (sum, variance)
    }
}

#[multiversion(targets = "simd")]
fn solve(solver: &mut Solver) {
    let Solver { layout, response, weights, factor, scores, donors, donor_variance, .. } = solver;
    let p = layout.columns;
    factor.fill(Lanes::ZERO);
    scores.fill(Lanes::ZERO);
    for (row, (&weight, &response)) in weights.iter().zip(response.iter()).enumerate() {
        let x = layout.row(row);
        for a in 0..p {
            let weighted = weight * x[a];
            scores[a] = weighted.mul_add(response, scores[a]);
            for (entry, &x) in factor[a * p..][..=a].iter_mut().zip(x) {
                *entry = weighted.mul_add(x, *entry);
            }
        }
    }

    // Eliminating an intercept takes its donor's means out of the sums of products.
    for ((rows, donor), &variance) in layout.donors.iter().zip(donors).zip(donor_variance.iter()) {
        (donor.weight, donor.response) = (Lanes::ZERO, Lanes::ZERO);
        donor.columns.fill(Lanes::ZERO);
        for &row in rows {
            donor.weight += weights[row];
        }
        let inverse = 1.0 / donor.weight;
        for &row in rows {
            let share = weights[row] * inverse;
            donor.response += share * response[row];
            for (mean, &x) in donor.columns.iter_mut().zip(layout.row(row)) {
                *mean += share * x;
            }
        }
        let absorbed = match layout.intercepts {
            Intercepts::Random => donor.weight * variance / (variance + inverse),
            _ => donor.weight,
        };
        for a in 0..p {
            let weighted = absorbed * donor.columns[a];
            scores[a] -= weighted * donor.response;
            for (entry, &mean) in factor[a * p..][..=a].iter_mut().zip(&donor.columns) {
                *entry -= weighted * mean;
            }
        }
    }

    for a in 0..p {
        for b in 0..=a {
            let whole = factor[a * p + b];
            let mut rest = whole;
            for k in 0..b {
                rest -= factor[a * p + k] * factor[b * p + k];
            }
            factor[a * p + b] = match a == b {
                // Very uneven weights can leave a column nothing but rounding error.
                true => 1.0 / rest.max(whole * 1e-12).max(1e-100).sqrt(),
                false => rest * factor[b * p + b],
            };
        }
    }
    whiten(factor, scores);
}

/// Solves with the lower triangle, in place.
#[inline(always)]
fn whiten(factor: &[Lanes], vector: &mut [Lanes]) {
    let p = vector.len();
    for a in 0..p {
        let mut rest = vector[a];
        for (&entry, &earlier) in factor[a * p..][..a].iter().zip(vector.iter()) {
            rest -= entry * earlier;
        }
        vector[a] = rest * factor[a * p + a];
    }
}

/// The donor's mean response less its mean prediction.
#[inline(always)]
fn intercept(donor: &Donor, coefficients: &[Lanes]) -> Lanes {
    let mut rest = donor.response;
    for (&mean, &coefficient) in donor.columns.iter().zip(coefficients) {
        rest -= mean * coefficient;
    }
    rest
}

#[multiversion(targets = "simd")]
fn predict(solver: &mut Solver, columns: usize) {
    let Solver { layout, factor, scores, coefficients, fitted, donors, .. } = solver;
    let (p, coefficients) = (layout.columns, &mut coefficients[..columns]);
    for a in (0..columns).rev() {
        let mut rest = scores[a];
        for b in a + 1..columns {
            rest -= factor[b * p + a] * coefficients[b];
        }
        coefficients[a] = rest * factor[a * p + a];
    }
    for (row, fitted) in fitted.iter_mut().enumerate() {
        let mut sum = Lanes::ZERO;
        for (&coefficient, &x) in coefficients.iter().zip(layout.row(row)) {
            sum = coefficient.mul_add(x, sum);
        }
        *fitted = sum;
    }
    if layout.intercepts == Intercepts::Fixed {
        for (rows, donor) in layout.donors.iter().zip(donors) {
            let intercept = intercept(donor, coefficients);
            for &row in rows {
                fitted[row] += intercept;
            }
        }
    }
}

#[multiversion(targets = "simd")]
fn diagnose(solver: &mut Solver) {
    let Solver { layout, response, weights, fitted, residuals, donors, whitened, .. } = solver;
    let p = layout.columns;
    // First each unit's columns and residual, and the leverage of its donor's intercept.
    if layout.intercepts == Intercepts::Random {
        for (unit, donor) in donors.iter().enumerate() {
            let weight = donor.weight / donor.weight.mul_add(solver.donor_variance[unit], 1.0);
            let score = weight * intercept(donor, &solver.coefficients);
            residuals[unit] = Residual { weight, score, variance: weight, influence: Lanes::ZERO };
            whitened[unit * p..][..p].copy_from_slice(&donor.columns);
        }
    } else {
        for (row, &weight) in weights.iter().enumerate() {
            let score = weight * (response[row] - fitted[row]);
            residuals[row] = Residual { weight, score, variance: weight, influence: Lanes::ZERO };
            for (entry, &x) in whitened[row * p..][..p].iter_mut().zip(layout.row(row)) {
                *entry = x.into();
            }
        }
        for (rows, donor) in layout.donors.iter().zip(donors) {
            for &row in rows {
                residuals[row].variance -= weights[row].squared() / donor.weight;
                for (entry, &mean) in whitened[row * p..][..p].iter_mut().zip(&donor.columns) {
                    *entry -= mean;
                }
            }
        }
    }
    for (residual, columns) in residuals.iter_mut().zip(whitened.chunks_exact_mut(p)) {
        whiten(&solver.factor, columns);
        let mut norm = Lanes::ZERO;
        for &column in columns.iter() {
            norm = column.mul_add(column, norm);
        }
        residual.variance = (residual.variance - residual.weight.squared() * norm).max(0.0);
        residual.influence = residual.weight * columns[p - 1] * solver.factor[p * p - 1];
    }
}
