//! Counts that move a gene's fit too far, by Cook's distance.

use statrs::distribution::{ContinuousCDF, FisherSnedecor};

use super::model::Model;
use crate::math::lanes::{LANES, Lanes};

/// Among fewer samples with the same row, none can be called the odd one.
const MIN_TO_JUDGE: usize = 3;
/// With this many, the others say what the count should have been, and the gene keeps its test.
const MIN_TO_REPLACE: usize = 7;
/// The least dispersion that a residual is measured against.
const MIN_DISPERSION: f64 = 0.04;

/// What becomes of a gene with an outlying count.
#[derive(Clone, Debug, Default)]
pub struct Verdict {
    /// It has no p-value.
    pub untested: bool,
    /// It is fitted again, with these counts.
    pub replaced: Option<Vec<u32>>,
}

/// Which samples can be judged, and how strictly.
pub struct Rule<'a> {
    model: &'a Model,
    /// The sets of at least [`MIN_TO_JUDGE`] samples with the same row.
    groups: Vec<Vec<usize>>,
    /// The 99th percentile of F(p, n − p).
    cutoff: f64,
    two_groups: bool,
}

impl<'a> Rule<'a> {
    /// `None` if no sample can be judged. `two_groups` says that the model is one two-level factor.
    pub fn new(model: &'a Model, two_groups: bool) -> Option<Self> {
        let mut groups = model.groups();
        groups.retain(|group| group.len() >= MIN_TO_JUDGE);
        groups.first()?;
        let f = FisherSnedecor::new(model.coefficients() as f64, model.freedom() as f64).ok()?;
        Some(Self { model, groups, cutoff: f.inverse_cdf(0.99), two_groups })
    }

    /// The verdict on each gene of a block, given its fitted means and leverages.
    pub fn judge(
        &self,
        counts: &[Lanes],
        means: &[Lanes],
        leverages: &[Lanes],
    ) -> [Verdict; LANES] {
        let p = self.model.coefficients() as f64;
        let distance = |sample: usize, dispersion: Lanes| {
            let (mean, leverage) = (means[sample], leverages[sample]);
            let variance = mean + dispersion * mean * mean;
            (counts[sample] - mean).squared() * leverage
                / (p * variance * (1.0 - leverage).squared())
        };
        // The least dispersion gives the largest distances, and clears most genes without sorting.
        let bounds = self.groups.iter().flatten().map(|&i| distance(i, MIN_DISPERSION.into()));
        let largest = bounds.fold(Lanes::ZERO, |largest, bound| bound.max(largest));
        if largest.largest() <= self.cutoff {
            return Default::default();
        }
        let is_suspect = |lane: usize| largest.0[lane] > self.cutoff;
        let robust = |lane: usize| self.robust_dispersion(&self.normalised(&column(counts, lane)));
        let dispersion = Lanes::from_fn(|lane| if is_suspect(lane) { robust(lane) } else { 1.0 });
        let distances: Vec<Lanes> = (0..counts.len()).map(|i| distance(i, dispersion)).collect();
        std::array::from_fn(|lane| match is_suspect(lane) {
            true => self.verdict(&column(counts, lane), &column(&distances, lane)),
            false => Verdict::default(),
        })
    }

    fn normalised(&self, counts: &[f64]) -> Vec<f64> {
        counts.iter().zip(&self.model.sizes).map(|(count, size)| count / size).collect()
    }

    fn verdict(&self, counts: &[f64], distances: &[f64]) -> Verdict {
        let (mut verdict, mut typical) = (Verdict::default(), None);
        for group in &self.groups {
            for &sample in group.iter().filter(|&&sample| distances[sample] > self.cutoff) {
                if group.len() < MIN_TO_REPLACE {
                    verdict.untested = true;
                    continue;
                }
                let whole = || counts.iter().map(|&count| count as u32).collect();
                let level =
                    typical.get_or_insert_with(|| trimmed_mean(&mut self.normalised(counts), 0.2));
                verdict.replaced.get_or_insert_with(whole)[sample] =
                    (*level * self.model.sizes[sample]) as u32;
            }
        }
        if verdict.untested && self.two_groups {
            // A count that three others exceed is not what makes the gene look changed.
            let worst = (0..counts.len()).max_by(|&a, &b| distances[a].total_cmp(&distances[b]));
            let larger = counts.iter().filter(|&&count| Some(count) > worst.map(|w| counts[w]));
            verdict.untested = larger.count() < 3;
        }
        verdict
    }

    /// A dispersion from trimmed moments, which the outlier itself cannot inflate.
    fn robust_dispersion(&self, normalised: &[f64]) -> f64 {
        let variance = |group: &Vec<usize>| {
            // The factor restores the variance that trimming takes from a normal sample.
            let (trim, factor) = match group.len() {
                ..=3 => (1.0 / 3.0, 2.04),
                4..=23 => (0.25, 1.86),
                _ => (0.125, 1.51),
            };
            let mut values: Vec<f64> = group.iter().map(|&sample| normalised[sample]).collect();
            let centre = trimmed_mean(&mut values, trim);
            values.iter_mut().for_each(|value| *value = (*value - centre).powi(2));
            factor * trimmed_mean(&mut values, trim)
        };
        let largest = self.groups.iter().map(variance).fold(0.0, f64::max);
        let mean = normalised.iter().sum::<f64>() / normalised.len() as f64;
        ((largest - mean) / (mean * mean)).max(MIN_DISPERSION)
    }
}

fn column(rows: &[Lanes], lane: usize) -> Vec<f64> {
    rows.iter().map(|row| row.0[lane]).collect()
}

/// The mean without the `trim` share at each end.
fn trimmed_mean(values: &mut [f64], trim: f64) -> f64 {
    let cut = (values.len() as f64 * trim) as usize;
    values.sort_unstable_by(f64::total_cmp);
    let middle = &values[cut..values.len() - cut];
    middle.iter().sum::<f64>() / middle.len() as f64
}
