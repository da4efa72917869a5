//! The schedule of training.
//!
//! The original takes RMSprop's steps on 32 cells and waits 15 epochs for an improvement. Adam on
//! larger batches, with a rate that falls as soon as progress slows, needs far fewer epochs.

use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::hidden::Hidden;
use super::input::Scaling;
use super::output::{Batch, Examples, Tile, column_sums};
use super::weights::Rate;
use super::{Network, TILE};
use crate::denoise::{Training, size_factors};
use crate::monitor::{Cancelled, Monitor};
use crate::random::{Generator, stream};

/// Every cell at this interval is kept for validation, which spreads them over the samples.
const VALIDATION_INTERVAL: usize = 10;
/// The cells of a batch, which is small where that leaves an epoch few steps.
const BATCH: (usize, usize) = (32, 128);
/// The fewest steps between two validations.
const ROUND_STEPS: usize = 32;
const MAX_ROUNDS: usize = 300;
/// The learning rates. Each is kept until a round gains less than `LEAST_GAIN` of the loss.
const RATES: [f32; 4] = [3e-3, 1e-3, 3e-4, 1e-4];
const LEAST_GAIN: f64 = 1e-4;
/// The cells over which the normalisation of a trained network is measured.
const NORMALISING_CELLS: usize = 4096;

/// Trains a network, and returns it as it was when it best predicted the validation cells.
pub fn train(training: Training, monitor: &dyn Monitor) -> Result<Network, Cancelled> {
    let mut generator = stream(training.seed, &[u64::from_le_bytes(*b"dca init")]);
    let (mut network, examples) = start(training, &mut generator);
    let (validation, mut cells): (Vec<usize>, Vec<usize>) =
        (0..examples.offsets.len()).partition(|cell| (cell + 1) % VALIDATION_INTERVAL == 0);
    let batches = cells.len().div_ceil((cells.len() / ROUND_STEPS).clamp(BATCH.0, BATCH.1));
    let (mut best, mut steps, mut slowed) = (network.clone(), 0, 0);
    for _ in 0..MAX_ROUNDS {
        let Some(&rate) = RATES.get(slowed).filter(|_| !network.outputs.is_empty()) else { break };
        for _ in 0..ROUND_STEPS.div_ceil(batches) {
            network.epochs += 1;
            monitor.begin(&format!("training DCA, epoch {}", network.epochs), batches as u64);
            cells.shuffle(&mut generator);
            for batch in 0..batches {
                let cells =
                    &cells[batch * cells.len() / batches..(batch + 1) * cells.len() / batches];
                steps += 1;
                network.learn(&examples, cells, Rate::at(steps, rate));
                monitor.step(1)?;
            }
        }
        network.hidden.forward(&examples.inputs, &cells[..cells.len().min(NORMALISING_CELLS)]);
        network.loss = network.validate(&examples, &validation, monitor)?;
        let has_gained = network.loss < best.loss * (1.0 - LEAST_GAIN);
        slowed += usize::from(!has_gained);
        if network.loss < best.loss {
            best.clone_from(&network);
        }
    }
    Ok(best)
}

pub(super) fn start(training: Training, generator: &mut Generator) -> (Network, Examples) {
    let Training { counts, genes, depths, unit_depth, .. } = training;
    let sizes = size_factors(&depths, unit_depth);
    let scaling = Scaling::new(&counts, genes, &sizes);
    let offsets = sizes.iter().map(|size| size.ln() as f32).collect();
    let examples =
        Examples { inputs: scaling.inputs(&counts, &sizes), counts: counts.values, offsets };
    let (genes, size) = (scaling.genes(), sizes.iter().sum::<f64>());
    let mut sums = vec![0.0; genes];
    for (&gene, &count) in examples.inputs.indices.iter().zip(&examples.counts) {
        sums[gene as usize] += f64::from(count);
    }
    let means: Vec<f32> = sums.iter().map(|sum| (sum / size) as f32).collect();
    let tile = |first: usize| Tile::new(first..genes.min(first + TILE), &means, generator);
    let outputs = (0..genes).step_by(TILE).map(tile).collect();
    let hidden = Hidden::new(genes, generator);
    (Network { unit_depth, scaling, hidden, outputs, epochs: 0, loss: f64::INFINITY }, examples)
}

impl Network {
    /// Takes a step down the loss of these cells.
    pub(super) fn learn(&mut self, examples: &Examples, cells: &[usize], rate: Rate) {
        let stages = self.hidden.forward(&examples.inputs, cells);
        let batch = Batch { examples, cells, units: &stages[2].units };
        let parts: Vec<_> =
            self.outputs.par_iter_mut().map(|tile| tile.learn(batch, rate)).collect();
        let slopes = column_sums(&parts.concat(), batch.units.len());
        self.hidden.learn((&examples.inputs, cells), &stages, slopes, rate);
    }

    /// The mean loss of a count in these cells.
    pub(super) fn validate(
        &self,
        examples: &Examples,
        cells: &[usize],
        monitor: &dyn Monitor,
    ) -> Result<f64, Cancelled> {
        let mut sum = 0.0;
        for cells in cells.chunks(BATCH.1) {
            let batch =
                Batch { examples, cells, units: &self.hidden.infer(&examples.inputs, cells) };
            let losses: Vec<f64> = self.outputs.par_iter().map(|tile| tile.loss(batch)).collect();
            sum += losses.iter().sum::<f64>();
            monitor.step(0)?;
        }
        Ok(sum / (cells.len() * self.scaling.genes()) as f64)
    }
}
