//! `cohortde demo`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{Args, Parser};
use cohortde::{Error, Result, SimulateOptions};

use crate::progress::Progress;
use crate::{Cli, simulate};

const QUESTION: &str =
    "--sample donor --cell-type cell_type --test condition --reference control --adjust age,sex";

#[derive(Args)]
pub(crate) struct Demo {
    /// The folder for the cohort and its results
    #[arg(long, value_name = "FOLDER", default_value = "cohortde-demo")]
    out: PathBuf,
}

impl Demo {
    pub fn execute(self, progress: &Progress) -> Result<()> {
        // A path that starts with a dash would be read as an option.
        let is_dashed = self.out.to_string_lossy().starts_with('-');
        let folder = if is_dashed { Path::new(".").join(&self.out) } else { self.out };
        let options = SimulateOptions { genes: Some(1000), ..SimulateOptions::default() };
        let made = simulate::write(&folder.join("cohort"), &options, progress)?;

        let mut words: Vec<OsString> = vec!["cohortde".into(), "run".into(), made.counts.into()];
        words.extend(QUESTION.split(' ').map(OsString::from));
        words.extend(["--out".into(), folder.join("results").into()]);
        let line = shell_words::join(words.iter().map(|word| word.to_string_lossy()));
        progress.print(["", &format!("$ {line}"), ""].map(String::from));
        let cli = Cli::try_parse_from(words).map_err(|error| Error::Options(error.to_string()))?;
        cli.command.execute(progress)
    }
}
