//! The tested variable given the covariates.

use crate::design::{Design, Donors};
use crate::linalg::{Mat, Span};
use crate::math::order::extremes;

/// As many rounds as R's `glm` allows. Fitted chances that head for 0 or 1 get within 1e-10.
const ROUNDS: usize = 25;

/// The regression of one tested variable on the covariates, with a value per row of the design.
#[derive(Clone, Debug)]
pub struct Response {
    /// The fitted values, which are chances if the model is logistic.
    pub fitted: Vec<f64>,
    pub residuals: Vec<f64>,
    pub is_logistic: bool,
}

impl Response {
    /// Logistic for two values, and otherwise or within donors by least squares. Donors that move
    /// whole count once each. `None` where the covariates separate the two sides completely.
    pub fn of(design: &Design) -> Option<Self> {
        let tested = design.tested();
        let tested = tested.col_as_slice(0);
        let units = match &design.donors {
            Donors::Within(_) => {
                return Some(Self::linear(tested, design.nuisance_span().residual(tested)));
            }
            Donors::Between(_) => design.donors.rows(),
            Donors::Independent => (0..design.len()).map(|row| vec![row]).collect(),
        };
        let nuisance = design.nuisance();
        let mean = |unit: usize, column: usize| {
            units[unit].iter().map(|&row| nuisance[(row, column)]).sum::<f64>()
                / units[unit].len() as f64
        };
        let x = Mat::from_fn(units.len(), nuisance.ncols(), mean);
        let y: Vec<f64> = units.iter().map(|rows| tested[rows[0]]).collect();
        let response = match Self::logistic(&x, &y) {
            Some(fit) if fit.residuals.iter().any(|residual| residual.abs() > 1e-4) => fit,
            Some(_) if design.sides.is_some() => return None,
            // The product of two indicators is always separated by them, yet can be tested.
            _ => Self::linear(&y, Span::of_columns(&x).residual(&y)),
        };
        let per_row = |values: &[f64]| {
            let mut all = vec![0.0; design.len()];
            for (rows, &value) in units.iter().zip(values) {
                rows.iter().for_each(|&row| all[row] = value);
            }
            all
        };
        let (fitted, residuals) = (per_row(&response.fitted), per_row(&response.residuals));
        Some(Self { fitted, residuals, ..response })
    }

    fn linear(y: &[f64], residuals: Vec<f64>) -> Self {
        let fitted = y.iter().zip(&residuals).map(|(y, residual)| y - residual).collect();
        Self { fitted, residuals, is_logistic: false }
    }

    /// By reweighted least squares, if `y` has two values.
    fn logistic(x: &Mat<f64>, y: &[f64]) -> Option<Self> {
        let (low, high) = extremes(y);
        let binary = |&y: &f64| (y == low || y == high).then_some(f64::from(y == high));
        let y: Vec<f64> = y.iter().map(binary).collect::<Option<_>>()?;
        let mut logits = vec![0.0; y.len()];
        let mut fit = Self { fitted: vec![0.5; y.len()], residuals: Vec::new(), is_logistic: true };
        for _ in 0..ROUNDS {
            let deviations = fit.deviations();
            let pearson: Vec<f64> =
                (0..y.len()).map(|k| (y[k] - fit.fitted[k]) / deviations[k]).collect();
            let unexplained = weighted_span(x, &deviations).residual(&pearson);
            for k in 0..y.len() {
                logits[k] += (pearson[k] - unexplained[k]) / deviations[k];
                fit.fitted[k] = 1.0 / (1.0 + (-logits[k]).exp());
            }
        }
        fit.residuals = y.iter().zip(&fit.fitted).map(|(y, fitted)| y - fitted).collect();
        Some(fit)
    }

    /// Each row's standard deviation under the model, up to a factor.
    pub fn deviations(&self) -> Vec<f64> {
        let binomial = |&chance: &f64| (chance * (1.0 - chance)).max(1e-12).sqrt();
        self.fitted
            .iter()
            .map(|fitted| if self.is_logistic { binomial(fitted) } else { 1.0 })
            .collect()
    }
}

/// The span of the columns with each row multiplied by its weight.
pub fn weighted_span(x: &Mat<f64>, weights: &[f64]) -> Span {
    Span::of_columns(&Mat::from_fn(x.nrows(), x.ncols(), |row, k| x[(row, k)] * weights[row]))
}
