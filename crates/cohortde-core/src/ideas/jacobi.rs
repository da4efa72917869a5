//! Eigenvalues and eigenvectors of 16 small symmetric matrices at once, by Jacobi's rotations.
//!
//! The method has no branches that depend on the matrix, so each takes a lane. A matrix that has
//! converged is turned by an angle of exactly 0, so its result does not depend on the others.

use multiversion::multiversion;

use crate::math::lanes::Singles;

/// An entry off the diagonal counts as 0 below this share of the matrix's norm.
const NEGLIGIBLE: f32 = 4e-7;
const MOST_SWEEPS: usize = 30;

/// Up to 16 symmetric matrices of one size, whose entries are of order 1 or less.
#[derive(Debug)]
pub struct Batch {
    size: usize,
    count: usize,
    /// Row by row; only the upper triangle is used.
    matrix: Vec<Singles>,
}

/// The eigenvalues and eigenvectors of a [`Batch`].
#[derive(Debug)]
pub struct Eigen {
    values: Vec<Singles>,
    /// An eigenvector per row.
    vectors: Vec<Singles>,
}

impl Batch {
    pub fn new(size: usize) -> Self {
        Self { size, count: 0, matrix: vec![Singles::ZERO; size * size] }
    }

    /// Puts a matrix in the next lane.
    pub fn push(&mut self, entry: impl Fn(usize, usize) -> f32) {
        for (row, entries) in self.matrix.chunks_exact_mut(self.size.max(1)).enumerate() {
            for column in row..self.size {
                entries[column][self.count] = entry(row, column);
            }
        }
        self.count += 1;
    }

    pub fn solve(mut self) -> Eigen {
        let n = self.size;
        let identity = |k: usize| Singles::from(f32::from(k.is_multiple_of(n + 1)));
        let mut vectors: Vec<Singles> = (0..n * n).map(identity).collect();
        diagonalise(n, &mut self.matrix, &mut vectors);
        Eigen { values: self.matrix.into_iter().step_by(n + 1).collect(), vectors }
    }
}

impl Eigen {
    /// One lane's positive eigenvalues from the largest down, each with its row in [`Self::vector`].
    pub fn positive(&self, lane: usize) -> Vec<(f32, usize)> {
        let values = self.values.iter().map(|values| values[lane]);
        let noise =
            NEGLIGIBLE * values.clone().fold(0.0, |largest, value| value.abs().max(largest));
        let mut positive: Vec<_> = values.zip(0..).filter(|value| value.0 > noise).collect();
        positive.sort_by(|a, b| b.0.total_cmp(&a.0));
        positive
    }

    pub fn vector(&self, lane: usize, row: usize) -> impl Iterator<Item = f32> {
        let n = self.values.len();
        self.vectors[row * n..][..n].iter().map(move |entries| entries[lane])
    }
}

#[multiversion(targets = "simd")]
fn diagonalise(n: usize, matrix: &mut [Singles], vectors: &mut [Singles]) {
    let mut squares = Singles::ZERO;
    for &entry in &*matrix {
        squares += entry * entry;
    }
    let negligible = squares.sqrt() * NEGLIGIBLE;
    for _ in 0..MOST_SWEEPS {
        let mut turned = false;
        for p in 0..n {
            for q in p + 1..n {
                let entry = matrix[p * n + q];
                let off = entry.abs().if_above(negligible, entry, 0.0);
                if off.is_zero() {
                    continue;
                }
                turned = true;
                let gap = (matrix[q * n + q] - matrix[p * n + p]) * 0.5;
                let root = gap.mul_add(gap, off.mul_add(off, 1e-36)).sqrt();
                let tangent = off / (gap + root.copysign(gap));
                let cosine = 1.0 / tangent.mul_add(tangent, 1.0).sqrt();
                let turn = (cosine, tangent * cosine);
                matrix[p * n + p] -= tangent * off;
                matrix[q * n + q] += tangent * off;
                matrix[p * n + q] = entry - off;

                let (above, rest) = matrix.split_at_mut(p * n);
                let (row_p, rest) = rest.split_at_mut(n);
                let (between, rest) = rest.split_at_mut((q - p - 1) * n);
                for row in above.chunks_exact_mut(n) {
                    (row[p], row[q]) = rotate(row[p], row[q], turn);
                }
                for (a, row) in row_p[p + 1..].iter_mut().zip(between.chunks_exact_mut(n)) {
                    (*a, row[q]) = rotate(*a, row[q], turn);
                }
                for (a, b) in row_p[q + 1..].iter_mut().zip(&mut rest[q + 1..n]) {
                    (*a, *b) = rotate(*a, *b, turn);
                }
                let (before, after) = vectors.split_at_mut(q * n);
                for (a, b) in before[p * n..][..n].iter_mut().zip(after) {
                    (*a, *b) = rotate(*a, *b, turn);
                }
            }
        }
        if !turned {
            break;
        }
    }
}

#[inline(always)]
fn rotate(a: Singles, b: Singles, (cosine, sine): (Singles, Singles)) -> (Singles, Singles) {
    (a.mul_add(cosine, -(b * sine)), b.mul_add(cosine, a * sine))
}
