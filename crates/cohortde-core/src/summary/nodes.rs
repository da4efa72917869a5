//! Chebyshev nodes across a sample's range of log depth, which stand in for its cells.
//!
//! For a smooth f, Σ_cells a·f(x) ≈ Σ_k (Σ_cells a·L_k(x)) f(x_k), with L_k the Lagrange basis.

use std::f64::consts::PI;

use crate::math::order::extremes;

/// `K` interpolation nodes.
#[derive(Clone, Debug)]
pub struct Nodes<const K: usize> {
    /// The nodes, in log depth.
    pub at: [f64; K],
    barycentric: [f64; K],
}

impl<const K: usize> Nodes<K> {
    /// Nodes that span these log depths.
    pub fn spanning(log_depths: &[f64]) -> Self {
        let (low, high) = extremes(log_depths);
        // Cells of one depth still need distinct nodes.
        let radius = ((high - low) / 2.0).max(1e-3);
        let angle = |k: usize| PI * (k as f64 + 0.5) / K as f64;
        Self {
            at: std::array::from_fn(|k| (low + high) / 2.0 + radius * angle(k).cos()),
            barycentric: std::array::from_fn(|k| angle(k).sin() * [1.0, -1.0][k % 2]),
        }
    }

    /// Each L_k at `x`. They sum to 1, and some are negative.
    #[inline(always)]
    pub fn basis(&self, x: f64) -> [f64; K] {
        let terms: [f64; K] = std::array::from_fn(|k| {
            let gap = x - self.at[k];
            self.barycentric[k] / if gap == 0.0 { 1e-100 } else { gap }
        });
        let scale = 1.0 / terms.iter().sum::<f64>();
        terms.map(|term| term * scale)
    }

    /// The number of cells that each node stands for.
    ///
    /// ```
    /// use cohortde_core::summary::nodes::Nodes;
    /// let x = [6.0, 6.3, 7.1, 8.5];
    /// let nodes = Nodes::<12>::spanning(&x);
    /// let sum: f64 = nodes.weights(&x).iter().zip(nodes.at).map(|(n, x)| n * x.exp()).sum();
    /// assert!((sum / x.iter().map(|x| x.exp()).sum::<f64>() - 1.0).abs() < 1e-9);
    /// ```
    pub fn weights(&self, log_depths: &[f64]) -> [f64; K] {
        let mut weights = [0.0; K];
        for &x in log_depths {
            weights.iter_mut().zip(self.basis(x)).for_each(|(weight, share)| *weight += share);
        }
        weights
    }
}
