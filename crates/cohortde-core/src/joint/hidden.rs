//! Hidden factors, such as an unrecorded batch, that line up with the labels by chance.
//!
//! A factor that is t standard errors from balance gives every gene that it dominates a statistic
//! near t. A thousand such genes are one coincidence, but would pass for a thousand changes. The
//! residuals show the leading factors and each gene's part in them, and the effects show t, so each
//! gene's variance can be raised by the part of its effect that the factors predict. The effects
//! themselves stay as they are.

use multiversion::multiversion;
use rand::RngExt;
use rayon::prelude::*;

use crate::effect::regression::Regression;
use crate::effect::{Fit, GENES_PER_TASK};
use crate::linalg::{Span, dot};
use crate::math::lanes::{LANES, Lanes, batch};
use crate::math::order::evenly;
use crate::math::tail::student_two_sided;
use crate::random::stream;

/// The most factors.
const FACTORS: usize = 3;
/// Each cell type's factors come from this many of its best-measured genes.
const GENES: usize = 1024;
/// With fewer genes, real effects could pass for a factor's.
const LEAST_GENES: usize = 256;
/// A factor whose association with the labels has a smaller p-value is no coincidence. It may well
/// be the strength of each donor's response, so it is left as signal.
const COINCIDENCE: f64 = 0.01;
const ITERATIONS: usize = 10;

/// One of the leading factors of a cell type's residuals.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct Factor {
    /// The t statistic of its association with the labels.
    pub t: f64,
    /// Whether that is too strong to be put down to chance.
    pub is_signal: bool,
}

/// One cell type's factors.
#[derive(Clone, Debug, Default)]
pub struct Hidden {
    /// The strongest first.
    pub factors: Vec<Factor>,
    /// Per unit of the cell type, the coefficient of its residual in the part of an effect that
    /// the factors add to what its variance already allows for; empty where they add nothing.
    pub predictor: Vec<f64>,
}

/// A batch of genes in one cell type, in moderated standard errors.
struct Standardised {
    residuals: Vec<Lanes>,
    effect: Lanes,
}

/// Finds a cell type's factors.
pub fn estimate(fit: &Fit) -> Hidden {
    let (units, freedom) = (fit.model.layout.units, fit.model.layout.freedom);
    let mut genes = evenly(&fit.model.best_genes, GENES);
    genes.sort_unstable();
    if genes.len() < LEAST_GENES || freedom < 3.0 {
        return Hidden::default();
    }
    let tasks: Vec<Vec<Standardised>> =
        genes.par_chunks(GENES_PER_TASK).map(|genes| standardise(fit, genes)).collect();

    // Subspace iteration. Factors too close in strength to separate are too weak to matter.
    let random = &mut stream(0, &[]);
    let mut draw = |_| (0..units).map(|_| random.random_range(-1.0..1.0)).collect();
    let mut factors: Vec<Vec<f64>> =
        (0..FACTORS.min(freedom as usize / 3)).map(&mut draw).collect();
    for _ in 0..ITERATIONS {
        let parts: Vec<_> = tasks.par_iter().map(|task| multiply(task, &factors)).collect();
        let mut span = Span::default();
        for factor in 0..factors.len() {
            let sum = |unit: usize| parts.iter().map(|part| part[factor][unit]).sum();
            span.push(&(0..units).map(sum).collect::<Vec<_>>());
        }
        factors = span.basis().to_vec();
    }

    let (mut predictor, mut found) = (vec![0.0; units], Vec::new());
    for factor in &factors {
        let t = alignment(&tasks, factor);
        let is_signal = student_two_sided(t, freedom - 1.0) < COINCIDENCE;
        if !is_signal {
            predictor.iter_mut().zip(factor).for_each(|(sum, value)| *sum += t * value);
        }
        found.push(Factor { t, is_signal });
    }
    let square = dot(&predictor, &predictor);
    let excess = |value: &f64| value * (1.0 - 1.0 / square).sqrt();
    let predictor = if square > 1.0 { predictor.iter().map(excess).collect() } else { Vec::new() };
    Hidden { factors: found, predictor }
}

fn standardise(fit: &Fit, genes: &[usize]) -> Vec<Standardised> {
    let mut regression = Regression::new(&fit.model);
    let standardise = |genes: &[usize]| {
        let test = regression.test(&batch(genes));
        let inverse = Lanes::from_fn(|lane| {
            let gene = genes.get(lane).map(|&gene| &fit.genes[gene]);
            gene.map_or(0.0, |gene| gene.prior.given(gene.estimate).scale.sqrt().recip())
        });
        let scale = inverse * test.per_score();
        let residuals = regression.solver.residuals.iter().map(|&unit| unit * scale).collect();
        Standardised { residuals, effect: test.effect * inverse }
    };
    genes.chunks(LANES).map(standardise).collect()
}

/// The units' sums of products over these genes, times each factor.
#[multiversion(targets = "simd")]
fn multiply(batches: &[Standardised], factors: &[Vec<f64>]) -> Vec<Vec<f64>> {
    let mut products = Vec::new();
    for factor in factors {
        let mut sums = vec![Lanes::ZERO; factor.len()];
        for batch in batches {
            Lanes::add_multiple(&mut sums, Lanes::dot(&batch.residuals, factor), &batch.residuals);
        }
        products.push(sums.into_iter().map(Lanes::sum).collect());
    }
    products
}

/// The slope of the effects on the loadings. Genes weigh by how far the factor dominates them,
/// since the others' loadings are mostly noise and would flatten the slope.
#[multiversion(targets = "simd")]
fn alignment(tasks: &[Vec<Standardised>], factor: &[f64]) -> f64 {
    let (mut product, mut square) = (Lanes::ZERO, Lanes::ZERO);
    for batch in tasks.iter().flatten() {
        let loading = Lanes::dot(&batch.residuals, factor);
        let total = Lanes::dot(&batch.residuals, &batch.residuals);
        let weight = (loading.squared() / total.max(1e-100)).squared();
        product += weight * loading * batch.effect;
        square += weight * loading.squared();
    }
    product.sum() / square.sum().max(1e-100)
}
