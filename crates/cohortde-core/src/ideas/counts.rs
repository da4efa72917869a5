//! Distances between distributions of counts.
//!
//! Each pair is cut at the larger of its two ends and rescaled to sum to 1. With the samples in
//! the order of their ends, one sample shares its cut with all before it, so lanes run over those.

use multiversion::multiversion;

use super::{Distance, divergence};
use crate::math::lanes::{Doubles, Singles, batch};
use crate::nb::Distribution;

/// A fitted distribution ends at this quantile.
const END: f64 = 0.975;
/// Counts from twice this up share bins, none wider than its counts over this. That bounds the
/// work for any mean, and moves a distance by less than 0.1%.
const RESOLUTION: f64 = 2048.0;
/// A Poisson distribution is taken as a negative binomial with this θ.
const LARGEST_THETA: f64 = 1e8;
const MASS_FLOOR: f32 = 1e-10;

/// One gene's mass functions on common bins.
#[derive(Debug, Default)]
pub struct Table {
    /// The number of counts in each bin.
    widths: Vec<f32>,
    /// Bin by bin, each sample's mass, in rows of a multiple of eight samples.
    masses: Vec<f32>,
    /// Each sample's last bin.
    ends: Vec<usize>,
    /// The masses in the order of the ends, and their running sums.
    sorted: Vec<Singles>,
    cumulative: Vec<Singles>,
}

/// The terms of eight log mass functions that do not depend on the count.
struct Terms {
    theta: Doubles,
    constant: Doubles,
    per_count: Doubles,
    inflation: Doubles,
    /// By Cantelli's inequality the end lies below this count, whatever rounding does to the sums.
    bound: Doubles,
    sum: Doubles,
}

impl Table {
    /// Holds mass functions that are given from 0 up, and are 0 beyond.
    pub fn set_explicit(&mut self, samples: &[&[f32]]) {
        let stride = samples.len().next_multiple_of(Doubles::WIDTH);
        self.ends = samples.iter().map(|masses| masses.len().saturating_sub(1)).collect();
        self.widths = vec![1.0; self.ends.iter().max().map_or(0, |end| end + 1)];
        self.masses.clear();
        self.masses.resize(self.widths.len() * stride, 0.0);
        for (sample, masses) in samples.iter().enumerate() {
            for (count, &mass) in masses.iter().enumerate() {
                self.masses[count * stride + sample] = mass;
            }
        }
    }
}

/// Tabulates fitted distributions up to the last one's end.
#[multiversion(targets = "simd")]
pub fn tabulate(samples: &[Distribution], table: &mut Table) {
    let mut blocks = Vec::new();
    for samples in samples.chunks(Doubles::WIDTH) {
        let lanes = |field: fn(Distribution) -> f32| {
            Doubles::from_fn(|lane| field(samples.get(lane).copied().unwrap_or_default()).into())
        };
        let mean = lanes(|of| of.mean).max(1e-30).min(1e12);
        let alpha = lanes(|of| of.dispersion).max(1.0 / LARGEST_THETA);
        let (theta, log_fano) = (1.0 / alpha, (alpha * mean).ln_1p());
        blocks.push(Terms {
            theta,
            constant: -(theta * log_fano) - theta.ln_gamma(),
            per_count: (alpha * mean).ln() - log_fano,
            inflation: lanes(|of| of.inflation),
            bound: (mean * (alpha * mean + 1.0)).sqrt() * 7.0 + mean,
            sum: Doubles::ZERO,
        });
    }
    table.widths.clear();
    table.masses.clear();
    table.ends.clear();
    table.ends.resize(blocks.len() * Doubles::WIDTH, 0);
    let (mut first, mut open) = (0.0_f64, true);
    while open {
        let width = (first / RESOLUTION).floor().max(1.0);
        let middle = first + (width - 1.0) / 2.0;
        let factorial = libm::lgamma(middle + 1.0);
        open = false;
        for (terms, ends) in blocks.iter_mut().zip(table.ends.as_chunks_mut::<8>().0) {
            let log = (terms.theta + middle).ln_gamma() + terms.constant + terms.per_count * middle;
            let mass = (log - factorial).exp() * (1.0 - terms.inflation) * width
                + terms.inflation * f64::from(first == 0.0);
            terms.sum += mass;
            // Masses too small for single precision would make its arithmetic slow.
            table.masses.extend(mass.max(1e-25).0.map(|mass| mass as f32));
            for lane in 0..Doubles::WIDTH {
                let goes_on = (terms.sum[lane] < END) & (first < terms.bound[lane]);
                ends[lane] += usize::from(goes_on);
                open |= goes_on;
            }
        }
        table.widths.push(width as f32);
        first += width;
    }
    table.ends.truncate(samples.len());
}

/// Writes the distance between each two samples into a square matrix with a zero diagonal.
#[multiversion(targets = "simd")]
pub fn distances(table: &mut Table, distance: Distance, matrix: &mut [f32]) {
    let Table { widths, masses, ends, sorted, cumulative } = table;
    let (n, bins) = (ends.len(), widths.len());
    let stride = n.next_multiple_of(Doubles::WIDTH);
    let mut order: Vec<usize> = (0..n).collect();
    order.sort_by_key(|&sample| ends[sample]);
    sorted.clear();
    cumulative.clear();
    for block in order.chunks(Singles::WIDTH) {
        let samples: [usize; Singles::WIDTH] = batch(block);
        let mut sum = Singles::ZERO;
        for row in masses.chunks_exact(stride) {
            let mass = Singles::from_fn(|lane| row[samples[lane]]);
            sum += mass;
            sorted.push(mass);
            cumulative.push(sum);
        }
    }

    for (rank, &sample) in order.iter().enumerate() {
        let (cut, lane) = (ends[sample], rank % Singles::WIDTH);
        let own = rank / Singles::WIDTH * bins..rank / Singles::WIDTH * bins + cut + 1;
        let own_scale = cumulative[own.end - 1][lane].recip();
        for (block, others) in order[..rank].chunks(Singles::WIDTH).enumerate() {
            let span = block * bins..block * bins + cut + 1;
            let scale = 1.0 / cumulative[span.end - 1];
            let mut sum = Singles::ZERO;
            match distance {
                Distance::Wasserstein => {
                    let pairs = cumulative[own.clone()].iter().zip(&cumulative[span]);
                    for ((own, &other), &width) in pairs.zip(&widths[..cut]) {
                        sum += (other * scale - own[lane] * own_scale).abs() * width;
                    }
                }
                Distance::JensenShannon => {
                    let floor = Singles::from(MASS_FLOOR);
                    for (own, &other) in sorted[own.clone()].iter().zip(&sorted[span]) {
                        let own = Singles::from(own[lane] * own_scale);
                        sum += divergence(own.max(floor), (other * scale).max(floor));
                    }
                }
            }
            for (&other, sum) in others.iter().zip(sum.0) {
                (matrix[sample * n + other], matrix[other * n + sample]) = (sum, sum);
            }
        }
        matrix[sample * n + sample] = 0.0;
    }
}
