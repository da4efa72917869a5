//! The linear model: its rows, with a donor's coefficient kept apart, and its size factors.

use std::collections::BTreeMap;

use multiversion::multiversion;

use crate::design::Donors;
use crate::linalg::Mat;
use crate::math::lanes::{Lanes, one_at_a_time};
use crate::math::matrix::Matrix;
use crate::math::order::extremes;

/// A variable is centred if it lies this many times its range from 0, like a date, and rescaled if
/// its range is this many times less than 1. Otherwise the ridge would shrink its effect.
const ILL_SCALED: f64 = 10.0;

/// A model matrix, whose donors' coefficients follow those of its columns, and size factors.
#[derive(Clone, Debug)]
pub struct Model {
    pub x: Matrix,
    /// Each sample that has a donor's coefficient, with that donor's place among them. Every donor
    /// but the first has one.
    pub donor_of: Vec<(usize, usize)>,
    /// What each column was divided by.
    pub scales: Vec<f64>,
    pub donors: usize,
    pub sizes: Vec<f64>,
    pub log_sizes: Vec<f64>,
}

impl Model {
    pub fn new(x: &Mat<f64>, donors: &Donors, sizes: &[f64]) -> Self {
        let labels = if let Donors::Within(labels) = donors { &labels[..] } else { &[] };
        let place = |(sample, donor): (usize, &usize)| Some((sample, donor.checked_sub(1)?));
        let rescaled = |column: usize| {
            let values = x.col_as_slice(column);
            let (low, high) = extremes(values);
            let range = high - low;
            let shift = if range > 0.0 && low.abs() > ILL_SCALED * range { low } else { 0.0 };
            let scale = if range > 0.0 && range < 1.0 / ILL_SCALED { range } else { 1.0 };
            (values.iter().map(|value| (value - shift) / scale).collect(), scale)
        };
        let (columns, scales): (Vec<Vec<f64>>, _) = (0..x.ncols()).map(rescaled).unzip();
        Self {
            x: Matrix::new(x.nrows(), &columns),
            donor_of: labels.iter().enumerate().filter_map(place).collect(),
            scales,
            donors: labels.iter().copied().max().unwrap_or(0),
            sizes: sizes.to_vec(),
            log_sizes: sizes.iter().map(|size| size.ln()).collect(),
        }
    }

    #[inline(always)]
    pub fn samples(&self) -> usize {
        self.sizes.len()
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
        let mut donors = vec![None; self.samples()];
        self.donor_of.iter().for_each(|&(sample, donor)| donors[sample] = Some(donor));
        let mut groups = BTreeMap::<_, Vec<usize>>::new();
        for (sample, donor) in donors.into_iter().enumerate() {
            // Adding zero makes the two zeros one value.
            let row: Vec<_> = self.x.row(sample).map(|entry| (entry + 0.0).to_bits()).collect();
            groups.entry((row, donor)).or_default().push(sample);
        }
        groups.into_values().collect()
    }

    /// Sets `out` to Xβ.
    #[inline(always)]
    pub fn predict(&self, coefficients: &[Lanes], out: &mut [Lanes]) {
        let (own, donors) = coefficients.split_at(self.columns());
        self.x.times(own, out);
        for &(sample, donor) in &self.donor_of {
            out[sample] += donors[donor];
            one_at_a_time();
        }
    }
}

/// Sets `means` to each sample's size factor times exp(Xβ).
#[multiversion(targets = "simd")]
pub fn expected_counts(model: &Model, coefficients: &[Lanes], means: &mut [Lanes]) {
    model.predict(coefficients, means);
    for (mean, &offset) in means.iter_mut().zip(&model.log_sizes) {
        *mean = (*mean + offset).exp();
        one_at_a_time();
    }
}
