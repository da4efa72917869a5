//! The output layer, a tile of genes at a time.

use std::ops::Range;

use faer::Accum;
use multiversion::multiversion;

use super::weights::{Rate, Weights};
use super::{WIDE, input, loss};
use crate::cells::Block;
use crate::denoise::{MAX_MEAN, Parameters, multiply, rows};
use crate::random::Generator;

/// Cells whose outputs are predicted together.
const PANEL: usize = 64;
/// Training starts from each gene's own mean, with θ near 2 and few dropouts.
const START: [f32; 2] = [2.0, -3.0];

/// The last hidden layer's units in some cells, a row per unit.
pub type Panel = [[f32; PANEL]; WIDE];

/// The training cells.
pub struct Examples {
    pub inputs: Block,
    /// The count behind each entry of `inputs`.
    pub counts: Vec<f32>,
    /// Each cell's log size factor.
    pub offsets: Vec<f32>,
}

/// Some of the examples.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    pub examples: &'a Examples,
    pub cells: &'a [usize],
    /// The last hidden layer's, a row per cell.
    pub units: &'a [f32],
}

/// The outputs of some genes: all their means, then their dispersions, then their dropouts.
#[derive(Clone)]
pub struct Tile {
    genes: Range<usize>,
    /// A row per output.
    pub weights: Weights,
    pub biases: Weights,
}

impl Tile {
    /// `means` are those of all the network's genes.
    pub fn new(genes: Range<usize>, means: &[f32], generator: &mut Generator) -> Self {
        let mut biases: Vec<f32> = means[genes.clone()].iter().map(|mean| mean.ln()).collect();
        biases.extend(START.iter().flat_map(|&start| vec![start; genes.len()]));
        let weights = Weights::random(biases.len() * WIDE, means.len() + WIDE, generator);
        Self { genes, weights, biases: Weights::new(biases) }
    }

    /// The loss summed over the batch and the tile's genes.
    pub fn loss(&self, batch: Batch) -> f64 {
        let (losses, genes) = (self.evaluate::<false>(batch), self.genes.len());
        let of_cell = |row: &[f32]| row[..genes].iter().map(|&loss| f64::from(loss)).sum::<f64>();
        losses.chunks_exact(3 * genes).map(of_cell).sum()
    }

    /// Takes a step down that loss, and returns its slopes in the units.
    pub fn learn(&mut self, batch: Batch, rate: Rate) -> Vec<f32> {
        let (slopes, width) = (self.evaluate::<true>(batch), self.biases.values.len());
        let (mut in_units, mut gradient) = (vec![0.0; batch.units.len()], vec![0.0; width * WIDE]);
        let by_cell = rows(&slopes, width);
        multiply(&mut in_units, Accum::Replace, by_cell, rows(&self.weights.values, WIDE));
        multiply(&mut gradient, Accum::Replace, by_cell.transpose(), rows(batch.units, WIDE));
        self.weights.descend(&gradient, rate);
        self.biases.descend(&column_sums(&slopes, width), rate);
        in_units
    }

    /// What [`loss::evaluate`] makes of the outputs, a row per cell.
    fn evaluate<const SLOPES: bool>(&self, Batch { examples, cells, units }: Batch) -> Vec<f32> {
        let (genes, mut table) = (self.genes.len(), self.biases.values.repeat(cells.len()));
        let weights = rows(&self.weights.values, WIDE).transpose();
        multiply(&mut table, Accum::Add, rows(units, WIDE), weights);
        let (mut places, mut counts) = (Vec::new(), Vec::new());
        for (start, &cell) in (0..).step_by(3 * genes).zip(cells) {
            let offset = examples.offsets[cell];
            table[start..start + genes].iter_mut().for_each(|mean| *mean += offset);
            let entries = input::span(&examples.inputs, cell, self.genes.clone());
            let place = |&gene: &u32| start + gene as usize - self.genes.start;
            places.extend(examples.inputs.indices[entries.clone()].iter().map(place));
            counts.extend_from_slice(&examples.counts[entries]);
        }
        let kinds = [0, genes, 2 * genes];
        let mut counted =
            kinds.map(|kind| Vec::from_iter(places.iter().map(|at| table[at + kind])));
        let [mean, dispersion, dropout] = &mut counted;
        loss::evaluate::<SLOPES>(mean, dispersion, dropout, Some(&counts));
        for row in table.chunks_exact_mut(3 * genes) {
            let (mean, rest) = row.split_at_mut(genes);
            let (dispersion, dropout) = rest.split_at_mut(genes);
            loss::evaluate::<SLOPES>(mean, dispersion, dropout, None);
        }
        for (kind, values) in kinds.into_iter().zip(counted) {
            places.iter().zip(values).for_each(|(at, value)| table[at + kind] = value);
        }
        table
    }

    /// One of the tile's genes in the `cells` that fill these panels.
    pub fn predict(&self, gene: usize, panels: &[Panel], cells: usize) -> Parameters {
        let outputs = [0, 1, 2].map(|kind| kind * self.genes.len() + gene);
        let weights = outputs.map(|output| &self.weights.values.as_chunks().0[output]);
        let mut all = predict(weights, outputs.map(|output| self.biases.values[output]), panels);
        all.iter_mut().for_each(|values| values.truncate(cells));
        let [mean, dispersion, dropout] = all;
        Parameters { mean, dispersion, dropout }
    }
}

/// Turns rows of units, one per cell, into panels.
pub fn panels(units: &[f32]) -> Vec<Panel> {
    let panel = |cells: &[f32]| {
        let value = |unit, cell| cells.get(cell * WIDE + unit).copied().unwrap_or(0.0);
        std::array::from_fn(|unit| std::array::from_fn(|cell| value(unit, cell)))
    };
    units.chunks(PANEL * WIDE).map(panel).collect()
}

#[multiversion(targets = "simd")]
fn weigh(panel: &[[f32; PANEL]], weights: &[f32], bias: f32) -> [f32; PANEL] {
    let mut sums = [bias; PANEL];
    for (units, &weight) in panel.iter().zip(weights) {
        for cell in 0..PANEL {
            sums[cell] = units[cell].mul_add(weight, sums[cell]);
        }
    }
    sums
}

#[multiversion(targets = "simd")]
fn predict(weights: [&[f32; WIDE]; 3], biases: [f32; 3], panels: &[Panel]) -> [Vec<f32>; 3] {
    let mut all = [(); 3].map(|()| Vec::with_capacity(panels.len() * PANEL));
    for panel in panels {
        for ((outputs, weights), bias) in all.iter_mut().zip(weights).zip(biases) {
            outputs.extend_from_slice(&weigh(panel, weights, bias));
        }
    }
    let [mean, dispersion, dropout] = &mut all;
    for ((a, b), c) in mean.iter_mut().zip(dispersion).zip(dropout) {
        [*a, *b, *c] = loss::parameters([*a, *b, *c]);
        *a = a.min(MAX_MEAN);
    }
    all
}

#[multiversion(targets = "simd")]
pub fn column_sums(table: &[f32], width: usize) -> Vec<f32> {
    let mut sums = vec![0.0; width];
    for row in table.chunks_exact(width) {
        for (sum, value) in sums.iter_mut().zip(row) {
            *sum += value;
        }
    }
    sums
}
