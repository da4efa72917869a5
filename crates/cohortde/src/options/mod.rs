//! The options of an analysis, and their defaults. Every interface takes these names.

mod check;

use std::path::PathBuf;

use cohortde_core::tree::DEFAULT_CUTOFF;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

macro_rules! choice {
    ($(#[$doc:meta])* $name:ident { $($variants:tt)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        #[derive(strum::Display, strum::EnumString, strum::VariantNames)]
        #[serde(rename_all = "lowercase")]
        #[strum(serialize_all = "lowercase")]
        pub enum $name { $($variants)* }
    };
}
pub(crate) use choice;

choice! {
    /// The statistical method.
    Method {
        /// Tests of the mean and of the dispersion, shared across cell types.
        #[default]
        Joint,
        /// Compares the samples' whole distributions (Zhang et al. 2022).
        Ideas,
        /// Shares evidence on the mean along a tree of cell types (Xu et al. 2025).
        Scdetect,
        /// DESeq2's model on summed counts (Love et al. 2014).
        Deseq2,
    }
}

choice! {
    /// How `ideas` estimates a sample's distribution.
    Fit {
        /// Negative binomial regression.
        #[default]
        Nb,
        /// Zero-inflated negative binomial regression.
        Zinb,
        /// The log counts themselves, adjusted by least squares.
        Kde,
        /// Denoised by a deep count autoencoder.
        Dca,
        /// Denoised by SAVER.
        Saver,
    }
}

choice! {
    /// The distance between two samples' distributions.
    Distance {
        /// The area between their distribution functions.
        #[default]
        Wasserstein,
        /// The Jensen-Shannon divergence.
        Jsd,
    }
}

choice! {
    /// The test of the distances.
    DistanceTest {
        /// A pseudo-F statistic against permutations.
        #[default]
        Permanova,
        /// Kernel regression, as in MiRKAT.
        Kernel,
    }
}

/// Some labels of one column.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Selection {
    /// The column.
    pub column: String,
    /// Each is a label, or several joined by commas. A label may itself hold commas.
    pub values: Vec<String>,
}

impl std::str::FromStr for Selection {
    type Err = Error;

    /// Reads `COLUMN=A,B`.
    fn from_str(text: &str) -> Result<Self> {
        let Some((column, values)) = text.split_once('=') else {
            return Err(Error::Options(format!("write '{text}' as COLUMN=A,B")));
        };
        Ok(Self { column: column.trim().into(), values: vec![values.into()] })
    }
}

impl std::fmt::Display for Selection {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}={}", self.column, self.values.join(","))
    }
}

/// What to analyse and how. An option that is empty takes its default, which the method of the
/// same name gives. One that does not apply to the chosen method is an error.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The columns that together name the unit of replication.
    pub sample: Vec<String>,
    /// The column of donors, where a donor gives several samples.
    pub donor: Option<String>,
    /// The column of cell types. Without it, all cells are one type.
    pub cell_type: Option<String>,
    /// The matrix to read; `raw` is `.raw.X`.
    pub layer: Option<String>,
    /// The column of each cell's depth, in place of its total count.
    pub depth: Option<String>,
    /// Use only the cells with these labels.
    pub keep: Vec<Selection>,
    /// Leave out the cells with these labels.
    pub drop: Vec<Selection>,
    /// A table of further columns, keyed by sample.
    pub samples: Option<PathBuf>,
    /// A table of further columns, keyed by cell name.
    pub cells: Option<PathBuf>,
    /// The column of the gene table that holds symbols.
    pub gene_names: Option<String>,

    /// The variable of interest.
    pub test: Option<String>,
    /// Baselines: a level of the tested variable, or `COLUMN=LEVEL` for any factor.
    pub reference: Vec<String>,
    /// Sample-level covariates.
    pub adjust: Vec<String>,
    /// A formula, in place of `test` and `adjust`.
    pub design: Option<String>,
    /// The comparisons to make, such as `group: B vs A`.
    pub contrast: Vec<String>,
    /// Numeric columns to read as labels.
    pub categorical: Vec<String>,

    /// The statistical method.
    pub method: Method,
    /// The fewest cells with which a sample counts in a cell type.
    pub min_cells: Option<usize>,
    /// The false discovery rate.
    pub fdr: Option<f64>,
    /// The seed of every random choice.
    pub seed: Option<u64>,
    /// The number of threads; all cores by default.
    pub threads: Option<usize>,
    /// Genes, by identifier or symbol, that the report plots per sample beside the top ones.
    pub plot_genes: Vec<String>,

    /// `ideas`: how a sample's distribution is estimated.
    pub fit: Option<Fit>,
    /// `ideas` with `dca` or `saver`: the layers that hold its parameters, in place of training.
    /// They are the mean, dispersion and dropout, or SAVER's estimate.
    pub denoised: Vec<String>,
    /// `ideas`: the distance between two distributions.
    pub distance: Option<Distance>,
    /// `ideas`: the test of the distances.
    pub distance_test: Option<DistanceTest>,
    /// `ideas`: the most permutations that a gene gets.
    pub permutations: Option<usize>,
    /// `ideas`: draw the tested variable given the covariates, in place of permuting it.
    pub resample: bool,
    /// `ideas`: test the genes that are non-zero in more than this share of a cell type's cells.
    pub min_detected: Option<f64>,
    /// `ideas`: cell-level covariates.
    pub cell_adjust: Vec<String>,
    /// `ideas`: keep the distance matrices, and write them with the results.
    pub save_distances: bool,

    /// `joint` and `scdetect`: `full`, `single`, or a Newick file.
    pub tree: Option<String>,
    /// `joint` and `scdetect`: the tree is learned from genes whose statistic passes this.
    pub tree_cutoff: Option<f64>,
}

impl Options {
    /// 5 by default.
    pub fn min_cells(&self) -> usize {
        self.min_cells.unwrap_or(5)
    }

    /// 0.05 by default.
    pub fn fdr(&self) -> f64 {
        self.fdr.unwrap_or(0.05)
    }

    /// 1 by default.
    pub fn seed(&self) -> u64 {
        self.seed.unwrap_or(1)
    }

    /// 99,999 by default.
    pub fn permutations(&self) -> usize {
        self.permutations.unwrap_or(99_999)
    }

    /// 0.2 by default.
    pub fn min_detected(&self) -> f64 {
        self.min_detected.unwrap_or(0.2)
    }

    /// `full` by default.
    pub fn tree(&self) -> &str {
        self.tree.as_deref().unwrap_or("full")
    }

    /// 2.58 by default.
    pub fn tree_cutoff(&self) -> f64 {
        self.tree_cutoff.unwrap_or(DEFAULT_CUTOFF)
    }

    /// The columns that name a sample: those given, or else the donor and the `conditions` that
    /// tell a donor's samples apart. There are none without either.
    pub(crate) fn sample_columns(&self, conditions: &[String]) -> Vec<String> {
        match (&self.sample[..], &self.donor) {
            ([], Some(donor)) => [std::slice::from_ref(donor), conditions].concat(),
            (given, _) => given.to_vec(),
        }
    }

    /// These options with each default that applies written out.
    pub(crate) fn with_defaults(&self) -> Self {
        let mut all = self.clone();
        (all.fdr, all.seed) = (Some(self.fdr()), Some(self.seed()));
        all.min_cells = Some(self.min_cells());
        match self.method {
            Method::Deseq2 => {}
            Method::Joint | Method::Scdetect => {
                all.tree = Some(self.tree().into());
                all.tree_cutoff = (self.tree() == "full").then(|| self.tree_cutoff());
            }
            Method::Ideas => {
                all.fit.get_or_insert_default();
                all.distance.get_or_insert_default();
                all.distance_test.get_or_insert_default();
                all.permutations = Some(self.permutations());
                all.min_detected = Some(self.min_detected());
            }
        }
        all
    }
}
