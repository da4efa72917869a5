//! Exact posteriors on the tree for a batch of genes, in time linear in the cell types.

use super::Tree;
use crate::math::lanes::Lanes;

impl Tree {
    /// Each node's probability of being on. `prior` holds each node's probability of being on when
    /// its parent is, and the root's of being on, all above 0. `evidence` holds each leaf's log
    /// likelihood ratio of on over off, from 0, which is no evidence, up to any size.
    ///
    /// ```
    /// use cohortde_core::tree::Tree;
    /// let on = Tree::single(2).posteriors(&[0.5, 0.5, 0.1], &[5000.0.into(), 0.0.into()]);
    /// assert!((on[0].0[0] - 1.0).abs() < 1e-12 && (on[1].0[0] - 0.5).abs() < 1e-12);
    /// ```
    pub fn posteriors(&self, prior: &[f64], evidence: &[Lanes]) -> Vec<Lanes> {
        let (mut on, mut off) = (vec![Lanes::ONE; self.nodes()], vec![Lanes::ONE; self.nodes()]);
        for (leaf, evidence) in evidence.iter().enumerate() {
            // At this scale each leaf's message is 1, so that many leaves stay within range.
            let ratio = Lanes::from_fn(|lane| (-evidence.0[lane]).exp());
            on[leaf] = 1.0 / (ratio * (1.0 - prior[leaf]) + prior[leaf]);
            off[leaf] = on[leaf] * ratio;
        }
        self.multiply_up(&mut off);
        let if_on = self.upward(prior, &off, &mut on) * prior[self.root()];
        let root = if_on / (if_on + off[self.root()] * (1.0 - prior[self.root()]));
        self.downward(prior, &off, &mut on, root);
        on
    }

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
