//! Decoding the chunks of a Zarr array.

use std::io::{Read, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

use flate2::bufread::{MultiGzDecoder, ZlibDecoder};
use serde_json::Value;

use super::files::{Files, Part};
use super::format::{Codec, Element, Format, Shards};
use crate::numbers::{Dtype, widen_halves};
use crate::store::hdf5::codecs;
use crate::store::{Array, Header, Kind, Place, Values, terminated};
use crate::{Result, limits};

type Decoded<T> = std::result::Result<T, String>;

pub struct Chunked {
    header: Header,
    files: Arc<Files>,
    format: Format,
    /// The bytes of an element; for text of any length, the least that one takes.
    size: usize,
    /// The elements of a chunk.
    len: usize,
    has_gaps: bool,
}

impl Chunked {
    pub fn new(place: Place, files: Arc<Files>, format: Format) -> Result<Self> {
        let (kind, size) = match format.element {
            Element::Number(dtype) => (Kind::Number(dtype), dtype.size()),
            Element::Half => (Kind::Number(Dtype::F32), 2),
            Element::Truth => (Kind::Truth, 1),
            Element::Text => (Kind::Text, 4),
            Element::Padded(size) | Element::Wide(size) => (Kind::Text, size.max(1)),
        };
        let bytes = format.chunk.iter().fold(size as u64, |bytes, &n| bytes.saturating_mul(n));
        let bytes = limits::check(bytes, limits::CHUNK_BYTES, "bytes in a chunk");
        let len = bytes.map_err(|past| place.error(past))? / size;
        let header = Header { place, kind, shape: format.shape.clone(), grain: format.chunk[0] };
        Ok(Self { header, files, format, size, len, has_gaps: true })
    }

    fn file(&self, position: [u64; 2], part: Part) -> Decoded<Option<Vec<u8>>> {
        let key = format!("{}/{}", self.header.place.path, self.format.key(position));
        self.files.read(&key, part).map_err(|error| error.to_string())
    }

    /// A chunk's bytes within its shard.
    fn sharded(&self, shards: &Shards, chunk: [u64; 2]) -> Decoded<Option<Vec<u8>>> {
        const ENTRY: u64 = 16;
        let ([rows, columns], checksums) = (shards.chunks, shards.index_codecs.len() as u64);
        let entries = limits::check(rows.saturating_mul(columns), 1 << 24, "chunks in a shard")?;
        let length = entries as u64 * ENTRY + 4 * checksums;
        let from =
            if shards.index_first { SeekFrom::Start(0) } else { SeekFrom::End(-(length as i64)) };
        let shard = [chunk[0] / rows, chunk[1] / columns];
        let Some(index) = self.file(shard, Part { from, length })? else { return Ok(None) };
        let index = decode(index, &shards.index_codecs, length as usize)?;
        let entry = (chunk[0] % rows * columns + chunk[1] % columns) as usize;
        let entry =
            index.as_chunks().0.get(2 * entry..2 * entry + 2).ok_or("a shard is cut off")?;
        match [entry[0], entry[1]].map(u64::from_le_bytes) {
            [u64::MAX, u64::MAX] => Ok(None),
            [start, length] => self.file(shard, Part { from: SeekFrom::Start(start), length }),
        }
    }

    /// A chunk's elements, in our byte order; none if it was not written.
    fn chunk(&self, position: [u64; 2]) -> Result<Option<Vec<u8>>> {
        let format = &self.format;
        let stored = match &format.shards {
            Some(shards) => self.sharded(shards, position),
            None => self.file(position, Part::ALL),
        };
        let decoded = |stored: Vec<u8>| {
            if format.element == Element::Text {
                return decode(stored, &format.codecs, (limits::CHUNK_BYTES / 4) as usize);
            }
            // A checksum may lie within the compression.
            let (expected, slack) = (self.len * self.size, 4 * format.codecs.len());
            let mut bytes = decode(stored, &format.codecs, expected + slack)?;
            if bytes.len() != expected {
                return Err(format!("it has {} bytes, not {expected}", bytes.len()));
            }
            if format.big_endian {
                let unit = if self.header.kind == Kind::Text { 4 } else { self.size };
                bytes.chunks_exact_mut(unit).for_each(<[u8]>::reverse);
            }
            Ok(bytes)
        };
        let checked = stored.and_then(|stored| match stored {
            None if self.is_required(position[0]) => Err("it is missing".to_owned()),
            stored => stored.map(decoded).transpose(),
        });
        let damaged = |why| self.header.place.damaged(format!("chunk {}: {why}", position[0]));
        checked.map_err(damaged)
    }

    /// Zarr leaves out a chunk of zeros, and a short one may truly be one.
    fn is_required(&self, chunk: u64) -> bool {
        const SHORT: u64 = 16;
        let length = self.format.chunk[0];
        !self.has_gaps && length.min(self.header.rows() - chunk * length) > SHORT
    }

    /// The bytes of the number that fills a chunk that was not written.
    fn fill(&self) -> Result<Vec<u8>> {
        let number = match &self.format.fill {
            Value::Null => Some(0.0),
            Value::Bool(truth) => Some(f64::from(*truth)),
            Value::String(word) => word.parse().ok(),
            other => other.as_f64(),
        };
        let bytes = number.and_then(|number: f64| match self.format.element {
            Element::Number(Dtype::F32) => Some((number as f32).to_le_bytes().to_vec()),
            Element::Number(Dtype::F64) => Some(number.to_le_bytes().to_vec()),
            Element::Half if number != 0.0 => None,
            _ => Some((number as i128).to_le_bytes()[..self.size].to_vec()),
        });
        bytes.ok_or_else(|| self.header.place.error("its fill value is not supported"))
    }

    /// Copies the rows that `out` holds, from `first` on, out of the chunk at a position.
    fn place(&self, position: [u64; 2], first: u64, out: &mut [u8]) -> Result<()> {
        let ([height, breadth], size) = (self.format.chunk.map(|n| n as usize), self.size);
        let (width, top) = (self.header.width() as usize, (first % height as u64) as usize);
        let left = position[1] as usize * breadth;
        let columns = left * size..width.min(left + breadth) * size;
        let chunk = self.chunk(position)?;
        let lines = out.chunks_exact_mut(width * size).map(|line| &mut line[columns.clone()]);
        match chunk {
            None => {
                let fill = self.fill()?.repeat(columns.len() / size);
                lines.for_each(|line| line.copy_from_slice(&fill));
            }
            Some(chunk) if breadth == width && (width == 1 || !self.format.transposed) => {
                out.copy_from_slice(&chunk[top * width * size..][..out.len()]);
            }
            Some(chunk) if self.format.transposed => {
                for (row, line) in (top..).zip(lines) {
                    for (column, to) in line.chunks_exact_mut(size).enumerate() {
                        to.copy_from_slice(&chunk[(column * height + row) * size..][..size]);
                    }
                }
            }
            Some(chunk) => {
                for (row, line) in (top..).zip(lines) {
                    line.copy_from_slice(&chunk[row * breadth * size..][..columns.len()]);
                }
            }
        }
        Ok(())
    }

    /// The first `count` strings of a chunk.
    fn strings(&self, chunk: &[u8], count: usize) -> Option<Vec<String>> {
        let padded = chunk.chunks_exact(self.size).take(count);
        let wide = |bytes: &[u8]| {
            let points = bytes.as_chunks().0.iter().map(|&point| u32::from_le_bytes(point));
            points.take_while(|&point| point != 0).map(char::from_u32).collect()
        };
        match self.format.element {
            Element::Padded(_) => Some(padded.map(terminated).collect()),
            Element::Wide(_) => padded.map(wide).collect(),
            // The number of strings, and then each after its length.
            _ => {
                let mut rest = chunk.get(4..)?;
                let next = |_| {
                    let length = u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?);
                    rest.split_off(..length as usize).map(terminated)
                };
                (0..count).map(next).collect()
            }
        }
    }
}

/// Undoes the codecs, none of which may give more than `limit` bytes.
fn decode(mut bytes: Vec<u8>, codecs: &[Codec], limit: usize) -> Decoded<Vec<u8>> {
    let inflate = |stream: &mut dyn Read| {
        let mut bytes = Vec::new();
        let read = stream.take(limit as u64 + 1).read_to_end(&mut bytes);
        read.map(|_| bytes).map_err(|error| error.to_string())
    };
    for codec in codecs.iter().rev() {
        bytes = match codec {
            Codec::Blosc => codecs::blosc(&bytes, limit)?,
            Codec::Zstd => codecs::zstd(&bytes, limit)?,
            Codec::Gzip => inflate(&mut MultiGzDecoder::new(&bytes[..]))?,
            Codec::Zlib => inflate(&mut ZlibDecoder::new(&bytes[..]))?,
            Codec::Checksum => {
                let stated = bytes.split_off(bytes.len().saturating_sub(4));
                let agrees = stated == crc32c::crc32c(&bytes).to_le_bytes();
                agrees.then_some(bytes).ok_or("its checksum is wrong")?
            }
        };
    }
    Ok(bytes)
}

impl Array for Chunked {
    fn header(&self) -> &Header {
        &self.header
    }

    fn forbid_gaps(&mut self) {
        self.has_gaps = false;
    }

    fn read(&self, rows: Range<u64>, bytes: &mut [u8]) -> Result<()> {
        let ([height, breadth], width) = (self.format.chunk, self.header.width());
        let offset = |row: u64| ((row - rows.start) * width) as usize * self.size;
        let mut first = rows.start;
        while first < rows.end && width > 0 {
            let end = rows.end.min((first / height + 1) * height);
            for column in 0..width.div_ceil(breadth) {
                self.place(
                    [first / height, column],
                    first,
                    &mut bytes[offset(first)..offset(end)],
                )?;
            }
            first = end;
        }
        if self.format.element == Element::Half {
            widen_halves(bytes);
        }
        Ok(())
    }

    fn texts(&self) -> Result<Vec<String>> {
        let (len, mut texts) = (self.header.len()?, Vec::new());
        if self.header.shape.len() > 1 {
            return Err(self.header.place.error("it should have one dimension"));
        }
        let mut stored = 0;
        while texts.len() < len {
            let count = self.len.min(len - texts.len());
            let strings = match self.chunk([stored, 0])? {
                Some(chunk) => self.strings(&chunk, count),
                None => Some(vec![self.format.fill.as_str().unwrap_or("").to_owned(); count]),
            };
            texts.extend(strings.ok_or_else(|| self.header.place.damaged("a string is cut off"))?);
            stored += 1;
        }
        Ok(texts)
    }

    fn fields(&self) -> Result<Vec<(String, Values)>> {
        Err(self.header.place.error("it is not a table"))
    }
}
