//! An analysis whose pass over the cells is spread over several processes or machines.
//!
//! [`plan`] gives the options with which each of them calls [`crate::summarize`] for its
//! [`Share`]. Then [`run`] analyses the files that they wrote, or [`merge`] joins them.

use std::path::{Path, PathBuf};

use cohortde_core::monitor::Stop;
use cohortde_core::summary::Wanted;
use cohortde_io::Table;
use cohortde_io::summary::{self, Summaries};

use crate::input::{Inputs, Settings};
use crate::metadata::{Grouping, Metadata};
use crate::question::Question;
use crate::threads::on_threads;
use crate::{Analysis, Error, Fit, Input, Monitor, Options, Result};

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
    pub(crate) fn groups(self, Grouping { groups, .. }: &Grouping) -> Vec<usize> {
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

/// The options for [`crate::summarize`] that a run with `options` needs. A mistake in the options
/// or the design is reported here, before any share is started.
pub fn plan(inputs: Vec<Input>, options: &Options) -> Result<Options> {
    // A run takes its first step when it starts to read the cells.
    match crate::run(inputs, options, &Stop) {
        Ok(_) | Err(Error::Cancelled(_)) => {}
        Err(error) => return Err(error),
    }
    if options.fit.is_some_and(|fit| fit != Fit::Nb) || !options.cell_adjust.is_empty() {
        let problem = "--cell-adjust, and any --fit but nb, need the cells and not their \
                       summaries; run in one process";
        return Err(Error::Options(problem.into()));
    }
    let question = Question::new(options)?;
    let with_donor = Options { donor: question.donor.clone(), ..options.clone() };
    let sample = with_donor.sample_columns(&question.conditions());
    let Options { cell_type, layer, depth, keep, drop, samples, cells, gene_names, .. } =
        options.clone();
    Ok(Options {
        sample,
        cell_type,
        layer,
        depth,
        keep,
        drop,
        samples,
        cells,
        gene_names,
        threads: options.threads,
        ..Options::default()
    })
}

/// What [`crate::run`] gives on the inputs of these `names`, from the files of all their shares.
pub fn run(
    files: &[PathBuf],
    (names, options): (Vec<String>, &Options),
    monitor: &dyn Monitor,
) -> Result<Analysis> {
    // The summaries hold the columns of both tables.
    let rest = Options { samples: None, cells: None, ..options.clone() };
    let mut analysis = crate::run(files.iter().map(Input::from).collect(), &rest, monitor)?;
    let Options { layer, depth, keep, drop, samples, cells, .. } = options.clone();
    analysis.options = Options { layer, depth, keep, drop, samples, cells, ..analysis.options };
    analysis.inputs = names;
    Ok(analysis)
}

/// Writes the files of all the shares as one summary file.
pub fn merge(files: &[PathBuf], out: &Path) -> Result<()> {
    on_threads(None, || {
        let wanted = Wanted { spread: true, nb: true };
        let mut inputs = Inputs::open(files.iter().map(Input::from).collect(), wanted)?;
        let mut settings = Settings::of(&inputs.names, &inputs.stored)?;
        settings.layers.dedup();
        let rows: Vec<_> = inputs.take_summed().into_iter().flatten().collect();
        let metadata = Metadata::new(inputs.rows());
        let numbers: Vec<_> = (0..rows.len()).collect();
        let singles: Vec<_> = numbers.chunks(1).collect();
        let mut obs = Table { index: metadata.row_names()?, columns: Vec::new() };
        for name in metadata.stored_names() {
            obs.columns.extend(metadata.per_group(&name, &singles)?.map(|column| (name, column)));
        }
        let var = inputs.stored.first().map(|first| first.var.clone()).unwrap_or_default();
        let settings = serde_json::json!(settings).to_string();
        Ok(summary::write(out, &Summaries { obs, var, rows, settings })?)
    })
}
