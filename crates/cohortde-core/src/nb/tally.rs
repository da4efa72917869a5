//! The one pass over a sample's counts, and the batches of genes that the solver takes from it.

use multiversion::multiversion;

use super::points::Points;
use crate::cells::{Block, Patch};
use crate::math::lanes::{self, Doubles, Singles, one_at_a_time};
use crate::summary::{whole, zeros};

/// Counts up to this have a bin of their own; larger ones are listed.
const BINS: usize = 32;
/// Counts up to this enter the likelihood term by term, and larger ones through a series.
pub const SMALL: usize = 8;

/// What the pass adds up for one gene, side by side in memory.
#[derive(Clone, Copy, Default)]
struct Sums {
    /// The counts' share in each node.
    counts: Singles,
    /// The number of cells with each count from 1 up.
    histogram: [u32; BINS],
}

/// A sample's counts, by gene.
pub struct Tally {
    pub points: Points,
    cells: usize,
    sums: Vec<Sums>,
    /// Per gene, the non-zero cells' share in each node, if asked for.
    detected: Vec<Singles>,
    /// A line per gene, of the counts above [`BINS`].
    large: Block,
    /// A line per gene, where the points are the cells.
    by_gene: Option<Block>,
}

/// Up to eight genes of one sample. Spare lanes repeat the last gene.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    /// Per point, the counts that it stands for.
    pub counts: Vec<Doubles>,
    /// Per point, the cells without a count that it stands for; meaningful if asked for.
    pub zeros: Vec<Doubles>,
    /// For j from 1 to below [`SMALL`], the number of cells with a count above j.
    pub above: Vec<Doubles>,
    /// The counts above [`SMALL`], each with its number of cells.
    pub levels: Vec<(Doubles, Doubles)>,
    /// The number of cells.
    pub cells: f64,
    /// The number of cells with a count.
    pub detected: Doubles,
    /// Σ y.
    pub total: Doubles,
    /// Σ y(y − 1).
    pub pairs: Doubles,
    /// The smallest count, zeros included.
    pub least: Doubles,
    /// The largest count.
    pub most: Doubles,
}

impl Tally {
    /// Sums on nodes, with the place of the zeros if `zeros`.
    pub fn on_nodes(patch: Patch, zeros: bool) -> Self {
        let (points, shares) = Points::of_nodes(&log_depths(patch));
        let detected = if zeros { add_detected(patch, &shares) } else { Vec::new() };
        Self { detected, ..Self::new(patch, points, &shares) }
    }

    /// Keeps the cells apart, as covariates beside depth require.
    pub fn on_cells(patch: Patch, covariates: &[Vec<f64>]) -> Self {
        let points = Points::of_cells(&log_depths(patch), covariates);
        let by_gene = Some(patch.counts.transposed(patch.genes));
        Self { by_gene, ..Self::new(patch, points, &vec![Singles::ONE; patch.depths.len()]) }
    }

    fn new(patch: Patch, points: Points, shares: &[Singles]) -> Self {
        let (sums, large) = add_counts(patch, shares);
        let mut large = large.transposed(patch.genes);
        for gene in 0..patch.genes {
            let span = large.span(gene);
            large.values[span].sort_unstable_by_key(|count| count.to_bits());
        }
        Self { points, cells: shares.len(), sums, detected: Vec::new(), large, by_gene: None }
    }

    /// Calls `solve` on batches of the genes that have counts, with their numbers. Genes of a like
    /// level go together, as they take a like number of terms and steps.
    pub fn for_each_batch(&self, mut solve: impl FnMut(&[usize], &Batch)) {
        let level = |sums: &Sums| sums.counts.sum().round() as u64;
        let mut order: Vec<u64> = (self.sums.iter().zip(0..))
            .filter_map(|(sums, gene)| {
                let level = level(sums).min(u32::MAX.into());
                (level > 0).then_some(level << 32 | gene)
            })
            .collect();
        order.sort_unstable();
        let order: Vec<usize> = order.iter().map(|&key| key as u32 as usize).collect();
        let mut batch = Batch::default();
        for genes in order.chunks(Doubles::WIDTH) {
            let lanes = lanes::batch(genes);
            fill_levels(self, lanes, &mut batch);
            fill_points(self, lanes, &mut batch);
            solve(genes, &batch);
        }
    }
}

fn log_depths(patch: Patch) -> Vec<f64> {
    patch.depths.iter().map(|depth| depth.ln()).collect()
}

/// Each gene's sums, and a line per cell of the counts that have no bin.
#[multiversion(targets = "simd")]
fn add_counts(patch: Patch, shares: &[Singles]) -> (Vec<Sums>, Block) {
    let (mut sums, mut large) = (zeros::<Sums>(patch.genes), Block::default());
    for ((genes, counts), &share) in patch.counts.lines().zip(shares) {
        for (&gene, &count) in genes.iter().zip(counts) {
            let sums = &mut sums[gene as usize];
            sums.counts = share.mul_add(count, sums.counts);
            match sums.histogram.get_mut((whole(count) as usize).wrapping_sub(1)) {
                Some(bin) => *bin += 1,
                None => append(&mut large, gene, count),
            }
        }
        large.push([]);
    }
    (sums, large)
}

#[cold]
fn append(large: &mut Block, gene: u32, count: f32) {
    large.indices.push(gene);
    large.values.push(count);
}

#[multiversion(targets = "simd")]
fn add_detected(patch: Patch, shares: &[Singles]) -> Vec<Singles> {
    let mut detected = zeros::<Singles>(patch.genes);
    for ((genes, _), &share) in patch.counts.lines().zip(shares) {
        for &gene in genes {
            detected[gene as usize] += share;
        }
    }
    detected
}

/// Fills in what follows from the counts without their cells.
#[multiversion(targets = "simd")]
fn fill_levels(tally: &Tally, genes: [usize; Doubles::WIDTH], batch: &mut Batch) {
    let sums = genes.map(|gene| &tally.sums[gene]);
    let bin = |count: usize| Doubles::from_fn(|lane| sums[lane].histogram[count - 1].into());
    batch.levels.clear();
    for (lane, &gene) in genes.iter().enumerate() {
        let mut filled = 0;
        let mut add = |count: f64, cells: f64| {
            if filled == batch.levels.len() {
                batch.levels.push((Doubles::from(SMALL as f64), Doubles::ZERO));
            }
            (batch.levels[filled].0[lane], batch.levels[filled].1[lane]) = (count, cells);
            filled += 1;
        };
        let binned = &sums[lane].histogram;
        let mut used = (SMALL..BINS).fold(0_u32, |used, k| used | u32::from(binned[k] > 0) << k);
        while used != 0 {
            let k = used.trailing_zeros();
            add(f64::from(k + 1), binned[k as usize].into());
            used &= used - 1;
        }
        for run in tally.large.line(gene).1.chunk_by(|a, b| a == b) {
            add(run[0].into(), run.len() as f64);
        }
    }

    let zero = Doubles::ZERO;
    let (mut detected, mut total, mut pairs, mut most) = (zero, zero, zero, zero);
    let mut least = Doubles::from(f64::INFINITY);
    batch.above.clear();
    batch.above.resize(SMALL - 1, zero);
    for k in (0..SMALL + batch.levels.len()).rev() {
        let (count, cells) = match k.checked_sub(SMALL) {
            Some(level) => batch.levels[level],
            None => (Doubles::from(k as f64 + 1.0), bin(k + 1)),
        };
        detected += cells;
        total += cells * count;
        pairs += cells * count * (count - 1.0);
        most = most.max(cells.if_above(0.0, count, 0.0));
        least = least.min(cells.if_above(0.0, count, f64::INFINITY));
        if (1..SMALL).contains(&k) {
            batch.above[k - 1] = detected;
        }
    }
    batch.above.retain(|cells| !cells.is_zero());
    let cells = tally.cells as f64;
    batch.least = detected.if_above(cells - 0.5, least, 0.0);
    (batch.cells, batch.detected, batch.total) = (cells, detected, total);
    (batch.pairs, batch.most) = (pairs, most);
}

/// Fills in the points' counts and zeros.
#[multiversion(targets = "simd")]
fn fill_points(tally: &Tally, genes: [usize; Doubles::WIDTH], batch: &mut Batch) {
    let weights = &tally.points.cells;
    batch.counts.clear();
    batch.counts.resize(weights.len(), Doubles::ZERO);
    batch.zeros.clear();
    if let Some(by_gene) = &tally.by_gene {
        for (lane, &gene) in genes.iter().enumerate() {
            let (cells, counts) = by_gene.line(gene);
            for (&cell, &count) in cells.iter().zip(counts) {
                batch.counts[cell as usize][lane] = count.into();
            }
        }
        batch.zeros.extend(batch.counts.iter().map(|y| y.if_above(0.0, 0.0, 1.0)));
        return;
    }
    let sums = genes.map(|gene| &tally.sums[gene].counts);
    let mut summed = Doubles::ZERO;
    for (point, counts) in batch.counts.iter_mut().enumerate() {
        *counts = Doubles::from_fn(|lane| sums[lane][point].into());
        summed += *counts;
        one_at_a_time();
    }
    // Large terms of the likelihood cancel only if the shares add up to the total exactly.
    let correction = batch.total / summed;
    for counts in &mut batch.counts {
        *counts *= correction;
        one_at_a_time();
    }
    if !tally.detected.is_empty() {
        let detected = |point| Doubles::from_fn(|lane| tally.detected[genes[lane]][point].into());
        batch.zeros.extend((0..weights.len()).map(|point| weights[point] - detected(point)));
    }
}
