//! Eigenvalues and eigenvectors of 16 small symmetric matrices at once, each in a lane.
//!
//! Householder's reflections make them tridiagonal, and QL steps with Wilkinson's shift diagonal.
//! A matrix that has converged sits a step out, so its result does not depend on the others.

use multiversion::multiversion;

use crate::math::lanes::{Singles, one_at_a_time};

/// An eigenvalue counts as 0 below this share of the largest.
const NEGLIGIBLE: f32 = 4e-7;
/// A length below this has a square that single precision cannot hold.
const TINY: f32 = 1e-15;
/// The most steps for one eigenvalue, which usually takes two.
const MOST_STEPS: usize = 30;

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
        let mut beside = reflect(n, &mut self.matrix);
        let mut vectors = product_of_reflections(n, &self.matrix);
        let mut values: Vec<_> = self.matrix.into_iter().step_by(n + 1).collect();
        diagonalise(&mut values, &mut beside, &mut vectors);
        Eigen { values, vectors }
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

/// Makes the matrix tridiagonal, and returns the entries beside its diagonal, with a 0 after them.
/// Right of the diagonal, each row is left holding the v of its reflection I − vvᵀ.
#[multiversion(targets = "simd")]
fn reflect(n: usize, matrix: &mut [Singles]) -> Vec<Singles> {
    let (mut beside, mut work) = (vec![Singles::ZERO; n], vec![Singles::ZERO; n]);
    for k in 1..n {
        let (v, below) = matrix[(k - 1) * n + k..].split_at_mut(n - k);
        let norm = Singles::dot(v, v).sqrt();
        let signed = norm.copysign(v[0]);
        beside[k - 1] = norm.if_above(TINY, -signed, 0.0);
        v[0] += signed;
        let scale = norm.if_above(TINY, 1.0 / (signed * v[0]).sqrt(), 0.0);
        for entry in &mut *v {
            *entry *= scale;
            one_at_a_time();
        }

        // The rest B of the matrix loses vwᵀ + wvᵀ, where w = Bv − (vᵀBv / 2) v.
        let w = &mut work[k..];
        w.fill(Singles::ZERO);
        for (at, row) in below.chunks_exact(n).enumerate() {
            w[at] += Singles::dot(&row[k + at..], &v[at..]);
            Singles::add_multiple(&mut w[at + 1..], v[at], &row[k + at + 1..]);
        }
        Singles::add_multiple(w, -Singles::dot(v, w) * 0.5, v);
        for (at, row) in below.chunks_exact_mut(n).enumerate() {
            Singles::add_multiple(&mut row[k + at..], -v[at], &w[at..]);
            Singles::add_multiple(&mut row[k + at..], -w[at], &v[at..]);
        }
    }
    beside
}

/// The basis, a vector per row, in which the matrix is tridiagonal.
#[multiversion(targets = "simd")]
fn product_of_reflections(n: usize, reflected: &[Singles]) -> Vec<Singles> {
    let mut vectors = vec![Singles::ZERO; n * n];
    vectors.iter_mut().step_by(n + 1).for_each(|entry| *entry = Singles::ONE);
    for k in (1..n).rev() {
        let v = &reflected[(k - 1) * n + k..k * n];
        for row in vectors[k * n..].chunks_exact_mut(n) {
            let along = Singles::dot(&row[k..], v);
            Singles::add_multiple(&mut row[k..], -along, v);
        }
    }
    vectors
}

#[multiversion(targets = "simd")]
fn diagonalise(values: &mut [Singles], beside: &mut [Singles], vectors: &mut [Singles]) {
    let n = values.len();
    let norm = (Singles::dot(values, values) + Singles::dot(beside, beside)).sqrt();
    let negligible = (norm * (0.25 * NEGLIGIBLE)).max(TINY);
    for first in 0..n.saturating_sub(1) {
        for _ in 0..MOST_STEPS {
            let off = beside[first];
            let is_open = off.abs().if_above(negligible, 1.0, 0.0);
            if is_open.is_zero() {
                break;
            }
            let gap = (values[first + 1] - values[first]) * 0.5;
            let root = gap.mul_add(gap, off * off).sqrt().copysign(gap);
            let shift = values[first] - off * off / (gap + root);

            let (mut pivot, mut cosine, mut sine) =
                (values[n - 1] - shift, Singles::ONE, Singles::ZERO);
            for at in (first..n - 1).rev() {
                let (off, shifted) = (beside[at], values[at] - shift);
                let (turned_off, turned_pivot) = (cosine * off, cosine * pivot);
                let length = is_open.if_above(0.0, pivot.mul_add(pivot, off * off).sqrt(), 0.0);
                beside[at + 1] = is_open.if_above(0.0, sine * length, beside[at + 1]);
                cosine = length.if_above(TINY, pivot / length, 1.0);
                sine = length.if_above(TINY, off / length, 0.0);
                pivot = cosine.mul_add(shifted, -(sine * turned_off));
                let value = sine.mul_add(cosine.mul_add(turned_off, sine * shifted), turned_pivot);
                values[at + 1] = is_open.if_above(0.0, value + shift, values[at + 1]);

                let (upper, lower) = vectors[at * n..][..2 * n].split_at_mut(n);
                for (a, b) in upper.iter_mut().zip(lower) {
                    (*a, *b) = (a.mul_add(cosine, -(*b * sine)), b.mul_add(cosine, *a * sine));
                    one_at_a_time();
                }
            }
            beside[first] = is_open.if_above(0.0, sine * pivot, off);
            values[first] = is_open.if_above(0.0, cosine.mul_add(pivot, shift), values[first]);
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::linalg::Span;
    use crate::random::stream;

    /// Eigenvalues of each awkward kind: none, repeated, few, quickly falling, and of both signs.
    fn value(kind: usize, at: usize) -> f64 {
        match kind {
            0 => 0.0,
            1 => [1.0, -0.5, 0.25][at % 3],
            2 => f64::from(at < 2),
            3 => 0.5_f64.powi(at as i32),
            _ => (at as f64 + kind as f64).sin(),
        }
    }

    /// Σ λuuᵀ at one place.
    fn entry(parts: &[(f64, Vec<f64>)], a: usize, b: usize) -> f64 {
        parts.iter().map(|(value, vector)| value * vector[a] * vector[b]).sum()
    }

    #[test]
    fn the_positive_part_of_a_known_matrix_is_found_whatever_shares_its_batch() {
        for n in [1, 2, 3, 7, 24, 100] {
            let (mut span, mut random) = (Span::default(), stream(1, &[n as u64]));
            for _ in 0..n {
                span.push(&Vec::from_iter((0..n).map(|_| random.random_range(-1.0..1.0))));
            }
            let unit = |at| (0..n).map(|k| f64::from(k == at)).collect();
            let bases = [span.basis().to_vec(), (0..n).map(unit).collect()];
            let parts = |lane: usize| -> Vec<_> {
                (0..n).map(|at| (value(lane / 2, at), bases[lane % 2][at].clone())).collect()
            };
            let solve = |lanes: std::ops::Range<usize>| {
                let mut batch = Batch::new(n);
                lanes.map(parts).for_each(|parts| batch.push(|a, b| entry(&parts, a, b) as f32));
                batch.solve()
            };
            let found = |eigen: &Eigen, lane: usize| -> Vec<(f64, Vec<f64>)> {
                let vector = |row| eigen.vector(lane, row).map(f64::from).collect();
                eigen
                    .positive(lane)
                    .iter()
                    .map(|&(value, row)| (value.into(), vector(row)))
                    .collect()
            };
            let together = solve(0..16);
            for lane in 0..16 {
                let (got, mut want) = (found(&together, lane), parts(lane));
                assert_eq!(got, found(&solve(lane..lane + 1), 0));
                want.retain(|part| part.0 > 0.0);
                for (a, b) in (0..n * n).map(|at| (at / n, at % n)) {
                    let error = entry(&got, a, b) - entry(&want, a, b);
                    assert!(error.abs() < 3e-6, "size {n}, lane {lane}: {error}");
                }
            }
        }
    }
}
