//! Tail areas, accurate where they are tiny.

use std::f64::consts::SQRT_2;

use statrs::function::{erf, gamma};

/// The two-sided p-value of a standard normal statistic.
///
/// ```
/// assert!((cohortde_core::math::tail::normal_two_sided(-1.959964) - 0.05).abs() < 1e-7);
/// ```
pub fn normal_two_sided(z: f64) -> f64 {
    libm::erfc(z.abs() / SQRT_2)
}

/// The positive normal statistic whose two-sided p-value is `p`.
pub fn normal_score(p: f64) -> f64 {
    if p.is_nan() { p } else { SQRT_2 * erf::erfc_inv(p.clamp(f64::MIN_POSITIVE, 1.0)) }
}

/// The chance that a χ² variable exceeds `x`.
pub fn chi_squared(x: f64, freedom: f64) -> f64 {
    match x {
        _ if x <= 0.0 => 1.0,
        f64::INFINITY => 0.0,
        _ => gamma::checked_gamma_ur(freedom / 2.0, x / 2.0).unwrap_or(f64::NAN),
    }
}
