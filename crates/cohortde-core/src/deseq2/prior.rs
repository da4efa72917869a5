//! The log-normal prior on the dispersions: its centre as a function of the mean, and its width.

use super::dispersion::MIN_DISPERSION;
use super::smooth::{LocalCurve, Point, Quadratic, local_fit};
use crate::math::{order::median, tail::normal_two_sided, vector::trigamma};

/// The prior is never narrower than this variance.
const MIN_VARIANCE: f64 = 0.25;
/// Turns a median absolute deviation into a normal standard deviation.
const MAD_SCALE: f64 = 1.4826;

/// The typical dispersion of genes with a given mean.
#[derive(Clone, Debug, PartialEq)]
pub enum Trend {
    /// `asymptote` + `extra` / mean.
    Parametric {
        /// The dispersion of abundant genes.
        asymptote: f64,
        /// The variance beyond Poisson's, per count.
        extra: f64,
    },
    /// A local regression of log dispersion on log mean, where that form does not fit.
    Local(LocalCurve),
}

impl Trend {
    /// The dispersion at this mean of normalised counts.
    pub fn at(&self, mean: f64) -> f64 {
        match self {
            Self::Parametric { asymptote, extra } => asymptote + extra / mean,
            // Far from its points the curve can leave the range that the search covers.
            Self::Local(curve) => curve.at(mean.ln()).clamp(-30.0, 10.0).exp(),
        }
    }
}

/// What the genes together say about each one's dispersion.
#[derive(Clone, Debug, PartialEq)]
pub struct Prior {
    /// Its centre.
    pub trend: Trend,
    /// The variance of the true log dispersions about the trend.
    pub variance: f64,
    /// The standard deviation of the estimated ones, robustly.
    pub spread: f64,
}

impl Prior {
    /// Fits each gene's mean and dispersion; `None` if no gene varies more than Poisson counts.
    pub(super) fn fit(genes: impl Iterator<Item = (f64, f64)>, freedom: usize) -> Option<Self> {
        let genes: Vec<_> = genes.filter(|gene| gene.1 > 100.0 * MIN_DISPERSION).collect();
        if genes.is_empty() {
            return None;
        }
        let trend = parametric(&genes).unwrap_or_else(|| {
            let point =
                |&(mean, own): &(f64, f64)| Point { x: mean.ln(), y: own.ln(), weight: mean };
            Trend::Local(LocalCurve::fit(&genes.iter().map(point).collect::<Vec<_>>()))
        });
        let mut residuals: Vec<f64> =
            genes.iter().map(|&(mean, own)| (own / trend.at(mean)).ln()).collect();
        let centre = median(&mut residuals);
        let mut deviations: Vec<f64> = residuals.iter().map(|r| (r - centre).abs()).collect();
        let spread = MAD_SCALE * median(&mut deviations);
        // An estimate scatters about the truth like a scaled χ², whose log is nearly normal unless
        // the degrees of freedom are very few.
        let variance = match freedom {
            ..=3 => variance_by_histogram(&residuals, freedom as f64),
            _ => spread * spread - trigamma(freedom as f64 / 2.0),
        };
        Some(Self { trend, variance: variance.max(MIN_VARIANCE), spread })
    }
}

/// Gamma regressions on 1 / mean, each without the genes far from the last, until they agree.
fn parametric(genes: &[(f64, f64)]) -> Option<Trend> {
    let agree = |a: Line, b: Line| (0..2).map(|k| (a[k] / b[k]).ln().powi(2)).sum::<f64>() < 1e-6;
    let mut line = [0.1, 1.0];
    for _ in 0..=10 {
        let points = genes.iter().map(|&(mean, y)| Point { x: 1.0 / mean, y, weight: 1.0 });
        let near = |p: &Point| (1e-4..15.0).contains(&(p.y / (line[0] + line[1] * p.x)));
        let points = &mut points.filter(near).collect::<Vec<_>>();
        let (next, converged) = gamma_regression(points, line)?;
        if !next.iter().all(|&coefficient| coefficient > 0.0) {
            return None;
        }
        // A regression that swings between two lines agrees with itself after any even number of
        // steps. Whether it stops on one hangs on the dispersions' fourth digit, so the next step
        // must agree too.
        if converged && agree(next, line) && agree(reweighted(points, next), next) {
            return Some(Trend::Parametric { asymptote: next[0], extra: next[1] });
        }
        line = next;
    }
    None
}

/// An intercept and a slope.
type Line = [f64; 2];

/// One step of a gamma regression with the identity link.
fn reweighted(points: &mut [Point], line: Line) -> Line {
    points.iter_mut().for_each(|p| p.weight = (line[0] + line[1] * p.x).powi(-2));
    let fit = Quadratic::fit(points, 1);
    [fit.at(0.0), fit.slope(0.0)]
}

/// That regression from a starting line, and whether its deviance settled.
fn gamma_regression(points: &mut [Point], mut line: Line) -> Option<(Line, bool)> {
    const MAX_STEPS: usize = 25;
    // Not a number where the line is not positive.
    let deviance = |points: &[Point], [intercept, slope]: Line| -> f64 {
        let ratios = points.iter().map(|p| p.y / (intercept + slope * p.x));
        ratios.map(|ratio| 2.0 * (ratio - 1.0 - ratio.ln())).sum()
    };
    let mut last = deviance(points, line);
    for _ in 0..MAX_STEPS {
        let halve = |step: &Line| Some([0, 1].map(|k| (step[k] + line[k]) / 2.0));
        let steps = std::iter::successors(Some(reweighted(points, line)), halve);
        let mut tried = steps.take(MAX_STEPS).map(|step| (step, deviance(points, step)));
        let (next, now) = tried.find(|(_, deviance)| deviance.is_finite())?;
        if (now - last).abs() < 1e-8 * (now.abs() + 0.1) {
            return Some((next, true));
        }
        (line, last) = (next, now);
    }
    Some((line, false))
}

/// The variance of the normal that, added to the log of a χ² over its degrees of freedom, comes
/// closest to the histogram of `residuals` by Kullback and Leibler's divergence.
///
/// DESeq2 draws 10,000 such sums for each variance and smooths the divergences; this integrates
/// the sums, and smooths alike.
fn variance_by_histogram(residuals: &[f64], freedom: f64) -> f64 {
    const MAX_VARIANCE: f64 = 8.0;
    const BINS: usize = 40;
    const WIDTH: f64 = 0.5;
    /// The integral's steps per bin, and its range in steps: from −25 to 5.
    const FINE: usize = 5;
    const STEPS: std::ops::Range<isize> = -250..50;
    let (step, half) = (WIDTH / FINE as f64, (BINS * FINE / 2) as isize);

    let mut observed = [0.0; BINS];
    for position in residuals.iter().map(|r| r / WIDTH + (BINS / 2) as f64) {
        if (0.0..BINS as f64).contains(&position) {
            observed[position as usize] += 1.0;
        }
    }
    let total = observed.iter().sum::<f64>().max(1.0);
    // Added to every share, so that a stray gene in the tails does not decide.
    let cushion = (1.0 / total).min(1e-4);
    let log_chi_squared = |k: isize| {
        let x = (k as f64 + 0.5) * step;
        (freedom / 2.0 * (x - x.exp())).exp()
    };
    let density: Vec<f64> = STEPS.map(log_chi_squared).collect();
    let misfit = |variance: f64| -> f64 {
        let below = |k: isize| {
            let z = (k as f64 - 0.5) * step / variance.sqrt();
            if z < 0.0 { normal_two_sided(z) / 2.0 } else { 1.0 - normal_two_sided(z) / 2.0 }
        };
        let normal: Vec<f64> = (-half - STEPS.end + 1..=half - STEPS.start).map(below).collect();
        let cumulative = |edge: usize| -> f64 {
            density.iter().rev().zip(&normal[edge * FINE..]).map(|(a, b)| a * b).sum()
        };
        let edges: Vec<f64> = (0..=BINS).map(cumulative).collect();
        let share = |bin: usize| (edges[bin + 1] - edges[bin]) / (edges[BINS] - edges[0]);
        (0..BINS).map(|bin| -observed[bin] * (share(bin) + cushion).ln()).sum()
    };
    let point = |x: f64| Point { x, y: misfit(x), weight: 1.0 };
    let points: Vec<Point> = (0..200).map(|k| point(MAX_VARIANCE * f64::from(k) / 199.0)).collect();
    let candidates = (0..1000).map(|k| MAX_VARIANCE * f64::from(k) / 999.0);
    let scored = candidates.map(|x| (local_fit(&points, x, points.len() / 5, 2).0.at(x), x));
    scored.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(MIN_VARIANCE, |best| best.1)
}
