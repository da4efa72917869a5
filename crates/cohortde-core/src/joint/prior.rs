//! The prior, learned from the genes by expectation maximisation.

use multiversion::multiversion;
use rayon::prelude::*;

use super::grid::{Batch, prepare};
use super::likelihood::{Changes, Detail, Evidence, weigh};
use super::noise::Estimates;
use super::start::{components, first_nodes};
use crate::math::lanes::{LANES, Lanes, batch, one_at_a_time};
use crate::monitor::{Cancelled, Monitor};
use crate::tree::Tree;

/// The rounds of expectation maximisation.
pub const ROUNDS: usize = 8;
/// In each round, the weights that need no pass over the tree are updated this often.
const INNER_ROUNDS: usize = 8;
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
    let genes: Vec<usize> = (0..estimates[0].freedom.len()).collect();
    // The lanes that fill up the last batch count for nothing.
    let weights = Lanes::pack(&vec![1.0; genes.len()], 0.0);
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
        let evidence: Vec<[Evidence; 2]> = batches.par_iter().with_max_len(4).map(weigh).collect();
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
    let shares =
        prior.changes.each_ref().map(|of| Vec::from_iter(of.components.iter().map(|c| c.weight)));
    let mut components = prior.changes.each_ref().map(|of| vec![Lanes::ZERO; of.components.len()]);
    let mut nodes = prior.changes.each_ref().map(|of| vec![Lanes::ZERO; of.nodes.len() + 1]);
    for (evidence, &weight) in evidence.iter().zip(weights) {
        let [mean, dispersion] = evidence;
        let on = [
            Lanes::dot(&mean.components, &shares[0]),
            Lanes::dot(&dispersion.components, &shares[1]),
        ];
        let [[a, b], [c, d]] = prior.posterior([mean.off, on[0]], [dispersion.off, on[1]]);
        for (sum, state) in roots.iter_mut().zip([a, b, c, d]) {
            *sum += weight * state;
            one_at_a_time();
        }
        for (at, changed) in [weight * (c + d), weight * (b + d)].into_iter().enumerate() {
            let per_likelihood = changed / on[at].max(1e-300);
            Lanes::add_multiple(&mut components[at], per_likelihood, &evidence[at].components);
            Lanes::add_multiple(&mut nodes[at], changed, &evidence[at].nodes);
        }
    }
    let [a, b, c, d] = roots.map(Lanes::sum);
    let weighted = |at: usize| {
        components[at].iter().zip(&shares[at]).map(|(sum, share)| sum.sum() * share).collect()
    };
    Counts {
        roots: [[a, b], [c, d]],
        components: [0, 1].map(weighted),
        nodes: nodes.map(|sums| sums.into_iter().map(Lanes::sum).collect()),
    }
}
