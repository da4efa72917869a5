//! The linear model, and its weighted normal equations for a block of genes.
//!
//! A sample has at most one donor's coefficient, so the donors' corner of X′WX is diagonal.
//! Eliminating it first makes the work linear in the donors, with the same result.

use multiversion::multiversion;

use crate::design::Donors;
use crate::linalg::Mat;
use crate::math::lanes::Lanes;

/// A variable is centred if it lies this many times its range from 0, like a date, and rescaled if
/// its range is this many times less than 1. Otherwise the ridge would shrink its effect.
const ILL_SCALED: f64 = 10.0;

/// One sample's row of the model matrix.
#[derive(Clone, Debug, PartialEq, PartialOrd)]
struct Row {
    /// The non-zero entries, by ascending column.
    entries: Vec<(usize, f64)>,
    /// Its donor's place among those that have a coefficient, which are all but the first.
    donor: Option<usize>,
}

/// A model matrix, whose donors' coefficients follow those of its columns, and size factors.
#[derive(Clone, Debug)]
pub struct Model {
    rows: Vec<Row>,
    /// What each column was divided by.
    pub scales: Vec<f64>,
    donors: usize,
    pub sizes: Vec<f64>,
    pub log_sizes: Vec<f64>,
}

impl Model {
    pub fn new(x: &Mat<f64>, donors: &Donors, sizes: &[f64]) -> Self {
        let donor = |sample: usize| match donors {
            Donors::Within(donors) => donors[sample].checked_sub(1),
            Donors::Independent | Donors::Between(_) => None,
        };
        let mut rows: Vec<Row> = (0..x.nrows())
            .map(|sample| Row { entries: Vec::new(), donor: donor(sample) })
            .collect();
        let mut scales = Vec::new();
        for column in 0..x.ncols() {
            let values = x.col_as_slice(column);
            let low = values.iter().copied().fold(f64::INFINITY, f64::min);
            let range = values.iter().copied().fold(low, f64::max) - low;
            let shift = if range > 0.0 && low.abs() > ILL_SCALED * range { low } else { 0.0 };
            let scale = if range > 0.0 && range < 1.0 / ILL_SCALED { range } else { 1.0 };
            for (row, &value) in rows.iter_mut().zip(values).filter(|(_, v)| **v != shift) {
                row.entries.push((column, (value - shift) / scale));
            }
            scales.push(scale);
        }
        let donors = rows.iter().filter_map(|row| row.donor).max().map_or(0, |last| last + 1);
        let log_sizes = sizes.iter().map(|size| size.ln()).collect();
        Self { rows, scales, donors, sizes: sizes.to_vec(), log_sizes }
    }

    #[inline(always)]
    pub fn samples(&self) -> usize {
        self.rows.len()
    }

    #[inline(always)]
    fn columns(&self) -> usize {
        self.scales.len()
    }

    #[inline(always)]
    pub fn coefficients(&self) -> usize {
        self.columns() + self.donors
    }

    /// The residual degrees of freedom.
    pub fn freedom(&self) -> usize {
        self.samples().saturating_sub(self.coefficients())
    }

    /// The sets of samples that have the same row.
    pub fn groups(&self) -> Vec<Vec<usize>> {
        let mut order: Vec<usize> = (0..self.samples()).collect();
        let compare = |a: usize, b: usize| self.rows[a].partial_cmp(&self.rows[b]);
        order.sort_by(|&a, &b| compare(a, b).unwrap_or(std::cmp::Ordering::Equal));
        order.chunk_by(|&a, &b| self.rows[a] == self.rows[b]).map(<[usize]>::to_vec).collect()
    }

    /// One sample's entry of Xβ.
    #[inline(always)]
    pub fn predict(&self, sample: usize, coefficients: &[Lanes]) -> Lanes {
        let row = &self.rows[sample];
        let mut sum = Lanes::ZERO;
        if let Some(donor) = row.donor {
            sum = coefficients[self.columns() + donor];
        }
        for &(column, x) in &row.entries {
            sum += coefficients[column] * x;
        }
        sum
    }
}

/// Sets `means` to each sample's size factor times exp(Xβ).
#[multiversion(targets = "simd")]
pub fn expected_counts(model: &Model, coefficients: &[Lanes], means: &mut [Lanes]) {
    for (sample, means) in means.iter_mut().enumerate() {
        *means = (model.predict(sample, coefficients) + model.log_sizes[sample]).exp();
    }
}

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
