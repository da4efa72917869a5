//! What is regressed: each sample's summed counts, or its cell-to-cell overdispersion.
//!
//! Both become a value that is positive on average, with a known sampling variance, so that one
//! regression with a log link serves both.

use std::cmp::Reverse;

use multiversion::multiversion;
use rayon::prelude::*;

use crate::math::lanes::{LANES, Lanes, Singles, one_at_a_time};
use crate::summary::Summary;
use crate::summary::spread::Spread;

/// The overdispersion that is assumed of a gene whose cells say nothing of it.
const TYPICAL_OVERDISPERSION: f64 = 0.5;
/// That assumption's weight, as a `Spread::scale`: it has a standard deviation of about 0.6.
const TYPICAL_SCALE: f64 = 8.0;
/// Changes in an overdispersion below this are measured relative to it.
const LEAST_OVERDISPERSION: f64 = 0.05;

/// The quantity whose change is tested.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantity {
    /// The mean count per cell.
    Mean,
    /// The overdispersion 1/θ among a sample's cells.
    Dispersion,
}

/// Per gene, sums over the samples.
#[derive(Clone, Debug)]
pub struct Totals {
    /// The counts.
    pub counts: Vec<f64>,
    /// The information on the overdispersion, as a `Spread::scale`.
    pub scale: Vec<f64>,
    /// The pooled overdispersion, drawn toward a typical one.
    pub overdispersion: Vec<f64>,
    /// The counts with irrational weights, which tells apart genes that have the same total.
    pub signature: Vec<f64>,
}

/// Orders genes from the most counts down, over some cell types. Ties are broken by the genes'
/// data, so that whatever is chosen from this order does not depend on the order of the input.
pub fn rank(genes: &[usize], totals: &[&Totals]) -> Vec<usize> {
    let key = |&gene: &usize| {
        let sum = |of: fn(&Totals) -> &[f64]| totals.iter().map(|all| of(all)[gene]).sum::<f64>();
        let sums = [sum(|of| &of.counts), sum(|of| &of.signature), sum(|of| &of.overdispersion)];
        // The bits of numbers that are not negative are in the numbers' order.
        (Reverse(sums.map(f64::to_bits)), gene)
    };
    let mut keys: Vec<_> = genes.iter().map(key).collect();
    keys.par_sort_unstable();
    keys.into_iter().map(|(_, gene)| gene).collect()
}

/// One cell type's samples.
#[derive(Clone, Debug)]
pub struct Samples<'a> {
    /// A summary per row of the design.
    pub rows: &'a [&'a Summary],
    /// Per row, Σd² / (Σd)² over the cells' depths: one over the effective number of cells.
    inverse_cells: Vec<f64>,
    /// The cells of all rows.
    cells: usize,
    /// Sums over the rows.
    pub totals: Totals,
}

/// A batch of genes in every sample.
#[derive(Clone, Debug)]
pub struct Observed {
    /// Per sample, the value.
    pub values: Vec<Singles>,
    /// Per sample, the value's sampling variance over its squared mean, without Poisson's part.
    pub noise: Vec<Singles>,
    /// The change in the value's log per unit of change in the quantity's log.
    pub unit: Lanes,
    /// The quantity's pooled value, on the scale of `values`; for the mean, the total.
    pub pooled: Lanes,
    /// Per sample, room for its spreads.
    spreads: Vec<[Spread; LANES]>,
}

impl<'a> Samples<'a> {
    /// Sums the rows.
    pub fn new(rows: &'a [&'a Summary]) -> Self {
        const CHUNK: usize = 1024;
        let genes = rows.first().map_or(0, |row| row.counts.len());
        let mut sums = [(); 4].map(|()| vec![0.0; genes]);
        let [a, b, c, d] = sums.each_mut().map(|sums| sums.par_chunks_mut(CHUNK));
        let chunks = (a, b, c, d).into_par_iter().enumerate();
        chunks.for_each(|(chunk, sums)| add_up(rows, chunk * CHUNK, sums.into()));
        let [counts, scale, overdispersion, signature] = sums;
        let inverse_cells = |row: &&Summary| {
            let sum: f64 = row.depths.iter().sum();
            row.depths.iter().map(|depth| (depth / sum).powi(2)).sum()
        };
        let totals = Totals { counts, scale, overdispersion, signature };
        let cells = rows.iter().map(|row| row.depths.len()).sum();
        Self { rows, inverse_cells: rows.iter().map(inverse_cells).collect(), cells, totals }
    }

    /// Reads a batch of genes.
    pub fn load(&self, quantity: Quantity, genes: &[usize; LANES], into: &mut Observed) {
        prefetch(self.rows, genes, quantity);
        match quantity {
            Quantity::Mean => load_counts(self, genes, into),
            Quantity::Dispersion => load_overdispersions(self, genes, into),
        }
    }
}

impl Observed {
    /// Room for one batch.
    pub fn new(rows: usize) -> Self {
        let zeros = vec![Singles::ZERO; rows];
        Self {
            values: zeros.clone(),
            noise: zeros,
            spreads: vec![Default::default(); rows],
            unit: Lanes::ONE,
            pooled: Lanes::ONE,
        }
    }
}

/// Fills the fields of [`Totals`], in their order, for the genes from `first` on.
#[multiversion(targets = "simd")]
fn add_up(rows: &[&Summary], first: usize, sums: [&mut [f64]; 4]) {
    let [counts, scale, overdispersion, signature] = sums;
    for (at, row) in rows.iter().enumerate() {
        let (own, weight) = (&row.counts[first..], 2.0 + (1.0 + at as f64).sin());
        signature.iter_mut().zip(own).for_each(|(sum, &count)| *sum += weight * f64::from(count));
        counts.iter_mut().zip(own).for_each(|(total, &count)| *total += f64::from(count));
        let spreads = row.spread.get(first..).unwrap_or(&[]).iter().zip(own);
        for ((scale, excess), (spread, &count)) in
            scale.iter_mut().zip(overdispersion.iter_mut()).zip(spreads)
        {
            *excess += f64::from(spread.excess);
            *scale += f64::from(spread.scale) * (1.0 - 1.0 / f64::from(count.max(1)));
        }
    }
    for (excess, scale) in overdispersion.iter_mut().zip(scale) {
        let pooled = (*excess + TYPICAL_OVERDISPERSION * TYPICAL_SCALE) / (*scale + TYPICAL_SCALE);
        *excess = pooled.max(0.0);
    }
}

/// Asks memory for a run of genes in every sample. Waiting for all at once takes a fraction of the
/// time that waiting for each in turn does.
fn prefetch(rows: &[&Summary], genes: &[usize; LANES], quantity: Quantity) {
    let (mut sum, [first, middle, last]) = (0, [genes[0], genes[LANES / 2], genes[LANES - 1]]);
    for Summary { counts, spread, .. } in rows {
        sum ^= counts[first] ^ counts[last];
        if quantity == Quantity::Dispersion && !spread.is_empty() {
            sum ^= (spread[first].scale + spread[middle].scale + spread[last].scale).to_bits();
        }
    }
    std::hint::black_box(sum);
}

/// Some genes' entries of a row.
#[inline(always)]
fn pick<T: Copy + Default>(row: &[T], genes: &[usize; LANES], is_run: bool) -> [T; LANES] {
    if let Some(&run) = row.get(genes[0]..).and_then(<[T]>::first_chunk).filter(|_| is_run) {
        return run;
    }
    let mut picked = [T::default(); LANES];
    for lane in 0..LANES {
        picked[lane] = row.get(genes[lane]).copied().unwrap_or_default();
    }
    picked
}

fn is_run(genes: &[usize; LANES]) -> bool {
    genes.iter().copied().eq(genes[0]..genes[0] + LANES)
}

#[inline(always)]
fn copy_counts(rows: &[&Summary], genes: &[usize; LANES], values: &mut [Singles]) {
    let is_run = is_run(genes);
    for (summary, values) in rows.iter().zip(values) {
        let counts = pick(&summary.counts, genes, is_run);
        *values = Singles::from_fn(|lane| counts[lane] as f32);
    }
}

#[multiversion(targets = "simd")]
fn load_counts(samples: &Samples, genes: &[usize; LANES], into: &mut Observed) {
    let alpha = Lanes::from_fn(|lane| samples.totals.overdispersion[genes[lane]]).narrow();
    copy_counts(samples.rows, genes, &mut into.values);
    for (noise, &inverse_cells) in into.noise.iter_mut().zip(&samples.inverse_cells) {
        *noise = alpha * inverse_cells as f32;
        one_at_a_time();
    }
    into.unit = Lanes::ONE;
    into.pooled = Lanes::from_fn(|lane| samples.totals.counts[genes[lane]]).max(1.0);
}

#[multiversion(targets = "simd")]
fn load_overdispersions(samples: &Samples, genes: &[usize; LANES], into: &mut Observed) {
    let alpha = Lanes::from_fn(|lane| samples.totals.overdispersion[genes[lane]]);
    // An estimate can be as low as about −1/(1 + μ) for a mean μ per cell, so that much is added.
    let mean = Lanes::from_fn(|lane| samples.totals.counts[genes[lane]]) / samples.cells as f64;
    let shift = 1.0 / (1.0 + mean);
    into.pooled = alpha + shift;
    into.unit = alpha.max(LEAST_OVERDISPERSION) / (alpha.max(LEAST_OVERDISPERSION) + shift);

    copy_counts(samples.rows, genes, &mut into.values);
    let is_run = is_run(genes);
    for (summary, spreads) in samples.rows.iter().zip(&mut into.spreads) {
        *spreads = pick(&summary.spread, genes, is_run);
    }
    let common = (2.0 * (1.0 + alpha) / into.pooled.squared()).narrow();
    let (alpha, shift) = (alpha.narrow(), shift.narrow());
    for (row, (summary, spreads)) in samples.rows.iter().zip(&into.spreads).enumerate() {
        let count = into.values[row].max(1.0);
        let excess = Singles::from_fn(|lane| spreads[lane].excess);
        let scale = Singles::from_fn(|lane| spreads[lane].scale);
        // Given the total T of n cells, the excess averages α · scale · (T−1)/T · n/(n+α). Without
        // these factors, a group with fewer or shallower cells would seem less dispersed.
        let cells = summary.depths.len() as f32;
        let usable = scale * (count - 1.0) / (count * alpha.mul_add(1.0 / cells, 1.0));
        let inverse = 1.0 / usable.max(1e-6);
        into.values[row] = shift + usable.if_above(1e-6, excess * inverse, alpha);
        // The negative binomial's variance, with every cell at the sample's typical wμ.
        let typical = (scale * (cells - 1.0).max(1.0).recip()).sqrt().min(2.0);
        let mismatch = (alpha - 0.5).mul_add(typical, 1.0).max(0.01);
        into.noise[row] = common * mismatch.squared() * inverse;
        one_at_a_time();
    }
}
