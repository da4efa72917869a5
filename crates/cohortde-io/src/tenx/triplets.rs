//! The matrix of a Matrix Market file. Its entries may come in any order, so it is parsed whole.

use std::io::{BufRead, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError, Weak, mpsc};
use std::thread;

use cohortde_core::cells::Block;

use super::entries::{self, Collector};
use crate::{Error, Layout, Matrix, Reader, Result, limits, text};

/// The bytes that are parsed at a time, and the most that a line may have.
const PIECE: u64 = 1 << 18;

/// A file with more entries is a whole study, which is read in several parts. It stays in memory,
/// where one sample's file is let go when its last reader is.
const STUDY: u64 = 1 << 27;

pub struct Triplets<'a> {
    path: &'a Path,
    /// The numbers of features and of barcodes.
    shape: [usize; 2],
    /// As if all cells had equally many entries.
    offsets: Vec<u64>,
    /// The parsed cells, and what keeps those of a whole study.
    cells: Mutex<(Weak<Block>, Option<Arc<Block>>)>,
}

/// A file, read up to its first entry.
struct Opened {
    stream: Box<dyn BufRead + Send>,
    /// The lines read so far.
    line: u64,
    entries: u64,
    /// Whether a row is a cell, and not a feature as Cell Ranger has it.
    transposed: bool,
}

impl<'a> Triplets<'a> {
    pub fn open(path: &'a Path, shape: [usize; 2]) -> Result<Self> {
        let mut matrix = Self { path, shape, offsets: Vec::new(), cells: Mutex::default() };
        let (entries, cells) = (u128::from(matrix.header()?.entries), shape[1] as u128);
        matrix.offsets = (0..=cells).map(|cell| (entries * cell / cells.max(1)) as u64).collect();
        Ok(matrix)
    }

    fn error(&self, problem: impl ToString) -> Error {
        Error::content(self.path.display(), problem)
    }

    fn header(&self) -> Result<Opened> {
        let (mut stream, mut line) = (text::stream(self.path)?, 0);
        let mut next = || {
            let mut bytes = Vec::new();
            let read = (&mut stream).take(PIECE).read_until(b'\n', &mut bytes);
            line += 1;
            match read.map_err(|error| text::failed(self.path, error))? {
                0 => Err(self.error("it ends before its size is stated; copy it again")),
                _ => Ok(String::from_utf8_lossy(&bytes).trim().to_lowercase()),
            }
        };
        let banner = next()?;
        let words: Vec<&str> = banner.trim_start_matches('\u{feff}').split_whitespace().collect();
        if !matches!(words[..], ["%%matrixmarket", "matrix", "coordinate", kind, "general"] if kind != "pattern" && kind != "complex")
        {
            let expected = "%%MatrixMarket matrix coordinate integer general";
            return Err(self.error(format!("its first line should be like `{expected}`")));
        }
        let size = loop {
            match next()? {
                comment if comment.is_empty() || comment.starts_with('%') => {}
                size => break size,
            }
        };
        let size: Option<Vec<u64>> = size.split_whitespace().map(|n| n.parse().ok()).collect();
        let Some(&[rows, columns, entries]) = size.as_deref() else {
            return Err(
                self.error(format!("line {line} should state its rows, columns and entries"))
            );
        };
        let [features, cells] = self.shape.map(|length| length as u64);
        let transposed = [rows, columns] != [features, cells];
        if transposed && [rows, columns] != [cells, features] {
            return Err(self.error(format!(
                "it is {rows} by {columns}, but {features} features and {cells} barcodes are \
                 listed; the lists must belong to it, and have no header line"
            )));
        }
        limits::check(entries, limits::ENTRIES, "entries").map_err(|past| self.error(past))?;
        Ok(Opened { stream, line, entries, transposed })
    }

    fn parse(&self) -> Result<Block> {
        let Opened { mut stream, mut line, entries, transposed } = self.header()?;
        // The stated number is not trusted with more memory than the file's size bears out.
        let room = entries.min(self.path.metadata().map_or(0, |file| file.len())) as usize;
        let mut found = Collector::new(self.shape[1], room);
        let next_piece = move || {
            let mut piece = Vec::with_capacity(PIECE as usize + 64);
            let read = (&mut stream).take(PIECE).read_to_end(&mut piece);
            let read = read.and_then(|_| (&mut stream).take(PIECE).read_until(b'\n', &mut piece));
            read.map(|_| Some(piece).filter(|piece| !piece.is_empty())).transpose()
        };
        for piece in ahead(std::iter::from_fn(next_piece)) {
            let piece = piece.map_err(|error| text::failed(self.path, error))?;
            let mut rest = &piece[..];
            while !rest.is_empty() {
                line += 1;
                let entry = entries::next(&mut rest);
                let wrong =
                    |what| self.error(format!("line {line} {what}; copy or write it again"));
                let Some(([row, column], value)) = entry.map_err(wrong)? else { continue };
                let [gene, cell] = if transposed { [column, row] } else { [row, column] };
                let [gene, cell] = [gene.wrapping_sub(1), cell.wrapping_sub(1)];
                if gene as usize >= self.shape[0] || cell as usize >= self.shape[1] {
                    return Err(wrong("lies outside the matrix"));
                }
                found.push(cell, gene, value);
            }
            if found.len() > entries {
                break;
            }
        }
        if found.len() != entries {
            let found = if found.len() < entries { "fewer" } else { "more" };
            return Err(self.error(format!(
                "it has {found} than the {entries} entries that it states; copy or write it again"
            )));
        }
        Ok(found.finish())
    }
}

/// The same items, made on another thread while the earlier ones are used, unless the caller wants
/// one thread. It is not one of rayon's, whose tasks may be waiting for this very file.
fn ahead<T: Send + 'static>(
    mut items: impl Iterator<Item = T> + Send + 'static,
) -> Box<dyn Iterator<Item = T>> {
    if rayon::current_num_threads() == 1 {
        return Box::new(items);
    }
    let (sender, receiver) = mpsc::sync_channel(8);
    thread::spawn(move || items.try_for_each(|item| sender.send(item)).is_ok());
    Box::new(receiver.into_iter())
}

impl Matrix for Triplets<'_> {
    fn layout(&self) -> Layout {
        Layout::ByCell
    }

    fn offsets(&self) -> &[u64] {
        &self.offsets
    }

    fn grain(&self) -> u64 {
        let entries = self.offsets[self.shape[1]];
        if entries > STUDY { 1 } else { entries.max(1) }
    }

    fn reader(&self) -> Result<Box<dyn Reader + '_>> {
        let mut held = self.cells.lock().unwrap_or_else(PoisonError::into_inner);
        let cells = held.0.upgrade().map_or_else(|| self.parse().map(Arc::new), Ok)?;
        *held =
            (Arc::downgrade(&cells), (cells.values.len() as u64 > STUDY).then(|| cells.clone()));
        Ok(Box::new(Parsed(cells)))
    }
}

struct Parsed(Arc<Block>);

impl Reader for Parsed {
    fn read(&mut self, lines: Range<usize>, block: &mut Block) -> Result<()> {
        lines.for_each(|line| block.push_slices(self.0.line(line)));
        Ok(())
    }
}
