//! One cell type's results, column by column.

use super::posterior::Row;
use crate::multiple::ascending;
use crate::status::Status;

/// The likeliest way in which a gene changes, if it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// Its mean alone.
    Mean,
    /// Its cell-to-cell dispersion alone.
    Dispersion,
    /// Both.
    Both,
}

impl Change {
    /// The word in the results table.
    pub fn name(self) -> &'static str {
        match self {
            Self::Mean => "mean",
            Self::Dispersion => "dispersion",
            Self::Both => "both",
        }
    }

    fn likeliest(row: &Row) -> Self {
        match (row.mean - row.both, row.dispersion - row.both) {
            (mean, dispersion) if row.both > mean.max(dispersion) => Self::Both,
            (mean, dispersion) if dispersion > mean => Self::Dispersion,
            _ => Self::Mean,
        }
    }
}

/// Each gene's change in one cell type, given all cell types; NaN where it has no test here.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shared {
    /// The probability of a change in the mean, the dispersion or both.
    pub posterior: Vec<f64>,
    /// The mean of 1 − `posterior` over the genes that are at least as probable.
    pub qvalue: Vec<f64>,
    /// The likeliest kind of change.
    pub change: Vec<Option<Change>>,
    /// The probability that the mean changes.
    pub mean: Vec<f64>,
    /// The probability that the dispersion changes.
    pub dispersion: Vec<f64>,
    /// The posterior mean of the log2 fold change.
    pub log2_fold_change: Vec<f64>,
    /// Its posterior standard deviation.
    pub standard_deviation: Vec<f64>,
    /// The probability that the fold change is none, or has the other sign.
    pub lfsr: Vec<f64>,
    /// The evidence that the mean rises or falls, on the scale of a normal statistic, for ranking.
    pub score: Vec<f64>,
    /// The mean of `posterior`: the estimated share of the tested genes that change.
    pub changed_share: f64,
}

impl Shared {
    /// Tabulates each gene's posterior, given the status of its tests of mean and dispersion.
    pub(super) fn new(rows: &[Row], [mean, dispersion]: [&[Status]; 2]) -> Self {
        let row = |gene: usize| {
            // An untested dispersion would have only what the other cell types say of it.
            let own = f64::from(dispersion[gene] == Status::Ok);
            let Row { dispersion, both, .. } = rows[gene];
            let row = Row { dispersion: own * dispersion, both: own * both, ..rows[gene] };
            (mean[gene] == Status::Ok).then_some(row)
        };
        let rows: Vec<Option<Row>> = (0..rows.len()).map(row).collect();
        let column = |value: fn(&Row) -> f64| -> Vec<f64> {
            rows.iter().map(|row| row.as_ref().map_or(f64::NAN, value)).collect()
        };
        let posterior = column(|row| (row.mean + row.dispersion - row.both).min(1.0));
        let known = || posterior.iter().filter(|posterior| !posterior.is_nan());
        // The prior odds of a change in mean with a given sign.
        let changed = rows.iter().flatten().map(|row| row.mean / 2.0).sum::<f64>() + 1e-9;
        let odds = changed / (known().count() as f64 - changed);
        let mut chances = column(|row| row.dispersion.min(1.0));
        (0..rows.len())
            .filter(|&g| dispersion[g] != Status::Ok)
            .for_each(|g| chances[g] = f64::NAN);
        Self {
            qvalue: qvalues(&posterior),
            change: rows.iter().map(|row| row.as_ref().map(Change::likeliest)).collect(),
            mean: column(|row| row.mean.min(1.0)),
            dispersion: chances,
            log2_fold_change: column(|row| row.effect),
            standard_deviation: column(|row| (row.square - row.effect.powi(2)).max(0.0).sqrt()),
            lfsr: column(lfsr),
            score: rows
                .iter()
                .map(|row| row.as_ref().map_or(f64::NAN, |row| score(row, odds)))
                .collect(),
            changed_share: known().sum::<f64>() / known().count() as f64,
            posterior,
        }
    }
}

fn lfsr(row: &Row) -> f64 {
    let right = if row.effect > 0.0 { row.positive } else { row.mean - row.positive };
    (1.0 - right).clamp(0.0, 1.0)
}

/// A normal statistic z gives a likelihood ratio of about exp(z²/2), which this inverts. Unlike a
/// probability, it also spreads out the many genes that probably do not change.
fn score(row: &Row, prior_odds: f64) -> f64 {
    // Beyond the precision of a probability, larger effects still rank higher.
    const PRECISION: f64 = 1e-12;
    let beyond = if lfsr(row) < PRECISION { row.effect.abs() } else { 0.0 };
    let odds = (2.0 * row.positive - row.mean).abs() / lfsr(row).max(PRECISION);
    ((2.0 * (odds / prior_odds).ln_1p()).sqrt() + beyond).copysign(row.effect)
}

fn qvalues(posterior: &[f64]) -> Vec<f64> {
    let errors: Vec<f64> = posterior.iter().map(|posterior| 1.0 - posterior).collect();
    let (mut qvalues, mut sum, mut count) = (vec![f64::NAN; errors.len()], 0.0, 0.0);
    for ties in ascending(&errors).chunk_by(|&a, &b| errors[a] == errors[b]) {
        sum += errors[ties[0]] * ties.len() as f64;
        count += ties.len() as f64;
        ties.iter().for_each(|&gene| qvalues[gene] = sum / count);
    }
    qvalues
}
