//! Counts of cells, as the statistics receive them.

use std::ops::Range;

use crate::tidy::ascends;

/// Lines of a sparse matrix, compressed. A line is a cell and `indices` are genes, except while a
/// matrix that is stored gene by gene is being read.
#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    /// Where each line starts in `indices` and `values`, and where the last one ends.
    pub offsets: Vec<usize>,
    /// The position of each entry within its line.
    pub indices: Vec<u32>,
    /// The value of each entry.
    pub values: Vec<f32>,
}

impl Default for Block {
    fn default() -> Self {
        Self { offsets: vec![0], indices: Vec::new(), values: Vec::new() }
    }
}

impl Block {
    /// The non-zero entries of dense lines.
    pub fn from_dense<Line: AsRef<[f32]>>(lines: impl IntoIterator<Item = Line>) -> Self {
        let mut block = Self::default();
        for line in lines {
            block.push((0..).zip(line.as_ref().iter().copied()).filter(|entry| entry.1 != 0.0));
        }
        block
    }

    /// The number of lines.
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Whether there are no lines.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Where a line lies in `indices` and `values`.
    #[inline(always)]
    pub fn span(&self, line: usize) -> Range<usize> {
        self.offsets[line]..self.offsets[line + 1]
    }

    /// One line's indices and values.
    #[inline(always)]
    pub fn line(&self, line: usize) -> (&[u32], &[f32]) {
        (&self.indices[self.span(line)], &self.values[self.span(line)])
    }

    /// Each line's indices and values.
    #[inline(always)]
    pub fn lines(&self) -> impl ExactSizeIterator<Item = (&[u32], &[f32])> {
        (0..self.len()).map(|line| self.line(line))
    }

    /// Appends a line of (index, value) entries.
    pub fn push(&mut self, entries: impl IntoIterator<Item = (u32, f32)>) {
        for (index, value) in entries {
            self.indices.push(index);
            self.values.push(value);
        }
        self.offsets.push(self.indices.len());
    }

    /// Appends a line that is already compressed.
    pub fn push_slices(&mut self, (indices, values): (&[u32], &[f32])) {
        self.indices.extend_from_slice(indices);
        self.values.extend_from_slice(values);
        self.offsets.push(self.indices.len());
    }

    /// Removes every line, and keeps the memory.
    pub fn clear(&mut self) {
        self.offsets.truncate(1);
        self.indices.clear();
        self.values.clear();
    }

    /// The entries whose index has a number other than `u32::MAX`, under that number.
    ///
    /// ```
    /// use cohortde_core::cells::Block;
    /// let block = Block::from_dense([[1.0, 0.0], [2.0, 3.0]]);
    /// assert_eq!(block.renumbered(&[u32::MAX, 0]), Block::from_dense([[0.0], [3.0]]));
    /// ```
    pub fn renumbered(&self, numbers: &[u32]) -> Self {
        let (mut chosen, mut indices, mut values) = (Self::default(), Vec::new(), Vec::new());
        for line in self.lines() {
            indices.resize(indices.len().max(line.0.len()), 0);
            values.resize(indices.len(), 0.0);
            let (indices, values, mut kept) = (&mut indices[..], &mut values[..], 0);
            // Writing every entry and keeping some is quicker than a branch.
            for (&index, &value) in line.0.iter().zip(line.1) {
                let number = numbers[index as usize];
                (indices[kept], values[kept]) = (number, value);
                kept += usize::from(number != u32::MAX);
            }
            chosen.push_slices((&indices[..kept], &values[..kept]));
        }
        chosen
    }

    /// The same entries with lines and indices exchanged; `width` is the length of a line.
    ///
    /// ```
    /// use cohortde_core::cells::Block;
    /// let block = Block::from_dense([[1.0, 0.0], [2.0, 3.0]]);
    /// assert_eq!(block.transposed(2), Block::from_dense([[1.0, 2.0], [0.0, 3.0]]));
    /// ```
    pub fn transposed(&self, width: usize) -> Self {
        let mut out = Self::default();
        self.transpose_into(width, 0.., &mut out);
        out
    }

    /// Does that into the memory of `out`, where the lines become these `indices`.
    pub fn transpose_into(
        &self,
        width: usize,
        indices: impl Iterator<Item = u32> + Clone,
        out: &mut Self,
    ) {
        // Sorted lines are turned a band of indices at a time, which keeps the writes in the cache.
        let is_sorted = self.lines().all(|line| ascends(line.0, width));
        let band = if is_sorted { 1024 } else { width.max(1) };
        out.clear();
        out.indices.reserve(self.indices.len());
        out.values.reserve(self.values.len());
        let mut spans: Vec<_> = self.offsets[..self.len()].iter().map(|&at| at..at).collect();
        let mut next = Vec::new();
        for first in (0..width).step_by(band) {
            next.clear();
            next.resize(band.min(width - first), 0);
            for (span, &end) in spans.iter_mut().zip(&self.offsets[1..]) {
                let mut taken = 0;
                for &index in &self.indices[span.end..end] {
                    let Some(count) = next.get_mut(index as usize - first) else { break };
                    *count += 1;
                    taken += 1;
                }
                *span = span.end..span.end + taken;
            }
            let mut start = out.offsets[first];
            next.iter_mut().for_each(|slot| start += std::mem::replace(slot, start));
            out.indices.resize(start, 0);
            out.values.resize(start, 0.0);
            let (new_indices, new_values, next) =
                (&mut out.indices[..start], &mut out.values[..start], &mut next[..]);
            for (span, new) in spans.iter().zip(indices.clone()) {
                for (&index, &value) in
                    self.indices[span.clone()].iter().zip(&self.values[span.clone()])
                {
                    let slot = &mut next[index as usize - first];
                    (new_indices[*slot], new_values[*slot]) = (new, value);
                    *slot += 1;
                }
            }
            out.offsets.extend_from_slice(next);
        }
    }
}

/// Every cell of one sample and cell type, over a run of genes. Whatever is estimated per sample
/// is estimated from a patch, so it cannot depend on the other samples or on the file's layout.
#[derive(Clone, Copy, Debug)]
pub struct Patch<'a> {
    /// A line per cell. Values are positive whole numbers; indices are below `genes`, in any
    /// order, and none repeats within a line.
    pub counts: &'a Block,
    /// The number of genes.
    pub genes: usize,
    /// Each cell's depth, which is positive.
    pub depths: &'a [f64],
}
