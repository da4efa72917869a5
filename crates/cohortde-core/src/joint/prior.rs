//! The prior, learned from the genes by expectation maximisation.

use multiversion::multiversion;
use rayon::prelude::*;

use super::likelihood::{Batch, Changes, Component, Detail, Evidence, prepare, weigh};
use super::noise::{Estimates, Leaf};
use crate::effect::{batch, evenly};
use crate::math::lanes::{LANES, Lanes};
use crate::math::order::quantile;
use crate::monitor::{Cancelled, Monitor};
use crate::tree::Tree;

/// The rounds of expectation maximisation.
pub const ROUNDS: usize = 8;
/// In each round, the weights that need no pass over the tree are updated this often.
const INNER_ROUNDS: usize = 8;
/// The prior is learned from at most this many genes that stand out, and as many that do not.
const GENES: usize = 1536;
/// The smallest common effect, in standard errors of the better-measured genes. Smaller ones
/// could not be told from none, and would let unchanged genes pass for changed.
const SMALLEST: f64 = 2.0;
/// The grid need not reach beyond this natural log.
const LARGEST: f64 = 10.0;
/// The ratio of neighbouring common effects, unless more than `MAX_SIZES` would be needed.
const RATIO: f64 = 1.6;
const MAX_SIZES: f64 = 10.0;
/// Genes imagined to be in each state of the roots. They favour no change, where data are few.
const IMAGINED: [[f64; 2]; 2] = [[10.0, 0.2], [0.2, 0.05]];
/// The genes taken off each kind of change. Among thousands of unchanged genes the most extreme
/// one or two would otherwise raise the prior that then vouches for them.
const DISCOUNTED: f64 = 2.0;
/// With this many more changed genes, the prior's shape is halfway to what they suggest.
const HALF_TRUSTED: f64 = 10.0;

/// The prior of both quantities.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Prior {
    /// The probability of each state of the two roots: the mean's (off, on) by the dispersion's.
    pub roots: [[f64; 2]; 2],
    /// The mean's and the dispersion's.
    pub changes: [Changes; 2],
}

impl Prior {
    /// The posterior of [`Self::roots`], given each quantity's likelihood when off and when on.
    #[inline(always)]
    pub fn posterior(&self, mean: [Lanes; 2], dispersion: [Lanes; 2]) -> [[Lanes; 2]; 2] {
        let (mean, dispersion) = (shares(mean), shares(dispersion));
        let off = [mean[0] * dispersion[0], mean[0] * dispersion[1]];
        let on = [mean[1] * dispersion[0], mean[1] * dispersion[1]];
        let [[a, b], [c, d]] = self.roots;
        let inverse = 1.0 / (off[0] * a + off[1] * b + on[0] * c + on[1] * d);
        [[off[0] * a * inverse, off[1] * b * inverse], [on[0] * c * inverse, on[1] * d * inverse]]
    }
}

/// Two likelihoods as shares of their sum; equal if both are too small to hold.
#[inline(always)]
fn shares([off, on]: [Lanes; 2]) -> [Lanes; 2] {
    let (off, on) = (off.max(1e-300), on.max(1e-300));
    let inverse = 1.0 / (off + on);
    [off * inverse, on * inverse]
}

/// Learns the prior from the mean's and the dispersion's estimates of the same genes.
pub fn learn(
    estimates: [&Estimates; 2],
    tree: &Tree,
    monitor: &dyn Monitor,
) -> Result<Prior, Cancelled> {
    let (genes, weights) = choose(estimates);
    let weights = Lanes::pack(&weights, 0.0);
    let batches: Vec<[Batch; 2]> = genes
        .par_chunks(LANES)
        .map(|genes| estimates.map(|of| prepare(of, &batch(genes))))
        .collect();

    let start = first_nodes(tree);
    let changes = estimates.map(|of| Changes { nodes: start.clone(), components: components(of) });
    let mut prior = Prior { roots: [[0.8, 0.09], [0.09, 0.02]], changes };
    for round in 0..ROUNDS {
        let weigh = |of: &[Batch; 2]| {
            [0, 1].map(|at| weigh(&of[at], tree, &prior.changes[at], Detail::Nodes))
        };
        let evidence: Vec<[Evidence; 2]> = batches.par_iter().map(weigh).collect();
        let mut counts = Counts::default();
        for _ in 0..INNER_ROUNDS {
            let parts: Vec<Counts> = (evidence.par_chunks(24).zip(weights.par_chunks(24)))
                .map(|(evidence, weights)| count(&prior, evidence, weights))
                .collect();
            counts = parts.into_iter().reduce(Counts::merge).unwrap_or_default();
            counts.update_weights(&mut prior);
        }
        // Plain steps are short where most states are hidden, so all but the last go further.
        let stride = if round + 1 == ROUNDS { 1.0 } else { 1.8 };
        for (changes, counts) in prior.changes.iter_mut().zip(&counts.nodes) {
            for (node, &parent) in tree.parents().iter().enumerate().take(counts.len()) {
                if start[node] < 1.0 {
                    let odds = |p: f64| p / (1.0 - p);
                    let old = odds(changes.nodes[node]);
                    let seen = (counts[node] + start[node]) / (counts[parent] + 1.0);
                    let new = odds(start[node] + trust(counts[parent]) * (seen - start[node]));
                    let far = (old * (new / old).powf(stride)).clamp(1e-4, 1e3);
                    changes.nodes[node] = far / (1.0 + far);
                }
            }
        }
        monitor.step(1)?;
    }
    Ok(prior)
}

/// How far to follow what this many changed genes say of the prior's shape. A large tree could
/// otherwise mould itself to one gene's chance pattern, and then find that gene very likely.
fn trust(genes: f64) -> f64 {
    let square = (genes - DISCOUNTED).max(0.0).powi(2);
    square / (square + HALF_TRUSTED * HALF_TRUSTED)
}

fn z_squared(leaf: &Leaf) -> f64 {
    leaf.effect.powi(2) / (leaf.own.scale + leaf.loading.powi(2)).max(f64::MIN_POSITIVE)
}

/// The genes to learn from, ascending, and how many genes each stands for. Those that stand out
/// say the most, so they are sampled apart from the rest.
fn choose(estimates: [&Estimates; 2]) -> (Vec<usize>, Vec<f64>) {
    let strength = |gene: usize| {
        estimates.iter().flat_map(|of| of.gene(gene)).map(z_squared).fold(0.0, f64::max)
    };
    let strengths: Vec<f64> = (0..estimates[0].freedom.len()).map(strength).collect();
    let bound = quantile(&mut strengths.clone(), 0.75);
    let (high, low): (Vec<_>, Vec<_>) = (0..strengths.len()).partition(|&g| strengths[g] > bound);
    let mut chosen = Vec::new();
    for (stratum, most) in [(&high, GENES), (&low, 2 * GENES - high.len().min(GENES))] {
        let some = evenly(stratum, most);
        chosen.extend(some.iter().map(|&gene| (gene, stratum.len() as f64 / some.len() as f64)));
    }
    chosen.sort_by_key(|gene| gene.0);
    chosen.into_iter().unzip()
}

/// Node probabilities that put the deepest leaf on for most changed genes. An only child is on
/// whenever its parent is, since the data could not tell the two probabilities apart.
fn first_nodes(tree: &Tree) -> Vec<f64> {
    let mut depths = vec![0.0; tree.nodes()];
    for (node, &parent) in tree.parents().iter().enumerate().rev() {
        depths[node] = depths[parent] + 1.0;
    }
    let each = 0.6_f64.powf(1.0 / depths.into_iter().fold(1.0, f64::max));
    let children = tree.children();
    tree.parents().iter().map(|&up| if children[up].len() == 1 { 1.0 } else { each }).collect()
}

/// Common effects of either sign on a geometric grid, and effects whose sign is unrelated
/// among the cell types. None centres on 0, where it would claim the unchanged genes.
fn components(estimates: &Estimates) -> Vec<Component> {
    let tested = || estimates.leaves.iter().filter(|leaf| leaf.own.scale > 0.0);
    let error = |leaf: &Leaf| (leaf.own.scale + leaf.loading.powi(2)).sqrt();
    let errors = quantile(&mut tested().map(error).collect::<Vec<_>>(), 0.25);
    let smallest = SMALLEST * if errors > 0.0 { errors } else { 1.0 };
    let surely = |leaf: &Leaf| leaf.effect.abs() - 4.0 * error(leaf);
    let largest = tested().map(surely).fold(0.0, f64::max).min(LARGEST);
    let range = (largest / smallest).max(4.0).ln();
    let steps = (range / RATIO.ln()).round().min(MAX_SIZES - 1.0);
    let log_ratio = (range / steps).max(RATIO.ln());

    let mut components = Vec::new();
    for step in 0..=steps as usize {
        let size = smallest * (log_ratio * step as f64).exp();
        // The departures, about a quarter of the effect, also bridge the gaps of the grid.
        let spread = 0.5 * log_ratio * size;
        components.extend([size, -size].map(|mean| Component {
            mean,
            spread,
            either_sign: false,
            weight: 1.0,
        }));
        if step % 2 == 1 {
            components.push(Component { mean: size, spread, either_sign: true, weight: 1.0 });
        }
    }
    let weight = 1.0 / components.len() as f64;
    components.into_iter().map(|component| Component { weight, ..component }).collect()
}

/// Expected numbers of genes.
#[derive(Default)]
struct Counts {
    roots: [[f64; 2]; 2],
    components: [Vec<f64>; 2],
    nodes: [Vec<f64>; 2],
}

impl Counts {
    fn merge(mut self, other: Self) -> Self {
        let own = [&mut self.components, &mut self.nodes].into_iter().flatten().flatten();
        let others = [other.components, other.nodes].into_iter().flatten().flatten();
        let pairs =
            own.zip(others).chain(self.roots.iter_mut().flatten().zip(other.roots.concat()));
        pairs.for_each(|(own, other)| *own += other);
        self
    }

    fn update_weights(&self, prior: &mut Prior) {
        let roots = [0, 1]
            .map(|a| [0, 1].map(|b| (self.roots[a][b] - DISCOUNTED).max(0.0) + IMAGINED[a][b]));
        let total: f64 = roots.iter().flatten().sum();
        prior.roots = roots.map(|row| row.map(|count| count / total));
        for (changes, counts) in prior.changes.iter_mut().zip(&self.components) {
            // One imagined gene, spread over the components, keeps each of them possible.
            let (total, imagined) = (counts.iter().sum::<f64>() + 1.0, 1.0 / counts.len() as f64);
            let means: Vec<_> =
                changes.components.iter().map(|of| (of.mean, of.either_sign)).collect();
            for (component, count) in changes.components.iter_mut().zip(counts) {
                // Rises and falls are equally likely. One unusual donor skews the effects of many
                // genes the same way, and a prior that could lean with them would believe it.
                let mirror =
                    means.iter().position(|&of| of == (-component.mean, component.either_sign));
                let count = mirror.map_or(*count, |mirror| 0.5 * (count + counts[mirror]));
                component.weight =
                    imagined + trust(total) * ((count + imagined) / total - imagined);
            }
        }
    }
}

#[multiversion(targets = "simd")]
fn count(prior: &Prior, evidence: &[[Evidence; 2]], weights: &[Lanes]) -> Counts {
    let mut roots = [Lanes::ZERO; 4];
    let mut components = prior.changes.each_ref().map(|of| vec![Lanes::ZERO; of.components.len()]);
    let mut nodes = prior.changes.each_ref().map(|of| vec![Lanes::ZERO; of.nodes.len() + 1]);
    for (evidence, &weight) in evidence.iter().zip(weights) {
        let mut on = [Lanes::ZERO; 2];
        for at in 0..2 {
            for (of, &likelihood) in
                prior.changes[at].components.iter().zip(&evidence[at].components)
            {
                on[at] = likelihood.mul_add(of.weight, on[at]);
            }
        }
        let [[a, b], [c, d]] = prior.posterior([evidence[0].off, on[0]], [evidence[1].off, on[1]]);
        for (sum, state) in roots.iter_mut().zip([a, b, c, d]) {
            *sum += weight * state;
        }
        for (at, changed) in [weight * (c + d), weight * (b + d)].into_iter().enumerate() {
            let per_likelihood = changed / on[at].max(1e-300);
            for (sum, &likelihood) in components[at].iter_mut().zip(&evidence[at].components) {
                *sum = likelihood.mul_add(per_likelihood, *sum);
            }
            for (sum, &probability) in nodes[at].iter_mut().zip(&evidence[at].nodes) {
                *sum = probability.mul_add(changed, *sum);
            }
        }
    }
    let [a, b, c, d] = roots.map(Lanes::sum);
    let weighted = |at: usize| {
        let both = components[at].iter().zip(&prior.changes[at].components);
        both.map(|(sum, component)| sum.sum() * component.weight).collect()
    };
    Counts {
        roots: [[a, b], [c, d]],
        components: [0, 1].map(weighted),
        nodes: nodes.map(|sums| sums.into_iter().map(Lanes::sum).collect()),
    }
}
