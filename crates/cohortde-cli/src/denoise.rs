//! `cohortde denoise`.

use std::path::PathBuf;

use clap::Args;
use cohortde::{Input, Options, Result};
use serde::Serialize;

use crate::args;
use crate::progress::Progress;

#[derive(Args, Serialize)]
pub(crate) struct Denoise {
    /// .h5ad, Zarr, or 10x .h5 or folders
    #[arg(required = true, value_name = "INPUT")]
    #[serde(skip)]
    inputs: Vec<PathBuf>,
    /// The denoiser
    #[arg(long, value_parser = ["dca", "saver"])]
    fit: String,
    /// The file to write: the cells, with a dense layer per parameter
    #[arg(long, value_name = "FILE.h5ad")]
    #[serde(skip)]
    out: PathBuf,
    #[arg(long, value_name = "N", help = args::with_default("The seed of the training", Options::default().seed()))]
    seed: Option<u64>,
    #[command(flatten)]
    #[serde(flatten)]
    cells: args::Cells,
}

impl Denoise {
    pub fn execute(self, progress: &Progress) -> Result<()> {
        let inputs = self.inputs.iter().map(Input::from).collect();
        let done = cohortde::denoise(inputs, &args::options(&self)?, &self.out, progress)?;
        progress.print(done.log.lines());
        let (cells, genes, out, fit) = (done.cells, done.genes, self.out.display(), &self.fit);
        progress.print([
            format!("Wrote {cells} cells and {genes} genes to {out}"),
            format!(
                "Run on it with --method ideas --fit {fit} --denoised {}",
                done.layers.join(",")
            ),
        ]);
        Ok(())
    }
}
