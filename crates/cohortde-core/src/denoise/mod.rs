//! Denoisers, which give each cell a distribution for each gene by learning from other cells.
//!
//! [`dca::train`] and [`saver::train`] learn from one set of cells, held sparse. The result applies
//! to any cells, a gene at a time, and what it gives for a cell does not depend on which cells and
//! genes are asked for with it.

pub mod dca;
mod parameters;
pub mod saver;

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
pub use parameters::{DRAWS, MAX_MEAN, Parameters};

use crate::cells::{Block, Patch};

/// The fewest cells that leave some to validate on.
pub const MIN_CELLS: usize = 20;

/// The cells to learn from: at least [`MIN_CELLS`].
#[derive(Clone, Debug)]
pub struct Training {
    /// A line per cell, with ascending indices.
    pub counts: Block,
    /// The number of genes.
    pub genes: usize,
    /// Each cell's depth.
    pub depths: Vec<f64>,
    /// The depth at which the size factor is 1.
    pub unit_depth: f64,
    /// The seed of every random choice.
    pub seed: u64,
}

impl Training {
    fn patch(&self) -> Patch<'_> {
        Patch { counts: &self.counts, genes: self.genes, depths: &self.depths }
    }
}

/// Gives any gene's distribution in each of some cells.
pub type Denoised<'a> = Box<dyn Fn(usize) -> Parameters + Sync + 'a>;

/// A trained model.
pub trait Denoiser: Send + Sync {
    /// Denoises cells, given over all genes with ascending indices.
    fn apply(&self, cells: Patch) -> Denoised<'_>;
}

fn size_factors(depths: &[f64], unit_depth: f64) -> Vec<f64> {
    depths.iter().map(|depth| depth / unit_depth).collect()
}

/// Rows of `width` values as a matrix.
fn rows(values: &[f32], width: usize) -> MatRef<'_, f32> {
    MatRef::from_row_major_slice(values, values.len() / width, width)
}

/// Puts a product into the rows of `out`, on one thread so that its rounding is always the same.
fn multiply(out: &mut [f32], mode: Accum, left: MatRef<f32>, right: MatRef<f32>) {
    let out = MatMut::from_row_major_slice_mut(out, left.nrows(), right.ncols());
    matmul(out, mode, left, right, 1.0, Par::Seq);
}

#[cfg(test)]
mod tests;
