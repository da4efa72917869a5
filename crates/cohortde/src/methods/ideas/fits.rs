//! Each sample's distributions, from the summaries or from further passes over the cells.

use cohortde_core::cells::Patch;
use cohortde_core::ideas::{Distributions, Values};
use cohortde_core::nb::{self, Adjustment, Family};
use rayon::prelude::*;

use super::{Task, is_summarised};
use crate::denoise::Denoising;
use crate::gather::{Cells, Visit};
use crate::methods::Job;
use crate::{Fit, Options, Result};

/// The most numbers that the distributions of one pass may hold: a quarter of a gigabyte.
const HELD: usize = 1 << 26;

/// Some of one cell type's genes.
pub(super) struct Portion<'a> {
    /// The task's position.
    pub number: usize,
    pub task: &'a Task<'a>,
    pub genes: &'a [usize],
}

/// Splits the genes into passes that fit in memory, each with at most one portion of a cell type.
pub(super) fn passes<'a>(options: &Options, tasks: &'a [Task]) -> Vec<Vec<Portion<'a>>> {
    let (mut passes, mut room) = (Vec::<Vec<Portion>>::new(), 0);
    for (number, task) in tasks.iter().enumerate() {
        let summaries = &task.cell_type.summaries;
        let per_gene = match options.fit.unwrap_or_default() {
            Fit::Kde => summaries.iter().map(|of| of.depths.len()).sum(),
            // A mass function's length is not known beforehand; this is ample on average.
            Fit::Dca | Fit::Saver => 32 * summaries.len(),
            _ => 3 * summaries.len(),
        };
        let mut rest = &task.genes[..];
        while !rest.is_empty() {
            if room < per_gene {
                passes.push(Vec::new());
                room = HELD.max(per_gene);
            }
            let genes;
            (genes, rest) = rest.split_at(rest.len().min(room / per_gene));
            room -= genes.len() * per_gene;
            passes
                .last_mut()
                .into_iter()
                .for_each(|pass| pass.push(Portion { number, task, genes }));
        }
    }
    passes
}

/// The distributions of each portion of one pass.
pub(super) fn distributions(
    job: &Job,
    portions: &[Portion],
    denoising: Option<&Denoising>,
) -> Result<Vec<Distributions>> {
    let regressions = |family: Family| {
        let fit = |patch: Patch, adjustment: &Adjustment| nb::adjusted(patch, adjustment, family);
        let all = from_cells(job, portions, fit, Vec::extend)?;
        Ok(all.into_iter().map(Distributions::Fitted).collect())
    };
    match job.options.fit.unwrap_or_default() {
        Fit::Nb if is_summarised(job.options) => Ok(portions.iter().map(from_summaries).collect()),
        Fit::Nb => regressions(Family::Plain),
        Fit::Zinb => regressions(Family::ZeroInflated),
        Fit::Kde => {
            let all = from_cells(job, portions, Values::adjusted, Values::append)?;
            Ok(all.into_iter().map(Distributions::Values).collect())
        }
        Fit::Dca | Fit::Saver => {
            let of = |denoising: &Denoising, Portion { task, genes, .. }: &Portion| {
                denoising.distributions(task.cell_type, genes, (task.depth, &task.typical))
            };
            denoising
                .iter()
                .flat_map(|known| portions.iter().map(|portion| of(known, portion)))
                .collect()
        }
    }
}

/// The counts, unless the input holds only sums.
pub(super) fn cells<'a>(job: &'a Job) -> Result<&'a Cells<'a>> {
    job.cells(&format!("--fit {}", job.options.fit.unwrap_or_default()))
}

fn from_summaries(Portion { task, genes, .. }: &Portion) -> Distributions {
    let summaries = task.cell_type.summaries.par_iter();
    Distributions::Fitted(
        summaries
            .map(|of| genes.iter().map(|&gene| of.nb[gene].at(task.depth)).collect())
            .collect(),
    )
}

/// Per portion and sample, what `fit` makes of the portion's genes; `append` joins runs of genes.
fn from_cells<T: Default + Send>(
    job: &Job,
    portions: &[Portion],
    fit: impl Fn(Patch, &Adjustment) -> T + Sync,
    append: impl Fn(&mut T, T),
) -> Result<Vec<Vec<T>>> {
    let (mut lists, mut owners) = (Vec::new(), Vec::new());
    for portion in portions {
        lists.extend(job.study.rows(portion.task.cell_type));
        owners.resize(lists.len(), portion);
    }
    let visit = |visit: Visit| {
        let Portion { task, genes, .. } = owners[visit.list];
        let own = |values: &Vec<f64>| visit.rows.iter().map(|&row| values[row]).collect();
        let covariates: Vec<Vec<f64>> = job.cell_covariates.iter().map(own).collect();
        let adjustment =
            Adjustment { covariates: &covariates, typical: &task.typical, depth: task.depth };
        Ok(visit.among(genes, |patch| fit(patch, &adjustment)))
    };
    let cells = cells(job)?;
    let mut samples =
        cells.map(("Fitting distributions", job.monitor), &lists, visit)?.into_iter().map(|runs| {
            let mut all = T::default();
            runs.into_iter().for_each(|run| append(&mut all, run));
            all
        });
    let own =
        |portion: &Portion| samples.by_ref().take(portion.task.cell_type.samples.len()).collect();
    Ok(portions.iter().map(own).collect())
}
