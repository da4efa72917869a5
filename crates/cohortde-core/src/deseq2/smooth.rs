//! Curves through scattered points.

use crate::math::order::{extremes, median};

/// A point, and its weight in a fit.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    pub weight: f64,
}

/// A polynomial of degree 2 at most, about the weighted mean of the points that it was fitted to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quadratic {
    centre: f64,
    terms: [f64; 3],
}

impl Quadratic {
    /// Weighted least squares. A term that the points cannot determine is 0.
    pub fn fit(points: &[Point], degree: usize) -> Self {
        let sum = |of: &dyn Fn(&Point) -> f64| points.iter().map(|p| p.weight * of(p)).sum::<f64>();
        let total = sum(&|_| 1.0);
        let (centre, level) = (sum(&|p| p.x) / total, sum(&|p| p.y) / total);
        let mut terms = [level, 0.0, 0.0];
        let spread = sum(&|p| (p.x - centre).powi(2));
        if spread > 1e-20 * total * centre * centre {
            terms[1] = sum(&|p| (p.x - centre) * (p.y - level)) / spread;
        }
        if degree > 1 && terms[1] != 0.0 {
            // The square, less its projection on the lower terms.
            let (tilt, lift) = (sum(&|p| (p.x - centre).powi(3)) / spread, spread / total);
            let bend = |p: &Point| (p.x - centre) * (p.x - centre - tilt) - lift;
            let norm = sum(&|p| bend(p).powi(2));
            if norm > 1e-12 * spread * lift {
                let curvature = sum(&|p| bend(p) * (p.y - level)) / norm;
                terms = [level - curvature * lift, terms[1] - curvature * tilt, curvature];
            }
        }
        Self { centre, terms }
    }

    pub fn at(&self, x: f64) -> f64 {
        self.terms[0] + (x - self.centre) * (self.terms[1] + (x - self.centre) * self.terms[2])
    }

    pub fn slope(&self, x: f64) -> f64 {
        self.terms[1] + 2.0 * (x - self.centre) * self.terms[2]
    }
}

/// The fit at `x` with tricube weights that reach 0 at the `nearest`-th point, and that distance.
/// The fit is NaN if no point has any weight.
pub fn local_fit(points: &[Point], x: f64, nearest: usize, degree: usize) -> (Quadratic, f64) {
    let mut distances: Vec<f64> = points.iter().map(|p| (p.x - x).abs()).collect();
    let reach = *distances.select_nth_unstable_by(nearest.max(1) - 1, f64::total_cmp).1;
    let tricube = |p: &Point| (1.0 - ((p.x - x).abs() / reach).powi(3)).max(0.0).powi(3);
    let near: Vec<_> =
        points.iter().map(|p| Point { weight: p.weight * tricube(p), ..*p }).collect();
    (Quadratic::fit(&near, degree), reach)
}

/// Cleveland's (1979) robust local lines through evenly spaced `values`, each from its `nearest`
/// neighbours, with three rounds that discount large residuals.
pub fn lowess(values: &[f64], nearest: usize) -> Vec<f64> {
    let mut points: Vec<_> =
        values.iter().enumerate().map(|(x, &y)| Point { x: x as f64, y, weight: 1.0 }).collect();
    let mut fitted = Vec::new();
    for _ in 0..4 {
        let smooth = |p: &Point| {
            let value = local_fit(&points, p.x, nearest, 1).0.at(p.x);
            if value.is_nan() { p.y } else { value }
        };
        fitted = points.iter().map(smooth).collect();
        let errors: Vec<f64> = values.iter().zip(&fitted).map(|(y, fit)| (y - fit).abs()).collect();
        let scale = 6.0 * median(&mut errors.clone());
        if scale <= 1e-7 * errors.iter().sum::<f64>() / errors.len() as f64 {
            break;
        }
        for (point, error) in points.iter_mut().zip(errors) {
            point.weight = (1.0 - (error / scale).powi(2)).max(0.0).powi(2);
        }
    }
    fitted
}

/// Local quadratic regression on the nearest 70% of the points, as Loader's (1999) `locfit`: fitted
/// at a few knots, which are closer where the points are, and cubic between them.
#[derive(Clone, Debug, PartialEq)]
pub struct LocalCurve {
    /// The fit to all points, which carries the curve beyond them.
    overall: Quadratic,
    knots: Vec<Knot>,
}

/// The local fit's departure from the overall one.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Knot {
    x: f64,
    value: f64,
    slope: f64,
    reach: f64,
}

impl LocalCurve {
    /// Fits at least one point.
    pub fn fit(points: &[Point]) -> Self {
        let overall = Quadratic::fit(points, 2);
        let knot = |x: f64| {
            let (local, reach) = local_fit(points, x, points.len() * 7 / 10, 2);
            let local = if local.at(x).is_nan() { overall } else { local };
            let (value, slope) = (local.at(x) - overall.at(x), local.slope(x) - overall.slope(x));
            Knot { x, value, slope, reach }
        };
        let (low, high) = extremes(&points.iter().map(|p| p.x).collect::<Vec<_>>());
        let (mut knots, mut at) = (vec![knot(low), knot(high)], 0);
        while let Some(&[left, right]) = knots.get(at..at + 2) {
            // Tied points have no reach, so the halving needs a limit of its own.
            if right.x - left.x > (0.8 * left.reach.min(right.reach)).max(1e-3) {
                knots.insert(at + 1, knot((left.x + right.x) / 2.0));
            } else {
                at += 1;
            }
        }
        Self { overall, knots }
    }

    pub fn at(&self, x: f64) -> f64 {
        let above = self.knots.partition_point(|knot| knot.x < x);
        let (left, right) =
            (self.knots[above.saturating_sub(1)], self.knots[above.min(self.knots.len() - 1)]);
        let width = right.x - left.x;
        if width == 0.0 {
            return self.overall.at(x) + left.value + left.slope * (x - left.x);
        }
        let (t, rise) = ((x - left.x) / width, right.value - left.value);
        let bulge = (1.0 - t) * (left.slope * width - rise) - t * (right.slope * width - rise);
        self.overall.at(x) + left.value + t * rise + t * (1.0 - t) * bulge
    }
}
