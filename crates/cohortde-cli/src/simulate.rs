//! `cohortde simulate`.

use std::path::{Path, PathBuf};

use clap::Args;
use cohortde::{Result, SimulateOptions, Simulated, SimulatedDesign};

use crate::args::choice;
use crate::progress::Progress;

#[derive(Args)]
pub(crate) struct Simulate {
    /// Writes NAME.h5ad and NAME.truth.tsv
    #[arg(long, value_name = "NAME")]
    out: PathBuf,
    /// A cohort with donor effects, or the design of either paper
    #[arg(long, value_parser = choice::<SimulatedDesign>(), default_value_t)]
    design: SimulatedDesign,
    /// The donors in each group [default: the design's]
    #[arg(long, value_name = "N")]
    donors: Option<usize>,
    /// The mean number of cells in a sample [default: the design's]
    #[arg(long, value_name = "N")]
    cells: Option<usize>,
    /// The number of genes [default: the design's]
    #[arg(long, value_name = "N")]
    genes: Option<usize>,
    /// The share of each cell type's genes that change; 0 for none [default: the design's]
    #[arg(long, value_name = "SHARE")]
    changed: Option<f64>,
    /// Each donor gives a control sample and a case sample
    #[arg(long)]
    paired: bool,
    /// A table whose column 'mean' holds genes' mean counts per cell
    #[arg(long, value_name = "FILE")]
    levels: Option<PathBuf>,
    /// The seed of every draw
    #[arg(long, value_name = "N", default_value_t = cohortde::Options::default().seed())]
    seed: u64,
    /// The number of threads [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
}

impl Simulate {
    pub fn execute(self, progress: &Progress) -> Result<()> {
        let Self { out, design, donors, cells, genes, changed, paired, levels, seed, threads } =
            self;
        let seed = Some(seed);
        let options = SimulateOptions {
            design,
            donors,
            cells,
            genes,
            changed,
            paired,
            levels,
            seed,
            threads,
        };
        write(&out, &options, progress).map(drop)
    }
}

/// Simulates, and says what was written.
pub(crate) fn write(
    out: &Path,
    options: &SimulateOptions,
    progress: &Progress,
) -> Result<Simulated> {
    let made = cohortde::simulate(out, options, progress)?;
    let Simulated { counts, truth, samples, cells, genes } = &made;
    progress.print([
        format!(
            "Simulated {cells} cells of {samples} samples and {genes} genes in {}",
            counts.display()
        ),
        format!("The true changes are in {}", truth.display()),
    ]);
    Ok(made)
}
