//! A matrix whose blocks of lines are computed on demand, as those of a Dask array are.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use cohortde_core::cells::Block;
use cohortde_io::{Error, Layout, Matrix, Reader, Result};

/// The blocks that are kept beside those being read, since the next read mostly starts in the
/// block where another ended.
const KEPT: usize = 4;

/// A block, or why it could not be computed.
type Outcome = std::result::Result<Block, String>;
/// Threads that want the same block wait for the one that computes it.
type Slot = Arc<OnceLock<Outcome>>;

/// A matrix in blocks of cells, or of genes.
pub struct Blocks<'a> {
    name: String,
    layout: Layout,
    /// Each block's first line, and the number of lines.
    starts: Vec<usize>,
    offsets: Vec<u64>,
    compute: Box<dyn Fn(usize) -> Outcome + Send + Sync + 'a>,
    /// By number, the last used first.
    recent: Mutex<VecDeque<(usize, Slot)>>,
}

impl<'a> Blocks<'a> {
    /// Blocks of these `sizes` in lines, with about `per_line` entries in a line. Messages call the
    /// matrix `name`, and `compute` gives the block of a number.
    pub fn new(
        name: &str,
        (layout, sizes, per_line): (Layout, &[usize], u64),
        compute: impl Fn(usize) -> Outcome + Send + Sync + 'a,
    ) -> Self {
        let mut starts = vec![0];
        sizes.iter().enumerate().for_each(|(at, size)| starts.push(starts[at] + size));
        let offsets = (0..=starts[sizes.len()] as u64).map(|line| line * per_line.max(1)).collect();
        let (compute, recent) = (Box::new(compute), Mutex::default());
        Self { name: name.into(), layout, starts, offsets, compute, recent }
    }

    fn slot(&self, number: usize) -> Slot {
        let mut recent = self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        let known = recent.iter().position(|kept| kept.0 == number);
        let slot = known.and_then(|at| recent.remove(at)).unwrap_or_default().1;
        recent.push_front((number, slot.clone()));
        recent.truncate(KEPT);
        slot
    }
}

impl Matrix for &Blocks<'_> {
    fn layout(&self) -> Layout {
        self.layout
    }

    fn offsets(&self) -> &[u64] {
        &self.offsets
    }

    fn grain(&self) -> u64 {
        let entries = |lines: &[usize]| self.offsets[lines[1]] - self.offsets[lines[0]];
        self.starts.windows(2).map(entries).fold(1, u64::max)
    }

    fn reader(&self) -> Result<Box<dyn Reader + '_>> {
        Ok(Box::new(Cursor { blocks: self, open: None }))
    }
}

struct Cursor<'a> {
    blocks: &'a Blocks<'a>,
    open: Option<(usize, Slot)>,
}

impl Reader for Cursor<'_> {
    fn read(&mut self, lines: Range<usize>, out: &mut Block) -> Result<()> {
        let Blocks { name, starts, compute, .. } = self.blocks;
        for line in lines {
            let number = starts.partition_point(|&start| start <= line) - 1;
            self.open.take_if(|open| open.0 != number);
            let (_, slot) = self.open.get_or_insert_with(|| (number, self.blocks.slot(number)));
            let problem = match slot.get_or_init(|| compute(number)) {
                Ok(block) if block.len() == starts[number + 1] - starts[number] => {
                    out.push_slices(block.line(line - starts[number]));
                    continue;
                }
                Ok(_) => "it does not have the stated size",
                Err(problem) => problem,
            };
            return Err(Error::content(name, format!("block {number} cannot be read: {problem}")));
        }
        Ok(())
    }
}

#[test]
fn reads_cross_blocks_and_compute_each_once() {
    let rows = [[1.0, 0.0], [0.0, 2.0], [3.0, 4.0], [0.0, 0.0], [5.0, 0.0]];
    let computed = Mutex::new(Vec::new());
    let blocks = Blocks::new("counts", (Layout::ByCell, &[2, 0, 3], 1), |number| {
        computed.lock().unwrap().push(number);
        Ok(Block::from_dense(if number == 0 { &rows[..2] } else { &rows[2..] }))
    });
    let mut block = Block::default();
    for lines in [0..3, 3..5] {
        (&blocks).reader().unwrap().read(lines, &mut block).unwrap();
    }
    assert_eq!(block, Block::from_dense(rows));
    assert_eq!(*computed.lock().unwrap(), [0, 2]);
}
