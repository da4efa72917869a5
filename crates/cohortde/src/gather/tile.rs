//! Loads a tile in parallel, and finds the depths that tiles of some genes cannot see.

use std::ops::Range;
use std::sync::Mutex;

use cohortde_core::cells::Block;
use cohortde_core::summary::whole;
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
    /// For each row from `first` on, its line in `block` if the tile has the row; `None` where
    /// every row is a line, as in a piece that was stored gene by gene.
    lines: Option<Vec<u32>>,
    block: Block,
    totals: Vec<f64>,
}

/// Memory that one read leaves to the next, which spares the system clearing it again.
pub(super) type Spares = Mutex<Vec<Block>>;

/// A tile in memory: pieces in the order of their rows.
pub(super) struct Loaded(Vec<Piece>);

impl Loaded {
    /// Appends these rows, which the tile holds, to the desk.
    pub fn copy(&self, rows: &[usize], desk: &mut Desk) {
        let line = |&row: &usize| {
            let piece = &self.0[self.0.partition_point(|piece| piece.first <= row) - 1];
            let at = row - piece.first;
            let line = piece.lines.as_ref().map_or(at, |lines| lines[at] as usize);
            desk.totals.extend(piece.totals.get(line));
            piece.block.line(line)
        };
        let lines: Vec<_> = rows.iter().map(line).collect();
        // Short lines lie far apart. Asking memory for many at once spares waiting for each.
        for lines in lines.chunks(64) {
            let touch = |sum: u32, (indices, values): &(&[u32], &[f32])| {
                let ends = [indices.first(), indices.last()].into_iter().flatten();
                let values = [values.first(), values.last()].into_iter().flatten();
                ends.zip(values).fold(sum, |sum, (index, value)| sum ^ index ^ value.to_bits())
            };
            std::hint::black_box(lines.iter().fold(0, touch));
            lines.iter().for_each(|&line| desk.block.push_slices(line));
        }
    }

    pub fn release(self, spares: &Spares) {
        lock(spares).extend(self.0.into_iter().map(|piece| piece.block));
    }
}

impl Part<'_> {
    /// Reads ascending lines on all threads, and hands each piece to `finish`.
    fn read_pieces<T: Send>(
        &self,
        (lines, renumber): (&[usize], Option<&[u32]>),
        (spares, monitor): (&Spares, &dyn Monitor),
        finish: impl Fn(&[usize], &mut Desk) -> T + Sync,
    ) -> Result<Vec<T>> {
        let entries = self.matrix.grain().saturating_mul(8).max(PIECE_ENTRIES);
        let read = |lines: &&[usize]| {
            monitor.step(0)?;
            let mut desk = Desk::with(lock(spares).pop().unwrap_or_default());
            self.read(&mut desk, lines, renumber)?;
            let value = finish(lines, &mut desk);
            lock(spares).extend(Some(desk.block).filter(|block| block.values.capacity() > 0));
            Ok(value)
        };
        self.stretches(lines, entries, u64::MAX).collect::<Vec<_>>().par_iter().map(read).collect()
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
        shared: (&Spares, &dyn Monitor),
    ) -> Result<Vec<Piece>> {
        self.read_pieces((lines, self.renumbering(genes).as_deref()), shared, |lines, desk| {
            let mut places = vec![0; lines[lines.len() - 1] + 1 - lines[0]];
            (0..).zip(lines).for_each(|(place, line)| places[line - lines[0]] = place);
            let Desk { mut block, totals, .. } = std::mem::take(desk);
            block.indices.shrink_to(block.values.len() * 5 / 4);
            block.values.shrink_to(block.values.len() * 5 / 4);
            let first = self.rows.start + lines[0];
            Piece { first, lines: Some(places), block, totals }
        })
    }

    fn piece_by_gene(&self, genes: &Range<usize>, spares: &Spares) -> Result<Piece> {
        let (stored, places) = self.gene_lines(genes.clone());
        let mut desk = Desk::with(lock(spares).pop().unwrap_or_default());
        self.read(&mut desk, &stored, None)?;
        let mut block = lock(spares).pop().unwrap_or_default();
        desk.block.transpose_into(self.rows.len(), places.iter().copied(), &mut block);
        lock(spares).push(desk.block);
        Ok(Piece { first: self.rows.start, lines: None, block, totals: Vec::new() })
    }

    /// The total count of each of these cells.
    fn totals(&self, lines: &[usize], genes: usize, monitor: &dyn Monitor) -> Result<Vec<f64>> {
        let shared = (&Spares::default(), monitor);
        if !self.is_by_gene() {
            let renumber = self.renumbering(&(0..genes));
            return Ok(self
                .read_pieces((lines, renumber.as_deref()), shared, |_, desk| desk.totals.clone())?
                .concat());
        }
        // Whole numbers add up exactly in any order, so each thread keeps a sum of its own.
        let sums: Vec<_> =
            (0..rayon::current_num_threads()).map(|_| Mutex::new(Vec::new())).collect();
        self.read_pieces(
            (&self.gene_lines(0..genes).0, None),
            shared,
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
            true => Ok(vec![part.piece_by_gene(genes, spares)?]),
            false => part.pieces_by_cell(lines, genes, (spares, monitor)),
        };
        let parts: Vec<_> = self.by_part(&super::rows_of(lists.iter().copied())).collect();
        let pieces: Vec<_> = parts.par_iter().map(read).collect::<Result<_>>()?;
        Ok(Loaded(pieces.into_iter().flatten().collect()))
    }

    /// Each row's total count; 0 for rows other than these ascending ones.
    pub(super) fn totals(&self, rows: &[usize], monitor: &dyn Monitor) -> Result<Vec<f64>> {
        let parts: Vec<_> = self.by_part(rows).collect();
        let each = parts.par_iter().map(|(part, lines)| part.totals(lines, self.genes, monitor));
        let mut all = vec![0.0; rows.last().map_or(0, |last| last + 1)];
        for (&row, total) in
            rows.iter().zip(each.collect::<Result<Vec<_>>>()?.into_iter().flatten())
        {
            all[row] = total;
        }
        Ok(all)
    }
}
