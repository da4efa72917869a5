//! The weighted points that a sample's regressions run over: its cells, or nodes in their place.

use crate::linalg::Span;
use crate::math::lanes::Singles;
use crate::math::order::extremes;
use crate::summary::nodes::Nodes;

/// As many nodes as fill a cache line, so that a count costs one vector operation.
pub const NODES: usize = Singles::WIDTH;

/// Log depths closer than this are one depth, and give no slope.
const SAME_DEPTH: f64 = 1e-6;

/// The affine map that takes a covariate's range in the sample to [−1, 1].
#[derive(Clone, Copy, Debug)]
pub struct Range {
    pub centre: f64,
    pub radius: f64,
}

impl Range {
    fn of(values: &[f64]) -> Self {
        let (low, high) = extremes(values);
        Self { centre: (low + high) / 2.0, radius: (high - low) / 2.0 }
    }

    pub fn scale(self, value: f64) -> f64 {
        (value - self.centre) / self.radius
    }
}

/// What the genes of a sample share. The log mean at a point is its offset plus the columns times
/// the coefficients, so with the first column alone counts are proportional to depth.
#[derive(Clone, Debug)]
pub struct Points {
    /// How many cells each point stands for.
    pub cells: Vec<f64>,
    /// Log depth less the centre of `depth`.
    pub offsets: Vec<f64>,
    /// Ones, log depth where it varies, and the covariates that add to those, all scaled.
    pub columns: Vec<Vec<f64>>,
    /// The range of log depth.
    pub depth: Range,
    /// The number and range of each covariate among the columns.
    pub covariates: Vec<(usize, Range)>,
}

impl Points {
    /// A point per cell.
    pub fn of_cells(log_depths: &[f64], covariates: &[Vec<f64>]) -> Self {
        let mut points = Self::new(log_depths, vec![1.0; log_depths.len()], Range::of(log_depths));
        let mut span = Span::default();
        points.columns.iter().for_each(|column| _ = span.push(column));
        for (number, values) in covariates.iter().enumerate() {
            let range = Range::of(values);
            let column: Vec<f64> = values.iter().map(|&value| range.scale(value)).collect();
            if range.radius > 0.0 && span.push(&column) {
                points.columns.push(column);
                points.covariates.push((number, range));
            }
        }
        points
    }

    /// At most [`NODES`] points, and each cell's share in them.
    pub fn of_nodes(log_depths: &[f64]) -> (Self, Vec<Singles>) {
        if log_depths.len() <= NODES {
            let own = |cell| Singles::from_fn(|point| f32::from(point == cell));
            return (Self::of_cells(log_depths, &[]), (0..log_depths.len()).map(own).collect());
        }
        let nodes = Nodes::<NODES>::spanning(log_depths);
        let share = |&x: &f64| Singles(nodes.basis(x).map(|share| share as f32));
        let points = Self::new(&nodes.at, nodes.weights(log_depths).into(), Range::of(log_depths));
        (points, log_depths.iter().map(share).collect())
    }

    fn new(at: &[f64], cells: Vec<f64>, depth: Range) -> Self {
        let offsets = at.iter().map(|x| x - depth.centre).collect();
        let columns = vec![vec![1.0; at.len()]];
        let mut points = Self { cells, offsets, columns, depth, covariates: Vec::new() };
        if points.has_slope() {
            points.columns.push(at.iter().map(|&x| depth.scale(x)).collect());
        }
        points
    }

    /// Whether the second column is log depth.
    pub fn has_slope(&self) -> bool {
        self.depth.radius > SAME_DEPTH
    }

    /// The offset and the columns at a depth and values of the covariates.
    pub fn at(&self, log_depth: f64, covariates: &[f64]) -> (f64, Vec<f64>) {
        let mut row = vec![1.0];
        row.extend(self.has_slope().then(|| self.depth.scale(log_depth)));
        row.extend(self.covariates.iter().map(|&(number, range)| range.scale(covariates[number])));
        (log_depth - self.depth.centre, row)
    }
}
