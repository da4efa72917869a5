//! What stands in for the tested variable where the hypothesis holds.

use rand::RngExt;

use super::draws::Draws;
use super::regression::Response;
use super::{Options, Statistic};
use crate::design::Design;
use crate::linalg::{GroupedSpan, Mat, Span, dot, from_columns};
use crate::permute::Scheme;
use crate::random::{Generator, stream};

/// Relabellings come in rounds of this many, counting the observed one in the first.
pub const ROUND: usize = 1000;

/// The source of one design's relabellings.
#[derive(Clone, Debug)]
pub struct Null {
    statistic: Statistic,
    seed: u64,
    /// The most relabellings to draw.
    pub limit: usize,
    pub nuisance: GroupedSpan,
    scheme: Scheme,
    /// The rows that move: the tested variable, or its residuals.
    labels: Mat<f64>,
    /// Each row's chance of the second level, where the labels are drawn instead of moved.
    chances: Option<Vec<f64>>,
    /// The vectors of the labels as they were observed.
    pub observed: Vec<f64>,
}

impl Null {
    /// `response` is needed by all but plain PERMANOVA.
    pub fn new(design: &Design, response: Option<&Response>, options: &Options) -> Self {
        // A draw of fitted value plus permuted residual spans, with the covariates, what the
        // permuted residual does.
        let labels = response.map_or_else(
            || design.tested(),
            |response| from_columns(design.len(), std::slice::from_ref(&response.residuals)),
        );
        let resampled = response.filter(|_| options.statistic == Statistic::Resampled);
        let chances = resampled.filter(|of| of.is_logistic).map(|of| of.fitted.clone());
        let labels = if chances.is_some() { design.tested() } else { labels };
        let mut null = Self {
            statistic: options.statistic,
            seed: options.seed,
            limit: options.permutations,
            nuisance: design.nuisance_span(),
            scheme: Scheme::new(design, &labels),
            labels,
            chances,
            observed: Vec::new(),
        };
        null.observed = null.moved(&(0..design.len()).collect::<Vec<_>>());
        null
    }

    pub fn samples(&self) -> usize {
        self.labels.nrows()
    }

    pub fn freedom(&self) -> usize {
        self.labels.ncols()
    }

    /// The number of distinct relabellings, if the limit allows listing them all.
    pub fn listed(&self) -> Option<usize> {
        let count = self.scheme.count();
        (self.chances.is_none() && count <= self.limit as f64 + 1.0).then_some(count as usize)
    }

    /// The vectors of every distinct relabelling.
    pub fn all(&self) -> impl Iterator<Item = Vec<f64>> {
        self.scheme.all().map(|sources| self.moved(&sources))
    }

    /// The number of rounds of random relabellings.
    pub fn rounds(&self) -> usize {
        (self.limit + 1).div_ceil(ROUND)
    }

    /// The vectors of one round's random relabellings.
    pub fn random(&self, round: usize) -> impl Iterator<Item = Vec<f64>> {
        let mut generator = stream(self.seed, &[round as u64]);
        let numbers = (round * ROUND).max(1)..((round + 1) * ROUND).min(self.limit + 1);
        numbers.map(move |_| match &self.chances {
            Some(chances) => self.resampled(chances, &mut generator),
            None => self.moved(&self.scheme.draw(&mut generator)),
        })
    }

    pub fn pack(&self, vectors: impl Iterator<Item = Vec<f64>>) -> Draws {
        Draws::new(self.samples(), self.freedom(), vectors)
    }

    /// Whether these vectors give every gene its observed statistic, as swapping two groups of
    /// equal size does.
    pub fn ties(&self, vectors: &[f64]) -> bool {
        let overlap = |a: &[f64], b: &[f64]| -> f64 {
            let with_all = |a| b.chunks(self.samples()).map(move |b| dot(a, b).powi(2));
            a.chunks(self.samples()).flat_map(with_all).sum()
        };
        let own = overlap(&self.observed, &self.observed);
        own + overlap(vectors, vectors) - 2.0 * overlap(&self.observed, vectors) < 1e-9 * own
    }

    fn moved(&self, sources: &[usize]) -> Vec<f64> {
        let column =
            |k: usize| sources.iter().map(|&row| self.labels[(row, k)]).collect::<Vec<_>>();
        match self.statistic {
            Statistic::Kernel => column(0),
            _ => self.directions((0..self.freedom()).map(column)),
        }
    }

    fn resampled(&self, chances: &[f64], generator: &mut Generator) -> Vec<f64> {
        // Labels that the covariates determine could not have been tested, so they are redrawn.
        loop {
            let labels =
                chances.iter().map(|&chance| f64::from(generator.random::<f64>() < chance));
            let vector = self.directions(std::iter::once(labels.collect()));
            if vector.iter().any(|&entry| entry != 0.0) {
                return vector;
            }
        }
    }

    /// Orthonormal vectors for what the columns add to the covariates, and zeros for the rest.
    fn directions(&self, columns: impl Iterator<Item = Vec<f64>>) -> Vec<f64> {
        let mut span = Span::default();
        for residual in columns.filter_map(|column| self.nuisance.news(&column)) {
            span.push(&residual);
        }
        let mut vectors = span.basis().concat();
        vectors.resize(self.samples() * self.freedom(), 0.0);
        vectors
    }
}
