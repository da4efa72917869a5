//! What every input offers, whether it is a file or an object in memory.

use std::ops::Range;

use cohortde_core::cells::Block;

use crate::{Frame, Result};

/// Cells with their columns, and one or more matrices of cells by genes.
pub trait Source: Send + Sync {
    /// What messages call this input.
    fn name(&self) -> &str;

    /// A row per cell.
    fn cells(&self) -> &dyn Frame;

    /// The matrices by name: `X`, then the layers, then `raw`, as far as they exist.
    fn matrices(&self) -> Vec<String>;

    /// A row per gene of the named matrix, indexed by gene identifier.
    fn genes(&self, matrix: &str) -> Result<&dyn Frame>;

    /// Opens the named matrix, whose shape agrees with [`Self::cells`] and [`Self::genes`].
    fn matrix(&self, name: &str) -> Result<Box<dyn Matrix + '_>>;
}

/// What a line of a matrix is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// A cell's entries lie together.
    ByCell,
    /// A gene's entries lie together.
    ByGene,
}

/// A matrix that is read some lines at a time.
pub trait Matrix: Send + Sync {
    /// What a line is.
    fn layout(&self) -> Layout;

    /// The entries stored before each line, and in all: one more value than lines, ascending.
    /// Reads are planned from these, so an estimate will do.
    fn offsets(&self) -> &[u64];

    /// How many neighbouring entries a read decodes in order to get one: a compressed chunk's
    /// length, or 1 where any entry can be reached directly.
    fn grain(&self) -> u64;

    /// Whether each read goes to a file, so that many short ones cost more than one long one.
    fn is_in_file(&self) -> bool {
        false
    }

    /// A handle for one thread.
    fn reader(&self) -> Result<Box<dyn Reader + '_>>;
}

/// Reads lines of a [`Matrix`].
pub trait Reader: Send {
    /// Appends these lines to `block`, as stored: the caller checks that the values are counts and
    /// the indices in range and distinct. An index that does not fit is given as 2^31 or more.
    fn read(&mut self, lines: Range<usize>, block: &mut Block) -> Result<()>;
}
