//! The sum-product on likelihoods themselves, for a batch of genes.

use super::Tree;
use crate::math::lanes::Lanes;

impl Tree {
    /// Fills the inner nodes of `values` with the product of the leaves below each.
    #[inline(always)]
    pub fn multiply_up(&self, values: &mut [Lanes]) {
        values[self.leaves..].fill(Lanes::ONE);
        for (node, &parent) in self.parents.iter().enumerate() {
            let value = values[node];
            values[parent] *= value;
        }
    }

    /// Returns the likelihood of all leaves given that the root is on.
    ///
    /// `prior` holds each node's probability of being on when its parent is, and `off` the
    /// likelihood of the leaves below it when it is off. `on` starts with each leaf's likelihood
    /// when it is on, and ends with every node's.
    #[inline(always)]
    pub fn upward(&self, prior: &[f64], off: &[Lanes], on: &mut [Lanes]) -> Lanes {
        on[self.leaves..].fill(Lanes::ONE);
        for (node, &parent) in self.parents.iter().enumerate() {
            let message = on[node].mul_add(prior[node], off[node] * (1.0 - prior[node]));
            on[parent] *= message;
        }
        on[self.root()]
    }

    /// After [`Self::upward`], turns `on` into each node's probability of being on given all
    /// leaves, where the root's is `root`. A node is on only if its parent is.
    #[inline(always)]
    pub fn downward(&self, prior: &[f64], off: &[Lanes], on: &mut [Lanes], root: Lanes) {
        on[self.root()] = root;
        for (node, &parent) in self.parents.iter().enumerate().rev() {
            let if_on = on[node] * prior[node];
            let either = off[node].mul_add(1.0 - prior[node], if_on);
            on[node] = on[parent] * (if_on / either.max(f64::MIN_POSITIVE));
        }
    }
}
