//! Newton's method with step halving, on a batch of genes at once.
//!
//! A gene stops when it has converged, so its fit does not depend on the others in its batch.

use multiversion::multiversion;

use super::likelihood::{Expansion, Model, expand};
use super::points::Points;
use super::tally::Batch;
use crate::math::lanes::Doubles;

/// A step that promises less log-likelihood than this is the last, and is taken unchecked.
const TOLERANCE: f64 = 1e-5;
const MOST_STEPS: usize = 100;
/// No parameter moves further in one step.
const LONGEST_STEP: f64 = 2.0;
/// α stays above this over the mean count (or over 1), and counts as 0 there.
const POISSON: f64 = 1e-5;
/// A slope that moves the log mean by more than this from the middle of the sample's depths to
/// their ends is on its way to infinity, or as good as.
const STEEPEST: f64 = 12.0;
/// A zero-inflation that accounts for fewer cells than this is on its way to none.
const FEWEST_INFLATED: f64 = 0.01;

/// Where the search ended.
#[derive(Clone, Debug, Default)]
pub struct Maximum {
    pub parameters: Vec<Doubles>,
    /// The log-likelihood, less a constant of the counts.
    pub value: Doubles,
    /// 1 where a maximum was reached, and 0 elsewhere.
    pub found: Doubles,
}

/// Memory that the searches reuse.
#[derive(Debug, Default)]
pub struct Newton {
    expansion: Expansion,
    trial: Vec<Doubles>,
    step: Vec<Doubles>,
}

/// The least value of the last parameter.
#[inline(always)]
pub fn poisson_limit(batch: &Batch) -> Doubles {
    batch.mean().min(1.0) * POISSON
}

/// Lane by lane, `yes` where `choice` is positive and `no` elsewhere.
#[inline(always)]
pub fn select(choice: Doubles, yes: Doubles, no: Doubles) -> Doubles {
    choice.if_above(0.0, yes, no)
}

/// 1 where `a` is below `b`, and 0 elsewhere or where one is NaN.
#[inline(always)]
pub fn below(a: Doubles, b: f64) -> Doubles {
    Doubles::from(b).if_above(a, 1.0, 0.0)
}

/// Climbs from `best.parameters`. The likelihood never falls, but for the last, tiny step.
#[multiversion(targets = "simd")]
pub fn maximise(
    newton: &mut Newton,
    points: &Points,
    batch: &Batch,
    model: Model,
    best: &mut Maximum,
) {
    let Newton { expansion, trial, step } = newton;
    let (size, zero, one) = (model.parameters(), Doubles::ZERO, Doubles::ONE);
    let limit = poisson_limit(batch);
    let slope = (model.columns > 1 && points.has_slope()).then_some(1);
    let least_logit = if model.inflated { (FEWEST_INFLATED / batch.cells).ln() } else { 0.0 };
    trial.clone_from(&best.parameters);
    step.clear();
    step.resize(size, zero);
    (best.value, best.found) = (Doubles::from(f64::NEG_INFINITY), zero);
    let (mut active, mut promise) = (one, one);
    for _ in 0..MOST_STEPS {
        expand(points, batch, model, trial, expansion);
        let accepted = active * below(best.value - expansion.value, 0.0);
        best.value = select(accepted, expansion.value, best.value);
        let promised = propose(expansion, limit - trial[size - 1]);
        promise = select(accepted, promised, promise * 0.5);
        let last = active * below(promise, TOLERANCE);
        for k in 0..size {
            step[k] = select(accepted, expansion.gradient[k], step[k] * 0.5);
            best.parameters[k] = select(accepted, trial[k], best.parameters[k]);
            trial[k] = best.parameters[k] + step[k];
        }
        // A long step that promises nothing runs along a flat ridge, and is not worth the risk.
        let longest = step.iter().fold(zero, |longest, step| longest.max(step.abs()));
        let finish = last * accepted * below(longest, 0.1);
        for k in 0..size {
            best.parameters[k] = select(finish, trial[k], best.parameters[k]);
        }
        let mut within = one;
        let mut settled = last;
        if let Some(slope) = slope {
            within = below((best.parameters[slope] + points.depth.radius).abs(), STEEPEST);
            settled *= below(step[slope].abs(), 0.1);
        }
        if model.inflated {
            within *= below(-best.parameters[model.columns], -least_logit);
        }
        best.found += settled * within;
        active = (active - last) * within;
        if active.is_zero() {
            break;
        }
    }
}

/// Replaces the gradient by Newton's step, in which the last parameter falls no further than
/// `lowest`, and returns the gain that the step promises to first order.
#[inline(always)]
fn propose(expansion: &mut Expansion, lowest: Doubles) -> Doubles {
    let Expansion { gradient: step, information: matrix, .. } = expansion;
    let size = step.len();
    // An LDLᵀ factorisation whose pivots are made positive, so that the step always leads uphill.
    for pivot in 0..size {
        let inverse = 1.0 / matrix[pivot * size + pivot].abs().max(1e-10);
        matrix[pivot * size + pivot] = inverse;
        for row in (pivot + 1..size).rev() {
            let factor = matrix[row * size + pivot] * inverse;
            for column in pivot + 1..=row {
                let change = factor * matrix[column * size + pivot];
                matrix[row * size + column] -= change;
            }
            matrix[row * size + pivot] = factor;
            let change = factor * step[pivot];
            step[row] -= change;
        }
    }
    // The last parameter is settled first, so the others do their best given its bounded step.
    let (mut promise, mut longest) = (Doubles::ZERO, Doubles::from(LONGEST_STEP));
    for row in (0..size).rev() {
        let mut own = step[row] * matrix[row * size + row];
        if row == size - 1 {
            own = own.max(lowest).max(-longest).min(longest);
        }
        promise += own * step[row];
        for later in row + 1..size {
            own -= matrix[later * size + row] * step[later];
        }
        step[row] = own;
        longest = longest.max(own.abs());
    }
    let shrink = LONGEST_STEP / longest;
    step.iter_mut().for_each(|step| *step *= shrink);
    promise
}
