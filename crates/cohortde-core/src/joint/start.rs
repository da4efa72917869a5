//! Where the learning of the prior starts: its grid of effects, and the tree's chances.

use super::likelihood::Component;
use super::noise::{Estimates, Leaf};
use crate::math::order::quantile;
use crate::tree::Tree;

/// The smallest common effect, in standard errors of the better-measured genes. Smaller ones
/// could not be told from none, and would let unchanged genes pass for changed.
const SMALLEST: f64 = 2.0;
/// The grid need not reach beyond this natural log.
const LARGEST: f64 = 10.0;
/// The ratio of neighbouring common effects, unless more than `MAX_SIZES` would be needed.
const RATIO: f64 = 1.6;
const MAX_SIZES: f64 = 10.0;

/// Node probabilities that put the deepest leaf on for most changed genes. An only child is on
/// whenever its parent is, since the data could not tell the two probabilities apart.
pub fn first_nodes(tree: &Tree) -> Vec<f64> {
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
pub fn components(estimates: &Estimates) -> Vec<Component> {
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
