//! Files of text, plain or gzipped.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

use crate::{Error, Result, limits};

/// A file's bytes, decompressed if they start as gzip does.
pub fn stream(path: &Path) -> Result<Box<dyn BufRead + Send>> {
    const BUFFER: usize = 1 << 17;
    let open = || -> io::Result<Box<dyn BufRead + Send>> {
        let mut file = BufReader::with_capacity(BUFFER, File::open(path)?);
        Ok(match file.fill_buf()? {
            [0x1f, 0x8b, ..] => {
                Box::new(BufReader::with_capacity(BUFFER, MultiGzDecoder::new(file)))
            }
            _ => Box::new(file),
        })
    };
    open().map_err(|error| Error::system(path, error))
}

/// Why a [`stream`] could not be read.
pub fn failed(path: &Path, error: io::Error) -> Error {
    match error.kind() {
        ErrorKind::UnexpectedEof | ErrorKind::InvalidInput | ErrorKind::InvalidData => {
            let problem = format!("the gzip stream is cut off or damaged ({error}); copy it again");
            Error::content(path.display(), problem)
        }
        _ => Error::system(path, error),
    }
}

/// All of a file's bytes, decompressed.
pub fn bytes(path: &Path) -> Result<Vec<u8>> {
    let check = |size| {
        let checked = limits::check(size, limits::TABLE_BYTES, "bytes or more");
        checked.map_err(|past| Error::content(path.display(), past))
    };
    let size = std::fs::metadata(path).map_err(|error| Error::system(path, error))?.len();
    let mut bytes = Vec::with_capacity(check(size)?);
    let read = stream(path)?.take(limits::TABLE_BYTES + 1).read_to_end(&mut bytes);
    check(read.map_err(|error| failed(path, error))? as u64)?;
    Ok(bytes)
}

/// The text of UTF-8 bytes, or of UTF-16 bytes that have a byte-order mark.
pub fn decode<'a>(path: &Path, bytes: &'a [u8]) -> Result<std::borrow::Cow<'a, str>> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    let fault = if malformed { text.find(char::REPLACEMENT_CHARACTER) } else { text.find('\0') };
    let Some(at) = fault else { return Ok(text) };
    let line = text[..at].matches('\n').count() + 1;
    let problem = format!("line {line} is not UTF-8 text; save the table as \"CSV UTF-8\" or xlsx");
    Err(Error::content(path.display(), problem))
}
