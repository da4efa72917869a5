//! Sparse and dense matrices over the arrays of a store.

use std::ops::Range;

use cohortde_core::cells::Block;

use crate::store::cursor::Cursor;
use crate::store::{Array, Store};
use crate::{Layout, Matrix, Reader, Result, limits};

/// The size of a matrix, and which way it is stored.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// The number of cells.
    pub cells: usize,
    /// The number of genes.
    pub genes: usize,
    /// What a line is.
    pub layout: Layout,
}

impl Shape {
    /// The number of lines, and the length of one.
    pub(crate) fn lines(self) -> (usize, usize) {
        match self.layout {
            Layout::ByCell => (self.cells, self.genes),
            Layout::ByGene => (self.genes, self.cells),
        }
    }

    /// The offsets of a dense matrix.
    pub(crate) fn dense_offsets(self) -> Vec<u64> {
        let (lines, width) = self.lines();
        (0..=lines as u64).map(|line| line * width as u64).collect()
    }

    /// Checks the offsets of a sparse matrix that has `entries` indices and values.
    pub(crate) fn sparse_offsets(
        self,
        offsets: Vec<i64>,
        entries: [u64; 2],
    ) -> std::result::Result<Vec<u64>, String> {
        let ((lines, width), [indices, values]) = (self.lines(), entries);
        let line = if self.layout == Layout::ByCell { "cell" } else { "gene" };
        limits::check(values, limits::ENTRIES, "entries")?;
        if indices != values {
            return Err(format!("it has {indices} indices for {values} values"));
        }
        if offsets.len() != lines + 1 {
            return Err(format!("it has {} offsets for {lines} {line}s", offsets.len()));
        }
        if offsets[0] != 0 {
            return Err(format!("its offsets start at {}, not at 0", offsets[0]));
        }
        for (number, pair) in (1_u64..).zip(offsets.windows(2)) {
            let problem = match pair[1] {
                end if end < pair[0] => "run backwards",
                end if end as u64 > values => "run past the data",
                end if (end - pair[0]) as u64 > width as u64 => {
                    "span more entries than there can be"
                }
                _ => continue,
            };
            return Err(format!("its offsets {problem} at {line} {number}"));
        }
        Ok(offsets.into_iter().map(|offset| offset as u64).collect())
    }
}

/// Appends to a block the ends of some lines, and returns their entries for the caller to append.
pub(crate) fn append_offsets(
    offsets: &[u64],
    lines: Range<usize>,
    block: &mut Block,
) -> Range<u64> {
    let (entries, held) = (offsets[lines.start]..offsets[lines.end], block.values.len());
    let ends = &offsets[lines.start + 1..lines.end + 1];
    block.offsets.extend(ends.iter().map(|end| held + (end - entries.start) as usize));
    entries
}

/// A matrix in a store.
pub(crate) struct Stored {
    shape: Shape,
    offsets: Vec<u64>,
    values: Box<dyn Array>,
    /// A dense matrix has none.
    indices: Option<Box<dyn Array>>,
}

impl Stored {
    /// Opens a group of `data`, `indices` and `indptr`.
    pub fn sparse(store: &dyn Store, path: &str, shape: Shape) -> Result<Self> {
        let mut indices = store.array(&format!("{path}/indices"))?;
        let mut values = store.array(&format!("{path}/data"))?;
        values.forbid_gaps();
        if shape.lines().1 > 1 {
            indices.forbid_gaps();
        }
        let headers = [indices.header(), values.header()];
        if let Some(header) = headers.iter().find(|header| header.shape.len() != 1) {
            return Err(header.place.damaged("it should have one dimension"));
        }
        let offsets = store.integers(&format!("{path}/indptr"))?;
        let offsets = shape.sparse_offsets(offsets, headers.map(|header| header.rows()));
        let offsets = offsets.map_err(|problem| store.place(path).damaged(problem))?;
        Ok(Self { shape, offsets, values, indices: Some(indices) })
    }

    /// Takes an array that has a row per line.
    pub fn dense(values: Box<dyn Array>, shape: Shape) -> Self {
        Self { shape, offsets: shape.dense_offsets(), values, indices: None }
    }
}

impl Matrix for Stored {
    fn layout(&self) -> Layout {
        self.shape.layout
    }

    fn offsets(&self) -> &[u64] {
        &self.offsets
    }

    fn grain(&self) -> u64 {
        let values = self.values.header();
        match &self.indices {
            Some(indices) => values.grain.max(indices.header().grain),
            None if values.grain > 1 => values.grain.saturating_mul(values.width()).max(1),
            None => 1,
        }
    }

    fn is_in_file(&self) -> bool {
        true
    }

    fn reader(&self) -> Result<Box<dyn Reader + '_>> {
        let indices = self.indices.as_deref().map(Cursor::new).transpose()?;
        Ok(Box::new(Cursors { matrix: self, values: Cursor::new(&*self.values)?, indices }))
    }
}

struct Cursors<'a> {
    matrix: &'a Stored,
    values: Cursor<'a>,
    indices: Option<Cursor<'a>>,
}

impl Reader for Cursors<'_> {
    fn read(&mut self, lines: Range<usize>, block: &mut Block) -> Result<()> {
        let (_, width) = self.matrix.shape.lines();
        if self.indices.is_none() && width > 0 {
            let rows = lines.start as u64..lines.end as u64;
            return self.values.each(rows, |numbers| numbers.append_dense(width, block));
        }
        let entries = append_offsets(&self.matrix.offsets, lines, block);
        if let Some(indices) = &mut self.indices {
            indices.append_indices(entries.clone(), &mut block.indices)?;
        }
        self.values.append_values(entries, &mut block.values)
    }
}
