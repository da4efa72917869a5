//! The model's weighted normal equations for a block of genes.
//!
//! A sample has at most one donor's coefficient, so the donors' corner of X′WX is diagonal.
//! Eliminating it first makes the work linear in the donors, with the same result.

use multiversion::multiversion;

use super::model::Model;
use crate::math::lanes::{Lanes, one_at_a_time};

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
            one_at_a_time();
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
    model.x.cross(weights, a);
    (0..p).for_each(|j| a[j * p + j] += ridge);
    centres.fill(Lanes::ZERO);
    totals.fill(ridge.into());
    for &(sample, donor) in &model.donor_of {
        totals[donor] += weights[sample];
        for (centre, x) in centres[donor * p..].iter_mut().zip(model.x.row(sample)) {
            *centre = weights[sample].mul_add(x, *centre);
            one_at_a_time();
        }
    }
    for (centre, total) in centres.chunks_exact_mut(p).zip(totals) {
        *total = Lanes::ONE / *total;
        for j in 0..p {
            let sum = centre[j];
            centre[j] = sum * *total;
            Lanes::add_multiple(&mut a[j * p..][..=j], -sum, centre);
        }
    }

    // Sweeping every column of the lower triangle leaves minus the inverse there.
    for swept in 0..p {
        let place = |j: usize| j.max(swept) * p + j.min(swept);
        for j in 0..p {
            scratch[j] = a[place(j)];
            one_at_a_time();
        }
        pivots[swept] = Lanes::ONE / scratch[swept];
        for j in 0..p {
            Lanes::add_multiple(&mut a[j * p..][..=j], -(scratch[j] * pivots[swept]), scratch);
        }
        for j in 0..p {
            a[place(j)] = scratch[j] * pivots[swept];
            one_at_a_time();
        }
        a[place(swept)] = -pivots[swept];
    }
    for j in 0..p {
        for k in 0..=j {
            let entry = -a[j * p + k];
            (a[j * p + k], a[k * p + j]) = (entry, entry);
            one_at_a_time();
        }
    }
}

/// Replaces `vector` by A⁻¹ `vector`.
#[multiversion(targets = "simd")]
pub fn solve(normal: &mut Normal, vector: &mut [Lanes]) {
    let p = normal.model.columns();
    let ((own, donors), rest) = (vector.split_at_mut(p), &mut normal.scratch[..p]);
    rest.copy_from_slice(own);
    for (centre, &value) in normal.centres.chunks_exact(p).zip(&*donors) {
        Lanes::add_multiple(rest, -value, centre);
    }
    for (own, row) in own.iter_mut().zip(normal.inverse.chunks_exact(p)) {
        *own = Lanes::dot(row, rest);
    }
    for (donor, centre) in normal.centres.chunks_exact(p).enumerate() {
        donors[donor] = donors[donor] * normal.reciprocals[p + donor] - Lanes::dot(centre, own);
    }
}

/// Sets `coefficients` to A⁻¹X′ `weighted`, given each sample's response times its weight.
#[multiversion(targets = "simd")]
pub fn regress(normal: &mut Normal, weighted: &[Lanes], coefficients: &mut [Lanes]) {
    let (own, donors) = coefficients.split_at_mut(normal.model.columns());
    normal.model.x.transposed_times(weighted, own);
    donors.fill(Lanes::ZERO);
    for &(sample, donor) in &normal.model.donor_of {
        donors[donor] += weighted[sample];
        one_at_a_time();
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
            row[j] = Lanes::dot(&inverse[j * p..][..p], centre);
        }
        row[p] = reciprocals[p + donor] + Lanes::dot(row, centre);
    }
    model.x.forms(inverse, p, out);
    for &(sample, donor) in &model.donor_of {
        let (row, mut across) = (&scratch[donor * (p + 1)..][..=p], Lanes::ZERO);
        for (&entry, x) in row.iter().zip(model.x.row(sample)) {
            across = entry.mul_add(x, across);
            one_at_a_time();
        }
        out[sample] += across.mul_add(-2.0, row[p]);
    }
    for (out, &weight) in out.iter_mut().zip(weights) {
        *out *= weight;
        one_at_a_time();
    }
}
