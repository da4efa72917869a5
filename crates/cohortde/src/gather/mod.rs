//! The pass over the cells: brings together the cells of each sample and cell type, wherever and
//! however they are stored, and hands them over as patches.

mod part;
mod plan;
mod tile;

use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use cohortde_core::cells::Patch;
use part::Desk;
pub(crate) use part::Part;
pub(crate) use plan::Budget;
use plan::{Plan, Tile};
use rayon::prelude::*;

use crate::{Monitor, Result};

/// The counts of all inputs. Rows number the cells across the inputs.
pub(crate) struct Cells<'a> {
    pub parts: Vec<Part<'a>>,
    /// The number of genes in the study.
    pub genes: usize,
    /// Each row's depth, where it is not the row's total count.
    pub depths: Option<Vec<f64>>,
    pub budget: Budget,
}

/// One list's cells over a run of genes.
pub(crate) struct Visit<'a> {
    /// The list's position.
    pub list: usize,
    /// The study's genes that the patch holds.
    pub genes: Range<usize>,
    /// The row of each of the patch's cells: the list, less the cells that have no counts.
    pub rows: &'a [usize],
    pub patch: Patch<'a>,
}

impl Visit<'_> {
    /// Calls `take` with the patch of those of the ascending `genes` that this visit has.
    pub fn among<T>(&self, genes: &[usize], take: impl FnOnce(Patch) -> T) -> T {
        let before = |end: usize| genes.partition_point(|&gene| gene < end);
        let genes = &genes[before(self.genes.start)..before(self.genes.end)];
        if genes.len() == self.patch.genes {
            return take(self.patch);
        }
        let mut numbers = vec![u32::MAX; self.patch.genes];
        (0..).zip(genes).for_each(|(number, gene)| numbers[gene - self.genes.start] = number);
        take(Patch {
            counts: &self.patch.counts.renumbered(&numbers),
            genes: genes.len(),
            ..self.patch
        })
    }
}

/// What the threads of one pass share.
struct Pass<'a, F> {
    cells: &'a Cells<'a>,
    lists: &'a [&'a [usize]],
    /// The total counts of the cells that are read a run of genes at a time.
    totals: Vec<f64>,
    desks: Mutex<Vec<Desk<'a>>>,
    spares: tile::Spares,
    monitor: &'a dyn Monitor,
    visit: F,
}

impl<'a> Cells<'a> {
    /// Calls `visit`, on all threads, for each list of ascending rows and each run of genes, and
    /// returns each list's results in the order of the genes. A list is mostly visited once, over
    /// all genes. No two lists may share a row.
    pub fn map<T: Send>(
        &self,
        (stage, monitor): (&str, &dyn Monitor),
        lists: &[&[usize]],
        visit: impl Fn(Visit) -> Result<T> + Sync,
    ) -> Result<Vec<Vec<T>>> {
        let Plan { tiles, sweeps } = self.plan(lists);
        monitor.begin(stage, lists.iter().map(|rows| (rows.len() * self.genes) as u64).sum());
        if sweeps {
            self.parts.iter().try_for_each(|part| part.sweep(monitor))?;
        }
        let firsts = tiles.iter().filter(|tile| tile.is_by_gene && tile.genes.start == 0);
        let totals = match self.depths {
            Some(_) => Vec::new(),
            None => self.totals(
                &rows_of(firsts.flat_map(|tile| &tile.lists).map(|&at| lists[at])),
                monitor,
            )?,
        };
        let (desks, spares) = Default::default();
        let pass = Pass { cells: self, lists, totals, desks, spares, monitor, visit };
        let mut results: Vec<Vec<T>> = lists.iter().map(|_| Vec::new()).collect();
        let mut rest = &tiles[..];
        while !rest.is_empty() {
            let mut held = 0;
            let fits = |tile: &&Tile| {
                held += if tile.is_direct() { 0 } else { tile.entries };
                held <= self.budget.all
            };
            let wave;
            (wave, rest) = rest.split_at(rest.iter().take_while(fits).count().max(1));
            let done = wave.par_iter().with_max_len(1).map(|tile| pass.tile(tile));
            let done: Vec<_> = done.collect::<Result<_>>()?;
            for (tile, values) in wave.iter().zip(done) {
                tile.lists.iter().zip(values).for_each(|(&list, value)| results[list].push(value));
            }
        }
        // Giving much memory back takes the system a while.
        std::mem::take(&mut *lock(&pass.desks)).into_par_iter().for_each(drop);
        Ok(results)
    }

    /// Splits ascending rows by input, as positions within each.
    fn by_part(&self, rows: &[usize]) -> impl Iterator<Item = (&Part<'a>, Vec<usize>)> {
        let mut rest = rows;
        std::iter::from_fn(move || {
            let first = *rest.first()?;
            let part = &self.parts[self.parts.partition_point(|part| part.rows.end <= first)];
            let own = rest.split_off(..rest.partition_point(|&row| row < part.rows.end))?;
            Some((part, own.iter().map(|row| row - part.rows.start).collect()))
        })
    }
}

impl Tile {
    /// Whether it is read straight into its patch.
    fn is_direct(&self) -> bool {
        self.lists.len() == 1 && !self.is_by_gene
    }
}

impl<'a, T: Send, F: Fn(Visit) -> Result<T> + Sync> Pass<'a, F> {
    fn tile(&self, tile: &Tile) -> Result<Vec<T>> {
        if tile.is_direct() {
            let read = |rows: &[usize], desk: &mut Desk<'a>| {
                self.cells.by_part(rows).try_for_each(|(part, lines)| {
                    part.read(desk, &lines, part.renumbering(&tile.genes).as_deref())
                })
            };
            return Ok(vec![self.patch(tile, tile.lists[0], read)?]);
        }
        let lists: Vec<_> = tile.lists.iter().map(|&list| self.lists[list]).collect();
        let loaded = self.cells.load((&lists, &tile.genes), &self.spares, self.monitor)?;
        let copy = |rows: &[usize], desk: &mut Desk<'a>| {
            loaded.copy(rows, desk);
            Ok(())
        };
        let values = tile.lists.par_iter().map(|&list| self.patch(tile, list, copy)).collect();
        loaded.release(&self.spares);
        values
    }

    /// Has `fill` put a list's cells on a desk, and visits them.
    fn patch(
        &self,
        tile: &Tile,
        list: usize,
        fill: impl Fn(&[usize], &mut Desk<'a>) -> Result<()>,
    ) -> Result<T> {
        self.monitor.step(0)?;
        let listed = self.lists[list];
        let mut desk = lock(&self.desks).pop().unwrap_or_default();
        desk.clear();
        fill(listed, &mut desk)?;
        let known = self.cells.depths.as_ref().or(tile.is_by_gene.then_some(&self.totals));
        let (mut rows, mut depths) = (Vec::new(), Vec::new());
        for (line, &row) in listed.iter().enumerate() {
            let depth = known.map_or_else(|| desk.totals[line], |known| known[row]);
            // A cell without depth has an empty line, so only its offset has to go.
            if depth > 0.0 {
                rows.push(row);
                depths.push(depth);
                desk.block.offsets[rows.len()] = desk.block.offsets[line + 1];
            }
        }
        desk.block.offsets.truncate(rows.len() + 1);
        let patch = Patch { counts: &desk.block, genes: tile.genes.len(), depths: &depths };
        let value = (self.visit)(Visit { list, genes: tile.genes.clone(), rows: &rows, patch });
        lock(&self.desks).push(desk);
        self.monitor.advance((listed.len() * tile.genes.len()) as u64);
        value
    }
}

/// The rows of some lists, ascending.
fn rows_of<'l>(lists: impl Iterator<Item = &'l [usize]> + Clone) -> Vec<usize> {
    let start = lists.clone().filter_map(<[usize]>::first).min().map_or(0, |&first| first);
    let end = lists.clone().filter_map(<[usize]>::last).max().map_or(0, |last| last + 1);
    let mut is_listed = vec![false; end - start];
    lists.flatten().for_each(|row| is_listed[row - start] = true);
    (start..end).filter(|row| is_listed[row - start]).collect()
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
