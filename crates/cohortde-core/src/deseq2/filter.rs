//! Independent filtering (Bourgon et al. 2010): genes too faint to be found are left out of the
//! adjustment for multiple testing. Their mean says nothing of their p-value under the null.

use super::smooth::lowess;
use crate::math::order::quantile;
use crate::multiple::{ascending, benjamini_hochberg};

/// The false discovery rate at which the threshold is chosen, whatever rate is then asked for.
const RATE: f64 = 0.1;
const THRESHOLDS: usize = 50;

/// The least mean that gets an adjusted p-value, and those values: NaN for the other genes.
pub fn adjust(p: &[f64], means: &[f64]) -> (f64, Vec<f64>) {
    let mut sorted = means.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let low = sorted.partition_point(|&mean| mean == 0.0) as f64 / means.len().max(1) as f64;
    let high = if low < 0.95 { 0.95 } else { 1.0 };
    let threshold = |k: usize| {
        let share = (low + k as f64 * ((high - low) / (THRESHOLDS - 1) as f64)).min(high);
        let position = share * sorted.len().saturating_sub(1) as f64;
        let around: &mut Vec<f64> =
            &mut sorted[position as usize..].iter().take(2).copied().collect();
        quantile(around, position.fract())
    };
    let thresholds: Vec<f64> = (0..THRESHOLDS).map(threshold).collect();

    let tests: Vec<(f64, f64)> = ascending(p).iter().map(|&gene| (p[gene], means[gene])).collect();
    let discoveries = |&threshold: &f64| {
        let kept = || tests.iter().filter(|test| test.1 >= threshold);
        let count = kept().count() as f64;
        let ranked = kept().take_while(|test| test.0 < RATE).zip(1_u32..);
        let found = ranked.filter(|&(test, rank)| count / f64::from(rank) * test.0 < RATE);
        found.last().map_or(0.0, |(_, rank)| f64::from(rank))
    };
    let threshold =
        thresholds[first_near_peak(&thresholds.iter().map(discoveries).collect::<Vec<_>>())];
    let kept = p.iter().zip(means).map(|(&p, &mean)| if mean >= threshold { p } else { f64::NAN });
    (threshold, benjamini_hochberg(&kept.collect::<Vec<_>>()))
}

/// The first threshold whose discoveries come within one residual deviation of their smoothed
/// peak. Taking the very best would chase noise, as would any choice among ten or fewer.
fn first_near_peak(discoveries: &[f64]) -> usize {
    if discoveries.iter().all(|&count| count <= 10.0) {
        return 0;
    }
    let smooth = lowess(discoveries, THRESHOLDS / 5);
    let positive = || discoveries.iter().zip(&smooth).filter(|(count, _)| **count > 0.0);
    let squares: f64 = positive().map(|(count, fit)| (count - fit).powi(2)).sum();
    let peak = smooth.iter().copied().fold(f64::MIN, f64::max);
    let enough = peak - (squares / positive().count() as f64).sqrt();
    discoveries.iter().position(|&count| count > enough).unwrap_or(0)
}
