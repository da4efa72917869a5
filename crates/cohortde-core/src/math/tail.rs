//! Tail areas, accurate where they are tiny.

use std::f64::consts::SQRT_2;

use statrs::function::{beta, erf, gamma};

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

/// The chance that an F variable exceeds `x`.
pub fn fisher(x: f64, numerator: f64, denominator: f64) -> f64 {
    let share = denominator / (denominator + numerator * x.max(0.0));
    match x.is_nan() {
        true => x,
        false => {
            beta::checked_beta_reg(denominator / 2.0, numerator / 2.0, share).unwrap_or(f64::NAN)
        }
    }
}

/// The two-sided p-value of Student's t, to five digits or better.
///
/// ```
/// assert!((cohortde_core::math::tail::student_two_sided(2.228139, 10.0) - 0.05).abs() < 1e-6);
/// ```
pub fn student_two_sided(t: f64, freedom: f64) -> f64 {
    if freedom < 6.0 || t * t > freedom.min(200.0) {
        return fisher(t * t, 1.0, freedom);
    }
    // Hill's (1970) normalising series is many times faster than the incomplete beta function.
    let a = freedom - 0.5;
    let (b, y) = (48.0 * a * a, a * (t * t / freedom).ln_1p());
    let rest = (((0.4 * y + 3.3) * y + 24.0) * y + 85.5) / (0.8 * y * y + 100.0 + b);
    normal_two_sided(((y + 3.0 - rest) / b + 1.0) * y.sqrt())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_series_for_students_t_matches_the_incomplete_beta_function() {
        for freedom in [6.0, 7.3, 12.0, 40.5, 200.0, 3000.0] {
            for t in (0..150).map(|step| 0.1 * f64::from(step)) {
                let ratio = student_two_sided(t, freedom) / fisher(t * t, 1.0, freedom);
                assert!((ratio - 1.0).abs() < 1e-5, "{ratio} at {t} on {freedom}");
            }
        }
    }
}
