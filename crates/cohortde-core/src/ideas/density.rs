//! The Jensen-Shannon divergence between kernel density estimates.
//!
//! By definition each pair is compared at 1,024 points across its joint range. Those sums are
//! integrals to within the square of their step, so here each sample's density is computed once,
//! on a grid common to the gene, and each pair integrates over its own part of that grid.

use multiversion::multiversion;

use super::divergence;
use crate::math::lanes::Singles;
use crate::math::vector::exp;

/// The points of a pair's grid; one over this is also added to each density.
const POINTS: usize = 1024;
/// The common grid has at least this many steps, and more where bandwidths are narrow.
const FEWEST_STEPS: f32 = 253.0;
const STEPS_PER_BANDWIDTH: f32 = 6.0;
/// The kernel is cut this many bandwidths from its centre.
const REACH: f32 = 5.0;
/// The registers of grid points that are smoothed together.
const RUN: usize = 4;

/// Silverman's rule, as R's `bw.nrd0`; 0 for values that are all equal, which are a point mass.
fn bandwidth(sorted: &[f32]) -> f32 {
    let n = sorted.len() as f64;
    let mean = sorted.iter().map(|&value| f64::from(value)).sum::<f64>() / n;
    let squares: f64 = sorted.iter().map(|&value| (f64::from(value) - mean).powi(2)).sum();
    let deviation = (squares / (n - 1.0).max(1.0)).sqrt();
    let quantile = |share: f64| {
        let at = share * (n - 1.0);
        let (low, high) = (sorted[at as usize], sorted[at.ceil() as usize]);
        f64::from(low) + at.fract() * f64::from(high - low)
    };
    // Quartiles that differ by rounding alone are equal.
    let robust = Some((quantile(0.75) - quantile(0.25)) / 1.34).filter(|&spread| spread > 1e-6);
    (0.9 * robust.map_or(deviation, |robust| robust.min(deviation)) * n.powf(-0.2)) as f32
}

/// Writes the divergence between each two sorted samples into a square matrix.
#[multiversion(targets = "simd")]
pub fn distances(samples: &[Vec<f32>], matrix: &mut [f32]) {
    let n = samples.len();
    let low = samples.iter().map(|values| values[0]).fold(f32::INFINITY, f32::min);
    let high = samples.iter().map(|values| values[values.len() - 1]).fold(low, f32::max);
    matrix.fill(0.0);
    if high - low < 1e-6 {
        return;
    }
    let bandwidths: Vec<f32> = samples.iter().map(|values| bandwidth(values)).collect();
    let narrowest = bandwidths.iter().copied().fold(f32::INFINITY, f32::min);
    let steps = ((high - low) / narrowest * STEPS_PER_BANDWIDTH).ceil();
    let steps = steps.clamp(FEWEST_STEPS, (POINTS - 3) as f32);
    let step = (high - low) / steps;
    // Positions count steps, with a spare one at either end.
    let position = |value: f32| (value - low) / step + 1.0;
    let blocks = (steps as usize + 3).div_ceil(Singles::WIDTH).next_multiple_of(RUN);

    let mut densities = vec![Singles::from(1.0 / POINTS as f32); n * blocks];
    let (mut bins, mut kernel) = (Vec::new(), Vec::new());
    for (sample, density) in densities.chunks_exact_mut(blocks).enumerate() {
        // Sharing a value between two points already adds a sixth to the kernel's variance.
        let variance = ((bandwidths[sample] / step).powi(2) - 1.0 / 6.0).max(1e-3);
        let reach = (REACH * variance.sqrt()) as usize + 1;
        kernel.resize(2 * reach + 1, 0.0_f32);
        for (tap, weight) in kernel.iter_mut().enumerate() {
            let exponent = (tap as f32 - reach as f32).powi(2) / (-2.0 * variance);
            *weight = exp(exponent.max(-40.0).into()) as f32;
        }
        let scale = 1.0 / (kernel.iter().sum::<f32>() * step * samples[sample].len() as f32);
        bins.clear();
        bins.resize(blocks * Singles::WIDTH + 2 * reach, 0.0_f32);
        for &value in &samples[sample] {
            let at = position(value);
            bins[reach + at as usize] += 1.0 - at.fract();
            bins[reach + at as usize + 1] += at.fract();
        }
        for (run, density) in density.as_chunks_mut::<RUN>().0.iter_mut().enumerate() {
            let mut sums = [Singles::ZERO; RUN];
            let windows = bins[run * RUN * Singles::WIDTH..].windows(RUN * Singles::WIDTH);
            for (window, &weight) in windows.zip(&kernel) {
                for (sum, &bins) in sums.iter_mut().zip(window.as_chunks().0) {
                    *sum = Singles(bins).mul_add(weight, *sum);
                }
            }
            for k in 0..RUN {
                density[k] += sums[k] * scale;
            }
        }
    }

    let offsets = Singles::from_fn(|lane| lane as f32);
    let mut weights = vec![Singles::ZERO; blocks];
    for a in 0..n {
        for b in 0..a {
            let (first, second) = (&samples[a], &samples[b]);
            let from = position(first[0].min(second[0]));
            let to = position(first[first.len() - 1].max(second[second.len() - 1]));
            // Each of the pair's points stands for half a step to either side.
            let margin = ((to - from) / (2 * (POINTS - 1)) as f32).max(1e-3);
            let (from, to) = (from - margin, to + margin);
            let span = from as usize / Singles::WIDTH
                ..(to as usize + 2).div_ceil(Singles::WIDTH).min(blocks);
            let (p, q) = (&densities[a * blocks..][..blocks], &densities[b * blocks..][..blocks]);
            let (mut p_sum, mut q_sum) = (Singles::ZERO, Singles::ZERO);
            for block in span.clone() {
                let at = offsets + (block * Singles::WIDTH) as f32;
                let covered = (at + 0.5).min(to) - (at - 0.5).max(from);
                weights[block] = covered.max(0.0);
                p_sum += weights[block] * p[block];
                q_sum += weights[block] * q[block];
            }
            let (p_scale, q_scale) = (p_sum.sum().recip(), q_sum.sum().recip());
            let mut sum = Singles::ZERO;
            for block in span {
                sum += weights[block] * divergence(p[block] * p_scale, q[block] * q_scale);
            }
            (matrix[a * n + b], matrix[b * n + a]) = (sum.sum(), sum.sum());
        }
    }
}
