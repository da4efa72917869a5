//! The model's weighted normal equations for a block of genes.
//!
//! A sample has at most one donor's coefficient, so the donors' corner of X′WX is diagonal.
//! Eliminating it first makes the work linear in the donors, with the same result.

use multiversion::multiversion;

use super::model::Model;
use crate::math::lanes::Lanes;

/// The inverse of A = X′WX + ridge·I, by parts.
#[derive(Clone, Debug)]
pub struct Normal<'a> {
    model: &'a Model,
    /// Columns by columns: their corner of A⁻¹.
    inverse: Vec<Lanes>,
    /// Donors by columns: each donor's weighted mean row.
    centres: Vec<Lanes>,
    /// Per coefficient, the reciprocal of its pivot in the elimination.
    reciprocals: Vec<Lanes>,
    scratch: Vec<Lanes>,
}

impl<'a> Normal<'a> {
    pub fn new(model: &'a Model) -> Self {
        let (p, zeros) = (model.columns(), |length| vec![Lanes::ZERO; length]);
        Self {
            model,
            inverse: zeros(p * p),
            centres: zeros(model.donors * p),
            reciprocals: zeros(model.coefficients()),
            scratch: zeros(p + model.donors * (p + 1)),
        }
    }

    /// The equations of ordinary least squares.
    pub fn unweighted(model: &'a Model) -> Self {
        let mut normal = Self::new(model);
        invert(&mut normal, &vec![Lanes::ONE; model.samples()], 0.0);
        normal
    }

    /// ln det A.
    #[inline(always)]
    pub fn log_determinant(&self) -> Lanes {
        let mut sum = Lanes::ZERO;
        for reciprocal in &self.reciprocals {
            sum -= reciprocal.ln();
        }
        sum
    }
}

/// Sets `normal` for these weights of the samples.
#[multiversion(targets = "simd")]
pub fn invert(normal: &mut Normal, weights: &[Lanes], ridge: f64) {
    let Normal { model, inverse: a, centres, reciprocals, scratch } = normal;
    let p = model.columns();
    let (pivots, totals) = reciprocals.split_at_mut(p);
    a.fill(Lanes::ZERO);
    (0..p).for_each(|j| a[j * p + j] = ridge.into());
    centres.fill(Lanes::ZERO);
    totals.fill(ridge.into());
    for (row, &weight) in model.rows.iter().zip(weights) {
        for (at, &(j, x)) in row.entries.iter().enumerate() {
            let weighted = weight * x;
            for &(k, x) in &row.entries[..=at] {
                a[j * p + k] += weighted * x;
            }
            if let Some(donor) = row.donor {
                centres[donor * p + j] += weighted;
            }
        }
        if let Some(donor) = row.donor {
            totals[donor] += weight;
        }
    }
    for (centre, total) in centres.chunks_exact_mut(p).zip(totals) {
        *total = Lanes::ONE / *total;
        for j in 0..p {
            let sum = centre[j];
            centre[j] = sum * *total;
            for k in 0..=j {
                a[j * p + k] -= sum * centre[k];
            }
        }
    }

    // Sweeping every column of the lower triangle leaves minus the inverse there.
    for swept in 0..p {
        let place = |j: usize| j.max(swept) * p + j.min(swept);
        for j in 0..p {
            scratch[j] = a[place(j)];
        }
        pivots[swept] = Lanes::ONE / scratch[swept];
        for j in 0..p {
            let ratio = scratch[j] * pivots[swept];
            for k in 0..=j {
                a[j * p + k] -= ratio * scratch[k];
            }
        }
        for j in 0..p {
            a[place(j)] = scratch[j] * pivots[swept];
        }
        a[place(swept)] = -pivots[swept];
    }
    for j in 0..p {
        for k in 0..=j {
            let entry = -a[j * p + k];
            (a[j * p + k], a[k * p + j]) = (entry, entry);
        }
    }
}

#[inline(always)]
fn dot(a: &[Lanes], b: &[Lanes]) -> Lanes {
    let mut sum = Lanes::ZERO;
    for (&a, &b) in a.iter().zip(b) {
        sum += a * b;
    }
    sum
}

/// Replaces `vector` by A⁻¹ `vector`.
#[multiversion(targets = "simd")]
pub fn solve(normal: &mut Normal, vector: &mut [Lanes]) {
    let p = normal.model.columns();
    let ((own, donors), rest) = (vector.split_at_mut(p), &mut normal.scratch[..p]);
    rest.copy_from_slice(own);
    for (centre, &value) in normal.centres.chunks_exact(p).zip(&*donors) {
        for j in 0..p {
            rest[j] -= centre[j] * value;
        }
    }
    for (own, row) in own.iter_mut().zip(normal.inverse.chunks_exact(p)) {
        *own = dot(row, rest);
    }
    for (donor, centre) in normal.centres.chunks_exact(p).enumerate() {
        donors[donor] = donors[donor] * normal.reciprocals[p + donor] - dot(centre, own);
    }
}

/// Sets `coefficients` to A⁻¹X′ `weighted`, given each sample's response times its weight.
#[multiversion(targets = "simd")]
pub fn regress(normal: &mut Normal, weighted: &[Lanes], coefficients: &mut [Lanes]) {
    coefficients.fill(Lanes::ZERO);
    for (row, &value) in normal.model.rows.iter().zip(weighted) {
        for &(column, x) in &row.entries {
            coefficients[column] += value * x;
        }
        if let Some(donor) = row.donor {
            coefficients[normal.model.columns() + donor] += value;
        }
    }
    solve(normal, coefficients);
}

/// Sets `out` to each sample's leverage w x′A⁻¹x.
#[multiversion(targets = "simd")]
pub fn leverages(normal: &mut Normal, weights: &[Lanes], out: &mut [Lanes]) {
    let Normal { model, inverse, centres, reciprocals, scratch } = normal;
    let p = model.columns();
    // Each donor's row of A⁻¹: minus its entries in the columns, and then its diagonal entry.
    for (donor, centre) in centres.chunks_exact(p).enumerate() {
        let row = &mut scratch[donor * (p + 1)..][..=p];
        for j in 0..p {
            row[j] = dot(&inverse[j * p..][..p], centre);
        }
        row[p] = reciprocals[p + donor] + dot(row, centre);
    }
    for ((row, &weight), out) in model.rows.iter().zip(weights).zip(out) {
        let mut half = Lanes::ZERO;
        for (at, &(j, x)) in row.entries.iter().enumerate() {
            let mut sum = inverse[j * p + j] * (0.5 * x);
            for &(k, x) in &row.entries[..at] {
                sum += inverse[j * p + k] * x;
            }
            if let Some(donor) = row.donor {
                sum -= scratch[donor * (p + 1) + j];
            }
            half += sum * x;
        }
        if let Some(donor) = row.donor {
            half += scratch[donor * (p + 1) + p] * 0.5;
        }
        *out = (half + half) * weight;
    }
}
