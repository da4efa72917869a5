//! The joint model: changes in mean and in dispersion, shared across cell types along a tree,
//! allowing for the noise that cell types have in common because they come from the same donors.

mod calibrate;
mod correlation;
mod likelihood;
mod noise;
mod posterior;
mod prior;
mod residuals;
mod shared;
#[cfg(test)]
mod tests;

use rayon::prelude::*;

use crate::design::Design;
use crate::effect::{Effects, Fit, Quantity};
use crate::math::tail::normal_score;
use crate::monitor::{Cancelled, Monitor};
use crate::status::Status;
use crate::summary::Summary;
use crate::tree::{Choice, Learned};
pub use calibrate::Calibration;
pub use correlation::Correlation;
use likelihood::Detail;
pub use likelihood::{Changes, Component};
use noise::{Estimates, Source};
use posterior::{Model, Row};
pub use prior::Prior;
use residuals::Units;
pub use shared::{Change, Shared};

/// Each gene is relabelled often enough to give about this many null genes in all.
const NULL_GENES: usize = 20_000;
const MAX_RELABELLINGS: usize = 20;

/// One cell type's data.
#[derive(Clone, Debug)]
pub struct CellType<'a> {
    /// A summary per row of the design. Without [`Summary::spread`], only the mean is tested.
    pub rows: Vec<&'a Summary>,
    /// The design, whose hypothesis is a contrast of one degree of freedom.
    pub design: &'a Design,
}

/// What the user chooses.
#[derive(Clone, Debug)]
pub struct Options {
    /// Where the tree comes from.
    pub tree: Choice,
    /// The seed of the relabellings.
    pub seed: u64,
}

/// One cell type's results.
#[derive(Clone, Debug, PartialEq)]
pub struct Results {
    /// The change in mean, from this cell type alone.
    pub mean: Effects,
    /// The change in overdispersion, likewise; its `base_mean` is the pooled overdispersion.
    pub dispersion: Effects,
    /// Both, given all cell types.
    pub shared: Shared,
}

/// The results, and what was learned across cell types.
#[derive(Clone, Debug)]
pub struct Joint {
    /// For each leaf that has a cell type, in order.
    pub cell_types: Vec<Results>,
    /// The tree.
    pub tree: Learned,
    /// The prior.
    pub prior: Prior,
    /// The noise in common, for the mean and for the dispersion.
    pub noise: [Correlation; 2],
    /// What the relabellings changed.
    pub calibration: Calibration,
}

/// Tests one contrast in the cell types of the tree's leaves, which have the same genes. A leaf
/// without a cell type counts as no evidence.
pub fn test(
    leaves: &[Option<CellType>],
    options: &Options,
    monitor: &dyn Monitor,
) -> Result<Joint, Cancelled> {
    let cell_types: Vec<&CellType> = leaves.iter().flatten().collect();
    let present: Vec<usize> = (0..leaves.len()).filter(|&leaf| leaves[leaf].is_some()).collect();
    let types = cell_types.len();
    let all = cell_types.first().and_then(|of| of.rows.first()).map_or(0, |row| row.counts.len());
    monitor.begin("Testing each cell type", (2 * types * all) as u64);
    let fit = |quantity: Quantity| -> Result<Vec<Fit>, Cancelled> {
        cell_types.par_iter().map(|of| Fit::new(quantity, &of.rows, of.design, monitor)).collect()
    };
    let (means, dispersions) = rayon::join(|| fit(Quantity::Mean), || fit(Quantity::Dispersion));
    let (means, dispersions) = (means?, dispersions?);
    let genes = tested_genes(&means, all);

    monitor.begin("Measuring the noise in common", (2 * types * genes.len()) as u64);
    let samples: Vec<&[usize]> = cell_types.iter().map(|of| &of.design.samples[..]).collect();
    let units = Units::new(&means, &samples);
    let relabellings = (NULL_GENES / genes.len().max(1)).clamp(1, MAX_RELABELLINGS);
    let measure = |fits: &[Fit]| {
        let correlation = correlation::estimate(fits, &units, &genes);
        let (loadings, seed) = (&correlation.loadings, options.seed);
        let source = Source { fits, units: &units, loadings, relabellings, seed };
        let mut estimates = noise::estimate(source, &genes, monitor)?;
        estimates.iter_mut().for_each(|estimates| estimates.widen(&present, leaves.len()));
        Ok((estimates, correlation))
    };
    let (mean, dispersion) = rayon::join(|| measure(&means), || measure(&dispersions));
    let ((mean, mean_noise), (dispersion, dispersion_noise)) = (mean?, dispersion?);
    let labellings: Vec<[&Estimates; 2]> = mean.iter().zip(&dispersion).map(Into::into).collect();

    let mut scores = vec![vec![f64::NAN; all]; leaves.len()];
    let known: Vec<_> = means.par_iter().map(|fit| normal_scores(&fit.effects)).collect();
    present.iter().zip(known).for_each(|(&leaf, known)| scores[leaf] = known);
    let tree = options.tree.resolve(&scores.iter().map(Vec::as_slice).collect::<Vec<_>>());
    monitor.begin("Learning the prior", prior::ROUNDS as u64);
    let prior = prior::learn(labellings[0], &tree.tree, monitor)?;

    monitor.begin("Sharing across cell types", (labellings.len() * genes.len()) as u64);
    let model = Model { tree: &tree.tree, prior: &prior };
    let mut posteriors = model.posteriors(labellings[0], Detail::Effects, monitor)?;
    let mut nulls = Vec::new();
    for &relabelled in &labellings[1..] {
        nulls.extend(model.posteriors(relabelled, Detail::Likelihoods, monitor)?.log_odds);
    }
    let calibration = Calibration::fit(&posteriors.log_odds, &nulls);
    posteriors.calibrate(calibration);

    let results = |(at, (mean, dispersion)): (usize, (Fit, Fit))| {
        let mut rows = vec![Row::default(); all];
        let own = posteriors.rows.iter().skip(present[at]).step_by(leaves.len());
        genes.iter().zip(own).for_each(|(&gene, &row)| rows[gene] = row);
        let shared = Shared::new(&rows, [&mean.effects.status, &dispersion.effects.status]);
        Results { mean: mean.effects, dispersion: dispersion.effects, shared }
    };
    let cell_types = (means, dispersions).into_par_iter().enumerate().map(results).collect();
    Ok(Joint { cell_types, tree, prior, noise: [mean_noise, dispersion_noise], calibration })
}

/// The genes with a test in some cell type, from the most counts down. Genes of like counts need
/// a like grid, so this order also keeps the batches efficient.
fn tested_genes(means: &[Fit], genes: usize) -> Vec<usize> {
    let is_tested = |&gene: &usize| means.iter().any(|fit| fit.effects.status[gene] == Status::Ok);
    let total = |gene: usize| means.iter().map(|fit| fit.model.samples.totals.counts[gene]).sum();
    let mut totals: Vec<(f64, usize)> =
        (0..genes).filter(is_tested).map(|g| (total(g), g)).collect();
    totals.sort_by(|a, b| b.0.total_cmp(&a.0));
    totals.into_iter().map(|(_, gene)| gene).collect()
}

/// The statistics on the normal scale, which the tree's cutoff refers to.
fn normal_scores(effects: &Effects) -> Vec<f64> {
    let both = effects.pvalue.iter().zip(&effects.stat);
    both.map(|(&pvalue, &stat)| normal_score(pvalue).copysign(stat)).collect()
}
