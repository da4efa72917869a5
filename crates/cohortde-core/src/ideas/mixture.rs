//! The tail of a weighted sum of independent χ² variables.
//!
//! Like Davies's method (1980) this inverts the moment generating function numerically. The path
//! runs through the saddlepoint, where nothing cancels, so the error is relative and tiny tails
//! keep their digits.

use std::f64::consts::PI;

/// The trapezoidal rule's step along the path, which gives about eight digits.
const STEP: f64 = 0.1;
const MOST_STEPS: u32 = 600;
/// How far the path leans to the right, where the integrand decays instead of oscillating.
const LEAN: f64 = 0.5;

/// A χ² variable times a weight of either sign.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub weight: f64,
    pub freedom: f64,
}

/// The chance that the sum of the terms exceeds `x`, which is not negative.
pub fn exceeds(terms: &[Term], x: f64) -> f64 {
    let largest = terms.iter().map(|term| term.weight).fold(0.0, f64::max);
    if largest == 0.0 {
        return 0.0;
    }
    if x <= 0.0 && terms.iter().all(|term| term.weight >= 0.0) {
        return 1.0;
    }
    // The integrand is exp(K(s) − sx) / s, with K the cumulant generating function.
    let derivative = |s: f64, order: i32| -> f64 {
        let tilted = |term: &Term| 2.0 * term.weight / (1.0 - 2.0 * term.weight * s);
        terms.iter().map(|term| term.freedom / 2.0 * tilted(term).powi(order)).sum()
    };
    let (mut low, mut high) = (0.0, 0.5 / largest);
    for _ in 0..30 {
        let s = (low + high) / 2.0;
        *(if derivative(s, 1) < x + 1.0 / s { &mut low } else { &mut high }) = s;
    }
    let saddle = (low + high) / 2.0;
    let width = (derivative(saddle, 2) + saddle.powi(-2)).sqrt().recip();

    let log_integrand = |real: f64, imaginary: f64| {
        let mut modulus = -real * x - real.hypot(imaginary).ln();
        let mut angle = -imaginary * x - imaginary.atan2(real);
        for term in terms {
            let (a, b) = (1.0 - 2.0 * term.weight * real, -2.0 * term.weight * imaginary);
            modulus -= term.freedom / 4.0 * (a * a + b * b).ln();
            angle -= term.freedom / 2.0 * b.atan2(a);
        }
        (modulus, angle)
    };
    let peak = log_integrand(saddle, 0.0).0;
    let mut sum = 0.5;
    for u in (1..MOST_STEPS).map(|step| f64::from(step) * STEP) {
        let (sinh, cosh) = (u.sinh(), u.cosh());
        let (modulus, angle) = log_integrand(saddle + width * LEAN * (cosh - 1.0), width * sinh);
        let size = (modulus - peak).exp();
        sum += size * (angle.sin() * LEAN * sinh + angle.cos() * cosh);
        if size * cosh < 1e-11 {
            break;
        }
    }
    (peak.exp() * sum * width * STEP / PI).clamp(0.0, 1.0)
}
