//! The change in a gene's mean, or in its cell-to-cell overdispersion, in one cell type.
//!
//! Each sample weighs 1 / (sampling variance + between-donor variance). The first follows from its
//! counts and cells; the second is the gene's own, moderated across genes. Effects are natural
//! logs of ratios, and positive where the tested side is higher.

pub(crate) mod layout;
pub(crate) mod moderate;
mod pilot;
pub(crate) mod regression;
mod response;
mod solve;
#[cfg(test)]
mod tests;

use std::f64::consts::LN_2;

use rayon::prelude::*;

use crate::design::Design;
use crate::math::lanes::{LANES, batch};
use crate::math::tail::{fisher, student_two_sided};
use crate::monitor::{Cancelled, Monitor};
use crate::multiple::benjamini_hochberg;
use crate::status::Status;
use crate::summary::Summary;
use layout::Layout;
use moderate::{Prior, Variance};
use regression::{Model, Regression};
pub use response::Quantity;
pub(crate) use response::{Samples, rank};

/// A gene with fewer counts over all samples is not tested: even if all fell in one of two equal
/// groups, its p-value would not survive any correction for multiple testing.
pub const MIN_COUNT: f64 = 10.0;
/// The overdispersion is tested where its pooled value has a standard error below about 0.5.
const MIN_SCALE: f64 = 12.0;
/// With a larger standard error, as where one side has few counts, the size of a change in
/// overdispersion is unknown.
const MAX_DISPERSION_ERROR: f64 = 1.0;
/// The genes that one task fits.
pub(crate) const GENES_PER_TASK: usize = 16 * LANES;

/// Each gene's change in one cell type; NaN where there is no value. An overall test has no
/// fold change or standard error.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Effects {
    /// Whether the gene was tested.
    pub status: Vec<Status>,
    /// The mean over the samples of the summed counts over the size factor.
    pub base_mean: Vec<f64>,
    /// The change. That of the mean is finite for every gene with a count.
    pub log2_fold_change: Vec<f64>,
    /// Its standard error.
    pub standard_error: Vec<f64>,
    /// A moderated score statistic: t for a contrast, and F for an overall test.
    pub stat: Vec<f64>,
    /// Its p-value.
    pub pvalue: Vec<f64>,
    /// The p-value, adjusted over the cell type's genes by Benjamini and Hochberg's method.
    pub padj: Vec<f64>,
    /// Per row of the design, its factor in every gene. Their geometric mean is 1.
    pub size_factors: Vec<f64>,
}

/// The change in each gene's mean, given a summary per row of the design. Summaries without
/// [`Summary::spread`] are taken to have a typical overdispersion. Advances `monitor` by one step
/// per gene, and begins no stage.
pub fn mean(
    rows: &[&Summary],
    design: &Design,
    monitor: &dyn Monitor,
) -> Result<Effects, Cancelled> {
    Ok(Fit::new(Quantity::Mean, &Samples::new(rows), design, monitor)?.effects)
}

/// One gene's test, in the units of the quantity's natural log.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Gene {
    /// The effect to first order, which the test is of.
    pub effect: f64,
    /// The residuals' estimate of its variance.
    pub estimate: Variance,
    /// What the other genes say of that variance.
    pub prior: Variance,
    /// The part of the variance that comes from sampling cells and counts.
    pub sampling: f64,
    /// The variance that a typical between-donor variance would give.
    typical: f64,
    /// The variance that the weights imply.
    weighted: f64,
    mean_square: f64,
    /// The effect at convergence, and its variance over that of `effect`.
    converged: (f64, f64),
}

impl Gene {
    /// The converged effect over the first-order one, which understates a large change in few
    /// counts. It is near 1 for an effect too small to give a ratio.
    pub fn stretch(&self) -> f64 {
        let evident = self.effect / (self.effect.powi(2) + self.estimate.scale + self.sampling);
        (1.0 + (self.converged.0 - self.effect) * evident).max(0.5)
    }

    /// How much more the converged effect's variance is than the stretched test implies. With a
    /// group of zeros, the size of a change is far less certain than the fact of it.
    pub fn vagueness(&self) -> f64 {
        (self.converged.1 / self.stretch().powi(2)).max(1.0)
    }
}

/// One quantity's regressions in one cell type.
pub(crate) struct Fit<'a> {
    pub model: Model<'a>,
    /// Meaningful where the status is [`Status::Ok`].
    pub genes: Vec<Gene>,
    pub effects: Effects,
}

impl<'a> Fit<'a> {
    /// See [`mean`].
    pub fn new(
        quantity: Quantity,
        samples: &'a Samples<'a>,
        design: &Design,
        monitor: &dyn Monitor,
    ) -> Result<Self, Cancelled> {
        let totals = samples.totals.counts.iter().zip(&samples.totals.scale);
        let status: Vec<Status> = totals
            .map(|(&count, &scale)| match quantity {
                _ if count == 0.0 => Status::AllZero,
                _ if count < MIN_COUNT => Status::LowCounts,
                Quantity::Dispersion if scale < MIN_SCALE => Status::LowCounts,
                _ => Status::Ok,
            })
            .collect();
        let having = |wanted: &dyn Fn(Status) -> bool| -> Vec<usize> {
            (0..status.len()).filter(|&gene| wanted(status[gene])).collect()
        };
        let tested = having(&|status| status == Status::Ok);
        let fitted = match quantity {
            Quantity::Mean => having(&|status| status != Status::AllZero),
            Quantity::Dispersion => tested.clone(),
        };
        monitor.step((status.len() - fitted.len()) as u64)?;

        let model = pilot::model(quantity, samples, Layout::new(design), &tested);
        let parts: Vec<Vec<Gene>> = (fitted.par_chunks(GENES_PER_TASK).with_max_len(1))
            .map(|genes| monitor.step(genes.len() as u64).map(|()| regress(&model, genes)))
            .collect::<Result<_, _>>()?;
        let mut genes = vec![Gene::default(); status.len()];
        fitted.iter().zip(parts.into_iter().flatten()).for_each(|(&at, gene)| genes[at] = gene);

        // How far a gene's variance can be from the typical one depends on the donors' share.
        let share = |gene: &Gene| 1.0 - gene.sampling / gene.typical;
        let ratio = |gene: &Gene| (share(gene), gene.estimate.times(1.0 / gene.typical));
        let prior = Prior::fit(tested.iter().map(|&gene| ratio(&genes[gene])).collect());
        for &gene in &fitted {
            genes[gene].prior = prior.at(share(&genes[gene])).times(genes[gene].typical);
        }
        let effects = tabulate(&model, &genes, status);
        Ok(Self { model, genes, effects })
    }
}

fn regress(model: &Model, genes: &[usize]) -> Vec<Gene> {
    let mut regression = Regression::new(model);
    let iterates =
        model.quantity == Quantity::Mean && model.layout.columns == model.layout.nuisance + 1;
    let mut results = Vec::with_capacity(genes.len());
    for genes in genes.chunks(LANES) {
        let test = regression.test(&batch(genes));
        let implied = test.leverage.mul_add(test.between, test.sampling);
        let converged = if iterates { regression.estimate(&test) } else { (test.effect, implied) };
        results.extend((0..genes.len()).map(|lane| Gene {
            effect: test.effect.0[lane],
            estimate: Variance {
                scale: test.residual.ratio.0[lane] * test.variance.0[lane],
                freedom: test.residual.freedom.0[lane],
            },
            prior: Variance::default(),
            sampling: test.sampling.0[lane],
            typical: test.sampling.0[lane] + test.leverage.0[lane] * model.typical_variance,
            weighted: test.variance.0[lane],
            mean_square: test.mean_square.0[lane],
            converged: (converged.0.0[lane], converged.1.0[lane] / implied.0[lane]),
        }));
    }
    results
}

fn tabulate(model: &Model, genes: &[Gene], status: Vec<Status>) -> Effects {
    let tested = (model.layout.columns - model.layout.nuisance) as f64;
    let row = |(gene, &status): (&Gene, &Status)| {
        if gene.weighted == 0.0 {
            return [f64::NAN; 4];
        }
        let variance = gene.prior.given(gene.estimate);
        let inflation = variance.scale / gene.weighted;
        let (square, (effect, spread)) = (gene.mean_square / inflation, gene.converged);
        let [stat, pvalue] = match status {
            Status::Ok if tested > 1.0 => [square, fisher(square, tested, variance.freedom)],
            Status::Ok => {
                [square.sqrt().copysign(effect), student_two_sided(square.sqrt(), variance.freedom)]
            }
            _ => [f64::NAN; 2],
        };
        let per_log2 = if tested > 1.0 { f64::NAN } else { 1.0 / LN_2 };
        let error = (spread * variance.scale).sqrt();
        let (effect, error) = match model.quantity {
            Quantity::Mean => (effect, error),
            Quantity::Dispersion => dispersion_ratio(effect, error),
        };
        [effect * per_log2, error * per_log2, stat, pvalue]
    };
    let rows: Vec<[f64; 4]> = genes.par_iter().zip(&status).map(row).collect();
    let [log2_fold_change, standard_error, stat, pvalue] =
        [0, 1, 2, 3].map(|column| rows.iter().map(|row| row[column]).collect::<Vec<_>>());

    let centre = model.offsets.iter().sum::<f64>() / model.offsets.len() as f64;
    let size_factors: Vec<f64> = model.offsets.iter().map(|log| (log - centre).exp()).collect();
    let base_mean = match model.quantity {
        Quantity::Mean => base_means(model.samples.rows, &size_factors),
        Quantity::Dispersion => model.samples.totals.overdispersion.clone(),
    };
    let padj = benjamini_hochberg(&pvalue);
    Effects {
        status,
        base_mean,
        log2_fold_change,
        standard_error,
        stat,
        pvalue,
        padj,
        size_factors,
    }
}

/// The log ratio of overdispersions and its standard error, from the first-order effect.
///
/// That is a difference over the overdispersion's level, which grows in proportion to a large
/// ratio and not to its log. Two values whose geometric mean is that level have this log ratio.
fn dispersion_ratio(effect: f64, error: f64) -> (f64, f64) {
    match error <= MAX_DISPERSION_ERROR {
        true => (2.0 * (effect / 2.0).asinh(), error / (effect / 2.0).hypot(1.0)),
        false => (f64::NAN, f64::NAN),
    }
}

fn base_means(rows: &[&Summary], size_factors: &[f64]) -> Vec<f64> {
    let mut means = vec![0.0; rows.first().map_or(0, |row| row.counts.len())];
    means.par_chunks_mut(1024).enumerate().for_each(|(chunk, means)| {
        for (row, factor) in rows.iter().zip(size_factors) {
            let weight = 1.0 / (factor * rows.len() as f64);
            let counts = &row.counts[chunk * 1024..];
            means.iter_mut().zip(counts).for_each(|(mean, &y)| *mean += weight * f64::from(y));
        }
    });
    means
}
