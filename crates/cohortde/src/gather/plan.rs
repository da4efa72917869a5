//! Cuts the pass over the cells into tiles, so that memory is bounded and little is read twice.
//!
//! Where any cell can be reached directly, each list of cells is read on its own. Compressed cells
//! are read together with those they lie among, and so are the mixed cell types of a sample in a
//! file. A matrix stored gene by gene, or a list too large to hold, is read a run of genes at a time.

use std::ops::Range;

use rayon::prelude::*;

use super::{Cells, Part};

/// Sizes in stored entries, of 8 bytes each.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Budget {
    /// All the tiles in memory at once.
    pub all: u64,
    /// One list, on each thread.
    pub list: u64,
    /// A tile, where more tiles cost nothing.
    pub tile: u64,
    /// The least that is worth a read of its own from a file.
    pub read: u64,
}

impl Default for Budget {
    fn default() -> Self {
        Self { all: 160 << 20, list: 24 << 20, tile: 4 << 20, read: 1 << 14 }
    }
}

/// Some lists of cells over a run of genes.
pub(super) struct Tile {
    /// Positions among the lists.
    pub lists: Vec<usize>,
    pub genes: Range<usize>,
    /// About how many entries it holds.
    pub entries: u64,
    /// Whether it sees only part of a cell at a time, so that depths must be found first.
    pub is_by_gene: bool,
}

/// The tiles of one pass.
pub(super) struct Plan {
    pub tiles: Vec<Tile>,
    /// Whether they make so many short reads that the files are better read once from end to end
    /// beforehand. The system then has them at hand, and need not seek for each cell.
    pub sweeps: bool,
}

/// Lists that are read together.
#[derive(Clone, Default)]
struct Cluster {
    lists: Vec<usize>,
    /// The rows that reading them touches.
    rows: Range<usize>,
    entries: u64,
    /// The reads from files that they take, one list at a time.
    reads: u64,
    /// The largest grain of their matrices.
    grain: u64,
    is_by_gene: bool,
}

impl Cells<'_> {
    pub(super) fn plan(&self, lists: &[&[usize]]) -> Plan {
        let mut singles: Vec<_> =
            (0..lists.len()).into_par_iter().map(|at| self.single(at, lists[at])).collect();
        singles.sort_by_key(|single| single.rows.start);
        let (mut tiles, mut by_gene, mut compressed) = (Vec::new(), Vec::new(), Vec::new());
        let mut scattered = Vec::new();
        for single in singles {
            match single {
                Cluster { is_by_gene: true, .. } => by_gene.push(single),
                Cluster { grain: 2.., .. } => compressed.push(single),
                _ if single.reads * self.budget.read > single.entries => scattered.push(single),
                _ => tiles.push(self.whole(single)),
            }
        }
        let (mut reads, mut rest) = (0, &scattered[..]);
        for cluster in merged(scattered.clone(), overlap) {
            let singles;
            (singles, rest) = rest.split_at(cluster.lists.len());
            if singles.len() > 1 && cluster.entries <= self.budget.all / 4 {
                tiles.push(self.whole(cluster));
            } else {
                reads += cluster.reads;
                tiles.extend(singles.iter().map(|single| self.whole(single.clone())));
            }
        }
        // A tile much longer than a chunk wastes little on the chunks that it shares.
        let joins = |open: &Cluster, next: &Cluster| {
            let is_short = open.entries < (16 * open.grain).min(self.budget.tile);
            (overlap(open, next) || is_short) && open.entries + next.entries <= self.budget.all
        };
        tiles.extend(merged(compressed, joins).into_iter().map(|cluster| self.whole(cluster)));
        for cluster in merged(by_gene, overlap) {
            tiles.extend(self.gene_runs(&cluster));
        }
        let stored: u64 = self.parts.iter().map(Part::stored).sum();
        Plan { tiles, sweeps: reads * self.budget.read > stored }
    }

    /// About how many nanoseconds of one thread a pass takes to read and check every cell.
    pub fn cost(&self) -> u64 {
        let cost = |part: &Part| {
            let is_direct = part.matrix.grain() == 1 && !part.is_by_gene();
            part.stored() * if is_direct { 2 } else { 16 }
        };
        self.parts.iter().map(cost).sum()
    }

    fn single(&self, at: usize, rows: &[usize]) -> Cluster {
        let mut single = Cluster { lists: vec![at], ..Cluster::default() };
        for (k, (part, lines)) in self.by_part(rows).enumerate() {
            let mut touched =
                part.rows.start + lines[0]..part.rows.start + lines[lines.len() - 1] + 1;
            if part.is_by_gene() {
                (single.is_by_gene, touched) = (true, part.rows.clone());
            } else {
                single.entries +=
                    lines.iter().map(|&line| part.entries(line..line + 1)).sum::<u64>();
            }
            if part.matrix.is_in_file() {
                single.reads += lines.chunk_by(|a, b| a + 1 == *b).count() as u64;
            }
            single.rows = if k == 0 { touched } else { single.rows.start..touched.end };
            single.grain = single.grain.max(part.matrix.grain());
        }
        single.is_by_gene |= single.entries > self.budget.list;
        single
    }

    fn whole(&self, Cluster { lists, entries, .. }: Cluster) -> Tile {
        Tile { lists, genes: 0..self.genes, entries, is_by_gene: false }
    }

    fn gene_runs(&self, cluster: &Cluster) -> Vec<Tile> {
        let is_touched =
            |part: &&Part| part.is_by_gene() && cluster.rows.contains(&part.rows.start);
        let parts: Vec<_> = self.parts.iter().filter(is_touched).collect();
        // Each run has some work per cell, and reads the cells that are stored cell by cell again.
        let wanted = (48 * cluster.rows.len() as u64).min(self.budget.all / 4);
        let wanted = wanted.max((cluster.entries / 2).min(self.budget.all / 2));
        let size = self.budget.tile.max(wanted);
        let (mut tiles, mut start, mut entries) = (Vec::new(), 0, 0);
        for gene in 0..self.genes {
            let stored = |part: &&Part| part.entries(part.position(gene)..part.position(gene) + 1);
            entries += parts.iter().map(stored).sum::<u64>() + cluster.entries / self.genes as u64;
            if entries >= size || gene + 1 == self.genes {
                let (lists, genes) = (cluster.lists.clone(), start..gene + 1);
                // Turning such a tile takes as much memory again.
                tiles.push(Tile { lists, genes, entries: 2 * entries, is_by_gene: true });
                (start, entries) = (gene + 1, 0);
            }
        }
        tiles
    }
}

fn overlap(open: &Cluster, next: &Cluster) -> bool {
    next.rows.start < open.rows.end
}

fn merged(singles: Vec<Cluster>, joins: impl Fn(&Cluster, &Cluster) -> bool) -> Vec<Cluster> {
    let mut clusters: Vec<Cluster> = Vec::new();
    for mut next in singles {
        match clusters.last_mut().filter(|open| joins(open, &next)) {
            None => clusters.push(next),
            Some(open) => {
                open.lists.append(&mut next.lists);
                open.rows.end = open.rows.end.max(next.rows.end);
                open.entries += next.entries;
                open.reads += next.reads;
                open.grain = open.grain.max(next.grain);
            }
        }
    }
    clusters
}
