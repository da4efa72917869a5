//! The samples that enter the analysis, their model, and what each cell type can test.

mod gaps;

use cohortde_core::design::{Contrast, Design, Model};
use cohortde_core::status::Status;
use cohortde_core::summary::Summary;

use crate::question::Question;
use crate::study::Study;
use crate::threads::map_in_order;
use crate::{Error, Log, Result, Unit};

/// One cell type's samples. `samples`, `summaries` and `groups` are parallel, and match the rows
/// of each design.
#[derive(Clone, Debug)]
pub struct CellType {
    /// Its label.
    pub name: String,
    /// Positions in [`Cohort::samples`], ascending.
    pub samples: Vec<usize>,
    /// What is kept of each sample's cells.
    pub summaries: Vec<Summary>,
    /// Per contrast, its design, or why this cell type cannot test it.
    pub designs: Vec<std::result::Result<Design, Status>>,
    /// Positions among the study's groups.
    pub(crate) groups: Vec<usize>,
}

impl CellType {
    /// Each sample's summed counts.
    pub(crate) fn sums(&self) -> Vec<&[u32]> {
        self.summaries.iter().map(|summary| &summary.counts[..]).collect()
    }
}

/// Everything that the tests work on.
#[derive(Clone, Debug)]
pub struct Cohort {
    /// The genes' identifiers.
    pub genes: Vec<String>,
    /// The genes' symbols, from `gene_names`.
    pub symbols: Option<Vec<Option<String>>>,
    /// The labels of the samples that have enough cells of some type.
    pub samples: Vec<String>,
    /// The donors' labels, which [`Model::donors`] points into; empty without `donor`.
    pub donors: Vec<String>,
    /// The variables, with a value per sample.
    pub model: Model,
    /// The hypotheses.
    pub contrasts: Vec<Contrast>,
    /// The cell types that have samples, in the order of their labels.
    pub cell_types: Vec<CellType>,
}

impl Cohort {
    /// Builds the designs for the groups that have enough cells. The summaries come later.
    pub(crate) fn new(study: &Study, question: &Question, log: &mut Log) -> Result<Self> {
        let Study { options, metadata, grouping, genes, .. } = study;
        let (used, groups) = large_enough(study, log)?;
        let read = |name: &String| {
            let is_factor = options.categorical.contains(name)
                || metadata.is_factor(name)
                || question.names_levels_of(name, &options.reference);
            let labels = metadata.per_sample(name, grouping, &used)?;
            if !options.categorical.contains(name) {
                labels.check_spellings(name)?;
            }
            labels.into_variable(name, is_factor)
        };
        let mut variables = map_in_order(question.formula.variables().iter().collect(), read)?;
        question.set_baselines(&mut variables, &options.reference)?;
        let donors = options
            .donor
            .as_ref()
            .map(|name| metadata.per_sample(name, grouping, &used))
            .transpose()?;
        let codes =
            donors.as_ref().map(|labels| (0..used.len()).filter_map(|k| labels.code(k)).collect());
        let model = Model::new(&question.formula, variables, codes)?;
        let contrasts = question.contrasts(&model, log)?;

        let cell_type = |groups: &[usize]| {
            let position = |&group: &usize| {
                used.partition_point(|&sample| sample < grouping.groups[group].sample)
            };
            let samples: Vec<_> = groups.iter().map(position).collect();
            CellType {
                name: grouping.cell_types[grouping.groups[groups[0]].cell_type].clone(),
                designs: contrasts
                    .iter()
                    .map(|contrast| model.design(contrast, &samples))
                    .collect(),
                samples,
                summaries: Vec::new(),
                groups: groups.to_vec(),
            }
        };
        let same_type =
            |&a: &usize, &b: &usize| grouping.groups[a].cell_type == grouping.groups[b].cell_type;
        let symbols = |labels: &crate::metadata::Labels| {
            (0..labels.len()).map(|k| labels.get(k).map(String::from)).collect()
        };
        let cohort = Self {
            genes: genes.ids.clone(),
            symbols: genes.symbols.as_ref().map(symbols),
            samples: used.iter().map(|&sample| grouping.samples[sample].clone()).collect(),
            donors: donors.map(|labels| labels.levels).unwrap_or_default(),
            cell_types: groups.chunk_by(same_type).map(cell_type).collect(),
            model,
            contrasts,
        };
        cohort.check_pairing(options.method, options.donor.as_deref().unwrap_or_default(), log)?;
        cohort.check_testable(question)?;
        cohort.note_gaps(log);
        Ok(cohort)
    }

    /// The groups of all cell types, in order.
    pub(crate) fn groups(&self) -> Vec<usize> {
        self.cell_types.iter().flat_map(|cell_type| &cell_type.groups).copied().collect()
    }

    /// The cell types that can test a contrast, each with its position and its design.
    pub fn testable(&self, contrast: usize) -> impl Iterator<Item = (usize, &CellType, &Design)> {
        let all = self.cell_types.iter().enumerate();
        all.filter_map(move |(at, of)| Some((at, of, of.designs[contrast].as_ref().ok()?)))
    }
}

/// The samples and the groups that have enough cells, both ascending.
fn large_enough(study: &Study, log: &mut Log) -> Result<(Vec<usize>, Vec<usize>)> {
    let (grouping, least) = (&study.grouping, study.options.min_cells());
    let (groups, small): (Vec<_>, Vec<_>) =
        (0..grouping.groups.len()).partition(|&group| study.is_enough(study.size(group)));
    let mut samples: Vec<_> = groups.iter().map(|&group| grouping.groups[group].sample).collect();
    samples.sort_unstable();
    samples.dedup();
    if samples.is_empty() {
        let columns = grouping.columns.join(",");
        return Err(Error::Data(format!(
            "no sample (by {columns}) has {least} cells of a type; check --sample and --min-cells"
        )));
    }
    log.leave_cells(
        small.iter().map(|&group| study.size(group)).sum(),
        &format!("in a sample with fewer than {least} cells of their type"),
    );
    for (at, name) in grouping.cell_types.iter().enumerate() {
        let own = small
            .iter()
            .map(|&group| &grouping.groups[group])
            .filter(|group| group.cell_type == at);
        if groups.iter().any(|&group| grouping.groups[group].cell_type == at) {
            let names = own.map(|group| grouping.samples[group.sample].clone()).collect();
            log.leave_named(
                Unit::Sample,
                names,
                &format!("fewer than {least} cells of {name}, so left out of it"),
            );
        } else {
            log.leave_named(
                Unit::CellType,
                vec![name.clone()],
                &format!("no sample has {least} cells"),
            );
        }
    }
    let unused =
        (0..grouping.samples.len()).filter(|sample| samples.binary_search(sample).is_err());
    let names = unused.map(|sample| grouping.samples[sample].clone()).collect();
    log.leave_named(Unit::Sample, names, &format!("fewer than {least} cells of every type"));
    Ok((samples, groups))
}
