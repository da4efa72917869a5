//! The statistics of cohortde: slices in, structs out, with no files and no printing.
//!
//! Only [`summary`] and the per-sample fits see cells. The tests work on per-sample
//! [`summary::Summary`] values and a [`design::Design`]. Results depend on the seed and never on
//! the number of threads.

pub mod cells;
pub mod denoise;
pub mod deseq2;
pub mod design;
pub mod effect;
pub mod expression;
pub mod ideas;
pub mod joint;
pub mod linalg;
pub mod math;
pub mod monitor;
pub mod multiple;
pub mod nb;
pub mod normalize;
pub mod pca;
pub mod permute;
pub mod random;
pub mod scdetect;
pub mod simulate;
pub mod status;
pub mod summary;
#[cfg(test)]
mod testing;
pub mod tidy;
pub mod tree;
