//! The lines of a Matrix Market file, and the cells that they add up to.

use cohortde_core::cells::Block;

/// Takes the next line: a row and a column from 1 with their value, or nothing.
#[inline(always)]
pub fn next(rest: &mut &[u8]) -> Result<Option<Entry>, &'static str> {
    plain_entry(rest).map_or_else(|| any_entry(rest), |entry| Ok(Some(entry)))
}

pub type Entry = ([u32; 2], f32);

/// Takes a line of three short whole numbers with single spaces, as nearly all are.
#[inline(always)]
fn plain_entry(rest: &mut &[u8]) -> Option<Entry> {
    let mut at = 0;
    let mut number = |end: u8| {
        let (start, mut number) = (at, 0_u32);
        while let digit @ 0..=9 = rest.get(at)?.wrapping_sub(b'0') {
            number = number.wrapping_mul(10).wrapping_add(digit.into());
            at += 1;
        }
        at += 1;
        (rest[at - 1] == end && (2..=10).contains(&(at - start))).then_some(number)
    };
    let entry = ([number(b' ')?, number(b' ')?], number(b'\n')? as f32);
    *rest = &rest[at..];
    Some(entry)
}

/// Takes any line, which has no entry if it is blank or a comment.
fn any_entry(rest: &mut &[u8]) -> Result<Option<Entry>, &'static str> {
    let end = rest.iter().position(|&byte| byte == b'\n').map_or(rest.len(), |at| at + 1);
    let line;
    (line, *rest) = rest.split_at(end);
    if matches!(line.trim_ascii(), [] | [b'%', ..]) {
        return Ok(None);
    }
    let parse = || {
        let mut words = str::from_utf8(line).ok()?.split_ascii_whitespace();
        let position = [words.next()?.parse().ok()?, words.next()?.parse().ok()?];
        Some((position, words.next()?.parse().ok()?)).filter(|_| words.next().is_none())
    };
    parse().map(Some).ok_or("is not a row, a column and a value")
}

/// Collects entries in any order.
pub struct Collector {
    /// Its offsets hold each cell's number of entries, until the end.
    block: Block,
    /// Each entry's cell, once they have come out of order. Until then the counts tell.
    cells: Option<Vec<u32>>,
    last: u32,
}

impl Collector {
    /// For this many cells, with room for this many entries.
    pub fn new(cells: usize, room: usize) -> Self {
        let (indices, values) = (Vec::with_capacity(room), Vec::with_capacity(room));
        Self { block: Block { offsets: vec![0; cells + 1], indices, values }, cells: None, last: 0 }
    }

    /// The entries so far.
    pub fn len(&self) -> u64 {
        self.block.values.len() as u64
    }

    #[inline(always)]
    pub fn push(&mut self, cell: u32, gene: u32, value: f32) {
        if cell < self.last && self.cells.is_none() {
            let counts = (0..).zip(&self.block.offsets[1..]);
            self.cells =
                Some(counts.flat_map(|(cell, &count)| std::iter::repeat_n(cell, count)).collect());
        }
        self.cells.iter_mut().for_each(|cells| cells.push(cell));
        self.last = cell;
        self.block.offsets[cell as usize + 1] += 1;
        self.block.indices.push(gene);
        self.block.values.push(value);
    }

    /// A line per cell.
    pub fn finish(self) -> Block {
        let Self { mut block, cells, .. } = self;
        (0..block.len()).for_each(|cell| block.offsets[cell + 1] += block.offsets[cell]);
        if let Some(cells) = cells {
            block.indices = scattered(&block.indices, &cells, &block.offsets);
            block.values = scattered(&block.values, &cells, &block.offsets);
        }
        block
    }
}

fn scattered<T: Copy + Default>(entries: &[T], cells: &[u32], offsets: &[usize]) -> Vec<T> {
    let (mut ordered, mut next) = (vec![T::default(); entries.len()], offsets.to_vec());
    for (&entry, &cell) in entries.iter().zip(cells) {
        ordered[next[cell as usize]] = entry;
        next[cell as usize] += 1;
    }
    ordered
}
