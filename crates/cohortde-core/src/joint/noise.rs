//! Each gene's errors, split into a part that its cell types have in common and their own parts.
//!
//! An effect that is common to the cell types is judged against the common part. So that part's
//! variance is measured on the gene's own residuals, averaged over cell types as the effects will
//! be, and keeps the few degrees of freedom that the donors give it: more cell types add none.

use rayon::prelude::*;

use super::drafts::{Draft, Drafts, Measured, Part, Whole};
use super::hidden::Hidden;
use super::residuals::Units;
use super::split::measure;
use super::width::{Deviates, Width};
use crate::effect::moderate::{Prior, Variance};
use crate::effect::{Fit, GENES_PER_TASK, Gene};
use crate::monitor::{Cancelled, Monitor};

/// The least share of the average's variance that is put down to the common factor.
const LEAST_SHARE: f64 = 0.05;
/// The fewest degrees of freedom of the common factor, unless the donors give fewer.
const LEAST_FREEDOM: f64 = 4.0;

/// One gene's effect in one cell type, whose error is `loading · u` plus a part of its own.
#[derive(Clone, Copy, Debug, Default)]
pub struct Leaf {
    /// The estimate.
    pub effect: f64,
    /// The scale of the common part.
    pub loading: f64,
    /// The variance of its own part, which follows Student's t; 0 where there is no test.
    pub own: Variance,
}

/// The effects of some genes under one labelling of the donors.
#[derive(Clone, Debug, Default)]
pub struct Estimates {
    /// By gene, then by cell type.
    pub leaves: Vec<Leaf>,
    /// Per gene, the degrees of freedom of u, which follows Student's t.
    pub freedom: Vec<f64>,
}

impl Estimates {
    /// One gene's cell types.
    pub fn gene(&self, gene: usize) -> &[Leaf] {
        let types = self.leaves.len() / self.freedom.len();
        &self.leaves[gene * types..][..types]
    }

    /// The genes in this order, with the cell types moved to these places among `count`; the
    /// other places have no test.
    pub fn rearranged(&self, order: &[usize], places: &[usize], count: usize) -> Self {
        let mut leaves = vec![Leaf::default(); order.len() * count];
        for (leaves, &gene) in leaves.chunks_mut(count).zip(order) {
            places.iter().zip(self.gene(gene)).for_each(|(&place, &leaf)| leaves[place] = leaf);
        }
        Self { leaves, freedom: order.iter().map(|&gene| self.freedom[gene]).collect() }
    }
}

/// What the noise is estimated from.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    /// Each cell type's fit.
    pub fits: &'a [Fit<'a>],
    /// Their units.
    pub units: &'a Units,
    /// Each cell type's average loading.
    pub loadings: &'a [f64],
    /// Each cell type's hidden factors.
    pub hidden: &'a [Hidden],
    /// The number of relabellings of each gene.
    pub relabellings: usize,
    /// The relabelled values of the tested variable that those are chosen from.
    pub labels: &'a [Vec<f64>],
}

impl Source<'_> {
    /// Which of the labels a gene of this rank takes in one of its relabellings.
    pub fn choice(&self, rank: usize, relabelling: usize) -> usize {
        (rank * self.relabellings + relabelling) % self.labels.len()
    }
}

/// The noise of one quantity.
pub struct Noise {
    /// The observed genes' estimates, and then each relabelling's.
    pub labellings: Vec<Estimates>,
    /// How much wider the observed null is: for the average, then for each cell type's rest.
    pub widths: Vec<Width>,
}

/// Estimates the noise of `genes`, each given with its rank. They keep their order.
pub fn estimate(
    source: Source,
    genes: &[(usize, usize)],
    monitor: &dyn Monitor,
) -> Result<Noise, Cancelled> {
    let types = source.fits.len();
    // By task, then by labelling.
    let mut tasks: Vec<Vec<Drafts>> = (genes.par_chunks(GENES_PER_TASK).with_max_len(1))
        .map(|genes| monitor.step((genes.len() * types) as u64).map(|()| measure(source, genes)))
        .collect::<Result<_, _>>()?;
    let priors = Priors::fit(&tasks, types);
    tasks.par_iter_mut().flatten().for_each(|drafts| priors.moderate(drafts));

    let deviates = |part: usize| {
        let (mut observed, mut relabelled) = (Vec::new(), vec![Vec::new(); source.labels.len()]);
        for (task, genes) in tasks.iter().zip(genes.chunks(GENES_PER_TASK)) {
            for (at, &(_, rank)) in genes.iter().enumerate() {
                observed.extend(task[0].deviate(at, part));
                for (relabelling, drafts) in task[1..].iter().enumerate() {
                    relabelled[source.choice(rank, relabelling)].extend(drafts.deviate(at, part));
                }
            }
        }
        Deviates { observed, relabelled }
    };
    let widths = Width::fit_all(&(0..=types).into_par_iter().map(deviates).collect::<Vec<_>>());

    let labelling = |labelling: usize| {
        let widths = if labelling == 0 { &widths[..] } else { &[] };
        let mut leaves = vec![Leaf::default(); genes.len() * types];
        let mut freedom = vec![0.0; genes.len()];
        let tasks = (&tasks, leaves.par_chunks_mut(GENES_PER_TASK * types)).into_par_iter();
        tasks.zip(freedom.par_chunks_mut(GENES_PER_TASK)).for_each(|((task, leaves), freedom)| {
            let drafts = &task[labelling];
            let genes = drafts.genes.iter().zip(drafts.leaves.chunks(types));
            for ((gene, leaves), freedom) in genes.zip(leaves.chunks_mut(types)).zip(freedom) {
                *freedom = finish(gene, widths, leaves);
            }
        });
        Estimates { leaves, freedom }
    };
    let mut labellings: Vec<_> = (0..=source.relabellings).into_par_iter().map(labelling).collect();
    for (&(gene, _), leaves) in genes.iter().zip(labellings[0].leaves.chunks_mut(types)) {
        leaves.iter_mut().zip(source.fits).for_each(|(leaf, fit)| stretch(leaf, &fit.genes[gene]));
    }
    Ok(Noise { labellings, widths })
}

/// What the observed genes say of each other's variances.
struct Priors {
    pooled: Prior,
    /// Numbered as in [`Drafts::part`].
    parts: Vec<Prior>,
}

impl Priors {
    fn fit(tasks: &[Vec<Drafts>], types: usize) -> Self {
        let fit = |of: &(dyn Fn(&Drafts, usize) -> Measured + Sync)| {
            let all = tasks
                .iter()
                .flat_map(|task| (0..task[0].genes.len()).map(|gene| of(&task[0], gene)));
            Prior::fit(all.filter(|m| m.ratio.freedom > 0.0).map(|m| (m.share, m.ratio)).collect())
        };
        let part = |part: usize| fit(&|drafts, gene| drafts.part(gene, part).measured);
        let pooled = fit(&|drafts, gene| drafts.genes[gene].pooled);
        Self { pooled, parts: (0..=types).into_par_iter().map(part).collect() }
    }

    fn moderate(&self, drafts: &mut Drafts) {
        let leaves = drafts.leaves.chunks_mut(self.parts.len() - 1);
        for (Whole { average, pooled }, leaves) in drafts.genes.iter_mut().zip(leaves) {
            if average.measured.ratio.freedom > 0.0 {
                let ratio = average.measured.moderated(&self.parts[0]);
                average.variance = ratio.times(average.variance.scale * average.hidden);
            }
            let pooled = pooled.moderated(&self.pooled);
            let log_pooled = pooled.scale.ln();
            for (Draft { rest, power, .. }, prior) in leaves.iter_mut().zip(&self.parts[1..]) {
                let own = match rest.measured.ratio.freedom {
                    0.0 => Variance { scale: 1.0, freedom: f64::INFINITY },
                    _ => rest.measured.moderated(prior),
                };
                if rest.variance.scale > 0.0 {
                    rest.variance.scale *= own.scale * (*power * log_pooled).exp() * rest.hidden;
                    rest.variance.freedom =
                        1.0 / (1.0 / own.freedom + power.powi(2) / pooled.freedom);
                }
            }
        }
    }
}

/// Fills one gene's leaves, and returns the degrees of freedom of u.
fn finish((gene, drafts): (&Whole, &[Draft]), widths: &[Width], into: &mut [Leaf]) -> f64 {
    let widened = |of: &Part, part: usize| {
        of.variance.times(widths.get(part).map_or(1.0, |width| width.at(of.measured.share)))
    };
    for (at, (leaf, draft)) in into.iter_mut().zip(drafts).enumerate() {
        *leaf = Leaf { own: widened(&draft.rest, at + 1), ..draft.leaf };
    }
    if gene.average.variance.scale == 0.0 {
        return f64::MAX;
    }
    // The average is the common factor plus the own parts. Their expected variances add, and so
    // do their uncertainties, as in Satterthwaite's approximation.
    let average = widened(&gene.average, 0);
    let expected = |variance: Variance| variance.scale * (1.0 + 2.0 / variance.freedom);
    let doubt = |variance: Variance| variance.scale.powi(2) / variance.freedom;
    let (mut left, mut left_doubt) = (expected(average), doubt(average));
    for (leaf, draft) in into.iter().zip(drafts).filter(|(leaf, _)| leaf.own.scale > 0.0) {
        let part = leaf.own.times(draft.weight.powi(2));
        left -= expected(part);
        left_doubt -= doubt(part);
    }
    let left = left.max(LEAST_SHARE * average.scale);
    let freedom = (left / (1.0 + 2.0 / average.freedom)).powi(2) / left_doubt.max(0.0);
    let freedom = freedom.clamp(LEAST_FREEDOM.min(average.freedom), average.freedom);
    let scale = (left / (1.0 + 2.0 / freedom)).sqrt();
    into.iter_mut().for_each(|leaf| leaf.loading *= scale);
    freedom
}

/// Scaling the effect and its errors alike gives it the converged size, and keeps the evidence.
fn stretch(leaf: &mut Leaf, gene: &Gene) {
    if leaf.own.scale > 0.0 {
        let factor = gene.stretch();
        let (effect, loading) = (leaf.effect * factor, leaf.loading * factor);
        *leaf = Leaf { effect, loading, own: leaf.own.times(factor * factor) };
    }
}
