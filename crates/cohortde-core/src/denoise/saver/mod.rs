//! SAVER (Huang et al. 2018): a count is Poisson with a gamma prior on its rate, whose mean is
//! predicted from the cell's other genes. The estimate is the posterior mean.

mod lasso;
mod path;
mod predictors;
mod prior;
mod quadratic;
#[cfg(test)]
mod tests;

use multiversion::multiversion;
use predictors::Predictors;
use prior::Prior;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::{Denoised, Denoiser, MAX_MEAN, Parameters, Training, size_factors};
use crate::cells::{Block, Patch};
use crate::math::order::extremes;
use crate::math::vector::{exp, ln_1p};
use crate::monitor::{Cancelled, Monitor};
use crate::random::stream;

/// The most cells that [`train`] takes.
pub const MAX_CELLS: usize = 1 << 16;

/// The priors of some genes.
pub struct Model {
    unit_depth: f64,
    /// Per gene of the study, if it was asked for and had counts.
    genes: Vec<Option<(Regression, Prior)>>,
}

/// A gene's log prior mean, as a linear function of other genes' ln((y + 1) / s).
#[derive(Clone, Debug, PartialEq)]
struct Regression {
    intercept: f64,
    /// Genes and their coefficients.
    terms: Vec<(usize, f32)>,
    /// What the terms added up to in training. A new cell is held to that, as one beyond it would
    /// be extrapolated exponentially.
    range: (f64, f64),
}

/// Cells, gene by gene.
struct Columns {
    counts: Block,
    /// ln(1 + y) of each entry.
    logs: Vec<f32>,
    sizes: Vec<f64>,
    log_sizes: Vec<f32>,
}

impl Columns {
    fn new(cells: Patch, unit_depth: f64) -> Self {
        let counts = cells.counts.transposed(cells.genes);
        let sizes = size_factors(cells.depths, unit_depth);
        let log_sizes = sizes.iter().map(|size| size.ln() as f32).collect();
        Self { logs: logs(&counts.values), counts, sizes, log_sizes }
    }

    fn counts(&self, gene: usize) -> Vec<f64> {
        let (mut all, (cells, counts)) = (vec![0.0; self.sizes.len()], self.counts.line(gene));
        cells.iter().zip(counts).for_each(|(&cell, &count)| all[cell as usize] = count.into());
        all
    }

    /// Each cell's sum of the terms.
    fn combine(&self, terms: &[(usize, f32)]) -> Vec<f32> {
        let total: f32 = terms.iter().map(|term| term.1).sum();
        let mut sums: Vec<f32> = self.log_sizes.iter().map(|log| -total * log).collect();
        for &(gene, coefficient) in terms {
            let span = self.counts.span(gene);
            for (&cell, log) in self.counts.indices[span.clone()].iter().zip(&self.logs[span]) {
                sums[cell as usize] += coefficient * log;
            }
        }
        sums
    }
}

#[multiversion(targets = "simd")]
fn logs(counts: &[f32]) -> Vec<f32> {
    let mut logs = counts.to_vec();
    for log in &mut logs {
        *log = ln_1p(f64::from(*log)) as f32;
    }
    logs
}

impl Regression {
    /// Completes the terms with the intercept at which the predictions average `mean`.
    fn new(terms: Vec<(usize, f32)>, mean: f64, columns: &Columns) -> Self {
        let sums: Vec<f64> = columns.combine(&terms).into_iter().map(f64::from).collect();
        let range = extremes(&sums);
        let total: f64 = sums.iter().map(|sum| (sum - range.1).exp()).sum();
        Self { intercept: (mean * sums.len() as f64 / total).ln() - range.1, terms, range }
    }
}

/// Each cell's prior mean.
#[multiversion(targets = "simd")]
fn predict(regression: &Regression, columns: &Columns) -> Vec<f64> {
    let (sums, (low, high)) = (columns.combine(&regression.terms), regression.range);
    let mut means = vec![0.0; sums.len()];
    for (mean, &sum) in means.iter_mut().zip(&sums) {
        *mean =
            exp(regression.intercept + f64::from(sum).max(low).min(high)).max(prior::LEAST_MEAN);
    }
    means
}

/// Learns the priors of these genes from at most [`MAX_CELLS`] cells.
pub fn train(
    training: Training,
    genes: &[usize],
    monitor: &dyn Monitor,
) -> Result<Model, Cancelled> {
    let columns = Columns::new(training.patch(), training.unit_depth);
    let mut folds: Vec<u8> = (0..lasso::FOLDS as u8).cycle().take(columns.sizes.len()).collect();
    folds.shuffle(&mut stream(training.seed, &[u64::from_le_bytes(*b"cv folds")]));
    let predictors = Predictors::new(&columns, monitor)?;
    monitor.begin("training SAVER", genes.len() as u64);
    let learn = |&gene: &usize| {
        let counts = columns.counts(gene);
        let rates: Vec<f64> = counts.iter().zip(&columns.sizes).map(|(y, s)| y / s).collect();
        let mean = rates.iter().sum::<f64>() / rates.len() as f64;
        let learned = (mean > 0.0).then(|| {
            let terms = path::select(lasso::Lasso::new(&predictors, gene, &rates, &folds));
            let regression = Regression::new(terms, mean, &columns);
            let prior = Prior::fit(&counts, &columns.sizes, &predict(&regression, &columns));
            (regression, prior)
        });
        monitor.step(1).map(|()| learned)
    };
    let learned: Vec<_> = genes.par_iter().with_max_len(1).map(learn).collect::<Result<_, _>>()?;
    let mut model = Model { unit_depth: training.unit_depth, genes: vec![None; training.genes] };
    genes.iter().zip(learned).for_each(|(&gene, learned)| model.genes[gene] = learned);
    Ok(model)
}

impl Denoiser for Model {
    /// A gene without a prior gets its count over the size factor.
    fn apply(&self, cells: Patch) -> Denoised<'_> {
        let columns = Columns::new(cells, self.unit_depth);
        Box::new(move |gene| {
            let (counts, sizes) = (columns.counts(gene), &columns.sizes);
            let learned = self.genes[gene].as_ref();
            let prior = learned.map(|(regression, prior)| (prior, predict(regression, &columns)));
            let estimate = |cell: usize| match &prior {
                Some((prior, means)) => {
                    prior.posterior_mean(means[cell], counts[cell], sizes[cell])
                }
                None => counts[cell] / sizes[cell],
            };
            let mean = (0..sizes.len()).map(|cell| (estimate(cell) as f32).min(MAX_MEAN)).collect();
            Parameters { mean, ..Parameters::default() }
        })
    }
}
