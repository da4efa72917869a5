//! Weighted least squares for a batch of genes, with donors' intercepts eliminated.

use multiversion::multiversion;

use super::layout::{Intercepts, Layout};
use crate::math::lanes::{Lanes, one_at_a_time};

/// A donor's weighted means.
#[derive(Clone, Debug)]
struct Donor {
    /// The sum of the samples' weights.
    weight: Lanes,
    /// One over that.
    inverse: Lanes,
    response: Lanes,
    columns: Vec<Lanes>,
}

/// What a model leaves of one unit of replication.
#[derive(Clone, Copy, Debug, Default)]
pub struct Residual {
    /// The inverse of the unit's variance.
    pub weight: Lanes,
    /// The weight times the residual.
    pub score: Lanes,
    /// The variance of `score`: the weight times one less the leverage.
    pub variance: Lanes,
    /// In the full model, the unit's coefficient in the estimate of the last column's effect.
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
}

impl<'a> Solver<'a> {
    /// Room for one batch.
    pub fn new(layout: &'a Layout) -> Self {
        let (p, zeros) = (layout.columns, |count: usize| vec![Lanes::ZERO; count]);
        let donor = Donor {
            weight: Lanes::ZERO,
            inverse: Lanes::ZERO,
            response: Lanes::ZERO,
            columns: zeros(p),
        };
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

    /// Fits the model of the first `columns` columns, and finds each unit's residual.
    pub fn diagnose(&mut self, columns: usize) {
        predict(self, columns);
        diagnose(self, columns);
    }

    /// The standard error of a column's coefficient, given the earlier columns.
    #[inline(always)]
    pub fn standard_error(&self, column: usize) -> Lanes {
        self.factor[column * self.layout.columns + column]
    }

    /// A unit's first columns, less what a fixed intercept absorbs.
    #[inline(always)]
    fn columns_of(&self, unit: usize, into: &mut [Lanes]) {
        let layout = self.layout;
        match layout.intercepts {
            Intercepts::Common => {
                for (entry, &x) in into.iter_mut().zip(layout.row(unit)) {
                    *entry = x.into();
                }
            }
            Intercepts::Fixed => {
                let means = &self.donors[layout.donor_of[unit]].columns;
                for ((entry, &x), &mean) in into.iter_mut().zip(layout.row(unit)).zip(means) {
                    *entry = x - mean;
                }
            }
            Intercepts::Random => into.copy_from_slice(&self.donors[unit].columns[..into.len()]),
        }
    }

    /// After [`Self::diagnose`] of the full model, the sum of the units' scores with these coefficients, and the
    /// variance of that sum.
    #[inline(always)]
    pub fn contrast(&self, coefficients: &[Lanes]) -> (Lanes, Lanes) {
        let p = self.layout.columns;
        let (mut sum, mut variance) = (Lanes::ZERO, Lanes::ZERO);
        let (mut columns, mut along) = (vec![Lanes::ZERO; p], vec![Lanes::ZERO; p]);
        for (unit, (residual, &coefficient)) in self.residuals.iter().zip(coefficients).enumerate()
        {
            let weighted = residual.weight * coefficient;
            sum = residual.score.mul_add(coefficient, sum);
            variance = weighted.mul_add(coefficient, variance);
            self.columns_of(unit, &mut columns);
            for (along, &column) in along.iter_mut().zip(&columns) {
                *along = weighted.mul_add(column, *along);
            }
        }
        whiten(&self.factor, p, &mut along);
        for along in along {
            variance -= along.squared();
        }
        if self.layout.intercepts == Intercepts::Fixed {
            for (rows, donor) in self.layout.donors.iter().zip(&self.donors) {
                let mut along = Lanes::ZERO;
                for &row in rows {
                    along += self.weights[row] * coefficients[row];
                }
                variance -= along.squared() * donor.inverse;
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
                one_at_a_time();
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
        donor.inverse = inverse;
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
                one_at_a_time();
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
    whiten(factor, p, scores);
}

/// Solves in place with the lower triangle of a factor that has `p` columns.
#[inline(always)]
fn whiten(factor: &[Lanes], p: usize, vector: &mut [Lanes]) {
    for a in 0..vector.len() {
        let (row, mut rest) = (&factor[a * p..][..=a], vector[a]);
        for (&entry, &earlier) in row.iter().zip(&vector[..a]) {
            rest = (-entry).mul_add(earlier, rest);
        }
        vector[a] = rest * row[a];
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
fn diagnose(solver: &mut Solver, fitted_columns: usize) {
    let (layout, p) = (solver.layout, solver.layout.columns);
    let mut columns = vec![Lanes::ZERO; p];
    for unit in 0..layout.units {
        let (weight, residual, mut leverage) = match layout.intercepts {
            Intercepts::Random => {
                let donor = &solver.donors[unit];
                let weight = donor.weight / donor.weight.mul_add(solver.donor_variance[unit], 1.0);
                (weight, intercept(donor, &solver.coefficients[..fitted_columns]), Lanes::ZERO)
            }
            _ => {
                let donor = layout.donor_of.get(unit).map(|&donor| &solver.donors[donor]);
                let absorbed = if let Some(donor) = donor { donor.inverse } else { Lanes::ZERO };
                (solver.weights[unit], solver.response[unit] - solver.fitted[unit], absorbed)
            }
        };
        solver.columns_of(unit, &mut columns[..fitted_columns]);
        whiten(&solver.factor, p, &mut columns[..fitted_columns]);
        for &column in &columns[..fitted_columns] {
            leverage = column.mul_add(column, leverage);
        }
        solver.residuals[unit] = Residual {
            weight,
            score: weight * residual,
            variance: (weight * (-weight).mul_add(leverage, 1.0)).max(0.0),
            influence: weight * columns[p - 1] * solver.factor[p * p - 1],
        };
    }
}
