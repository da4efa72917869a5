//! The negative log-likelihood of a count, from the network's three outputs for it: the log mean,
//! the dispersion before its softplus, and the logit of the dropout.
//!
//! Most counts are 0, and those need no gamma function. So every entry is treated as a zero, in
//! single precision, and the others are then replaced.

use multiversion::multiversion;

use crate::math::vector::{digamma, exp_single, ln_1p, ln_1p_single, ln_gamma, ln_single};

/// Added to θ, as the likelihood has no limit at 0.
const LEAST_DISPERSION: f32 = 1e-4;
/// Outputs are held within this of 0, so that no exponential overflows.
const BOUND: f32 = 25.0;

#[inline(always)]
fn positive(output: f32) -> f32 {
    exp_single(output.clamp(-BOUND, BOUND))
}

/// θ, and its slope in the output.
#[inline(always)]
fn softplus(output: f32) -> (f32, f32) {
    let odds = positive(output);
    let beyond = if output > BOUND { output - BOUND } else { 0.0 };
    (ln_1p_single(odds) + beyond + LEAST_DISPERSION, odds / (1.0 + odds))
}

/// μ, θ and π.
#[inline(always)]
pub fn parameters([mean, dispersion, dropout]: [f32; 3]) -> [f32; 3] {
    let odds = positive(dropout);
    [positive(mean), softplus(dispersion).0, odds / (1.0 + odds)]
}

/// The loss of a zero, and its slopes in the outputs.
#[inline(always)]
fn of_zero([mean, dispersion, dropout]: [f32; 3]) -> (f32, [f32; 3]) {
    let (mean, (theta, bend), odds) = (positive(mean), softplus(dispersion), positive(dropout));
    let (log, share) = (ln_1p_single(mean / theta), mean / (mean + theta));
    let zero = exp_single((-theta * log).max(-2.0 * BOUND));
    // The chance that this zero is a count and not a dropout, and that a count is not dropped.
    let (is_count, kept) = (zero / (zero + odds), 1.0 / (1.0 + odds));
    let slopes = [is_count * theta * share, is_count * (log - share) * bend, is_count - kept];
    (-ln_single((zero + odds) * kept), slopes)
}

/// The same for a positive count, whose gamma functions cancel too much for single precision.
#[inline(always)]
fn of_count([mean, dispersion, dropout]: [f32; 3], count: f32) -> (f32, [f32; 3]) {
    let (mean, (theta, bend), odds) = (positive(mean), softplus(dispersion), positive(dropout));
    let (mu, theta, y) = (f64::from(mean), f64::from(theta), f64::from(count));
    let (log, excess) = (ln_1p(mu / theta), (y - mu) / (mu + theta));
    let gammas = ln_gamma(theta) + ln_gamma(y + 1.0) - ln_gamma(y + theta);
    let loss = (gammas + theta * log + y * ln_1p(theta / mu)) as f32 + ln_1p_single(odds);
    let in_theta = digamma(theta) - digamma(y + theta) + log + excess;
    (loss, [(-theta * excess) as f32, in_theta as f32 * bend, odds / (1.0 + odds)])
}

/// Replaces outputs by the loss's slopes in them or, without `SLOPES`, the first by the loss.
/// Without `counts`, all are zeros.
#[multiversion(targets = "simd")]
pub fn evaluate<const SLOPES: bool>(
    mean: &mut [f32],
    dispersion: &mut [f32],
    dropout: &mut [f32],
    counts: Option<&[f32]>,
) {
    let entries = mean.iter_mut().zip(dispersion).zip(dropout);
    macro_rules! keep {
        ($result:expr => $a:ident, $b:ident, $c:ident) => {{
            let (loss, slopes) = $result;
            if SLOPES { [*$a, *$b, *$c] = slopes } else { *$a = loss }
        }};
    }
    if let Some(counts) = counts {
        for (((a, b), c), &count) in entries.zip(counts) {
            keep!(of_count([*a, *b, *c], count) => a, b, c);
        }
    } else {
        for ((a, b), c) in entries {
            keep!(of_zero([*a, *b, *c]) => a, b, c);
        }
    }
}
