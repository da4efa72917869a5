//! Each gene's errors, split into a part that its cell types have in common and their own parts.
//!
//! An effect that is common to the cell types is judged against the common part. So that part's
//! variance is measured on the gene's own residuals, averaged over cell types as the effects will
//! be, and keeps the few degrees of freedom that the donors give it: more cell types add none.

use multiversion::multiversion;
use rayon::prelude::*;

use super::residuals::{Residuals, Units};
use crate::effect::moderate::{Prior, Variance};
use crate::effect::{Fit, GENES_PER_TASK, Gene, batch};
use crate::math::lanes::{LANES, Lanes};
use crate::monitor::{Cancelled, Monitor};
use crate::random::stream;
use crate::status::Status;

/// The least share of a variance that is put down to donors, or to the common factor.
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

    /// Moves the cell types to these places among `count`, and leaves the others without a test.
    pub fn widen(&mut self, places: &[usize], count: usize) {
        if places.len() < count {
            let mut leaves = vec![Leaf::default(); self.freedom.len() * count];
            for (wide, narrow) in leaves.chunks_mut(count).zip(self.leaves.chunks(places.len())) {
                places.iter().zip(narrow).for_each(|(&place, &leaf)| wide[place] = leaf);
            }
            self.leaves = leaves;
        }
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
    /// The number of relabellings of each gene.
    pub relabellings: usize,
    /// The seed of the relabellings. They do not depend on the quantity.
    pub seed: u64,
}

/// A variance before moderation.
#[derive(Clone, Copy, Default)]
struct Measured {
    /// The estimate over `expected`; without degrees of freedom where there is none.
    ratio: Variance,
    expected: f64,
    /// The share of `expected` that is between donors.
    share: f64,
}

impl Measured {
    fn moderated(self, prior: &Prior) -> Variance {
        prior.at(self.share).given(self.ratio).times(self.expected)
    }
}

/// A leaf before moderation across genes.
#[derive(Clone, Copy, Default)]
struct Draft {
    /// As this cell type alone suggests it; `own` is its whole variance.
    leaf: Leaf,
    /// Its weight in the average that estimates the common factor.
    weight: f64,
    own: Measured,
}

/// Some genes under one labelling.
#[derive(Clone, Default)]
struct Drafts {
    leaves: Vec<Draft>,
    averages: Vec<Measured>,
}

/// The estimates of `genes`, in their order: first the observed ones, then each relabelling's.
pub fn estimate(
    source: Source,
    genes: &[usize],
    monitor: &dyn Monitor,
) -> Result<Vec<Estimates>, Cancelled> {
    let types = source.fits.len();
    let parts: Vec<Vec<Drafts>> = (genes.par_chunks(GENES_PER_TASK))
        .map(|genes| monitor.step((genes.len() * types) as u64).map(|()| measure(source, genes)))
        .collect::<Result<_, _>>()?;

    let fit = |measured: &mut dyn Iterator<Item = Measured>| {
        Prior::fit(measured.filter(|m| m.ratio.freedom > 0.0).map(|m| (m.share, m.ratio)).collect())
    };
    let common = fit(&mut parts.iter().flat_map(|part| part[0].averages.iter().copied()));
    let leaves = |at| parts.iter().flat_map(move |part| part[0].leaves[at..].iter().step_by(types));
    let own: Vec<Prior> =
        (0..types).into_par_iter().map(|at| fit(&mut leaves(at).map(|leaf| leaf.own))).collect();

    let labelling = |labelling: usize| {
        let mut leaves = vec![Leaf::default(); genes.len() * types];
        let mut freedom = vec![0.0; genes.len()];
        let tasks = (&parts, leaves.par_chunks_mut(GENES_PER_TASK * types)).into_par_iter();
        tasks.zip(freedom.par_chunks_mut(GENES_PER_TASK)).for_each(|((part, leaves), freedom)| {
            let Drafts { leaves: drafts, averages } = &part[labelling];
            let genes = drafts.chunks(types).zip(leaves.chunks_mut(types));
            for (((drafts, leaves), average), freedom) in genes.zip(averages).zip(freedom) {
                let average = (average.ratio.freedom > 0.0).then(|| average.moderated(&common));
                *freedom = finish(drafts, average, &own, leaves);
            }
        });
        Estimates { leaves, freedom }
    };
    let mut estimates: Vec<_> = (0..=source.relabellings).into_par_iter().map(labelling).collect();
    for (&gene, leaves) in genes.iter().zip(estimates[0].leaves.chunks_mut(types)) {
        leaves.iter_mut().zip(source.fits).for_each(|(leaf, fit)| stretch(leaf, &fit.genes[gene]));
    }
    Ok(estimates)
}

/// Fills one gene's leaves, given the variance of their average, and returns the freedom of u.
fn finish(drafts: &[Draft], average: Option<Variance>, own: &[Prior], into: &mut [Leaf]) -> f64 {
    let Some(average) = average else {
        // A gene that is tested in one cell type has nothing to split.
        into.iter_mut()
            .zip(drafts)
            .for_each(|(to, draft)| *to = Leaf { loading: 0.0, ..draft.leaf });
        return f64::MAX;
    };
    // The average is the common factor plus the own parts. Their expected variances add, and so
    // do their uncertainties, as in Satterthwaite's approximation.
    let expected = |variance: Variance| variance.scale * (1.0 + 2.0 / variance.freedom);
    let doubt = |variance: Variance| variance.scale.powi(2) / variance.freedom;
    let (mut left, mut left_doubt) = (expected(average), doubt(average));
    for ((leaf, draft), prior) in into.iter_mut().zip(drafts).zip(own) {
        if draft.own.ratio.freedom > 0.0 {
            *leaf = Leaf { own: draft.own.moderated(prior), ..draft.leaf };
            let part = leaf.own.times(draft.weight.powi(2));
            left -= expected(part);
            left_doubt -= doubt(part);
        }
    }
    let left = left.max(LEAST_SHARE * average.scale);
    let freedom = (left / (1.0 + 2.0 / average.freedom)).powi(2) / left_doubt.max(0.0);
    let freedom = freedom.clamp(LEAST_FREEDOM.min(average.freedom), average.freedom);
    let scale = (left / (1.0 + 2.0 / freedom)).sqrt();
    into.iter_mut().for_each(|leaf| leaf.loading *= scale);
    freedom
}

/// The test is of the effect to first order, which understates a large change in few counts.
/// Scaling the effect and its errors alike gives it the converged size, and keeps the evidence.
fn stretch(leaf: &mut Leaf, gene: &Gene) {
    if leaf.own.scale > 0.0 {
        let evident = gene.effect / (gene.effect.powi(2) + gene.estimate.scale + gene.sampling);
        let factor = (1.0 + (gene.converged.0 - gene.effect) * evident).max(0.5);
        let (effect, loading) = (leaf.effect * factor, leaf.loading * factor);
        *leaf = Leaf { effect, loading, own: leaf.own.times(factor * factor) };
    }
}

/// What one cell type alone says of a batch of genes. Without a test, the variances are 1.
#[derive(Clone, Copy, Default)]
struct Alone {
    tested: Lanes,
    effect: Lanes,
    sampling: Lanes,
    /// As in [`Gene`], each as a scale and its degrees of freedom.
    estimate: (Lanes, Lanes),
    prior: (Lanes, Lanes),
}

impl Alone {
    fn new(fit: &Fit, genes: &[usize; LANES]) -> Self {
        let one = (Lanes::ONE, Lanes::ONE);
        let mut alone = Self { estimate: one, prior: one, ..Self::default() };
        for lane in (0..LANES).filter(|&lane| fit.effects.status[genes[lane]] == Status::Ok) {
            let Gene { effect, estimate, prior, sampling, .. } = fit.genes[genes[lane]];
            (alone.tested.0[lane], alone.effect.0[lane]) = (1.0, effect);
            (alone.estimate.0.0[lane], alone.estimate.1.0[lane]) =
                (estimate.scale, estimate.freedom);
            (alone.prior.0.0[lane], alone.prior.1.0[lane]) = (prior.scale, prior.freedom);
            alone.sampling.0[lane] = sampling;
        }
        alone
    }

    /// The scale of the common part of an error with this variance.
    #[inline(always)]
    fn loading(&self, variance: Lanes, average: f64) -> Lanes {
        self.tested * average * (variance - self.sampling).max(LEAST_SHARE * variance).sqrt()
    }
}

/// An estimate of a variance, without the residual that became a relabelled effect.
#[inline(always)]
fn without((scale, freedom): (Lanes, Lanes), effect: Option<Lanes>) -> (Lanes, Lanes) {
    let Some(effect) = effect else { return (scale, freedom) };
    let left = (freedom - 1.0).max(0.01);
    ((freedom * scale - effect.squared()).max(0.02 * left * scale) / left, left)
}

fn measure(source: Source, genes: &[usize]) -> Vec<Drafts> {
    let mut residuals = Residuals::new(source.fits, source.units, source.relabellings);
    let mut drafts = vec![Drafts::default(); 1 + source.relabellings];
    for genes in genes.chunks(LANES) {
        residuals.load(&batch(genes), &mut stream(source.seed, &[genes[0] as u64]));
        let alone: Vec<_> = source.fits.iter().map(|fit| Alone::new(fit, &batch(genes))).collect();
        let relabelled = residuals.relabelled.iter().map(|effects| Some(&effects[..]));
        for (relabelled, drafts) in [None].into_iter().chain(relabelled).zip(&mut drafts) {
            let batch = Batch { alone: &alone, residuals: &residuals.values, relabelled };
            split(batch, source.loadings, genes.len(), drafts);
        }
    }
    drafts
}

/// A batch of genes under one labelling, by cell type.
#[derive(Clone, Copy)]
struct Batch<'a> {
    alone: &'a [Alone],
    residuals: &'a [Vec<Lanes>],
    relabelled: Option<&'a [Lanes]>,
}

/// Appends the drafts of the first `genes` lanes.
#[multiversion(targets = "simd")]
fn split(batch: Batch, loadings: &[f64], genes: usize, into: &mut Drafts) {
    let Batch { alone, residuals, relabelled } = batch;
    let types = alone.len();
    // Per cell type: the variance and its freedom, the loading, and the unnormalised weight.
    let (mut shapes, mut information) = (Vec::with_capacity(types), Lanes::ZERO);
    for (at, of) in alone.iter().enumerate() {
        let (scale, freedom) = without(of.estimate, relabelled.map(|effects| effects[at]));
        let all = of.prior.1 + freedom;
        let variance = (of.prior.0 * of.prior.1 + scale * freedom) / all;
        let loading = of.loading(variance, loadings[at]);
        let weight = loading / (variance - loading.squared());
        information += weight * loading;
        shapes.push([variance, all, loading, weight]);
    }

    let mut average = vec![Lanes::ZERO; residuals[0].len()];
    let [mut effect, mut freedom, mut common, mut own, mut tests] = [Lanes::ZERO; 5];
    for (at, (of, [_, _, loading, weight])) in alone.iter().zip(&mut shapes).enumerate() {
        *weight = *weight / information.max(1e-100);
        for (average, &residual) in average.iter_mut().zip(&residuals[at]) {
            *average = weight.mul_add(residual, *average);
        }
        let expected = of.loading(of.prior.0, loadings[at]);
        effect += *weight * relabelled.map_or(of.effect, |effects| effects[at]);
        freedom += *weight * *loading * of.estimate.1;
        common += *weight * expected;
        own += weight.squared() * (of.prior.0 - expected.squared());
        tests += of.tested;
    }
    let measured = |(scale, freedom): (Lanes, Lanes), expected: Lanes, donors: Lanes, is: Lanes| {
        let (ratio, share) = (scale / expected, donors / expected);
        let freedom = is * tests.if_above(1.0, freedom, 0.0);
        (0..genes).map(move |lane| Measured {
            ratio: Variance { scale: ratio.0[lane], freedom: freedom.0[lane] },
            expected: expected.0[lane],
            share: share.0[lane],
        })
    };
    let mut squares = Lanes::ZERO;
    for average in &average {
        squares += average.squared();
    }
    let estimate = without((squares, freedom), relabelled.map(|_| effect));
    into.averages.extend(measured(estimate, common.squared() + own, common.squared(), Lanes::ONE));

    let first = into.leaves.len();
    into.leaves.resize(first + genes * types, Draft::default());
    for (at, (of, &[variance, all, loading, weight])) in alone.iter().zip(&shapes).enumerate() {
        let mut squares = Lanes::ZERO;
        for (&average, &residual) in average.iter().zip(&residuals[at]) {
            squares += (residual - loading * average).squared();
        }
        let rest = relabelled.map(|effects| effects[at] - loading * effect);
        let (scale, freedom) = without((squares, of.estimate.1), rest);
        // The average has taken up a share of this cell type's own error.
        let estimate = (scale / (1.0 - weight * loading).max(1e-9), freedom);
        let expected = of.prior.0 - of.loading(of.prior.0, loadings[at]).squared();
        let effects = relabelled.map_or(of.effect, |effects| effects[at]);
        let variance = variance * of.tested;
        let measured = measured(estimate, expected, expected - of.sampling, of.tested);
        for (lane, own) in measured.enumerate() {
            let whole = Variance { scale: variance.0[lane], freedom: all.0[lane] };
            let leaf = Leaf { effect: effects.0[lane], loading: loading.0[lane], own: whole };
            into.leaves[first + lane * types + at] = Draft { leaf, weight: weight.0[lane], own };
        }
    }
}
