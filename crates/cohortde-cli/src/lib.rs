//! The `cohortde` command: it parses arguments, shows progress, and prints what the library
//! returns. It is a library so that the Python package can install the same command.

mod args;
mod demo;
mod denoise;
mod progress;
mod run;
mod simulate;
mod summarize;

use std::ffi::OsString;

use clap::{Parser, Subcommand};
use cohortde::{Error, Result};
use progress::Progress;

/// Differential expression in single-cell RNA-seq studies of many donors.
#[derive(Parser)]
#[command(name = "cohortde", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Test each gene in each cell type, and write the results
    Run(Box<run::Run>),
    /// Make the pass over the cells once; `run` takes the output as its input
    Summarize(Box<summarize::Summarize>),
    /// Store the cells with the parameters of DCA or SAVER, for `run --denoised`
    Denoise(Box<denoise::Denoise>),
    /// List an input's matrices and columns
    Inspect {
        /// Any input that `run` takes
        input: std::path::PathBuf,
    },
    /// Write a cohort with a known truth
    Simulate(simulate::Simulate),
    /// Simulate a small cohort, print the `run` command for it, and run that
    Demo(demo::Demo),
}

impl Command {
    fn execute(self, progress: &Progress) -> Result<()> {
        match self {
            Self::Run(run) => run.execute(progress),
            Self::Summarize(summarize) => summarize.execute(progress),
            Self::Denoise(denoise) => denoise.execute(progress),
            Self::Simulate(simulate) => simulate.execute(progress),
            Self::Demo(demo) => demo.execute(progress),
            Self::Inspect { input } => {
                cohortde::inspect(input.into()).map(|all| progress.print(all))
            }
        }
    }
}

/// Runs the command with these arguments, the program's name first, and returns its exit status.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let command = match Cli::try_parse_from(arguments) {
        Ok(cli) => cli.command,
        Err(usage) => {
            // A closed pipe is no reason for a second error.
            let _ = usage.print();
            return usage.exit_code() as u8;
        }
    };
    // Each input stays open, and a study may have more files than the usual soft limit. If it
    // cannot be raised, opening a file says so.
    let _ = rlimit::increase_nofile_limit(1 << 16);
    let progress = Progress::new();
    let outcome = command.execute(&progress);
    progress.clear();
    let Err(error) = outcome else { return 0 };
    eprintln!("error: {}", progress::printable(&error.to_string()));
    match error {
        Error::Cancelled(_) => 130,
        Error::Options(_) => 2,
        _ => 1,
    }
}
