//! The spread of the gamma prior around its predicted mean.

use multiversion::multiversion;

use crate::math::vector::{ln, ln_1p, ln_gamma};

/// The smallest prior mean, which keeps every shape positive.
pub const LEAST_MEAN: f64 = 1e-10;
/// The search for the shape at the gene's average covers this range, and narrows it this often.
const SHAPES: (f64, f64) = (1e-4, 1e5);
const NARROWINGS: usize = 16;

/// A gamma distribution of mean μ has the shape `factor` μ^`power`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prior {
    /// 0 for a constant coefficient of variation, 1 for a constant Fano factor, and 2 for a
    /// constant variance.
    pub power: i32,
    pub factor: f64,
}

impl Prior {
    /// The prior under which the counts are likeliest.
    pub fn fit(counts: &[f64], sizes: &[f64], means: &[f64]) -> Self {
        let average = means.iter().sum::<f64>() / means.len() as f64;
        // The cells with counts come first, as only they need gamma functions.
        let (mut order, zeros): (Vec<_>, Vec<_>) =
            (0..counts.len()).partition(|&c| counts[c] > 0.0);
        let counts: Vec<f64> = order.iter().map(|&cell| counts[cell]).collect();
        order.extend(zeros);
        let expected: Vec<f64> = order.iter().map(|&cell| sizes[cell] * means[cell]).collect();
        let mut terms = vec![0.0; order.len()];
        let mut fit = |power: i32| {
            let shapes =
                Vec::from_iter(order.iter().map(|&cell| (means[cell] / average).powi(power)));
            let (at, likelihood) = golden_maximum((SHAPES.0.ln(), SHAPES.1.ln()), |at| {
                log_likelihood((&counts, &expected), &shapes, at.exp(), &mut terms)
            });
            (likelihood, Self { power, factor: at.exp() / average.powi(power) })
        };
        // With one mean for all cells, the three forms are the same.
        let others = if means.iter().all(|&mean| mean == means[0]) { 0 } else { 2 };
        let first = fit(0);
        (1..=others).map(fit).fold(first, |best, next| if next.0 > best.0 { next } else { best }).1
    }

    /// The rate's expectation in a cell with this prior mean, count and size factor.
    pub fn posterior_mean(self, mean: f64, count: f64, size: f64) -> f64 {
        let shape = self.factor * [1.0, mean, mean * mean][self.power as usize];
        (count + shape) / (size + shape / mean)
    }
}

/// The negative binomial log-likelihood, less what does not depend on the shapes.
#[multiversion(targets = "simd")]
fn log_likelihood(cells: (&[f64], &[f64]), shapes: &[f64], factor: f64, terms: &mut [f64]) -> f64 {
    let (counts, expected) = cells;
    for (term, (&shape, &mean)) in terms.iter_mut().zip(shapes.iter().zip(expected)) {
        *term = -factor * shape * ln_1p(mean / (factor * shape));
    }
    for ((term, &count), (&shape, &mean)) in
        terms.iter_mut().zip(counts).zip(shapes.iter().zip(expected))
    {
        let shape = factor * shape;
        *term += ln_gamma(count + shape) - ln_gamma(shape) - count * ln(shape + mean);
    }
    terms.iter().sum()
}

/// Where a function with one peak is highest, and its value there, by golden sections.
fn golden_maximum(range: (f64, f64), mut function: impl FnMut(f64) -> f64) -> (f64, f64) {
    let share = (3.0 - 5.0_f64.sqrt()) / 2.0;
    // `best` lies nearer to `near`, and the next try lies towards `far`.
    let (mut near, mut far) = range;
    let start = near + share * (far - near);
    let mut best = (start, function(start));
    for _ in 0..NARROWINGS {
        let at = best.0 + share * (far - best.0);
        let value = function(at);
        if value > best.1 {
            (near, best) = (best.0, (at, value));
        } else {
            (near, far) = (at, near);
        }
    }
    best
}
