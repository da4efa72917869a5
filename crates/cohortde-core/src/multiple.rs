//! Multiple testing. NaN marks a test that was not made: it stays NaN and is not counted.

/// The indices of the values that are not NaN, from the smallest value up.
pub fn ascending(values: &[f64]) -> Vec<usize> {
    let mut known: Vec<_> = values.iter().copied().zip(0..).filter(|v| !v.0.is_nan()).collect();
    known.sort_by(|a, b| a.0.total_cmp(&b.0));
    known.into_iter().map(|(_, index)| index).collect()
}

/// Benjamini and Hochberg's adjusted p-values.
///
/// ```
/// let adjusted = cohortde_core::multiple::benjamini_hochberg(&[0.04, f64::NAN, 0.01]);
/// assert_eq!((adjusted[0], adjusted[2]), (0.04, 0.02));
/// assert!(adjusted[1].is_nan());
/// ```
pub fn benjamini_hochberg(p: &[f64]) -> Vec<f64> {
    let order = ascending(p);
    let mut adjusted = vec![f64::NAN; p.len()];
    let mut least = 1.0_f64;
    for (rank, &test) in order.iter().enumerate().rev() {
        least = least.min(order.len() as f64 / (rank + 1) as f64 * p[test]);
        adjusted[test] = least;
    }
    adjusted
}

/// Storey's π₀, the share of true nulls: twice the share of p-values above one half.
///
/// One is added to that count, as in Storey, Taylor and Siegmund (2004), which keeps the estimate
/// away from 0 and the false discovery rate valid for few tests.
///
/// ```
/// assert_eq!(cohortde_core::multiple::null_share(&[0.01; 10]), 0.2);
/// ```
pub fn null_share(p: &[f64]) -> f64 {
    let tests = p.iter().filter(|p| !p.is_nan()).count();
    let large = p.iter().filter(|&&p| p > 0.5).count();
    (2.0 * (large + 1) as f64 / tests as f64).min(1.0)
}
