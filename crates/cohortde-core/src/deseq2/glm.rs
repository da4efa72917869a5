//! The negative binomial regression of each gene, at a given dispersion.

use std::f64::consts::LN_2;

use multiversion::multiversion;

use super::model::Model;
use super::normal::{Normal, invert, regress};
use super::panel::{Iteration, Panel};
use crate::math::lanes::{Lanes, one_at_a_time};

/// Fitted counts are held above this, which keeps a group of zeros from an infinite effect.
pub const MIN_MEAN: f64 = 0.5;
/// The precision of a very wide prior on each coefficient: 10⁻⁶ on the scale of log₂.
pub const RIDGE: f64 = 1e-6 / (LN_2 * LN_2);
/// The relative change in deviance at which reweighting stops.
const TOLERANCE: f64 = 1e-8;
const MAX_STEPS: usize = 100;
/// A coefficient beyond this has diverged.
const MAX_COEFFICIENT: f64 = 30.0;

/// Each gene's coefficients, on the scale of natural logs.
pub fn fit(model: &Model, counts: &Panel, dispersions: &[f64]) -> Panel {
    let (coefficients, constants) = starting_values(model, counts, dispersions);
    let mut fits = Fits { counts, dispersions, coefficients, block: Block::new(model) };
    let mut reweighting = Reweighting { fits: &mut fits, constants, failed: Vec::new() };
    reweighting.run(0..counts.genes);
    let failed = reweighting.failed;
    Newton { fits: &mut fits, moved: Lanes::ZERO }.run(failed.into_iter());
    fits.coefficients
}

/// The terms of the log likelihood that depend on the mean.
#[inline(always)]
pub fn log_likelihood(count: Lanes, mean: Lanes, log_mean: Lanes, dispersion: Lanes) -> Lanes {
    count * log_mean - (count + 1.0 / dispersion) * (dispersion * mean).ln_1p()
}

/// Least squares on the log counts, and per gene the terms that [`log_likelihood`] leaves out.
#[multiversion(targets = "simd")]
fn starting_values(model: &Model, counts: &Panel, dispersions: &[f64]) -> (Panel, Vec<f64>) {
    let mut coefficients = Panel::zeros(counts.genes, model.coefficients());
    let (mut normal, mut constants) = (Normal::unweighted(model), Vec::new());
    let mut logs = vec![Lanes::ZERO; model.samples()];
    for (block, alpha) in Lanes::pack(dispersions, 1.0).into_iter().enumerate() {
        let (shape, log_alpha) = (1.0 / alpha, alpha.ln());
        let mut constant = shape.ln_gamma() * -(logs.len() as f64);
        for ((log, &y), size) in logs.iter_mut().zip(counts.block(block)).zip(&model.sizes) {
            *log = (y * size.recip() + 0.1).ln();
            constant += (y + shape).ln_gamma() - (y + 1.0).ln_gamma() + y * log_alpha;
            one_at_a_time();
        }
        constants.extend(constant.0);
        regress(&mut normal, &logs, coefficients.block_mut(block));
    }
    (coefficients, constants)
}

/// The genes under way.
struct Block<'a> {
    model: &'a Model,
    normal: Normal<'a>,
    counts: Vec<Lanes>,
    dispersion: Lanes,
    /// Where the last step started, and the log likelihood there.
    previous: Vec<Lanes>,
    log_likelihood: Lanes,
    /// Where the last step ended.
    current: Vec<Lanes>,
    weights: Vec<Lanes>,
    weighted: Vec<Lanes>,
}

impl<'a> Block<'a> {
    fn new(model: &'a Model) -> Self {
        let per_sample = vec![Lanes::ONE; model.samples()];
        Self {
            model,
            normal: Normal::new(model),
            counts: per_sample.clone(),
            dispersion: Lanes::ONE,
            previous: vec![Lanes::ZERO; model.coefficients()],
            log_likelihood: Lanes::ZERO,
            current: vec![Lanes::ZERO; model.coefficients()],
            weights: per_sample.clone(),
            weighted: per_sample,
        }
    }

    fn regress(&mut self) {
        std::mem::swap(&mut self.previous, &mut self.current);
        invert(&mut self.normal, &self.weights, RIDGE);
        regress(&mut self.normal, &self.weighted, &mut self.current);
    }
}

struct Fits<'a> {
    counts: &'a Panel,
    dispersions: &'a [f64],
    /// A gene's starting values until it is fitted.
    coefficients: Panel,
    block: Block<'a>,
}

impl Fits<'_> {
    fn load(&mut self, gene: usize, lane: usize) {
        self.counts.load(gene, &mut self.block.counts, lane);
        self.coefficients.load(gene, &mut self.block.current, lane);
        self.block.dispersion.0[lane] = self.dispersions[gene];
    }
}

/// Iteratively reweighted least squares, with the means held above [`MIN_MEAN`].
struct Reweighting<'f, 'a> {
    fits: &'f mut Fits<'a>,
    constants: Vec<f64>,
    /// The genes that diverged or kept oscillating.
    failed: Vec<usize>,
}

impl Iteration for Reweighting<'_, '_> {
    /// The steps so far, and the last deviance.
    type Progress = (usize, f64);

    fn start(&mut self, gene: usize, lane: usize) -> Self::Progress {
        self.fits.load(gene, lane);
        (0, 0.0)
    }

    fn step(&mut self) {
        reweight(&mut self.fits.block);
    }

    fn finish(&mut self, gene: usize, lane: usize, (steps, last): &mut Self::Progress) -> bool {
        let block = &self.fits.block;
        let deviance = -2.0 * (block.log_likelihood.0[lane] + self.constants[gene]);
        if *steps > 1 && (deviance - *last).abs() < TOLERANCE * (deviance.abs() + 0.1) {
            self.fits.coefficients.store(gene, &block.previous, lane);
            return true;
        }
        (*steps, *last) = (*steps + 1, deviance);
        let bounded = block.current.iter().all(|beta| beta.0[lane].abs() <= MAX_COEFFICIENT);
        let failed = *steps == MAX_STEPS || !bounded;
        self.failed.extend(failed.then_some(gene));
        failed
    }
}

#[multiversion(targets = "simd")]
fn reweight(block: &mut Block) {
    let (model, alpha, mut sum) = (block.model, block.dispersion, Lanes::ZERO);
    model.predict(&block.current, &mut block.weighted);
    for (sample, &offset) in model.log_sizes.iter().enumerate() {
        let log_mean = (block.weighted[sample] + offset).max(MIN_MEAN.ln());
        let (y, mean) = (block.counts[sample], log_mean.exp());
        let damping = 1.0 / (1.0 + alpha * mean);
        sum += log_likelihood(y, mean, log_mean, alpha);
        block.weights[sample] = mean * damping;
        block.weighted[sample] = (mean * (log_mean - offset) + y - mean) * damping;
        one_at_a_time();
    }
    block.log_likelihood = sum;
    block.regress();
}

/// Maximises the likelihood itself, where reweighting fails.
struct Newton<'f, 'a> {
    fits: &'f mut Fits<'a>,
    /// The largest change in a log mean that the last step asked for.
    moved: Lanes,
}

impl Iteration for Newton<'_, '_> {
    /// The steps so far.
    type Progress = usize;

    fn start(&mut self, gene: usize, lane: usize) -> usize {
        self.fits.load(gene, lane);
        0
    }

    fn step(&mut self) {
        self.moved = damped_newton(&mut self.fits.block);
    }

    fn finish(&mut self, gene: usize, lane: usize, steps: &mut usize) -> bool {
        *steps += 1;
        let finished = self.moved.0[lane] < 1e-4 || *steps == MAX_STEPS;
        if finished {
            self.fits.coefficients.store(gene, &self.fits.block.current, lane);
        }
        finished
    }
}

/// The likelihood is concave, and its curvature changes at most e-fold as a log mean moves by 1.
/// So Newton's step of length δ in the log means, cut to ln(1 + δ), always raises it.
#[multiversion(targets = "simd")]
fn damped_newton(block: &mut Block) -> Lanes {
    let (model, alpha) = (block.model, block.dispersion);
    model.predict(&block.current, &mut block.weighted);
    for (sample, &offset) in model.log_sizes.iter().enumerate() {
        let (linear, y) = (block.weighted[sample], block.counts[sample]);
        let mean = (linear + offset).exp();
        let damping = 1.0 / (1.0 + alpha * mean);
        block.weights[sample] = mean * damping * (1.0 + alpha * y) * damping;
        block.weighted[sample] = block.weights[sample] * linear + (y - mean) * damping;
        one_at_a_time();
    }
    block.regress();
    let mut length = Lanes::from(1e-100);
    model.predict(&block.current, &mut block.weighted);
    model.predict(&block.previous, &mut block.weights);
    for (&now, &before) in block.weighted.iter().zip(&block.weights) {
        length = length.max((now - before).abs());
        one_at_a_time();
    }
    let share = length.ln_1p() / length;
    for (current, &previous) in block.current.iter_mut().zip(&block.previous) {
        *current = previous + (*current - previous) * share;
    }
    length
}
