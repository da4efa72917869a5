//! The three hidden layers. Activations are a row per cell.

use faer::Accum;
use multiversion::multiversion;
use rayon::prelude::*;

use super::weights::{Rate, Weights};
use super::{NARROW, TILE, WIDE, input};
use crate::cells::Block;
use crate::denoise::{multiply, rows};
use crate::random::Generator;

/// Added to a unit's variance before it is normalised.
const VARIANCE_FLOOR: f32 = 1e-3;

/// Batch normalisation and ReLU. It learns a shift but no scale, which the next layer could undo.
#[derive(Clone)]
struct Norm {
    shift: Weights,
    /// The mean and the inverse standard deviation of each unit, in the last batch.
    centre: Vec<f32>,
    scale: Vec<f32>,
}

impl Norm {
    fn new(units: usize) -> Self {
        let zeros = vec![0.0; units];
        Self { shift: Weights::new(zeros.clone()), centre: zeros.clone(), scale: zeros }
    }

    fn measure(&mut self, sums: &[f32]) {
        self.centre = self.means(sums, sums, |_, sum, _| sum);
        let variances = self.means(sums, sums, |unit, sum, _| (sum - self.centre[unit]).powi(2));
        self.scale = variances.iter().map(|v| (v + VARIANCE_FLOOR).sqrt().recip()).collect();
    }

    /// Per unit, the mean over the cells of a function of the unit and its entries in two tables.
    fn means(&self, a: &[f32], b: &[f32], value: impl Fn(usize, f32, f32) -> f32) -> Vec<f32> {
        let width = self.centre.len();
        let (mut means, share) = (vec![0.0; width], width as f32 / a.len() as f32);
        for (a, b) in a.chunks_exact(width).zip(b.chunks_exact(width)) {
            (0..width).for_each(|unit| means[unit] += share * value(unit, a[unit], b[unit]));
        }
        means
    }

    fn standard(&self, unit: usize, sum: f32) -> f32 {
        (sum - self.centre[unit]) * self.scale[unit]
    }

    fn activate(&self, sums: &[f32]) -> Vec<f32> {
        let mut units = sums.to_vec();
        for cell in units.chunks_exact_mut(self.centre.len()) {
            for (unit, value) in cell.iter_mut().enumerate() {
                *value = (self.standard(unit, *value) + self.shift.values[unit]).max(0.0);
            }
        }
        units
    }

    /// Turns the loss's slopes in the units into its slopes in the sums, and learns the shift.
    fn learn(&mut self, Stage { sums, units }: &Stage, slopes: &mut [f32], rate: Rate) {
        for (slope, &unit) in slopes.iter_mut().zip(units) {
            *slope = if unit > 0.0 { *slope } else { 0.0 };
        }
        let mean = self.means(slopes, sums, |_, slope, _| slope);
        let along = self.means(slopes, sums, |unit, slope, sum| slope * self.standard(unit, sum));
        let width = mean.len();
        for (slopes, sums) in slopes.chunks_exact_mut(width).zip(sums.chunks_exact(width)) {
            for unit in 0..width {
                let shared = mean[unit] + along[unit] * self.standard(unit, sums[unit]);
                slopes[unit] = (slopes[unit] - shared) * self.scale[unit];
            }
        }
        let cells = (sums.len() / width) as f32;
        self.shift.descend(&mean.iter().map(|mean| mean * cells).collect::<Vec<_>>(), rate);
    }
}

/// One layer's values for a batch.
pub struct Stage {
    sums: Vec<f32>,
    pub units: Vec<f32>,
}

/// Weights are a row per input. The normalisation stands in for a bias.
#[derive(Clone)]
pub struct Hidden {
    /// The first layer, a tile of genes each.
    first: Vec<Weights>,
    later: [Weights; 2],
    norms: [Norm; 3],
}

const WIDTHS: [usize; 3] = [WIDE, NARROW, WIDE];

impl Hidden {
    pub fn new(genes: usize, generator: &mut Generator) -> Self {
        let tile = |first| Weights::random(TILE.min(genes - first) * WIDE, genes + WIDE, generator);
        Self {
            first: (0..genes).step_by(TILE).map(tile).collect(),
            later: [(); 2].map(|()| Weights::random(WIDE * NARROW, WIDE + NARROW, generator)),
            norms: WIDTHS.map(Norm::new),
        }
    }

    fn first_sums(&self, inputs: &Block, cells: &[usize]) -> Vec<f32> {
        let sums = cells.par_iter().with_min_len(8);
        sums.map(|&cell| encode(&self.first, inputs.line(cell))).collect::<Vec<_>>().concat()
    }

    /// Passes a batch through, and keeps its statistics for [`Self::infer`].
    pub fn forward(&mut self, inputs: &Block, cells: &[usize]) -> Vec<Stage> {
        let mut stages: Vec<Stage> = Vec::new();
        for layer in 0..3 {
            let sums = match stages.last() {
                None => self.first_sums(inputs, cells),
                Some(last) => weigh(&last.units, &self.later[layer - 1].values, WIDTHS[layer]),
            };
            self.norms[layer].measure(&sums);
            stages.push(Stage { units: self.norms[layer].activate(&sums), sums });
        }
        stages
    }

    /// The last layer's units, normalised as the last batch was.
    pub fn infer(&self, inputs: &Block, cells: &[usize]) -> Vec<f32> {
        (1..3).fold(self.norms[0].activate(&self.first_sums(inputs, cells)), |units, layer| {
            self.norms[layer].activate(&weigh(&units, &self.later[layer - 1].values, WIDTHS[layer]))
        })
    }

    /// Takes a step, given the loss's slopes in the last layer's units.
    pub fn learn(
        &mut self,
        (inputs, cells): (&Block, &[usize]),
        stages: &[Stage],
        mut slopes: Vec<f32>,
        rate: Rate,
    ) {
        for layer in [2, 1] {
            self.norms[layer].learn(&stages[layer], &mut slopes, rate);
            let (weights, below) = (&mut self.later[layer - 1], &stages[layer - 1].units);
            let (mut gradient, mut lower) = (vec![0.0; WIDE * NARROW], vec![0.0; below.len()]);
            let (own, width) = (rows(&slopes, WIDTHS[layer]), WIDTHS[layer]);
            multiply(
                &mut gradient,
                Accum::Replace,
                rows(below, WIDTHS[layer - 1]).transpose(),
                own,
            );
            multiply(&mut lower, Accum::Replace, own, rows(&weights.values, width).transpose());
            weights.descend(&gradient, rate);
            slopes = lower;
        }
        self.norms[0].learn(&stages[0], &mut slopes, rate);
        self.first.par_iter_mut().enumerate().for_each(|(tile, weights)| {
            weights.descend(first_gradient(inputs, cells, &slopes, tile).as_flattened(), rate);
        });
    }

    #[cfg(test)]
    pub fn weights(&mut self) -> impl Iterator<Item = &mut Weights> {
        let shifts = self.norms.iter_mut().map(|norm| &mut norm.shift);
        self.first.iter_mut().chain(&mut self.later).chain(shifts)
    }
}

#[multiversion(targets = "simd")]
fn encode(tiles: &[Weights], (genes, inputs): (&[u32], &[f32])) -> [f32; WIDE] {
    let mut sums = [0.0; WIDE];
    for (&gene, &input) in genes.iter().zip(inputs) {
        let tile = tiles[gene as usize / TILE].values.as_chunks::<WIDE>().0;
        let weights = &tile[gene as usize % TILE];
        for unit in 0..WIDE {
            sums[unit] = weights[unit].mul_add(input, sums[unit]);
        }
    }
    sums
}

/// A layer's sums. A library's product could round a cell's differently in another batch.
#[multiversion(targets = "simd")]
fn weigh(units: &[f32], weights: &[f32], width: usize) -> Vec<f32> {
    let mut all = Vec::new();
    for cell in units.chunks_exact(weights.len() / width) {
        for start in (0..width).step_by(NARROW) {
            let mut sums = [0.0; NARROW];
            for (&unit, weights) in cell.iter().zip(weights.chunks_exact(width)) {
                let weights = &weights[start..start + NARROW];
                for k in 0..NARROW {
                    sums[k] = weights[k].mul_add(unit, sums[k]);
                }
            }
            all.extend_from_slice(&sums);
        }
    }
    all
}

#[multiversion(targets = "simd")]
fn first_gradient(
    inputs: &Block,
    cells: &[usize],
    slopes: &[f32],
    tile: usize,
) -> Vec<[f32; WIDE]> {
    let mut gradient = vec![[0.0; WIDE]; TILE];
    for (&cell, &slopes) in cells.iter().zip(slopes.as_chunks::<WIDE>().0) {
        for entry in input::span(inputs, cell, tile * TILE..(tile + 1) * TILE) {
            let (input, row) = (inputs.values[entry], inputs.indices[entry] as usize % TILE);
            let mut sums = gradient[row];
            for unit in 0..WIDE {
                sums[unit] = slopes[unit].mul_add(input, sums[unit]);
            }
            gradient[row] = sums;
        }
    }
    gradient
}
