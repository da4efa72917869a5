//! What `summarize` and `denoise` have in common: they choose cells, and write an AnnData of them.

use std::path::Path;

use cohortde_io::{Column, Frame, Table};

use crate::gather::Part;
use crate::metadata::FILE;
use crate::study::Study;
use crate::{Error, Input, Options, Result};

/// The options that choose, group and describe the cells.
const OPTIONS: [&str; 11] = [
    "sample",
    "donor",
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

/// Refuses the options that `command` does not take. It takes its `own`, and those on the cells.
pub(crate) fn check_options(options: &Options, command: &str, own: &[&str]) -> Result<()> {
    let is_foreign = |name: &&String| !OPTIONS.iter().chain(own).any(|known| known == name);
    options.given().keys().find(is_foreign).map_or(Ok(()), |name| {
        Err(Error::Options(format!("--{} does not apply to {command}", name.replace('_', "-"))))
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

/// The columns of a table of the study's that must stay labels, even if they spell numbers.
pub(crate) fn factors(study: &Study, table: &Table) -> Vec<String> {
    table.names().into_iter().filter(|name| study.metadata.is_factor(name)).collect()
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
