//! A design, rearranged for fitting many genes with weights of their own.

use crate::design::{Design, Donors};
use crate::linalg::GroupedSpan;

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

/// The model's columns, orthogonal to each other, with the tested ones last.
#[derive(Clone, Debug)]
pub struct Layout {
    /// Row after row.
    x: Vec<f64>,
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
        let mut span = design.nuisance_span();
        let nuisance = span.basis().len();
        let mut columns = span.basis().to_vec();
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
            x: (0..rows).flat_map(|row| columns.iter().map(move |column| column[row])).collect(),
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

    /// One sample's value in each column.
    #[inline(always)]
    pub fn row(&self, row: usize) -> &[f64] {
        &self.x[row * self.columns..][..self.columns]
    }
}
