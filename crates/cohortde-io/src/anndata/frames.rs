//! The tables `obs` and `var`.

use std::sync::Arc;

use crate::store::{Node, Place, Store, Values};
use crate::{Column, Frame, Result, Table, limits};

/// The attribute that marks a categorical column as a factor in the files that we write.
pub(super) const FACTOR: &str = "cohortde-factor";

/// Opens the table at `path`, which may have up to `limit` rows.
pub fn open(store: &Arc<dyn Store>, path: &str, limit: u64) -> Result<Box<dyn Frame>> {
    let rows = |array: &str| {
        let rows = store.array(array)?.header().rows();
        limits::check(rows, limit, "rows").map_err(|past| store.place(path).error(past))
    };
    match store.node(path)? {
        None => Err(store.place(path).damaged("it is missing")),
        Some(Node::Array) => {
            rows(path)?;
            Ok(Box::new(records(&**store, path)?))
        }
        Some(Node::Group) => {
            let Some(index) = store.attribute(path, "_index")?.pop() else {
                return Err(store.place(path).damaged("it has no index"));
            };
            let mut array = format!("{path}/{index}");
            if store.node(&array)? == Some(Node::Group) {
                array += if store.has(&format!("{array}/codes"))? { "/codes" } else { "/values" };
            }
            let (rows, names) = (rows(&array)?, store.attribute(path, "column-order")?);
            Ok(Box::new(Group { store: store.clone(), path: path.to_owned(), index, names, rows }))
        }
    }
}

/// Before anndata 0.7, a table was one array of records, with the categories in `uns`.
fn records(store: &dyn Store, path: &str) -> Result<Table> {
    let mut fields = store.array(path)?.fields()?.into_iter();
    let (_, index) = fields.next().ok_or_else(|| store.place(path).damaged("it has no index"))?;
    let mut table = Table { index: index.into_texts(), columns: Vec::new() };
    for (name, values) in fields {
        let categories = format!("uns/{name}_categories");
        let column = match values.numbers().is_some() && store.has(&categories)? {
            true => categorical(&store.place(&categories), &values, store.values(&categories)?)?,
            false => values.column(),
        };
        table.columns.push((name, column));
    }
    Ok(table)
}

/// A group with an element per column.
struct Group {
    store: Arc<dyn Store>,
    path: String,
    /// The name of the element that holds the index.
    index: String,
    names: Vec<String>,
    rows: usize,
}

impl Group {
    /// An array that has an element per row.
    fn values(&self, path: &str) -> Result<Values> {
        let array = self.store.array(path)?;
        let (header, rows) = (array.header(), self.rows);
        match header.len()? {
            len if len == rows => array.values(),
            len => Err(header.place.damaged(format!("it has {len} values for {rows} rows"))),
        }
    }

    /// Where the codes and the categories of a column are, if it is categorical.
    fn coded(&self, name: &str) -> Result<Option<(String, String)>> {
        let path = format!("{}/{name}", self.path);
        let current = (format!("{path}/codes"), format!("{path}/categories"));
        let early = (path, format!("{}/__categories/{name}", self.path));
        for (codes, categories) in [current, early] {
            if self.store.has(&categories)? {
                return Ok(Some((codes, categories)));
            }
        }
        Ok(None)
    }

    /// The array that holds an element's values, which a nullable element keeps beside its mask.
    fn unmasked(&self, path: String) -> Result<String> {
        Ok(if self.store.node(&path)? == Some(Node::Group) { path + "/values" } else { path })
    }
}

impl Frame for Group {
    fn rows(&self) -> usize {
        self.rows
    }

    fn index(&self) -> Result<Vec<String>> {
        if self.coded(&self.index)?.is_some()
            && let Column::Labels { levels, codes } = self.column(&self.index)?
        {
            let label = |code: u32| levels.get(code as usize).cloned().unwrap_or_default();
            return Ok(codes.into_iter().map(label).collect());
        }
        Ok(self.values(&self.unmasked(format!("{}/{}", self.path, self.index))?)?.into_texts())
    }

    fn names(&self) -> Vec<String> {
        self.names.clone()
    }

    fn is_factor(&self, name: &str) -> bool {
        // What cannot be read is reported when the column is.
        let Ok(Some((_, categories))) = self.coded(name) else { return false };
        let categories = self.unmasked(categories).and_then(|path| self.store.values(&path));
        let mark = || self.store.attribute(&format!("{}/{name}", self.path), FACTOR);
        categories.is_ok_and(|categories| categories.numbers().is_some())
            || mark().is_ok_and(|mark| !mark.is_empty())
    }

    fn column(&self, name: &str) -> Result<Column> {
        let path = format!("{}/{name}", self.path);
        if let Some((codes, categories)) = self.coded(name)? {
            let categories = self.store.values(&self.unmasked(categories)?)?;
            return categorical(&self.store.place(&path), &self.values(&codes)?, categories);
        }
        match self.store.node(&path)? {
            None => Err(self.store.place(&path).error("there is no such column")),
            Some(Node::Array) => Ok(self.values(&path)?.column()),
            Some(Node::Group) => {
                let mut column = self.values(&format!("{path}/values"))?.column();
                let mask = self.values(&format!("{path}/mask"))?;
                let masked: Vec<bool> = match mask.numbers().and_then(|mask| mask.integers()) {
                    Some(mask) => mask.iter().map(|&masked| masked != 0).collect(),
                    // R stores truth values by name.
                    None => mask.into_texts().iter().map(|masked| masked != "FALSE").collect(),
                };
                for row in (0..self.rows).filter(|&row| masked[row]) {
                    match &mut column {
                        Column::Numbers(values) => values[row] = f64::NAN,
                        Column::Labels { codes, .. } => codes[row] = Column::MISSING,
                    }
                }
                Ok(column)
            }
        }
    }
}

/// Labels in the order of their categories. The code -1 and an empty category are missing.
fn categorical(place: &Place, codes: &Values, categories: Values) -> Result<Column> {
    let codes = codes.numbers().and_then(|codes| codes.integers());
    let codes = codes.ok_or_else(|| place.damaged("its codes are not whole numbers"))?;
    let categories = categories.into_texts();
    let (levels, level_of) = crate::frame::code(categories.iter().map(crate::frame::present));
    if let Some(code) = codes.iter().find(|code| !(-1..level_of.len() as i64).contains(code)) {
        let count = level_of.len();
        return Err(place.damaged(format!("code {code} is not among {count} categories")));
    }
    let level = |code: i64| level_of.get(code as usize).copied().unwrap_or(Column::MISSING);
    Ok(Column::Labels { levels, codes: codes.into_iter().map(level).collect() })
}
