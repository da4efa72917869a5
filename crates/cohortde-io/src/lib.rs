//! Each file format as a [`Source`] of counts and columns, and the writers. No statistics.

mod error;
mod frame;
mod source;

pub use error::{Error, Result};
pub use frame::{Column, Frame, Table};
pub use source::{Layout, Matrix, Reader, Source};
