//! What is kept of the cells of one sample and cell type.

pub mod nodes;
pub mod spread;

use multiversion::multiversion;

use crate::cells::Patch;
use crate::nb;

/// One sample of one cell type. The per-gene vectors that a run has no use for are empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    /// Each cell's depth.
    pub depths: Vec<f64>,
    /// Per gene, the counts summed over the cells.
    pub counts: Vec<u32>,
    /// Per gene, the number of cells with a count.
    pub detected: Vec<u32>,
    /// Per gene, the cell-to-cell overdispersion.
    pub spread: Vec<spread::Spread>,
    /// Per gene, the negative binomial regression on depth; the default where none was made.
    pub nb: Vec<nb::Fit>,
}

/// Which estimates to make beside the sums.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wanted {
    /// Fill [`Summary::spread`].
    pub spread: bool,
    /// Fill [`Summary::nb`].
    pub nb: bool,
}

/// A gene's counts in one sample add up to more than `u32::MAX`.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("a gene has more than {} counts in one sample and cell type", u32::MAX)]
pub struct TooManyCounts;

impl Summary {
    /// Summarises a patch.
    pub fn of(patch: Patch, wanted: Wanted) -> Result<Self, TooManyCounts> {
        let (counts, detected) = sums(patch)?;
        let spread = if wanted.spread { spread::estimate(patch, &counts) } else { Vec::new() };
        let nb = if wanted.nb { nb::estimate(patch) } else { Vec::new() };
        Ok(Self { depths: patch.depths.to_vec(), counts, detected, spread, nb })
    }

    /// The summary of these genes alone.
    pub fn select(self, genes: &[usize]) -> Self {
        fn pick<T: Copy>(all: &[T], genes: &[usize]) -> Vec<T> {
            genes.iter().filter_map(|&gene| all.get(gene).copied()).collect()
        }
        Self {
            counts: pick(&self.counts, genes),
            detected: pick(&self.detected, genes),
            spread: pick(&self.spread, genes),
            nb: pick(&self.nb, genes),
            depths: self.depths,
        }
    }

    /// The sums over the cells of both. The other estimates do not add, and are left out.
    pub fn pooled_with(self, other: Self) -> Result<Self, TooManyCounts> {
        let add = |a: &[u32], b: &[u32]| -> Result<Vec<u32>, TooManyCounts> {
            a.iter().zip(b).map(|(a, &b)| a.checked_add(b).ok_or(TooManyCounts)).collect()
        };
        Ok(Self {
            counts: add(&self.counts, &other.counts)?,
            detected: add(&self.detected, &other.detected)?,
            depths: [self.depths, other.depths].concat(),
            ..Self::default()
        })
    }

    /// Appends the summary of the same cells over the next genes.
    pub fn append(&mut self, mut next: Self) {
        self.depths = next.depths;
        self.counts.append(&mut next.counts);
        self.detected.append(&mut next.detected);
        self.spread.append(&mut next.spread);
        self.nb.append(&mut next.nb);
    }
}

/// Per gene, the summed counts and the number of cells with a count.
#[multiversion(targets = "simd")]
fn sums(patch: Patch) -> Result<(Vec<u32>, Vec<u32>), TooManyCounts> {
    // One addition serves both: the low half counts cells, and the high half sums.
    let (mut packed, mut steps, mut total) = (zeros::<u64>(patch.genes), [0; RUN], 0_u64);
    for (genes, values) in patch.counts.indices.chunks(RUN).zip(patch.counts.values.chunks(RUN)) {
        let mut partial = 0;
        for (step, &count) in steps.iter_mut().zip(values) {
            *step = u64::from(whole(count)) << 32 | 1;
            partial += whole(count);
        }
        total += u64::from(partial);
        for (&gene, &step) in genes.iter().zip(&steps) {
            packed[gene as usize] = packed[gene as usize].wrapping_add(step);
        }
    }
    // A sum that overflowed leaves the genes short of the total.
    if packed.iter().map(|both| both >> 32).sum::<u64>() != total {
        return Err(TooManyCounts);
    }
    let half = |shift: u32| packed.iter().map(|both| (both >> shift) as u32).collect();
    Ok((half(32), half(0)))
}

/// Entries are taken this many at a time, so that the arithmetic on them is vector code in a loop
/// of its own, apart from the look-ups by gene.
const RUN: usize = 128;

/// Zeros that have been written. Those of `vec!` may be a page that the system shares until the first
/// write, and adding to such a page interrupts every other thread.
pub(crate) fn zeros<T: Clone + Default>(length: usize) -> Vec<T> {
    let mut zeros = std::hint::black_box(Vec::with_capacity(length));
    zeros.resize(length, T::default());
    zeros
}

/// The largest count that one cell may have for one gene.
pub const MAX_COUNT: f32 = ((1 << 23) - 1) as f32;

/// A count of at most [`MAX_COUNT`] as an integer, without the range checks of a cast.
#[inline(always)]
pub fn whole(count: f32) -> u32 {
    (count + (MAX_COUNT + 1.0)).to_bits() & MAX_COUNT as u32
}

#[test]
fn a_sum_past_the_limit_is_refused() {
    let summed = |cells: usize| {
        let counts = crate::cells::Block::from_dense(vec![[1.0, MAX_COUNT]; cells]);
        sums(Patch { counts: &counts, genes: 2, depths: &[] }).ok()
    };
    assert_eq!(summed(512), Some((vec![512, 512 * MAX_COUNT as u32], vec![512, 512])));
    assert_eq!(summed(513), None);
}
