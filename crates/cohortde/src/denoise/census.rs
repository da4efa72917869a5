//! The cells that a denoiser works on. It needs each whole, whereas the tiled pass may give a run of
//! genes at a time, so they are loaded in waves of bounded size.

use cohortde_core::cells::{Block, Patch};
use rayon::prelude::*;

use crate::gather::{Cells, Visit};
use crate::study::Study;
use crate::{Monitor, Result};

/// Every chosen cell that has a depth, of every cell type and sample, however few it has.
pub(super) struct Census<'a> {
    pub cells: &'a Cells<'a>,
    /// Ascending.
    pub rows: Vec<usize>,
    /// Per row of the inputs, its depth and its non-zero counts; 0 unless it is among `rows`.
    depths: Vec<f64>,
    entries: Vec<u32>,
}

/// Cells over all genes, with ascending indices.
pub(super) struct Whole {
    pub counts: Block,
    pub genes: usize,
    pub depths: Vec<f64>,
}

impl Whole {
    pub fn patch(&self) -> Patch<'_> {
        Patch { counts: &self.counts, genes: self.genes, depths: &self.depths }
    }
}

/// Passes on cancellation alone, for a read within a stage that has its own progress.
struct Quiet<'a>(&'a dyn Monitor);

impl Monitor for Quiet<'_> {
    fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }
}

impl<'a> Census<'a> {
    /// `option` is what needs the cells.
    pub fn take(study: &'a Study, option: &str, monitor: &dyn Monitor) -> Result<Self> {
        let cells = study.cells(option)?;
        let lists = study.grouping.groups.iter().map(|group| &group.rows[..]);
        let lists: Vec<_> = lists.filter(|rows| !rows.is_empty()).collect();
        let all = study.metadata.len();
        let found = std::sync::Mutex::new((vec![0.0; all], vec![0; all]));
        cells.map(("measuring cells", monitor), &lists, |Visit { rows, patch, .. }| {
            let (depths, entries) = &mut *crate::gather::lock(&found);
            for (cell, &row) in rows.iter().enumerate() {
                depths[row] = patch.depths[cell];
                entries[row] += patch.counts.span(cell).len() as u32;
            }
            Ok(())
        })?;
        let (depths, entries) = std::mem::take(&mut *crate::gather::lock(&found));
        Ok(Self {
            cells,
            rows: (0..all).filter(|&row| depths[row] > 0.0).collect(),
            depths,
            entries,
        })
    }

    pub fn depths(&self, rows: &[usize]) -> Vec<f64> {
        rows.iter().map(|&row| self.depths[row]).collect()
    }

    pub fn entries(&self, rows: &[usize]) -> usize {
        rows.iter().map(|&row| self.entries[row] as usize).sum()
    }

    /// Splits lists into waves that [`Self::load`] can hold.
    pub fn waves<'l>(&self, lists: &'l [&'l [usize]]) -> impl Iterator<Item = &'l [&'l [usize]]> {
        waves(lists, self.cells.budget.all as usize / 4, |rows| self.entries(rows))
    }

    /// Reads lists of the census's rows, each ascending.
    pub fn load(&self, lists: &[&[usize]], monitor: &dyn Monitor) -> Result<Vec<Whole>> {
        let keep = |visit: Visit| Ok((visit.genes.start as u32, visit.patch.counts.clone()));
        let all = self.cells.map(("", &Quiet(monitor)), lists, keep)?;
        let whole = |(runs, rows): (Vec<_>, &&[usize])| Whole {
            counts: joined(runs),
            genes: self.cells.genes,
            depths: self.depths(rows),
        };
        Ok(all.into_par_iter().zip(lists).map(whole).collect())
    }
}

/// Splits lists into neighbours whose sizes add up to at most `most`, or single lists.
pub(super) fn waves<'l>(
    mut lists: &'l [&'l [usize]],
    most: usize,
    size: impl Fn(&[usize]) -> usize,
) -> impl Iterator<Item = &'l [&'l [usize]]> {
    std::iter::from_fn(move || {
        let mut held = 0;
        let fitting = lists.iter().take_while(|rows| {
            held += size(rows);
            held <= most
        });
        let count = fitting.count().max(1);
        lists.split_off(..count)
    })
}

/// The same cells over runs of genes, each given with its first gene, as one block. Sums over a
/// cell's entries round alike only in the same order, so that must not be the file's.
fn joined(mut runs: Vec<(u32, Block)>) -> Block {
    if runs.len() == 1 && runs[0].1.lines().all(|(genes, _)| genes.is_sorted()) {
        return runs.swap_remove(0).1;
    }
    let (mut all, mut entries) = (Block::default(), Vec::new());
    for cell in 0..runs.first().map_or(0, |run| run.1.len()) {
        for (first, block) in &runs {
            let (genes, counts) = block.line(cell);
            entries.extend(genes.iter().map(|gene| first + gene).zip(counts.iter().copied()));
        }
        entries.sort_unstable_by_key(|entry| entry.0);
        all.push(entries.drain(..));
    }
    all
}

#[test]
fn runs_of_genes_join_in_order_and_waves_keep_to_their_size() {
    let mut unsorted = Block::default();
    [vec![(1, 4.0), (0, 3.0)], vec![]].into_iter().for_each(|line| unsorted.push(line));
    let runs = vec![(0, Block::from_dense([[0.0, 1.0], [2.0, 0.0]])), (2, unsorted.clone())];
    assert_eq!(joined(runs), Block::from_dense([[0.0, 1.0, 3.0, 4.0], [2.0, 0.0, 0.0, 0.0]]));
    assert_eq!(joined(vec![(0, unsorted)]), Block::from_dense([[3.0, 4.0], [0.0, 0.0]]));

    let lists: [&[usize]; 4] = [&[0], &[1, 2], &[3, 4, 5, 6], &[7]];
    assert!(waves(&lists, 3, <[usize]>::len).eq([&lists[..2], &lists[2..3], &lists[3..]]));
}
