//! Writing .h5ad files.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use cohortde_core::cells::Block;

use super::frames::FACTOR;
use crate::store::hdf5::write::{Attribute, Handle, Number, Output};
use crate::{Column, Error, Result, Staged, Table};

const INDEX: &str = "_index";
const ARRAY: [(&str, &str); 2] = encoding("array", "0.2.0");
const TEXTS: [(&str, &str); 2] = encoding("string-array", "0.2.0");
const DICTIONARY: [(&str, &str); 2] = encoding("dict", "0.1.0");

const fn encoding(name: &'static str, version: &'static str) -> [(&'static str, &'static str); 2] {
    [("encoding-type", name), ("encoding-version", version)]
}

/// Writes an uncompressed .h5ad, some rows at a time.
///
/// ```
/// use cohortde_core::cells::Block;
/// use cohortde_io::{Table, Writer};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("cells.h5ad");
/// let named = |names: &[&str]| Table {
///     index: names.iter().map(|name| name.to_string()).collect(),
///     columns: Vec::new(),
/// };
/// let mut writer = Writer::create(&path, &named(&["cell"]), &named(&["CD4", "CD8A"]))?;
/// writer.append(&Block::from_dense([[0.0, 3.0]]))?;
/// writer.write_rows("denoised", 0, &[0.2_f32, 2.6])?;
/// writer.uns_text("made/by", "hand")?;
/// writer.finish()?.commit()?;
/// assert_eq!(cohortde_io::open(&path)?.matrices(), ["X", "denoised"]);
/// # Ok::<(), cohortde_io::Error>(())
/// ```
pub struct Writer {
    rows: usize,
    genes: usize,
    sparse: Option<Sparse>,
    /// By name, each dense matrix and how many of its rows are written.
    dense: HashMap<String, (Handle, usize)>,
    /// The dictionaries made so far within `uns`.
    dictionaries: HashSet<String>,
    output: Output,
}

struct Sparse {
    offsets: Vec<i64>,
    indices: Handle,
    values: Handle,
}

impl Writer {
    /// Starts a file with its two tables. A column whose name HDF5 cannot hold, such as `CD4/CD8`,
    /// is written under a similar one (`CD4_CD8`).
    pub fn create(path: &Path, obs: &Table, var: &Table) -> Result<Self> {
        Self::with_factors(path, (obs, &[]), var)
    }

    /// The same, naming the columns of `obs` that are to be read back as
    /// [factors](crate::Frame::is_factor).
    pub fn with_factors(
        path: &Path,
        (obs, factors): (&Table, &[String]),
        var: &Table,
    ) -> Result<Self> {
        let output = Output::create(path)?;
        group(&output, "", encoding("anndata", "0.1.0"), &[])?;
        for path in ["layers", "obsm", "obsp", "uns", "varm", "varp"] {
            group(&output, path, DICTIONARY, &[])?;
        }
        table(&output, "obs", obs, factors)?;
        table(&output, "var", var, &[])?;
        let (dense, dictionaries) = Default::default();
        let (rows, genes) = (obs.index.len(), var.index.len());
        Ok(Self { rows, genes, sparse: None, dense, dictionaries, output })
    }

    /// Appends cells to a sparse `X`.
    pub fn append(&mut self, cells: &Block) -> Result<()> {
        let (output, is_wide) = (&self.output, self.is_wide());
        let sparse = match &mut self.sparse {
            Some(sparse) => sparse,
            none => {
                let shape = [self.rows as i64, self.genes as i64];
                let shape = ("shape", Attribute::Integers(&shape));
                group(output, "X", encoding("csr_matrix", "0.1.0"), &[shape])?;
                let growing = if is_wide { Output::growing::<i64> } else { Output::growing::<i32> };
                let indices = growing(output, "X/indices")?;
                let values = output.growing::<f32>("X/data")?;
                none.insert(Sparse { offsets: vec![0], indices, values })
            }
        };
        let before = sparse.offsets[sparse.offsets.len() - 1];
        sparse.offsets.extend(cells.offsets[1..].iter().map(|&end| before + end as i64));
        if is_wide {
            let indices: Vec<i64> = cells.indices.iter().map(|&index| index.into()).collect();
            output.append(&sparse.indices, &indices)?;
        } else {
            output.append::<i32>(&sparse.indices, bytemuck::cast_slice(&cells.indices))?;
        }
        output.append(&sparse.values, &cells.values)
    }

    /// Whether the offsets of a sparse `X` could need 64 bits. Its indices then have them too,
    /// because SciPy cannot slice a matrix whose offsets and indices differ in type.
    fn is_wide(&self) -> bool {
        self.rows as u64 * self.genes as u64 > i32::MAX as u64
    }

    /// Writes whole rows, from row `first` on, to a dense `X` or to the dense layer of another
    /// name. Each row is written once, in any order.
    pub fn write_rows<T: Number>(&mut self, matrix: &str, first: usize, rows: &[T]) -> Result<()> {
        let (output, genes) = (&self.output, self.genes as u64);
        let count = rows.len() / self.genes.max(1);
        let (handle, written) = match self.dense.get_mut(matrix) {
            Some(known) => known,
            None => {
                let path = if matrix == "X" { "X".to_owned() } else { format!("layers/{matrix}") };
                let handle = output.array::<T>(&path, &[self.rows as u64, genes], &ARRAY)?;
                self.dense.entry(matrix.to_owned()).or_insert((handle, 0))
            }
        };
        *written += count;
        output.rows(handle, first as u64, [count as u64, genes], rows)
    }

    /// Writes a string to `uns`. A `/` in this or another key nests dictionaries.
    pub fn uns_text(&mut self, key: &str, text: &str) -> Result<()> {
        let path = self.uns(key)?;
        self.output.texts(&path, &[], &[text], &encoding("string", "0.2.0"))
    }

    /// Writes an array of strings to `uns`.
    pub fn uns_texts(&mut self, key: &str, all: &[String]) -> Result<()> {
        let path = self.uns(key)?;
        texts(&self.output, &path, all)
    }

    /// Writes a number to `uns`.
    pub fn uns_number<T: Number>(&mut self, key: &str, number: T) -> Result<()> {
        let path = self.uns(key)?;
        self.output.numbers(&path, &[], &[number], &encoding("numeric-scalar", "0.2.0"))
    }

    /// Writes an array of numbers to `uns`.
    pub fn uns_numbers<T: Number>(&mut self, key: &str, all: &[T]) -> Result<()> {
        let path = self.uns(key)?;
        numbers(&self.output, &path, all)
    }

    /// The path of a key, with the dictionaries above it made.
    fn uns(&mut self, key: &str) -> Result<String> {
        for (end, _) in key.match_indices('/') {
            if self.dictionaries.insert(key[..end].to_owned()) {
                group(&self.output, &format!("uns/{}", &key[..end]), DICTIONARY, &[])?;
            }
        }
        Ok(format!("uns/{key}"))
    }

    /// Completes the file, which replaces the target once it is committed.
    pub fn finish(self) -> Result<Staged> {
        let sparse = self.sparse.iter().map(|sparse| ("X", sparse.offsets.len() - 1));
        let dense = self.dense.iter().map(|(name, (_, written))| (&name[..], *written));
        let mut matrices = sparse.chain(dense.filter(|_| self.genes > 0));
        if let Some((name, written)) = matrices.find(|&(_, written)| written != self.rows) {
            let problem = format!("`{name}` was given {written} rows of {}", self.rows);
            return Err(Error::content(self.output.name(), problem));
        }
        if let Some(Sparse { offsets, .. }) = &self.sparse {
            let narrow: Option<Vec<i32>> = offsets.iter().map(|&at| at.try_into().ok()).collect();
            let shape = [offsets.len() as u64];
            match narrow.filter(|_| !self.is_wide()) {
                Some(narrow) => self.output.numbers("X/indptr", &shape, &narrow, &[])?,
                None => self.output.numbers("X/indptr", &shape, offsets, &[])?,
            };
        }
        self.output.close()
    }
}

fn group(
    output: &Output,
    path: &str,
    encoding: [(&str, &str); 2],
    more: &[(&str, Attribute)],
) -> Result<()> {
    let encoding = encoding.map(|(name, text)| (name, Attribute::Text(text)));
    output.group(path, &[&encoding, more].concat())
}

fn texts(output: &Output, path: &str, all: &[String]) -> Result<()> {
    let all: Vec<&str> = all.iter().map(String::as_str).collect();
    output.texts(path, &[all.len() as u64], &all, &TEXTS)
}

fn numbers<T: Number>(output: &Output, path: &str, all: &[T]) -> Result<()> {
    output.numbers(path, &[all.len() as u64], all, &ARRAY)
}

/// Whole numbers are written as integers, so that 5144 does not show as 5144.0.
fn plain_numbers(output: &Output, path: &str, all: &[f64]) -> Result<()> {
    match crate::Numbers::F64(all).integers() {
        Some(whole) if all.iter().all(|x| x.abs() < 1e15) => numbers(output, path, &whole),
        _ => numbers(output, path, all),
    }
}

/// The number that is written exactly as this label.
fn spelled(label: &str) -> Option<f64> {
    label.parse().ok().filter(|&x: &f64| x.is_finite() && (x + 0.0).to_string() == label)
}

fn table(output: &Output, path: &str, table: &Table, factors: &[String]) -> Result<()> {
    let names = stored_names(table);
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    let layout = [(INDEX, Attribute::Text(INDEX)), ("column-order", Attribute::Texts(&names))];
    group(output, path, encoding("dataframe", "0.2.0"), &layout)?;
    texts(output, &format!("{path}/{INDEX}"), &table.index)?;
    for (name, (given, column)) in names.iter().zip(&table.columns) {
        let path = format!("{path}/{name}");
        if column.len() != table.index.len() {
            return Err(Error::content(output.name(), format!("`{path}` has the wrong length")));
        }
        match column {
            Column::Numbers(values) => plain_numbers(output, &path, values)?,
            Column::Labels { levels, codes } => {
                let is_factor = factors.contains(given);
                let mut more = vec![("ordered", Attribute::Truth(false))];
                more.extend(is_factor.then_some((FACTOR, Attribute::Text("true"))));
                group(output, &path, encoding("categorical", "0.2.0"), &more)?;
                // anndata drops the mark but keeps categories that are numbers. A level such as 01
                // would not come back from a number.
                let categories = format!("{path}/categories");
                match levels.iter().map(|level| spelled(level)).collect::<Option<Vec<_>>>() {
                    Some(values) if is_factor => plain_numbers(output, &categories, &values)?,
                    _ => texts(output, &categories, levels)?,
                }
                // As a signed number, the missing code is -1.
                numbers::<i32>(output, &format!("{path}/codes"), bytemuck::cast_slice(codes))?;
            }
        }
    }
    Ok(())
}

/// Distinct names that HDF5 and anndata accept. A name that they accept is kept.
pub(crate) fn stored_names(table: &Table) -> Vec<String> {
    let given: HashSet<&str> = table.columns.iter().map(|(name, _)| &name[..]).collect();
    let mut taken = HashSet::from(["", ".", INDEX, "__categories"].map(str::to_owned));
    let store = |(name, _): &(String, Column)| {
        let mut stored = name.replace(['/', '\0'], "_");
        while stored != *name && given.contains(&stored[..]) || !taken.insert(stored.clone()) {
            stored.push('_');
        }
        stored
    };
    table.columns.iter().map(store).collect()
}
