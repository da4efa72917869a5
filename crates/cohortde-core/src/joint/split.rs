//! Splits a gene's residuals into their weighted average over cell types, and each one's rest.

use multiversion::multiversion;

use super::drafts::{Draft, Drafts, Measured, Part, Whole};
use super::noise::{Leaf, Source};
use super::residuals::Residuals;
use crate::effect::moderate::Variance;
use crate::effect::{Fit, Gene};
use crate::math::lanes::{LANES, Lanes, batch, one_at_a_time};
use crate::status::Status;

/// The least share of a variance that is put down to donors.
const LEAST_SHARE: f64 = 0.05;
/// A cell type with more leverage than this on the pooled variance cannot be compared with it.
const MAX_LEVERAGE: f64 = 0.9;

/// The drafts of some genes, each given with its rank: first the observed ones, then those of
/// each relabelling.
pub fn measure(source: Source, genes: &[(usize, usize)]) -> Vec<Drafts> {
    let mut residuals = Residuals::new(source.fits, source.units);
    let mut labels = vec![vec![Lanes::ZERO; source.units.len()]; source.relabellings];
    let mut drafts = vec![Drafts::default(); 1 + source.relabellings];
    for ranked in genes.chunks(LANES) {
        for (relabelling, labels) in labels.iter_mut().enumerate() {
            for (lane, &(_, rank)) in ranked.iter().enumerate() {
                let drawn = &source.labels[source.choice(rank, relabelling)];
                labels.iter_mut().zip(drawn).for_each(|(labels, &label)| labels.0[lane] = label);
            }
        }
        let genes: &[usize] = &ranked.iter().map(|&(gene, _)| gene).collect::<Vec<_>>();
        residuals.load(&batch(genes), &labels);
        let alone: Vec<_> = source.fits.iter().map(|fit| Alone::new(fit, &batch(genes))).collect();
        let predicted = predict(source, &residuals.values);
        let relabelled = residuals.relabelled.iter().map(|effects| Some(&effects[..]));
        for (relabelled, drafts) in [None].into_iter().chain(relabelled).zip(&mut drafts) {
            let hidden = if relabelled.is_none() { &predicted[..] } else { &[] };
            let batch = Batch { alone: &alone, residuals: &residuals.values, relabelled, hidden };
            split(batch, source.loadings, genes.len(), drafts);
        }
    }
    drafts
}

/// Per cell type, the part of the effects that its hidden factors predict.
#[multiversion(targets = "simd")]
fn predict(source: Source, residuals: &[Vec<Lanes>]) -> Vec<Lanes> {
    let mut predicted = vec![Lanes::ZERO; residuals.len()];
    for (at, sum) in predicted.iter_mut().enumerate() {
        for (&along, &place) in source.hidden[at].predictor.iter().zip(&source.units.places[at]) {
            *sum = residuals[at][place].mul_add(along, *sum);
            one_at_a_time();
        }
    }
    predicted
}

/// [`Variance`] for a batch.
#[derive(Clone, Copy)]
struct Variances {
    scale: Lanes,
    freedom: Lanes,
}

impl Variances {
    #[inline(always)]
    fn get(&self, lane: usize) -> Variance {
        Variance { scale: self.scale.0[lane], freedom: self.freedom.0[lane] }
    }

    fn set(&mut self, lane: usize, variance: Variance) {
        (self.scale.0[lane], self.freedom.0[lane]) = (variance.scale, variance.freedom);
    }

    /// This estimate, without the residual that became a relabelled effect.
    #[inline(always)]
    fn without(self, effect: Lanes, is_relabelled: bool) -> Self {
        if !is_relabelled {
            return self;
        }
        let (squares, freedom) = (self.freedom * self.scale, (self.freedom - 1.0).max(0.01));
        let scale = (squares - effect.squared()).max(0.02 * freedom * self.scale) / freedom;
        Self { scale, freedom }
    }
}

/// What one cell type alone says of a batch of genes, as in [`Gene`]. Without a test, the
/// variances are 1.
#[derive(Clone, Copy)]
struct Alone {
    tested: Lanes,
    effect: Lanes,
    sampling: Lanes,
    estimate: Variances,
    prior: Variances,
}

impl Alone {
    fn new(fit: &Fit, genes: &[usize; LANES]) -> Self {
        let (zero, one) = (Lanes::ZERO, Variances { scale: Lanes::ONE, freedom: Lanes::ONE });
        let mut alone =
            Self { tested: zero, effect: zero, sampling: zero, estimate: one, prior: one };
        for lane in (0..LANES).filter(|&lane| fit.effects.status[genes[lane]] == Status::Ok) {
            let Gene { effect, estimate, prior, sampling, .. } = fit.genes[genes[lane]];
            (alone.tested.0[lane], alone.effect.0[lane]) = (1.0, effect);
            alone.sampling.0[lane] = sampling;
            alone.estimate.set(lane, estimate);
            alone.prior.set(lane, prior);
        }
        alone
    }

    /// The standard deviation that donors contribute to an error with this variance.
    #[inline(always)]
    fn donors(&self, variance: Lanes) -> Lanes {
        self.tested * (variance - self.sampling).max(LEAST_SHARE * variance).sqrt()
    }
}

/// A batch of genes under one labelling, by cell type.
#[derive(Clone, Copy)]
struct Batch<'a> {
    alone: &'a [Alone],
    residuals: &'a [Vec<Lanes>],
    relabelled: Option<&'a [Lanes]>,
    /// What hidden factors predict of the effects; empty after relabelling.
    hidden: &'a [Lanes],
}

/// One cell type of a batch.
#[derive(Clone, Copy, Default)]
struct Shape {
    effect: Lanes,
    predicted: Lanes,
    loading: Lanes,
    weight: Lanes,
    /// The loading and the own variance of a typical gene.
    typical_loading: Lanes,
    typical_own: Lanes,
}

/// [`Part`] for a batch.
struct Parts {
    square: Lanes,
    expected: Lanes,
    ratio: Variances,
    share: Lanes,
    hidden: Lanes,
}

impl Parts {
    #[inline(always)]
    fn get(&self, lane: usize) -> Part {
        Part {
            square: self.square.0[lane],
            variance: Variance { scale: self.expected.0[lane], freedom: 0.0 },
            measured: Measured { ratio: self.ratio.get(lane), share: self.share.0[lane] },
            hidden: self.hidden.0[lane],
        }
    }
}

impl Batch<'_> {
    /// Each cell type's loading, and its weight in the best estimate of the common factor.
    #[inline(always)]
    fn shapes(&self, loadings: &[f64], is_shared: Lanes) -> Vec<Shape> {
        let (mut shapes, mut information) = (Vec::with_capacity(loadings.len()), Lanes::ZERO);
        for (at, of) in self.alone.iter().enumerate() {
            let effect = self.relabelled.map_or(of.effect, |effects| effects[at]);
            let estimate = of.estimate.without(effect, self.relabelled.is_some());
            let variance = (of.prior.scale * of.prior.freedom + estimate.scale * estimate.freedom)
                / (of.prior.freedom + estimate.freedom);
            // Loadings and weights that followed this variance fully would fit the residuals' own
            // noise, and the variances measured on those residuals would come out too small.
            let variance = of.prior.scale * (variance / of.prior.scale).sqrt().sqrt();
            let loading = is_shared * loadings[at] * of.donors(variance);
            let weight = loading / (variance - loading.squared());
            information += weight * loading;
            let typical_loading = is_shared * loadings[at] * of.donors(of.prior.scale);
            let typical_own = of.prior.scale - typical_loading.squared();
            let predicted = self.hidden.get(at).copied().unwrap_or_default();
            shapes.push(Shape { effect, predicted, loading, weight, typical_loading, typical_own });
        }
        let inverse = 1.0 / information.max(1e-100);
        for shape in &mut shapes {
            shape.weight *= inverse;
        }
        shapes
    }

    /// What some residuals say of the variance of their effect, and the factor for hidden ones.
    #[inline(always)]
    fn variance(
        &self,
        residuals: &[Lanes],
        [effect, predicted]: [Lanes; 2],
        freedom: Lanes,
    ) -> (Variances, Lanes) {
        let scale = Lanes::dot(residuals, residuals);
        let estimate = Variances { scale, freedom }.without(effect, self.relabelled.is_some());
        (estimate, 1.0 + predicted.squared() / scale.max(1e-100))
    }
}

/// Appends the drafts of the first `genes` lanes.
#[multiversion(targets = "simd")]
fn split(batch: Batch, loadings: &[f64], genes: usize, into: &mut Drafts) {
    let mut tests = Lanes::ZERO;
    for of in batch.alone {
        tests += of.tested;
        one_at_a_time();
    }
    let is_shared = tests.if_above(1.0, 1.0, 0.0);
    let shapes = batch.shapes(loadings, is_shared);

    let mut average = vec![Lanes::ZERO; batch.residuals[0].len()];
    let [mut effect, mut predicted, mut freedom] = [Lanes::ZERO; 3];
    let [mut common, mut own, mut sampling] = [Lanes::ZERO; 3];
    for ((of, shape), residuals) in batch.alone.iter().zip(&shapes).zip(batch.residuals) {
        Lanes::add_multiple(&mut average, shape.weight, residuals);
        effect += shape.weight * shape.effect;
        predicted += shape.weight * shape.predicted;
        freedom += shape.weight * shape.loading * of.estimate.freedom;
        common += shape.weight * shape.typical_loading;
        own += shape.weight.squared() * shape.typical_own;
        sampling += shape.weight.squared() * of.sampling;
    }
    let (estimate, hidden) = batch.variance(&average, [effect, predicted], freedom);
    let expected = common.squared() + own;
    let ratio =
        Variances { scale: estimate.scale / expected, freedom: is_shared * estimate.freedom };
    let share = 1.0 - sampling / expected;
    let whole = Parts { square: effect.squared(), expected, ratio, share, hidden };

    let (mut rests, mut rest) = (Vec::with_capacity(shapes.len()), average.clone());
    for ((of, shape), residuals) in batch.alone.iter().zip(&shapes).zip(batch.residuals) {
        for ((rest, &residual), &average) in rest.iter_mut().zip(residuals).zip(&average) {
            *rest = residual - shape.loading * average;
            one_at_a_time();
        }
        let effect = shape.effect - shape.loading * effect;
        let predicted = shape.predicted - shape.loading * predicted;
        let (estimate, hidden) = batch.variance(&rest, [effect, predicted], of.estimate.freedom);
        // The average has taken up the remaining share of this cell type's own error.
        let kept = (1.0 - shape.weight * shape.loading).max(1e-9);
        let scale = estimate.scale / (kept * shape.typical_own);
        let ratio = Variances { scale: scale.max(1e-6), freedom: of.tested * estimate.freedom };
        let (expected, share) =
            (of.tested * shape.typical_own, 1.0 - of.sampling / shape.typical_own);
        rests.push((
            Parts { square: effect.squared() / kept, expected, ratio, share, hidden },
            kept,
        ));
    }

    let (pooled, share, powers) = pool(&mut rests);
    for lane in 0..genes {
        let pooled = Measured { ratio: pooled.get(lane), share: share.0[lane] };
        into.genes.push(Whole { average: whole.get(lane), pooled });
        for ((shape, (rest, _)), power) in shapes.iter().zip(&rests).zip(&powers) {
            let (effect, loading) = (shape.effect.0[lane], shape.loading.0[lane]);
            let (leaf, weight) =
                (Leaf { effect, loading, ..Leaf::default() }, shape.weight.0[lane]);
            into.leaves.push(Draft { leaf, weight, rest: rest.get(lane), power: power.0[lane] });
        }
    }
}

/// A gene that varies much between donors in one cell type tends to in the others. This pools the
/// rests' ratios, each given with the share of its error that it kept, and leaves in each what the
/// pooled ratio does not explain. Returns that ratio, the donors' mean share, and each rest's power
/// of the ratio, which follows its donors' share.
#[inline(always)]
fn pool(rests: &mut [(Parts, Lanes)]) -> (Variances, Lanes, Vec<Lanes>) {
    // Cube roots of χ² variables are nearly normal, and one wild cell type sways their mean less.
    let [mut roots, mut weights, mut shares, mut kept_shares] = [Lanes::ZERO; 4];
    for (rest, kept) in rests.iter() {
        let (share, freedom) = (rest.share.max(2.0 * LEAST_SHARE), rest.ratio.freedom);
        let weight = freedom * *kept * share;
        let unbiased = 1.0 - (2.0 / 9.0) / freedom.max(1.0);
        roots += weight * (rest.ratio.scale.ln() * (1.0 / 3.0)).exp() / unbiased;
        weights += weight;
        shares += weight * share;
        kept_shares += freedom.if_above(0.0, *kept * share.squared(), 0.0);
    }
    let inverse = 1.0 / weights.max(1e-100);
    let (share, freedom) = (shares * inverse, weights.squared() / shares.max(1e-100));
    let root = (roots * inverse * (1.0 - (2.0 / 9.0) / freedom.max(1.0))).max(1e-2);
    let log_ratio = 3.0 * root.ln();

    let mut powers = Vec::with_capacity(rests.len());
    for (rest, _) in rests {
        let own = rest.share.max(2.0 * LEAST_SHARE);
        let (power, leverage) = ((own / share).min(2.0), own.squared() / kept_shares);
        rest.ratio.scale *= (-power * log_ratio).exp();
        rest.ratio.freedom = Lanes::from(MAX_LEVERAGE).if_above(
            leverage,
            rest.ratio.freedom / (1.0 - leverage),
            0.0,
        );
        powers.push(power);
    }
    (Variances { scale: root.pow(3), freedom }, share, powers)
}
