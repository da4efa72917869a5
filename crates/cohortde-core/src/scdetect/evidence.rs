//! One cell type's evidence: normal likelihoods of the log counts per 100,000, with and without
//! the tested variable.

use std::ops::Range;

use multiversion::multiversion;
use rayon::prelude::*;

use crate::design::Design;
use crate::linalg::GroupedSpan;
use crate::math::vector::ln;

/// The genes whose residuals are held at once.
const LANES: usize = 64;
/// A sum of squares below this share of the values' own is rounding error.
const ROUNDING: f64 = 1e-20;

/// Each gene's log likelihood ratio: n/2 · ln(RSS without / RSS with), and 0 where it is constant.
pub fn log_ratios(samples: &[&[u32]], design: &Design) -> Vec<f64> {
    let mut span = design.nuisance_span();
    span.push(design.tested().col_as_slice(0));

    let total = |counts: &&[u32]| counts.iter().map(|&count| u64::from(count)).sum::<u64>().max(1);
    let scales = samples.iter().map(|counts| 1e5 / total(counts) as f64).collect();
    let regression = Regression { samples, scales, span };
    let genes = samples[0].len();
    let block = |block: usize| compare(&regression, block * LANES..genes.min((block + 1) * LANES));
    let mut ratios =
        (0..genes.div_ceil(LANES)).into_par_iter().map(block).collect::<Vec<_>>().concat();
    ratios.truncate(genes);
    ratios
}

struct Regression<'a> {
    samples: &'a [&'a [u32]],
    /// What turns each sample's counts into counts per 100,000.
    scales: Vec<f64>,
    /// The model, with the tested variable last.
    span: GroupedSpan,
}

#[multiversion(targets = "simd")]
fn compare(regression: &Regression, genes: Range<usize>) -> [f64; LANES] {
    let Regression { samples, scales, span } = regression;
    let mut y = vec![[0.0; LANES]; samples.len()];
    for ((row, counts), scale) in y.iter_mut().zip(*samples).zip(scales) {
        for (value, &count) in row.iter_mut().zip(&counts[genes.clone()]) {
            *value = ln(1.0 + scale * f64::from(count));
        }
    }
    let raw = squares(&y);
    for group in span.groups() {
        let unit = (group.len() as f64).sqrt().recip();
        remove(&mut y, group.iter().map(|&sample| (sample, unit)));
    }
    let mut explained = [0.0; LANES];
    for unit in span.basis() {
        explained = remove(&mut y, unit.iter().copied().enumerate());
    }
    // A donor's effect uses up one of its samples. Counting those too would double the log ratio of
    // a paired design, whatever its size (Neyman and Scott 1948).
    let half = (samples.len() + 1 - span.groups().len().max(1)) as f64 / 2.0;
    let mut ratios = squares(&y);
    for lane in 0..LANES {
        let with = ratios[lane] + ROUNDING * (raw[lane] + 1.0);
        ratios[lane] = half * ln(1.0 + explained[lane] * explained[lane] / with);
    }
    ratios
}

#[inline(always)]
fn squares(y: &[[f64; LANES]]) -> [f64; LANES] {
    let mut sums = [0.0; LANES];
    for row in y {
        for lane in 0..LANES {
            sums[lane] += row[lane] * row[lane];
        }
    }
    sums
}

/// Takes from each gene its component along a unit vector, and returns those components.
#[inline(always)]
fn remove(
    y: &mut [[f64; LANES]],
    unit: impl Iterator<Item = (usize, f64)> + Clone,
) -> [f64; LANES] {
    let mut along = [0.0; LANES];
    for (sample, entry) in unit.clone() {
        for lane in 0..LANES {
            along[lane] += entry * y[sample][lane];
        }
    }
    for (sample, entry) in unit {
        for lane in 0..LANES {
            y[sample][lane] -= entry * along[lane];
        }
    }
    along
}
