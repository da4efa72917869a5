//! The analysis from start to finish.

use cohortde_core::design::listed;
use cohortde_core::summary::{Summary, Wanted};

use crate::gather::Budget;
use crate::input::Inputs;
use crate::methods::{Findings, Job, later};
use crate::question::Question;
use crate::study::Study;
use crate::threads::on_threads;
use crate::{Analysis, Cohort, Error, Input, Log, Monitor, Options, Result, Tests};

/// Tests each gene in each cell type.
pub fn run(inputs: Vec<Input>, options: &Options, monitor: &dyn Monitor) -> Result<Analysis> {
    run_within(Budget::default(), inputs, options, monitor)
}

/// The same, holding no more of the cells at once than the budget allows.
pub(crate) fn run_within(
    budget: Budget,
    inputs: Vec<Input>,
    options: &Options,
    monitor: &dyn Monitor,
) -> Result<Analysis> {
    options.check()?;
    let question = Question::new(options)?;
    let is_used = |name: &&String| {
        question.formula.variables().contains(name) || options.cell_adjust.contains(name)
    };
    if let Some(name) = options.categorical.iter().find(|name| !is_used(name)) {
        let used = listed(&question.formula.variables());
        return Err(Error::Options(format!(
            "--categorical: '{name}' is not in the design, which has {used}"
        )));
    }
    on_threads(options.threads, || analyse((inputs, budget), options, &question, monitor))
}

fn analyse(
    (inputs, budget): (Vec<Input>, Budget),
    options: &Options,
    question: &Question,
    monitor: &dyn Monitor,
) -> Result<Analysis> {
    let (recipe, mut log) = (options.method.recipe(), Log::default());
    let options = Options { donor: question.donor.clone(), ..options.clone() };
    let wanted = (recipe.wanted)(&options);
    let mut inputs = Inputs::open(inputs, wanted)?;
    inputs.budget = budget;
    let names = inputs.names.clone();
    let mut study = Study::new(&mut inputs, options, &question.conditions(), &mut log)?;

    // The design comes before the long pass, so that a mistake in it is reported at once.
    let mut design_log = Log::default();
    let mut cohort = Cohort::new(&study, question, &mut design_log)?;
    cohort.named_genes(&study.options.plot_genes)?;
    (recipe.check)(&study.options, &cohort)?;
    let cell_covariates = cell_covariates(&study)?;
    let groups = cohort.groups();
    let first = Wanted { nb: wanted.nb && !later::pays(&study), ..wanted };
    let mut summaries = study.summaries(&groups, first, (monitor, &mut log))?;
    if summaries.iter().any(|summary| !study.is_enough(summary.depths.len())) {
        // Cells without counts took some sample below the minimum.
        design_log = Log::default();
        cohort = Cohort::new(&study, question, &mut design_log)?;
    }
    log.absorb(design_log);
    for cell_type in &mut cohort.cell_types {
        let take = |group: &usize| -> Summary {
            std::mem::take(&mut summaries[groups.partition_point(|known| known < group)])
        };
        cell_type.summaries = cell_type.groups.iter().map(take).collect();
    }
    if wanted.nb {
        later::fit(&study, &mut cohort, monitor)?;
    }

    let job = Job {
        options: &study.options,
        cohort: &cohort,
        monitor,
        cell_covariates: &cell_covariates,
        study: &study,
    };
    let Findings { mut tests, mut sharing, notes, distances } = (recipe.run)(&job)?;
    monitor.step(0)?;
    notes.into_iter().for_each(|note| log.note(note));
    sharing.resize(cohort.contrasts.len(), serde_json::Map::new());
    tests.extend(untested(&cohort));
    tests.sort_by_key(|tests| (tests.contrast, tests.cell_type));
    let options = study.options.with_defaults();
    Ok(Analysis {
        inputs: names,
        options,
        cohort,
        columns: recipe.columns,
        tests,
        sharing,
        distances,
        log,
    })
}

fn cell_covariates(study: &Study) -> Result<Vec<Vec<f64>>> {
    let Study { options, metadata, grouping, .. } = study;
    let mut columns = Vec::new();
    for name in &options.cell_adjust {
        study.cells("--cell-adjust")?;
        columns.append(&mut metadata.per_cell(
            name,
            grouping,
            options.categorical.contains(name) || metadata.is_factor(name),
        )?);
    }
    Ok(columns)
}

/// The rows of the contrasts that a cell type cannot test.
fn untested(cohort: &Cohort) -> impl Iterator<Item = Tests> {
    let genes = cohort.genes.len();
    cohort.cell_types.iter().enumerate().flat_map(move |(cell_type, of)| {
        of.designs.iter().enumerate().filter_map(move |(contrast, design)| {
            Some(Tests::impossible([contrast, cell_type], *design.as_ref().err()?, genes))
        })
    })
}
