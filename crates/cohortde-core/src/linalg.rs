//! Least-squares geometry on small dense matrices, where columns may depend on each other.

pub use faer::{Mat, MatRef};

/// A column counts as dependent when the columns before it leave less than this share of its norm.
const DEPENDENT: f64 = 1e-7;

/// The dot product.
#[inline]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// An orthonormal basis that grows one vector at a time, so that earlier vectors take precedence.
///
/// ```
/// let mut span = cohortde_core::linalg::Span::default();
/// assert!(span.push(&[1.0, 1.0, 1.0]));
/// assert!(!span.push(&[2.0, 2.0, 2.0]));
/// assert!((span.residual(&[1.0, 2.0, 3.0])[2] - 1.0).abs() < 1e-12);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Span {
    basis: Vec<Vec<f64>>,
}

impl Span {
    /// The span of a matrix's columns.
    pub fn of_columns(matrix: &Mat<f64>) -> Self {
        let mut span = Self::default();
        for column in 0..matrix.ncols() {
            span.push(matrix.col_as_slice(column));
        }
        span
    }

    /// The orthonormal vectors; there are as many as the rank.
    pub fn basis(&self) -> &[Vec<f64>] {
        &self.basis
    }

    /// `vector` less its projection on the span.
    pub fn residual(&self, vector: &[f64]) -> Vec<f64> {
        let mut residual = vector.to_vec();
        for unit in &self.basis {
            let along = dot(unit, &residual);
            residual.iter_mut().zip(unit).for_each(|(r, u)| *r -= along * u);
        }
        residual
    }

    /// Whether `vector` lies in the span.
    pub fn contains(&self, vector: &[f64]) -> bool {
        self.direction(vector).is_none()
    }

    /// Extends the span by `vector`, and says whether that raised its rank.
    pub fn push(&mut self, vector: &[f64]) -> bool {
        self.direction(vector).map(|unit| self.basis.push(unit)).is_some()
    }

    fn direction(&self, vector: &[f64]) -> Option<Vec<f64>> {
        // A second projection removes what rounding left of the first.
        let residual = self.residual(&self.residual(vector));
        let norm = dot(&residual, &residual).sqrt();
        (norm > DEPENDENT * dot(vector, vector).sqrt())
            .then(|| residual.iter().map(|r| r / norm).collect())
    }
}

/// The matrix with these columns, each of `rows` values.
pub fn from_columns(rows: usize, columns: &[Vec<f64>]) -> Mat<f64> {
    Mat::from_fn(rows, columns.len(), |row, column| columns[column][row])
}
