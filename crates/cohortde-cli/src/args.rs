//! The flags, in groups. Each field has the name of the option that it sets.

use std::path::PathBuf;
use std::str::FromStr;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use cohortde::{Distance, DistanceTest, Error, Fit, Method, Options, Result, Selection};
use serde::Serialize;
use strum::VariantNames;

/// The options that some groups of flags set.
pub(crate) fn options(flags: &impl Serialize) -> Result<Options> {
    let options = serde_json::to_value(flags).and_then(serde_json::from_value);
    options.map_err(|error| Error::Options(error.to_string()))
}

pub(crate) fn choice<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse())
}

/// JSON has no NaN or infinity, so they must not get as far as [`options`].
fn finite(text: &str) -> std::result::Result<f64, &'static str> {
    text.parse().ok().filter(|number: &f64| number.is_finite()).ok_or("not a number")
}

pub(crate) fn with_default(help: &str, default: impl std::fmt::Display) -> String {
    format!("{help} [default: {default}]")
}

#[derive(Args, Serialize)]
#[command(next_help_heading = "Cells")]
pub(crate) struct Cells {
    /// The unit of replication; A,B combines columns
    #[arg(long, value_name = "COL", value_delimiter = ',')]
    sample: Vec<String>,
    /// The donor, where a donor gives several samples
    #[arg(long, value_name = "COL")]
    donor: Option<String>,
    /// The cell type; without it, all cells are one type
    #[arg(long, value_name = "COL")]
    cell_type: Option<String>,
    /// The matrix of counts; raw is .raw.X [default: the one that holds counts]
    #[arg(long, value_name = "NAME")]
    layer: Option<String>,
    /// Each cell's depth, in place of its total count
    #[arg(long, value_name = "COL")]
    depth: Option<String>,
    /// Use only these cells; repeatable
    #[arg(long, value_name = "COL=A,B")]
    keep: Vec<Selection>,
    /// Leave out these cells; repeatable
    #[arg(long, value_name = "COL=A,B")]
    drop: Vec<Selection>,
    /// A table (CSV, TSV or xlsx) of further columns, keyed by sample
    #[arg(long, value_name = "FILE")]
    samples: Option<PathBuf>,
    /// A table of further columns, keyed by cell name
    #[arg(long, value_name = "FILE")]
    cells: Option<PathBuf>,
    /// The gene table's column of symbols, to add to the results
    #[arg(long, value_name = "COL")]
    gene_names: Option<String>,
    /// The number of threads [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
}

#[derive(Args, Serialize)]
#[command(next_help_heading = "Design")]
pub(crate) struct Design {
    /// The variable of interest, categorical or numeric
    #[arg(long, value_name = "COL")]
    test: Option<String>,
    /// The baseline; COL=LEVEL sets any factor's; repeatable [default: the first alphabetically]
    #[arg(long, value_name = "LEVEL", allow_hyphen_values = true)]
    reference: Vec<String>,
    /// Sample-level covariates
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    adjust: Vec<String>,
    /// A formula in place of --test and --adjust, such as '~ age + group * time + (1|donor)'
    #[arg(long, value_name = "FORMULA")]
    design: Option<String>,
    /// Such as 'group: B vs A' or 'group * time'; repeatable [default: the formula's last term]
    #[arg(long)]
    contrast: Vec<String>,
    /// Numeric columns to read as labels, such as pools 1 to 20
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    categorical: Vec<String>,
}

#[derive(Args, Serialize)]
#[command(next_help_heading = "Testing")]
pub(crate) struct Testing {
    /// The statistical method
    #[arg(long, value_parser = choice::<Method>(), default_value_t)]
    method: Method,
    #[arg(long, value_name = "N", help = with_default("The fewest cells with which a sample counts in a cell type", Options::default().min_cells()))]
    min_cells: Option<usize>,
    #[arg(long, value_parser = finite, help = with_default("The false discovery rate", Options::default().fdr()))]
    fdr: Option<f64>,
    #[arg(long, value_name = "N", help = with_default("The seed of every random choice", Options::default().seed()))]
    seed: Option<u64>,
}

#[derive(Args, Serialize)]
#[command(next_help_heading = "For --method joint and scdetect")]
pub(crate) struct Sharing {
    #[arg(long, help = with_default("The tree of cell types: full (learned), single, or a Newick file", Options::default().tree()))]
    tree: Option<String>,
    #[arg(long, value_name = "Z", value_parser = finite, help = with_default("Learn the tree from genes whose statistic passes this", Options::default().tree_cutoff()))]
    tree_cutoff: Option<f64>,
}

#[derive(Args, Serialize)]
#[command(next_help_heading = "For --method ideas")]
pub(crate) struct Ideas {
    #[arg(long, value_parser = choice::<Fit>(), help = with_default("How a sample's distribution is estimated", Fit::default()))]
    fit: Option<Fit>,
    /// Layers to read in place of training: MEAN,DISPERSION,DROPOUT for dca, or ESTIMATE for saver
    #[arg(long, value_name = "LAYERS", value_delimiter = ',')]
    denoised: Vec<String>,
    #[arg(long, value_parser = choice::<Distance>(), help = with_default("The distance between two distributions", Distance::default()))]
    distance: Option<Distance>,
    #[arg(long, value_name = "TEST", value_parser = choice::<DistanceTest>(), help = with_default("The test of the distances", DistanceTest::default()))]
    distance_test: Option<DistanceTest>,
    #[arg(long, value_name = "N", help = with_default("The most permutations that a gene gets", Options::default().permutations()))]
    permutations: Option<usize>,
    /// Draw the tested variable given the covariates, in place of permuting it
    #[arg(long)]
    resample: bool,
    #[arg(long, value_name = "SHARE", value_parser = finite, help = with_default("Test the genes that are non-zero in more than this share of cells", Options::default().min_detected()))]
    min_detected: Option<f64>,
    /// Cell-level covariates, numeric or categorical
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    cell_adjust: Vec<String>,
    /// Also write the distances between samples
    #[arg(long)]
    save_distances: bool,
}
