//! What the report holds, so that it stays small enough to mail however large the study is.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::rank::ranked;
use crate::{Analysis, Tests};

/// The genes in a contrast's heat map; up to twice as many, so that each cell type has one.
const LEADING: usize = 30;
/// Each table's top genes are plotted per sample: at least this many, and at most this many.
const PLOTTED: (usize, usize) = (3, 200);

/// How much the report may hold. Genes that the user named come on top of it.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    /// Rows of the results, at up to 70 bytes each.
    pub rows: usize,
    /// Values of one gene in one sample and cell type, at 21 bytes each.
    pub levels: usize,
}

impl Default for Budget {
    fn default() -> Self {
        Self { rows: 200_000, levels: 120_000 }
    }
}

pub(super) struct Choice {
    /// Per table of [`Analysis::tests`], its tested genes, the strongest first.
    pub ranked: Vec<Vec<usize>>,
    /// Per contrast, the genes of its heat map.
    pub leading: Vec<Vec<usize>>,
    /// Per cell type, the genes that are plotted per sample, ascending.
    pub plotted: Vec<Vec<usize>>,
    /// The rows that a table may have, beside those of its leading and plotted genes.
    quota: usize,
}

impl Choice {
    pub fn new(analysis: &Analysis, budget: Budget) -> Self {
        let ranked: Vec<_> = analysis.tests.par_iter().map(ranked).collect();
        let contrasts = 0..analysis.cohort.contrasts.len();
        let leading: Vec<_> = contrasts.map(|at| leading(analysis, &ranked, at)).collect();
        let plotted = plotted(analysis, &ranked, budget.levels);
        Self { quota: quota(&ranked, budget.rows), ranked, leading, plotted }
    }

    /// A table's rows in order. Past its quota it keeps the strongest genes, and an even sample of
    /// the others so that its plots keep their shape. Also gives how many lead without a gap.
    pub fn rows(&self, table: usize, tests: &Tests) -> (Vec<usize>, usize) {
        let ranked = &self.ranked[table];
        if ranked.len() <= self.quota {
            return (ranked.clone(), ranked.len());
        }
        let whole = self.quota * 3 / 4;
        let step = (ranked.len() - whole).div_ceil(self.quota - whole);
        let is_featured = |gene: &usize| {
            self.leading[tests.contrast].contains(gene)
                || self.plotted[tests.cell_type].binary_search(gene).is_ok()
        };
        let is_kept =
            |&rank: &usize| rank < whole || rank % step == 0 || is_featured(&ranked[rank]);
        ((0..ranked.len()).filter(is_kept).map(|rank| ranked[rank]).collect(), whole)
    }
}

/// The most rows per table that fit, where short tables leave their share to the others.
fn quota(ranked: &[Vec<usize>], mut rows: usize) -> usize {
    let mut lengths: Vec<_> = ranked.iter().map(Vec::len).collect();
    lengths.sort_unstable();
    for (done, &length) in lengths.iter().enumerate() {
        let share = rows / (lengths.len() - done);
        if length > share {
            return share.max(1);
        }
        rows -= length;
    }
    usize::MAX
}

/// Tables and genes: every table's best gene, then every table's second best, and so on.
fn in_turn(ranked: &[Vec<usize>], ranks: usize) -> impl Iterator<Item = (usize, usize)> {
    let tables = move || ranked.iter().enumerate();
    (0..ranks).flat_map(move |rank| tables().filter_map(move |(at, of)| Some((at, *of.get(rank)?))))
}

/// The top called genes of a contrast, or the top genes if none is called.
fn leading(analysis: &Analysis, ranked: &[Vec<usize>], contrast: usize) -> Vec<usize> {
    let tests = &analysis.tests;
    let own = || in_turn(ranked, LEADING).filter(|&(table, _)| tests[table].contrast == contrast);
    let is_called = |&(table, gene): &(usize, usize)| tests[table].significant[gene];
    let (any_called, mut seen) = (own().any(|row| is_called(&row)), BTreeSet::new());
    let genes = own().filter(|row| is_called(row) || !any_called).map(|(_, gene)| gene);
    let count = analysis.cohort.cell_types.len().clamp(LEADING, 2 * LEADING);
    genes.filter(|&gene| seen.insert(gene)).take(count).collect()
}

/// Spends up to half the budget on top genes in their own cell type, and the rest on the same genes
/// in the other cell types.
fn plotted(analysis: &Analysis, ranked: &[Vec<usize>], budget: usize) -> Vec<Vec<usize>> {
    let cohort = &analysis.cohort;
    let mut plotted = vec![BTreeSet::new(); cohort.cell_types.len()];
    let mut spent = 0;
    let mut add = |cell_type: usize, gene: usize, limit: usize| {
        if spent < limit && plotted[cell_type].insert(gene) {
            spent += cohort.cell_types[cell_type].samples.len();
        }
    };
    let own_share = if cohort.cell_types.len() == 1 { budget } else { budget / 2 };
    for (ranks, limit) in [(PLOTTED.0, usize::MAX), (PLOTTED.1, own_share)] {
        for (table, gene) in in_turn(ranked, ranks) {
            add(analysis.tests[table].cell_type, gene, limit);
        }
    }
    let named = analysis.options.plot_genes.iter().flat_map(|name| cohort.find_genes(name.trim()));
    let top = in_turn(ranked, PLOTTED.1).map(|(_, gene)| (gene, budget));
    for (gene, limit) in top.chain(named.map(|gene| (gene, usize::MAX))) {
        (0..cohort.cell_types.len()).for_each(|cell_type| add(cell_type, gene, limit));
    }
    plotted.into_iter().map(Vec::from_iter).collect()
}
