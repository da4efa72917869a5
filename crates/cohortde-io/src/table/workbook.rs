//! Rows of an xlsx workbook.

use std::io::Cursor;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};

use super::sheet::{self, HEAD, Origin, Row, Sheet};

/// The most that a worksheet can have.
const COLUMNS: usize = 1 << 14;

/// Reads the first visible sheet whose header names a key, or else the first that holds a table.
pub fn read(bytes: &[u8], keys: &[&str]) -> Result<Sheet, String> {
    let damaged = |error| format!("cannot be read as xlsx ({error}); save it again as xlsx or CSV");
    let mut book = Xlsx::new(Cursor::new(bytes)).map_err(damaged)?;
    let mut sheets = book.sheets_metadata().to_vec();
    sheets.retain(|s| s.visible == SheetVisible::Visible && s.typ == SheetType::WorkSheet);
    let mut first = Vec::new();
    for sheet in sheets {
        let rows = rows(&mut book, &sheet.name).map_err(damaged)?;
        if sheet::keyed(&rows[..rows.len().min(HEAD)], keys).is_some() && is_table(&rows) {
            return Sheet::new(rows, keys, Origin::Workbook);
        }
        if first.is_empty() || !is_table(&first) && is_table(&rows) {
            first = rows;
        }
    }
    Sheet::new(first, keys, Origin::Workbook)
}

/// Whether there is more than a note.
fn is_table(rows: &[Row]) -> bool {
    rows.iter().filter(|row| row.extent() > 1).nth(1).is_some()
}

/// Reads cell by cell, since one stray cell far away would make the whole range huge.
fn rows(book: &mut Xlsx<Cursor<&[u8]>>, sheet: &str) -> Result<Vec<Row>, XlsxError> {
    let (mut cells, mut rows) = (book.worksheet_cells_reader(sheet)?, Vec::<Row>::new());
    while let Some(cell) = cells.next_cell()? {
        let (text, (row, column)) = (text(cell.get_value()), cell.get_position());
        let (line, column) = (row as usize + 1, column as usize);
        if text.trim().is_empty() {
            continue;
        }
        if rows.last().is_none_or(|last| last.line < line) {
            rows.push(Row { line, fields: Default::default() });
        }
        let fits =
            |row: &&mut Row| row.line == line && (row.fields.len()..COLUMNS).contains(&column);
        let row =
            rows.last_mut().filter(fits).ok_or(XlsxError::Unexpected("cells out of order"))?;
        (row.fields.len()..column).for_each(|_| row.fields.push_field(""));
        row.fields.push_field(&text);
    }
    Ok(rows)
}

/// A cell's value as a CSV export would have it. An error such as `#N/A` is missing.
fn text(value: &DataRef) -> String {
    match value {
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) => number.to_string(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.clone()
        }
        DataRef::Bool(truth) => if *truth { "TRUE" } else { "FALSE" }.to_owned(),
        DataRef::DateTime(time) if time.is_duration() => time.as_f64().to_string(),
        DataRef::DateTime(time) => match time.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, _) => format!("{year}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, second, _) => {
                format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
            }
        },
        DataRef::Error(_) | DataRef::Empty => String::new(),
    }
}
