//! Cohorts with a known truth: the designs of the IDEAS and scDETECT papers, and one with the
//! differences between donors that real studies have.
//!
//! Every draw comes from a stream named after its gene, donor, sample or cell, so any run of cells
//! can be made alone, in any order, and a cohort never has to be held whole.
//!
//! ```
//! use cohortde_core::simulate::{Change, Options, Simulation};
//! let options = Options { genes: Some(50), changed: Some(0.0), ..Options::default() };
//! let simulation = Simulation::new(&options)?;
//! let summaries = simulation.summaries(0, Default::default())?;
//! assert_eq!(summaries.len(), simulation.design().len());
//! assert_eq!(simulation.change(0, 7), Change::None);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod counts;
mod genes;
mod scenario;
#[cfg(test)]
mod tests;

use std::ops::Range;

use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;

use self::genes::Gene;
use self::scenario::Settings;
pub use self::scenario::{Invalid, Options, Scenario};
use crate::cells::{Block, Patch};
use crate::design::{Design, Donors};
use crate::random::{Generator, stream};
use crate::summary::{Summary, TooManyCounts, Wanted};

/// How a gene differs in cases from controls, in one cell type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    /// It does not.
    None,
    /// Its mean does, by this natural log.
    Mean(f64),
    /// Its spread from cell to cell does, by this natural log: of the variance for
    /// [`Scenario::Ideas`], and otherwise of the overdispersion.
    Dispersion(f64),
}

/// One donor under one condition.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    /// Numbered from 0.
    pub donor: usize,
    /// Whether it is a case and not a control.
    pub is_case: bool,
    /// The donor's age in whole years.
    pub age: f64,
    /// The donor's sex.
    pub is_male: bool,
    /// Its number of cells of each type, which is at least 1.
    pub cells: Vec<usize>,
    /// The log of its typical depth, relative to other samples.
    log_depth: f64,
}

/// A cohort whose cells are drawn on demand.
#[derive(Clone, Debug)]
pub struct Simulation {
    settings: Settings,
    samples: Vec<Sample>,
    genes: Vec<Gene>,
}

/// What a random stream belongs to.
#[derive(Clone, Copy)]
enum Owner {
    Gene,
    Changes,
    Donor,
    Sample,
    DonorEffects,
    SampleEffects,
    Cell,
}

impl Settings {
    fn stream(&self, owner: Owner, [a, b, c]: [usize; 3]) -> Generator {
        stream(self.seed, &[owner as u64, a as u64, b as u64, c as u64])
    }
}

fn normal(random: &mut Generator) -> f64 {
    random.sample(StandardNormal)
}

impl Simulation {
    /// Draws the samples and the genes.
    pub fn new(options: &Options) -> Result<Self, Invalid> {
        let settings = Settings::new(options)?;
        let [controls, cases] = settings.donors;
        let sample = |index: usize| {
            let is_case = index >= controls;
            let donor = if settings.paired && is_case { index - controls } else { index };
            let age = settings.stream(Owner::Donor, [donor, 0, 0]).random_range(25..=75);
            let random = &mut settings.stream(Owner::Sample, [index, 0, 0]);
            // Samples differ in their number of cells, and again in each cell type's share.
            let (spread, yield_) = (settings.unevenness, normal(random));
            let cells = |&(_, share): &(&str, f64)| {
                let factor = (spread * (yield_ + normal(random) - spread)).exp();
                (settings.cells as f64 * share * factor).round().max(1.0) as usize
            };
            let cells = settings.cell_types.iter().map(cells).collect();
            let log_depth = settings.sample_depth * normal(random);
            Sample {
                donor,
                is_case,
                age: f64::from(age),
                is_male: donor % 2 == 1,
                cells,
                log_depth,
            }
        };
        let samples = (0..controls + cases).map(sample).collect();
        let genes = genes::draw(&settings, options.levels.as_deref());
        Ok(Self { settings, samples, genes })
    }

    /// The controls, and then the cases.
    pub fn samples(&self) -> &[Sample] {
        &self.samples
    }

    /// The names of the cell types.
    pub fn cell_types(&self) -> Vec<&'static str> {
        self.settings.cell_types.iter().map(|&(name, _)| name).collect()
    }

    /// The number of genes.
    pub fn genes(&self) -> usize {
        self.genes.len()
    }

    /// The truth.
    pub fn change(&self, cell_type: usize, gene: usize) -> Change {
        self.genes[gene].changes[cell_type]
    }

    /// Some of one sample's cells of one type.
    pub fn cells(&self, sample: usize, cell_type: usize, cells: Range<usize>) -> Block {
        let profile = genes::profile(self, sample, cell_type);
        let (mut block, mut scratch) = (Block::default(), counts::Scratch::default());
        for cell in cells {
            let random = &mut self.settings.stream(Owner::Cell, [sample, cell_type, cell]);
            let depth = self.samples[sample].log_depth + self.settings.cell_depth * normal(random);
            counts::draw(&profile, depth, random, &mut scratch, &mut block);
        }
        block
    }

    /// Each sample's summary in one cell type, without the cells that have no counts.
    pub fn summaries(
        &self,
        cell_type: usize,
        wanted: Wanted,
    ) -> Result<Vec<Summary>, TooManyCounts> {
        let summary = |(index, sample): (usize, &Sample)| {
            let mut counts = self.cells(index, cell_type, 0..sample.cells[cell_type]);
            counts.offsets.dedup();
            let depth = |(_, values): (_, &[f32])| values.iter().copied().map(f64::from).sum();
            let depths: Vec<f64> = counts.lines().map(depth).collect();
            Summary::of(Patch { counts: &counts, genes: self.genes(), depths: &depths }, wanted)
        };
        self.samples.par_iter().enumerate().map(summary).collect()
    }

    /// Cases against controls in any cell type: within donors if paired, else given age and sex.
    pub fn design(&self) -> Design {
        let column = |of: fn(&Sample) -> f64| self.samples.iter().map(of).collect::<Vec<_>>();
        let cases = column(|sample| f64::from(sample.is_case));
        if !self.settings.paired {
            return Design::simple(&[column(|s| s.age), column(|s| f64::from(s.is_male))], &cases);
        }
        let strata: Vec<usize> = self.samples.iter().map(|sample| sample.donor).collect();
        Design { donors: Donors::Within(strata.clone()), strata, ..Design::simple(&[], &cases) }
    }
}
