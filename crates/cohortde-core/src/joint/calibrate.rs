//! Checks the model's odds against relabelled donors, and lowers them where they overstate.
//!
//! If the odds that a gene changes are right, observed genes outnumber relabelled ones at each
//! value of the odds in proportion to 1 + odds. Real noise has features that the model lacks, such
//! as blocks of cell types or hidden batches, and then relabelled genes reach high odds too often.

use rayon::prelude::*;

/// Log odds are counted in bins of this width, up to `BINS` of them on each side of 0.
const WIDTH: f64 = 0.25;
const BINS: usize = 48;
/// The prior standard deviations of [`Calibration::shift`] and [`Calibration::damping`].
const PRIOR: (f64, f64) = (1.0, 0.3);

/// A map from the model's log odds that a gene changes to those that the relabellings support.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
pub struct Calibration {
    /// What is taken off all log odds.
    pub shift: f64,
    /// The share that is taken off positive log odds.
    pub damping: f64,
}

impl Calibration {
    /// Fits the map to the log odds of the observed genes and of the relabelled ones.
    pub fn fit(observed: &[f64], relabelled: &[f64]) -> Self {
        let mut counts = [[0.0; 2]; 2 * BINS + 1];
        for (side, values) in [observed, relabelled].into_iter().enumerate() {
            for value in values {
                let bin = (value / WIDTH).round().clamp(-(BINS as f64), BINS as f64) + BINS as f64;
                counts[bin as usize][side] += 1.0;
            }
        }
        let centre = |bin: usize| (bin as f64 - BINS as f64) * WIDTH;
        let bins: Vec<(f64, [f64; 2])> =
            (0..).map(centre).zip(counts).filter(|(_, counts)| counts != &[0.0; 2]).collect();

        // Newton's method would do, but the two are often barely determined: average over a grid.
        let shifts = (-15..=40).map(|step| 0.1 * f64::from(step));
        let dampings = (-6..=18).map(|step| 0.05 * f64::from(step));
        let maps =
            shifts.flat_map(|shift| dampings.clone().map(move |damping| Self { shift, damping }));
        let base = (observed.len().max(1) as f64) / relabelled.len().max(1) as f64;
        let maps: Vec<Self> = maps.collect();
        let fits: Vec<_> =
            maps.into_par_iter().map(|map| (map.log_posterior(&bins, base), map)).collect();
        let best = fits.iter().map(|fit| fit.0).fold(f64::NEG_INFINITY, f64::max);
        let (mut total, mut sum) = (0.0, Self::default());
        for (log_posterior, map) in fits {
            let weight = (log_posterior - best).exp();
            total += weight;
            sum.shift += weight * map.shift;
            sum.damping += weight * map.damping;
        }
        Self { shift: sum.shift / total, damping: sum.damping / total }
    }

    /// The calibrated log odds, which never exceed the model's.
    pub fn apply(self, log_odds: f64) -> f64 {
        self.map(log_odds).min(log_odds)
    }

    fn map(self, log_odds: f64) -> f64 {
        log_odds - self.shift - self.damping * log_odds.max(0.0)
    }

    /// How well the map predicts which genes of each bin are the observed ones, at the best share
    /// of unchanged genes. `base` is the number of observed genes per relabelled one.
    fn log_posterior(self, bins: &[(f64, [f64; 2])], base: f64) -> f64 {
        let ratios: Vec<f64> =
            bins.iter().map(|bin| base * (1.0 + self.map(bin.0).exp())).collect();
        let mut unchanged = 0.8_f64;
        for _ in 0..4 {
            let (mut slope, mut bend) = (0.0, 1e-9);
            for (ratio, (_, [observed, relabelled])) in ratios.iter().zip(bins) {
                let chance = 1.0 / (1.0 + unchanged * ratio);
                slope += (observed + relabelled) * chance - relabelled;
                bend += (observed + relabelled) * chance * (1.0 - chance);
            }
            unchanged *= (slope / bend).clamp(-1.0, 1.0).exp();
        }
        let term = |(ratio, (_, [observed, relabelled])): (&f64, &(f64, [f64; 2]))| {
            observed * (unchanged * ratio).ln()
                - (observed + relabelled) * (unchanged * ratio).ln_1p()
        };
        let penalty = (self.shift / PRIOR.0).powi(2) + (self.damping / PRIOR.1).powi(2);
        ratios.iter().zip(bins).map(term).sum::<f64>() - penalty / 2.0
    }
}
