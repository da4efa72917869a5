//! Some cells and genes of a matrix, read in place: what a view of an AnnData is.

use std::ops::Range;

use cohortde_core::cells::Block;
use cohortde_io::{Layout, Matrix, Reader, Result};

/// Positions in a stored matrix, in any order and with repeats; `None` is all of them.
#[derive(Clone, Debug, Default)]
pub struct Picks {
    /// Of cells.
    pub cells: Option<Vec<usize>>,
    /// Of genes.
    pub genes: Option<Vec<usize>>,
}

impl Picks {
    pub(crate) fn is_all(&self) -> bool {
        self.cells.is_none() && self.genes.is_none()
    }

    /// The cells and genes that they take from a matrix of this size, if they lie within it.
    pub(crate) fn size(&self, [cells, genes]: [usize; 2]) -> Option<[usize; 2]> {
        let count = |picks: &Option<Vec<usize>>, all: usize| match picks {
            Some(picks) => picks.iter().all(|&at| at < all).then_some(picks.len()),
            None => Some(all),
        };
        Some([count(&self.cells, cells)?, count(&self.genes, genes)?])
    }
}

pub(crate) struct Subset<'a> {
    stored: Box<dyn Matrix + 'a>,
    /// The stored line of each line.
    lines: Vec<usize>,
    offsets: Vec<u64>,
    /// The new indices of each stored index, unless they stay.
    indices: Option<Vec<Vec<u32>>>,
}

impl<'a> Subset<'a> {
    /// The picks must lie within the stored cells and genes.
    pub fn new(stored: Box<dyn Matrix + 'a>, [cells, genes]: [usize; 2], picks: &Picks) -> Self {
        let (lines, count, within, width) = match stored.layout() {
            Layout::ByCell => (&picks.cells, cells, &picks.genes, genes),
            Layout::ByGene => (&picks.genes, genes, &picks.cells, cells),
        };
        let lines = lines.clone().unwrap_or_else(|| (0..count).collect());
        let (all, mut offsets) = (stored.offsets(), vec![0]);
        for (at, &line) in lines.iter().enumerate() {
            offsets.push(offsets[at] + all[line + 1] - all[line]);
        }
        let indices = within.as_ref().map(|within| {
            let mut indices = vec![Vec::new(); width];
            (0..).zip(within).for_each(|(new, &old)| indices[old].push(new));
            indices
        });
        Self { stored, lines, offsets, indices }
    }
}

impl Matrix for Subset<'_> {
    fn layout(&self) -> Layout {
        self.stored.layout()
    }

    fn offsets(&self) -> &[u64] {
        &self.offsets
    }

    fn grain(&self) -> u64 {
        self.stored.grain()
    }

    fn is_in_file(&self) -> bool {
        self.stored.is_in_file()
    }

    fn reader(&self) -> Result<Box<dyn Reader + '_>> {
        let (stored, unpicked) = (self.stored.reader()?, Block::default());
        Ok(Box::new(Picker { subset: self, stored, unpicked }))
    }
}

struct Picker<'a> {
    subset: &'a Subset<'a>,
    stored: Box<dyn Reader + 'a>,
    unpicked: Block,
}

impl Reader for Picker<'_> {
    fn read(&mut self, lines: Range<usize>, block: &mut Block) -> Result<()> {
        for run in self.subset.lines[lines].chunk_by(|&line, &next| next == line + 1) {
            let run = run[0]..run[0] + run.len();
            let Some(new) = &self.subset.indices else {
                self.stored.read(run, block)?;
                continue;
            };
            self.unpicked.clear();
            self.stored.read(run, &mut self.unpicked)?;
            for (indices, values) in self.unpicked.lines() {
                block.push(indices.iter().zip(values).flat_map(|(&old, &value)| {
                    // An index out of range stays so, for the pass over the cells to refuse.
                    let new = new.get(old as usize).map_or(&[u32::MAX][..], Vec::as_slice);
                    new.iter().map(move |&index| (index, value))
                }));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use cohortde_io::{Borrowed, Shape};
    use proptest::collection::vec;
    use proptest::option::of;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_subset_is_the_indexed_matrix(
            values in vec(0_u8..3, 20),
            cells in of(vec(0_usize..4, 0..7)),
            genes in of(vec(0_usize..5, 0..7)),
            layout in prop_oneof![Just(Layout::ByCell), Just(Layout::ByGene)],
        ) {
            let shape = Shape { cells: 4, genes: 5, layout };
            let stored = Borrowed::dense("counts", shape, values[..].into()).unwrap();
            let picks = Picks { cells: cells.clone(), genes: genes.clone() };
            let subset = Subset::new(Box::new(stored), [4, 5], &picks);
            let (cells, genes) = (cells.unwrap_or((0..4).collect()), genes.unwrap_or((0..5).collect()));
            let (lines, within, width) =
                if layout == Layout::ByCell { (cells, genes, 5) } else { (genes, cells, 4) };

            let mut block = Block::default();
            subset.reader().unwrap().read(0..lines.len(), &mut block).unwrap();
            prop_assert_eq!(block.len(), lines.len());
            for (line, (indices, read)) in lines.iter().zip(block.lines()) {
                let mut dense = vec![0; within.len()];
                indices.iter().zip(read).for_each(|(&at, &value)| dense[at as usize] += value as u8);
                let expected: Vec<_> = within.iter().map(|at| values[line * width + at]).collect();
                prop_assert_eq!(dense, expected);
            }
        }
    }
}
