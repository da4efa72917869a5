//! `cohortde summarize`.

use std::path::PathBuf;

use clap::Args;
use cohortde::{Input, Result, Share};
use serde::Serialize;

use crate::args;
use crate::progress::Progress;

#[derive(Args, Serialize)]
pub(crate) struct Summarize {
    /// .h5ad, Zarr, or 10x .h5 or folders
    #[arg(required = true, value_name = "INPUT")]
    #[serde(skip)]
    inputs: Vec<PathBuf>,
    /// The summary file to write
    #[arg(long, value_name = "FILE.h5ad")]
    #[serde(skip)]
    out: PathBuf,
    /// With --donor and no --sample, the condition that tells a donor's samples apart
    #[arg(long, value_name = "COL")]
    test: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    cells: args::Cells,
}

impl Summarize {
    pub fn execute(self, progress: &Progress) -> Result<()> {
        let (inputs, options) =
            (self.inputs.iter().map(Input::from).collect(), args::options(&self)?);
        let done = cohortde::summarize(inputs, &options, (&self.out, Share::ALL), progress)?;
        progress.print(done.log.lines());
        let (cells, genes, rows, out) = (done.cells, done.genes, done.rows, self.out.display());
        progress.print([format!(
            "Summarized {cells} cells and {genes} genes into {rows} rows of {out}"
        )]);
        Ok(())
    }
}
