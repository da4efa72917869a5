//! The joint model: changes in mean and in dispersion, shared across cell types along a tree,
//! allowing for the noise that cell types have in common because they come from the same donors.

mod calibrate;
mod correlation;
mod drafts;
mod grid;
mod hidden;
mod likelihood;
mod noise;
mod posterior;
mod prior;
mod residuals;
mod shared;
mod split;
mod start;
#[cfg(test)]
mod tests;
mod width;

use rayon::prelude::*;

use crate::design::Design;
use crate::effect::{Effects, Fit, Quantity, Samples, rank};
use crate::math::tail::normal_score;
use crate::monitor::{Cancelled, Monitor};
use crate::random::stream;
use crate::status::Status;
use crate::summary::Summary;
use crate::tree::{Choice, Learned};
pub use calibrate::Calibration;
pub use correlation::Correlation;
pub use hidden::Factor;
use likelihood::Detail;
pub use likelihood::{Changes, Component};
use noise::{Estimates, Source};
use posterior::{Model, Row};
pub use prior::Prior;
use residuals::Units;
pub use shared::{Change, Shared};
pub use width::Width;

/// Each gene is relabelled often enough to give about this many null genes in all.
const NULL_GENES: usize = 20_000;
/// And so many null tests, where that takes more. A few cell types say less of how the null's width
/// varies, and with too little the seed would decide whether that check acts.
const NULL_TESTS: usize = 120_000;
const MAX_RELABELLINGS: usize = 20;
/// The number of distinct relabellings that the genes take turns with.
const LABELS: u64 = 97;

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

/// What was learned of one quantity's noise.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Noise {
    /// How much of it the cell types have in common.
    #[serde(flatten)]
    pub correlation: Correlation,
    /// Per cell type, the leading factors of its residuals.
    pub hidden_factors: Vec<Vec<Factor>>,
    /// How much wider the null is under these labels than under others: for the average over cell
    /// types, and then for what that leaves of each cell type.
    pub widths: Vec<Width>,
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
    pub noise: [Noise; 2],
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
    let genes = cell_types.first().and_then(|of| of.rows.first()).map_or(0, |row| row.counts.len());
    monitor.begin("Testing each cell type", (2 * cell_types.len() * genes) as u64);
    let samples: Vec<_> = cell_types.par_iter().map(|of| Samples::new(&of.rows)).collect();
    let fit = |quantity: Quantity| -> Result<Vec<Fit>, Cancelled> {
        let each = (&cell_types, &samples).into_par_iter().with_max_len(1);
        each.map(|(of, samples)| Fit::new(quantity, samples, of.design, monitor)).collect()
    };
    let (means, dispersions) = rayon::join(|| fit(Quantity::Mean), || fit(Quantity::Dispersion));
    let (means, dispersions) = (means?, dispersions?);

    let plan = Plan::new(leaves, &means, options.seed);
    monitor.begin("Measuring the noise", (2 * cell_types.len() * plan.genes.len()) as u64);
    let measure = |fits: &[Fit]| plan.measure(fits, monitor);
    let (mean, dispersion) = rayon::join(|| measure(&means), || measure(&dispersions));
    let ((mean, mean_noise), (dispersion, dispersion_noise)) = (mean?, dispersion?);
    let labellings: Vec<[&Estimates; 2]> = mean.iter().zip(&dispersion).map(Into::into).collect();

    let tree = plan.tree(&means, &options.tree);
    monitor.begin("Learning the prior", prior::ROUNDS as u64);
    let prior = prior::learn(labellings[0], &tree.tree, monitor)?;

    monitor.begin("Sharing across cell types", (labellings.len() * plan.genes.len()) as u64);
    let model = Model { tree: &tree.tree, prior: &prior };
    let mut posteriors = model.posteriors(labellings[0], Detail::Effects, monitor)?;
    let mut nulls = Vec::new();
    for &relabelled in &labellings[1..] {
        nulls.extend(model.posteriors(relabelled, Detail::Likelihoods, monitor)?.log_odds);
    }
    let calibration = Calibration::fit(&posteriors.log_odds, &nulls);
    posteriors.calibrate(calibration);

    let results = |(&leaf, mean, dispersion): (&usize, Fit, Fit)| {
        let mut rows = vec![Row::default(); genes];
        let own = posteriors.rows.iter().skip(leaf).step_by(leaves.len());
        for (&gene, &row) in plan.genes.iter().zip(own) {
            let variance = (row.square - row.effect.powi(2)) * mean.genes[gene].vagueness();
            rows[gene] = Row { square: row.effect.powi(2) + variance, ..row };
        }
        let shared = Shared::new(&rows, [&mean.effects.status, &dispersion.effects.status]);
        Results { mean: mean.effects, dispersion: dispersion.effects, shared }
    };
    let cell_types = (&plan.present, means, dispersions).into_par_iter().map(results).collect();
    Ok(Joint { cell_types, tree, prior, noise: [mean_noise, dispersion_noise], calibration })
}

/// How the cell types' fits are brought together.
struct Plan {
    /// The number of leaves.
    leaves: usize,
    /// Each fit's leaf.
    present: Vec<usize>,
    units: Units,
    /// The tested variable under each relabelling. Both quantities use the same ones.
    labels: Vec<Vec<f64>>,
    /// The genes with a test in some cell type, from the most counts down. Genes of like counts
    /// need a like grid, so this order keeps the batches efficient.
    genes: Vec<usize>,
}

impl Plan {
    fn new(leaves: &[Option<CellType>], means: &[Fit], seed: u64) -> Self {
        let genes = means.first().map_or(0, |fit| fit.genes.len());
        let samples: Vec<_> = leaves.iter().flatten().map(|of| &of.design.samples[..]).collect();
        let is_tested =
            |&gene: &usize| means.iter().any(|of| of.effects.status[gene] == Status::Ok);
        let totals: Vec<_> = means.iter().map(|of| &of.model.samples.totals).collect();
        let units = Units::new(means, &samples);
        Self {
            leaves: leaves.len(),
            present: (0..leaves.len()).filter(|&leaf| leaves[leaf].is_some()).collect(),
            labels: (0..LABELS).map(|at| units.relabel(&mut stream(seed, &[at]))).collect(),
            units,
            genes: rank(&(0..genes).filter(is_tested).collect::<Vec<_>>(), &totals),
        }
    }

    /// One quantity's estimates, by [`Self::genes`] and leaves: first the observed ones, and then
    /// each relabelling's.
    fn measure(
        &self,
        fits: &[Fit],
        monitor: &dyn Monitor,
    ) -> Result<(Vec<Estimates>, Noise), Cancelled> {
        let correlation = correlation::estimate(fits, &self.units, &self.genes);
        let hidden: Vec<_> = fits.par_iter().with_max_len(1).map(hidden::estimate).collect();
        let null_genes = NULL_GENES.max(NULL_TESTS / fits.len().max(1));
        let relabellings = (null_genes / self.genes.len().max(1)).clamp(1, MAX_RELABELLINGS);
        let (units, loadings) = (&self.units, &correlation.loadings);
        let source =
            Source { fits, units, loadings, hidden: &hidden, relabellings, labels: &self.labels };

        // The summaries are read fastest in their own order.
        let mut ascending: Vec<_> = self.genes.iter().copied().zip(0..).collect();
        ascending.sort_unstable();
        let noise::Noise { labellings, widths } = noise::estimate(source, &ascending, monitor)?;
        let mut order = vec![0; ascending.len()];
        ascending.iter().enumerate().for_each(|(at, &(_, rank))| order[rank] = at);
        let rearranged = |of: Estimates| of.rearranged(&order, &self.present, self.leaves);
        let hidden_factors = hidden.into_iter().map(|of| of.factors).collect();
        let noise = Noise { correlation, hidden_factors, widths };
        Ok((labellings.into_par_iter().map(rearranged).collect(), noise))
    }

    /// The tree, from the tests of the mean on the normal scale, which a cutoff refers to.
    fn tree(&self, means: &[Fit], choice: &Choice) -> Learned {
        let normal = |fit: &Fit| -> Vec<f64> {
            let both = fit.effects.pvalue.iter().zip(&fit.effects.stat);
            both.map(|(&pvalue, &stat)| normal_score(pvalue).copysign(stat)).collect()
        };
        let known: Vec<_> = means.par_iter().map(normal).collect();
        let absent = vec![f64::NAN; known.first().map_or(0, Vec::len)];
        let mut scores = vec![&absent[..]; self.leaves];
        self.present.iter().zip(&known).for_each(|(&leaf, known)| scores[leaf] = known);
        choice.resolve(&scores)
    }
}
