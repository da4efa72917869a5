//! The pass over the cells alone, written to a summary file.

use std::path::Path;

use cohortde_core::summary::Wanted;
use cohortde_io::summary::{self, Summaries};
use cohortde_io::{Column, Frame, Table};

use crate::gather::Part;
use crate::input::{Inputs, Settings};
use crate::metadata::{FILE, Group, Grouping};
use crate::options::on_threads;
use crate::study::Study;
use crate::{Error, Input, Log, Monitor, Options, Result};

const OPTIONS: [&str; 12] = [
    "sample",
    "donor",
    "test",
    "cell_type",
    "layer",
    "depth",
    "keep",
    "drop",
    "samples",
    "cells",
    "gene_names",
    "threads",
];
/// The column of cell numbers.
const CELLS: &str = "n_cells";

/// One of several shares of a study's samples and cell types, each about as large as the others.
/// [`crate::run`] gives the same results on the summaries of all the shares as on the cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Share {
    /// From 0 to below `of`.
    pub number: usize,
    /// The number of shares.
    pub of: usize,
}

impl Share {
    /// The whole study.
    pub const ALL: Self = Self { number: 0, of: 1 };

    /// Its groups, ascending. They are neighbours in the input, so that it reads one stretch.
    fn groups(self, Grouping { groups, .. }: &Grouping) -> Vec<usize> {
        let mut order: Vec<_> = (0..groups.len()).collect();
        order.sort_by_key(|&group| groups[group].rows[0]);
        let (all, mut before) = (groups.iter().map(|group| group.rows.len()).sum::<usize>(), 0);
        order.retain(|&group| {
            let number = before * self.of / all;
            before += groups[group].rows.len();
            number == self.number
        });
        order.sort_unstable();
        order
    }
}

/// What [`summarize`] wrote.
#[derive(Clone, Debug)]
pub struct Summarized {
    /// The pairs of a sample and a cell type.
    pub rows: usize,
    /// The cells in them.
    pub cells: usize,
    /// The genes.
    pub genes: usize,
    /// What was decided and what was left out.
    pub log: Log,
}

/// Summarises a share of each sample's cells of each type, and writes that to `out`.
pub fn summarize(
    inputs: Vec<Input>,
    options: &Options,
    (out, share): (&Path, Share),
    monitor: &dyn Monitor,
) -> Result<Summarized> {
    options.check_only("summarize", &OPTIONS)?;
    if options.test.is_some() && (options.donor.is_none() || !options.sample.is_empty()) {
        let problem = "summarize takes --test only with --donor and no --sample; give it to run";
        return Err(Error::Options(problem.into()));
    }
    refuse_input_as_output(&inputs, options, out)?;
    on_threads(options.threads, || {
        let mut inputs = Inputs::open(inputs, Wanted::default())?;
        let (summaries, log) = summaries(&mut inputs, options, share, monitor)?;
        summary::write(out, &summaries)?;
        let cells = summaries.rows.iter().map(|row| row.depths.len()).sum();
        Ok(Summarized { rows: summaries.rows.len(), cells, genes: summaries.var.index.len(), log })
    })
}

/// Refuses to write over an input or a table.
pub(crate) fn refuse_input_as_output(
    inputs: &[Input],
    options: &Options,
    out: &Path,
) -> Result<()> {
    let is_out = |path: &Path| {
        path.canonicalize().is_ok_and(|real| out.canonicalize().is_ok_and(|out| out == real))
    };
    let paths = inputs
        .iter()
        .filter_map(|input| if let Input::Path(path) = input { Some(path) } else { None });
    if paths.chain(&options.samples).chain(&options.cells).any(|path| is_out(path)) {
        return Err(Error::Options(format!(
            "--out {} is an input; write to another file",
            out.display()
        )));
    }
    Ok(())
}

fn summaries(
    inputs: &mut Inputs,
    options: &Options,
    share: Share,
    monitor: &dyn Monitor,
) -> Result<(Summaries, Log)> {
    let (mut log, several) = (Log::default(), inputs.names.len() > 1);
    let mut study = Study::new(inputs, options.clone(), options.test.as_slice(), &mut log)?;
    let parts = &study.cells("summarize")?.parts;
    let mut layers: Vec<_> = parts.iter().map(|part| part.layer.clone()).collect();
    layers.dedup();
    let var = gene_table(&parts[0], &study.genes.ids)?;
    if let Some(donor) = &options.donor {
        study.metadata.labels(donor)?;
    }
    if share.number > 0 {
        // The first share speaks for the whole study.
        log = Log::default();
    }

    let groups = share.groups(&study.grouping);
    let rows = study.summaries(&groups, Wanted { spread: true, nb: true }, (monitor, &mut log))?;
    let (groups, rows): (Vec<_>, Vec<_>) =
        groups.into_iter().zip(rows).filter(|(_, row)| !row.depths.is_empty()).unzip();
    let mut obs = row_table(&study, &groups, several);
    let mut name = CELLS.to_owned();
    while obs.columns.iter().any(|column| column.0 == name) {
        name.push('_');
    }
    let cells = Column::Numbers(rows.iter().map(|row| row.depths.len() as f64).collect());
    obs.columns.push((name, cells));

    let mut factors = obs.names();
    factors.retain(|name| study.metadata.is_factor(name));
    let Options { sample, cell_type, depth, keep, drop, gene_names, .. } = study.options;
    let settings =
        Settings { sample, cell_type, layers, depth, keep, drop, gene_names, factors, log };
    let text = serde_json::json!(settings).to_string();
    Ok((Summaries { obs, var, rows, settings: text }, settings.log))
}

/// A row per group, with every column that has one value in each.
fn row_table(study: &Study, groups: &[usize], several: bool) -> Table {
    let grouping = &study.grouping;
    let groups: Vec<_> = groups.iter().map(|&group| &grouping.groups[group]).collect();
    let lists: Vec<_> = groups.iter().map(|group| &group.rows[..]).collect();
    let columns = constant_columns(study, &lists, several);
    let name = |group: &&Group| {
        format!("{} | {}", grouping.samples[group.sample], grouping.cell_types[group.cell_type])
    };
    Table { index: groups.iter().map(name).collect(), columns }
}

/// The columns that have one value in each list of rows. `several` says if there are several inputs.
pub(crate) fn constant_columns(
    Study { metadata, grouping, .. }: &Study,
    lists: &[&[usize]],
    several: bool,
) -> Vec<(String, Column)> {
    let mut columns = Vec::new();
    for name in metadata.names() {
        if several
            || name != FILE
            || metadata.stored_names().contains(&name)
            || grouping.columns.contains(&name)
        {
            // A column of a kind that cannot be read is of no use to any later run either.
            columns.extend(
                metadata.per_group(&name, lists).ok().flatten().map(|column| (name, column)),
            );
        }
    }
    columns
}

/// The first input's gene table, for the study's genes.
pub(crate) fn gene_table(part: &Part, ids: &[String]) -> Result<Table> {
    let frame = part.source.genes(&part.layer)?;
    let genes = || (0..ids.len()).map(|gene| part.position(gene));
    let column = |name: String| {
        let column = match frame.column(&name).ok()? {
            Column::Numbers(all) => Column::Numbers(genes().map(|at| all[at]).collect()),
            Column::Labels { levels, codes } => {
                Column::Labels { levels, codes: genes().map(|at| codes[at]).collect() }
            }
        };
        Some((name, column))
    };
    Ok(Table {
        index: ids.to_vec(),
        columns: frame.names().into_iter().filter_map(column).collect(),
    })
}
