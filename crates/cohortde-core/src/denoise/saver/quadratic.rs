//! The quadratic model from which one fit takes its steps.
//!
//! The true curvature weights each cell by its fitted mean, and would cost more than all the steps.
//! The model starts from the predictors' plain correlations, which all genes share, and corrects
//! itself from the change of gradient along each step (BFGS).

use multiversion::multiversion;

use super::predictors::Predictors;

/// Added to the correlations' diagonal, so that copies of a predictor leave the model definite.
const RIDGE: f32 = 1e-3;
const MAX_SWEEPS: usize = 100;

pub struct Quadratic {
    /// The predictors that may move, ascending.
    pub working: Vec<usize>,
    /// A row for each of them.
    curvature: Vec<f32>,
    /// The last step that was proposed, and the curvature times it.
    pub step: Vec<f32>,
    bent: Vec<f32>,
}

impl Quadratic {
    /// `mean` is the response's, which is the cells' average weight.
    pub fn new(predictors: &Predictors, working: Vec<usize>, mean: f32) -> Self {
        let size = working.len();
        let mut curvature = vec![0.0; size * size];
        for (row, &predictor) in working.iter().enumerate() {
            let correlations = predictors.correlations(predictor);
            for (column, &other) in working[..=row].iter().enumerate() {
                let value = mean * correlations[other];
                (curvature[row * size + column], curvature[column * size + row]) = (value, value);
            }
            curvature[row * size + row] += mean * RIDGE;
        }
        Self { working, curvature, step: vec![0.0; size], bent: vec![0.0; size] }
    }
}

/// How far the log-likelihood's gradient in a coefficient is from what an optimum requires.
#[inline(always)]
pub fn violation(coefficient: f32, gradient: f32, penalty: f32) -> f32 {
    let (unused, used) = (gradient.abs() - penalty, gradient - penalty.copysign(coefficient));
    if coefficient == 0.0 { unused } else { used.abs() }
}

/// Finds the step that is best under the model and the penalty, by coordinate descent, until no
/// [`violation`] is above `precision`.
#[multiversion(targets = "simd")]
pub fn propose(
    model: &mut Quadratic,
    (start, gradient): (&[f32], &[f32]),
    penalty: f32,
    precision: f32,
) {
    let Quadratic { curvature, step, bent, .. } = model;
    let size = step.len();
    step.fill(0.0);
    bent.fill(0.0);
    for _ in 0..MAX_SWEEPS {
        for at in 0..size {
            let row = &curvature[at * size..][..size];
            let pull = gradient[at] - bent[at] + row[at] * (start[at] + step[at]);
            let change = (pull - pull.clamp(-penalty, penalty)) / row[at] - start[at];
            let moved = change - step[at];
            if moved != 0.0 && row[at] > 0.0 {
                step[at] = change;
                for (bent, entry) in bent.iter_mut().zip(row) {
                    *bent = entry.mul_add(moved, *bent);
                }
            }
        }
        let of = |at: usize| violation(start[at] + step[at], gradient[at] - bent[at], penalty);
        if (0..size).all(|at| of(at) <= precision) {
            break;
        }
    }
}

/// Makes the model agree that the gradient fell by `fall` over this share of the last step.
#[multiversion(targets = "simd")]
pub fn correct(model: &mut Quadratic, fall: &[f32], share: f32) {
    let Quadratic { curvature, step, bent, .. } = model;
    let along = |other: &[f32]| step.iter().zip(other).map(|(a, b)| a * b).sum::<f32>();
    let (seen, expected) = (share * along(fall), along(bent));
    // A step that rounding dominates teaches nothing.
    if !(expected > 1e-20 && seen > 1e-3 * share * share * expected) {
        return;
    }
    for (at, row) in curvature.chunks_exact_mut(step.len()).enumerate() {
        let (more, less) = (fall[at] / seen, bent[at] / expected);
        for ((entry, fall), bent) in row.iter_mut().zip(fall).zip(&*bent) {
            *entry += more * fall - less * bent;
        }
    }
}
