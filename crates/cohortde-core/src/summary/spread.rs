//! The cell-to-cell overdispersion 1/θ of each gene in one sample, in closed form.
//!
//! With μ proportional to depth, it is Σ w²[(y−μ)² − y(1−h)] / Σ w²μ²(1−h), where w = 1/(1 + μ/2)
//! and h = wμ / Σ wμ is the cell's leverage.

use multiversion::multiversion;

use super::nodes::Nodes;
use super::{RUN, zeros};
use crate::cells::Patch;

const NODES: usize = 12;

/// One gene's overdispersion in one sample.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spread {
    /// The estimate's numerator: the weighted variance beyond Poisson's.
    pub excess: f32,
    /// The estimate's denominator; 0 where the sample says nothing.
    pub scale: f32,
}

impl Spread {
    /// The layers of a summary file that hold the fields, in the order of [`Self::to_layers`].
    pub const LAYERS: [&str; 2] = ["spread_excess", "spread_scale"];

    /// The fields, to store.
    pub fn to_layers(self) -> [f32; 2] {
        [self.excess, self.scale]
    }

    /// The inverse of [`Self::to_layers`].
    pub fn from_layers([excess, scale]: [f32; 2]) -> Self {
        Self { excess, scale }
    }
}

/// Estimates each gene's spread, given its summed counts.
#[multiversion(targets = "simd")]
pub fn estimate(patch: Patch, counts: &[u32]) -> Vec<Spread> {
    let total: f64 = patch.depths.iter().sum();
    let rates: Vec<f32> = counts.iter().map(|&count| (f64::from(count) / total) as f32).collect();

    // Σ wμ, Σ (wμ)² and Σ (wμ)³ run over all cells, so the nodes stand in for them.
    let log_depths: Vec<f64> = patch.depths.iter().map(|depth| depth.ln()).collect();
    let nodes = Nodes::<NODES>::spanning(&log_depths);
    let depths = nodes.at.map(|x| x.exp() as f32);
    let cells = nodes.weights(&log_depths).map(|n| n as f32);
    let (mut spread, mut terms) = (zeros::<Spread>(patch.genes), zeros::<[f32; 2]>(patch.genes));
    for ((spread, terms), &rate) in spread.iter_mut().zip(&mut terms).zip(&rates) {
        let (mut first, mut second, mut third) = (0.0_f32, 0.0, 0.0);
        for k in 0..NODES {
            let mean = rate * depths[k];
            let weighted = mean / (1.0 + 0.5 * mean);
            first += cells[k] * weighted;
            second += cells[k] * weighted * weighted;
            third += cells[k] * weighted * weighted * weighted;
        }
        let inverse = 1.0 / first.max(f32::MIN_POSITIVE);
        *spread = Spread { excess: second, scale: (second - third * inverse).max(0.0) };
        *terms = [rate, inverse];
    }

    // What a count adds to the w²μ² that a zero would give.
    let mut added = zeros::<f32>(patch.genes);
    let (mut gathered, mut steps) = ([[0.0; 2]; RUN], [0.0; RUN]);
    for ((genes, values), &depth) in patch.counts.lines().zip(patch.depths) {
        for (genes, values) in genes.chunks(RUN).zip(values.chunks(RUN)) {
            for (own, &gene) in gathered.iter_mut().zip(genes) {
                *own = terms[gene as usize];
            }
            for ((step, &[rate, inverse]), &y) in steps.iter_mut().zip(&gathered).zip(values) {
                let mean = rate * depth as f32;
                let w = 1.0 / (1.0 + 0.5 * mean);
                *step = w * w * y * (y - 2.0 * mean - 1.0 + w * mean * inverse);
            }
            for (&gene, step) in genes.iter().zip(&steps) {
                added[gene as usize] += step;
            }
        }
    }
    spread.iter_mut().zip(added).for_each(|(spread, added)| spread.excess += added);
    spread
}
