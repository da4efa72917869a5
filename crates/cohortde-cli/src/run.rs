//! `cohortde run`.

use std::path::PathBuf;

use clap::Args;
use cohortde::{Analysis, Input, Result};
use serde::Serialize;

use crate::args;
use crate::progress::Progress;

#[derive(Args, Serialize)]
pub(crate) struct Run {
    /// .h5ad, Zarr, 10x .h5 or folders, summary files, or a table of summed counts
    #[arg(required = true, value_name = "INPUT")]
    #[serde(skip)]
    inputs: Vec<PathBuf>,
    /// The folder for results.tsv, report.html and run.json
    #[arg(long, value_name = "FOLDER", default_value = "results")]
    #[serde(skip)]
    out: PathBuf,
    /// Genes, by identifier or symbol, that the report plots per sample beside the top ones
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    plot_genes: Vec<String>,
    #[command(flatten)]
    #[serde(flatten)]
    cells: args::Cells,
    #[command(flatten)]
    #[serde(flatten)]
    design: args::Design,
    #[command(flatten)]
    #[serde(flatten)]
    testing: args::Testing,
    #[command(flatten)]
    #[serde(flatten)]
    sharing: args::Sharing,
    #[command(flatten)]
    #[serde(flatten)]
    ideas: args::Ideas,
}

impl Run {
    pub fn execute(self, progress: &Progress) -> Result<()> {
        let options = args::options(&self)?;
        Analysis::check_folder(&self.out)?;
        let analysis =
            cohortde::run(self.inputs.iter().map(Input::from).collect(), &options, progress)?;
        analysis.write(&self.out)?;
        progress.print(analysis.overview());
        progress.print([String::new(), format!("Results are in {}", self.out.display())]);
        // The process is about to end, which frees gigabytes faster than dropping them does.
        std::mem::forget(analysis);
        Ok(())
    }
}
