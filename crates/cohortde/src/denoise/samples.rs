//! From the cells' denoised distributions to each sample's.

use cohortde_core::cells::{Block, Patch};
use cohortde_core::denoise::{DRAWS, Parameters};
use cohortde_core::ideas::{Distributions, Masses};
use cohortde_core::nb::{self, Adjustment, Distribution, Family};
use cohortde_core::random::stream;
use rayon::prelude::*;

use super::Kind;
use super::census::{Census, waves};
use super::stored::Stored;
use super::train::{Trained, train, unit_depth};
use crate::methods::Job;
use crate::{CellType, Result};

/// The genes of one sample that a thread works on at a time.
const BATCH: usize = 32;

/// Where the cells' parameters come from.
enum Origin<'a> {
    Trained(Trained),
    Stored(Stored<'a>),
}

/// A run's denoiser.
pub(crate) struct Denoising<'a> {
    job: &'a Job<'a>,
    census: Census<'a>,
    unit_depth: f64,
    origin: Origin<'a>,
}

/// Some genes in the cells of one sample.
struct Batch<'a> {
    rows: &'a [usize],
    genes: &'a [usize],
    /// Gives the gene at a position of `genes`.
    parameters: &'a (dyn Fn(usize) -> Parameters + Sync),
}

impl<'a> Denoising<'a> {
    /// Trains the denoiser or opens its layers, if the fit has one. `genes` are all that will be
    /// tested.
    pub fn start(job: &'a Job<'a>, genes: impl Iterator<Item = usize>) -> Result<Option<Self>> {
        let Job { options, monitor, study, .. } = *job;
        let Some(kind) = Kind::of(options) else { return Ok(None) };
        let option = format!("--fit {}", options.fit.unwrap_or_default());
        let stored = Stored::open(job.cells(&option)?, &options.denoised)?;
        let census = Census::take(study, &option, monitor)?;
        let origin = if options.denoised.is_empty() {
            let genes = Vec::from_iter(std::collections::BTreeSet::from_iter(genes));
            Origin::Trained(train((kind, options.seed()), &census, &genes, monitor)?)
        } else {
            Origin::Stored(stored)
        };
        Ok(Some(Self { job, unit_depth: unit_depth(kind, &census), census, origin }))
    }

    /// What the user should know.
    pub fn notes(self) -> Vec<String> {
        let caution = "denoising can carry one gene's change into others, so that unchanged genes \
                       come out significant; confirm findings with --fit nb";
        match self.origin {
            Origin::Trained(trained) => vec![trained.note, caution.into()],
            Origin::Stored(_) => vec![caution.into()],
        }
    }

    /// The distributions of these genes in a cell type's samples. `typical` is the depth and the
    /// covariates of the cell at which `--cell-adjust` compares them.
    pub fn distributions(
        &self,
        cell_type: &CellType,
        genes: &[usize],
        typical: (f64, &[f64]),
    ) -> Result<Distributions> {
        let lists = self.job.study.rows(cell_type);
        let stage = format!("denoising {}", cell_type.name);
        self.job.monitor.begin(&stage, (lists.concat().len() * genes.len()) as u64);
        if !self.job.options.cell_adjust.is_empty() {
            let all = self.map(&lists, genes, |batch| self.regress(batch, typical))?;
            return Ok(Distributions::Fitted(all.iter().map(|fits| fits.concat()).collect()));
        }
        let all = self.map(&lists, genes, |batch| {
            let mut masses = Masses::default();
            (0..batch.genes.len()).for_each(|at| masses.push(&(batch.parameters)(at).mixture()));
            masses
        })?;
        let joined = |batches: Vec<Masses>| {
            let mut all = Masses::default();
            batches.into_iter().for_each(|batch| all.append(batch));
            all
        };
        Ok(Distributions::Masses(all.into_iter().map(joined).collect()))
    }

    /// Draws counts from each cell at its own depth, and regresses them as if they were observed.
    fn regress(&self, batch: Batch, (depth, typical): (f64, &[f64])) -> Vec<Distribution> {
        let Batch { rows, genes, parameters } = batch;
        let depths = self.census.depths(rows);
        let sizes: Vec<f64> = depths.iter().map(|depth| depth / self.unit_depth).collect();
        // A sample is known by its first cell among the chosen ones, which a stored copy keeps.
        let sample = self.census.rows.partition_point(|&row| row < rows[0]) as u64;
        let draw = |at: usize| {
            let mut generator = stream(self.job.options.seed(), &[sample, genes[at] as u64]);
            parameters(at).draw(&sizes, &mut generator)
        };
        let counts = Block::from_dense((0..genes.len()).map(draw)).transposed(DRAWS * rows.len());
        let repeated = |values: Vec<f64>| values.into_iter().flat_map(|v| [v; DRAWS]).collect();
        let own = |values: &Vec<f64>| repeated(rows.iter().map(|&row| values[row]).collect());
        let covariates: Vec<Vec<f64>> = self.job.cell_covariates.iter().map(own).collect();
        let patch = Patch { counts: &counts, genes: genes.len(), depths: &repeated(depths) };
        nb::adjusted(patch, &Adjustment { covariates: &covariates, typical, depth }, Family::Plain)
    }

    /// Per list, what `reduce` makes of each batch of the genes.
    fn map<T: Send>(
        &self,
        lists: &[&[usize]],
        genes: &[usize],
        reduce: impl Fn(Batch) -> T + Sync,
    ) -> Result<Vec<Vec<T>>> {
        let monitor = self.job.monitor;
        let batches = |Batch { rows, genes, parameters }: Batch| -> Result<Vec<T>> {
            let batch = |(number, genes): (usize, &[usize])| {
                let value = reduce(Batch {
                    rows,
                    genes,
                    parameters: &|at| parameters(number * BATCH + at),
                });
                monitor.step((rows.len() * genes.len()) as u64)?;
                Ok(value)
            };
            genes.par_chunks(BATCH).enumerate().map(batch).collect()
        };
        let mut all: Vec<Vec<T>> = Vec::new();
        match &self.origin {
            Origin::Trained(Trained { denoiser, .. }) => {
                for wave in self.census.waves(lists) {
                    let loaded = self.census.load(wave, monitor)?;
                    let each = loaded.par_iter().zip(wave).map(|(cells, rows)| {
                        let denoised = denoiser.apply(cells.patch());
                        batches(Batch { rows, genes, parameters: &|at| denoised(genes[at]) })
                    });
                    all.append(&mut each.collect::<Result<_>>()?);
                }
            }
            Origin::Stored(stored) => {
                let most = self.census.cells.budget.all as usize / 4;
                for wave in waves(lists, most, |rows| rows.len() * genes.len()) {
                    let first = all.len();
                    all.resize_with(first + wave.len(), Vec::new);
                    // Only a sample too large to hold takes several runs of genes.
                    for genes in
                        genes.chunks((most / wave.concat().len() + 1).next_multiple_of(BATCH))
                    {
                        let sheet = stored.read(wave, genes, monitor)?;
                        all[first..].par_iter_mut().zip(wave).try_for_each(|(values, rows)| {
                            let places = sheet.places(rows);
                            let parameters = &|at| sheet.parameters(at, &places);
                            batches(Batch { rows, genes, parameters })
                                .map(|more| values.extend(more))
                        })?;
                    }
                }
            }
        }
        Ok(all)
    }
}
