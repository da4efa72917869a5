//! From a gene's distances D to its kernel G: −½D², centred, without its negative eigenvalues.
//!
//! A kernel is kept as a factor L with G = LLᵀ. Distributions of a few parameters give eigenvalues
//! that fall off quickly, so in large cohorts the leading ones, found by subspace iteration, serve.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use multiversion::multiversion;

use super::eigen::{Batch, Eigen};
use crate::math::lanes::{Singles, dot_singles, one_at_a_time};

/// The columns of L come in panels of this many.
pub const PANEL: usize = 4;
/// The dimension of the subspace that stands for a large kernel.
pub const RANK: usize = 64;

/// One gene's kernel.
#[derive(Clone, Debug, Default)]
pub struct Kernel {
    /// Panel by panel, a row of L for each sample. Columns go from the largest eigenvalue down.
    pub rows: Vec<[f32; PANEL]>,
    /// The eigenvalue of each column that is not padding.
    pub values: Vec<f32>,
    /// G is this times LLᵀ.
    pub scale: f64,
}

impl Kernel {
    /// The columns of L, for `samples` samples.
    pub fn columns(&self, samples: usize) -> impl Iterator<Item = Vec<f64>> {
        (0..self.values.len()).map(move |column| {
            let rows = &self.rows[column / PANEL * samples..][..samples];
            rows.iter().map(|row| row[column % PANEL].into()).collect()
        })
    }

    /// vᵀLLᵀv.
    pub fn form(&self, vector: &[f64]) -> f64 {
        let mut form = 0.0;
        for panel in self.rows.chunks_exact(vector.len()) {
            let mut sums = [0.0; PANEL];
            for (row, &entry) in panel.iter().zip(vector) {
                (0..PANEL).for_each(|k| sums[k] += f64::from(row[k]) * entry);
            }
            form += sums.iter().map(|sum| sum * sum).sum::<f64>();
        }
        form
    }
}

/// Turns up to 16 genes' distances into kernels.
#[derive(Debug)]
pub struct Factoring {
    samples: usize,
    is_exact: bool,
    batch: Batch,
    /// Per gene, its scale and, unless exact, the vectors that span its subspace.
    genes: Vec<(f64, Vec<f32>)>,
}

impl Factoring {
    pub fn new(samples: usize) -> Self {
        let is_exact = samples <= super::EXACT_SAMPLES;
        let batch = Batch::new(if is_exact { samples } else { RANK });
        Self { samples, is_exact, batch, genes: Vec::new() }
    }

    /// Adds a gene, and overwrites its square matrix of distances.
    pub fn push(&mut self, matrix: &mut [f32]) {
        let n = self.samples;
        let scale = centre(matrix, n);
        if self.is_exact {
            self.batch.push(|row, column| matrix[row * n + column]);
            return self.genes.push((scale, Vec::new()));
        }
        // Some of the matrix's own columns make a better start than random ones, for nothing.
        let start = (0..RANK).flat_map(|k| &matrix[k * n / RANK * n..][..n]);
        let mut basis: Vec<f32> = start.copied().collect();
        orthonormalise(&mut basis, n);
        basis = products(matrix, &basis, n);
        orthonormalise(&mut basis, n);
        let small = products(&basis, &products(matrix, &basis, n), n);
        self.batch.push(|row, column| small[row * RANK + column]);
        self.genes.push((scale, basis));
    }

    pub fn finish(self) -> Vec<Kernel> {
        let (n, eigen) = (self.samples, self.batch.solve());
        let kernel = |(lane, (scale, basis)): (usize, &(f64, Vec<f32>))| {
            let positive = eigen.positive(lane);
            let mut rows = vec![[0.0; PANEL]; positive.len().div_ceil(PANEL) * n];
            for (column, &(value, row)) in positive.iter().enumerate() {
                let (root, rows) = (value.sqrt(), rows[column / PANEL * n..].iter_mut());
                let set =
                    |(row, entry): (&mut [f32; PANEL], f32)| row[column % PANEL] = root * entry;
                if self.is_exact {
                    rows.zip(eigen.vector(lane, row)).for_each(set);
                } else {
                    rows.zip(combination(basis, (&eigen, lane, row))).for_each(set);
                }
            }
            Kernel { rows, values: positive.iter().map(|value| value.0).collect(), scale: *scale }
        };
        self.genes.iter().enumerate().map(kernel).collect()
    }
}

/// The dot product of each vector of `a` with each of `b`, all of length `n`; `a` varies fastest.
pub fn products(a: &[f32], b: &[f32], n: usize) -> Vec<f32> {
    let (rows, columns) = (a.len() / n, b.len() / n);
    let mut products = vec![0.0; rows * columns];
    matmul(
        MatMut::from_column_major_slice_mut(&mut products, rows, columns),
        Accum::Replace,
        MatRef::from_row_major_slice(a, rows, n),
        MatRef::from_column_major_slice(b, n, columns),
        1.0,
        Par::Seq,
    );
    products
}

/// The eigenvector of the large matrix that one of the small matrix stands for.
#[multiversion(targets = "simd")]
fn combination(basis: &[f32], which: (&Eigen, usize, usize)) -> Vec<f32> {
    let (eigen, lane, row) = which;
    let mut sum = vec![0.0; basis.len() / RANK];
    let factors: Vec<f32> = eigen.vector(lane, row).map(|weight| -weight).collect();
    subtract(&mut sum, basis, &factors);
    sum
}

/// Replaces distances by the centred matrix of −½D² over a scale, and returns that scale.
#[multiversion(targets = "simd")]
fn centre(matrix: &mut [f32], n: usize) -> f64 {
    let sums: Vec<f32> = matrix.chunks_exact(n).map(|row| dot_singles(row, row)).collect();
    let total: f64 = sums.iter().map(|&sum| f64::from(sum)).sum();
    // This scale gives the matrix a trace of 1. Distances this small are rounding alone.
    let scale = total / (2 * n) as f64;
    let factor = if scale > 1e-24 { (0.5 / scale) as f32 } else { 0.0 };
    let middle = (total / (2 * n * n) as f64) as f32;
    let shifts: Vec<f32> = sums.iter().map(|sum| sum / n as f32 - middle).collect();
    for (row, &own) in matrix.chunks_exact_mut(n).zip(&shifts) {
        for (entry, &other) in row.iter_mut().zip(&shifts) {
            *entry = factor * (own + other - *entry * *entry);
        }
    }
    scale
}

/// Gram and Schmidt's process on vectors of length `n`. One that adds nothing becomes 0.
#[multiversion(targets = "simd")]
fn orthonormalise(vectors: &mut [f32], n: usize) {
    for next in 0..vectors.len() / n {
        let (done, rest) = vectors.split_at_mut(next * n);
        let vector = &mut rest[..n];
        // The second round removes what rounding left of the first, unless that was everything.
        for least in [1e-15, 0.5] {
            let mut parts = [0.0; RANK];
            for (part, unit) in parts.iter_mut().zip(done.chunks_exact(n)) {
                *part = dot_singles(unit, vector);
            }
            subtract(vector, done, &parts);
            let norm = dot_singles(vector, vector).sqrt();
            let scale = if norm > least { norm.recip() } else { 0.0 };
            vector.iter_mut().for_each(|entry| *entry *= scale);
        }
    }
}

/// Takes from `vector` each of `others`, which lie end to end, times its factor.
#[inline(always)]
fn subtract(vector: &mut [f32], others: &[f32], factors: &[f32]) {
    const RUN: usize = 4 * Singles::WIDTH;
    let n = vector.len();
    let (runs, rest) = vector.as_chunks_mut::<RUN>();
    for (at, run) in runs.iter_mut().enumerate() {
        let mut left = *run;
        for (other, &factor) in others.chunks_exact(n).zip(factors) {
            let other = &other[at * RUN..][..RUN];
            for k in 0..RUN {
                left[k] = other[k].mul_add(-factor, left[k]);
            }
            one_at_a_time();
        }
        *run = left;
    }
    for (other, &factor) in others.chunks_exact(n).zip(factors) {
        for (entry, other) in rest.iter_mut().zip(&other[n / RUN * RUN..]) {
            *entry = other.mul_add(-factor, *entry);
        }
    }
}
