//! The columns of all inputs' cells as one table, joined with the user's own tables.

mod grouping;
mod join;
mod labels;
mod select;
mod variables;

use cohortde_core::design::listed;
use cohortde_io::{Column, Frame};
pub(crate) use grouping::{Group, Grouping};
use join::Joined;
pub(crate) use labels::Labels;

use crate::threads::map_in_order;
use crate::{Error, Log, Options, Result};

/// The column that says which input a cell came from.
pub(crate) const FILE: &str = "file";

/// One input's rows: cells, or the rows of a summary or of a table of summed counts.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    /// What messages call the input.
    pub name: &'a str,
    /// Its label in the `file` column.
    pub label: &'a str,
    pub frame: &'a dyn Frame,
}

/// Rows are numbered across the inputs, in order.
pub(crate) struct Metadata<'a> {
    inputs: Vec<Rows<'a>>,
    /// Later tables take precedence over earlier ones, and all over the inputs.
    tables: Vec<Joined>,
    /// Columns made here, which serve where nothing else has the name.
    implied: Vec<(String, Labels)>,
    /// The columns that were factors in the cells behind a summary.
    pub factors: Vec<String>,
}

impl<'a> Metadata<'a> {
    pub fn new(inputs: Vec<Rows<'a>>) -> Self {
        let labels: Vec<_> = inputs.iter().map(|input| input.label.to_owned()).collect();
        let codes = (0..).zip(&inputs).flat_map(|(code, input)| vec![code; input.frame.rows()]);
        let implied = vec![(FILE.to_owned(), Labels::new(&labels, codes))];
        Self { inputs, tables: Vec::new(), implied, factors: Vec::new() }
    }

    /// Joins `--cells` and then `--samples`.
    pub fn join(&mut self, options: &Options, log: &mut Log) -> Result<()> {
        if let Some(path) = &options.cells {
            self.add(Joined::by_row_name(self, path, &options.sample)?, log);
        }
        if let Some(path) = &options.samples {
            if let ([name], true) = (&options.sample[..], self.inputs.len() > 1) {
                // With one file per sample, only the table names the sample column.
                self.implied.push((name.clone(), self.files().clone()));
            }
            self.add(
                Joined::by_sample(self, path, &options.sample, options.donor.as_deref())?,
                log,
            );
        }
        Ok(())
    }

    /// Joins a table that has a row per column of a table of summed counts.
    pub fn join_by_name(&mut self, path: &std::path::Path, log: &mut Log) -> Result<()> {
        self.add(Joined::by_row_name(self, path, &[])?, log);
        Ok(())
    }

    fn add(&mut self, table: Joined, log: &mut Log) {
        let known = self.stored_names();
        let replaced: Vec<_> =
            table.names().into_iter().filter(|name| known.contains(name)).collect();
        if !replaced.is_empty() {
            log.note(format!("{} replaces the input's {}", table.file, listed(&replaced)));
        }
        self.tables.push(table);
    }

    pub fn len(&self) -> usize {
        self.files().len()
    }

    /// Each row's input.
    pub fn files(&self) -> &Labels {
        &self.implied[0].1
    }

    /// Each row's name in its input.
    pub fn row_names(&self) -> Result<Vec<String>> {
        let mut names = Vec::with_capacity(self.len());
        for input in &self.inputs {
            names.append(&mut input.frame.index()?);
        }
        Ok(names)
    }

    /// The columns that every row has.
    pub fn names(&self) -> Vec<String> {
        let mut names = self.stored_names();
        for (name, _) in &self.implied {
            if !names.contains(name) {
                names.push(name.clone());
            }
        }
        names
    }

    /// The columns that the inputs or the tables have.
    pub fn stored_names(&self) -> Vec<String> {
        let each = self.inputs.iter().map(|input| input.frame.names());
        let common =
            each.reduce(|common, own| common.into_iter().filter(|n| own.contains(n)).collect());
        let mut names = common.unwrap_or_default();
        for name in self.tables.iter().flat_map(Joined::names) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    /// The table that supplies a column.
    fn table_of(&self, name: &str) -> Option<&Joined> {
        self.tables.iter().rev().find(|table| table.names().iter().any(|known| known == name))
    }

    /// The column in pieces, one after the other.
    fn pieces(&self, name: &str) -> Result<Vec<Column>> {
        if let Some(table) = self.table_of(name) {
            return Ok(vec![table.column(name)?.into()]);
        }
        let lacks = |input: &&Rows| !input.frame.names().iter().any(|known| known == name);
        let Some(lacking) = self.inputs.iter().find(lacks) else {
            return map_in_order(self.inputs.clone(), |input| Ok(input.frame.column(name)?));
        };
        if let Some((_, labels)) = self.implied.iter().find(|implied| implied.0 == name) {
            return Ok(vec![labels.clone().into()]);
        }
        let (file, names) = (lacking.name, listed(&self.names()));
        Err(Error::Options(format!(
            "{file} has no column '{name}'; choose from {names}, or add it with --samples or --cells"
        )))
    }

    /// Whether an input declares that a column holds labels.
    pub fn is_factor(&self, name: &str) -> bool {
        self.table_of(name).is_none()
            && (self.factors.iter().any(|factor| factor == name)
                || self.inputs.iter().any(|input| input.frame.is_factor(name)))
    }

    /// A column as labels, even if it was stored as numbers.
    pub fn labels(&self, name: &str) -> Result<Labels> {
        Ok(Labels::stacked(self.pieces(name)?))
    }

    /// A column as numbers, even if it was stored as text; NaN is missing.
    pub fn numbers(&self, name: &str) -> Result<Vec<f64>> {
        numbers(name, self.pieces(name)?)
    }

    /// A column's value in each group of rows, if it has just one in each.
    pub fn per_group(&self, name: &str, groups: &[&[usize]]) -> Result<Option<Column>> {
        let pieces = self.pieces(name)?;
        let is_constant = |key: &dyn Fn(usize) -> Option<u64>| {
            groups.iter().all(|rows| rows.iter().all(|&row| key(row) == key(rows[0])))
        };
        let firsts = groups.iter().map(|rows| rows[0]);
        if !self.is_factor(name) && pieces.iter().all(|piece| matches!(piece, Column::Numbers(_))) {
            let values = numbers(name, pieces)?;
            let key = |row: usize| Some(values[row]).filter(|v| !v.is_nan()).map(f64::to_bits);
            return Ok(
                is_constant(&key).then(|| Column::Numbers(firsts.map(|row| values[row]).collect()))
            );
        }
        let labels = Labels::stacked(pieces);
        let key = |row: usize| labels.code(row).map(|code| code as u64);
        Ok(is_constant(&key).then(|| labels.select(firsts.map(Some)).into()))
    }

    /// Why a row has no value in a column, where a table's lack of the row explains it.
    fn absence(&self, name: &str, row: usize) -> Option<String> {
        self.table_of(name)
            .filter(|table| !table.has(row))
            .map(|t| format!("{} has no row for it", t.file))
    }
}

fn numbers(name: &str, pieces: Vec<Column>) -> Result<Vec<f64>> {
    let mut all = Vec::new();
    for piece in pieces {
        if let Column::Numbers(mut values) = piece {
            all.append(&mut values);
            continue;
        }
        let text = Labels::stacked(vec![piece]);
        let parse = |level: &String| {
            let refuse = || Error::Data(format!("'{name}' must hold numbers, but has '{level}'"));
            labels::number(level).ok_or_else(refuse)
        };
        let values: Vec<_> = text.levels.iter().map(parse).collect::<Result<_>>()?;
        all.extend((0..text.len()).map(|row| text.code(row).map_or(f64::NAN, |code| values[code])));
    }
    Ok(all)
}
