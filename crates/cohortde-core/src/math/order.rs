//! Order statistics.

/// The median, as a [`quantile`].
pub fn median(values: &mut [f64]) -> f64 {
    quantile(values, 0.5)
}

/// The quantile that interpolates between order statistics, as R's `quantile` does by default.
/// It reorders the values, and is NaN if there are none.
///
/// ```
/// assert_eq!(cohortde_core::math::order::quantile(&mut [4.0, 1.0, 2.0, 3.0], 0.25), 1.75);
/// ```
pub fn quantile(values: &mut [f64], probability: f64) -> f64 {
    if values.is_empty() {
        return f64::NAN;
    }
    let position = probability * (values.len() - 1) as f64;
    let (_, &mut low, above) = values.select_nth_unstable_by(position as usize, f64::total_cmp);
    match position.fract() {
        0.0 => low,
        share => low + share * (above.iter().copied().fold(f64::INFINITY, f64::min) - low),
    }
}

/// The least and the greatest value.
pub fn extremes(values: &[f64]) -> (f64, f64) {
    let widen = |(low, high): (f64, f64), &value: &f64| (low.min(value), high.max(value));
    values.iter().fold((f64::INFINITY, f64::NEG_INFINITY), widen)
}

/// At most `most` of the items, evenly spaced.
pub fn evenly<T: Copy>(items: &[T], most: usize) -> Vec<T> {
    let count = items.len().min(most);
    (0..count).map(|k| items[k * items.len() / count]).collect()
}
