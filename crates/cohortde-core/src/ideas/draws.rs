//! The vectors that relabellings put in place of the tested variable, and how often a gene's
//! statistic reaches the observed one among them.
//!
//! Either statistic grows with Σ uᵀGu over a relabelling's vectors u, one per degree of freedom.

use multiversion::multiversion;

use super::kernel::{Kernel, PANEL};
use crate::linalg::dot;
use crate::math::lanes::Singles;

/// The registers that one block of relabellings fills.
const REGISTERS: usize = 4;
const BLOCK: usize = REGISTERS * Singles::WIDTH;

/// Some relabellings, which all genes share.
#[derive(Clone, Debug)]
pub struct Draws {
    samples: usize,
    freedom: usize,
    count: usize,
    /// The largest Σ uᵀu.
    norm: f32,
    /// By block, degree of freedom and sample. Spare lanes are 0.
    entries: Vec<[Singles; REGISTERS]>,
}

impl Draws {
    /// Each of `draws` holds `freedom` vectors of `samples` entries, end to end.
    pub fn new(samples: usize, freedom: usize, draws: impl Iterator<Item = Vec<f64>>) -> Self {
        let mut all = Self { samples, freedom, count: 0, norm: 0.0, entries: Vec::new() };
        for draw in draws {
            let (start, lane) = (all.count / BLOCK * draw.len(), all.count % BLOCK);
            all.entries.resize(start + draw.len(), Default::default());
            for (entries, &entry) in all.entries[start..].iter_mut().zip(&draw) {
                entries[lane / Singles::WIDTH][lane % Singles::WIDTH] = entry as f32;
            }
            all.norm = all.norm.max(dot(&draw, &draw) as f32);
            all.count += 1;
        }
        all
    }

    pub fn len(&self) -> usize {
        self.count
    }

    /// Every vector, end to end.
    pub fn vectors(&self) -> Vec<f32> {
        let size = self.samples * self.freedom;
        let vectors = |draw: usize| {
            let (block, lane) = (&self.entries[draw / BLOCK * size..][..size], draw % BLOCK);
            block.iter().map(move |entries| entries[lane / Singles::WIDTH][lane % Singles::WIDTH])
        };
        (0..self.count).flat_map(vectors).collect()
    }
}

/// The number of draws with Σ uᵀLLᵀu above a positive `threshold`.
#[multiversion(targets = "simd")]
pub fn count_reaching(draws: &Draws, kernel: &Kernel, threshold: f32) -> usize {
    let n = draws.samples;
    let mut reached = Singles::ZERO;
    for block in draws.entries.chunks_exact(n * draws.freedom) {
        // Each sum starts at minus the threshold.
        let mut sums = [Singles::from(-threshold); REGISTERS];
        for (panel, rows) in kernel.rows.chunks_exact(n).enumerate() {
            for vectors in block.chunks_exact(n) {
                let mut products = [[Singles::ZERO; REGISTERS]; PANEL];
                for (entries, row) in vectors.iter().zip(rows) {
                    for column in 0..PANEL {
                        let (factor, products) =
                            (Singles::from(row[column]), &mut products[column]);
                        for k in 0..REGISTERS {
                            products[k] = entries[k].mul_add(factor, products[k]);
                        }
                    }
                }
                for products in products {
                    for k in 0..REGISTERS {
                        sums[k] = products[k].mul_add(products[k], sums[k]);
                    }
                }
            }
            // The remaining columns add at most their largest eigenvalue times the norm, which
            // mostly leaves no draw in doubt.
            let most =
                kernel.values.get((panel + 1) * PANEL).map_or(0.0, |value| value * draws.norm);
            let mut doubtful = Singles::ZERO;
            for sum in sums {
                doubtful += sum.if_above(0.0, 0.0, sum.if_above(-most, 1.0, 0.0));
            }
            if doubtful.is_zero() {
                break;
            }
        }
        for sum in sums {
            reached += sum.if_above(0.0, 1.0, 0.0);
        }
    }
    reached.sum() as usize
}
