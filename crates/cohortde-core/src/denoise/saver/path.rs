//! The choice of the lasso's penalty by cross-validation.
//!
//! The held-out loss is a smooth function of the log penalty and flat at its minimum. So the path
//! takes long strides, stops once past the minimum, and interpolates.

use super::lasso::{Lasso, WHOLE};

/// The most predictors of a gene.
pub const MAX_TERMS: usize = 300;
/// Each penalty is this share of the one before, down to a hundredth of the first.
const STRIDE: f32 = 0.6;
const STRIDES: usize = 9;
/// With so few predictors, a rise of the loss may be one odd cell's doing, and going on is cheap.
const FEW_TERMS: usize = 20;
/// The tolerances of [`Lasso::solve`] along the path and for the fit that is kept.
const ROUGH: f32 = 0.15;
const FINE: f32 = 0.04;

/// The genes that predict the response at the best penalty, with their coefficients.
pub fn select(mut lasso: Lasso) -> Vec<(usize, f32)> {
    let Some(mut penalty) = best_penalty(&mut lasso) else { return Vec::new() };
    loop {
        lasso.solve(WHOLE..WHOLE + 1, penalty, FINE);
        if lasso.used(WHOLE).count() <= MAX_TERMS {
            return terms(&lasso);
        }
        penalty *= 1.0 + 2.0 * FINE;
    }
}

/// The fit to all cells, on the predictors' own scales.
pub fn terms(lasso: &Lasso) -> Vec<(usize, f32)> {
    let term = |at: usize| {
        let predictor = &lasso.predictors.all[at];
        (predictor.gene, lasso.coefficients[at].0[WHOLE] * predictor.scale)
    };
    lasso.used(WHOLE).map(term).collect()
}

/// `None` where a constant predicts best.
pub fn best_penalty(lasso: &mut Lasso) -> Option<f32> {
    let first = lasso.gradient.iter().map(|gradient| gradient.0[WHOLE].abs()).fold(0.0, f32::max);
    if f64::from(first) <= covariance_by_chance(lasso) {
        return None;
    }
    let penalty = |strides: f64| first * STRIDE.powf(strides as f32);
    let (mut losses, mut terms, mut best) = (vec![lasso.cells.held_out_loss()], 0, 0);
    let mut last = f64::INFINITY;
    for stride in 1..=STRIDES {
        lasso.solve(0..WHOLE + 1, penalty(stride as f64), ROUGH);
        losses.push(lasso.cells.held_out_loss());
        best = if losses[stride] < losses[best] { stride } else { best };
        let before = std::mem::replace(&mut terms, lasso.used(WHOLE).count());
        if terms > MAX_TERMS {
            let growth = |to: usize| (to as f64 / before.max(1) as f64).ln();
            last = (stride - 1) as f64 + growth(MAX_TERMS) / growth(terms);
        }
        if terms > MAX_TERMS || (best < stride && terms > FEW_TERMS) {
            break;
        }
    }
    // The lowest point of the parabola through the best loss and its neighbours.
    let beyond = match losses[best.checked_sub(1)?..] {
        [before, least, after, ..] => 0.5 * (before - after) / (before - 2.0 * least + after),
        _ => 0.0,
    };
    Some(penalty((best as f64 + beyond).min(last)))
}

/// About the largest covariance that as many unrelated predictors would have with the response: a
/// correlation of √(2 ln p / n). A gene that correlates no better has a constant prior mean.
fn covariance_by_chance(lasso: &Lasso) -> f64 {
    let (response, n) = (lasso.cells.response, lasso.cells.response.len() as f64);
    let mean = response.iter().sum::<f64>() / n;
    let variance = response.iter().map(|y| (y - mean).powi(2)).sum::<f64>() / n;
    let chance = (variance * 2.0 * (lasso.candidates.len().max(2) as f64).ln() / n).sqrt();
    // A constant response has covariances of rounding errors alone.
    chance.max(1e-6 * mean)
}
