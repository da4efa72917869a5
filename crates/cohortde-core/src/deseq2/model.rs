//! The linear model: its rows, with a donor's coefficient kept apart, and its size factors.

use multiversion::multiversion;

use crate::design::Donors;
use crate::linalg::Mat;
use crate::math::lanes::Lanes;
use crate::math::order::extremes;

/// A variable is centred if it lies this many times its range from 0, like a date, and rescaled if
/// its range is this many times less than 1. Otherwise the ridge would shrink its effect.
const ILL_SCALED: f64 = 10.0;

/// One sample's row of the model matrix.
#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub struct Row {
    /// The non-zero entries, by ascending column.
    pub entries: Vec<(usize, f64)>,
    /// Its donor's place among those that have a coefficient, which are all but the first.
    pub donor: Option<usize>,
}

/// A model matrix, whose donors' coefficients follow those of its columns, and size factors.
#[derive(Clone, Debug)]
pub struct Model {
    pub rows: Vec<Row>,
    /// What each column was divided by.
    pub scales: Vec<f64>,
    pub donors: usize,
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
            let (low, high) = extremes(values);
            let range = high - low;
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
    pub fn columns(&self) -> usize {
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
