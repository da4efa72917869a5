//! Telling an input's format.

use std::path::Path;
use std::sync::Arc;

use crate::anndata::AnnData;
use crate::store::hdf5::Hdf5;
use crate::{Error, Result, Source};

/// Opens an input of cells. Little is read until it is asked for.
pub fn open(path: &Path) -> Result<Box<dyn Source>> {
    std::fs::metadata(path).map_err(|error| Error::system(path, error))?;
    Ok(Box::new(AnnData::open(Arc::new(Hdf5::open(path)?))?))
}
