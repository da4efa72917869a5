//! Rows of text with a separator between the fields.

use super::sheet::{self, HEAD, Origin, Row, Sheet};

/// In the order in which a tie is settled: commas also occur within numbers, and spaces anywhere.
const SEPARATORS: [u8; 5] = *b"\t;,| ";

pub fn read(text: &str, keys: &[&str]) -> Result<Sheet, String> {
    let fit = |&separator: &u8| fit(&rows(text, separator).take(HEAD).collect::<Vec<_>>(), keys);
    let separator = SEPARATORS.into_iter().rev().max_by_key(|s| weigh(*s, fit(s))).unwrap_or(b',');
    let rows: Vec<Row> = rows(text, separator).collect();
    // A quote that is never closed takes the rest of the file into one field.
    let open = |row: &&Row| row.fields.iter().next_back().is_some_and(|f| f.contains(['\n', '\r']));
    if let Some(row) = rows.last().filter(open).filter(|_| !closes_quote(text)) {
        return Err(format!("line {} opens a quote (\") that is never closed", row.line));
    }
    Sheet::new(rows, keys, Origin::Separated(separator))
}

fn closes_quote(text: &str) -> bool {
    text.trim_end_matches(|c: char| c.is_whitespace() || c == ',' || c == ';').ends_with('"')
}

/// Whether a header names a key, and the most rows that have one number of fields above one.
fn fit(head: &[Row], keys: &[&str]) -> (bool, usize) {
    let mut widths: Vec<usize> = head.iter().map(|row| row.fields.len()).collect();
    widths.retain(|&width| width > 1);
    widths.sort_unstable();
    let alike = widths.chunk_by(|a, b| a == b).map(<[usize]>::len).max().unwrap_or(0);
    (alike > 0 && sheet::keyed(head, keys).is_some(), alike)
}

/// Spaces separate only where nothing else splits two rows alike.
fn weigh(separator: u8, (keyed, alike): (bool, usize)) -> (bool, bool, bool, usize) {
    (separator != b' ' && alike > 1, keyed, separator != b' ' || alike > 1, alike)
}

/// The rows that are not blank.
fn rows(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(separator).has_headers(false).flexible(true);
    let newline = if text.contains('\n') { b'\n' } else { b'\r' };
    let (bytes, mut line, mut counted) = (text.as_bytes(), 1, 0);
    // Valid text in memory cannot fail to be read.
    let records = reader.from_reader(bytes).into_records().map_while(Result::ok);
    let numbered = records.map(move |fields| {
        // The reader's position is from before the line ends that it skipped.
        let before = fields.position().map_or(counted, |position| position.byte() as usize);
        let start = before + bytes[before..].iter().take_while(|b| b"\r\n".contains(b)).count();
        line += bytes[counted..start].iter().filter(|&&byte| byte == newline).count();
        counted = start;
        Row { line, fields }
    });
    numbered.filter(|row| row.extent() > 0)
}
