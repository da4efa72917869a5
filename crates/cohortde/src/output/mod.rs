//! The files of a run.

pub(crate) mod columns;
mod distances;
mod overview;
mod record;
mod table;

use std::fs;
use std::io::Write;
use std::path::Path;

use cohortde_io::Staged;
use serde_json::Value;

use crate::threads::on_threads;
use crate::{Analysis, Result};

const TABLE: &str = "results.tsv";
const REPORT: &str = "report.html";
const RECORD: &str = "run.json";
const DISTANCES: &str = "distances.tsv";

impl Analysis {
    /// Fails if [`Self::write`] could not write into the folder. Call it before a long run.
    pub fn check_folder(folder: &Path) -> Result<()> {
        Ok([TABLE, REPORT, RECORD].iter().try_for_each(|name| Staged::check(&folder.join(name)))?)
    }

    /// Writes the results into a folder, which is made if need be. Earlier results are replaced
    /// only once every new file is complete, and their distances go with them.
    pub fn write(&self, folder: &Path) -> Result<()> {
        let write_record = |out: &mut dyn Write| {
            serde_json::to_writer_pretty(&mut *out, &self.record())?;
            writeln!(out)
        };
        let (table, (report, record)) = on_threads(self.options.threads, || {
            let table = || Staged::write(&folder.join(TABLE), |out| self.write_table(out));
            let report = || Staged::write(&folder.join(REPORT), |out| self.write_report(out));
            let record = || Staged::write(&folder.join(RECORD), write_record);
            Ok(rayon::join(table, || (report(), record())))
        })?;
        let path = folder.join(DISTANCES);
        let distances = (self.options.save_distances)
            .then(|| Staged::write(&path, |out| self.write_distances(out)))
            .transpose()?;
        let is_outdated = distances.is_none() && path.exists() && saved_distances(folder);
        Staged::commit_all([table?, report?, record?].into_iter().chain(distances))?;
        if is_outdated {
            fs::remove_file(&path).map_err(|error| cohortde_io::Error::system(&path, error))?;
        }
        Ok(())
    }
}

/// Whether the run that the folder holds wrote distances. If not, a file of that name is the user's.
fn saved_distances(folder: &Path) -> bool {
    let text = fs::read(folder.join(RECORD)).unwrap_or_default();
    serde_json::from_slice::<Value>(&text).is_ok_and(|run| run["options"]["save_distances"] == true)
}
