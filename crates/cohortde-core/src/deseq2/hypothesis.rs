//! Wald and likelihood ratio statistics, at the final dispersions.

use std::f64::consts::LN_2;

use multiversion::multiversion;

use super::glm::{self, MIN_MEAN, RIDGE};
use super::model::{Model, expected_counts};
use super::normal::{Normal, invert, leverages, solve};
use super::outliers::{Rule, Verdict};
use super::panel::Panel;
use crate::design::Design;
use crate::math::lanes::{LANES, Lanes};

/// A design's hypothesis, ready to test.
pub enum Hypothesis {
    /// Wald's test of these weights of the coefficients.
    Contrast(Vec<f64>),
    /// The likelihood ratio test against this smaller model.
    Reduced(Model),
}

impl Hypothesis {
    pub fn new(design: &Design, model: &Model) -> Self {
        if design.is_overall() {
            return Self::Reduced(Model::new(&design.nuisance(), &design.donors, &model.sizes));
        }
        let scales = model.scales.iter().enumerate();
        let mut weights: Vec<f64> = scales.map(|(k, s)| design.contrast[(0, k)] / s).collect();
        weights.resize(model.coefficients(), 0.0);
        Self::Contrast(weights)
    }
}

/// One gene under one hypothesis. An overall test has a statistic alone.
#[derive(Clone, Copy, Debug)]
pub struct Statistic {
    /// In log₂.
    pub effect: f64,
    pub error: f64,
    pub value: f64,
}

/// The tests of some genes. Each vector runs on to the end of the last block.
pub struct Tested {
    /// Hypotheses by genes.
    pub statistics: Vec<Vec<Statistic>>,
    /// Empty without a rule for outliers.
    pub verdicts: Vec<Verdict>,
}

/// Fits the genes once, tests each hypothesis, and looks for outliers.
#[multiversion(targets = "simd")]
pub fn test(
    model: &Model,
    counts: &Panel,
    dispersions: &[f64],
    hypotheses: &[Hypothesis],
    outliers: Option<&Rule>,
) -> Tested {
    let coefficients = glm::fit(model, counts, dispersions);
    let reduced_fit = |hypothesis: &Hypothesis| match hypothesis {
        Hypothesis::Contrast(_) => None,
        Hypothesis::Reduced(reduced) if reduced.coefficients() == 1 => Some(average(model, counts)),
        Hypothesis::Reduced(reduced) => Some(glm::fit(reduced, counts, dispersions)),
    };
    let reduced_fits: Vec<Option<Panel>> = hypotheses.iter().map(reduced_fit).collect();
    let mut tested =
        Tested { statistics: vec![Vec::new(); hypotheses.len()], verdicts: Vec::new() };
    let [mut means, mut weights, mut scratch] = [(); 3].map(|()| counts.block(0).to_vec());
    let mut normal = Normal::new(model);
    for (block, alpha) in Lanes::pack(dispersions, 1.0).into_iter().enumerate() {
        let (y, beta) = (counts.block(block), coefficients.block(block));
        expected_counts(model, beta, &mut means);
        for (weight, mean) in weights.iter_mut().zip(&means) {
            *weight = mean.max(MIN_MEAN) / (alpha * mean.max(MIN_MEAN) + 1.0);
        }
        invert(&mut normal, &weights, RIDGE);
        for (k, statistics) in tested.statistics.iter_mut().enumerate() {
            if let Hypothesis::Contrast(contrast) = &hypotheses[k] {
                statistics.extend(wald(&mut normal, contrast, beta));
            }
            if let (Hypothesis::Reduced(reduced), Some(fit)) = (&hypotheses[k], &reduced_fits[k]) {
                expected_counts(reduced, fit.block(block), &mut scratch);
                let gain = log_likelihood(y, &means, alpha) - log_likelihood(y, &scratch, alpha);
                let (effect, error) = (f64::NAN, f64::NAN);
                statistics.extend((gain * 2.0).0.map(|value| Statistic { effect, error, value }));
            }
        }
        if let Some(rule) = outliers {
            leverages(&mut normal, &weights, &mut scratch);
            tested.verdicts.extend(rule.judge(y, &means, &scratch));
        }
    }
    tested
}

#[inline(always)]
fn wald(normal: &mut Normal, contrast: &[f64], coefficients: &[Lanes]) -> [Statistic; LANES] {
    let mut solved: Vec<Lanes> = contrast.iter().map(|&weight| weight.into()).collect();
    solve(normal, &mut solved);
    // The covariance of a ridge estimate is A⁻¹ X′WX A⁻¹ = A⁻¹ − ridge · A⁻².
    let (mut effect, mut variance) = (Lanes::ZERO, Lanes::ZERO);
    for ((&weight, &solved), &beta) in contrast.iter().zip(&solved).zip(coefficients) {
        effect += beta * weight;
        variance += solved * weight - solved * solved * RIDGE;
    }
    std::array::from_fn(|lane| {
        let (effect, error) = (effect.0[lane] / LN_2, variance.0[lane].sqrt() / LN_2);
        Statistic { effect, error, value: effect / error }
    })
}

#[inline(always)]
fn log_likelihood(counts: &[Lanes], means: &[Lanes], alpha: Lanes) -> Lanes {
    let mut sum = Lanes::ZERO;
    for (&y, &mean) in counts.iter().zip(means) {
        sum += glm::log_likelihood(y, mean, mean.ln(), alpha);
    }
    sum
}

/// DESeq2's fit of an intercept alone: the log of the mean normalised count.
fn average(model: &Model, counts: &Panel) -> Panel {
    let mut intercepts = Panel::zeros(counts.genes, 1);
    for block in 0..counts.blocks() {
        let normalised = counts.block(block).iter().zip(&model.sizes).map(|(&y, &size)| y / size);
        let mean = normalised.fold(Lanes::ZERO, |sum, y| sum + y) / model.samples() as f64;
        intercepts.block_mut(block)[0] = Lanes(mean.0.map(f64::ln));
    }
    intercepts
}
