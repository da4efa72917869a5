//! Turns a large block of genes into a block of cells.

use crate::cells::Block;

/// Neighbouring new lines that share a bucket. Their number takes the top 8 bits of an entry.
const BUCKET: usize = 256;

/// Working memory for [`Turner::turn`].
#[derive(Debug, Default)]
pub struct Turner {
    /// Each holds a line within its bucket (8 bits), an index (24) and a value (32).
    entries: Vec<u64>,
}

impl Turner {
    /// Does what [`Block::transposed`] does, in place: index `i` becomes line `lines[i]`, and line
    /// `k` becomes index `indices[k]`. `lines` is a permutation, and `indices` are below 2²⁴.
    ///
    /// Writing each entry straight to its line would miss the cache every time. So the entries are
    /// first dealt into buckets, which are few, and then each bucket is sorted within the cache.
    ///
    /// ```
    /// use cohortde_core::{cells::Block, turn::Turner};
    /// let genes = (0..3).map(|gene| (0..700).map(|cell| (cell * gene % 5) as f32).collect::<Vec<_>>());
    /// let mut block = Block::from_dense(genes);
    /// let want = block.transposed(700);
    /// Turner::default().turn(&mut block, &Vec::from_iter((0..700).rev()), &[0, 1, 2]);
    /// assert!((0..700).all(|cell| block.line(699 - cell) == want.line(cell)));
    /// ```
    pub fn turn(&mut self, block: &mut Block, lines: &[u32], indices: &[u32]) {
        let mut next = vec![0; lines.len().div_ceil(BUCKET)];
        block.indices.iter().for_each(|&old| next[lines[old as usize] as usize / BUCKET] += 1);
        to_starts(&mut next, 0);
        self.entries.resize(self.entries.len().max(block.values.len()), 0);
        for ((olds, values), &index) in block.lines().zip(indices) {
            for (&old, value) in olds.iter().zip(values) {
                let line = lines[old as usize];
                let place = &mut next[line as usize / BUCKET];
                let tag = u64::from(line << 24 | index);
                self.entries[*place] = tag << 32 | u64::from(value.to_bits());
                *place += 1;
            }
        }

        block.offsets.truncate(1);
        let mut start = 0;
        for end in next {
            let (entries, mut next) = (&self.entries[start..end], [0; BUCKET]);
            entries.iter().for_each(|entry| next[(entry >> 56) as usize] += 1);
            to_starts(&mut next, start);
            for entry in entries {
                let place = &mut next[(entry >> 56) as usize];
                block.indices[*place] = (entry >> 32) as u32 & 0xff_ffff;
                block.values[*place] = f32::from_bits(*entry as u32);
                *place += 1;
            }
            block.offsets.extend(next);
            start = end;
        }
        block.offsets.truncate(lines.len() + 1);
    }
}

/// Replaces the sizes of consecutive runs by where they start.
fn to_starts(sizes: &mut [usize], mut start: usize) {
    for size in sizes {
        start += std::mem::replace(size, start);
    }
}
