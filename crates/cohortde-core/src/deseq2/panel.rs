//! Genes side by side in blocks, so that one instruction serves several of them.

use crate::math::lanes::{LANES, Lanes, batch};

/// A column of numbers per gene, stored a block of genes at a time.
#[derive(Clone, Debug)]
pub struct Panel {
    pub genes: usize,
    height: usize,
    values: Vec<Lanes>,
}

impl Panel {
    pub fn zeros(genes: usize, height: usize) -> Self {
        Self { genes, height, values: vec![Lanes::ZERO; genes.div_ceil(LANES) * height] }
    }

    /// The counts of some genes in each sample. Lanes past the end repeat the last gene.
    pub fn of_counts(samples: &[&[u32]], genes: &[usize]) -> Self {
        let mut values = Vec::with_capacity(genes.len().div_ceil(LANES) * samples.len());
        for block in genes.chunks(LANES) {
            let block = batch(block);
            values.extend(samples.iter().map(|counts| Lanes(block.map(|g| f64::from(counts[g])))));
        }
        Self { genes: genes.len(), height: samples.len(), values }
    }

    pub fn blocks(&self) -> usize {
        self.genes.div_ceil(LANES)
    }

    #[inline(always)]
    pub fn block(&self, block: usize) -> &[Lanes] {
        &self.values[block * self.height..][..self.height]
    }

    #[inline(always)]
    pub fn block_mut(&mut self, block: usize) -> &mut [Lanes] {
        &mut self.values[block * self.height..][..self.height]
    }

    /// Copies a gene's column to a lane of `rows`.
    pub fn load(&self, gene: usize, rows: &mut [Lanes], lane: usize) {
        copy_lane(self.block(gene / LANES), gene % LANES, rows, lane);
    }

    /// Sets a gene's column from a lane of `rows`.
    pub fn store(&mut self, gene: usize, rows: &[Lanes], lane: usize) {
        copy_lane(rows, lane, self.block_mut(gene / LANES), gene % LANES);
    }
}

fn copy_lane(from: &[Lanes], from_lane: usize, to: &mut [Lanes], to_lane: usize) {
    let (from_lane, to_lane) = (from_lane % LANES, to_lane % LANES);
    from.iter().zip(to).for_each(|(from, to)| to.0[to_lane] = from.0[from_lane]);
}

/// An iteration that advances a block of genes at once.
pub trait Iteration {
    /// What is remembered of a gene between steps.
    type Progress;

    /// Puts a gene in a lane.
    fn start(&mut self, gene: usize, lane: usize) -> Self::Progress;

    /// Advances every lane.
    fn step(&mut self);

    /// Takes in a lane's step, and says whether its gene is finished.
    fn finish(&mut self, gene: usize, lane: usize, progress: &mut Self::Progress) -> bool;

    /// Finishes all `genes`. Some take 3 steps and some 100, so a lane that is done takes the next
    /// gene at once. A gene's result does not depend on its neighbours.
    fn run(&mut self, mut genes: impl Iterator<Item = usize>) {
        let mut lanes: [Option<(usize, Self::Progress)>; LANES] = std::array::from_fn(|_| None);
        loop {
            for (lane, slot) in lanes.iter_mut().enumerate() {
                slot.take_if(|(gene, progress)| self.finish(*gene, lane, progress));
                if slot.is_none() {
                    *slot = genes.next().map(|gene| (gene, self.start(gene, lane)));
                }
            }
            if lanes.iter().all(Option::is_none) {
                return;
            }
            self.step();
        }
    }
}
