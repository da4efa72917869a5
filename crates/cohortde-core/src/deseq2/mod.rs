//! DESeq2's test of summed counts (Love, Huber and Anders 2014), with its default settings.
//!
//! Its bounds, starting values and stopping rules shape its results on low counts, so they are kept.

mod dispersion;
mod filter;
mod glm;
mod hypothesis;
mod model;
mod normal;
mod outliers;
mod panel;
mod prior;
mod search;
mod smooth;
#[cfg(test)]
mod tests;

use rayon::prelude::*;

use self::dispersion::GeneWise;
use self::hypothesis::{Hypothesis, Statistic};
use self::model::Model;
use self::outliers::{Rule, Verdict};
use self::panel::Panel;
pub use self::prior::{Prior, Trend};
use crate::design::{Design, Donors, Side};
use crate::math::tail::{chi_squared, normal_two_sided};
use crate::monitor::{Cancelled, Monitor};
use crate::normalize::{SizeFactors, size_factors};
use crate::status::Status;

/// The genes that one task takes: enough that its lanes are seldom idle.
const CHUNK: usize = 512;

/// One model's fit to one cell type. The vectors of genes have NaN where there is no value.
#[derive(Clone, Debug)]
pub struct Fit {
    /// The samples' size factors.
    pub sizes: SizeFactors,
    /// The prior on the dispersions. Where no gene varies more than Poisson counts there is none,
    /// and each keeps its own estimate.
    pub prior: Option<Prior>,
    /// Per gene, the mean of the normalised counts, after outliers are replaced.
    pub base_mean: Vec<f64>,
    /// Per gene, the dispersion from its counts alone.
    pub own_dispersion: Vec<f64>,
    /// Per gene, the dispersion that it is tested with.
    pub dispersion: Vec<f64>,
    /// The genes in which an outlying count was replaced.
    pub replaced: Vec<usize>,
    /// The results of each design.
    pub tests: Vec<Test>,
}

/// Every gene under one hypothesis.
#[derive(Clone, Debug, Default)]
pub struct Test {
    /// Whether it has a p-value, or why not.
    pub status: Vec<Status>,
    /// The contrast in log₂; NaN for an overall test.
    pub log2_fold_change: Vec<f64>,
    /// Its standard error.
    pub standard_error: Vec<f64>,
    /// Their ratio, or twice the log likelihood ratio for an overall test.
    pub stat: Vec<f64>,
    /// Two-sided.
    pub pvalue: Vec<f64>,
    /// Adjusted among the genes whose mean reaches `min_mean`.
    pub padj: Vec<f64>,
    /// The threshold that independent filtering chose.
    pub min_mean: f64,
}

/// Whether one [`fit`] can serve both designs.
pub fn same_model(a: &Design, b: &Design) -> bool {
    a.samples == b.samples && a.x == b.x && a.donors == b.donors
}

/// Fits the model that `designs` have in common, and tests each one's hypothesis.
///
/// `samples` holds, for each row of the model, its counts of every gene. There must be at least one
/// design, and [`Donors::Between`] is not for this method. The monitor is only asked whether to stop.
///
/// ```
/// use cohortde_core::{deseq2, design::Design, monitor::Silent};
/// let samples: [&[u32]; 4] = [&[50, 9, 100], &[55, 11, 90], &[52, 10, 400], &[49, 12, 380]];
/// let design = Design::simple(&[], &[0.0, 0.0, 1.0, 1.0]);
/// let fit = deseq2::fit(&samples, &[&design], &Silent)?;
/// assert!((fit.tests[0].log2_fold_change[2] - 2.0).abs() < 0.3);
/// # Ok::<(), cohortde_core::monitor::Cancelled>(())
/// ```
pub fn fit(
    samples: &[&[u32]],
    designs: &[&Design],
    monitor: &dyn Monitor,
) -> Result<Fit, Cancelled> {
    let (design, sizes) = (designs[0], size_factors(samples));
    let model = &Model::new(&design.x, &design.donors, &sizes.factors);
    let hypotheses = designs.iter().map(|design| Hypothesis::new(design, model)).collect();
    let stages = Stages { model, hypotheses, monitor };
    let two_groups =
        design.x.ncols() == 2 && design.sides.is_some() && design.donors == Donors::Independent;

    let own = stages.gene_wise(samples)?;
    let estimates = own.iter().flat_map(|(_, own)| own.base_means.iter().zip(&own.dispersions));
    let prior = Prior::fit(estimates.map(|(&mean, &alpha)| (mean, alpha)), model.freedom());
    let mut genes = stages.test(samples, own, prior.as_ref(), Rule::new(model, two_groups))?;
    let replaced = stages.refit(&mut genes, prior.as_ref())?;

    let column = |of: fn(&Gene) -> f64, otherwise: f64| -> Vec<f64> {
        genes.iter().map(|gene| gene.as_ref().map_or(otherwise, of)).collect()
    };
    let base_mean = column(|gene| gene.base_mean, 0.0);
    let tabulate = |(k, design): (usize, &&Design)| {
        let mut test = tabulate(&genes, k, design, samples);
        (test.min_mean, test.padj) = filter::adjust(&test.pvalue, &base_mean);
        test
    };
    Ok(Fit {
        tests: designs.par_iter().enumerate().map(tabulate).collect(),
        own_dispersion: column(|gene| gene.own_dispersion, f64::NAN),
        dispersion: column(|gene| gene.dispersion, f64::NAN),
        sizes,
        prior,
        base_mean,
        replaced,
    })
}

/// A gene that has counts.
#[derive(Clone)]
struct Gene {
    base_mean: f64,
    own_dispersion: f64,
    dispersion: f64,
    /// One per hypothesis; none if every count was replaced by zero.
    statistics: Vec<Statistic>,
    verdict: Verdict,
}

struct Stages<'a> {
    model: &'a Model,
    hypotheses: Vec<Hypothesis>,
    monitor: &'a dyn Monitor,
}

impl Stages<'_> {
    /// The genes that have counts, a chunk at a time, with their own dispersions.
    fn gene_wise(&self, samples: &[&[u32]]) -> Result<Vec<(Vec<usize>, GeneWise)>, Cancelled> {
        let has_counts = |&gene: &usize| samples.iter().any(|counts| counts[gene] > 0);
        let genes: Vec<usize> = (0..samples[0].len()).filter(has_counts).collect();
        let estimate = |chunk: &[usize]| {
            self.monitor.step(0)?;
            Ok((chunk.to_vec(), GeneWise::estimate(self.model, &Panel::of_counts(samples, chunk))))
        };
        genes.par_chunks(CHUNK).with_max_len(1).map(estimate).collect()
    }

    /// Every gene after shrinkage and testing; `None` where it has no counts.
    fn test(
        &self,
        samples: &[&[u32]],
        chunks: Vec<(Vec<usize>, GeneWise)>,
        prior: Option<&Prior>,
        outliers: Option<Rule>,
    ) -> Result<Vec<Option<Gene>>, Cancelled> {
        let test = |(chunk, own): (Vec<usize>, GeneWise)| {
            self.monitor.step(0)?;
            let (model, counts) = (self.model, &Panel::of_counts(samples, &chunk));
            let alpha = prior.map_or(own.dispersions.clone(), |p| own.shrunken(model, counts, p));
            let mut tested =
                hypothesis::test(model, counts, &alpha, &self.hypotheses, outliers.as_ref());
            let gene = |at: usize| Gene {
                base_mean: own.base_means[at],
                own_dispersion: own.dispersions[at],
                dispersion: alpha[at],
                statistics: tested.statistics.iter().map(|genes| genes[at]).collect(),
                verdict: tested.verdicts.get_mut(at).map(std::mem::take).unwrap_or_default(),
            };
            Ok(chunk.into_iter().zip((0..counts.genes).map(gene)).collect::<Vec<_>>())
        };
        let tested: Vec<_> =
            chunks.into_par_iter().with_max_len(1).map(test).collect::<Result<_, _>>()?;
        let mut genes = vec![None; samples[0].len()];
        tested.into_iter().flatten().for_each(|(index, gene)| genes[index] = Some(gene));
        Ok(genes)
    }

    /// Fits the genes with replaced counts again, under the same prior, and lists them.
    fn refit(
        &self,
        genes: &mut [Option<Gene>],
        prior: Option<&Prior>,
    ) -> Result<Vec<usize>, Cancelled> {
        let mut samples = vec![Vec::new(); self.model.samples()];
        let mut replaced = Vec::new();
        for (index, gene) in genes.iter_mut().enumerate() {
            let Some(gene) = gene else { continue };
            let Some(counts) = gene.verdict.replaced.take() else { continue };
            samples.iter_mut().zip(counts).for_each(|(sample, count)| sample.push(count));
            replaced.push((index, gene));
        }
        let samples: Vec<&[u32]> = samples.iter().map(Vec::as_slice).collect();
        let refitted = self.test(&samples, self.gene_wise(&samples)?, prior, None)?;
        for ((_, gene), refitted) in replaced.iter_mut().zip(refitted) {
            match refitted {
                Some(new) => **gene = Gene { verdict: gene.verdict.clone(), ..new },
                None => (gene.base_mean, gene.statistics) = (0.0, Vec::new()),
            }
        }
        Ok(replaced.into_iter().map(|(index, _)| index).collect())
    }
}

/// The results of the `k`-th hypothesis, before adjustment.
fn tabulate(genes: &[Option<Gene>], k: usize, design: &Design, samples: &[&[u32]]) -> Test {
    let mut test = Test::default();
    for (index, gene) in genes.iter().enumerate() {
        let found = gene.as_ref().and_then(|gene| gene.statistics.get(k));
        let mut statistic =
            *found.unwrap_or(&Statistic { effect: f64::NAN, error: f64::NAN, value: f64::NAN });
        let status = match gene {
            None => Status::AllZero,
            Some(gene) if gene.verdict.untested || found.is_none() => Status::Outlier,
            Some(_) => Status::Ok,
        };
        // Two groups of zeros do not differ, though the floor on their means would say so.
        let silent =
            |(&side, counts): (&Side, &&[u32])| side == Side::Neither || counts[index] == 0;
        if found.is_some()
            && design.sides.as_ref().is_some_and(|s| s.iter().zip(samples).all(silent))
        {
            (statistic.effect, statistic.value) = (0.0, 0.0);
        }
        test.pvalue.push(match status {
            Status::Ok if design.is_overall() => {
                chi_squared(statistic.value, design.contrast.nrows() as f64)
            }
            Status::Ok => normal_two_sided(statistic.value),
            _ => f64::NAN,
        });
        test.status.push(status);
        test.log2_fold_change.push(statistic.effect);
        test.standard_error.push(statistic.error);
        test.stat.push(statistic.value);
    }
    test
}
