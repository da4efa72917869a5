//! The deep count autoencoder (Eraslan et al. 2019).
//!
//! A cell's counts are divided by its size factor, taken through ln(1 + x) and scaled per gene.
//! They pass layers of 64, 32 and 64 units, each with batch normalisation and ReLU, and come out as
//! a zero-inflated negative binomial per gene.

mod hidden;
mod input;
mod loss;
mod output;
#[cfg(test)]
mod tests;
mod train;
mod weights;

use hidden::Hidden;
use input::Scaling;
use output::Tile;
pub use train::train;

use super::{Denoised, Denoiser, Parameters, size_factors};
use crate::cells::Patch;

/// The units of the first and of the last hidden layer.
const WIDE: usize = 64;
/// The units of the layer between them.
const NARROW: usize = 32;
/// Genes that one thread works on at a time: few enough for a batch of them to stay in its cache.
const TILE: usize = 128;

/// A trained autoencoder.
#[derive(Clone)]
pub struct Network {
    unit_depth: f64,
    scaling: Scaling,
    hidden: Hidden,
    outputs: Vec<Tile>,
    /// The passes over the training cells that gave these weights.
    pub epochs: usize,
    /// The mean negative log-likelihood of a validation cell's count, over the genes with counts.
    pub loss: f64,
}

impl Denoiser for Network {
    fn apply(&self, cells: Patch) -> Denoised<'_> {
        let sizes = size_factors(cells.depths, self.unit_depth);
        let inputs = self.scaling.inputs(cells.counts, &sizes);
        let units = self.hidden.infer(&inputs, &(0..sizes.len()).collect::<Vec<_>>());
        let (panels, cells) = (output::panels(&units), sizes.len());
        Box::new(move |gene| match self.scaling.position(gene) {
            Some(at) => self.outputs[at / TILE].predict(at % TILE, &panels, cells),
            // The likelihood of a gene without counts is highest at a point mass at 0.
            None => Parameters {
                mean: vec![0.0; cells],
                dispersion: vec![1.0; cells],
                dropout: vec![0.0; cells],
            },
        })
    }
}
