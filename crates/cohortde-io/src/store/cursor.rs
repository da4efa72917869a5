//! One thread's reads of an array of numbers.

use std::ops::Range;

use bytemuck::Pod;

use super::Array;
use crate::Result;
use crate::numbers::{Buffer, Dtype, Numbers};

/// Bytes that are read at once: few enough to stay in the processor's cache between being cleared,
/// filled and converted.
const PIECE: u64 = 1 << 18;

/// The most decoded bytes that a cursor keeps. Beyond it, chunks are decoded more than once.
const WINDOW: u64 = 1 << 28;

/// Reads rows in pieces. It keeps the last compressed chunk that it decoded, so that consecutive
/// reads decode each chunk once.
pub struct Cursor<'a> {
    array: &'a dyn Array,
    dtype: Dtype,
    row_bytes: u64,
    /// The rows of one piece.
    step: u64,
    compressed: bool,
    /// The rows that `buffer` holds.
    held: Range<u64>,
    buffer: Buffer,
}

impl<'a> Cursor<'a> {
    pub fn new(array: &'a dyn Array) -> Result<Self> {
        let header = array.header();
        let dtype = header.dtype()?;
        let row_bytes = header.width().saturating_mul(dtype.size() as u64).max(1);
        let compressed = header.grain > 1;
        let step =
            if compressed { header.grain.min(WINDOW / row_bytes) } else { PIECE / row_bytes };
        let (step, buffer) = (step.max(1), Buffer::default());
        Ok(Self { array, dtype, row_bytes, step, compressed, held: 0..0, buffer })
    }

    /// Passes the numbers of `rows` to `take`, some whole rows at a time.
    pub fn each(&mut self, rows: Range<u64>, mut take: impl FnMut(Numbers)) -> Result<()> {
        self.pieces(rows).try_for_each(|piece| self.fetch(piece).map(&mut take))
    }

    /// Appends the values of a sparse matrix.
    pub fn append_values(&mut self, rows: Range<u64>, values: &mut Vec<f32>) -> Result<()> {
        match self.dtype {
            Dtype::F32 => self.append_stored(rows, values),
            _ => self.each(rows, |numbers| numbers.append_values(values)),
        }
    }

    /// Appends the indices of a sparse matrix. A negative `i32` comes out as 2^31 or more.
    pub fn append_indices(&mut self, rows: Range<u64>, indices: &mut Vec<u32>) -> Result<()> {
        match self.dtype {
            Dtype::I32 | Dtype::U32 => self.append_stored(rows, indices),
            _ => self.each(rows, |numbers| numbers.append_indices(indices)),
        }
    }

    /// Appends numbers that are stored as `T`, straight from the file where that is possible.
    fn append_stored<T: Pod>(&mut self, rows: Range<u64>, out: &mut Vec<T>) -> Result<()> {
        for piece in self.pieces(rows) {
            let length = piece.end - piece.start;
            if self.compressed && length < self.step {
                out.extend_from_slice(bytemuck::cast_slice(self.bytes(piece)?));
            } else {
                let start = out.len();
                out.resize(
                    start + (length * self.row_bytes) as usize / size_of::<T>(),
                    T::zeroed(),
                );
                self.array.read(piece, bytemuck::cast_slice_mut(&mut out[start..]))?;
            }
        }
        Ok(())
    }

    /// Splits rows at the multiples of `step`, which for a compressed array are the chunks' edges.
    fn pieces(&self, rows: Range<u64>) -> impl Iterator<Item = Range<u64>> + use<> {
        let step = self.step;
        let piece = move |n: u64| (n * step).max(rows.start)..((n + 1) * step).min(rows.end);
        (rows.start / step..rows.end.div_ceil(step)).map(piece).filter(|piece| !piece.is_empty())
    }

    fn fetch(&mut self, piece: Range<u64>) -> Result<Numbers<'_>> {
        let dtype = self.dtype;
        Ok(dtype.view(self.bytes(piece)?))
    }

    fn bytes(&mut self, piece: Range<u64>) -> Result<&[u8]> {
        let bytes = |rows: u64| (rows * self.row_bytes) as usize;
        if piece.start < self.held.start || piece.end > self.held.end {
            let start = piece.start - piece.start % self.step;
            let chunk = start..(start + self.step).min(self.array.header().rows());
            let rows = if self.compressed { chunk } else { piece.clone() };
            self.held = 0..0;
            self.array.read(rows.clone(), self.buffer.room(bytes(rows.end - rows.start)))?;
            self.held = rows;
        }
        let first = self.held.start;
        Ok(&self.buffer.bytes()[bytes(piece.start - first)..bytes(piece.end - first)])
    }
}
