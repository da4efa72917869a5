//! Writing HDF5 files.

use std::path::Path;

use rust_hdf5::{H5Dataset, H5File, H5Group, H5Type, HBool, Hdf5Error, VarLenUnicode};

use crate::{Error, Result, Staged};

/// A number that can be written: `u32` or `f32` in a matrix, and also `i64` or `f64` in `uns`.
pub trait Number: H5Type + Copy {}

impl Number for u32 {}
impl Number for i32 {}
impl Number for i64 {}
impl Number for f32 {}
impl Number for f64 {}

/// The value of a group's attribute.
#[derive(Clone, Copy)]
pub enum Attribute<'a> {
    Text(&'a str),
    Texts(&'a [&'a str]),
    Integers(&'a [i64]),
    Truth(bool),
}

/// An array's attributes.
pub type Tags<'a> = &'a [(&'a str, &'a str)];

/// An uncompressed HDF5 file that is being written.
pub struct Output {
    name: String,
    root: H5Group,
    // Closed before the staged file is removed.
    file: Open,
    staged: Staged,
}

/// Closes a file that is given up. The library would print a failure to do so, which only repeats
/// the error that ended the writing.
struct Open(Option<H5File>);

impl Open {
    fn close(&mut self) -> rust_hdf5::Result<()> {
        self.0.take().map_or(Ok(()), H5File::close_no_sync)
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        drop(self.close());
    }
}

impl Output {
    pub fn create(path: &Path) -> Result<Self> {
        let (name, staged) = (path.display().to_string(), Staged::new(path)?);
        let file = H5File::options().no_locking().create(staged.path());
        let file = file.map_err(|error| failed(&name, error))?;
        Ok(Self { name, root: file.root_group(), file: Open(Some(file)), staged })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    fn check<T>(&self, work: impl FnOnce() -> rust_hdf5::Result<T>) -> Result<T> {
        work().map_err(|error| failed(&self.name, error))
    }

    /// Makes a group, or takes the root for the empty path, and sets its attributes.
    pub fn group(&self, path: &str, attributes: &[(&str, Attribute)]) -> Result<()> {
        self.check(|| {
            let group = if path.is_empty() { &self.root } else { &self.root.create_group(path)? };
            attributes.iter().try_for_each(|&(name, value)| match value {
                Attribute::Text(text) => group.set_attr_string(name, text),
                Attribute::Texts(texts) => group.set_attr_string_array(name, texts),
                Attribute::Integers(integers) => group.set_attr_array_numeric(name, integers),
                Attribute::Truth(truth) => group.set_attr_numeric(name, &HBool::from(truth)),
            })
        })
    }

    /// Writes text of a shape, which is empty for a scalar.
    pub fn texts(&self, path: &str, shape: &[u64], texts: &[&str], tags: Tags) -> Result<()> {
        self.check(|| tag(&self.root.write_vlen_strings_nd(path, texts, shape)?, tags))
    }

    /// Writes numbers of a shape, which is empty for a scalar.
    pub fn numbers<T: Number>(
        &self,
        path: &str,
        shape: &[u64],
        all: &[T],
        tags: Tags,
    ) -> Result<()> {
        let array = self.array::<T>(path, shape, tags)?;
        self.check(|| array.0.write_raw(all))
    }

    /// Makes an array to fill with [`Self::rows`].
    pub fn array<T: Number>(&self, path: &str, shape: &[u64], tags: Tags) -> Result<Handle> {
        self.check(|| {
            let builder = self.root.new_dataset::<T>();
            let builder = if shape.is_empty() { builder.scalar() } else { builder.shape(shape) };
            let dataset = builder.create(path)?;
            tag(&dataset, tags).map(|()| Handle(dataset))
        })
    }

    /// Writes `shape` numbers, as rows from `first` on.
    pub fn rows<T: Number>(
        &self,
        to: &Handle,
        first: u64,
        shape: [u64; 2],
        all: &[T],
    ) -> Result<()> {
        self.check(|| to.0.write_slice(&[first, 0], &shape, all))
    }

    /// Makes an empty vector to fill with [`Self::append`].
    pub fn growing<T: Number>(&self, path: &str) -> Result<Handle> {
        const CHUNK: u64 = 1 << 15;
        let builder = self.root.new_dataset::<T>().shape([0]).chunk(&[CHUNK]).resizable();
        self.check(|| builder.create(path).map(Handle))
    }

    pub fn append<T: Number>(&self, to: &Handle, numbers: &[T]) -> Result<()> {
        self.check(|| to.0.append(numbers))
    }

    pub fn close(mut self) -> Result<Staged> {
        self.file.close().map_err(|error| failed(&self.name, error))?;
        Ok(self.staged)
    }
}

/// An array that is being written.
pub struct Handle(H5Dataset);

fn tag(dataset: &H5Dataset, tags: Tags) -> rust_hdf5::Result<()> {
    tags.iter().try_for_each(|(name, text)| {
        dataset.new_attr::<VarLenUnicode>().shape(()).create(name)?.write_string(text)
    })
}

fn failed(name: &str, error: Hdf5Error) -> Error {
    Error::content(name, format!("cannot be written: {error}"))
}
