//! Tables in CSV, TSV or xlsx, as people save them.

pub mod counts;
mod decimals;
mod delimited;
mod sheet;
#[cfg(test)]
mod tests;
mod workbook;

use std::path::Path;

use crate::{Column, Error, Result, Table, text};
use sheet::Sheet;

/// Reads a table about samples or cells. `keys` are the names that its column of identifiers may
/// have. They help to find the header, and need not be present.
///
/// Every column is [`Column::Labels`] of the text as it was typed, less the spaces around it, and
/// an empty field is missing. Only numbers with decimal commas or grouped digits are respelled,
/// and never in a key column. The index holds each row's line number.
///
/// A column without a name is called `column 1` and so on. Columns of one name that differ are
/// called `age (column 3)` and so on, so that neither is used by mistake.
///
/// ```
/// use cohortde_io::{Column, Frame, read_table};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("donors.csv");
/// std::fs::write(&path, "Donors of 2024\n\ndonor;RIN\n007;7,2\n").unwrap();
/// let table = read_table(&path, &["donor"])?;
/// assert_eq!(table.index, ["4"]);
/// assert_eq!(table.column("donor")?, Column::from_texts(["007"]));
/// assert_eq!(table.column("RIN")?, Column::from_texts(["7.2"]));
/// # Ok::<(), cohortde_io::Error>(())
/// ```
pub fn read_table(path: &Path, keys: &[&str]) -> Result<Table> {
    let sheet = read_sheet(path, keys)?;
    let column = |at: usize| Column::from_texts(sheet.rows.iter().map(|row| row.get(at)));
    let mut columns: Vec<(usize, &String, Column)> = Vec::new();
    for (at, name) in &sheet.columns {
        let column = column(*at);
        if !columns.iter().any(|(_, known, same)| *known == name && *same == column) {
            columns.push((*at, name, column));
        }
    }
    let names: Vec<&String> = columns.iter().map(|&(_, name, _)| name).collect();
    let named = |(at, name, column): (usize, &String, Column)| {
        let repeated = names.iter().filter(|&&other| other == name).count() > 1;
        (if repeated { format!("{name} (column {})", at + 1) } else { name.clone() }, column)
    };
    let index = sheet.rows.iter().map(|row| row.line.to_string()).collect();
    let mut table = Table { index, columns: columns.into_iter().map(named).collect() };
    decimals::respell(&mut table, keys, sheet.origin)
        .map_err(|problem| Error::content(path.display(), problem))?;
    Ok(table)
}

fn read_sheet(path: &Path, keys: &[&str]) -> Result<Sheet> {
    let bytes = text::bytes(path)?;
    let sheet = match bytes[..] {
        [b'P', b'K', 3, 4, ..] => workbook::read(&bytes, keys),
        [0xd0, 0xcf, 0x11, 0xe0, ..] => {
            Err("this is an .xls or an encrypted workbook; save it as plain xlsx or CSV".to_owned())
        }
        _ => delimited::read(&text::decode(path, &bytes)?, keys),
    };
    sheet.map_err(|problem| Error::content(path.display(), problem))
}
