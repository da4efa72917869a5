//! Inputs whose cells are already summed: summary files and tables of counts.

use std::path::Path;

use cohortde_core::summary::{Summary, Wanted};
use cohortde_io::summary::Summaries;
use cohortde_io::{Column, Counts, Table};
use serde::{Deserialize, Serialize};

use crate::{Error, Log, Options, Result, Selection};

/// How a summary file was made. It is stored in the file, so a field's name and meaning belong to
/// the file's format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Settings {
    pub sample: Vec<String>,
    pub cell_type: Option<String>,
    /// The matrices that were read.
    pub layers: Vec<String>,
    pub depth: Option<String>,
    pub keep: Vec<Selection>,
    pub drop: Vec<Selection>,
    pub gene_names: Option<String>,
    /// The columns that were declared to hold labels.
    #[serde(default)]
    pub factors: Vec<String>,
    pub log: Log,
}

const AGAIN: &str = "run on the cells, or summarize them again";

impl Settings {
    /// The settings of one or more summaries, which must agree on what a row is.
    pub fn of(names: &[String], files: &[Summaries]) -> Result<Self> {
        let mut all: Option<Self> = None;
        for (name, file) in names.iter().zip(files) {
            let own: Self = serde_json::from_str(&file.settings)
                .map_err(|_| Error::Data(format!("{name}: its settings are damaged; {AGAIN}")))?;
            let Some(all) = &mut all else {
                all = Some(own);
                continue;
            };
            if (&own.sample, &own.cell_type, &own.depth)
                != (&all.sample, &all.cell_type, &all.depth)
            {
                let first = &names[0];
                return Err(Error::Data(format!(
                    "{name} and {first} were summarized with different --sample, --cell-type or --depth; {AGAIN}"
                )));
            }
            all.keep.retain(|selection| own.keep.contains(selection));
            all.drop.retain(|selection| own.drop.contains(selection));
            all.layers.extend(own.layers);
            own.factors.iter().for_each(|name| all.factors.retain(|known| known != name));
            all.factors.extend(own.factors);
            all.log.absorb(own.log);
        }
        Ok(all.unwrap_or_default())
    }

    /// Takes from `options` what the summary has already done, fills in what it implies, and
    /// refuses what it can no longer do. `columns` are those that the summary kept.
    pub fn settle(&self, options: &mut Options, columns: &[String]) -> Result<()> {
        let fixed = |what: &str| {
            Err(Error::Options(format!("{what} was fixed when the summary was written; {AGAIN}")))
        };
        if options.layer.take().is_some_and(|layer| self.layers.iter().any(|own| *own != layer)) {
            return fixed("--layer");
        }
        if options.depth.take().is_some_and(|depth| Some(depth) != self.depth) {
            return fixed("--depth");
        }
        options.keep.retain(|selection| !self.keep.contains(selection));
        options.drop.retain(|selection| !self.drop.contains(selection));
        if let Some(Selection { column, .. }) =
            options.keep.iter().chain(&options.drop).find(|s| !columns.contains(&s.column))
        {
            return fixed(&format!(
                "the summary has no column '{column}', and the choice among a sample's cells"
            ));
        }
        options.cell_type = options.cell_type.take().or(self.cell_type.clone());
        options.gene_names = options.gene_names.take().or(self.gene_names.clone());
        Ok(())
    }
}

/// The column that holds the headers of a table of summed counts.
pub(crate) const HEADER: &str = "column";

/// A table of summed counts as summaries that have the sums alone.
pub(super) fn read_counts(path: &Path, wanted: Wanted) -> Result<Summaries> {
    if wanted.spread || wanted.nb {
        return Err(Error::Options(format!(
            "{} is a table of summed counts, and this method needs the cells; give --method deseq2 \
             or scdetect",
            path.display()
        )));
    }
    let Counts { genes, samples, counts } = cohortde_io::read_counts(path)?;
    let columns = vec![(HEADER.to_owned(), Column::from_texts(&samples))];
    let rows = counts.into_iter().map(|counts| Summary { counts, ..Summary::default() }).collect();
    Ok(Summaries {
        obs: Table { index: samples, columns },
        var: genes,
        rows,
        settings: String::new(),
    })
}

/// One summary of the rows that make up a sample and cell type. Sums add, but fits do not.
pub(crate) fn pooled(rows: Vec<Summary>, wanted: Wanted, sample: &str) -> Result<Summary> {
    if rows.len() > 1 && (wanted.spread || wanted.nb) {
        return Err(Error::Options(format!(
            "sample '{sample}' has several rows of one cell type in the summary, and this method \
             cannot pool them; {AGAIN}"
        )));
    }
    let mut rows = rows.into_iter();
    let first = rows.next().unwrap_or_default();
    Ok(rows.try_fold(first, Summary::pooled_with)?)
}
