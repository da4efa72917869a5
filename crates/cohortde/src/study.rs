//! The inputs as samples and cell types, and their summaries.

use std::collections::BTreeSet;

use cohortde_core::design::listed;
use cohortde_core::summary::{Summary, Wanted};

use crate::gather::Cells;
use crate::input::{Genes, HEADER, Inputs, Kind, Settings, pooled};
use crate::metadata::{FILE, Group, Grouping, Labels, Metadata};
use crate::{CellType, Error, Log, Monitor, Options, Result};

/// Where the counts are.
enum Counts<'a> {
    Cells(Cells<'a>),
    /// A summary per row.
    Summed(Kind, Vec<Summary>),
}

/// What is known before the pass over the cells.
pub(crate) struct Study<'a> {
    /// The options, with the sample columns settled.
    pub options: Options,
    pub metadata: Metadata<'a>,
    pub grouping: Grouping,
    pub genes: Genes,
    counts: Counts<'a>,
}

impl<'a> Study<'a> {
    /// `conditions` are the columns that tell a donor's samples apart when `--sample` is not given.
    pub fn new(
        inputs: &'a mut Inputs,
        mut options: Options,
        conditions: &[String],
        log: &mut Log,
    ) -> Result<Self> {
        let summed = inputs.take_summed();
        let (inputs, kind) = (&*inputs, inputs.kind);
        refuse_lacking(&options, kind)?;
        let mut metadata = Metadata::new(inputs.rows());
        let settings = (kind == Kind::Summary)
            .then(|| Settings::of(&inputs.names, &inputs.stored))
            .transpose()?;
        if let Some(settings) = settings.as_ref().filter(|_| options.sample.is_empty()) {
            options.sample.clone_from(&settings.sample);
        }
        match (kind, &options.samples) {
            (Kind::Counts, Some(path)) => metadata.join_by_name(path, log)?,
            _ => metadata.join(&options, log)?,
        }
        if let Some(settings) = settings {
            settings.settle(&mut options, &metadata.names())?;
            metadata.factors = settings.factors;
            log.absorb(settings.log);
        }
        if options.sample.is_empty() {
            options.sample = match &options.donor {
                Some(_) => options.sample_columns(conditions),
                None if kind == Kind::Counts && options.cell_type.is_none() => vec![HEADER.into()],
                None if kind != Kind::Counts && inputs.names.len() > 1 => vec![FILE.into()],
                None => {
                    let names = listed(&metadata.names());
                    let problem =
                        format!("name the unit of replication with --sample, from {names}");
                    return Err(Error::Options(problem));
                }
            };
            log.note(format!(
                "a sample is the cells that agree in {}",
                options.sample.join(" and ")
            ));
        }

        let (grouping, genes, counts) = if kind == Kind::Cells {
            let mut later = Log::default();
            let (cells, grouping) = rayon::join(
                || inputs.cells(&options, log),
                || Grouping::new(&metadata, &options, |_| 1, &mut later),
            );
            let ((mut cells, genes), mut grouping) = (cells?, grouping?);
            log.absorb(later);
            cells.depths = grouping.depths.take();
            note_spanning(&grouping, metadata.files(), log);
            (grouping, genes, Counts::Cells(cells))
        } else {
            let (rows, genes) = inputs.match_summed(summed, &options, log)?;
            let grouping = Grouping::new(&metadata, &options, |row| rows[row].depths.len(), log)?;
            (grouping, genes, Counts::Summed(kind, rows))
        };
        Ok(Self { options, metadata, grouping, genes, counts })
    }

    /// The cells, which `option` needs.
    pub fn cells(&self, option: &str) -> Result<&Cells<'a>> {
        match &self.counts {
            Counts::Cells(cells) => Ok(cells),
            Counts::Summed(kind, _) => Err(needs_cells(option, *kind)),
        }
    }

    /// The rows of the cells of each of a cell type's samples, in the order of their depths in the
    /// summaries.
    pub fn rows(&self, cell_type: &CellType) -> Vec<&[usize]> {
        cell_type.groups.iter().map(|&group| &self.grouping.groups[group].rows[..]).collect()
    }

    /// Whether a group of this many cells counts. A table of summed counts has no cell numbers.
    pub fn is_enough(&self, cells: usize) -> bool {
        cells >= self.options.min_cells() || matches!(self.counts, Counts::Summed(Kind::Counts, _))
    }

    /// The number of cells in a group, until its summary is taken.
    pub fn size(&self, group: usize) -> usize {
        let rows = &self.grouping.groups[group].rows;
        match &self.counts {
            Counts::Cells(_) => rows.len(),
            Counts::Summed(_, all) => rows.iter().map(|&row| all[row].depths.len()).sum(),
        }
    }

    /// Summarises these groups, and removes from their rows the cells that have no counts.
    pub fn summaries(
        &mut self,
        groups: &[usize],
        wanted: Wanted,
        (monitor, log): (&dyn Monitor, &mut Log),
    ) -> Result<Vec<Summary>> {
        let Grouping { groups: all, samples, .. } = &mut self.grouping;
        let cells = match &mut self.counts {
            Counts::Cells(cells) => cells,
            Counts::Summed(_, summed) => {
                let pool = |&group: &usize| {
                    let rows = all[group].rows.iter().map(|&row| std::mem::take(&mut summed[row]));
                    pooled(rows.collect(), wanted, &samples[all[group].sample])
                };
                return groups.iter().map(pool).collect();
            }
        };
        let lists: Vec<_> = groups.iter().map(|&group| &all[group].rows[..]).collect();
        let runs = cells.map(("reading cells", monitor), &lists, |visit| {
            let summary = Summary::of(visit.patch, wanted)?;
            // What is per cell is kept from the last run of genes alone.
            Ok(match visit.genes.end == cells.genes {
                true => (summary, visit.rows.to_vec()),
                false => (Summary { depths: Vec::new(), ..summary }, Vec::new()),
            })
        })?;
        let mut summaries = Vec::with_capacity(groups.len());
        for (&group, runs) in groups.iter().zip(runs) {
            let joined = runs.into_iter().reduce(|(mut all, _), (next, rows)| {
                all.append(next);
                (all, rows)
            });
            let (summary, rows) = joined.unwrap_or_default();
            log.leave_cells(all[group].rows.len() - rows.len(), "no counts");
            all[group].rows = rows;
            summaries.push(summary);
        }
        Ok(summaries)
    }
}

/// Says which samples span inputs, in case two inputs use one label for different samples.
fn note_spanning(Grouping { groups, samples, .. }: &Grouping, files: &Labels, log: &mut Log) {
    let (mut first, mut spanning) = (vec![None; samples.len()], BTreeSet::new());
    for Group { sample, rows, .. } in groups {
        for file in [rows[0], rows[rows.len() - 1]].map(|row| files.code(row)) {
            if *first[*sample].get_or_insert(file) != file {
                spanning.insert(&samples[*sample]);
            }
        }
    }
    if !spanning.is_empty() {
        let names = listed(&Vec::from_iter(spanning));
        log.note(format!("these samples have cells from several inputs: {names}"));
    }
}

/// Refuses the options that this kind of input has nothing for.
fn refuse_lacking(options: &Options, kind: Kind) -> Result<()> {
    let lacking: &[&str] = match kind {
        Kind::Cells => &[],
        Kind::Summary => &["cells"],
        Kind::Counts => &["cells", "layer", "depth", "min_cells"],
    };
    let given = options.given();
    let found = lacking.iter().find(|&&name| given.contains_key(name));
    found.map_or(Ok(()), |name| Err(needs_cells(&format!("--{}", name.replace('_', "-")), kind)))
}

fn needs_cells(option: &str, kind: Kind) -> Error {
    Error::Options(format!("{option} needs the cells, and the input is {kind}; run on the cells"))
}
