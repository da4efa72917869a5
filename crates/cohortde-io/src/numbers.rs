//! Numbers as they are stored, and their conversion to counts, indices and columns.

use std::ops::Range;

use bytemuck::cast_slice;
use cohortde_core::cells::Block;

use crate::Column;

macro_rules! numbers {
    ($($variant:ident $type:ty),*) => {
        /// A borrowed slice of any of the usual numeric types. `From` makes one from a slice.
        #[derive(Clone, Copy, Debug)]
        pub enum Numbers<'a> {
            $(#[doc = stringify!($type)] $variant(&'a [$type])),*
        }

        /// The type of stored numbers.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Dtype {
            $($variant),*
        }

        impl Dtype {
            pub fn size(self) -> usize {
                match self {
                    $(Self::$variant => size_of::<$type>()),*
                }
            }

            /// Reads aligned bytes as this type.
            pub fn view(self, bytes: &[u8]) -> Numbers<'_> {
                match self {
                    $(Self::$variant => Numbers::$variant(cast_slice(bytes))),*
                }
            }
        }

        impl Numbers<'_> {
            pub(crate) fn slice(self, range: Range<usize>) -> Self {
                match self {
                    $(Self::$variant(numbers) => Self::$variant(&numbers[range])),*
                }
            }
        }

        $(impl<'a> From<&'a [$type]> for Numbers<'a> {
            fn from(numbers: &'a [$type]) -> Self {
                Self::$variant(numbers)
            }
        })*

        /// Evaluates an expression for whichever slice a [`Numbers`] holds.
        macro_rules! each {
            ($numbers:expr, $slice:ident => $body:expr) => {
                match $numbers {
                    $(Numbers::$variant($slice) => $body),*
                }
            };
        }
    };
}

numbers!(U8 u8, U16 u16, U32 u32, U64 u64, I8 i8, I16 i16, I32 i32, I64 i64, F32 f32, F64 f64);

impl Dtype {
    pub fn integer(size: usize, signed: bool) -> Option<Self> {
        let unsigned = [Self::U8, Self::U16, Self::U32, Self::U64];
        let types = if signed { [Self::I8, Self::I16, Self::I32, Self::I64] } else { unsigned };
        types.into_iter().find(|dtype| dtype.size() == size)
    }

    pub fn float(size: usize) -> Option<Self> {
        [Self::F32, Self::F64].into_iter().find(|dtype| dtype.size() == size)
    }
}

// Each cast is needless for one of the types that it is expanded for.
#[allow(clippy::unnecessary_cast)]
impl Numbers<'_> {
    pub(crate) fn len(self) -> usize {
        each!(self, numbers => numbers.len())
    }

    /// Appends the nearest `f32`s. An integer that this rounds is above the largest valid count.
    pub(crate) fn append_values(self, values: &mut Vec<f32>) {
        each!(self, numbers => values.extend(numbers.iter().map(|&x| x as f32)));
    }

    /// Appends indices, with `u32::MAX` for what is negative, fractional or too large.
    pub(crate) fn append_indices(self, indices: &mut Vec<u32>) {
        let whole = |x: f64| if f64::from(x as u32) == x { x as u32 } else { u32::MAX };
        match self {
            Self::F32(numbers) => indices.extend(numbers.iter().map(|&x| whole(x.into()))),
            Self::F64(numbers) => indices.extend(numbers.iter().map(|&x| whole(x))),
            _ => each!(self, numbers => indices.extend(
                numbers.iter().map(|&x| (x as i64 as u64).min(u32::MAX.into()) as u32)
            )),
        }
    }

    /// Appends the non-zero entries of dense lines of `width` numbers.
    pub(crate) fn append_dense(self, width: usize, block: &mut Block) {
        // Every entry is written and only a non-zero one is kept, since a branch would be
        // mispredicted for about every other count.
        each!(self, numbers => for line in numbers.chunks_exact(width) {
            let start = block.values.len();
            block.indices.resize(start + width, 0);
            block.values.resize(start + width, 0.0);
            let (indices, values) = (&mut block.indices[start..], &mut block.values[start..]);
            let mut kept = 0;
            for (index, &x) in line.iter().enumerate() {
                (indices[kept], values[kept]) = (index as u32, x as f32);
                kept += usize::from(x as f32 != 0.0);
            }
            block.indices.truncate(start + kept);
            block.values.truncate(start + kept);
            block.offsets.push(start + kept);
        });
    }

    /// The numbers as integers, or `None` if one has a fraction.
    pub(crate) fn integers(self) -> Option<Vec<i64>> {
        each!(self, numbers => {
            let is_whole = numbers.iter().all(|&x| x as i64 as f64 == x as f64);
            is_whole.then(|| numbers.iter().map(|&x| x as i64).collect())
        })
    }

    /// Each number's shortest decimal.
    pub(crate) fn texts(self) -> Vec<String> {
        each!(self, numbers => numbers.iter().map(|x| x.to_string()).collect())
    }

    /// The numbers as a column. An `f32` becomes the decimal that it prints as (7.2, not
    /// 7.19999981). Integers that `f64` cannot tell apart can only be identifiers, so they become
    /// labels.
    pub fn column(self) -> Column {
        const EXACT: u64 = 1 << 53;
        let identifiers = match self {
            Self::U64(numbers) => numbers.iter().any(|&x| x > EXACT),
            Self::I64(numbers) => numbers.iter().any(|&x| x.unsigned_abs() > EXACT),
            _ => false,
        };
        match self {
            _ if identifiers => Column::from_labels(self.texts().into_iter().map(Some)),
            Self::F32(numbers) => Column::Numbers(decimals(numbers)),
            _ => Column::Numbers(each!(self, all => all.iter().map(|&x| x as f64).collect())),
        }
    }
}

fn decimals(numbers: &[f32]) -> Vec<f64> {
    // A sample's cells share its values and mostly lie together, which saves most of the printing.
    let mut last = (0.0, 0.0);
    let decimal = |&x: &f32| {
        if x != last.0 {
            let plain = !x.is_finite() || x.abs() < 1e7 && x == x as i32 as f32;
            last = (x, if plain { x.into() } else { x.to_string().parse().unwrap_or(x.into()) });
        }
        last.1
    };
    numbers.iter().map(decimal).collect()
}

/// Turns the 16-bit floats in the first half of `bytes` into the `f32`s that fill it.
pub(crate) fn widen_halves(bytes: &mut [u8]) {
    /// 2^112, by which the exponents' biases differ.
    const SCALE: f32 = f32::from_bits((127 + 112) << 23);
    for at in (0..bytes.len() / 4).rev() {
        let half = u32::from(u16::from_le_bytes([bytes[2 * at], bytes[2 * at + 1]]));
        let moved = (half & 0x8000) << 16 | (half & 0x7fff) << 13;
        let wide = match half & 0x7c00 {
            0x7c00 => f32::from_bits(moved | f32::INFINITY.to_bits()),
            _ => f32::from_bits(moved) * SCALE,
        };
        bytes[4 * at..4 * at + 4].copy_from_slice(&wide.to_le_bytes());
    }
}

/// Bytes that are aligned for any [`Dtype`].
#[derive(Clone, Debug, Default)]
pub(crate) struct Buffer {
    words: Vec<u64>,
    len: usize,
}

impl Buffer {
    /// Makes room for `len` bytes, which the caller overwrites.
    pub fn room(&mut self, len: usize) -> &mut [u8] {
        if self.words.len() < len.div_ceil(8) {
            self.words = vec![0; len.div_ceil(8)];
        }
        self.len = len;
        &mut bytemuck::cast_slice_mut(&mut self.words)[..len]
    }

    pub fn bytes(&self) -> &[u8] {
        &cast_slice(&self.words)[..self.len]
    }
}
