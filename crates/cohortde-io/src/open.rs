//! Telling an input's format.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use crate::anndata::AnnData;
use crate::store::Store;
use crate::store::hdf5::Hdf5;
use crate::store::zarr::Zarr;
use crate::tenx::h5::CellRanger;
use crate::tenx::market::{self, Market};
use crate::{Error, Result, Source, holds_sums};

const FORMATS: &str = "give an .h5ad, an AnnData in Zarr, or Cell Ranger's .h5 or matrix folder";

/// Opens an input of cells: an .h5ad, an AnnData in a Zarr folder or zip archive, a Cell Ranger
/// .h5, or a Matrix Market folder or file. Little is read until it is asked for.
pub fn open(path: &Path) -> Result<Box<dyn Source>> {
    let is_folder = path.metadata().map_err(|error| Error::system(path, error))?.is_dir();
    if is_folder && Zarr::is_at(path) {
        return from_store(Arc::new(Zarr::open(path)?));
    }
    if is_folder || market::stem(path).is_some() {
        return Ok(Box::new(Market::open(path)?));
    }
    let mut start = Vec::new();
    let read = File::open(path).and_then(|file| file.take(4).read_to_end(&mut start));
    read.map_err(|error| Error::system(path, error))?;
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let problem = match (&extension[..], &start[..]) {
        ("rds" | "rda" | "rdata" | "robj" | "qs" | "qs2" | "h5seurat", _) => {
            "this is an R object; load it in R and pass it to the cohortde R package".to_owned()
        }
        (_, []) => "the file is empty; copy or write it again".to_owned(),
        _ if holds_sums(path) => format!("this is a table, which holds no cells; {FORMATS}"),
        ("tar", _) | (_, [0x1f, 0x8b, ..]) => "this is an archive; unpack it first".to_owned(),
        (_, b"PK\x03\x04") => return from_store(Arc::new(Zarr::open(path)?)),
        // HDF5 may also start after a block that is the user's.
        ("h5ad" | "h5" | "hdf5", _) | (_, b"\x89HDF") => {
            return from_store(Arc::new(Hdf5::open(path)?));
        }
        _ => format!("its format is not known; {FORMATS}"),
    };
    Err(Error::content(path.display(), problem))
}

fn from_store(store: Arc<dyn Store>) -> Result<Box<dyn Source>> {
    let name = store.name().to_owned();
    if store.has("mod")? && !store.has("X")? {
        return Err(Error::content(name, "this is a MuData; write its RNA modality as .h5ad"));
    }
    if store.has("obs")? || store.has("X")? {
        return Ok(Box::new(AnnData::open(store)?));
    }
    match CellRanger::open(store)? {
        Some(source) => Ok(Box::new(source)),
        None => Err(Error::content(name, format!("it has no matrix of cells; {FORMATS}"))),
    }
}
