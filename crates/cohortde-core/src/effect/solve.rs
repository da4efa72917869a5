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

/// Sums over the units of replication, of what a model leaves of each.
#[derive(Clone, Copy, Debug)]
pub struct Sums {
    /// The squared scores.
    pub squares: Lanes,
    /// Their expectations.
    pub expected: Lanes,
    /// The squares of those.
    pub unevenness: Lanes,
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
    /// Per unit, after [`Self::diagnose`], its weight times its residual.
    pub residuals: Vec<Lanes>,
    /// Likewise, the variance of that: the weight times one less the leverage.
    pub variances: Vec<Lanes>,
    /// With random intercepts, the inverse of each donor's variance.
    donor_weights: Vec<Lanes>,
    donors: Vec<Donor>,
    /// Room for a number per sample, and for two square matrices.
    work: Vec<Lanes>,
    squares: [Vec<Lanes>; 2],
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
            residuals: zeros(layout.units),
            variances: zeros(layout.units),
            donor_weights: zeros(layout.donors.len()),
            work: zeros(layout.rows()),
            squares: [zeros(p * p), zeros(p * p)],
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
    pub fn diagnose(&mut self, columns: usize) -> Sums {
        predict(self, columns);
        diagnose(self, columns)
    }

    /// The inverse of each unit's variance.
    #[inline(always)]
    pub fn unit_weights(&self) -> &[Lanes] {
        if self.layout.intercepts == Intercepts::Random {
            &self.donor_weights
        } else {
            &self.weights
        }
    }

    /// The sum of the units' squared coefficients in the last column's effect, each times its factor.
    pub fn influence(&mut self, factors: &[f64]) -> Lanes {
        influence(self, factors)
    }

    /// After [`Self::diagnose`] of the full model, the sum of the units' residuals with these
    /// coefficients, and the variance of that sum.
    pub fn contrast(&mut self, coefficients: &[Lanes]) -> (Lanes, Lanes) {
        contrast(self, coefficients)
    }

    /// The standard error of a column's coefficient, given the earlier columns.
    #[inline(always)]
    pub fn standard_error(&self, column: usize) -> Lanes {
        self.factor[column * self.layout.columns + column]
    }
}

#[multiversion(targets = "simd")]
fn solve(solver: &mut Solver) {
    let Solver { layout, response, weights, factor, scores, donors, work, .. } = solver;
    let p = layout.columns;
    for ((work, &weight), &response) in work.iter_mut().zip(&*weights).zip(&*response) {
        *work = weight * response;
        one_at_a_time();
    }
    layout.x.cross(weights, factor);
    layout.x.transposed_times(work, scores);

    // Eliminating an intercept takes its donor's means out of the sums of products.
    for (at, (rows, donor)) in layout.donors.iter().zip(donors).enumerate() {
        (donor.weight, donor.response) = (Lanes::ZERO, Lanes::ZERO);
        donor.columns.fill(Lanes::ZERO);
        for &row in rows {
            donor.weight += weights[row];
            one_at_a_time();
        }
        let inverse = 1.0 / donor.weight;
        donor.inverse = inverse;
        for &row in rows {
            let share = weights[row] * inverse;
            donor.response += share * response[row];
            for (mean, x) in donor.columns.iter_mut().zip(layout.x.row(row)) {
                *mean += share * x;
                one_at_a_time();
            }
        }
        let absorbed = match layout.intercepts {
            Intercepts::Random => {
                let variance = solver.donor_variance[at];
                solver.donor_weights[at] = 1.0 / (variance + inverse);
                donor.weight * variance * solver.donor_weights[at]
            }
            _ => donor.weight,
        };
        for a in 0..p {
            let weighted = absorbed * donor.columns[a];
            scores[a] -= weighted * donor.response;
            Lanes::add_multiple(&mut factor[a * p..][..=a], -weighted, &donor.columns);
        }
    }

    for a in 0..p {
        for b in 0..=a {
            let whole = factor[a * p + b];
            let rest = whole - Lanes::dot(&factor[a * p..][..b], &factor[b * p..][..b]);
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
        let row = &factor[a * p..][..=a];
        vector[a] = (vector[a] - Lanes::dot(row, &vector[..a])) * row[a];
    }
}

/// Solves in place with the transpose of that triangle.
#[inline(always)]
fn substitute_back(factor: &[Lanes], p: usize, vector: &mut [Lanes]) {
    for a in (0..vector.len()).rev() {
        let (row, solved) = (&factor[a * p..][..=a], vector[a] * factor[a * p + a]);
        vector[a] = solved;
        Lanes::add_multiple(&mut vector[..a], -solved, row);
    }
}

#[multiversion(targets = "simd")]
fn predict(solver: &mut Solver, columns: usize) {
    let Solver { layout, factor, scores, coefficients, fitted, donors, .. } = solver;
    let coefficients = &mut coefficients[..columns];
    coefficients.copy_from_slice(&scores[..columns]);
    substitute_back(factor, layout.columns, coefficients);
    layout.x.times(coefficients, fitted);
    if layout.intercepts == Intercepts::Fixed {
        for (rows, donor) in layout.donors.iter().zip(donors) {
            let intercept = donor.response - Lanes::dot(coefficients, &donor.columns);
            for &row in rows {
                fitted[row] += intercept;
                one_at_a_time();
            }
        }
    }
}

/// Sets `variances` to each unit's leverage over its weight, in the model of the first `columns`.
#[inline(always)]
fn leverages(solver: &mut Solver, columns: usize) {
    let Solver { layout, factor, variances, donors, squares: [inverse, vector], .. } = solver;
    let (p, vector) = (layout.columns, &mut vector[..columns]);
    if layout.intercepts == Intercepts::Common {
        for a in 0..columns {
            let row = &mut inverse[a * p..][..columns];
            row.fill(Lanes::ZERO);
            row[a] = Lanes::ONE;
            whiten(&factor[a * (p + 1)..], p, &mut row[a..]);
            substitute_back(factor, p, row);
        }
        return layout.x.forms(inverse, columns, variances);
    }
    for (unit, variance) in variances.iter_mut().enumerate() {
        let mut absorbed = Lanes::ZERO;
        if layout.intercepts == Intercepts::Fixed {
            let donor = &donors[layout.donor_of[unit]];
            for ((entry, x), &mean) in vector.iter_mut().zip(layout.x.row(unit)).zip(&donor.columns)
            {
                *entry = x - mean;
                one_at_a_time();
            }
            absorbed = donor.inverse;
        } else {
            vector.copy_from_slice(&donors[unit].columns[..columns]);
        }
        whiten(factor, p, vector);
        *variance = absorbed + Lanes::dot(vector, vector);
    }
}

#[multiversion(targets = "simd")]
fn diagnose(solver: &mut Solver, columns: usize) -> Sums {
    leverages(solver, columns);
    let [mut squares, mut expected, mut unevenness] = [Lanes::ZERO; 3];
    let is_random = solver.layout.intercepts == Intercepts::Random;
    for unit in 0..solver.layout.units {
        let residual = if is_random {
            let donor = &solver.donors[unit];
            donor.response - Lanes::dot(&solver.coefficients[..columns], &donor.columns)
        } else {
            solver.response[unit] - solver.fitted[unit]
        };
        let weight = solver.unit_weights()[unit];
        let variance = (weight * (-weight).mul_add(solver.variances[unit], 1.0)).max(0.0);
        (solver.residuals[unit], solver.variances[unit]) = (weight * residual, variance);
        squares += (weight * residual).squared();
        expected += variance;
        unevenness += variance.squared();
        one_at_a_time();
    }
    Sums { squares, expected, unevenness }
}

#[multiversion(targets = "simd")]
fn influence(solver: &mut Solver, factors: &[f64]) -> Lanes {
    let Solver { layout, factor, donors, work, squares: [last, _], .. } = solver;
    // The last row of the information's inverse.
    let (p, last) = (layout.columns, &mut last[..layout.columns]);
    last.fill(Lanes::ZERO);
    last[p - 1] = factor[p * p - 1];
    substitute_back(factor, p, last);
    layout.x.times(last, work);
    for (at, (rows, donor)) in layout.donors.iter().zip(&*donors).enumerate() {
        let mean = Lanes::dot(last, &donor.columns);
        match layout.intercepts {
            Intercepts::Random => work[at] = mean,
            _ => rows.iter().for_each(|&row| work[row] -= mean),
        }
    }
    let mut sum = Lanes::ZERO;
    for ((&weight, &along), &factor) in solver.unit_weights().iter().zip(&solver.work).zip(factors)
    {
        sum = (weight * along).squared().mul_add(factor, sum);
        one_at_a_time();
    }
    sum
}

#[multiversion(targets = "simd")]
fn contrast(solver: &mut Solver, coefficients: &[Lanes]) -> (Lanes, Lanes) {
    for (unit, &coefficient) in coefficients.iter().enumerate() {
        solver.work[unit] = solver.unit_weights()[unit] * coefficient;
        one_at_a_time();
    }
    let Solver { layout, factor, donors, work, residuals, squares: [along, _], .. } = solver;
    let (along, mut variance) = (&mut along[..layout.columns], Lanes::dot(work, coefficients));
    match layout.intercepts {
        Intercepts::Random => along.fill(Lanes::ZERO),
        _ => layout.x.transposed_times(work, along),
    }
    for (at, (rows, donor)) in layout.donors.iter().zip(&*donors).enumerate() {
        if layout.intercepts == Intercepts::Random {
            Lanes::add_multiple(along, work[at], &donor.columns);
            continue;
        }
        let mut own = Lanes::ZERO;
        for &row in rows {
            own += work[row];
            one_at_a_time();
        }
        Lanes::add_multiple(along, -own, &donor.columns);
        variance -= own.squared() * donor.inverse;
    }
    whiten(factor, layout.columns, along);
    (Lanes::dot(residuals, coefficients), variance - Lanes::dot(along, along))
}
