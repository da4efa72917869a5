//! Loads a tile in parallel, and finds the depths that tiles of some genes cannot see.

use std::ops::Range;
use std::sync::Mutex;

use cohortde_core::cells::Block;
use cohortde_core::summary::whole;
use cohortde_core::turn::Turner;
use rayon::prelude::*;

use super::part::Desk;
use super::{Cells, Part, lock};
use crate::{Monitor, Result};

/// The stored entries that one thread reads in a go, unless chunks are larger.
const PIECE_ENTRIES: u64 = 1 << 20;

/// Some of a tile's cells.
struct Piece {
    /// No row before this one is in it, and none from it on is in an earlier piece.
    first: usize,
    /// For each row from `first` on, its line in `block` if the tile has the row.
    lines: Vec<u32>,
    block: Block,
    totals: Vec<f64>,
    /// What turned it, if it was stored gene by gene.
    turner: Option<Turner>,
}

/// Memory that one tile of genes leaves to the next, which spares the system clearing it again.
pub(super) type Spares = Mutex<Vec<(Block, Turner)>>;

/// A tile in memory: pieces in the order of their rows.
pub(super) struct Loaded(Vec<Piece>);

impl Loaded {
    /// Appends these rows, which the tile holds, to the desk.
    pub fn copy(&self, rows: &[usize], desk: &mut Desk) {
        for &row in rows {
            let piece = &self.0[self.0.partition_point(|piece| piece.first <= row) - 1];
            let line = piece.lines[row - piece.first] as usize;
            desk.block.push_slices(piece.block.line(line));
            desk.totals.extend(piece.totals.get(line));
        }
    }

    pub fn release(self, spares: &Spares) {
        lock(spares)
            .extend(self.0.into_iter().filter_map(|piece| Some((piece.block, piece.turner?))));
    }
}

impl Part<'_> {
    /// Reads ascending lines on all threads, and hands each piece to `finish`.
    fn read_pieces<T: Send>(
        &self,
        (lines, renumber): (&[usize], Option<&[u32]>),
        monitor: &dyn Monitor,
        finish: impl Fn(&[usize], Desk) -> T + Sync,
    ) -> Result<Vec<T>> {
        let entries = self.matrix.grain().saturating_mul(8).max(PIECE_ENTRIES);
        let read = |lines: &&[usize]| {
            monitor.step(0)?;
            let mut desk = Desk::default();
            self.read(&mut desk, lines, renumber)?;
            Ok(finish(lines, desk))
        };
        super::in_order(
            self.stretches(lines, entries, u64::MAX).collect::<Vec<_>>().par_iter().map(read),
        )
    }

    /// The lines that hold these genes of the study, ascending, each with its place among them.
    fn gene_lines(&self, genes: Range<usize>) -> (Vec<usize>, Vec<u32>) {
        let mut lines: Vec<_> = genes.map(|gene| self.position(gene)).zip(0..).collect();
        lines.sort_unstable();
        lines.into_iter().unzip()
    }

    fn pieces_by_cell(
        &self,
        lines: &[usize],
        genes: &Range<usize>,
        monitor: &dyn Monitor,
    ) -> Result<Vec<Piece>> {
        self.read_pieces((lines, self.renumbering(genes).as_deref()), monitor, |lines, mut desk| {
            desk.block.indices.shrink_to_fit();
            desk.block.values.shrink_to_fit();
            let mut places = vec![0; lines[lines.len() - 1] + 1 - lines[0]];
            (0..).zip(lines).for_each(|(place, line)| places[line - lines[0]] = place);
            let (first, Desk { block, totals, .. }) = (self.rows.start + lines[0], desk);
            Piece { first, lines: places, block, totals, turner: None }
        })
    }

    fn piece_by_gene(
        &self,
        lists: &[&[usize]],
        genes: &Range<usize>,
        spares: &Spares,
    ) -> Result<Piece> {
        let (stored, places) = self.gene_lines(genes.clone());
        let (block, mut turner) = lock(spares).pop().unwrap_or_default();
        let mut desk = Desk::default();
        desk.block = block;
        desk.clear();
        self.read(&mut desk, &stored, None)?;

        // Each list's cells are put side by side, and the cells of no list last.
        let Range { start, end } = self.rows;
        let own = lists.iter().flat_map(|rows| {
            &rows[rows.partition_point(|&row| row < start)..rows.partition_point(|&row| row < end)]
        });
        let (mut lines, mut numbers) = (vec![u32::MAX; end - start], 0..);
        own.zip(&mut numbers).for_each(|(row, line)| lines[row - start] = line);
        let unlisted = lines.iter_mut().filter(|line| **line == u32::MAX);
        unlisted.zip(numbers).for_each(|(own, line)| *own = line);
        turner.turn(&mut desk.block, &lines, &places);
        Ok(Piece {
            first: start,
            lines,
            block: desk.block,
            totals: Vec::new(),
            turner: Some(turner),
        })
    }

    /// The total count of each of these cells.
    fn totals(&self, lines: &[usize], genes: usize, monitor: &dyn Monitor) -> Result<Vec<f64>> {
        if !self.is_by_gene() {
            let renumber = self.renumbering(&(0..genes));
            return Ok(self
                .read_pieces((lines, renumber.as_deref()), monitor, |_, desk| desk.totals)?
                .concat());
        }
        // Whole numbers add up exactly in any order, so each thread keeps a sum of its own.
        let sums: Vec<_> =
            (0..rayon::current_num_threads()).map(|_| Mutex::new(Vec::new())).collect();
        self.read_pieces(
            (&self.gene_lines(0..genes).0, None),
            monitor,
            |_, Desk { block, .. }| {
                let mut sums = lock(&sums[rayon::current_thread_index().unwrap_or(0)]);
                sums.resize(self.rows.len(), 0_u64);
                for (&cell, &count) in block.indices.iter().zip(&block.values) {
                    sums[cell as usize] += u64::from(whole(count));
                }
            },
        )?;
        let sums: Vec<_> = sums.iter().map(lock).collect();
        let total =
            |&line: &usize| sums.iter().filter_map(|sums| sums.get(line)).sum::<u64>() as f64;
        Ok(lines.iter().map(total).collect())
    }
}

impl Cells<'_> {
    /// Reads the rows of these lists over a run of genes.
    pub(super) fn load(
        &self,
        (lists, genes): (&[&[usize]], &Range<usize>),
        spares: &Spares,
        monitor: &dyn Monitor,
    ) -> Result<Loaded> {
        let read = |(part, lines): &(&Part, Vec<usize>)| match part.is_by_gene() {
            true => Ok(vec![part.piece_by_gene(lists, genes, spares)?]),
            false => part.pieces_by_cell(lines, genes, monitor),
        };
        let parts: Vec<_> = self.by_part(&super::rows_of(lists.iter().copied())).collect();
        Ok(Loaded(super::in_order(parts.par_iter().map(read))?.into_iter().flatten().collect()))
    }

    /// Each row's total count; 0 for rows other than these ascending ones.
    pub(super) fn totals(&self, rows: &[usize], monitor: &dyn Monitor) -> Result<Vec<f64>> {
        let parts: Vec<_> = self.by_part(rows).collect();
        let each = parts.par_iter().map(|(part, lines)| part.totals(lines, self.genes, monitor));
        let mut all = vec![0.0; rows.last().map_or(0, |last| last + 1)];
        for (&row, total) in rows.iter().zip(super::in_order(each)?.into_iter().flatten()) {
            all[row] = total;
        }
        Ok(all)
    }
}
