//! The pass over the cells alone, written to a summary file.

use std::path::Path;

use cohortde_core::summary::Wanted;
use cohortde_io::summary::{self, Summaries};
use cohortde_io::{Column, Staged, Table};

use crate::export::{check_options, constant_columns, factors, gene_table, refuse_input_as_output};
use crate::input::{Inputs, Settings};
use crate::metadata::Group;
use crate::study::Study;
use crate::threads::on_threads;
use crate::{Error, Input, Log, Monitor, Options, Result, Share};

/// The column of cell numbers.
const CELLS: &str = "n_cells";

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
    check_options(options, "summarize", &["test"])?;
    if options.test.is_some() && (options.donor.is_none() || !options.sample.is_empty()) {
        let problem = "summarize takes --test only with --donor and no --sample; give it to run";
        return Err(Error::Options(problem.into()));
    }
    refuse_input_as_output(&inputs, options, out)?;
    Staged::check(out)?;
    on_threads(options.threads, || {
        let mut inputs = Inputs::open(inputs, Wanted::default())?;
        let (summaries, log) = summaries(&mut inputs, options, share, monitor)?;
        summary::write(out, &summaries)?;
        let cells = summaries.rows.iter().map(|row| row.depths.len()).sum();
        Ok(Summarized { rows: summaries.rows.len(), cells, genes: summaries.var.index.len(), log })
    })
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

    let factors = factors(&study, &obs);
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
