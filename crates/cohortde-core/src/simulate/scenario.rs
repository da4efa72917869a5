//! The designs, their sizes, and what may be changed about them.

use super::genes::LINEAGES;

/// Past these a simulation is refused.
const MAX_DONORS: usize = 10_000;
const MAX_GENES: usize = 100_000;
const MAX_CELLS: usize = 20_000_000;
/// A mean count per cell, which leaves the counts well within what a cell may have.
const MAX_LEVEL: f64 = 10_000.0;
/// With more, the cell types' own changes would need more genes than there are.
const MAX_CHANGED: f64 = 0.4;

/// A design.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scenario {
    /// Six cell types whose donors differ, partly in the same way in every cell type. Genes change
    /// in mean or in dispersion, along a tree.
    #[default]
    Cohort,
    /// One cell type, in which each donor has its own zero-inflated negative binomial distribution
    /// (Zhang et al. 2022).
    Ideas,
    /// Six cell types without differences between donors, and small changes in mean along a tree
    /// (Xu et al. 2025).
    Scdetect,
}

/// What to simulate. An option that is `None` takes the design's own value.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    /// The design.
    pub scenario: Scenario,
    /// The donors in each group.
    pub donors: Option<usize>,
    /// The mean number of cells in a sample, over all cell types.
    pub cells: Option<usize>,
    /// The number of genes.
    pub genes: Option<usize>,
    /// The share of each cell type's genes that change; 0 for none.
    pub changed: Option<f64>,
    /// Each donor gives a control sample and a case sample.
    pub paired: bool,
    /// Each gene's typical count per cell, in place of log-normal draws. Without `genes` there is
    /// one gene for each; with it, they are drawn from these.
    pub levels: Option<Vec<f64>>,
    /// The seed of every draw.
    pub seed: u64,
}

/// An option is out of range.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(String);

/// A design with its options applied. Spreads are standard deviations of natural logs.
#[derive(Clone, Debug)]
pub(super) struct Settings {
    pub scenario: Scenario,
    /// Controls and cases.
    pub donors: [usize; 2],
    pub paired: bool,
    pub cells: usize,
    /// Each cell type's name and share of the cells.
    pub cell_types: &'static [(&'static str, f64)],
    pub genes: usize,
    pub changed: f64,
    pub seed: u64,
    /// The mean and the spread of a gene's count per cell.
    pub level: (f64, f64),
    /// The spread of the numbers of cells, between samples and again between cell types.
    pub unevenness: f64,
    /// The spread of depth between samples, and between a sample's cells.
    pub sample_depth: f64,
    pub cell_depth: f64,
}

impl Settings {
    pub fn new(options: &Options) -> Result<Self, Invalid> {
        let own = Self::of(options.scenario);
        let donors = options.donors.or(options.paired.then_some(own.donors[0]));
        let settings = Self {
            donors: donors.map_or(own.donors, |donors| [donors; 2]),
            paired: options.paired,
            cells: options.cells.unwrap_or(own.cells),
            genes: options.genes.or(options.levels.as_ref().map(Vec::len)).unwrap_or(own.genes),
            changed: options.changed.unwrap_or(own.changed),
            seed: options.seed,
            ..own
        };
        let Self { donors: [controls, cases], cells, genes, changed, .. } = settings;
        let usable = |levels: &Vec<f64>| {
            !levels.is_empty() && levels.iter().all(|level| (0.0..=MAX_LEVEL).contains(level))
        };
        let all_cells = cells.saturating_mul(controls.saturating_add(cases));
        Err(Invalid(if !(1..=MAX_DONORS).contains(&cases) {
            format!("--donors must be from 1 to {MAX_DONORS}")
        } else if !(1..=MAX_CELLS).contains(&all_cells) {
            format!("--cells must be at least 1, and make at most {MAX_CELLS} over all samples")
        } else if !options.levels.as_ref().is_none_or(usable) {
            format!("--levels must give every gene a mean count per cell from 0 to {MAX_LEVEL}")
        } else if !(1..=MAX_GENES).contains(&genes) {
            format!("--genes must be from 1 to {MAX_GENES}")
        } else if !(0.0..=MAX_CHANGED).contains(&changed) {
            format!("--changed must be from 0 to {MAX_CHANGED}")
        } else {
            return Ok(settings);
        }))
    }

    fn of(scenario: Scenario) -> Self {
        let cohort = Self {
            scenario,
            donors: [12, 12],
            paired: false,
            cells: 1000,
            cell_types: &LINEAGES,
            genes: 2000,
            changed: 0.1,
            seed: 0,
            level: (-0.5, 1.3),
            unevenness: 0.35,
            sample_depth: 0.2,
            cell_depth: 0.4,
        };
        let even = Self { unevenness: 0.0, sample_depth: 0.0, ..cohort };
        match scenario {
            Scenario::Cohort => cohort,
            Scenario::Ideas => Self {
                donors: [10, 13],
                cells: 360,
                cell_types: &[("L2/3", 1.0)],
                genes: 8000,
                changed: 0.25,
                level: (0.3, 0.9),
                cell_depth: 0.0,
                ..even
            },
            Scenario::Scdetect => Self {
                donors: [20, 20],
                cells: 5000,
                genes: 13_653,
                changed: 0.2,
                level: (-2.8, 1.5),
                ..even
            },
        }
    }
}
