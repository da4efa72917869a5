//! Which rows make up each sample and cell type.

use std::collections::BTreeMap;

use super::select::Sieve;
use super::{Labels, Metadata};
use crate::{Error, Log, Options, Result, Unit};

/// The cell type of all cells when no column gives one.
const ONE_TYPE: &str = "all";
const MAX_SAMPLES: usize = 50_000;
const MAX_CELL_TYPES: usize = 2_000;

/// The rows of one sample and cell type.
#[derive(Clone, Debug)]
pub(crate) struct Group {
    pub sample: usize,
    pub cell_type: usize,
    /// Ascending.
    pub rows: Vec<usize>,
}

/// Samples and cell types are numbered in the order of their labels, whatever the input's order.
#[derive(Clone, Debug)]
pub(crate) struct Grouping {
    /// The columns that name a sample.
    pub columns: Vec<String>,
    pub samples: Vec<String>,
    pub cell_types: Vec<String>,
    /// By cell type, then by sample.
    pub groups: Vec<Group>,
    /// Each row's depth, where a column gives it.
    pub depths: Option<Vec<f64>>,
}

impl Grouping {
    /// Groups the rows that `options` select. `cells` gives the number of cells in a row.
    pub fn new(
        metadata: &Metadata,
        options: &Options,
        cells: impl Fn(usize) -> usize,
        log: &mut Log,
    ) -> Result<Self> {
        let parts: Vec<_> =
            options.sample.iter().map(|name| metadata.labels(name)).collect::<Result<_>>()?;
        let types = match &options.cell_type {
            Some(name) => metadata.labels(name)?,
            None => Labels::constant(ONE_TYPE, metadata.len()),
        };
        let depths = options.depth.as_ref().map(|name| metadata.numbers(name)).transpose()?;

        let mut sieve = Sieve::new(metadata, options)?;
        for (name, labels) in
            options.sample.iter().zip(&parts).chain(options.cell_type.iter().zip([&types]))
        {
            sieve.leave(format!("no value in '{name}'"), |row| labels.code(row).is_none());
        }
        for (name, depths) in options.depth.iter().zip(&depths) {
            let is_usable = |row: usize| depths[row] > 0.0 && depths[row].is_finite();
            sieve.leave(format!("no positive depth in '{name}'"), |row| !is_usable(row));
        }

        let samples = combined(&parts);
        for (labels, what, most) in
            [(&samples, "samples", MAX_SAMPLES), (&types, "cell types", MAX_CELL_TYPES)]
        {
            let found = labels.levels.len();
            if found > most {
                return Err(Error::Data(format!(
                    "there are {found} {what}, and the limit is {most}; check that --sample and \
                     --cell-type name the right columns"
                )));
            }
        }
        report(&sieve, [(Unit::Sample, &samples), (Unit::CellType, &types)], cells, log);

        let kept: Vec<_> = (0..metadata.len()).filter(|&row| sieve.rows[row].is_none()).collect();
        if kept.is_empty() {
            let reasons: Vec<_> = log
                .left_out
                .iter()
                .filter(|l| l.unit == Unit::Cell)
                .map(|l| l.to_string())
                .collect();
            return Err(Error::Data(format!(
                "no cells are left; left out were {}",
                reasons.join("; ")
            )));
        }
        let [samples, types] =
            [samples, types].map(|labels| labels.select(kept.iter().copied().map(Some)));
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (at, &row) in kept.iter().enumerate() {
            groups
                .entry(types.code(at).zip(samples.code(at)).unwrap_or_default())
                .or_default()
                .push(row);
        }
        let group = |((cell_type, sample), rows)| Group { sample, cell_type, rows };
        Ok(Self {
            columns: options.sample.clone(),
            samples: samples.levels,
            cell_types: types.levels,
            groups: groups.into_iter().map(group).collect(),
            depths,
        })
    }
}

/// The labels of several columns joined by `/`, quoted where that keeps combinations apart.
fn combined(parts: &[Labels]) -> Labels {
    if let [only] = parts {
        return only.clone();
    }
    let quoted =
        |label: &str| if label.contains(['/', '"']) { format!("{label:?}") } else { label.into() };
    let (mut known, mut levels, mut key) = (BTreeMap::new(), Vec::new(), Vec::new());
    let code = |row: usize| {
        key.clear();
        key.extend(parts.iter().map(|labels| labels.code(row)));
        if let Some(&code) = known.get(&key) {
            return code;
        }
        let labels: Option<Vec<_>> =
            parts.iter().map(|labels| labels.get(row).map(quoted)).collect();
        levels.push(labels.unwrap_or_default().join("/"));
        *known.entry(key.clone()).or_insert(levels.len() as u32 - 1)
    };
    let codes: Vec<_> = (0..parts.first().map_or(0, Labels::len)).map(code).collect();
    Labels::new(&levels, codes)
}

/// Counts the cells left out, and names the samples and cell types that lost all of theirs.
fn report(
    sieve: &Sieve,
    units: [(Unit, &Labels); 2],
    cells: impl Fn(usize) -> usize,
    log: &mut Log,
) {
    let mut counts = vec![0; sieve.reasons.len()];
    for (row, reason) in sieve.rows.iter().enumerate() {
        reason.iter().for_each(|&reason| counts[usize::from(reason)] += cells(row));
    }
    counts
        .into_iter()
        .zip(&sieve.reasons)
        .for_each(|(count, reason)| log.leave_cells(count, reason));
    for (unit, labels) in units {
        // The last reason that applied, or a value above all of them if a row was kept.
        let mut fates = vec![None; labels.levels.len()];
        for (row, reason) in sieve.rows.iter().enumerate() {
            if let Some(code) = labels.code(row) {
                fates[code] = fates[code].max(Some(reason.unwrap_or(u16::MAX)));
            }
        }
        for (at, reason) in (0..).zip(&sieve.reasons) {
            let lost = labels.levels.iter().zip(&fates).filter(|(_, fate)| **fate == Some(at));
            log.leave_named(unit, lost.map(|(label, _)| label.clone()).collect(), reason);
        }
    }
}
