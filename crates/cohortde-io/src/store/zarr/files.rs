//! The files of a Zarr store: a folder, or a zip archive of one.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use zip::result::ZipError;
use zip::{CompressionMethod, ZipArchive};

use crate::limits;

/// The files that mark a group, in versions 3 and 2.
pub const GROUP_FILES: [&str; 2] = ["zarr.json", ".zgroup"];

pub enum Files {
    Folder(PathBuf),
    Zip {
        archive: ZipArchive<Shared>,
        /// The folder within the archive that is the store: empty, or ending in `/`.
        root: String,
    },
}

/// Up to `length` bytes of a file.
#[derive(Clone, Copy)]
pub struct Part {
    pub from: SeekFrom,
    pub length: u64,
}

impl Part {
    pub const ALL: Self = Self { from: SeekFrom::Start(0), length: limits::CHUNK_BYTES };

    fn of(self, mut file: impl Read + Seek) -> io::Result<Vec<u8>> {
        let size = file.seek(SeekFrom::End(0))?;
        let length = self.length.min(size.saturating_sub(file.seek(self.from)?));
        let mut bytes = Vec::with_capacity(length.min(1 << 26) as usize);
        file.take(length).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

impl Files {
    pub fn open(path: &Path) -> io::Result<Self> {
        if path.is_dir() {
            return Ok(Self::Folder(path.to_owned()));
        }
        let file = Arc::new(Mutex::new(File::open(path)?));
        let archive = ZipArchive::new(Shared { file, position: 0 })?;
        let root = |name: &str| {
            let root = GROUP_FILES.iter().find_map(|marker| name.strip_suffix(marker));
            root.filter(|root| root.is_empty() || root.ends_with('/')).map(str::to_owned)
        };
        let roots = archive.file_names().filter_map(|name| root(&name.ok()?));
        let root = roots.min_by_key(String::len).unwrap_or_default();
        Ok(Self::Zip { archive, root })
    }

    /// Part of a file, if it exists.
    pub fn read(&self, key: &str, part: Part) -> io::Result<Option<Vec<u8>>> {
        let (mut archive, name) = match self {
            Self::Zip { archive, root } => (archive.clone(), format!("{root}{key}")),
            // Names come from the store's own attributes, and must not lead out of it.
            Self::Folder(_) if key.starts_with('/') || key.split('/').any(|name| name == "..") => {
                return Ok(None);
            }
            Self::Folder(folder) => {
                return match File::open(folder.join(key)) {
                    Err(e)
                        if matches!(e.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
                    {
                        Ok(None)
                    }
                    file => part.of(file?).map(Some),
                };
            }
        };
        let entry = match archive.by_name(&name) {
            Err(ZipError::FileNotFound) => return Ok(None),
            entry => entry?,
        };
        let whole = part.length == Part::ALL.length;
        if entry.compression() == CompressionMethod::Stored && !whole {
            drop(entry);
            return part.of(archive.by_name_seek(&name)?).map(Some);
        }
        // Reading to the end also tests the archive's checksum.
        let mut bytes = Vec::new();
        entry.take(Part::ALL.length).read_to_end(&mut bytes)?;
        if whole { Ok(Some(bytes)) } else { part.of(io::Cursor::new(bytes)).map(Some) }
    }

    /// The names within a folder, sorted.
    pub fn list(&self, key: &str) -> io::Result<BTreeSet<String>> {
        match self {
            Self::Folder(folder) => fs::read_dir(folder.join(key))?
                .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
                .collect(),
            Self::Zip { archive, root } => {
                let folder = format!("{root}{key}/");
                let child =
                    |name: &str| Some(name.strip_prefix(&folder)?.split_once('/')?.0.into());
                Ok(archive.file_names().filter_map(|name| child(&name.ok()?)).collect())
            }
        }
    }
}

/// A file whose clones each have a position of their own.
#[derive(Clone)]
pub struct Shared {
    file: Arc<Mutex<File>>,
    position: u64,
}

impl Shared {
    fn with<T>(&mut self, act: impl FnOnce(&mut File) -> io::Result<T>) -> io::Result<T> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.position))?;
        let outcome = act(&mut file)?;
        self.position = file.stream_position()?;
        Ok(outcome)
    }
}

impl Read for Shared {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.with(|file| file.read(bytes))
    }
}

impl Seek for Shared {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.with(|file| file.seek(to))
    }
}
