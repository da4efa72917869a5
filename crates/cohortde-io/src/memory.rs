//! A matrix over slices that the caller owns, such as the arrays of Python or R.

use std::ops::Range;

use cohortde_core::cells::Block;

use crate::matrix::append_offsets;
use crate::{Error, Layout, Matrix, Numbers, Reader, Result, Shape};

/// A matrix that borrows its indices and values.
///
/// ```
/// use cohortde_core::cells::Block;
/// use cohortde_io::{Borrowed, Layout, Matrix, Shape};
///
/// let shape = Shape { cells: 2, genes: 3, layout: Layout::ByCell };
/// let matrix = Borrowed::dense("counts", shape, [0, 4, 0, 1, 0, 2][..].into())?;
/// let mut block = Block::default();
/// matrix.reader()?.read(1..2, &mut block)?;
/// assert_eq!(block, Block::from_dense([[1.0, 0.0, 2.0]]));
/// # Ok::<(), cohortde_io::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Borrowed<'a> {
    shape: Shape,
    offsets: Vec<u64>,
    values: Numbers<'a>,
    /// A dense matrix has none.
    indices: Option<Numbers<'a>>,
}

/// The three arrays of a compressed sparse matrix.
#[derive(Clone, Copy, Debug)]
pub struct Compressed<'a> {
    /// Where each line starts, and where the last one ends: SciPy's `indptr`, R's `p`.
    pub offsets: Numbers<'a>,
    /// Each entry's position within its line, from 0.
    pub indices: Numbers<'a>,
    /// Each entry's value.
    pub values: Numbers<'a>,
}

impl<'a> Borrowed<'a> {
    /// A sparse matrix, which messages call `name`.
    pub fn sparse(name: &str, shape: Shape, arrays: Compressed<'a>) -> Result<Self> {
        let Compressed { offsets, indices, values } = arrays;
        let offsets = offsets.integers().ok_or_else(|| "its offsets are not whole".to_owned());
        let entries = [indices.len() as u64, values.len() as u64];
        let offsets = offsets.and_then(|offsets| shape.sparse_offsets(offsets, entries));
        let offsets = offsets.map_err(|problem| invalid(name, problem))?;
        Ok(Self { shape, offsets, values, indices: Some(indices) })
    }

    /// A dense matrix, line after line, which messages call `name`.
    pub fn dense(name: &str, shape: Shape, values: Numbers<'a>) -> Result<Self> {
        let (Shape { cells, genes, .. }, len) = (shape, values.len());
        if cells.checked_mul(genes) != Some(len) {
            return Err(invalid(name, format!("{len} values for {cells} cells by {genes} genes")));
        }
        Ok(Self { shape, offsets: shape.dense_offsets(), values, indices: None })
    }
}

fn invalid(name: &str, problem: String) -> Error {
    Error::content(name, format!("the matrix is not valid: {problem}"))
}

impl Matrix for Borrowed<'_> {
    fn layout(&self) -> Layout {
        self.shape.layout
    }

    fn offsets(&self) -> &[u64] {
        &self.offsets
    }

    fn grain(&self) -> u64 {
        1
    }

    fn reader(&self) -> Result<Box<dyn Reader + '_>> {
        Ok(Box::new(self))
    }
}

impl Reader for &Borrowed<'_> {
    fn read(&mut self, lines: Range<usize>, block: &mut Block) -> Result<()> {
        let entries = self.offsets[lines.start] as usize..self.offsets[lines.end] as usize;
        let (values, (_, width)) = (self.values.slice(entries.clone()), self.shape.lines());
        if self.indices.is_none() && width > 0 {
            values.append_dense(width, block);
            return Ok(());
        }
        append_offsets(&self.offsets, lines, block);
        if let Some(indices) = self.indices {
            indices.slice(entries).append_indices(&mut block.indices);
        }
        values.append_values(&mut block.values);
        Ok(())
    }
}
