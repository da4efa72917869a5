//! A model matrix X, and its products with a batch of genes.
//!
//! Columns go in blocks, whose sums stay in registers while the rows pass. The rows in which a
//! block or a column is zero are skipped, so a factor with many levels costs little.

use multiversion::multiversion;

use super::lanes::{Lanes, one_at_a_time};

/// The columns of a block.
const WIDTH: usize = 4;

/// Rows by columns.
///
/// ```
/// use cohortde_core::math::{lanes::Lanes, matrix::Matrix};
/// let x = Matrix::new(3, &[vec![1.0; 3], vec![0.0, 1.0, 2.0]]);
/// let mut fitted = [Lanes::ZERO; 3];
/// x.times(&[10.0.into(), 1.0.into()], &mut fitted);
/// assert_eq!(fitted.map(|row| row[0]), [10.0, 11.0, 12.0]);
/// ```
#[derive(Clone, Debug)]
pub struct Matrix {
    /// Block by block, each row's entries. The last block is filled up with zeros.
    blocks: Vec<Vec<[f64; WIDTH]>>,
    /// Per block, the rows in which it is not zero; all rows for the first.
    block_rows: Vec<Vec<usize>>,
    /// Per column, each row in which it is not zero, with its entry.
    columns: Vec<Vec<(usize, f64)>>,
    /// Each column with each block up to its own, if both have an entry in some row.
    tiles: Vec<(usize, usize)>,
}

impl Matrix {
    /// The matrix with these columns, each of `rows` values.
    pub fn new(rows: usize, columns: &[Vec<f64>]) -> Self {
        let block = |columns: &[Vec<f64>]| -> Vec<[f64; WIDTH]> {
            let entry = |row: usize, k: usize| columns.get(k).map_or(0.0, |column| column[row]);
            (0..rows).map(|row| std::array::from_fn(|k| entry(row, k))).collect()
        };
        let blocks: Vec<_> = columns.chunks(WIDTH).map(block).collect();
        let is_used = |block: usize, row: usize| block == 0 || blocks[block][row] != [0.0; WIDTH];
        let block_rows = |block| (0..rows).filter(|&row| is_used(block, row)).collect();
        let entries = |column: &Vec<f64>| -> Vec<_> {
            column.iter().copied().enumerate().filter(|entry| entry.1 != 0.0).collect()
        };
        let columns: Vec<_> = columns.iter().map(entries).collect();
        let tiles = (0..columns.len()).flat_map(|a| (0..=a / WIDTH).map(move |block| (a, block)));
        let tiles = tiles.filter(|&(a, block)| columns[a].iter().any(|of| is_used(block, of.0)));
        let (tiles, block_rows) = (tiles.collect(), (0..blocks.len()).map(block_rows).collect());
        Self { blocks, block_rows, columns, tiles }
    }

    /// The number of columns.
    #[inline(always)]
    pub fn width(&self) -> usize {
        self.columns.len()
    }

    /// One row's entries.
    #[inline(always)]
    pub fn row(&self, row: usize) -> impl Iterator<Item = f64> {
        (0..self.width()).map(move |column| self.at(row, column))
    }

    /// One entry.
    #[inline(always)]
    pub fn at(&self, row: usize, column: usize) -> f64 {
        self.blocks[column / WIDTH][row][column % WIDTH]
    }

    /// Sets `out` to Xβ, over the first columns, as many as there are `coefficients`.
    pub fn times(&self, coefficients: &[Lanes], out: &mut [Lanes]) {
        times(self, coefficients, out);
    }

    /// Sets `out` to X′v, given v in each row.
    pub fn transposed_times(&self, values: &[Lanes], out: &mut [Lanes]) {
        transposed_times(self, values, out);
    }

    /// Sets the lower triangle of `out`, row after row, to that of X′WX.
    pub fn cross(&self, weights: &[Lanes], out: &mut [Lanes]) {
        cross(self, weights, out);
    }

    /// Sets `out` to each row's x′Ax, over the first `columns`. `matrix` holds the lower triangle of
    /// the symmetric A, laid out as in [`Self::cross`].
    pub fn forms(&self, matrix: &[Lanes], columns: usize, out: &mut [Lanes]) {
        forms(self, matrix, columns, out);
    }
}

/// Up to a block of values, filled up with zeros.
#[inline(always)]
fn padded(values: &[Lanes]) -> [Lanes; WIDTH] {
    let mut all = [Lanes::ZERO; WIDTH];
    for k in 0..WIDTH {
        if k < values.len() {
            all[k] = values[k];
        }
    }
    all
}

#[inline(always)]
fn store(sums: [Lanes; WIDTH], out: &mut [Lanes]) {
    for k in 0..WIDTH {
        if k < out.len() {
            out[k] = sums[k];
        }
    }
}

#[inline(always)]
fn dot(values: &[Lanes; WIDTH], entries: &[f64; WIDTH]) -> Lanes {
    one_at_a_time();
    let mut sum = values[0] * entries[0];
    for k in 1..WIDTH {
        sum = values[k].mul_add(entries[k], sum);
    }
    sum
}

#[inline(always)]
fn add(sums: &mut [Lanes; WIDTH], value: Lanes, entries: &[f64; WIDTH]) {
    one_at_a_time();
    for k in 0..WIDTH {
        sums[k] = value.mul_add(entries[k], sums[k]);
    }
}

#[multiversion(targets = "simd")]
fn times(x: &Matrix, coefficients: &[Lanes], out: &mut [Lanes]) {
    let first = padded(coefficients);
    for (out, entries) in out.iter_mut().zip(&x.blocks[0]) {
        *out = dot(&first, entries);
    }
    for (block, coefficients) in coefficients.chunks(WIDTH).enumerate().skip(1) {
        let (coefficients, entries) = (padded(coefficients), &x.blocks[block][..]);
        for &row in &x.block_rows[block] {
            out[row] += dot(&coefficients, &entries[row]);
        }
    }
}

#[multiversion(targets = "simd")]
fn transposed_times(x: &Matrix, values: &[Lanes], out: &mut [Lanes]) {
    for (block, out) in out.chunks_mut(WIDTH).enumerate() {
        let (mut sums, entries) = ([Lanes::ZERO; WIDTH], &x.blocks[block][..]);
        for &row in &x.block_rows[block] {
            add(&mut sums, values[row], &entries[row]);
        }
        store(sums, out);
    }
}

#[multiversion(targets = "simd")]
fn cross(x: &Matrix, weights: &[Lanes], out: &mut [Lanes]) {
    out.fill(Lanes::ZERO);
    for &(a, block) in &x.tiles {
        let (mut sums, entries) = ([Lanes::ZERO; WIDTH], &x.blocks[block][..]);
        for &(row, entry) in &x.columns[a] {
            add(&mut sums, weights[row] * entry, &entries[row]);
        }
        store(sums, &mut out[a * x.width()..][block * WIDTH..=a]);
    }
}

#[multiversion(targets = "simd")]
fn forms(x: &Matrix, matrix: &[Lanes], columns: usize, out: &mut [Lanes]) {
    out.fill(Lanes::ZERO);
    for &(a, block) in x.tiles.iter().take_while(|tile| tile.0 < columns) {
        let mut terms = padded(&matrix[a * x.width()..][block * WIDTH..=a]);
        // An entry below the diagonal also stands for its mirror image.
        for k in 0..WIDTH {
            terms[k] *= if block * WIDTH + k < a { 2.0 } else { 1.0 };
        }
        let entries = &x.blocks[block][..];
        for &(row, entry) in &x.columns[a] {
            out[row] = dot(&terms, &entries[row]).mul_add(entry, out[row]);
        }
    }
}

#[test]
fn products_match_the_plain_sums_on_sparse_and_dense_matrices() {
    use rand::RngExt;
    for seed in 0..60 {
        let random = &mut crate::random::stream(seed, &[]);
        let (n, p) = (random.random_range(1..12), random.random_range(1..14));
        let density = random.random_range(0.1..1.2);
        let mut draw = |count: usize, density: f64| -> Vec<f64> {
            let is_kept = |value: f64| if value < density { value - 0.4 } else { 0.0 };
            (0..count).map(|_| is_kept(random.random())).collect()
        };
        let columns: Vec<_> = (0..p).map(|_| draw(n, density)).collect();
        let (x, w, a) = (Matrix::new(n, &columns), draw(n, 1.0), draw(p * p, 1.0));
        let lanes = |values: &[f64]| Vec::from_iter(values.iter().map(|&v| Lanes::from(v)));
        let assert_close = |got: Lanes, want: f64| assert!((got[3] - want).abs() < 1e-12, "{seed}");
        let (mut cross, mut sums) = (vec![Lanes::ONE; p * p], vec![Lanes::ONE; p]);
        x.cross(&lanes(&w), &mut cross);
        x.transposed_times(&lanes(&w), &mut sums);
        for j in 0..p {
            assert_close(sums[j], (0..n).map(|i| w[i] * columns[j][i]).sum());
            for k in 0..=j {
                let want = (0..n).map(|i| w[i] * columns[j][i] * columns[k][i]).sum();
                assert_close(cross[j * p + k], want);
            }
        }
        let (used, [mut fitted, mut forms]) = (p - p / 3, [(); 2].map(|()| vec![Lanes::ONE; n]));
        x.times(&lanes(&a[..used]), &mut fitted);
        x.forms(&lanes(&a), used, &mut forms);
        for i in 0..n {
            assert_close(fitted[i], x.row(i).zip(&a[..used]).map(|(x, beta)| x * beta).sum());
            let term = |j: usize, k: usize| a[j.max(k) * p + j.min(k)] * x.at(i, j) * x.at(i, k);
            assert_close(forms[i], (0..used * used).map(|at| term(at / used, at % used)).sum());
        }
    }
}
