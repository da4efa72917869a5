//! Denoised parameters that the inputs hold as layers.

use std::ops::{Range, RangeInclusive};

use cohortde_core::cells::Block;
use cohortde_core::denoise::{MAX_MEAN, Parameters};
use cohortde_core::design::listed;
use cohortde_io::{Layout, Matrix};
use rayon::prelude::*;

use crate::gather::{Cells, Part};
use crate::{Error, Monitor, Result};

/// The entries that are read at a time.
const READ_ENTRIES: u64 = 1 << 18;

/// What the layers hold, in order, and the values that each may take.
const ROLES: [(&str, RangeInclusive<f32>, &str); 3] = [
    ("mean", 0.0..=MAX_MEAN, "from 0 to a million"),
    ("dispersion", f32::MIN_POSITIVE..=f32::INFINITY, "above 0"),
    ("dropout", 0.0..=1.0, "from 0 to 1"),
];

/// One layer of one input.
struct Layer<'a> {
    part: &'a Part<'a>,
    name: &'a str,
    matrix: Box<dyn Matrix + 'a>,
}

/// Per role, its layer in each input.
pub(super) struct Stored<'a>(Vec<Vec<Layer<'a>>>);

/// Some cells over some genes: per role, a row per gene.
pub(super) struct Sheet {
    /// Ascending.
    rows: Vec<usize>,
    values: Vec<Vec<f32>>,
}

impl Sheet {
    /// The gene at this place of the sheet, in some of its rows.
    pub fn parameters(&self, gene: usize, places: &[usize]) -> Parameters {
        let pick = |role: usize| match self.values.get(role) {
            Some(values) => places.iter().map(|at| values[gene * self.rows.len() + at]).collect(),
            None => Vec::new(),
        };
        Parameters { mean: pick(0), dispersion: pick(1), dropout: pick(2) }
    }

    /// Where these rows are in the sheet.
    pub fn places(&self, rows: &[usize]) -> Vec<usize> {
        rows.iter().map(|row| self.rows.partition_point(|known| known < row)).collect()
    }
}

impl<'a> Stored<'a> {
    pub fn open(cells: &'a Cells<'a>, names: &'a [String]) -> Result<Self> {
        let layers =
            |name: &'a String| cells.parts.iter().map(|part| Layer::open(part, name)).collect();
        Ok(Self(names.iter().map(layers).collect::<Result<_>>()?))
    }

    /// Reads and checks these cells over these genes of the study.
    pub fn read(
        &self,
        lists: &[&[usize]],
        genes: &[usize],
        monitor: &dyn Monitor,
    ) -> Result<Sheet> {
        let mut rows = lists.concat();
        rows.sort_unstable();
        let read = |(role, layers): (usize, &Vec<Layer>)| {
            let mut values = vec![0.0; genes.len() * rows.len()];
            for layer in layers {
                let place = |row: usize| rows.partition_point(|&known| known < row);
                let own = place(layer.part.rows.start)..place(layer.part.rows.end);
                layer.read((&rows, own.clone()), genes, &mut values, monitor)?;
                for (row, &gene) in values.chunks(rows.len()).zip(genes) {
                    layer.check(role, gene, (&rows[own.clone()], &row[own.clone()]))?;
                }
            }
            Ok(values)
        };
        let values: Vec<Result<_>> = self.0.par_iter().enumerate().map(read).collect();
        Ok(Sheet { values: values.into_iter().collect::<Result<_>>()?, rows })
    }
}

impl<'a> Layer<'a> {
    fn open(part: &'a Part<'a>, name: &'a str) -> Result<Self> {
        let (source, counts) = (part.source, &part.layer);
        let (file, names) = (source.name(), source.matrices());
        let problem = if !names.iter().any(|known| known == name) {
            format!("{file} has no matrix '{name}'; it has {}", listed(&names))
        } else if name == counts {
            format!(
                "'{name}' of {file} is read as the counts; name the layers that the denoiser made"
            )
        } else if source.genes(name)?.index()? != source.genes(counts)?.index()? {
            format!(
                "'{name}' and '{counts}' of {file} have different genes; store the counts as a layer too"
            )
        } else {
            return Ok(Self { part, name, matrix: source.matrix(name)? });
        };
        Err(Error::Options(format!("--denoised: {problem}")))
    }

    /// Adds its entries to `values`, which has a row per gene. `own` are its places among `rows`.
    fn read(
        &self,
        (rows, own): (&[usize], Range<usize>),
        genes: &[usize],
        values: &mut [f32],
        monitor: &dyn Monitor,
    ) -> Result<()> {
        // Each wanted cell and gene of the matrix, with its share of an index into `values`.
        let part = self.part;
        let cells: Vec<_> = own.map(|at| (rows[at] - part.rows.start, at)).collect();
        let genes =
            genes.iter().enumerate().map(|(at, &gene)| (part.position(gene), at * rows.len()));
        let (mut lines, across, width) = match self.matrix.layout() {
            Layout::ByCell => (cells, genes.collect(), part.genes),
            Layout::ByGene => (genes.collect(), cells, part.rows.len()),
        };
        lines.sort_unstable();
        let mut shares = vec![None; width];
        across.into_iter().for_each(|(index, share)| shares[index] = Some(share));
        let (mut reader, mut block) = (self.matrix.reader()?, Block::default());
        let neighbours = lines.chunk_by(|a, b| a.0 + 1 == b.0);
        for lines in neighbours.flat_map(|run| run.chunks(1 + READ_ENTRIES as usize / width)) {
            monitor.step(0)?;
            block.clear();
            reader.read(lines[0].0..lines[0].0 + lines.len(), &mut block)?;
            for ((indices, entries), (_, start)) in block.lines().zip(lines) {
                for (&index, value) in indices.iter().zip(entries) {
                    let share = shares.get(index as usize).ok_or_else(|| {
                        self.error("is damaged: an index is out of range; copy or export it again")
                    })?;
                    share.iter().for_each(|share| values[start + share] += value);
                }
            }
        }
        Ok(())
    }

    fn check(&self, role: usize, gene: usize, (rows, values): (&[usize], &[f32])) -> Result<()> {
        let (what, valid, range) = &ROLES[role];
        let Some(at) = values.iter().position(|value| !valid.contains(value)) else {
            return Ok(());
        };
        let (cell, gene) = (rows[at] - self.part.rows.start + 1, self.part.position(gene) + 1);
        Err(self.error(&format!(
            "has {} in cell {cell}, gene {gene}, but a {what} is {range}; check the layers that \
             --denoised names, and their order",
            values[at]
        )))
    }

    fn error(&self, problem: &str) -> Error {
        Error::Data(format!("{}: '{}' {problem}", self.part.source.name(), self.name))
    }
}
