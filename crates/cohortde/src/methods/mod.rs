//! Runs the chosen method on a cohort. Each file here turns the core's results into columns.

mod deseq2;
mod ideas;
mod joint;
mod scdetect;
mod tree;

use cohortde_core::summary::Wanted;
pub(crate) use ideas::later;
use serde_json::{Map, Value};

use crate::cohort::Cohort;
use crate::gather::Cells;
use crate::study::Study;
use crate::{Distances, Method, Monitor, Options, Result, Tests};

/// What a method works with.
pub(crate) struct Job<'a> {
    pub options: &'a Options,
    pub cohort: &'a Cohort,
    pub monitor: &'a dyn Monitor,
    /// The columns of `--cell-adjust`, factors as indicators, each with a value per row of the cells.
    pub cell_covariates: &'a [Vec<f64>],
    pub study: &'a Study<'a>,
}

impl Job<'_> {
    /// The counts, for another pass with [`Cells::map`]. `option` is what needs them, as the user
    /// wrote it.
    pub fn cells(&self, option: &str) -> Result<&Cells<'_>> {
        self.study.cells(option)
    }
}

/// What a method found.
#[derive(Default)]
pub(crate) struct Findings {
    /// One for each of [`Cohort::testable`], in any order.
    pub tests: Vec<Tests>,
    /// Per contrast, what it learned across cell types, for `run.json`; or empty.
    pub sharing: Vec<Map<String, Value>>,
    /// What the user should know, a sentence each.
    pub notes: Vec<String>,
    /// The distances between samples, if asked for.
    pub distances: Vec<Distances>,
}

/// A method, as the pipeline sees it.
pub(crate) struct Recipe {
    /// Its columns between `significant` and the end of the table, in order.
    pub columns: &'static [&'static str],
    /// What it needs of the summaries.
    pub wanted: fn(&Options) -> Wanted,
    /// Refuses the options and designs that it cannot honour, before any cell is read.
    pub check: fn(&Options, &Cohort) -> Result<()>,
    pub run: fn(&Job) -> Result<Findings>,
}

impl Method {
    pub(crate) fn recipe(self) -> Recipe {
        match self {
            Self::Joint => joint::RECIPE,
            Self::Ideas => ideas::RECIPE,
            Self::Scdetect => scdetect::RECIPE,
            Self::Deseq2 => deseq2::RECIPE,
        }
    }
}
