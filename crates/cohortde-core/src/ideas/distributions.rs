//! The samples' distributions in each of their forms, and the matrices of distances between them.

use std::ops::Range;

use super::counts::{self, Table};
use super::values::{self, Values};
use super::{Distance, density};
use crate::math::lanes::Singles;
use crate::nb::Distribution;

/// One sample's mass functions, gene after gene.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Masses {
    ends: Vec<usize>,
    masses: Vec<f32>,
}

impl Masses {
    /// Adds the next gene's masses on 0, 1, 2 and so on. They need a positive sum, and are rescaled
    /// to sum to 1.
    pub fn push(&mut self, masses: &[f32]) {
        self.masses.extend_from_slice(masses);
        self.ends.push(self.masses.len());
    }

    /// Appends the masses of the same sample over the next genes.
    pub fn append(&mut self, next: Self) {
        (0..next.ends.len()).for_each(|gene| self.push(next.gene(gene)));
    }

    fn gene(&self, gene: usize) -> &[f32] {
        &self.masses[gene.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[gene]]
    }
}

/// The distribution of each gene in each sample. Samples are in the order of a design's rows, and
/// all hold the same genes.
#[derive(Clone, Debug, PartialEq)]
pub enum Distributions {
    /// Per sample and gene, a fitted model. A pair is cut at the larger of its 97.5% quantiles.
    Fitted(Vec<Vec<Distribution>>),
    /// Per sample, explicit mass functions. The shorter of a pair is padded with zeros.
    Masses(Vec<Masses>),
    /// Per sample, the cells' own values.
    Values(Vec<Values>),
}

impl Distributions {
    /// The numbers of samples and of genes.
    pub fn shape(&self) -> (usize, usize) {
        match self {
            Self::Fitted(samples) => (samples.len(), samples.first().map_or(0, Vec::len)),
            Self::Masses(samples) => (samples.len(), samples.first().map_or(0, |of| of.ends.len())),
            Self::Values(samples) => (samples.len(), samples.first().map_or(0, Values::genes)),
        }
    }

    /// Calls `visit` with the square matrix of each of at most 16 genes, which it may overwrite.
    pub(super) fn for_each_matrix(
        &self,
        genes: Range<usize>,
        distance: Distance,
        mut visit: impl FnMut(&mut [f32]),
    ) {
        let n = self.shape().0;
        let (mut table, mut matrix) = (Table::default(), vec![0.0; n * n]);
        let sorted: Vec<Vec<Singles>> = match self {
            Self::Values(samples) => samples.iter().map(|of| of.sorted(genes.start)).collect(),
            _ => Vec::new(),
        };
        let mut areas = Vec::new();
        if distance == Distance::Wasserstein {
            for (rank, a) in sorted.iter().enumerate() {
                areas.extend(sorted[..rank].iter().map(|b| values::wasserstein(a, b)));
            }
        }
        for (lane, gene) in genes.enumerate() {
            match (self, distance) {
                (Self::Fitted(samples), _) => {
                    let fits: Vec<Distribution> = samples.iter().map(|of| of[gene]).collect();
                    counts::tabulate(&fits, &mut table);
                    counts::distances(&mut table, distance, &mut matrix);
                }
                (Self::Masses(samples), _) => {
                    table.set_explicit(&samples.iter().map(|of| of.gene(gene)).collect::<Vec<_>>());
                    counts::distances(&mut table, distance, &mut matrix);
                }
                (Self::Values(_), Distance::Wasserstein) => {
                    matrix.fill(0.0);
                    for ((a, b), area) in pairs(n).zip(&areas) {
                        (matrix[a * n + b], matrix[b * n + a]) = (area[lane], area[lane]);
                    }
                }
                (Self::Values(_), Distance::JensenShannon) => {
                    let own = |sample: &Vec<Singles>| sample.iter().map(|of| of[lane]).collect();
                    density::distances(&sorted.iter().map(own).collect::<Vec<_>>(), &mut matrix);
                }
            }
            visit(&mut matrix);
        }
    }
}

/// Each two of `samples` samples, in the order in which distances are kept.
///
/// ```
/// assert!(cohortde_core::ideas::pairs(3).eq([(0, 1), (0, 2), (1, 2)]));
/// ```
pub fn pairs(samples: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..samples).flat_map(|second| (0..second).map(move |first| (first, second)))
}
