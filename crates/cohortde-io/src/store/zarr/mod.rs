//! Zarr stores of versions 2 and 3 as a [`Store`].

mod array;
mod files;
mod format;

use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::{Array, Node, Store};
use crate::{Error, Result};
use array::Chunked;
use files::{Files, GROUP_FILES, Part};
use format::Format;

/// A Zarr store that is open for reading.
pub struct Zarr {
    name: String,
    files: Arc<Files>,
}

impl Zarr {
    /// Whether a folder is a store.
    pub fn is_at(folder: &Path) -> bool {
        GROUP_FILES.iter().any(|marker| folder.join(marker).is_file())
    }

    /// Opens a folder or a zip archive.
    pub fn open(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let files = Files::open(path).map_err(|error| {
            Error::content(
                &name,
                format!("cannot be read as a zip archive ({error}); copy it again"),
            )
        })?;
        let store = Self { name, files: Arc::new(files) };
        match store.node("")? {
            Some(Node::Group) => Ok(store),
            _ => Err(Error::content(store.name, "it holds no AnnData in Zarr; unpack it first")),
        }
    }

    /// A file of metadata, if it exists.
    fn json(&self, path: &str, file: &str) -> Result<Option<Value>> {
        let key = if path.is_empty() { file.to_owned() } else { format!("{path}/{file}") };
        let bytes = self.files.read(&key, Part::ALL).map_err(|e| self.place(&key).damaged(e))?;
        let json = bytes.map(|bytes| serde_json::from_slice(&bytes)).transpose();
        json.map_err(|error| self.place(&key).damaged(error))
    }
}

impl Store for Zarr {
    fn name(&self) -> &str {
        &self.name
    }

    fn node(&self, path: &str) -> Result<Option<Node>> {
        Ok(match self.json(path, "zarr.json")? {
            Some(metadata) if metadata["node_type"] == "array" => Some(Node::Array),
            Some(_) => Some(Node::Group),
            None if self.json(path, ".zarray")?.is_some() => Some(Node::Array),
            None => self.json(path, ".zgroup")?.map(|_| Node::Group),
        })
    }

    fn children(&self, path: &str) -> Result<Vec<String>> {
        let mut children = Vec::new();
        for name in self.files.list(path).map_err(|error| self.place(path).damaged(error))? {
            children.extend(self.node(&format!("{path}/{name}"))?.map(|_| name));
        }
        Ok(children)
    }

    fn attribute(&self, path: &str, name: &str) -> Result<Vec<String>> {
        let value = match self.json(path, "zarr.json")? {
            Some(metadata) => metadata["attributes"][name].clone(),
            None => self.json(path, ".zattrs")?.unwrap_or_default()[name].clone(),
        };
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        Ok(match &value {
            Value::Null => Vec::new(),
            Value::Array(values) => values.iter().map(text).collect(),
            value => vec![text(value)],
        })
    }

    fn array(&self, path: &str) -> Result<Box<dyn Array>> {
        let place = self.place(path);
        let format = match (self.json(path, "zarr.json")?, self.json(path, ".zarray")?) {
            (Some(metadata), _) => Format::version_3(&metadata),
            (_, Some(metadata)) => Format::version_2(&metadata),
            _ => return Err(place.damaged("it is missing")),
        };
        let format = format.map_err(|problem| place.error(problem))?;
        Ok(Box::new(Chunked::new(place, self.files.clone(), format)?))
    }
}
