//! Each file format as a [`Source`] of counts and columns, and the writers. No statistics.

mod anndata;
mod error;
mod frame;
pub mod limits;
mod matrix;
mod memory;
mod numbers;
mod open;
mod source;
mod staged;
mod store;
pub mod summary;
mod table;
mod tenx;
#[cfg(test)]
mod tests;
mod text;

pub use anndata::write::Writer;
pub use error::{Error, Result};
pub use frame::{Column, Frame, Table};
pub use matrix::Shape;
pub use memory::{Borrowed, Compressed};
pub use numbers::Numbers;
pub use open::open;
pub use source::{Layout, Matrix, Reader, Source};
pub use staged::Staged;
pub use store::hdf5::write::Number;
pub use table::counts::{Counts, holds_sums, read_counts};
pub use table::read_table;
