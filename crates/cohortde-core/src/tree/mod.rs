//! The tree of cell types along which evidence is shared (Xu et al. 2025).
//!
//! For one gene each node is on or off. A node is off if its parent is, and otherwise on with a
//! probability of its own; a leaf that is on is a cell type in which the gene changes.

mod learn;

mod newick;
mod sum_product;
#[cfg(test)]
mod tests;

pub use learn::{DEFAULT_CUTOFF, Learned, MIN_GENES, learn};
pub use newick::NewickError;

/// A rooted tree. Leaf `k` is cell type `k`, the inner nodes follow the leaves, every node comes
/// before its parent, and the last node is the root, which is never a leaf.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Tree {
    leaves: usize,
    parents: Vec<usize>,
}

/// Where the tree comes from.
#[derive(Clone, Debug, PartialEq)]
pub enum Choice {
    /// Clustered from the genes whose statistic exceeds this cutoff in some cell type.
    Learn(f64),
    /// Every cell type hangs from the root.
    Single,
    /// The user's.
    Given(Tree),
}

impl Choice {
    /// The tree for these cell types, each given as its statistic per gene, NaN where missing.
    pub fn resolve(&self, statistics: &[&[f64]]) -> Learned {
        match self {
            Self::Learn(cutoff) => learn(statistics, *cutoff),
            Self::Single => Learned::fixed(Tree::single(statistics.len()), statistics),
            Self::Given(tree) => Learned::fixed(tree.clone(), statistics),
        }
    }
}

impl Tree {
    /// The tree in which every cell type hangs from the root.
    ///
    /// ```
    /// let tree = cohortde_core::tree::Tree::single(3);
    /// assert_eq!((tree.nodes(), tree.root(), tree.parents()), (4, 3, &[3, 3, 3][..]));
    /// ```
    pub fn single(leaves: usize) -> Self {
        Self { leaves, parents: vec![leaves; leaves] }
    }

    /// The number of cell types.
    pub fn leaves(&self) -> usize {
        self.leaves
    }

    /// The number of nodes, leaves and root included.
    #[inline]
    pub fn nodes(&self) -> usize {
        self.parents.len() + 1
    }

    /// The last node.
    #[inline]
    pub fn root(&self) -> usize {
        self.parents.len()
    }

    /// The parent of each node but the root.
    pub fn parents(&self) -> &[usize] {
        &self.parents
    }

    /// Each node's children, ascending.
    pub fn children(&self) -> Vec<Vec<usize>> {
        let mut children = vec![Vec::new(); self.nodes()];
        self.parents.iter().enumerate().for_each(|(node, &parent)| children[parent].push(node));
        children
    }
}
