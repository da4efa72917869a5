//! Counts of cells, as the statistics receive them.

use std::ops::Range;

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

    /// The same entries with lines and indices exchanged; `width` is the length of a line.
    ///
    /// ```
    /// use cohortde_core::cells::Block;
    /// let block = Block::from_dense([[1.0, 0.0], [2.0, 3.0]]);
    /// assert_eq!(block.transposed(2), Block::from_dense([[1.0, 2.0], [0.0, 3.0]]));
    /// ```
    pub fn transposed(&self, width: usize) -> Self {
        let mut offsets = vec![0; width + 1];
        self.indices.iter().for_each(|&index| offsets[index as usize + 1] += 1);
        (0..width).for_each(|index| offsets[index + 1] += offsets[index]);
        let mut next = offsets.clone();
        let (mut indices, mut values) = (vec![0; self.values.len()], vec![0.0; self.values.len()]);
        for (line, (positions, entries)) in (0..).zip(self.lines()) {
            for (&position, &value) in positions.iter().zip(entries) {
                let slot = &mut next[position as usize];
                (indices[*slot], values[*slot]) = (line, value);
                *slot += 1;
            }
        }
        Self { offsets, indices, values }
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
