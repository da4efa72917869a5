//! Each gene's dispersion α, where a count's variance is μ + αμ².
//!
//! Estimates maximise the likelihood with Cox and Reid's adjustment, −½ ln det X′WX, which makes up
//! for the means having been fitted to the same counts.

use multiversion::multiversion;

use super::glm::{self, MIN_MEAN};
use super::model::{Model, expected_counts};
use super::normal::{Normal, invert, leverages, regress};
use super::panel::{Iteration, Panel};
use super::prior::Prior;
use super::search::{Next, Point, Search};
use crate::math::lanes::{Lanes, one_at_a_time};

/// The least dispersion, which stands for the Poisson limit.
pub const MIN_DISPERSION: f64 = 1e-8;

/// What each gene's own counts say.
pub struct GeneWise {
    /// The mean of the normalised counts.
    pub base_means: Vec<f64>,
    pub dispersions: Vec<f64>,
    /// The fit that gives the means. Counts outnumber coefficients, so these are what is kept.
    coefficients: Panel,
    /// Whether that fit is of the normalised counts and not of their logs.
    is_linear: bool,
}

impl GeneWise {
    pub fn estimate(model: &Model, counts: &Panel) -> Self {
        let mut genes = by_moments(model, counts);
        // Where each group has a coefficient of its own, its average count serves as its mean.
        if model.groups().len() > model.coefficients() {
            genes.coefficients = glm::fit(model, counts, &genes.dispersions);
            genes.is_linear = false;
        }
        genes.dispersions = genes.maximise(model, counts, genes.dispersions.clone(), None);
        genes
    }

    /// The dispersions after shrinkage towards the trend.
    pub fn shrunken(&self, model: &Model, counts: &Panel, prior: &Prior) -> Vec<f64> {
        let trend: Vec<f64> = self.base_means.iter().map(|&mean| prior.trend.at(mean)).collect();
        let pairs = || self.dispersions.iter().zip(&trend);
        // Far below the trend the likelihood is flat, and a poor place to start from.
        let starts = pairs().map(|(&own, &trend)| if own > 0.1 * trend { own } else { trend });
        let shrunken = self.maximise(model, counts, starts.collect(), Some((&trend, prior)));
        // A gene far above the trend does not follow the prior, and shrinking it would overstate
        // its evidence.
        let far = (2.0 * prior.spread).exp();
        let choose = |((&own, &trend), shrunken)| if own > far * trend { own } else { shrunken };
        pairs().zip(shrunken).map(choose).collect()
    }

    fn maximise(
        &self,
        model: &Model,
        counts: &Panel,
        starts: Vec<f64>,
        prior: Option<(&[f64], &Prior)>,
    ) -> Vec<f64> {
        let mut ascent = Ascent {
            counts,
            means: fitted_means(model, self),
            trend: prior.map(|(trend, _)| trend),
            dispersions: starts,
            highest: max_dispersion(model),
            block: Block::new(model, prior.map_or(0.0, |(_, prior)| 1.0 / prior.variance)),
        };
        ascent.run(0..counts.genes);
        ascent.dispersions
    }
}

fn max_dispersion(model: &Model) -> f64 {
    model.samples().max(10) as f64
}

/// The lesser of two moment estimates: about a linear fit, and about the overall mean.
#[multiversion(targets = "simd")]
fn by_moments(model: &Model, counts: &Panel) -> GeneWise {
    let n = model.samples() as f64;
    let poisson = model.sizes.iter().map(|size| size.recip()).sum::<f64>() / n;
    let mut coefficients = Panel::zeros(counts.genes, model.coefficients());
    let (mut normal, mut normalised) = (Normal::unweighted(model), counts.block(0).to_vec());
    let (mut base_means, mut dispersions, mut fitted) =
        (Vec::new(), Vec::new(), normalised.clone());
    for block in 0..counts.blocks() {
        let mut total = Lanes::ZERO;
        for (sample, &y) in counts.block(block).iter().enumerate() {
            normalised[sample] = y / model.sizes[sample];
            total += normalised[sample];
            one_at_a_time();
        }
        regress(&mut normal, &normalised, coefficients.block_mut(block));
        let (mean, mut squares, mut excess) = (total / n, Lanes::ZERO, Lanes::ZERO);
        model.predict(coefficients.block(block), &mut fitted);
        for (&y, fitted) in normalised.iter().zip(&fitted) {
            one_at_a_time();
            let fitted = fitted.max(1.0);
            excess += ((y - fitted) * (y - fitted) - fitted) / (fitted * fitted);
            squares += (y - mean) * (y - mean);
        }
        let overall = (squares / (n - 1.0) - mean * poisson) / (mean * mean);
        let lesser = overall.min(excess / model.freedom() as f64);
        dispersions
            .extend(lesser.0.map(|value| value.clamp(MIN_DISPERSION, max_dispersion(model))));
        base_means.extend(mean.0);
    }
    base_means.truncate(counts.genes);
    dispersions.truncate(counts.genes);
    GeneWise { base_means, dispersions, coefficients, is_linear: true }
}

#[multiversion(targets = "simd")]
fn fitted_means(model: &Model, genes: &GeneWise) -> Panel {
    let mut panel = Panel::zeros(genes.coefficients.genes, model.samples());
    for block in 0..panel.blocks() {
        let (coefficients, means) = (genes.coefficients.block(block), panel.block_mut(block));
        match genes.is_linear {
            true => model.predict(coefficients, means),
            false => expected_counts(model, coefficients, means),
        }
        for (mean, &size) in means.iter_mut().zip(&model.sizes) {
            *mean = (*mean * if genes.is_linear { size } else { 1.0 }).max(MIN_MEAN);
            one_at_a_time();
        }
    }
    panel
}

struct Ascent<'a> {
    counts: &'a Panel,
    means: Panel,
    trend: Option<&'a [f64]>,
    /// A gene's starting value until it is estimated.
    dispersions: Vec<f64>,
    highest: f64,
    block: Block<'a>,
}

impl Iteration for Ascent<'_> {
    type Progress = Search;

    fn start(&mut self, gene: usize, lane: usize) -> Search {
        self.counts.load(gene, &mut self.block.counts, lane);
        self.means.load(gene, &mut self.block.means, lane);
        self.block.at.0[lane] = self.dispersions[gene].ln();
        self.block.centre.0[lane] = self.trend.map_or(0.0, |trend| trend[gene].ln());
        Search::new(self.trend.is_none(), self.highest.ln())
    }

    fn step(&mut self) {
        evaluate(&mut self.block);
    }

    fn finish(&mut self, gene: usize, lane: usize, search: &mut Search) -> bool {
        let Block { at, value, slope, .. } = &mut self.block;
        let next =
            search.tell(Point { at: at.0[lane], value: value.0[lane], slope: slope.0[lane] });
        match next {
            Next::Evaluate(log) => at.0[lane] = log,
            Next::Done(log) => {
                self.dispersions[gene] = log.exp().clamp(MIN_DISPERSION, self.highest)
            }
        }
        matches!(next, Next::Done(_))
    }
}

/// The genes under way.
struct Block<'a> {
    normal: Normal<'a>,
    counts: Vec<Lanes>,
    means: Vec<Lanes>,
    weights: Vec<Lanes>,
    leverages: Vec<Lanes>,
    /// The mean and precision of the log dispersion's prior.
    centre: Lanes,
    precision: f64,
    /// A log dispersion, and the objective and its slope there.
    at: Lanes,
    value: Lanes,
    slope: Lanes,
}

impl<'a> Block<'a> {
    fn new(model: &'a Model, precision: f64) -> Self {
        let [counts, means, weights, leverages] =
            std::array::from_fn(|_| vec![Lanes::ONE; model.samples()]);
        let ([centre, at, value, slope], normal) = ([Lanes::ZERO; 4], Normal::new(model));
        Self { normal, counts, means, weights, leverages, centre, precision, at, value, slope }
    }
}

#[multiversion(targets = "simd")]
fn evaluate(block: &mut Block) {
    let (at, alpha) = (block.at, block.at.exp());
    let (shape, mut value, mut slope) = (1.0 / alpha, Lanes::ZERO, Lanes::ZERO);
    // The logs and the gamma functions take separate passes, so that each fits the registers.
    for ((&y, &mean), weight) in block.counts.iter().zip(&block.means).zip(&mut block.weights) {
        let inflation = 1.0 + alpha * mean;
        let (log, damping) = (inflation.ln(), 1.0 / inflation);
        *weight = mean * damping;
        value += y * at - (y + shape) * log;
        slope += shape * log + (y - mean) * damping;
        one_at_a_time();
    }
    let (gamma, psi) = (shape.ln_gamma(), shape.digamma());
    for &y in &block.counts {
        value += (y + shape).ln_gamma() - gamma;
        slope += shape * (psi - (y + shape).digamma());
        one_at_a_time();
    }

    invert(&mut block.normal, &block.weights, 0.0);
    leverages(&mut block.normal, &block.weights, &mut block.leverages);
    let trace = Lanes::dot(&block.weights, &block.leverages);
    let pull = (at - block.centre) * block.precision;
    block.value = value - (block.normal.log_determinant() + pull * (at - block.centre)) * 0.5;
    block.slope = slope + alpha * trace * 0.5 - pull;
}
