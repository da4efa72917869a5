//! Opens the inputs, and finds the counts and the genes in them.

mod genes;
mod layer;
mod stored;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use cohortde_core::summary::{Summary, Wanted};
use cohortde_io::summary::{self, Summaries};
use cohortde_io::{Frame, Source};
pub(crate) use genes::Genes;
pub(crate) use layer::Glance;
use rayon::iter::Either;
use rayon::prelude::*;
pub(crate) use stored::{HEADER, Settings, pooled};

use crate::gather::{Budget, Cells, Part};
use crate::metadata::Rows;
use crate::threads::map_in_order;
use crate::{Error, Log, Options, Result};

/// Something to analyse.
pub enum Input<'a> {
    /// A file or folder.
    Path(PathBuf),
    /// Cells in memory.
    Source(Box<dyn Source + 'a>),
}

impl<P: Into<PathBuf>> From<P> for Input<'_> {
    fn from(path: P) -> Self {
        Self::Path(path.into())
    }
}

impl Input<'_> {
    fn name(&self) -> String {
        match self {
            Self::Path(path) => path.display().to_string(),
            Self::Source(source) => source.name().into(),
        }
    }
}

/// What inputs hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub(crate) enum Kind {
    #[strum(to_string = "a file of cells")]
    Cells,
    #[strum(to_string = "a summary file")]
    Summary,
    #[strum(to_string = "a table of summed counts")]
    Counts,
}

impl Input<'_> {
    pub(crate) fn kind(&self) -> Kind {
        match self {
            Self::Path(path) if cohortde_io::holds_sums(path) => Kind::Counts,
            Self::Path(path) if summary::is_summary(path) => Kind::Summary,
            _ => Kind::Cells,
        }
    }
}

/// The inputs, open. They are all of one kind, so either `sources` or `stored` is empty.
pub(crate) struct Inputs<'a> {
    pub kind: Kind,
    pub names: Vec<String>,
    labels: Vec<String>,
    pub sources: Vec<Box<dyn Source + 'a>>,
    pub stored: Vec<Summaries>,
    /// How much of the cells may be held at once.
    pub budget: Budget,
}

impl<'a> Inputs<'a> {
    /// `wanted` says which layers of a summary file to read.
    pub fn open(inputs: Vec<Input<'a>>, wanted: Wanted) -> Result<Self> {
        let names: Vec<_> = inputs.iter().map(Input::name).collect();
        let kinds: Vec<_> = inputs.par_iter().map(Input::kind).collect();
        let &kind =
            kinds.first().ok_or_else(|| Error::Options("give at least one input".into()))?;
        let mut seen = HashSet::new();
        for (at, input) in inputs.iter().enumerate() {
            let name = &names[at];
            if let Input::Path(path) = input {
                let real = path.canonicalize().map_err(|e| cohortde_io::Error::system(path, e))?;
                if !seen.insert(real) {
                    return Err(Error::Options(format!("{name} is given twice; give it once")));
                }
            }
            if kinds[at] != kind {
                let (first, other) = (&names[0], kinds[at]);
                return Err(Error::Options(format!(
                    "{first} is {kind} and {name} is {other}; give one kind"
                )));
            }
        }
        let open = |input: Input<'a>| -> Result<Either<Box<dyn Source + 'a>, Summaries>> {
            Ok(match (input, kind) {
                (Input::Source(source), _) => Either::Left(source),
                (Input::Path(path), Kind::Cells) => Either::Left(cohortde_io::open(&path)?),
                (Input::Path(path), Kind::Summary) => Either::Right(summary::read(&path, wanted)?),
                (Input::Path(path), Kind::Counts) => {
                    Either::Right(stored::read_counts(&path, wanted)?)
                }
            })
        };
        let opened = map_in_order(inputs, open)?;
        let (sources, stored) = opened.into_par_iter().partition_map(|either| either);
        Ok(Self { kind, labels: labels(&names), names, sources, stored, budget: Budget::default() })
    }

    /// Each input's table of cells, or of summed rows.
    pub fn rows(&self) -> Vec<Rows<'_>> {
        let summed = self.stored.iter().map(|file| &file.obs as &dyn Frame);
        let frames = self.sources.iter().map(|source| source.cells()).chain(summed);
        frames
            .enumerate()
            .map(|(k, frame)| Rows { name: &self.names[k], label: &self.labels[k], frame })
            .collect()
    }

    /// Chooses each input's matrix, and matches their genes.
    pub fn cells(&self, options: &Options, log: &mut Log) -> Result<(Cells<'_>, Genes)> {
        let open = |at: usize| {
            let (source, mut log): (&dyn Source, _) = (self.sources[at].as_ref(), Log::default());
            let layer = layer::choose(source, options.layer.as_deref(), &mut log)?;
            Ok((source, source.genes(&layer)?, source.matrix(&layer)?, layer, log))
        };
        let (mut parts, mut frames, mut start) = (Vec::new(), Vec::new(), 0);
        for (source, frame, matrix, layer, own) in
            map_in_order((0..self.sources.len()).collect(), open)?
        {
            log.absorb(own);
            let rows = start..start + source.cells().rows();
            start = rows.end;
            frames.push((source.name(), frame));
            parts.push(Part { source, layer, matrix, rows, genes: frame.rows(), positions: None });
        }
        let mut genes = Genes::shared(&frames, options.gene_names.as_deref(), log)?;
        parts
            .iter_mut()
            .zip(&mut genes.positions)
            .for_each(|(part, own)| part.positions = own.take());
        Ok((Cells { parts, genes: genes.ids.len(), depths: None, budget: self.budget }, genes))
    }

    /// Each input's summed rows, which are taken away.
    pub fn take_summed(&mut self) -> Vec<Vec<Summary>> {
        self.stored.iter_mut().map(|file| std::mem::take(&mut file.rows)).collect()
    }

    /// Matches the genes of the summed rows, and brings the rows to them.
    pub fn match_summed(
        &self,
        rows: Vec<Vec<Summary>>,
        options: &Options,
        log: &mut Log,
    ) -> Result<(Vec<Summary>, Genes)> {
        let frames = self
            .names
            .iter()
            .zip(&self.stored)
            .map(|(name, file)| (name.as_str(), &file.var as &dyn Frame));
        let genes = Genes::shared(&frames.collect::<Vec<_>>(), options.gene_names.as_deref(), log)?;
        let matched = |(rows, positions): (Vec<Summary>, &Option<Vec<usize>>)| match positions {
            Some(positions) => rows.into_iter().map(|row| row.select(positions)).collect(),
            None => rows,
        };
        Ok((rows.into_iter().zip(&genes.positions).flat_map(matched).collect(), genes))
    }
}

/// A short label per input: its name without the extension or, where inputs share that (as in
/// `S1/outs/filtered_feature_bc_matrix.h5`), the nearest folder that tells them apart.
fn labels(names: &[String]) -> Vec<String> {
    let at_height = |height: usize| -> Option<Vec<String>> {
        let label = |name: &String| {
            let mut label = Path::new(name).ancestors().nth(height)?.file_name()?.to_str()?;
            for ending in
                [".gz", ".zip", ".h5ad", ".h5", ".zarr", ".mtx", "matrix", "_filtered_feature_bc_"]
            {
                label = label.strip_suffix(ending).filter(|rest| !rest.is_empty()).unwrap_or(label);
            }
            Some(label.trim_end_matches(['_', '.', '-']).to_owned())
        };
        names.iter().map(label).collect()
    };
    let is_distinct =
        |labels: &Vec<String>| labels.iter().collect::<HashSet<_>>().len() == labels.len();
    let numbered = || (1..=names.len()).map(|number| number.to_string()).collect();
    (0..).map_while(at_height).chain([names.to_vec()]).find(is_distinct).unwrap_or_else(numbered)
}

#[test]
fn inputs_are_labelled_by_what_tells_them_apart() {
    let labelled = |names: [&str; 2]| labels(&names.map(String::from));
    assert_eq!(labelled(["in/S1.h5ad", "in/S.2.zarr.zip"]), ["S1", "S.2"]);
    assert_eq!(labelled(["S1_filtered_feature_bc_matrix.h5", "S2_matrix.mtx.gz"]), ["S1", "S2"]);
    assert_eq!(labelled(["a/S1/outs/counts.h5", "a/S2/outs/counts.h5"]), ["S1", "S2"]);
    assert_eq!(labelled(["AnnData", "AnnData"]), ["1", "2"]);
}
