//! The summary file: an AnnData with a row per sample and cell type.
//!
//! `X` holds the summed counts, and the layers the other per-gene numbers. The rest is in `uns`.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use cohortde_core::nb::Fit;
use cohortde_core::summary::spread::Spread;
use cohortde_core::summary::{Summary, Wanted};
use rayon::prelude::*;

use crate::anndata::frames;
use crate::anndata::write::stored_names;
use crate::numbers::Dtype;
use crate::store::cursor::Cursor;
use crate::store::hdf5::Hdf5;
use crate::store::{Array, Kind, Store};
use crate::{Column, Error, Result, Table, Writer, limits};

/// The format that is written, and the newest that is read.
pub const VERSION: i64 = 1;

/// The dictionary in `uns`.
const KEY: &str = "cohortde_summary";
const DETECTED: &str = "detected";

/// The content of a summary file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summaries {
    /// A row per sample and cell type.
    pub obs: Table,
    /// A row per gene.
    pub var: Table,
    /// One for each row of `obs`.
    pub rows: Vec<Summary>,
    /// How the summaries were made, as JSON.
    pub settings: String,
}

/// Whether a path is a summary file, of any version.
pub fn is_summary(path: &Path) -> bool {
    let marked = |store: Hdf5| store.node(&format!("uns/{KEY}/version"));
    path.is_file() && Hdf5::open(path).and_then(marked).is_ok_and(|node| node.is_some())
}

/// Writes a summary file, with the estimates that the rows hold, and replaces `path` when it is
/// whole.
pub fn write(path: &Path, summaries: &Summaries) -> Result<()> {
    let Summaries { obs, var, rows, settings } = summaries;
    let mut writer = Writer::create(path, obs, var)?;
    for (row, summary) in rows.iter().enumerate() {
        writer.write_rows("X", row, &summary.counts)?;
        writer.write_rows(DETECTED, row, &summary.detected)?;
        write_fields(&mut writer, row, &summary.spread, (Spread::LAYERS, Spread::to_layers))?;
        write_fields(&mut writer, row, &summary.nb, (Fit::LAYERS, Fit::to_layers))?;
    }
    let cells: Vec<i64> = rows.iter().map(|summary| summary.depths.len() as i64).collect();
    let depths: Vec<f64> = rows.iter().flat_map(|summary| &summary.depths).copied().collect();
    writer.uns_number(&format!("{KEY}/version"), VERSION)?;
    writer.uns_text(&format!("{KEY}/settings"), settings)?;
    writer.uns_texts(&format!("{KEY}/rows"), &obs.index)?;
    writer.uns_numbers(&format!("{KEY}/cells"), &cells)?;
    writer.uns_numbers(&format!("{KEY}/depths"), &depths)?;
    for (name, table) in [("obs", obs), ("var", var)] {
        let given = table.columns.iter().map(|(name, _)| name.clone());
        let pairs = stored_names(table).into_iter().zip(given).filter(|(to, from)| to != from);
        let pairs: Vec<String> = pairs.flat_map(<[String; 2]>::from).collect();
        writer.uns_texts(&format!("{KEY}/{name}_renamed"), &pairs)?;
    }
    writer.finish()?.commit()
}

/// Writes one row of a per-gene struct, a field to a layer.
fn write_fields<T: Copy, const N: usize>(
    writer: &mut Writer,
    row: usize,
    genes: &[T],
    (layers, split): ([&str; N], impl Fn(T) -> [f32; N]),
) -> Result<()> {
    let fields: Vec<[f32; N]> = genes.iter().map(|&gene| split(gene)).collect();
    for (field, layer) in layers.into_iter().enumerate().filter(|_| !genes.is_empty()) {
        writer.write_rows(layer, row, &Vec::from_iter(fields.iter().map(|all| all[field])))?;
    }
    Ok(())
}

/// Reads a summary file. Of the estimates beside the sums, only the wanted ones are read.
pub fn read(path: &Path, wanted: Wanted) -> Result<Summaries> {
    let store: Arc<dyn Store> = Arc::new(Hdf5::open(path)?);
    let version = store.integers(&format!("uns/{KEY}/version"))?.pop().unwrap_or(VERSION);
    if version > VERSION {
        let problem = format!(
            "this summary has format {version}, and this cohortde reads up to {VERSION}; \
             update cohortde, or summarize the cells again"
        );
        return Err(Error::content(store.name(), problem));
    }
    let (obs, var) = (table(&store, "obs", limits::CELLS)?, table(&store, "var", limits::GENES)?);
    let file = Parts { store: &*store, shape: [obs.index.len(), var.index.len()] };
    if file.texts("rows")? != obs.index {
        return Err(file.changed("its rows were renamed, reordered or left out"));
    }

    let (mut rows, settings) = (file.depths()?, file.texts("settings")?.concat());
    if rows.is_empty() {
        // An empty share of a study has no matrices.
        return Ok(Summaries { obs, var, rows, settings });
    }
    file.counts("X", &mut rows, |summary| &mut summary.counts)?;
    file.counts(&format!("layers/{DETECTED}"), &mut rows, |summary| &mut summary.detected)?;
    if wanted.spread {
        file.fields((Spread::LAYERS, Spread::from_layers), &mut rows, |row| &mut row.spread)?;
    }
    if wanted.nb {
        file.fields((Fit::LAYERS, Fit::from_layers), &mut rows, |row| &mut row.nb)?;
    }
    Ok(Summaries { obs, var, rows, settings })
}

/// A table, with its columns under the names that they were given.
fn table(store: &Arc<dyn Store>, path: &str, limit: u64) -> Result<Table> {
    let renamed = store.values(&format!("uns/{KEY}/{path}_renamed"))?.into_texts();
    let given: HashMap<_, _> = renamed.as_chunks().0.iter().map(|[to, from]| (to, from)).collect();
    let frame = frames::open(store, path, limit)?;
    let column = |name: String| {
        let column = frame.column(&name)?;
        Ok((given.get(&name).map_or(name.clone(), |&given| given.clone()), column))
    };
    let columns = frame.names().into_iter().map(column).collect::<Result<_>>()?;
    Ok(Table { index: frame.index()?, columns })
}

/// The arrays of a summary file. scanpy can change them, so each is checked.
struct Parts<'a> {
    store: &'a dyn Store,
    shape: [usize; 2],
}

impl Parts<'_> {
    fn changed(&self, how: &str) -> Error {
        let problem = format!("this summary was changed ({how}); summarize the cells again");
        Error::content(self.store.name(), problem)
    }

    fn texts(&self, key: &str) -> Result<Vec<String>> {
        Ok(self.store.values(&format!("uns/{KEY}/{key}"))?.into_texts())
    }

    /// A summary per row, with nothing but its depths.
    fn depths(&self) -> Result<Vec<Summary>> {
        let cells = self.store.integers(&format!("uns/{KEY}/cells"))?;
        let wrong = || self.changed("its depths do not match its rows");
        let Column::Numbers(depths) = self.store.values(&format!("uns/{KEY}/depths"))?.column()
        else {
            return Err(wrong());
        };
        let (mut rest, mut rows) = (&depths[..], Vec::new());
        for cells in cells {
            let own = rest.split_off(..cells as usize).ok_or_else(wrong)?;
            rows.push(Summary { depths: own.to_vec(), ..Summary::default() });
        }
        let positive = depths.iter().all(|depth| depth.is_finite() && *depth > 0.0);
        (positive && rest.is_empty() && rows.len() == self.shape[0])
            .then_some(rows)
            .ok_or_else(wrong)
    }

    fn matrix(&self, path: &str, dtype: Dtype) -> Result<Box<dyn Array>> {
        if !self.store.has(path)? {
            let problem = format!("this summary lacks `{path}`; summarize the cells again");
            return Err(Error::content(self.store.name(), problem));
        }
        let as_written = |array: &dyn Array| {
            let header = array.header();
            header.kind == Kind::Number(dtype) && header.shape == self.shape.map(|n| n as u64)
        };
        let array = self.store.array(path).ok().filter(|array| as_written(&**array));
        array.ok_or_else(|| self.changed(&format!("`{path}` has another type or shape")))
    }

    fn counts(
        &self,
        path: &str,
        rows: &mut [Summary],
        slot: fn(&mut Summary) -> &mut Vec<u32>,
    ) -> Result<()> {
        let array = self.matrix(path, Dtype::U32)?;
        in_runs(rows, |first, run| {
            let mut cursor = Cursor::new(&*array)?;
            (first..).zip(run).try_for_each(|(row, summary)| {
                slot(summary).reserve_exact(self.shape[1]);
                cursor.append_indices(row..row + 1, slot(summary))
            })
        })
    }

    /// Reads a per-gene struct, a field from each layer.
    fn fields<T, const N: usize>(
        &self,
        (layers, join): ([&str; N], impl Fn([f32; N]) -> T + Sync),
        rows: &mut [Summary],
        slot: fn(&mut Summary) -> &mut Vec<T>,
    ) -> Result<()> {
        let arrays = layers.iter().map(|layer| self.matrix(&format!("layers/{layer}"), Dtype::F32));
        let (arrays, genes) = (arrays.collect::<Result<Vec<_>>>()?, self.shape[1]);
        in_runs(rows, |first, run| {
            let cursors = arrays.iter().map(|array| Cursor::new(&**array));
            let (mut cursors, mut values) = (cursors.collect::<Result<Vec<_>>>()?, Vec::new());
            for (row, summary) in (first..).zip(run) {
                values.clear();
                cursors.iter_mut().try_for_each(|c| c.append_values(row..row + 1, &mut values))?;
                let fields: [&[f32]; N] = std::array::from_fn(|n| &values[n * genes..][..genes]);
                *slot(summary) = (0..genes).map(|gene| join(fields.map(|f| f[gene]))).collect();
            }
            Ok(())
        })
    }
}

/// Gives each thread a run of neighbouring rows, and the number of its first.
fn in_runs(
    rows: &mut [Summary],
    read: impl Fn(u64, &mut [Summary]) -> Result<()> + Sync,
) -> Result<()> {
    let length = rows.len().div_ceil(rayon::current_num_threads()).max(1);
    let runs = rows.par_chunks_mut(length).enumerate();
    let outcomes: Vec<_> = runs.map(|(number, run)| read((number * length) as u64, run)).collect();
    outcomes.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const ALL: Wanted = Wanted { spread: true, nb: true };

    fn example() -> Summaries {
        let names = |names: &[&str]| names.iter().map(|name| name.to_string()).collect();
        let row = |n: u32| Summary {
            depths: (0..n).map(|cell| 100.5 + f64::from(cell)).collect(),
            counts: vec![n, 0, u32::MAX],
            detected: vec![1, 0, n],
            spread: (0..3).map(|gene| Spread::from_layers(fields(n + gene))).collect(),
            nb: (0..3).map(|gene| Fit::from_layers(fields(n + gene))).collect(),
        };
        let columns = vec![
            ("cell type".to_owned(), Column::from_texts(["L2/3", "", "CD14+ Mono é"])),
            ("CD4/CD8".to_owned(), Column::Numbers(vec![0.1, 2.0, 1e300])),
            ("CD4_CD8".to_owned(), Column::Numbers(vec![1.0, -2.0, 5144.0])),
            ("_index".to_owned(), Column::from_texts(["", "", ""])),
        ];
        Summaries {
            obs: Table { index: names(&["a", "b", "c"]), columns },
            var: Table { index: names(&["G1", "G2", "G3"]), columns: Vec::new() },
            rows: vec![row(2), row(5), row(1)],
            settings: r#"{"layer":"X"}"#.to_owned(),
        }
    }

    fn fields<const N: usize>(seed: u32) -> [f32; N] {
        std::array::from_fn(|field| seed as f32 + 0.125 * field as f32)
    }

    #[test]
    fn what_is_written_is_read() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("summary.h5ad");
        assert!(!is_summary(&path));
        write(&path, &example()).unwrap();
        assert!(is_summary(&path));
        assert_eq!(read(&path, ALL).unwrap(), example());
        let sums = read(&path, Wanted::default()).unwrap();
        assert!(sums.rows.iter().all(|row| row.spread.is_empty() && row.counts.len() == 3));

        write(&path, &sums).unwrap();
        assert!(read(&path, ALL).unwrap_err().to_string().contains("lacks `layers/"));
    }

    #[test]
    fn a_newer_format_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("summary.h5ad");
        let mut writer = Writer::create(&path, &Table::default(), &Table::default()).unwrap();
        writer.uns_number(&format!("{KEY}/version"), VERSION + 1).unwrap();
        writer.finish().unwrap().commit().unwrap();
        assert!(is_summary(&path));
        assert!(read(&path, ALL).unwrap_err().to_string().contains("update cohortde"));
    }
}
