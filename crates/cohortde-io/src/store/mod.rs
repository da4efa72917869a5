//! A tree of groups and arrays with attributes: what HDF5 and Zarr have in common.

pub mod cursor;
pub mod hdf5;
pub mod zarr;

use std::fmt::Display;
use std::ops::Range;

use crate::numbers::{Buffer, Dtype, Numbers};
use crate::{Column, Error, Result, limits};

/// Paths are relative to the root, which is the empty path, and separated by `/`.
pub trait Store: Send + Sync {
    /// What messages call the file.
    fn name(&self) -> &str;

    /// What is at a path, if anything.
    fn node(&self, path: &str) -> Result<Option<Node>>;

    /// The names within a group.
    fn children(&self, path: &str) -> Result<Vec<String>>;

    /// The elements of a group's attribute as text; none if it is absent.
    fn attribute(&self, path: &str, name: &str) -> Result<Vec<String>>;

    fn array(&self, path: &str) -> Result<Box<dyn Array>>;

    fn place(&self, path: &str) -> Place {
        Place { file: self.name().to_owned(), path: path.to_owned() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Node {
    Group,
    Array,
}

impl dyn Store + '_ {
    pub fn has(&self, path: &str) -> Result<bool> {
        Ok(self.node(path)?.is_some())
    }

    /// A whole array.
    pub fn values(&self, path: &str) -> Result<Values> {
        self.array(path)?.values()
    }

    /// A whole array of whole numbers.
    pub fn integers(&self, path: &str) -> Result<Vec<i64>> {
        let integers = self.values(path)?.numbers().and_then(Numbers::integers);
        integers.ok_or_else(|| self.place(path).damaged("it should hold whole numbers"))
    }
}

/// A place in a store, for messages.
#[derive(Clone, Debug)]
pub struct Place {
    pub file: String,
    pub path: String,
}

impl Place {
    pub fn error(&self, problem: impl Display) -> Error {
        Error::content(&self.file, format!("cannot read `{}`: {problem}", self.path))
    }

    pub fn damaged(&self, problem: impl Display) -> Error {
        self.error(format!("{problem}; the file is damaged, so copy or write it again"))
    }
}

/// What an array's elements are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Number(Dtype),
    /// One byte each.
    Truth,
    Text,
    /// Structures of named fields.
    Record,
}

/// What is known of an array before it is read.
#[derive(Clone, Debug)]
pub struct Header {
    pub place: Place,
    pub kind: Kind,
    /// Empty for a scalar.
    pub shape: Vec<u64>,
    /// How many rows are decoded together; 1 where any row can be reached directly.
    pub grain: u64,
}

impl Header {
    /// The length along the first axis.
    pub fn rows(&self) -> u64 {
        self.shape.first().copied().unwrap_or(1)
    }

    /// The elements in one row.
    pub fn width(&self) -> u64 {
        self.shape.iter().skip(1).fold(1, |width, &length| length.saturating_mul(width))
    }

    /// The number of elements of an array that is to be read whole.
    pub fn len(&self) -> Result<usize> {
        let len = self.rows().saturating_mul(self.width());
        limits::check(len, limits::CELLS + 1, "elements").map_err(|past| self.place.error(past))
    }

    pub fn dtype(&self) -> Result<Dtype> {
        match self.kind {
            Kind::Number(dtype) => Ok(dtype),
            Kind::Truth => Ok(Dtype::U8),
            _ => Err(self.place.error("it does not hold numbers")),
        }
    }
}

pub trait Array: Send + Sync {
    fn header(&self) -> &Header;

    /// Takes a chunk that is not there as lost in copying, and not as one full of zeros.
    fn forbid_gaps(&mut self) {}

    /// Reads rows of numbers into `bytes`, which is aligned for them and exactly as long.
    fn read(&self, rows: Range<u64>, bytes: &mut [u8]) -> Result<()>;

    /// Every element of an array of text.
    fn texts(&self) -> Result<Vec<String>>;

    /// Every field of an array of records, but those that are neither numbers nor text.
    fn fields(&self) -> Result<Vec<(String, Values)>>;

    /// Every element.
    fn values(&self) -> Result<Values> {
        let header = self.header();
        let len = header.len()?;
        if header.kind == Kind::Text {
            return Ok(Values::Texts(self.texts()?));
        }
        let mut buffer = Buffer::default();
        self.read(0..header.rows(), buffer.room(len * header.dtype()?.size()))?;
        Ok(Values::stored(header.kind, buffer))
    }
}

/// The elements of an array, in memory.
#[derive(Clone, Debug)]
pub enum Values {
    Numbers(Dtype, Buffer),
    Truths(Buffer),
    Texts(Vec<String>),
}

impl Values {
    /// Numbers or truth values, from their bytes.
    pub fn stored(kind: Kind, buffer: Buffer) -> Self {
        match kind {
            Kind::Number(dtype) => Self::Numbers(dtype, buffer),
            _ => Self::Truths(buffer),
        }
    }

    pub fn numbers(&self) -> Option<Numbers<'_>> {
        match self {
            Self::Numbers(dtype, buffer) => Some(dtype.view(buffer.bytes())),
            Self::Truths(buffer) => Some(buffer.bytes().into()),
            Self::Texts(_) => None,
        }
    }

    pub fn into_texts(self) -> Vec<String> {
        match self {
            Self::Numbers(dtype, buffer) => dtype.view(buffer.bytes()).texts(),
            Self::Truths(buffer) => truths(&buffer).map(str::to_owned).collect(),
            Self::Texts(texts) => texts,
        }
    }

    /// The elements as a column, in which empty text is missing.
    pub fn column(&self) -> Column {
        match self {
            Self::Numbers(dtype, buffer) => dtype.view(buffer.bytes()).column(),
            Self::Truths(buffer) => Column::from_labels(truths(buffer).map(Some)),
            Self::Texts(texts) => Column::from_texts(texts),
        }
    }
}

/// The text before the first zero byte.
pub fn terminated(bytes: &[u8]) -> String {
    let end = bytes.iter().position(|&byte| byte == 0).unwrap_or(bytes.len());
    String::from_utf8_lossy(&bytes[..end]).into_owned()
}

fn truths(buffer: &Buffer) -> impl Iterator<Item = &'static str> {
    buffer.bytes().iter().map(|&byte| if byte == 0 { "False" } else { "True" })
}
