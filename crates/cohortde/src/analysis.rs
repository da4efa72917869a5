//! The results of a run.

use std::collections::BTreeMap;

use cohortde_core::status::Status;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::{Cohort, Log, Options};

/// One column of [`Tests`], with a value per gene.
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    /// NaN is missing.
    Numbers(Vec<f64>),
    /// Words from a fixed set.
    Words(Vec<Option<&'static str>>),
}

impl Values {
    /// Named columns of numbers.
    pub(crate) fn columns(
        all: impl IntoIterator<Item = (&'static str, Vec<f64>)>,
    ) -> Vec<(&'static str, Self)> {
        all.into_iter().map(|(name, values)| (name, Self::Numbers(values))).collect()
    }
}

/// What is said of a gene. The direction is that of the mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Call {
    None,
    Up,
    Down,
    Dispersion,
    UpBoth,
    DownBoth,
    /// It is called, without a direction.
    Differs,
}

/// One contrast in one cell type: a row of the results per gene.
#[derive(Clone, Debug, Default)]
pub struct Tests {
    /// A position in [`Cohort::contrasts`].
    pub contrast: usize,
    /// A position in [`Cohort::cell_types`].
    pub cell_type: usize,
    /// Whether each gene has a test, or why not.
    pub status: Vec<Status>,
    /// Whether each gene is called.
    pub significant: Vec<bool>,
    /// Some of [`Analysis::columns`] by name. The others are missing throughout.
    pub columns: Vec<(&'static str, Values)>,
    /// What the method estimated for the cell type as a whole, such as `pi0`.
    pub details: Map<String, Value>,
}

impl Tests {
    /// The rows of a contrast that a cell type cannot test, for this reason.
    pub(crate) fn impossible(
        [contrast, cell_type]: [usize; 2],
        status: Status,
        genes: usize,
    ) -> Self {
        let (status, significant) = (vec![status; genes], vec![false; genes]);
        Self { contrast, cell_type, status, significant, ..Self::default() }
    }

    /// The number of genes without a test, by reason.
    pub(crate) fn untested(&self) -> BTreeMap<Status, usize> {
        let mut genes = BTreeMap::new();
        for &status in self.status.iter().filter(|&&status| status != Status::Ok) {
            *genes.entry(status).or_insert(0) += 1;
        }
        genes
    }

    /// Each gene's call.
    pub(crate) fn calls(&self) -> impl Iterator<Item = Call> {
        let effects = self.numbers("log2FoldChangeShrunk").or(self.numbers("log2FoldChange"));
        let changes = self.words("change");
        self.significant.iter().enumerate().map(move |(gene, significant)| {
            let effect = effects.map_or(f64::NAN, |all| all[gene]);
            match changes.and_then(|all| all[gene]) {
                _ if !significant => Call::None,
                Some("dispersion") => Call::Dispersion,
                Some("both") if effect > 0.0 => Call::UpBoth,
                Some("both") if effect < 0.0 => Call::DownBoth,
                _ if effect > 0.0 => Call::Up,
                _ if effect < 0.0 => Call::Down,
                _ => Call::Differs,
            }
        })
    }

    /// A column by name.
    pub fn values(&self, name: &str) -> Option<&Values> {
        self.columns.iter().find(|column| column.0 == name).map(|column| &column.1)
    }

    /// A column of numbers by name.
    pub fn numbers(&self, name: &str) -> Option<&[f64]> {
        if let Values::Numbers(numbers) = self.values(name)? { Some(numbers) } else { None }
    }

    /// A column of words by name.
    pub fn words(&self, name: &str) -> Option<&[Option<&'static str>]> {
        if let Values::Words(words) = self.values(name)? { Some(words) } else { None }
    }
}

/// The distances that `ideas` found between one cell type's samples.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Distances {
    /// A position in [`Cohort::cell_types`].
    pub cell_type: usize,
    /// Positions in [`Cohort::genes`].
    pub genes: Vec<usize>,
    /// Gene by gene, the distance between the cell type's samples 0 and 1, 0 and 2, 1 and 2, 0 and
    /// 3, and so on.
    pub values: Vec<f32>,
}

/// The outcome of one [`Tests`] in numbers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    /// The contrast's name.
    pub contrast: String,
    /// The cell type's label.
    pub cell_type: String,
    /// Its samples.
    pub samples: usize,
    /// Its cells; 0 for a table of summed counts.
    pub cells: usize,
    /// The genes that have a test.
    pub tested: usize,
    /// The genes that are called.
    pub significant: usize,
    /// The called genes whose mean is higher on the contrast's first side.
    pub up: usize,
    /// The called genes whose mean is lower there.
    pub down: usize,
    /// The called genes that changed in dispersion alone.
    pub dispersion: usize,
}

/// What a run found, and how.
#[derive(Clone, Debug)]
pub struct Analysis {
    /// The names of the inputs.
    pub inputs: Vec<String>,
    /// The options, with the defaults written out.
    pub options: Options,
    /// The genes, samples, designs and summaries.
    pub cohort: Cohort,
    /// The method's columns, in the table's order.
    pub columns: &'static [&'static str],
    /// By contrast, then by cell type, including those that could not be tested.
    pub tests: Vec<Tests>,
    /// Per contrast, what the method learned across cell types, such as the `tree`.
    pub sharing: Vec<Map<String, Value>>,
    /// By cell type, with `save_distances`.
    pub distances: Vec<Distances>,
    /// What was decided and what was left out.
    pub log: Log,
}

impl Analysis {
    /// Counts the genes of one of [`Self::tests`].
    pub fn tally(&self, tests: &Tests) -> Tally {
        let cell_type = &self.cohort.cell_types[tests.cell_type];
        let mut tally = Tally {
            contrast: self.cohort.contrasts[tests.contrast].name.clone(),
            cell_type: cell_type.name.clone(),
            samples: cell_type.samples.len(),
            cells: cell_type.summaries.iter().map(|summary| summary.depths.len()).sum(),
            tested: tests.status.iter().filter(|&&status| status == Status::Ok).count(),
            ..Tally::default()
        };
        for call in tests.calls().filter(|&call| call != Call::None) {
            tally.significant += 1;
            match call {
                Call::Up | Call::UpBoth => tally.up += 1,
                Call::Down | Call::DownBoth => tally.down += 1,
                Call::Dispersion => tally.dispersion += 1,
                Call::None | Call::Differs => {}
            }
        }
        tally
    }
}
