//! HDF5 files as a [`Store`]. No other module knows the HDF5 library.

pub mod codecs;
mod records;
pub mod write;

use std::ops::Range;
use std::path::{Path, PathBuf};

use bytemuck::cast_slice_mut;
use rust_hdf5::format::messages::datatype::EnumMember;
use rust_hdf5::{
    DatatypeMessage as Type, H5Attribute, H5Dataset, H5File, H5Group, H5Type, Hdf5Error,
};

use super::{Array, Header, Kind, Node, Store, Values};
use crate::numbers::{Dtype, widen_halves};
use crate::{Error, Result, limits};

/// An HDF5 file that is open for reading.
pub struct Hdf5 {
    name: String,
    path: PathBuf,
    file: H5File,
}

impl Hdf5 {
    pub fn open(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        std::fs::File::open(path).map_err(|error| Error::system(path, error))?;
        // Locks fail on many network file systems, and a notebook often has the file open.
        let file = H5File::options().no_locking().open(path).map_err(|error| {
            let remedy = "it may be cut off or damaged, so copy or write it again";
            Error::content(&name, format!("cannot be read as HDF5 ({error}); {remedy}"))
        })?;
        Ok(Self { name, path: path.to_owned(), file })
    }

    fn group(&self, path: &str) -> rust_hdf5::Result<H5Group> {
        let root = self.file.root_group();
        if path.is_empty() { Ok(root) } else { root.group(path) }
    }
}

impl Store for Hdf5 {
    fn name(&self) -> &str {
        &self.name
    }

    fn node(&self, path: &str) -> Result<Option<Node>> {
        if self.group(path).is_ok() {
            return Ok(Some(Node::Group));
        }
        match self.file.dataset(path) {
            Ok(_) => Ok(Some(Node::Array)),
            Err(Hdf5Error::NotFound(_)) => Ok(None),
            Err(error) => Err(self.place(path).damaged(error)),
        }
    }

    fn children(&self, path: &str) -> Result<Vec<String>> {
        let names = self.group(path).and_then(|group| group.link_names());
        names.map_err(|error| self.place(path).damaged(error))
    }

    fn attribute(&self, path: &str, name: &str) -> Result<Vec<String>> {
        let read = |group: H5Group| match group.attr_names()?.iter().any(|known| known == name) {
            true => elements(&group.attr(name)?),
            false => Ok(Vec::new()),
        };
        self.group(path).and_then(read).map_err(|error| self.place(path).damaged(error))
    }

    fn array(&self, path: &str) -> Result<Box<dyn Array>> {
        let place = self.place(path);
        let describe = |dataset: H5Dataset| {
            Ok((dataset.datatype()?, dataset.shape()?, dataset.filters()?.is_empty(), dataset))
        };
        let described = self.file.dataset(path).and_then(describe);
        let (datatype, shape, plain, dataset) = described.map_err(|error| place.damaged(error))?;
        let kind = kind(&datatype).ok_or_else(|| place.error("its type is not supported"))?;
        let chunk = dataset.chunk_dims().unwrap_or_default();
        let size = dataset.element_size() as u64;
        let chunk_bytes = chunk.iter().fold(size, |bytes, &length| length.saturating_mul(bytes));
        limits::check(chunk_bytes, limits::CHUNK_BYTES, "bytes in a chunk")
            .map_err(|past| place.error(past))?;
        let grain = if plain { 1 } else { chunk.first().map_or(1, |&rows| rows.max(1)) };
        let shape = if dataset.is_null() { vec![0] } else { shape };
        let header = Header { place, kind, shape, grain };
        Ok(Box::new(Dataset { header, dataset, datatype, file: self.path.clone() }))
    }
}

fn elements(attribute: &H5Attribute) -> rust_hdf5::Result<Vec<String>> {
    Ok(match kind(&attribute.datatype()?) {
        _ if attribute.is_null()? => Vec::new(),
        Some(Kind::Text) => attribute.read_strings_lossy()?,
        Some(Kind::Number(Dtype::F32 | Dtype::F64)) => {
            attribute.read_numeric_as::<f64>()?.iter().map(f64::to_string).collect()
        }
        _ => attribute.read_numeric_as::<i64>()?.iter().map(i64::to_string).collect(),
    })
}

fn kind(datatype: &Type) -> Option<Kind> {
    match *datatype {
        Type::FixedPoint { size, signed, .. } => {
            Dtype::integer(size as usize, signed).map(Kind::Number)
        }
        _ if is_half(datatype) => Some(Kind::Number(Dtype::F32)),
        Type::FloatingPoint { size, .. } => Dtype::float(size as usize).map(Kind::Number),
        // How h5py and PyTables store truth values.
        Type::Enum { ref members, .. } if is_truth(members) => Some(Kind::Truth),
        Type::BitField { size: 1, .. } => Some(Kind::Truth),
        Type::FixedString { .. } | Type::VarLenString { .. } | Type::Enum { .. } => {
            Some(Kind::Text)
        }
        Type::Compound { .. } => Some(Kind::Record),
        _ => None,
    }
}

fn is_half(datatype: &Type) -> bool {
    matches!(datatype, Type::FloatingPoint { size: 2, mantissa_size: 10, .. })
}

fn is_truth(members: &[EnumMember]) -> bool {
    let truth =
        |m: &EnumMember| matches!((&m.name[..], &m.value[..]), ("FALSE", [0]) | ("TRUE", [1]));
    members.iter().all(truth)
}

struct Dataset {
    header: Header,
    dataset: H5Dataset,
    datatype: Type,
    file: PathBuf,
}

impl Array for Dataset {
    fn header(&self) -> &Header {
        &self.header
    }

    fn read(&self, rows: Range<u64>, bytes: &mut [u8]) -> Result<()> {
        if self.header.shape.len() > 2 {
            return Err(self.header.place.error("it has more than two dimensions"));
        }
        // The library goes by the size of the elements, and puts their bytes in our order.
        let read = match self.header.dtype()?.size() {
            _ if bytes.is_empty() => Ok(()),
            _ if is_half(&self.datatype) => {
                let stored = bytes.len() / 2;
                let read = self.read_as::<u16>(rows, cast_slice_mut(&mut bytes[..stored]));
                read.map(|()| widen_halves(bytes))
            }
            1 => self.read_as::<u8>(rows, bytes),
            2 => self.read_as::<u16>(rows, cast_slice_mut(bytes)),
            4 => self.read_as::<u32>(rows, cast_slice_mut(bytes)),
            _ => self.read_as::<u64>(rows, cast_slice_mut(bytes)),
        };
        read.map_err(|error| self.header.place.damaged(error))
    }

    fn texts(&self) -> Result<Vec<String>> {
        Ok(records::field(self, &self.bytes()?, 0, &self.datatype)?
            .map_or_else(Vec::new, Values::into_texts))
    }

    fn fields(&self) -> Result<Vec<(String, Values)>> {
        let Type::Compound { members, .. } = &self.datatype else {
            return Err(self.header.place.error("it is not a table"));
        };
        let (bytes, mut fields) = (self.bytes()?, Vec::new());
        for member in members {
            let values = records::field(self, &bytes, member.offset as usize, &member.datatype)?;
            fields.extend(values.map(|values| (member.name.clone(), values)));
        }
        Ok(fields)
    }
}

impl Dataset {
    fn read_as<T: H5Type>(&self, rows: Range<u64>, out: &mut [T]) -> rust_hdf5::Result<()> {
        let (starts, counts) = ([rows.start, 0], [rows.end - rows.start, self.header.width()]);
        match self.header.shape.len() {
            0 => self.dataset.read_raw_into(out),
            rank => self.dataset.read_slice_into(out, &starts[..rank], &counts[..rank]),
        }
    }

    /// Every element as it is stored.
    fn bytes(&self) -> Result<Vec<u8>> {
        /// No filter packs tighter than this; deflate reaches 1,032.
        const RATIO: u64 = 1 << 12;
        let place = &self.header.place;
        let len = (self.header.len()? as u64).saturating_mul(self.dataset.element_size() as u64);
        let file = std::fs::metadata(&self.file).map_err(|e| Error::system(&self.file, e))?;
        match len {
            0 => Ok(Vec::new()),
            _ if len / RATIO > file.len() => Err(place.damaged("it is larger than its file")),
            _ => self.dataset.read_raw_bytes().map_err(|error| place.damaged(error)),
        }
    }
}
