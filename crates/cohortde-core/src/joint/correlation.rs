//! How much of their noise the cell types have in common, on average over genes.

use multiversion::multiversion;
use rayon::prelude::*;

use super::residuals::{Residuals, Units};
use crate::effect::Fit;
use crate::math::lanes::{LANES, Lanes, batch};
use crate::math::order::evenly;
use crate::status::Status;

/// The averages are over this many genes, spread over the `CANDIDATES` with the most counts.
const GENES: usize = 512;
const CANDIDATES: usize = 4096;
/// The range of a loading. Above 0, a gene can still have more in common than the average.
const LOADINGS: (f64, f64) = (0.2, 0.95);

/// The noise that cell types have in common.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Correlation {
    /// Between each two cell types, the correlation of the errors of their effects; NaN where
    /// they have no tested gene in common.
    pub errors: Vec<Vec<f64>>,
    /// Per cell type, the correlation of its between-donor variation with the common factor.
    pub loadings: Vec<f64>,
}

/// For a pair of cell types, sums over the genes tested in both.
#[derive(Clone, Copy, Default)]
struct Pair {
    genes: f64,
    correlation: f64,
    /// For the regression of the correlation on the most that donors could contribute.
    product: f64,
    square: f64,
}

/// Estimates the correlations from `genes`, which are in descending order of their counts.
pub fn estimate(fits: &[Fit], units: &Units, genes: &[usize]) -> Correlation {
    let types = fits.len();
    let mut genes = evenly(&genes[..genes.len().min(CANDIDATES)], GENES);
    genes.sort_unstable();
    let parts: Vec<_> = genes.par_chunks(4 * LANES).map(|genes| sum(fits, units, genes)).collect();
    let total = |a: usize, b: usize, field: fn(&Pair) -> f64| -> f64 {
        parts.iter().map(|pairs| field(&pairs[a.max(b) * types + a.min(b)])).sum()
    };
    let matrix = |entry: &dyn Fn(usize, usize) -> f64| -> Vec<Vec<f64>> {
        (0..types).map(|a| (0..types).map(|b| entry(a, b)).collect()).collect()
    };
    let products = matrix(&|a, b| total(a, b, |pair| pair.product));
    let squares = matrix(&|a, b| total(a, b, |pair| pair.square));

    // One factor by least squares, a cell type at a time.
    let mut loadings = vec![0.5; types];
    for a in (0..50).flat_map(|_| 0..types) {
        let others = || (0..types).filter(|&b| b != a);
        let product: f64 = others().map(|b| loadings[b] * products[a][b]).sum();
        let square: f64 = others().map(|b| loadings[b].powi(2) * squares[a][b]).sum();
        // Two cell types determine only the product of their loadings; half steps share it out.
        let best = (product + 0.5) / (square + 1.0);
        loadings[a] = (0.5 * (loadings[a] + best)).clamp(LOADINGS.0, LOADINGS.1);
    }
    let errors = matrix(&|a, b| total(a, b, |p| p.correlation) / total(a, b, |pair| pair.genes));
    Correlation { errors, loadings }
}

#[multiversion(targets = "simd")]
fn sum(fits: &[Fit], units: &Units, genes: &[usize]) -> Vec<Pair> {
    let types = fits.len();
    let mut residuals = Residuals::new(fits, units);
    let mut pairs = vec![Pair::default(); types * types];
    for genes in genes.chunks(LANES) {
        let count = genes.len();
        let genes = batch(genes);
        residuals.load(&genes, &[]);
        // Per cell type: whether there is a test, one over the residuals' norm, and the root of
        // the donors' share of the variance.
        let describe = |fit: &Fit| {
            let of = |lane: usize| {
                let gene = &fit.genes[genes[lane]];
                let share = 1.0 - gene.sampling / gene.prior.given(gene.estimate).scale;
                match lane < count && fit.effects.status[genes[lane]] == Status::Ok {
                    true => {
                        [1.0, gene.estimate.scale.max(1e-100).powf(-0.5), share.max(0.0).sqrt()]
                    }
                    false => [0.0; 3],
                }
            };
            let lanes: [[f64; 3]; LANES] = std::array::from_fn(of);
            [0, 1, 2].map(|field| Lanes::from_fn(|lane| lanes[lane][field]))
        };
        let described: Vec<[Lanes; 3]> = fits.iter().map(describe).collect();
        for a in 0..types {
            for b in 0..=a {
                let covariance = Lanes::dot(&residuals.values[a], &residuals.values[b]);
                let (x, y, pair) = (&described[a], &described[b], &mut pairs[a * types + b]);
                let (correlation, most) = (covariance * x[1] * y[1], x[2] * y[2]);
                pair.genes += (x[0] * y[0]).sum();
                pair.correlation += correlation.sum();
                pair.product += (correlation * most).sum();
                pair.square += most.squared().sum();
            }
        }
    }
    pairs
}
