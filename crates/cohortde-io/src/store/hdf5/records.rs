//! Numbers and text out of the stored elements of a dataset. The library does not follow the
//! strings within a record, which is how anndata 0.6 stored the names of cells.

use std::collections::hash_map::{Entry, HashMap};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use rust_hdf5::{ByteOrder, DatatypeMessage as Type};

use super::{Dataset, is_half, kind};
use crate::Result;
use crate::numbers::{Buffer, widen_halves};
use crate::store::{Kind, Values, terminated};

/// The field that lies `offset` bytes into each element, unless it is neither numbers nor text.
pub fn field(of: &Dataset, bytes: &[u8], offset: usize, datatype: &Type) -> Result<Option<Values>> {
    let Some(kind) = kind(datatype).filter(|&kind| kind != Kind::Record) else { return Ok(None) };
    let (stride, size) = (of.dataset.element_size(), datatype.element_size() as usize);
    if size == 0 || offset + size > stride {
        return Err(of.header.place.damaged("a field lies outside its record"));
    }
    let elements = bytes.chunks_exact(stride).map(|element| &element[offset..offset + size]);
    Ok(Some(match *datatype {
        Type::FixedString { padding, .. } => {
            const SPACES: u8 = 2;
            let trim =
                |bytes| if padding == SPACES { <[u8]>::trim_ascii_end(bytes) } else { bytes };
            Values::Texts(elements.map(|bytes| terminated(trim(bytes))).collect())
        }
        Type::Enum { ref members, .. } if kind == Kind::Text => {
            let name = |bytes| members.iter().find(|member| member.value == bytes);
            Values::Texts(
                elements.map(|e| name(e).map(|m| m.name.clone()).unwrap_or_default()).collect(),
            )
        }
        Type::VarLenString { .. } => {
            let texts =
                Heap::open(of).and_then(|mut heap| elements.map(|e| heap.text(e)).collect());
            Values::Texts(texts.map_err(|error| of.header.place.damaged(error))?)
        }
        _ => {
            let swapped = matches!(
                datatype,
                Type::FixedPoint { byte_order: ByteOrder::BigEndian, .. }
                    | Type::FloatingPoint { byte_order: ByteOrder::BigEndian, .. }
            );
            let (mut buffer, halves) = (Buffer::default(), is_half(datatype));
            let room = buffer.room(elements.len() * if halves { 4 } else { size });
            for (to, from) in room.chunks_mut(size).zip(elements) {
                to.copy_from_slice(from);
                if swapped {
                    to.reverse();
                }
            }
            if halves {
                widen_halves(room);
            }
            Values::stored(kind, buffer)
        }
    }))
}

/// The global heap, which holds the strings of variable length in collections.
struct Heap {
    file: File,
    /// Where the file's addresses count from.
    base: u64,
    /// By address.
    collections: HashMap<u64, Collection>,
}

impl Heap {
    fn open(of: &Dataset) -> io::Result<Self> {
        let (file, base) = (File::open(&of.file)?, of.dataset.file().userblock_size());
        Ok(Self { file, base, collections: HashMap::new() })
    }

    /// Follows a reference: a length (4 bytes), a collection's address (8) and a number (4).
    fn text(&mut self, reference: &[u8]) -> io::Result<String> {
        let (length, address) = (integer(reference, 0, 4)?, integer(reference, 4, 8)?);
        if length == 0 {
            return Ok(String::new());
        }
        let collection = match self.collections.entry(address) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                self.file.seek(SeekFrom::Start(self.base.saturating_add(address)))?;
                new.insert(Collection::read(&self.file)?)
            }
        };
        let object = collection.object(integer(reference, 12, 4)? as usize);
        object.filter(|bytes| bytes.len() as u64 == length).map(terminated).ok_or_else(broken)
    }
}

struct Collection {
    bytes: Vec<u8>,
    /// Where each object lies in `bytes`, by its number.
    objects: Vec<(usize, usize)>,
}

impl Collection {
    /// The size of the header of a collection, and of an object. Both end in an 8-byte size.
    const HEADER: usize = 16;

    fn read(mut file: &File) -> io::Result<Self> {
        let mut header = [0; Self::HEADER];
        file.read_exact(&mut header)?;
        let size = integer(&header, 8, 8)?.checked_sub(Self::HEADER as u64);
        let size = size.filter(|_| header.starts_with(b"GCOL")).ok_or_else(broken)?;
        let mut bytes = Vec::with_capacity(size.min(1 << 20) as usize);
        file.take(size).read_to_end(&mut bytes)?;

        // Object 0 is the free space at the end.
        let (mut objects, mut at) = (Vec::new(), 0);
        while let Ok(number @ 1..) = integer(&bytes, at, 2).map(|number| number as usize) {
            let Ok(size) = integer(&bytes, at + 8, 8) else { break };
            let (start, size) = (at + Self::HEADER, size.min(bytes.len() as u64) as usize);
            objects.resize(objects.len().max(number + 1), (0, 0));
            objects[number] = (start, start + size);
            at = start + size.next_multiple_of(8);
        }
        Ok(Self { bytes, objects })
    }

    fn object(&self, number: usize) -> Option<&[u8]> {
        self.objects.get(number).and_then(|&(start, end)| self.bytes.get(start..end))
    }
}

fn integer(bytes: &[u8], at: usize, size: usize) -> io::Result<u64> {
    let bytes = bytes.get(at..at + size).ok_or_else(broken)?;
    Ok(bytes.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte)))
}

fn broken() -> io::Error {
    io::Error::other("a string is not where the file says")
}
