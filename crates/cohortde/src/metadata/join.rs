//! The tables of `--samples` and `--cells`, matched to the inputs' rows.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use cohortde_core::design::listed;
use cohortde_io::{Frame, Table};

use super::{FILE, Labels, Metadata};
use crate::{Error, Result};

/// A table with, for each row of the inputs, the row that describes it.
pub(super) struct Joined {
    pub file: String,
    table: Table,
    /// The columns that were matched on, which add nothing to what the inputs have.
    keys: Vec<String>,
    rows: Vec<Option<usize>>,
}

impl Joined {
    fn read(path: &Path, expected: &[&str]) -> Result<Self> {
        let table = cohortde_io::read_table(path, expected)?;
        Ok(Self { file: path.display().to_string(), table, keys: Vec::new(), rows: Vec::new() })
    }

    /// Matches on the sample columns if the table has them, else on the donor, else on whichever
    /// of its columns holds the labels of either.
    pub fn by_sample(
        metadata: &Metadata,
        path: &Path,
        sample: &[String],
        donor: Option<&str>,
    ) -> Result<Self> {
        let mut choices: Vec<Vec<&str>> = vec![sample.iter().map(String::as_str).collect()];
        choices.extend(donor.map(|donor| vec![donor]));
        choices.extend(sample.iter().map(|name| vec![name.as_str()]));
        let mut joined = Self::read(path, &choices.concat())?;
        let (known, own) = (metadata.names(), joined.table.names());
        let all_in =
            |names: &[&str], all: &[String]| names.iter().all(|n| all.iter().any(|a| a == n));
        choices.retain(|names| !names.is_empty() && all_in(names, &known));
        if choices.is_empty() || metadata.inputs.len() > 1 {
            choices.push(vec![FILE]);
        }

        let mut pairs = Vec::new();
        if let Some(names) = choices.iter().find(|names| all_in(names, &own)) {
            for &name in names {
                let wanted = metadata.labels(name)?;
                let own = joined.own(name)?.respelled(&wanted.levels);
                pairs.push((wanted, own));
                joined.keys.push(name.into());
            }
        } else {
            for names in choices.iter().filter(|names| names.len() == 1) {
                let wanted = metadata.labels(names[0])?;
                if let (true, Some(key)) = (pairs.is_empty(), joined.holding(&wanted.levels)?) {
                    pairs.push((wanted, joined.own(&key)?));
                }
            }
        }
        if pairs.is_empty() {
            let (file, own, wanted) = (&joined.file, listed(&own), listed(&choices[0]));
            return Err(Error::Data(format!(
                "{file} has no column that names the samples of {wanted}; it has {own}"
            )));
        }
        let (wanted, own): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
        let found = joined.lookup(&own)?;
        let mut last: Option<(Vec<_>, _)> = None;
        let find = |row: usize| {
            let codes = || wanted.iter().map(move |labels| labels.code(row));
            if !last.as_ref().is_some_and(|last| codes().eq(last.0.iter().copied())) {
                let at = key(&wanted, row).and_then(|key| found.get(&key).copied());
                last = Some((codes().collect(), at));
            }
            last.as_ref().and_then(|last| last.1)
        };
        joined.rows = (0..metadata.len()).map(find).collect();
        joined.matched(|| key(&wanted, 0).unwrap_or_default().join(", "))
    }

    /// Matches on the rows' names. Where inputs share names, as 10x barcodes do, the table tells
    /// them apart by a column of the inputs' labels or by names like `LABEL_BARCODE`.
    pub fn by_row_name(metadata: &Metadata, path: &Path, sample: &[String]) -> Result<Self> {
        let mut joined = Self::read(path, &[])?;
        let (mut names, files) = (metadata.row_names()?, metadata.files());
        let file_of = |row: usize| files.get(row).unwrap_or_default();
        let mut column = joined.holding(&names)?;
        if column.is_none() {
            let prefixed: Vec<_> =
                (0..names.len()).map(|row| format!("{}_{}", file_of(row), names[row])).collect();
            column = joined.holding(&prefixed)?;
            if column.is_some() {
                names = prefixed;
            }
        }
        let Some(column) = column else { return joined.matched(|| names[0].clone()) };
        let mut own = vec![joined.own(&column)?];
        for name in
            joined.table.names().iter().filter(|&name| name == FILE || sample.contains(name))
        {
            let labels = joined.own(name)?;
            let names_files = labels.levels.iter().any(|level| files.levels.contains(level));
            if metadata.inputs.len() > 1 && own.len() == 1 && names_files {
                own.push(labels);
            }
        }
        let found = joined.lookup(&own)?;
        let find = |row: usize| found.get(&[names[row].trim(), file_of(row)][..own.len()]).copied();
        joined.rows = (0..names.len()).map(find).collect();

        let mut taken = HashSet::new();
        let is_second = |row: &usize| joined.rows[*row].is_some_and(|at| !taken.insert(at));
        if let Some(row) = (0..names.len()).find(is_second) {
            return Err(Error::Data(format!(
                "{}: '{}' names several cells of the input; add a column '{FILE}' with {}",
                joined.file,
                names[row],
                listed(&files.levels)
            )));
        }
        joined.matched(|| names[0].clone())
    }

    /// Fails if no row matched; `example` gives a label that the table should have.
    fn matched(self, example: impl Fn() -> String) -> Result<Self> {
        if self.rows.iter().any(Option::is_some) {
            return Ok(self);
        }
        let (file, example) = (&self.file, example());
        Err(Error::Data(format!("{file} matches none of the input's labels, such as '{example}'")))
    }

    fn own(&self, name: &str) -> Result<Labels> {
        Ok(Labels::stacked(vec![self.table.column(name)?]))
    }

    /// The column with the most of these labels; the first of equals.
    fn holding(&self, wanted: &[String]) -> Result<Option<String>> {
        let wanted: HashSet<&str> = wanted.iter().map(|label| label.trim()).collect();
        let mut best = (0, None);
        for name in self.table.names() {
            let levels = self.own(&name)?.levels;
            let found = levels.iter().filter(|level| wanted.contains(level.as_str())).count();
            if found > best.0 {
                best = (found, Some(name));
            }
        }
        Ok(best.1)
    }

    /// The table's row for each key. A key may repeat only in identical rows.
    fn lookup<'a>(&self, own: &'a [Labels]) -> Result<HashMap<Vec<&'a str>, usize>> {
        let mut found = HashMap::new();
        let mut columns = Vec::new();
        for row in 0..self.table.rows() {
            let Some(key) = key(own, row) else { continue };
            let first = *found.entry(key.clone()).or_insert(row);
            if first != row && columns.is_empty() {
                columns =
                    self.table.names().iter().map(|name| self.own(name)).collect::<Result<_>>()?;
            }
            if let Some(at) =
                columns.iter().position(|labels| labels.code(first) != labels.code(row))
            {
                let (file, lines, column) =
                    (&self.file, &self.table.index, &self.table.columns[at].0);
                return Err(Error::Data(format!(
                    "{file}: '{}' is on lines {} and {}, which differ in '{column}'; keep one",
                    key.join(", "),
                    lines[first],
                    lines[row]
                )));
            }
        }
        Ok(found)
    }

    /// The columns that it adds.
    pub fn names(&self) -> Vec<String> {
        let names = self.table.names().into_iter();
        names.filter(|name| !name.is_empty() && !self.keys.contains(name)).collect()
    }

    /// A column with a value per row of the inputs.
    pub fn column(&self, name: &str) -> Result<Labels> {
        Ok(self.own(name)?.select(self.rows.iter().copied()))
    }

    /// Whether the table describes a row of the inputs.
    pub fn has(&self, row: usize) -> bool {
        self.rows[row].is_some()
    }
}

fn key(columns: &[Labels], row: usize) -> Option<Vec<&str>> {
    columns.iter().map(|labels| labels.get(row)).collect()
}
