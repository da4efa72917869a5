//! One hypothesis in one cell type, as every method receives it.

use crate::linalg::{GroupedSpan, Mat, from_columns};

/// How a donor's several samples enter the model. Each variant numbers the rows' donors from 0.
#[derive(Clone, Debug, PartialEq)]
pub enum Donors {
    /// Each sample is a unit of its own.
    Independent,
    /// The tested variable varies within donors, so each donor has a fixed effect. Those columns
    /// are left out of [`Design::x`], for methods that absorb them.
    Within(Vec<usize>),
    /// The tested variable is constant within donors, which are the independent units.
    Between(Vec<usize>),
}

impl Donors {
    /// Each row's donor; empty where samples are independent.
    pub fn labels(&self) -> &[usize] {
        match self {
            Self::Independent => &[],
            Self::Within(labels) | Self::Between(labels) => labels,
        }
    }

    /// Each donor's rows; likewise.
    pub fn rows(&self) -> Vec<Vec<usize>> {
        let mut rows = vec![Vec::new(); self.labels().iter().max().map_or(0, |last| last + 1)];
        self.labels().iter().enumerate().for_each(|(row, &donor)| rows[donor].push(row));
        rows
    }
}

/// Where a sample stands in a comparison of two levels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// At the baseline.
    Reference,
    /// At the level that a positive effect is higher in.
    Treated,
    /// At another level; it informs the variances and the covariates.
    Neither,
}

/// A linear model of some samples, and a hypothesis `contrast · β = 0` that it can test with at
/// least one residual degree of freedom.
#[derive(Clone, Debug, PartialEq)]
pub struct Design {
    /// Each row's sample, numbered across the study, so that cell types can be matched. Ascending.
    pub samples: Vec<usize>,
    /// Samples by coefficients: the intercept first, numeric variables as given, and factors as
    /// indicators against their baseline, like R's `model.matrix`. It has full column
    /// rank, also beside the donors' fixed effects.
    pub x: Mat<f64>,
    /// How samples of one donor are related.
    pub donors: Donors,
    /// Degrees of freedom by coefficients of `x`: one row for a contrast, several for an overall
    /// test. The intercept's weight is 0.
    pub contrast: Mat<f64>,
    /// Each row's side, where two levels of a factor are compared.
    pub sides: Option<Vec<Side>>,
    /// Each row's stratum. Where the hypothesis holds, the rows of [`Self::tested`] may be
    /// exchanged within a stratum; with [`Donors::Between`], donors move whole.
    pub strata: Vec<usize>,
}

impl Design {
    /// Independent samples with an intercept, `covariates`, and `tested` as the last coefficient.
    /// A tested variable of zeros and ones compares two groups.
    ///
    /// ```
    /// let design = cohortde_core::design::Design::simple(&[], &[0.0, 0.0, 1.0, 1.0]);
    /// assert_eq!(design.tested().col_as_slice(0), [0.0, 0.0, 1.0, 1.0]);
    /// assert_eq!(design.nuisance().ncols(), 1);
    /// ```
    pub fn simple(covariates: &[Vec<f64>], tested: &[f64]) -> Self {
        let n = tested.len();
        let x = from_columns(n, &[&[vec![1.0; n]], covariates, &[tested.to_vec()]].concat());
        let side = |&value: &f64| match value {
            0.0 => Some(Side::Reference),
            1.0 => Some(Side::Treated),
            _ => None,
        };
        Self {
            samples: (0..n).collect(),
            contrast: Mat::from_fn(1, x.ncols(), |_, column| f64::from(column + 1 == x.ncols())),
            x,
            donors: Donors::Independent,
            sides: tested.iter().map(side).collect(),
            strata: vec![0; n],
        }
    }

    /// The number of samples.
    pub fn len(&self) -> usize {
        self.x.nrows()
    }

    /// Whether there are no samples.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether the hypothesis has several degrees of freedom, and so no direction.
    pub fn is_overall(&self) -> bool {
        self.contrast.nrows() > 1
    }

    /// `matrix`, followed under [`Donors::Within`] by an indicator of each donor but the first.
    #[cfg(test)]
    pub fn with_donors(&self, matrix: &Mat<f64>) -> Mat<f64> {
        let Donors::Within(donors) = &self.donors else { return matrix.clone() };
        let (own, added) = (matrix.ncols(), donors.iter().copied().max().unwrap_or(0));
        Mat::from_fn(self.len(), own + added, |row, column| match column.checked_sub(own) {
            None => matrix[(row, column)],
            Some(donor) => f64::from(donors[row] == donor + 1),
        })
    }

    /// Samples by degrees of freedom: the columns that [`Self::nuisance`] lacks of the model. For
    /// a contrast, this column's coefficient beside the nuisance columns is the effect.
    pub fn tested(&self) -> Mat<f64> {
        let (reduced, pivots) = self.eliminated();
        let scale = |k: usize| reduced[(k, pivots[k])];
        Mat::from_fn(self.len(), pivots.len(), |row, k| self.x[(row, pivots[k])] / scale(k))
    }

    /// The model where the hypothesis holds, with the intercept first and without donors.
    pub fn nuisance(&self) -> Mat<f64> {
        let ((reduced, pivots), tested) = (self.eliminated(), self.tested());
        let rest: Vec<usize> = (0..self.x.ncols()).filter(|c| !pivots.contains(c)).collect();
        Mat::from_fn(self.len(), rest.len(), |row, k| {
            let moved = (0..pivots.len()).map(|j| tested[(row, j)] * reduced[(j, rest[k])]);
            self.x[(row, rest[k])] - moved.sum::<f64>()
        })
    }

    /// The span of the model where the hypothesis holds, donors' fixed effects included.
    pub fn nuisance_span(&self) -> GroupedSpan {
        let groups = match self.donors {
            Donors::Within(_) => self.donors.rows(),
            Donors::Independent | Donors::Between(_) => Vec::new(),
        };
        GroupedSpan::new(groups, &self.nuisance())
    }

    /// The contrast after Gauss-Jordan elimination without rescaling, and each row's pivot.
    fn eliminated(&self) -> (Mat<f64>, Vec<usize>) {
        let mut reduced = self.contrast.clone();
        let mut pivots = Vec::new();
        for row in 0..reduced.nrows() {
            // The first column is of the lowest order: the variable itself, not its interactions.
            let pivot = (1..reduced.ncols()).find(|&c| reduced[(row, c)].abs() > 1e-9).unwrap_or(0);
            for other in (0..reduced.nrows()).filter(|&other| other != row) {
                let factor = reduced[(other, pivot)] / reduced[(row, pivot)];
                for column in 0..reduced.ncols() {
                    reduced[(other, column)] -= factor * reduced[(row, column)];
                }
            }
            pivots.push(pivot);
        }
        (reduced, pivots)
    }
}
