//! Replacing files whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, SyncSender};
use std::thread;

use tempfile::TempPath;

use crate::{Error, Result};

/// A temporary file beside its target. Committing renames it over the target, and dropping removes
/// it, so that Ctrl-C or a full disk leaves an earlier file whole.
///
/// ```
/// use cohortde_io::Staged;
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let (table, record) = (folder.path().join("a.tsv"), folder.path().join("b.json"));
/// let first = Staged::write(&table, |out| writeln!(out, "gene\tpvalue"))?;
/// let second = Staged::write(&record, |out| out.write_all(b"{}"))?;
/// assert!(!table.exists());
/// Staged::commit_all([first, second])?;
/// assert!(table.exists() && record.exists());
/// # Ok::<(), cohortde_io::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "a staged file is removed unless it is committed"]
pub struct Staged {
    temporary: TempPath,
    /// As the user gave it.
    target: PathBuf,
    /// With links followed, so that a link is written through and not replaced.
    resolved: PathBuf,
}

impl Staged {
    /// Stages an empty file, and makes the folders above it.
    pub fn new(target: &Path) -> Result<Self> {
        let resolved = fs::canonicalize(target).unwrap_or_else(|_| target.to_owned());
        if resolved.exists() && !resolved.is_file() {
            let problem = "exists and is not a regular file; give another path to write to";
            return Err(Error::content(target.display(), problem));
        }
        let folder = resolved.parent().filter(|folder| !folder.as_os_str().is_empty());
        let folder = folder.unwrap_or(Path::new("."));
        if folder.is_file() {
            let problem = "is a file, not a folder; give another path to write to";
            return Err(Error::content(folder.display(), problem));
        }
        // Opened by hand, because a temporary file is otherwise private whatever the umask.
        let create = |path: &Path| File::create_new(path);
        let file = fs::create_dir_all(folder).and_then(|()| {
            tempfile::Builder::new().prefix(".cohortde-").suffix(".tmp").make_in(folder, create)
        });
        let temporary = file.map_err(|error| Error::system(target, error))?.into_temp_path();
        Ok(Self { temporary, target: target.to_owned(), resolved })
    }

    /// Fails if the target could not be staged, and leaves no file or folder behind.
    pub fn check(target: &Path) -> Result<()> {
        let is_absent = |path: &&Path| !path.as_os_str().is_empty() && !path.exists();
        Self::new(target.ancestors().take_while(is_absent).last().unwrap_or(target)).map(drop)
    }

    /// Stages what `fill` writes.
    pub fn write(
        target: &Path,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Self> {
        let staged = Self::new(target)?;
        let written = File::create(staged.path()).and_then(|file| {
            let (due, calls) = mpsc::sync_channel(1);
            thread::scope(|scope| {
                let file = &file;
                let syncer = scope.spawn(move || calls.iter().try_for_each(|()| file.sync_data()));
                let mut out = BufWriter::with_capacity(1 << 16, Eager { file, unsynced: 0, due });
                let filled = fill(&mut out).and_then(|()| out.flush());
                drop(out);
                filled.and(syncer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            })
        });
        written.map_err(|error| Error::system(target, error))?;
        Ok(staged)
    }

    /// Where the content goes until it is committed.
    pub fn path(&self) -> &Path {
        &self.temporary
    }

    /// Replaces the target.
    pub fn commit(self) -> Result<()> {
        Self::commit_all([self])
    }

    /// Replaces the targets, but none until the content of all is on the disk.
    pub fn commit_all(files: impl IntoIterator<Item = Self>) -> Result<()> {
        let files: Vec<Self> = files.into_iter().collect();
        for file in &files {
            // Network file systems report a full disk only now.
            let synced = File::options().write(true).open(file.path()).and_then(|f| f.sync_data());
            synced.map_err(|error| Error::system(&file.target, error))?;
        }
        files.into_iter().try_for_each(|Self { temporary, target, resolved }| {
            temporary.persist(resolved).map_err(|failed| Error::system(&target, failed.error))
        })
    }
}

/// Writes to a file, and has another thread send it to the disk meanwhile, so that little is left to
/// wait for at the end.
struct Eager<'a> {
    file: &'a File,
    unsynced: usize,
    due: SyncSender<()>,
}

impl Write for Eager<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.file.write(bytes)?;
        self.unsynced += written;
        if self.unsynced > 1 << 21 && self.due.try_send(()).is_ok() {
            self.unsynced = 0;
        }
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_leaves_the_earlier_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let target = folder.path().join("results.tsv");
        fs::write(&target, "earlier").unwrap();
        let failed = Staged::write(&target, |out| {
            out.write_all(b"half")?;
            Err(io::ErrorKind::StorageFull.into())
        });
        assert!(failed.unwrap_err().to_string().contains("results.tsv"));
        assert_eq!(fs::read_to_string(&target).unwrap(), "earlier");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_committed_file_has_ordinary_permissions() {
        let folder = tempfile::tempdir().unwrap();
        let (ordinary, target) = (folder.path().join("ordinary"), folder.path().join("new/file"));
        fs::write(&ordinary, "").unwrap();
        Staged::write(&target, |out| out.write_all(b"whole")).unwrap().commit().unwrap();
        assert_eq!(fs::read_to_string(&target).unwrap(), "whole");
        let permissions = |path| fs::metadata(path).unwrap().permissions();
        assert_eq!(permissions(&target), permissions(&ordinary));
    }

    #[test]
    fn a_folder_is_refused_before_anything_is_written() {
        let folder = tempfile::tempdir().unwrap();
        assert!(Staged::new(folder.path()).unwrap_err().to_string().contains("regular file"));
    }
}
