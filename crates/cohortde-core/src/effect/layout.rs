//! A design, rearranged for fitting many genes with weights of their own.

use crate::design::{Design, Donors};
use crate::linalg::{GroupedSpan, Mat};
use crate::math::matrix::Matrix;

/// How the samples of a donor are fitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intercepts {
    /// One intercept serves all samples.
    Common,
    /// Each donor has a fixed effect, which is absorbed.
    Fixed,
    /// Each donor has a random effect, and donors are the units of replication.
    Random,
}

/// The model's columns. The tested ones come last, and are orthogonal to all before them.
#[derive(Clone, Debug)]
pub struct Layout {
    /// Samples by columns.
    pub x: Matrix,
    /// The number of columns.
    pub columns: usize,
    /// The number of columns where the hypothesis holds.
    pub nuisance: usize,
    /// How donors enter.
    pub intercepts: Intercepts,
    /// Each donor's rows; empty with a common intercept.
    pub donors: Vec<Vec<usize>>,
    /// Each row's donor; likewise.
    pub donor_of: Vec<usize>,
    /// Each row's unit of replication: its donor if intercepts are random, and else itself.
    pub unit_of: Vec<usize>,
    /// The number of units.
    pub units: usize,
    /// The number of units that have a residual, which a donor's only sample may lack.
    pub replicated: f64,
    /// The residual degrees of freedom among the units.
    pub freedom: f64,
}

impl Layout {
    /// Rearranges a design.
    pub fn new(design: &Design) -> Self {
        let rows = design.len();
        let intercepts = match design.donors {
            Donors::Independent => Intercepts::Common,
            Donors::Within(_) => Intercepts::Fixed,
            Donors::Between(_) => Intercepts::Random,
        };
        let (labels, donors) = (design.donors.labels(), design.donors.rows());
        let absorbed = if intercepts == Intercepts::Fixed { &donors[..] } else { &[] };
        let (covariates, mut columns) = (design.nuisance(), Vec::new());
        let mut span = GroupedSpan::new(absorbed.to_vec(), &Mat::new());
        for column in (0..covariates.ncols()).map(|k| covariates.col_as_slice(k)) {
            // Orthogonal columns keep the equations well conditioned. So does the indicator of a
            // rare level, whose zeros save work.
            let is_rare = column.iter().all(|&value| value == 0.0 || value == 1.0)
                && column.iter().sum::<f64>() < rows as f64 / 4.0;
            span.push(column);
            let added = span.basis().get(columns.len());
            columns.extend(added.map(|unit| if is_rare { column.to_vec() } else { unit.clone() }));
        }
        let nuisance = columns.len();
        // What the earlier columns leave of a tested one keeps that column's coefficient.
        let tested = design.tested();
        for column in (0..tested.ncols()).map(|k| tested.col_as_slice(k)) {
            columns.push(span.residual(column));
            span.push(column);
        }

        let (unit_of, units, spent) = match intercepts {
            Intercepts::Random => {
                let within = GroupedSpan::new(donors.clone(), &design.x);
                (labels.to_vec(), donors.len(), columns.len() - within.basis().len())
            }
            _ => ((0..rows).collect(), rows, columns.len() + absorbed.len()),
        };
        Self {
            x: Matrix::new(rows, &columns),
            columns: columns.len(),
            nuisance,
            intercepts,
            donor_of: labels.to_vec(),
            unit_of,
            units,
            replicated: (units - absorbed.iter().filter(|rows| rows.len() == 1).count()) as f64,
            freedom: units.saturating_sub(spent).max(1) as f64,
            donors,
        }
    }

    /// The number of samples.
    pub fn rows(&self) -> usize {
        self.unit_of.len()
    }
}
