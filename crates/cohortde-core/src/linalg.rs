//! Least-squares geometry on small dense matrices, where columns may depend on each other.

pub use faer::{Mat, MatRef};

/// A column counts as dependent when the columns before it leave less than this share of its norm.
const DEPENDENT: f64 = 1e-7;

/// The dot product, as far as both go.
#[inline]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let length = a.len().min(b.len());
    let ((a, a_rest), (b, b_rest)) = (a[..length].as_chunks::<8>(), b[..length].as_chunks::<8>());
    // Separate sums keep the processor from waiting on each addition.
    let mut sums = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        (0..8).for_each(|k| sums[k] += a[k] * b[k]);
    }
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).sum()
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

/// A span that also holds an intercept for each of some groups of rows, such as a donor's samples.
/// Subtracting their means is quicker than projecting on them.
///
/// ```
/// use cohortde_core::linalg::{GroupedSpan, Mat};
/// let span = GroupedSpan::new(vec![vec![0, 1], vec![2, 3]], &Mat::ones(4, 1));
/// assert_eq!(span.residual(&[1.0, 3.0, 5.0, 5.0]), [-1.0, 1.0, 0.0, 0.0]);
/// assert!(span.basis().is_empty());
/// ```
#[derive(Clone, Debug)]
pub struct GroupedSpan {
    groups: Vec<Vec<usize>>,
    span: Span,
}

impl GroupedSpan {
    /// The span of the groups' indicators and of a matrix's columns.
    pub fn new(groups: Vec<Vec<usize>>, matrix: &Mat<f64>) -> Self {
        let mut span = Self { groups, span: Span::default() };
        (0..matrix.ncols()).for_each(|column| span.push(matrix.col_as_slice(column)));
        span
    }

    /// The rows of each group.
    pub fn groups(&self) -> &[Vec<usize>] {
        &self.groups
    }

    /// Orthonormal vectors for what the columns add to the groups.
    pub fn basis(&self) -> &[Vec<f64>] {
        self.span.basis()
    }

    /// `vector` less its projection on the span.
    pub fn residual(&self, vector: &[f64]) -> Vec<f64> {
        let mut centred = vector.to_vec();
        for rows in &self.groups {
            let mean = rows.iter().map(|&row| vector[row]).sum::<f64>() / rows.len() as f64;
            rows.iter().for_each(|&row| centred[row] -= mean);
        }
        self.span.residual(&centred)
    }

    /// The residual, unless it is only rounding.
    pub fn news(&self, vector: &[f64]) -> Option<Vec<f64>> {
        Some(self.residual(vector)).filter(|rest| dot(rest, rest) > 1e-20 * dot(vector, vector))
    }

    /// Extends the span by `vector`.
    pub fn push(&mut self, vector: &[f64]) {
        if let Some(residual) = self.news(vector) {
            self.span.push(&residual);
        }
    }
}

/// The matrix with these columns, each of `rows` values.
pub fn from_columns(rows: usize, columns: &[Vec<f64>]) -> Mat<f64> {
    Mat::from_fn(rows, columns.len(), |row, column| columns[column][row])
}
