//! The Poisson lasso, with glmnet's objective: the mean over the cells of μ − y ln μ, plus the
//! penalty times the absolute coefficients of the standardised predictors.
//!
//! The fit to all cells and the five that each leave out a fold go side by side, so one pass over
//! the predictors serves them all. The intercept is always at its optimum, where Σμ = Σy.

use std::ops::Range;

use multiversion::multiversion;

use super::predictors::{FITS, Fits, Predictors, combine, correlate};
use super::quadratic::{Quadratic, correct, propose, violation};
use crate::math::vector::{exp, ln};

/// Fit k below this leaves out fold k.
pub const FOLDS: usize = 5;
/// The fit to all cells.
pub const WHOLE: usize = FOLDS;

/// A working set takes in this many predictors at once, or as many as are in use.
const NEWCOMERS: usize = 64;
/// Limits on the working sets of one penalty, the steps in each, and the cuts of one step.
const MAX_ROUNDS: usize = 20;
const MAX_STEPS: usize = 50;
const MAX_CUTS: usize = 12;

type Doubles = [f64; FITS];

pub struct Lasso<'a> {
    pub predictors: &'a Predictors,
    /// Every predictor but the gene itself.
    pub candidates: Vec<usize>,
    pub cells: Cells<'a>,
    /// Per predictor. Between calls to [`Self::solve`], the gradient is that of the log-likelihood
    /// in every candidate.
    pub coefficients: Vec<Fits>,
    pub gradient: Vec<Fits>,
}

/// The fits' values in each cell.
pub struct Cells<'a> {
    pub response: &'a [f64],
    folds: &'a [u8],
    /// Per fold, a cell's weight in each fit.
    weights: [Doubles; FOLDS],
    /// The mean response of each fit's cells.
    totals: Doubles,
    means: Vec<Doubles>,
    /// The means after a step that is being tried, before their intercept is set.
    tried: Vec<Doubles>,
    /// The step's change in the log means, and afterwards the weighted residuals.
    work: Vec<Fits>,
}

impl<'a> Lasso<'a> {
    /// The fits without predictors. `folds` has each cell's.
    pub fn new(
        predictors: &'a Predictors,
        gene: usize,
        response: &'a [f64],
        folds: &'a [u8],
    ) -> Self {
        let (mut sizes, mut sums) = ([0.0; FITS], [0.0; FITS]);
        for (&fold, &y) in folds.iter().zip(response) {
            sizes[usize::from(fold)] += 1.0;
            sums[usize::from(fold)] += y;
        }
        let others =
            |of: Doubles, fit| (0..FOLDS).filter(|&k| k != fit).map(|k| of[k]).sum::<f64>();
        let weight = |fold, fit| if fold == fit { 0.0 } else { 1.0 / others(sizes, fit) };
        let mut cells = Cells {
            response,
            folds,
            weights: std::array::from_fn(|fold| std::array::from_fn(|fit| weight(fold, fit))),
            totals: std::array::from_fn(|fit| (others(sums, fit) / others(sizes, fit)).max(1e-30)),
            means: vec![[0.0; FITS]; response.len()],
            tried: vec![[1.0; FITS]; response.len()],
            work: vec![Fits::default(); response.len()],
        };
        accept(&mut cells, [1.0; FITS]);
        let count = predictors.all.len();
        let candidates: Vec<_> = (0..count).filter(|&at| predictors.all[at].gene != gene).collect();
        let mut gradient = vec![Fits::default(); count];
        correlate(predictors, &candidates, &cells.work, &mut gradient);
        Self { predictors, candidates, cells, coefficients: vec![Fits::default(); count], gradient }
    }

    /// Moves these fits to the optimum for a penalty: until no gradient is further from what the
    /// optimum requires than `tolerance` times the penalty.
    pub fn solve(&mut self, fits: Range<usize>, penalty: f32, tolerance: f32) {
        let slack = tolerance * penalty;
        for _ in 0..MAX_ROUNDS {
            let is_open = |&fit: &usize| self.violation(fit, &self.candidates, penalty) > slack;
            let model = |fit| {
                let mean = self.cells.totals[fit] as f32;
                (fit, Quadratic::new(self.predictors, self.working_set(fit, penalty), mean))
            };
            let mut models: Vec<_> = fits.clone().filter(is_open).map(model).collect();
            if models.is_empty() {
                return;
            }
            for _ in 0..MAX_STEPS {
                let shares = self.step(&mut models, penalty, slack / 2.0);
                models.retain(|(fit, model)| {
                    shares[*fit] > 0.0 && self.violation(*fit, &model.working, penalty) > slack
                });
                if models.is_empty() {
                    break;
                }
            }
            correlate(self.predictors, &self.candidates, &self.cells.work, &mut self.gradient);
        }
    }

    /// The worst [`violation`] among these predictors.
    fn violation(&self, fit: usize, chosen: &[usize], penalty: f32) -> f32 {
        let of = |&at: &usize| {
            violation(self.coefficients[at].0[fit], self.gradient[at].0[fit], penalty)
        };
        chosen.iter().map(of).fold(0.0, f32::max)
    }

    /// The predictors that a fit uses.
    pub fn used(&self, fit: usize) -> impl Iterator<Item = usize> {
        self.candidates.iter().copied().filter(move |&at| self.coefficients[at].0[fit] != 0.0)
    }

    /// Those, and the ones that most want to enter. Each fit has its own, so that the cells it
    /// leaves out have no say in it.
    fn working_set(&self, fit: usize, penalty: f32) -> Vec<usize> {
        let pull = |at: usize| self.gradient[at].0[fit].abs();
        let wants = |&at: &usize| self.coefficients[at].0[fit] == 0.0 && pull(at) > penalty;
        let mut working: Vec<_> = self.candidates.iter().copied().filter(wants).collect();
        working.sort_by(|&a, &b| pull(b).total_cmp(&pull(a)));
        working.truncate(NEWCOMERS.max(self.used(fit).count()));
        working.extend(self.used(fit));
        working.sort_unstable();
        working
    }

    /// Takes each model's step, and returns the share of it that each fit could take.
    fn step(&mut self, models: &mut [(usize, Quadratic)], penalty: f32, precision: f32) -> Doubles {
        let own = |all: &[Fits], (fit, model): &(usize, Quadratic)| -> Vec<f32> {
            model.working.iter().map(|&at| all[at].0[*fit]).collect()
        };
        let mut chosen: Vec<usize> = models.iter().flat_map(|of| &of.1.working).copied().collect();
        chosen.sort();
        chosen.dedup();
        let (mut steps, mut before) = (vec![Fits::default(); self.gradient.len()], Vec::new());
        for of in models.iter_mut() {
            let (start, gradient) = (own(&self.coefficients, of), own(&self.gradient, of));
            let (fit, model) = of;
            propose(model, (&start, &gradient), penalty, precision);
            model.working.iter().zip(&model.step).for_each(|(&at, &step)| steps[at].0[*fit] = step);
            before.push(gradient);
        }
        let terms = chosen.iter().map(|&at| (at, steps[at]));
        let terms: Vec<_> = terms.filter(|term| term.1.0 != [0.0; FITS]).collect();
        let shares = self.advance(&terms, penalty.into());
        correlate(self.predictors, &chosen, &self.cells.work, &mut self.gradient);
        for (of, mut fall) in models.iter_mut().zip(before) {
            fall.iter_mut().zip(own(&self.gradient, of)).for_each(|(fall, after)| *fall -= after);
            correct(&mut of.1, &fall, shares[of.0] as f32);
        }
        shares
    }

    /// Moves each fit along its step, cut until it lowers the objective.
    fn advance(&mut self, steps: &[(usize, Fits)], penalty: f64) -> Doubles {
        combine(self.predictors, steps, &mut self.cells.work);
        let mut shares = [1.0; FITS];
        for cuts in 0..=MAX_CUTS {
            let (sums, gains) = try_step(&mut self.cells, shares);
            let is_worse = |&fit: &usize| {
                let growth = |&(at, step): &(usize, Fits)| {
                    let start = f64::from(self.coefficients[at].0[fit]);
                    (start + shares[fit] * f64::from(step.0[fit])).abs() - start.abs()
                };
                let total = self.cells.totals[fit];
                let likelihood = gains[fit] - total * (sums[fit] / total).ln();
                penalty * steps.iter().map(growth).sum::<f64>() - likelihood > 1e-9 * total
            };
            let worse: Vec<usize> = (0..=WHOLE).filter(is_worse).collect();
            if worse.is_empty() || cuts == MAX_CUTS {
                accept(&mut self.cells, sums);
                break;
            }
            worse
                .iter()
                .for_each(|&fit| shares[fit] *= if cuts + 1 < MAX_CUTS { 0.3 } else { 0.0 });
        }
        for &(at, step) in steps {
            (0..FITS)
                .for_each(|fit| self.coefficients[at].0[fit] += shares[fit] as f32 * step.0[fit]);
        }
        shares
    }
}

/// Tries these shares of the step. Returns each fit's mean of μ, and of y times the change in ln μ.
#[multiversion(targets = "simd")]
fn try_step(cells: &mut Cells, shares: Doubles) -> (Doubles, Doubles) {
    let (mut sums, mut gains) = ([0.0; FITS], [0.0; FITS]);
    for cell in 0..cells.response.len() {
        let (weights, y) = (cells.weights[usize::from(cells.folds[cell])], cells.response[cell]);
        let (mut means, step) = (cells.means[cell], cells.work[cell].0);
        for fit in 0..FITS {
            let change = shares[fit] * f64::from(step[fit]);
            // A cell that a fit leaves out may run away, and must stay finite.
            means[fit] = (means[fit] * exp(change)).clamp(1e-100, 1e100);
            sums[fit] += weights[fit] * means[fit];
            gains[fit] += weights[fit] * y * change;
        }
        cells.tried[cell] = means;
    }
    (sums, gains)
}

/// Keeps the step that was tried, whose means average `sums`, and finds the residuals.
#[multiversion(targets = "simd")]
fn accept(cells: &mut Cells, sums: Doubles) {
    let scales: Doubles = std::array::from_fn(|fit| cells.totals[fit] / sums[fit]);
    for cell in 0..cells.response.len() {
        let (weights, y) = (cells.weights[usize::from(cells.folds[cell])], cells.response[cell]);
        let (mut means, mut residuals) = (cells.tried[cell], Fits::default());
        for fit in 0..FITS {
            means[fit] *= scales[fit];
            residuals.0[fit] = (weights[fit] * (y - means[fit])) as f32;
        }
        (cells.means[cell], cells.work[cell]) = (means, residuals);
    }
}

impl Cells<'_> {
    /// The mean of μ − y ln μ, with each cell predicted by the fit that leaves it out.
    pub fn held_out_loss(&self) -> f64 {
        let cells = self.means.iter().zip(self.folds);
        let mut losses: Vec<f64> = cells.map(|(means, &fold)| means[usize::from(fold)]).collect();
        poisson_losses(&mut losses, self.response);
        losses.iter().sum::<f64>() / losses.len() as f64
    }
}

#[multiversion(targets = "simd")]
fn poisson_losses(means: &mut [f64], response: &[f64]) {
    for (mean, y) in means.iter_mut().zip(response) {
        *mean -= y * ln(*mean);
    }
}
