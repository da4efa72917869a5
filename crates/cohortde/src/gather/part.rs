//! Reads chosen lines of one input's matrix.

use std::ops::Range;

use cohortde_core::cells::Block;
use cohortde_core::summary::MAX_COUNT;
use cohortde_core::tidy::{Fault, Rule, Tidier};
use cohortde_io::{Layout, Matrix, Reader, Source};
use rayon::prelude::*;

use crate::{Error, Monitor, Result};

/// Entries read at a time: few enough to be checked while they are in the processor's cache.
const READ_ENTRIES: u64 = 1 << 16;
/// Reading this many unwanted entries costs about as much as starting another read.
const SKIP_ENTRIES: u64 = 256;

/// One input's matrix of counts.
pub(crate) struct Part<'a> {
    pub source: &'a dyn Source,
    pub layer: String,
    pub matrix: Box<dyn Matrix + 'a>,
    /// Its cells among the study's rows.
    pub rows: Range<usize>,
    /// Its number of genes.
    pub genes: usize,
    /// The position of each of the study's genes in it, unless they are the same.
    pub positions: Option<Vec<usize>>,
}

/// A thread's open reader and working memory.
#[derive(Default)]
pub(super) struct Desk<'a> {
    /// The first row of the part that the reader belongs to.
    reader: Option<(usize, Box<dyn Reader + 'a>)>,
    tidier: Tidier,
    pub block: Block,
    /// The sum of each line of `block`.
    pub totals: Vec<f64>,
}

impl Desk<'_> {
    /// An empty desk with the memory of `block`.
    pub fn with(mut block: Block) -> Self {
        block.clear();
        Self { block, ..Self::default() }
    }

    pub fn clear(&mut self) {
        self.block.clear();
        self.totals.clear();
    }
}

impl Part<'_> {
    pub(super) fn is_by_gene(&self) -> bool {
        self.matrix.layout() == Layout::ByGene
    }

    /// The entries stored in these lines.
    pub(super) fn entries(&self, lines: Range<usize>) -> u64 {
        self.matrix.offsets()[lines.end] - self.matrix.offsets()[lines.start]
    }

    /// All the entries stored.
    pub(super) fn stored(&self) -> u64 {
        self.entries(0..self.matrix.offsets().len() - 1)
    }

    /// Reads every line and keeps none, if they are in a file and not compressed.
    pub(super) fn sweep(&self, monitor: &dyn Monitor) -> Result<()> {
        if !self.matrix.is_in_file() || self.matrix.grain() > 1 {
            return Ok(());
        }
        let lines = Vec::from_iter(0..self.matrix.offsets().len() - 1);
        lines.par_chunks(lines.len().div_ceil(rayon::current_num_threads()).max(1)).try_for_each(
            |lines| {
                let (mut reader, mut block) = (self.matrix.reader()?, Block::default());
                for stretch in self.stretches(lines, READ_ENTRIES, 0) {
                    monitor.step(0)?;
                    block.clear();
                    // What is wrong with a line matters only if it is wanted, and is found then.
                    let _ = reader.read(stretch[0]..stretch[0] + stretch.len(), &mut block);
                }
                Ok(())
            },
        )
    }

    /// The position of one of the study's genes.
    pub fn position(&self, gene: usize) -> usize {
        self.positions.as_ref().map_or(gene, |positions| positions[gene])
    }

    /// What turns a cell's indices into positions within a run of the study's genes, if anything.
    pub(super) fn renumbering(&self, genes: &Range<usize>) -> Option<Vec<u32>> {
        (self.positions.is_some() || genes.len() != self.genes).then(|| {
            let mut new = vec![u32::MAX; self.genes];
            (0..).zip(genes.clone()).for_each(|(at, gene)| new[self.position(gene)] = at);
            new
        })
    }

    /// Splits ascending lines into stretches that each span about `entries` at most. With a `gap`,
    /// a stretch also ends before that many unwanted entries.
    pub(super) fn stretches<'l>(
        &self,
        mut lines: &'l [usize],
        entries: u64,
        gap: u64,
    ) -> impl Iterator<Item = &'l [usize]> {
        std::iter::from_fn(move || {
            let first = *lines.first()?;
            let goes_on = |pair: &&[usize]| {
                self.entries(pair[0] + 1..pair[1]) <= gap && self.entries(first..pair[1]) < entries
            };
            lines.split_off(..1 + lines.windows(2).take_while(goes_on).count())
        })
    }

    /// Appends these ascending lines to the desk's block, checked and tidied.
    pub(super) fn read<'s>(
        &'s self,
        desk: &mut Desk<'s>,
        lines: &[usize],
        renumber: Option<&[u32]>,
    ) -> Result<()> {
        let Desk { reader, tidier, block, totals } = desk;
        let reader = match reader {
            Some((first, reader)) if *first == self.rows.start => reader,
            _ => &mut reader.insert((self.rows.start, self.matrix.reader()?)).1,
        };
        let width = if self.is_by_gene() { self.rows.len() } else { self.genes };
        let grain = self.matrix.grain();
        for stretch in self.stretches(lines, grain.max(READ_ENTRIES), grain.max(SKIP_ENTRIES)) {
            let (start, first) = (stretch[0], block.len());
            reader.read(start..stretch[stretch.len() - 1] + 1, block)?;
            let tidied = tidier.tidy(block, (first, stretch), &Rule { width, renumber }, totals);
            tidied.map_err(|(line, fault)| self.error(line, fault))?;
        }
        Ok(())
    }

    fn error(&self, line: usize, fault: Fault) -> Error {
        let (file, layer) = (self.source.name(), &self.layer);
        let place = format!("{} {}", if self.is_by_gene() { "gene" } else { "cell" }, line + 1);
        Error::Data(match fault {
            Fault::NotACount(value) if value > MAX_COUNT && value.is_finite() => {
                format!("{file}: '{layer}' has {value} in {place}, past the limit of {MAX_COUNT}")
            }
            Fault::NotACount(value) => format!(
                "{file}: '{layer}' has {value} in {place}, which is not a count; give raw counts, \
                 choosing their matrix with --layer"
            ),
            Fault::OutOfRange => format!(
                "{file}: '{layer}' is damaged: an index in {place} is out of range; copy or export \
                 the file again"
            ),
        })
    }
}
