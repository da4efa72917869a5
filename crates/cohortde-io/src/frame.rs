//! Tables of named columns, about cells, genes or samples.

use std::collections::HashMap;

use crate::{Error, Result};

/// One column's values.
#[derive(Clone, Debug, PartialEq)]
pub enum Column {
    /// Stored as numbers; NaN is missing.
    Numbers(Vec<f64>),
    /// Stored as text, categories or truth values.
    Labels {
        /// The distinct labels. Some may be unused.
        levels: Vec<String>,
        /// Each row's position in `levels`, or [`Column::MISSING`].
        codes: Vec<u32>,
    },
}

impl Column {
    /// The code of a row that has no label.
    pub const MISSING: u32 = u32::MAX;

    /// Labels, with the levels in order of appearance.
    pub fn from_labels<S: AsRef<str>>(labels: impl IntoIterator<Item = Option<S>>) -> Self {
        let (levels, codes) = code(labels);
        Self::Labels { levels, codes }
    }

    /// Labels, of which an empty one is missing.
    pub fn from_texts<S: AsRef<str>>(texts: impl IntoIterator<Item = S>) -> Self {
        Self::from_labels(texts.into_iter().map(present))
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        match self {
            Self::Numbers(values) => values.len(),
            Self::Labels { codes, .. } => codes.len(),
        }
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

/// The distinct labels in order of appearance, and each label's position among them.
pub(crate) fn code<S: AsRef<str>>(
    labels: impl IntoIterator<Item = Option<S>>,
) -> (Vec<String>, Vec<u32>) {
    let (mut levels, mut known) = (Vec::new(), HashMap::new());
    let mut code = |label: &str| {
        known.get(label).copied().unwrap_or_else(|| {
            known.insert(label.to_owned(), levels.len() as u32);
            levels.push(label.to_owned());
            levels.len() as u32 - 1
        })
    };
    let labels = labels.into_iter();
    let codes = labels.map(|label| label.map_or(Column::MISSING, |l| code(l.as_ref()))).collect();
    (levels, codes)
}

/// Text, unless it is empty.
pub(crate) fn present<S: AsRef<str>>(text: S) -> Option<S> {
    Some(text).filter(|text| !text.as_ref().is_empty())
}

/// A table whose columns are read on demand.
pub trait Frame: Send + Sync {
    /// The number of rows.
    fn rows(&self) -> usize;

    /// Each row's name.
    fn index(&self) -> Result<Vec<String>>;

    /// The names of the columns.
    fn names(&self) -> Vec<String>;

    /// The column of one of those names.
    fn column(&self, name: &str) -> Result<Column>;

    /// Whether a column was declared to hold labels, even if they spell numbers: an R factor,
    /// categories that are stored as numbers, or a column that we wrote from either. Categories of
    /// text say nothing, since anndata makes them of any text that repeats.
    fn is_factor(&self, _name: &str) -> bool {
        false
    }
}

/// A table in memory.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    /// Each row's name.
    pub index: Vec<String>,
    /// The columns by name, each as long as the index.
    pub columns: Vec<(String, Column)>,
}

impl Frame for Table {
    fn rows(&self) -> usize {
        self.index.len()
    }

    fn index(&self) -> Result<Vec<String>> {
        Ok(self.index.clone())
    }

    fn names(&self) -> Vec<String> {
        self.columns.iter().map(|(name, _)| name.clone()).collect()
    }

    fn column(&self, name: &str) -> Result<Column> {
        let found = self.columns.iter().find(|(known, _)| known == name);
        found
            .map(|(_, column)| column.clone())
            .ok_or_else(|| Error::content(name, "no such column"))
    }
}
