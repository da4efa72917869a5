//! The standardised predictors ln((y + 1) / s), which all genes' regressions share.
//!
//! A predictor is the sparse ln(y + 1) less the one column ln s. Its cells are listed count by
//! count, so a product with it is mostly additions, at two bytes a cell.

use faer::Accum;
use multiversion::multiversion;
use rayon::prelude::*;

use super::Columns;
use crate::denoise::{multiply, rows};
use crate::monitor::{Cancelled, Monitor};

/// A gene predicts others when its mean count over the size factor is at least this.
const LEAST_MEAN: f64 = 0.1;
/// Past this many, only the most expressed genes predict. Their correlations take 0.5 GB.
const MAX_PREDICTORS: usize = 16_000;
/// The correlations are summed over this many cells at a time, in bands of this many rows.
const BAND: usize = 256;

/// The regressions that are fitted side by side.
pub const FITS: usize = 8;

/// A value for each of them.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(32))]
pub struct Fits(pub [f32; FITS]);

impl Fits {
    /// Adds `factor` times `other`.
    #[inline(always)]
    fn add(&mut self, factor: f32, other: Self) {
        let mut sums = self.0;
        for fit in 0..FITS {
            sums[fit] = other.0[fit].mul_add(factor, sums[fit]);
        }
        self.0 = sums;
    }
}

pub struct Predictor {
    pub gene: usize,
    /// One over its standard deviation.
    pub scale: f32,
    centre: f32,
    /// The cells with a count, in the order of their counts.
    cells: Vec<u16>,
    /// For each distinct count, ln(y + 1) and the number of its cells.
    runs: Vec<(f32, u32)>,
}

pub struct Predictors {
    /// In the order of the genes.
    pub all: Vec<Predictor>,
    log_sizes: Vec<f32>,
    /// Bands of rows of the correlation matrix, each as far as its diagonal block.
    bands: Vec<Vec<f32>>,
}

impl Predictor {
    /// `None` if it is the same in all cells.
    fn new(gene: usize, columns: &Columns) -> Option<Self> {
        let values = columns.combine(&[(gene, 1.0)]);
        let mean = |of: &dyn Fn(f64) -> f64| {
            values.iter().map(|&value| of(value.into())).sum::<f64>() / values.len() as f64
        };
        let centre = mean(&|value| value);
        let spread = mean(&|value| (value - centre).powi(2)).sqrt();
        let mut entries: Vec<usize> = columns.counts.span(gene).collect();
        entries.sort_by_key(|&entry| columns.logs[entry].to_bits());
        let runs = entries.chunk_by(|&a, &b| columns.logs[a] == columns.logs[b]);
        (spread > 1e-4).then(|| Self {
            gene,
            scale: spread.recip() as f32,
            centre: centre as f32,
            cells: entries.iter().map(|&entry| columns.counts.indices[entry] as u16).collect(),
            runs: runs.map(|run| (columns.logs[run[0]], run.len() as u32)).collect(),
        })
    }

    /// Each ln(y + 1) with its cells.
    #[inline(always)]
    fn runs(&self) -> impl Iterator<Item = (f32, &[u16])> {
        let mut rest = &self.cells[..];
        self.runs
            .iter()
            .map_while(move |&(log, cells)| Some((log, rest.split_off(..cells as usize)?)))
    }

    /// Writes its values in the cells from `first` on.
    fn fill(&self, columns: &Columns, first: usize, values: &mut [f32]) {
        values.iter_mut().zip(&columns.log_sizes[first..]).for_each(|(value, log)| *value = -log);
        let (span, cells) = (columns.counts.span(self.gene), columns.counts.line(self.gene).0);
        let skipped = cells.partition_point(|&cell| (cell as usize) < first);
        for (&cell, log) in cells.iter().zip(&columns.logs[span]).skip(skipped) {
            let Some(value) = values.get_mut(cell as usize - first) else { break };
            *value += log;
        }
        values.iter_mut().for_each(|value| *value = (*value - self.centre) * self.scale);
    }
}

impl Predictors {
    pub fn new(columns: &Columns, monitor: &dyn Monitor) -> Result<Self, Cancelled> {
        let cells = columns.sizes.len();
        let mean = |gene: usize| {
            let (at, counts) = columns.counts.line(gene);
            let rates =
                at.iter().zip(counts).map(|(&c, &y)| f64::from(y) / columns.sizes[c as usize]);
            (gene, rates.sum::<f64>() / cells as f64)
        };
        let mut genes: Vec<_> = (0..columns.counts.len()).into_par_iter().map(mean).collect();
        genes.retain(|gene| gene.1 >= LEAST_MEAN);
        genes.sort_by(|a, b| b.1.total_cmp(&a.1));
        genes.truncate(MAX_PREDICTORS);
        genes.sort_by_key(|gene| gene.0);
        let all: Vec<_> =
            genes.par_iter().filter_map(|gene| Predictor::new(gene.0, columns)).collect();

        let ends = |band: usize| (band * BAND, all.len().min((band + 1) * BAND));
        let empty = |(start, end)| vec![0.0; (end - start) * end];
        let mut bands: Vec<Vec<f32>> = (0..all.len().div_ceil(BAND)).map(ends).map(empty).collect();
        monitor.begin("correlating genes", cells as u64);
        for first in (0..cells).step_by(BAND) {
            let width = BAND.min(cells - first);
            let mut block = vec![0.0; all.len() * width];
            block
                .par_chunks_mut(width)
                .zip(&all)
                .for_each(|(row, of)| of.fill(columns, first, row));
            bands.par_iter_mut().with_max_len(1).enumerate().for_each(|(band, sums)| {
                let (start, end) = ends(band);
                let (own, lower) = (&block[start * width..end * width], &block[..end * width]);
                multiply(sums, Accum::Add, rows(own, width), rows(lower, width).transpose());
            });
            monitor.step(width as u64)?;
        }
        bands.iter_mut().flatten().for_each(|sum| *sum /= cells as f32);
        Ok(Self { all, log_sizes: columns.log_sizes.clone(), bands })
    }

    /// A predictor's correlations with all up to itself.
    pub fn correlations(&self, predictor: usize) -> &[f32] {
        let (band, row) = (predictor / BAND, predictor % BAND);
        &self.bands[band][row * self.all.len().min((band + 1) * BAND)..][..=predictor]
    }
}

/// Sets each chosen predictor's entry of `products` to its product with `residuals`, which sum to 0.
#[multiversion(targets = "simd")]
pub fn correlate(
    predictors: &Predictors,
    chosen: &[usize],
    residuals: &[Fits],
    products: &mut [Fits],
) {
    let mut shared = Fits::default();
    for (&log, &residual) in predictors.log_sizes.iter().zip(residuals) {
        shared.add(-log, residual);
    }
    for &at in chosen {
        let (predictor, mut total) = (&predictors.all[at], shared);
        for (log, cells) in predictor.runs() {
            // Separate sums keep the processor from waiting on each addition.
            let (mut sums, (fours, rest)) = ([Fits::default(); 4], cells.as_chunks::<4>());
            for four in fours {
                for k in 0..4 {
                    sums[k].add(1.0, residuals[usize::from(four[k])]);
                }
            }
            for &cell in rest {
                sums[0].add(1.0, residuals[usize::from(cell)]);
            }
            for sum in sums {
                total.add(log, sum);
            }
        }
        products[at] = Fits::default();
        products[at].add(predictor.scale, total);
    }
}

/// Sets each cell's entry of `sums` to the sum of these predictors times their coefficients.
#[multiversion(targets = "simd")]
pub fn combine(predictors: &Predictors, terms: &[(usize, Fits)], sums: &mut [Fits]) {
    let (mut constant, mut total) = (Fits::default(), Fits::default());
    for &(at, coefficient) in terms {
        let Predictor { scale, centre, .. } = predictors.all[at];
        constant.add(-scale * centre, coefficient);
        total.add(scale, coefficient);
    }
    for (sum, &log) in sums.iter_mut().zip(&predictors.log_sizes) {
        *sum = constant;
        sum.add(-log, total);
    }
    for &(at, coefficient) in terms {
        let predictor = &predictors.all[at];
        for (log, cells) in predictor.runs() {
            let mut term = Fits::default();
            term.add(log * predictor.scale, coefficient);
            for &cell in cells {
                sums[usize::from(cell)].add(1.0, term);
            }
        }
    }
}
