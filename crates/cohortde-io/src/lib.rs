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
mod store;

pub use error::{Error, Result};
pub use frame::{Column, Frame, Table};
pub use matrix::Shape;
pub use memory::{Borrowed, Compressed};
pub use numbers::Numbers;
pub use open::open;
pub use source::{Layout, Matrix, Reader, Source};
