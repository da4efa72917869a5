//! Exact posteriors on the tree, in time linear in the cell types.

use multiversion::multiversion;

use super::Tree;
use crate::math::vector::{exp, ln};

/// What [`sum_product`] finds for a batch of independent lanes, such as genes or grid points.
/// Passing the same value again reuses its memory.
#[derive(Clone, Debug, Default)]
pub struct Beliefs {
    lanes: usize,
    /// Nodes by lanes.
    on: Vec<f64>,
    log_marginal: Vec<f64>,
}

impl Beliefs {
    /// Per lane, the probability that a node is on, given every leaf's evidence.
    #[inline(always)]
    pub fn on(&self, node: usize) -> &[f64] {
        &self.on[node * self.lanes..][..self.lanes]
    }

    /// Per lane, the log of the marginal likelihood over the likelihood with every leaf off.
    #[inline(always)]
    pub fn log_marginal(&self) -> &[f64] {
        &self.log_marginal
    }
}

/// Fills `beliefs`. `prior` holds each node's probability of being on when its parent is, and the
/// root's of being on; 0 and 1 are allowed. `evidence` holds, leaf after leaf, each lane's log
/// likelihood ratio of on over off: any finite number, and 0 for no evidence.
///
/// ```
/// use cohortde_core::tree::{Beliefs, Tree, sum_product};
/// let mut beliefs = Beliefs::default();
/// sum_product(&Tree::single(2), &[0.5, 0.5, 0.1], &[5000.0, 0.0], &mut beliefs);
/// assert!((beliefs.on(0)[0] - 1.0).abs() < 1e-12 && (beliefs.on(1)[0] - 0.5).abs() < 1e-12);
/// ```
#[multiversion(targets = "simd")]
pub fn sum_product(tree: &Tree, prior: &[f64], evidence: &[f64], beliefs: &mut Beliefs) {
    let lanes = evidence.len() / tree.leaves().max(1);
    let Beliefs { on, log_marginal, .. } = beliefs;
    on.clear();
    on.extend_from_slice(evidence);
    on.resize(tree.nodes() * lanes, 0.0);
    log_marginal.clear();
    log_marginal.resize(lanes, 0.0);

    // Upwards. A node's row starts as the log likelihood ratio of the leaves below it if it is on,
    // and ends as its probability of being on if its parent is. Logs keep any evidence in range.
    for node in 0..tree.nodes() {
        let (own, later) = on[node * lanes..].split_at_mut(lanes);
        let above = match tree.parents().get(node) {
            Some(parent) => &mut later[(parent - node - 1) * lanes..][..lanes],
            None => &mut log_marginal[..],
        };
        let (log_on, log_off) = (prior[node].ln(), (-prior[node]).ln_1p());
        for (own, above) in own.iter_mut().zip(above) {
            let if_on = log_on + *own;
            let lesser = exp(-(if_on - log_off).abs());
            let (larger, share) = if if_on > log_off { (if_on, 1.0) } else { (log_off, lesser) };
            *above += larger + ln(1.0 + lesser);
            *own = share / (1.0 + lesser);
        }
    }

    // Downwards: a node is on only if its parent is.
    for (node, parent) in tree.parents().iter().enumerate().rev() {
        let (earlier, above) = on.split_at_mut(parent * lanes);
        for (own, above) in earlier[node * lanes..][..lanes].iter_mut().zip(above) {
            *own *= *above;
        }
    }
    beliefs.lanes = lanes;
}
