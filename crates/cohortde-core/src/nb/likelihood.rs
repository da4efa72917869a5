//! The log-likelihood over weighted points, with its first two derivatives.
//!
//! With α = 1/θ, a count y at mean μ gives y ln(μ/(1+αμ)) − θ ln(1+αμ) + Σ_{j<y} ln(1+jα), less a
//! constant. This form stays accurate towards the Poisson limit α = 0.

use multiversion::multiversion;

use super::points::Points;
use super::tally::{Batch, SMALL};
use crate::math::lanes::{Doubles, one_at_a_time};

/// Which parameters there are: coefficients, then the logit of the zero-inflation if any, then
/// ln(1 + αm) with m the gene's mean count. That last is the log of a Fano factor: it is 0 at the
/// Poisson limit, which Newton's method then reaches in one step, and like ln α far from it.
#[derive(Clone, Copy, Debug)]
pub struct Model {
    /// How many of the points' columns are used.
    pub columns: usize,
    pub inflated: bool,
}

impl Model {
    pub fn parameters(self) -> usize {
        self.columns + usize::from(self.inflated) + 1
    }
}

/// The log-likelihood near some parameters.
#[derive(Debug, Default)]
pub struct Expansion {
    pub value: Doubles,
    pub gradient: Vec<Doubles>,
    /// Minus the second derivatives, row by row; the lower triangle is filled.
    pub information: Vec<Doubles>,
    terms: Vec<Terms>,
    /// Per point, η, μ, ln(1+αμ) and 1/(1+αμ).
    means: Vec<[Doubles; 4]>,
}

/// One point's derivatives by its log mean η, alone and with α or the zero-inflation's logit γ.
#[derive(Clone, Copy, Debug, Default)]
struct Terms {
    eta: Doubles,
    eta_eta: Doubles,
    eta_alpha: Doubles,
    eta_gamma: Doubles,
}

/// A function of α, and its first two derivatives.
#[derive(Clone, Copy, Default)]
struct Curve {
    value: Doubles,
    first: Doubles,
    second: Doubles,
}

impl Batch {
    /// The mean count.
    #[inline(always)]
    pub fn mean(&self) -> Doubles {
        self.total * self.cells.recip()
    }

    /// α from the last parameter.
    #[inline(always)]
    pub fn dispersion(&self, log_fano: Doubles) -> Doubles {
        (log_fano.exp() - 1.0) / self.mean()
    }
}

/// Expands the log-likelihood at `parameters`.
#[multiversion(targets = "simd")]
pub fn expand(
    points: &Points,
    batch: &Batch,
    model: Model,
    parameters: &[Doubles],
    into: &mut Expansion,
) {
    let (size, zero) = (model.parameters(), Doubles::ZERO);
    let alpha = batch.dispersion(parameters[size - 1]);
    let theta = 1.0 / alpha;
    let odds = if model.inflated { parameters[model.columns].exp() } else { zero };
    let columns = &points.columns[..model.columns];

    let mut sum = rising(batch, alpha, theta);
    let (mut structural, mut gamma_gamma, mut gamma_alpha) = (zero, zero, zero);
    into.terms.resize(points.cells.len(), Terms::default());
    into.means.resize(points.cells.len(), [zero; 4]);
    // Short loops let the processor work on several points at once.
    for (point, [eta, mean, ..]) in into.means.iter_mut().enumerate() {
        let mut sum = Doubles::from(points.offsets[point]);
        for (column, &coefficient) in columns.iter().zip(parameters) {
            sum = coefficient.mul_add(column[point], sum);
        }
        (*eta, *mean) = (sum, sum.exp());
        one_at_a_time();
    }
    for [_, mean, log, damping] in &mut into.means {
        (*log, *damping) = ((alpha * *mean).ln_1p(), 1.0 / (alpha * *mean + 1.0));
        one_at_a_time();
    }
    for (point, (terms, &[eta, mean, log, damping])) in
        into.terms.iter_mut().zip(&into.means).enumerate()
    {
        let damped = mean * damping;
        // The log of the chance of a zero, and its derivative by α; that by η is −damped.
        let empty = -(theta * log);
        let empty_alpha = -(theta * (empty + damped));

        // The cells that the negative binomial accounts for.
        let mut cells = Doubles::from(points.cells[point]);
        let mut unsure = zero;
        if model.inflated {
            let (zeros, chance) = (batch.zeros[point], empty.exp());
            let share = odds / (odds + chance);
            sum.value += (cells - zeros) * empty + zeros * (odds + chance).ln();
            cells -= zeros * share;
            unsure = zeros * share * (1.0 - share);
            structural += zeros * share;
            gamma_gamma += unsure;
            gamma_alpha -= unsure * empty_alpha;
        } else {
            sum.value += cells * empty;
        }
        let counts = batch.counts[point];
        let residual = counts * damping - cells * damped;
        let square = damped * damped;
        sum.value += counts * (eta - log);
        sum.first += cells * empty_alpha - counts * damped;
        sum.second += counts * square + cells * theta * (square - empty_alpha * 2.0);
        *terms = Terms {
            eta: residual,
            eta_eta: -(damped * damping * counts.mul_add(alpha, cells)),
            eta_alpha: -(damped * residual),
            eta_gamma: unsure * damped,
        };
        if model.inflated {
            sum.second += unsure * empty_alpha * empty_alpha;
            terms.eta_eta += unsure * square;
            terms.eta_alpha -= unsure * damped * empty_alpha;
        }
    }

    // α's first and second derivatives by the last parameter are both this.
    let chain = alpha + 1.0 / batch.mean();
    into.gradient.resize(size, zero);
    into.information.resize(size * size, zero);
    let (last, gamma) = (size - 1, model.columns);
    for (row, column) in columns.iter().enumerate() {
        let (mut slope, mut with_alpha, mut with_gamma) = (zero, zero, zero);
        for (terms, &x) in into.terms.iter().zip(column) {
            slope += terms.eta * x;
            with_alpha -= terms.eta_alpha * x;
            with_gamma -= terms.eta_gamma * x;
            one_at_a_time();
        }
        into.gradient[row] = slope;
        into.information[gamma * size + row] = with_gamma;
        into.information[last * size + row] = with_alpha * chain;
        for (other, partner) in columns[..=row].iter().enumerate() {
            let mut curvature = zero;
            for ((terms, x), z) in into.terms.iter().zip(column).zip(partner) {
                curvature -= terms.eta_eta * (x * z);
                one_at_a_time();
            }
            into.information[row * size + other] = curvature;
        }
    }
    if model.inflated {
        let inflation = odds / (odds + 1.0);
        sum.value -= odds.ln_1p() * batch.cells;
        into.gradient[gamma] = structural - inflation * batch.cells;
        into.information[gamma * size + gamma] =
            inflation / (odds + 1.0) * batch.cells - gamma_gamma;
        into.information[last * size + gamma] = -(gamma_alpha * chain);
    }
    into.value = sum.value;
    into.gradient[last] = sum.first * chain;
    into.information[last * size + last] = -(chain * sum.second.mul_add(chain, sum.first));
}

/// Σ_cells Σ_{j<y} ln(1+jα).
#[inline(always)]
fn rising(batch: &Batch, alpha: Doubles, theta: Doubles) -> Curve {
    let mut sum = Curve::default();
    for (below, &cells) in batch.above.iter().enumerate() {
        let j = below as f64 + 1.0;
        let factor = alpha * j + 1.0;
        let slope = j / factor;
        sum.value += cells * factor.ln();
        sum.first += cells * slope;
        sum.second -= cells * slope * slope;
    }
    if batch.levels.is_empty() {
        return sum;
    }
    // Differences are taken first, so that a lane gains exactly nothing from another's levels.
    let start = antidifference(Doubles::from(SMALL as f64), alpha, theta);
    for &(count, cells) in &batch.levels {
        let end = antidifference(count, alpha, theta);
        sum.value += cells * (end.value - start.value);
        sum.first += cells * (end.first - start.first);
        sum.second += cells * (end.second - start.second);
    }
    sum
}

/// A function of y that grows by ln(1+yα) at each step, to 3e-10 from y = 8 on: Stirling's series
/// for ln Γ(y+θ), without the terms that would cancel.
#[inline(always)]
fn antidifference(y: Doubles, alpha: Doubles, theta: Doubles) -> Curve {
    let (log, damping) = ((y * alpha).ln_1p(), 1.0 / (y * alpha + 1.0));
    let (r, damped) = (alpha * damping, y * damping);
    let square = r * r;
    let series = (square * (1.0 / 1260.0) - 1.0 / 360.0) * square + 1.0 / 12.0;
    let series_slope =
        ((square * (1.0 / 252.0) - 1.0 / 120.0) * square + 1.0 / 12.0) * damping * damping;
    let gap = y - theta * log;
    Curve {
        value: (y - 0.5) * log - gap + r * series,
        first: theta * gap - damped * 0.5 + series_slope,
        second: theta * (y * damped - theta * gap * 2.0)
            + damped * (damped * 0.5 - series_slope * 2.0),
    }
}
