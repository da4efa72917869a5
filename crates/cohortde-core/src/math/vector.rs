//! Functions without branches or calls, which the compiler turns into vector code.
//!
//! Call them from a loop over slices inside a `#[multiversion(targets = "simd")]` function, which
//! picks the processor's instructions at run time. Elsewhere the standard library's are faster.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, PI};

/// Adding this rounds a number to an integer and leaves that integer in the low bits.
const ROUNDER: f64 = 1.5 * (1_u64 << 52) as f64;
/// What `LN_2` lacks of ln 2.
const LN_2_REST: f64 = 2.319_046_813_846_299_6e-17;
/// The gamma functions move their argument up by this much, to where Stirling's series is exact.
const SHIFT: usize = 8;

/// The polynomial with these coefficients, from the constant up; there are at least two.
#[inline(always)]
fn polynomial<const N: usize>(x: f64, coefficients: [f64; N]) -> f64 {
    // The even and the odd terms are summed side by side, which halves the wait for the result.
    let (square, mut sums) = (x * x, [coefficients[N - 1], coefficients[N - 2]]);
    for k in (0..N - 2).rev() {
        sums[(N - 1 - k) % 2] = sums[(N - 1 - k) % 2].mul_add(square, coefficients[k]);
    }
    sums[N % 2].mul_add(x, sums[(N - 1) % 2])
}

/// eˣ to about 1e-15, with x held to ±708 so that the result is neither 0 nor infinite.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    const TAYLOR: [f64; 13] = {
        let (mut terms, mut k) = ([1.0; 13], 1);
        while k < 13 {
            terms[k] = terms[k - 1] / k as f64;
            k += 1;
        }
        terms
    };
    let x = x.clamp(-708.0, 708.0);
    let rounded = x.mul_add(LOG2_E, ROUNDER);
    let k = rounded - ROUNDER;
    let rest = k.mul_add(-LN_2_REST, k.mul_add(-LN_2, x));
    polynomial(rest, TAYLOR) * f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52)
}

/// ln x to about 1e-15, for a positive, normal, finite x.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    const ATANH: [f64; 10] = {
        let (mut terms, mut k) = ([0.0; 10], 0);
        while k < 10 {
            terms[k] = 2.0 / (2 * k + 1) as f64;
            k += 1;
        }
        terms
    };
    // x = 2^k m with m between √½ and √2.
    let moved = x.to_bits().wrapping_add(1.0_f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let k = f64::from_bits(ROUNDER.to_bits() | moved >> 52) - (ROUNDER + 1023.0);
    let m = f64::from_bits((moved & ((1 << 52) - 1)) + FRAC_1_SQRT_2.to_bits());
    let s = (m - 1.0) / (m + 1.0);
    k.mul_add(LN_2, s * polynomial(s * s, ATANH))
}

/// [`ln`] in single precision, to about 1e-7 of itself.
#[inline(always)]
pub fn ln_single(x: f32) -> f32 {
    const LOW: u32 = (FRAC_1_SQRT_2 as f32).to_bits();
    let moved = x.to_bits().wrapping_sub(LOW);
    let m = f32::from_bits((moved & ((1 << 23) - 1)) + LOW);
    let s = (m - 1.0) / (m + 1.0);
    let z = s * s;
    let series = z.mul_add(z.mul_add(z.mul_add(2.0 / 7.0, 0.4), 2.0 / 3.0), 2.0);
    ((moved.cast_signed() >> 23) as f32).mul_add(LN_2 as f32, s * series)
}

/// [`exp`] in single precision, to about 1e-6 of itself, for x within ±87.
#[inline(always)]
pub fn exp_single(x: f32) -> f32 {
    const ROUNDER: f32 = 1.5 * (1 << 23) as f32;
    let rounded = x.mul_add(LOG2_E as f32, ROUNDER);
    let rest = (rounded - ROUNDER).mul_add(-LN_2 as f32, x);
    let square = rest * rest;
    let even = square.mul_add(square.mul_add(square.mul_add(1.0 / 720.0, 1.0 / 24.0), 0.5), 1.0);
    let series = square.mul_add(square.mul_add(1.0 / 120.0, 1.0 / 6.0), 1.0).mul_add(rest, even);
    series * f32::from_bits(rounded.to_bits().wrapping_add(127) << 23)
}

/// [`ln_1p`] in single precision.
#[inline(always)]
pub fn ln_1p_single(x: f32) -> f32 {
    let sum = 1.0 + x;
    ln_single(sum) + (x - (sum - 1.0)) / sum
}

/// ln(1 + x) for x > −1, accurate near 0.
#[inline(always)]
pub fn ln_1p(x: f64) -> f64 {
    let sum = 1.0 + x;
    ln(sum) + (x - (sum - 1.0)) * (1.0 / sum)
}

/// x(x+1)…(x+SHIFT−1), and its first and second derivatives.
#[inline(always)]
fn rising(x: f64) -> (f64, f64, f64) {
    let (mut product, mut first, mut second) = (x, 1.0_f64, 0.0_f64);
    for k in 1..SHIFT {
        let factor = x + k as f64;
        second = second.mul_add(factor, 2.0 * first);
        first = first.mul_add(factor, product);
        product *= factor;
    }
    (product, first, second)
}

/// ln Γ(x) for 0 < x < 1e18.
#[inline(always)]
pub fn ln_gamma(x: f64) -> f64 {
    const SERIES: [f64; 6] =
        [1.0 / 12.0, -1.0 / 360.0, 1.0 / 1260.0, -1.0 / 1680.0, 1.0 / 1188.0, -691.0 / 360_360.0];
    let z = x + SHIFT as f64;
    let r = 1.0 / z;
    let stirling = (z - 0.5).mul_add(ln(z), -z) + r * polynomial(r * r, SERIES);
    stirling - ln(rising(x).0 / (2.0 * PI).sqrt())
}

/// The first derivative of ln Γ, for 0 < x < 1e18.
#[inline(always)]
pub fn digamma(x: f64) -> f64 {
    const SERIES: [f64; 6] =
        [1.0 / 12.0, -1.0 / 120.0, 1.0 / 252.0, -1.0 / 240.0, 1.0 / 132.0, -691.0 / 32_760.0];
    let z = x + SHIFT as f64;
    let r = 1.0 / z;
    let (product, first, _) = rising(x);
    ln(z) - r * r.mul_add(polynomial(r * r, SERIES), 0.5) - first / product
}

/// The second derivative of ln Γ, for 0 < x < 1e18.
#[inline(always)]
pub fn trigamma(x: f64) -> f64 {
    const SERIES: [f64; 7] =
        [1.0, 1.0 / 6.0, -1.0 / 30.0, 1.0 / 42.0, -1.0 / 30.0, 5.0 / 66.0, -691.0 / 2730.0];
    let r = 1.0 / (x + SHIFT as f64);
    let (product, first, second) = rising(x);
    let inverse = 1.0 / product;
    r * r.mul_add(0.5, polynomial(r * r, SERIES)) + (first * inverse).powi(2) - second * inverse
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_close(got: f64, want: f64, tolerance: f64) {
        assert!((got - want).abs() <= tolerance * want.abs().max(1.0), "{got} against {want}");
    }

    #[test]
    fn exp_and_ln_match_the_standard_library() {
        for x in (-7000..7000).map(|i| f64::from(i) * 0.100_3) {
            assert_close(exp(x) / x.exp(), 1.0, 2e-15);
            assert_close(ln(x.exp()), x.exp().ln(), 2e-15);
            let single = (x / 10.0).exp() as f32;
            assert_close(ln_single(single).into(), f64::from(single).ln(), 2e-7);
            assert_close((ln_1p_single(single) / single.ln_1p()).into(), 1.0, 1e-6);
            assert_close((exp_single(single.ln()) / single.ln().exp()).into(), 1.0, 1e-6);
            assert_close(ln_1p(x.exp()) / x.exp().ln_1p(), 1.0, 2e-15);
        }
    }

    #[test]
    fn gamma_functions_match_a_library_and_finite_differences() {
        for x in (-150..300).map(|i| (f64::from(i) * 0.1).exp()) {
            assert_close(ln_gamma(x), libm::lgamma(x), 1e-13);
            assert_close(digamma(x), statrs::function::gamma::digamma(x), 1e-10);
            let slope = (digamma(x * (1.0 + 1e-5)) - digamma(x * (1.0 - 1e-5))) / (2e-5 * x);
            assert_close(trigamma(x) / slope, 1.0, 1e-7);
        }
    }
}
