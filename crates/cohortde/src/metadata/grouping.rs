//! Which rows make up each sample and cell type.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::select::Sieve;
use super::{Labels, Metadata};
use crate::threads::map_in_order;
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
        let read = |name: Option<&String>| match name {
            Some(name) => metadata.labels(name),
            None => Ok(Labels::constant(ONE_TYPE, metadata.len())),
        };
        let names = options.sample.iter().map(Some).chain([options.cell_type.as_ref()]);
        let mut parts = map_in_order(names.collect(), read)?;
        let types = parts.pop().unwrap_or_default();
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

        let samples = combined(parts);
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

        let mut groups = groups(&sieve, &samples, &types);
        if groups.is_empty() {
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
        // Only the labels that some group has are numbered.
        let firsts = || groups.iter().map(|group| Some(group.rows[0]));
        let (samples, types) = (samples.select(firsts()), types.select(firsts()));
        for (at, group) in groups.iter_mut().enumerate() {
            (group.sample, group.cell_type) =
                samples.code(at).zip(types.code(at)).unwrap_or_default();
        }
        Ok(Self {
            columns: options.sample.clone(),
            samples: samples.levels,
            cell_types: types.levels,
            groups,
            depths,
        })
    }
}

/// The rows that pass the sieve, by cell type and then by sample.
fn groups(sieve: &Sieve, samples: &Labels, types: &Labels) -> Vec<Group> {
    let mut by_sample = vec![Vec::new(); samples.levels.len()];
    for row in (0..samples.len()).filter(|&row| sieve.rows[row].is_none()) {
        by_sample[samples.code(row).unwrap_or_default()].push(row);
    }
    let split = |(sample, mut rows): (usize, Vec<usize>)| -> Vec<Group> {
        let cell_type = |&row: &usize| types.code(row).unwrap_or_default();
        rows.sort_by_key(cell_type);
        let own = rows.chunk_by(|a, b| cell_type(a) == cell_type(b));
        own.map(|rows| Group { sample, cell_type: cell_type(&rows[0]), rows: rows.into() })
            .collect()
    };
    let mut groups: Vec<_> = by_sample.into_par_iter().enumerate().flat_map_iter(split).collect();
    groups.sort_by_key(|group| group.cell_type);
    groups
}

/// The labels of several columns joined by `/`, quoted where that keeps combinations apart.
fn combined(mut parts: Vec<Labels>) -> Labels {
    if parts.len() == 1 {
        return parts.swap_remove(0);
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
