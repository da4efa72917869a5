//! The likelihood of one quantity's effects in all cell types, for a batch of genes.
//!
//! In cell type k the estimate is Z_k (δ + η_k) + loading_k · u + its own error. Given the
//! component of δ and the common noise u, the leaves are independent, so the tree sums over Z
//! exactly, and u is summed over a grid.

use multiversion::multiversion;

use super::grid::{Batch, Leaf};
use crate::math::lanes::{Lanes, one_at_a_time};
use crate::tree::Tree;

/// The relative error of a loading. Were loadings taken as exact, a large u would seem to differ
/// among the cell types as only real effects may, and with many cell types that would be decisive.
const MISFIT: f64 = 0.2;
/// A component with less weight than this is left out for genes that do not call for it.
const RARE: f64 = 0.003;

/// A normal distribution of a gene's effects among the cell types in which it changes.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct Component {
    /// The common effect δ.
    pub mean: f64,
    /// The standard deviation of each cell type's departure η.
    pub spread: f64,
    /// Whether each cell type has δ or −δ, whichever the others have.
    pub either_sign: bool,
    /// The share of the changed genes that follow this component.
    pub weight: f64,
}

/// The prior of one quantity, given that the tree's root is on.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Changes {
    /// Per node but the root, the probability that it is on when its parent is.
    pub nodes: Vec<f64>,
    /// The distribution of the effects, as natural logs.
    pub components: Vec<Component>,
}

impl Batch {
    /// Whether a component can matter: it is common, or some effect is large enough for it.
    fn needs(&self, component: &Component) -> bool {
        let (falls, rises) = (-self.range.0, self.range.1);
        let largest = match component.mean > 0.0 {
            _ if component.either_sign => falls.min(rises),
            true => rises,
            false => falls,
        };
        component.weight >= RARE || largest > 0.75 * component.mean.abs()
    }
}

/// How much to work out beyond the likelihoods.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// Nothing.
    Likelihoods,
    /// [`Evidence::nodes`].
    Nodes,
    /// Those and [`Evidence::effects`].
    Effects,
}

/// What a batch's data say. The likelihoods of a gene have an arbitrary factor in common.
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    /// The likelihood if the root is off.
    pub off: Lanes,
    /// The likelihood if the root is on.
    pub on: Lanes,
    /// The same under each component.
    pub components: Vec<Lanes>,
    /// Per node, its probability of being on, given that the root is.
    pub nodes: Vec<Lanes>,
    /// Per cell type, given that the root is on.
    pub effects: Vec<Moments>,
}

/// The posterior of an effect, which is 0 where its leaf is off.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moments {
    /// Its mean.
    pub mean: Lanes,
    /// The mean of its square.
    pub square: Lanes,
    /// The probability that it is positive.
    pub positive: Lanes,
}

/// A leaf's t density around some centre, with the terms that do not depend on u worked out.
#[derive(Clone, Copy, Default)]
struct Density {
    per_unit: Lanes,
    gap: Lanes,
    loading: Lanes,
    height: Lanes,
}

impl Density {
    #[inline(always)]
    fn new(leaf: &Leaf, mean: f64, added_variance: Lanes) -> Self {
        let inverse = 1.0 / (leaf.variance + added_variance).sqrt();
        // Without a test the density is 1, whether the leaf is on or off.
        let per_unit = leaf.tested * inverse * f64::from(2 * leaf.power - 1).sqrt().recip();
        let height = leaf.tested.if_above(0.0, leaf.scale * inverse, 1.0);
        Self {
            per_unit,
            gap: (leaf.effect - mean) * per_unit,
            loading: leaf.loading * per_unit,
            height,
        }
    }

    #[inline(always)]
    fn at(&self, u: Lanes, power: u32) -> Lanes {
        let gap = (-u).mul_add(self.loading, self.gap);
        self.height / gap.mul_add(gap, 1.0).pow(power)
    }
}

/// Weighs a batch's data under a prior.
#[multiversion(targets = "simd")]
pub fn weigh(batch: &Batch, tree: &Tree, changes: &Changes, detail: Detail) -> Evidence {
    let (Batch { leaves, grid, .. }, nodes) = (batch, tree.nodes());
    let mut evidence = Evidence::default();
    let mut densities = vec![Density::default(); leaves.len()];
    let (mut on, mut off) = (vec![Lanes::ZERO; nodes], vec![Lanes::ZERO; grid.len() * nodes]);
    for (off, &(u, weight)) in off.chunks_exact_mut(nodes).zip(grid) {
        // The own errors already hold what wrong loadings add where u is of its usual size.
        let misfit = MISFIT * MISFIT * (u.squared() - 1.0).max(0.0);
        for (off, leaf) in off.iter_mut().zip(leaves) {
            *off = Density::new(leaf, 0.0, misfit * leaf.loading.squared()).at(u, leaf.power);
        }
        tree.multiply_up(off);
        evidence.off += weight * off[tree.root()];
    }

    let count = |needed: Detail, count: usize| if detail >= needed { count } else { 0 };
    evidence.nodes = vec![Lanes::ZERO; count(Detail::Nodes, nodes)];
    evidence.effects = vec![Moments::default(); count(Detail::Effects, leaves.len())];
    // Per leaf and sign, the sums of its probability times 1, u and u², under one component.
    let mut sums = vec![[[Lanes::ZERO; 3]; 2]; evidence.effects.len()];
    // Per leaf, the density of the opposite sign, and that sign's probability if the leaf is on.
    let mut opposites = vec![(Density::default(), Lanes::ZERO); leaves.len()];
    for component in &changes.components {
        if !batch.needs(component) {
            evidence.components.push(Lanes::ZERO);
            continue;
        }
        let Component { mean, spread, either_sign, .. } = *component;
        for ((density, (opposite, _)), leaf) in densities.iter_mut().zip(&mut opposites).zip(leaves)
        {
            *density = Density::new(leaf, mean, (spread * spread).into());
            *opposite = Density { gap: density.gap + 2.0 * mean * density.per_unit, ..*density };
            one_at_a_time();
        }
        let mut total = Lanes::ZERO;
        for (off, &(u, weight)) in off.chunks_exact(nodes).zip(grid) {
            for ((on, density), leaf) in on.iter_mut().zip(&densities).zip(leaves) {
                *on = density.at(u, leaf.power);
            }
            if either_sign {
                for ((on, (density, share)), leaf) in on.iter_mut().zip(&mut opposites).zip(leaves)
                {
                    let half = 0.5 * density.at(u, leaf.power);
                    *on = on.mul_add(0.5, half);
                    if detail == Detail::Effects {
                        *share = half / on.max(f64::MIN_POSITIVE);
                    }
                }
            }
            let likelihood = weight * tree.upward(&changes.nodes, off, &mut on);
            total += likelihood;
            if detail >= Detail::Nodes {
                tree.downward(&changes.nodes, off, &mut on, likelihood * component.weight);
            }
            Lanes::add_multiple(&mut evidence.nodes, Lanes::ONE, &on);
            for ((sums, &on), &(_, share)) in sums.iter_mut().zip(&on).zip(&opposites) {
                if either_sign {
                    add_powers(&mut sums[0], on * (1.0 - share), u);
                    add_powers(&mut sums[1], on * share, u);
                } else {
                    add_powers(&mut sums[0], on, u);
                }
            }
        }
        for ((moments, sums), leaf) in evidence.effects.iter_mut().zip(&mut sums).zip(leaves) {
            moments.add(leaf, component, std::mem::take(&mut sums[0]));
            if either_sign {
                let opposite = Component { mean: -mean, ..*component };
                moments.add(leaf, &opposite, std::mem::take(&mut sums[1]));
            }
        }
        evidence.on += total * component.weight;
        evidence.components.push(total);
    }

    let inverse = 1.0 / evidence.on.max(f64::MIN_POSITIVE);
    let effects = evidence.effects.iter_mut();
    let moments = effects.flat_map(|of| [&mut of.mean, &mut of.square, &mut of.positive]);
    for value in moments.chain(&mut evidence.nodes) {
        *value *= inverse;
        one_at_a_time();
    }
    evidence
}

#[inline(always)]
fn add_powers(sums: &mut [Lanes; 3], weight: Lanes, u: Lanes) {
    *sums = [sums[0] + weight, weight.mul_add(u, sums[1]), (weight * u).mul_add(u, sums[2])];
}

impl Moments {
    /// Adds a component's part, which is close to normal, from the sums over u.
    #[inline(always)]
    fn add(&mut self, leaf: &Leaf, component: &Component, [weight, first, second]: [Lanes; 3]) {
        let inverse = 1.0 / weight.max(f64::MIN_POSITIVE);
        let u = first * inverse;
        let prior = component.spread * component.spread;
        let trust = leaf.tested * prior / (leaf.variance + prior);
        let mean = trust.mul_add(leaf.effect - leaf.loading * u - component.mean, component.mean);
        let from_u = (trust * leaf.loading).squared() * (second * inverse - u.squared()).max(0.0);
        let variance = (1.0 - trust).max(1e-12) * prior + from_u;
        self.mean += weight * mean;
        self.square += weight * mean.mul_add(mean, variance);
        // Page's (1977) logistic approximation of the normal distribution, good to 0.0002.
        let z = mean / variance.sqrt();
        self.positive += weight / (1.0 + (z * z.squared().mul_add(-0.070_565_992, -1.5976)).exp());
    }
}
