//! A table of counts that are already summed: a row per gene and a column per sample.

use std::collections::HashSet;
use std::path::Path;

use rayon::prelude::*;

use super::sheet::{Row, Sheet};
use super::{decimals, read_sheet};
use crate::{Column, Error, Result, Table, limits};

/// The columns that featureCounts puts between the gene and the samples.
const FEATURE_COUNTS: [&str; 5] = ["Chr", "Start", "End", "Strand", "Length"];

/// Summed counts.
#[derive(Clone, Debug, PartialEq)]
pub struct Counts {
    /// The identifiers from the first column, and the other columns of text, such as symbols.
    pub genes: Table,
    /// The names of the columns of counts.
    pub samples: Vec<String>,
    /// For each sample, a count per gene.
    pub counts: Vec<Vec<u32>>,
}

/// Whether a path is named as a table is, and so is for [`read_counts`] and not for
/// [`open`](crate::open).
pub fn holds_sums(path: &Path) -> bool {
    let name = path.to_string_lossy().to_lowercase();
    let name = name.strip_suffix(".gz").unwrap_or(&name);
    let endings = [".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xls"];
    !path.is_dir() && endings.iter().any(|ending| name.ends_with(ending))
}

/// Reads a table of summed counts, in any form that [`read_table`](crate::read_table) takes.
pub fn read_counts(path: &Path) -> Result<Counts> {
    split(&read_sheet(path, &[])?).map_err(|problem| Error::content(path.display(), problem))
}

fn split(sheet: &Sheet) -> std::result::Result<Counts, String> {
    let (rows, mut columns) = (&sheet.rows[..], &sheet.columns[..]);
    limits::check(rows.len() as u64, limits::GENES, "genes")?;
    if let [(first, _), (second, _), ..] = columns
        && is_numbering(rows, *first)
        && is_text(rows, *second)
    {
        columns = &columns[1..];
    }
    let ((identifier, _), columns) = columns.split_first().ok_or("the table is empty")?;
    if let Some(row) = rows.iter().find(|row| row.get(*identifier).is_empty()) {
        return Err(format!("line {} has no gene in its first column", row.line));
    }
    let located = columns.iter().map(|(_, name)| name).take(5).eq(FEATURE_COUNTS);
    let (location, columns) = columns.split_at(if located { 5 } else { 0 });
    let (about, samples): (Vec<_>, Vec<_>) =
        columns.par_iter().partition(|(at, _)| is_text(rows, *at));
    if samples.is_empty() {
        return Err(
            "no column holds counts; it needs a row per gene and a column per sample".into()
        );
    }
    let mut seen = HashSet::new();
    if let Some((_, name)) = samples.iter().find(|(_, name)| !seen.insert(name)) {
        return Err(format!("two columns are called `{name}`; give each sample its own name"));
    }

    let texts = |at: usize| rows.iter().map(move |row| row.get(at));
    let column = |(at, name): &(usize, String)| (name.clone(), Column::from_texts(texts(*at)));
    let index = texts(*identifier).map(str::to_owned).collect();
    let genes = Table { index, columns: location.iter().chain(about).map(column).collect() };
    let counts = counts(rows, &samples)?;
    Ok(Counts { genes, samples: samples.iter().map(|(_, name)| name.clone()).collect(), counts })
}

fn counts(
    rows: &[Row],
    samples: &[&(usize, String)],
) -> std::result::Result<Vec<Vec<u32>>, String> {
    let parse = |row: &Row| {
        let one = |(at, name): &&(usize, String)| {
            count(row.get(*at)).ok_or_else(|| {
                format!(
                    "line {}: `{}` in column `{name}` is not a count; give raw counts, as whole \
                     numbers from 0 to {} without thousands separators",
                    row.line,
                    row.get(*at),
                    u32::MAX
                )
            })
        };
        samples.iter().map(one).collect::<std::result::Result<Vec<u32>, String>>()
    };
    let by_gene: Vec<_> = rows.par_iter().map(parse).collect();
    let by_gene = by_gene.into_iter().collect::<std::result::Result<Vec<_>, _>>()?;
    let sample = |at: usize| by_gene.iter().map(|gene| gene[at]).collect();
    Ok((0..samples.len()).into_par_iter().map(sample).collect())
}

/// A count, also as R (`1e+05`) and pandas (`12.0`) write one.
fn count(text: &str) -> Option<u32> {
    text.parse().ok().or_else(|| {
        let plain = match decimals::readings(text) {
            [Some(point), Some(comma)] if point != comma && text.contains(',') => None,
            [point, comma] => point.or(comma),
        };
        let number: f64 = plain?.parse().ok()?;
        (f64::from(number as u32) == number).then_some(number as u32)
    })
}

/// Whether a column has more words than numbers. One bad value does not hide a sample.
fn is_text(rows: &[Row], at: usize) -> bool {
    let lean = |row: &Row| match row.get(at) {
        "" | "NA" | "NaN" | "nan" | "#N/A" => 0,
        field if field.parse::<f64>().is_ok() || decimals::readings(field) != [None, None] => -1,
        _ => 1,
    };
    rows.iter().step_by(rows.len().div_ceil(1000).max(1)).map(lean).sum::<i32>() > 0
}

/// Whether a column only numbers the rows, as R and pandas do by default.
fn is_numbering(rows: &[Row], at: usize) -> bool {
    let from = |first: usize| (first..).zip(rows).all(|(n, row)| row.get(at).parse() == Ok(n));
    from(0) || from(1)
}
