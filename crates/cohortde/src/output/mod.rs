//! The files of a run.

pub(crate) mod columns;
mod distances;
mod overview;
mod record;
mod table;

use std::io::Write;
use std::path::Path;

use cohortde_io::Staged;

use crate::threads::on_threads;
use crate::{Analysis, Result};

impl Analysis {
    /// Writes the results into a folder, which is made if need be. Earlier results are replaced
    /// only once every new file is complete.
    pub fn write(&self, folder: &Path) -> Result<()> {
        let write_record = |out: &mut dyn Write| {
            serde_json::to_writer_pretty(&mut *out, &self.record())?;
            writeln!(out)
        };
        let (table, (report, record)) = on_threads(self.options.threads, || {
            let table = || Staged::write(&folder.join("results.tsv"), |out| self.write_table(out));
            let report =
                || Staged::write(&folder.join("report.html"), |out| self.write_report(out));
            let record = || Staged::write(&folder.join("run.json"), write_record);
            Ok(rayon::join(table, || (report(), record())))
        })?;
        let distances = (self.options.save_distances)
            .then(|| Staged::write(&folder.join("distances.tsv"), |out| self.write_distances(out)))
            .transpose()?;
        Ok(Staged::commit_all([table?, report?, record?].into_iter().chain(distances))?)
    }
}
