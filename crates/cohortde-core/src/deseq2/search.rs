//! The search for one gene's log dispersion.
//!
//! Newton's method would need fewer steps, but where counts are low the objective is nearly flat,
//! and the estimate is wherever the search stops. To give DESeq2's results this is its search:
//! gradient ascent with Armijo's rule, and a grid where that does not settle.

use super::dispersion::MIN_DISPERSION;

/// The gain at which the ascent stops.
const TOLERANCE: f64 = 1e-6;
/// The share of the gain promised by the slope that a step must deliver.
const ARMIJO: f64 = 1e-4;
const MAX_PROPOSALS: usize = 100;
/// Proposals stay between these log dispersions.
const PROPOSALS: (f64, f64) = (-30.0, 10.0);
const GRID_POINTS: usize = 20;

/// The objective at one log dispersion.
#[derive(Clone, Copy, Debug, Default)]
pub struct Point {
    pub at: f64,
    pub value: f64,
    pub slope: f64,
}

/// What a search wants next.
pub enum Next {
    /// The objective at this log dispersion.
    Evaluate(f64),
    /// Nothing: this is the estimate.
    Done(f64),
}

/// A search that is told the objective one point at a time.
pub struct Search {
    /// Whether there is no prior, so that the objective may have no peak.
    gene_wise: bool,
    /// The largest log dispersion on the grid.
    highest: f64,
    first: Point,
    best: Point,
    rate: f64,
    proposals: usize,
    accepted: usize,
    grid: Option<Grid>,
}

struct Grid {
    spacing: f64,
    left: usize,
    is_fine: bool,
}

impl Search {
    pub fn new(gene_wise: bool, highest: f64) -> Self {
        let (first, best) = Default::default();
        Self { gene_wise, highest, first, best, rate: 1.0, proposals: 0, accepted: 0, grid: None }
    }

    /// Takes in the objective at the starting value, or at the point last asked for.
    pub fn tell(&mut self, point: Point) -> Next {
        if let Some(grid) = self.grid.take() {
            return self.scan(grid, point);
        }
        if self.proposals == 0 {
            (self.first, self.best) = (point, point);
            // At the lower bound the objective is flat to within its rounding error.
            let flat = point.slope.powi(2) < TOLERANCE;
            if self.gene_wise && flat && point.at < (2.0 * MIN_DISPERSION).ln() {
                return Next::Done(point.at);
            }
        } else if point.value >= self.best.value + ARMIJO * self.rate * self.best.slope.powi(2) {
            let gain = point.value - self.best.value;
            self.best = point;
            if gain < TOLERANCE || point.at < (MIN_DISPERSION / 10.0).ln() {
                return self.conclude();
            }
            self.accepted += 1;
            let pause = if self.accepted.is_multiple_of(5) { 0.5 } else { 1.0 };
            self.rate = (1.1 * self.rate).min(1.0) * pause;
        } else {
            self.rate /= 2.0;
        }
        if self.proposals == MAX_PROPOSALS {
            return self.conclude();
        }
        self.proposals += 1;
        let wanted = self.best.at + self.rate * self.best.slope;
        let proposal = wanted.clamp(PROPOSALS.0, PROPOSALS.1);
        if proposal != wanted {
            self.rate = (proposal - self.best.at) / self.best.slope;
        }
        Next::Evaluate(proposal)
    }

    /// Ends the ascent, and turns to the grid if it did not settle.
    fn conclude(&mut self) -> Next {
        let mut estimate = self.best.at;
        let mut settled = self.proposals < MAX_PROPOSALS;
        if self.gene_wise {
            if self.best.value < self.first.value + TOLERANCE * self.first.value.abs() {
                estimate = self.first.at;
            }
            // A single step may only mean that the start lay on a plateau.
            settled = (settled && self.proposals > 1) || estimate <= (10.0 * MIN_DISPERSION).ln();
        }
        if settled {
            return Next::Done(estimate);
        }
        self.begin_grid(MIN_DISPERSION.ln(), self.highest, false)
    }

    fn begin_grid(&mut self, low: f64, high: f64, is_fine: bool) -> Next {
        let left = GRID_POINTS - 1;
        self.grid = Some(Grid { spacing: (high - low) / left as f64, left, is_fine });
        self.best.value = f64::NEG_INFINITY;
        Next::Evaluate(low)
    }

    /// A coarse grid over all dispersions, and then a fine one around its best point.
    fn scan(&mut self, grid: Grid, point: Point) -> Next {
        if point.value > self.best.value {
            self.best = point;
        }
        let (best, spacing) = (self.best.at, grid.spacing);
        match grid.left.checked_sub(1) {
            Some(left) => {
                self.grid = Some(Grid { left, ..grid });
                Next::Evaluate(point.at + spacing)
            }
            None if grid.is_fine => Next::Done(best),
            None => self.begin_grid(best - spacing, best + spacing, true),
        }
    }
}
