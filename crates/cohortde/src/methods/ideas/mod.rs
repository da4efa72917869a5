//! `--method ideas`.

mod findings;
mod fits;
pub(crate) mod later;

use cohortde_core::ideas::{self, Comparison, Hypothesis, Request, Statistic};
use cohortde_core::math::order::median;
use cohortde_core::summary::{Summary, Wanted};

use super::{Findings, Job, Recipe};
use crate::denoise::Denoising;
use crate::{CellType, Cohort, Distance, DistanceTest, Error, Fit, Options, Result, Status};

pub(super) const RECIPE: Recipe = Recipe {
    columns: &["baseMean", "log2FoldChange", "lfcSE", "stat", "pvalue", "padj", "qvalue", "score"],
    wanted: |options| Wanted { spread: true, nb: is_summarised(options) },
    check,
    run,
};

/// The most distances that `--save-distances` keeps: a gigabyte in memory.
const MAX_DISTANCES: usize = 250_000_000;

/// Whether the summaries hold the fits, so that the cells are read only once.
fn is_summarised(options: &Options) -> bool {
    options.fit.unwrap_or_default() == Fit::Nb && options.cell_adjust.is_empty()
}

fn statistic(options: &Options) -> Statistic {
    match options.distance_test.unwrap_or_default() {
        DistanceTest::Kernel => Statistic::Kernel,
        DistanceTest::Permanova if options.resample => Statistic::Resampled,
        DistanceTest::Permanova => Statistic::Permanova,
    }
}

fn check(options: &Options, cohort: &Cohort) -> Result<()> {
    let option = match statistic(options) {
        Statistic::Permanova => return Ok(()),
        Statistic::Kernel if options.resample => {
            return Err(Error::Options(
                "--resample applies to --distance-test permanova, not to kernel".into(),
            ));
        }
        Statistic::Kernel => "--distance-test kernel",
        Statistic::Resampled => "--resample",
    };
    for (at, contrast) in cohort.contrasts.iter().enumerate() {
        let name = &contrast.name;
        if options.resample && contrast.pairing != cohortde_core::design::Pairing::Independent {
            return Err(Error::Design(format!(
                "--resample draws each sample's label on its own, so it cannot honour the donors \
                 in '{name}'; leave out --resample"
            )));
        }
        if cohort.testable(at).any(|(_, _, design)| design.is_overall()) {
            return Err(Error::Design(format!(
                "{option} cannot make the overall test '{name}'; choose pairs of levels with \
                 --contrast, or leave out {option}"
            )));
        }
    }
    Ok(())
}

/// The genes that are detected in enough of a cell type's cells, ascending.
fn detected(options: &Options, cell_type: &CellType) -> Vec<usize> {
    let (mut cells, mut sums) = (0, Vec::new());
    for Summary { depths, detected, .. } in &cell_type.summaries {
        cells += depths.len();
        sums.resize(detected.len(), 0_u64);
        sums.iter_mut().zip(detected).for_each(|(sum, &own)| *sum += u64::from(own));
    }
    let is_detected = |&gene: &usize| sums[gene] as f64 / cells as f64 > options.min_detected();
    (0..sums.len()).filter(is_detected).collect()
}

/// One cell type's part of the work.
struct Task<'a> {
    /// A position in [`Cohort::cell_types`].
    position: usize,
    cell_type: &'a CellType,
    /// The genes that are detected in enough cells, ascending.
    genes: Vec<usize>,
    /// The median over all the cell type's cells of the depth, and of each cell-level covariate.
    depth: f64,
    typical: Vec<f64>,
    /// The contrasts that have a hypothesis, in the order of those.
    contrasts: Vec<usize>,
    hypotheses: Vec<Hypothesis>,
    /// The contrasts that the design allows but the chosen test does not.
    untestable: Vec<(usize, Status)>,
}

impl<'a> Task<'a> {
    fn new(job: &Job<'a>, position: usize) -> Self {
        let (options, cell_type) = (job.options, &job.cohort.cell_types[position]);
        let summaries = &cell_type.summaries;
        let mut depths: Vec<f64> = summaries.iter().flat_map(|of| &of.depths).copied().collect();
        let typical = |values: &Vec<f64>| {
            median(
                &mut job
                    .study
                    .rows(cell_type)
                    .concat()
                    .iter()
                    .map(|&row| values[row])
                    .collect::<Vec<_>>(),
            )
        };
        let mut task = Self {
            position,
            cell_type,
            genes: detected(options, cell_type),
            depth: median(&mut depths),
            typical: job.cell_covariates.iter().map(typical).collect(),
            contrasts: Vec::new(),
            hypotheses: Vec::new(),
            untestable: Vec::new(),
        };
        let (permutations, seed) = (options.permutations(), options.seed());
        let options = ideas::Options { statistic: statistic(options), permutations, seed };
        for (contrast, design) in cell_type.designs.iter().enumerate() {
            match design.as_ref().map(|design| Hypothesis::new(design, &options)) {
                Ok(Ok(hypothesis)) => {
                    task.contrasts.push(contrast);
                    task.hypotheses.push(hypothesis);
                }
                Ok(Err(status)) => task.untestable.push((contrast, status)),
                Err(_) => {}
            }
        }
        task
    }
}

fn run(job: &Job) -> Result<Findings> {
    let Job { options, cohort, monitor, .. } = *job;
    if !is_summarised(options) {
        fits::cells(job)?;
    }
    let is_testable =
        |&at: &usize| cohort.cell_types[at].designs.iter().any(|design| design.is_ok());
    let tasks: Vec<Task> =
        (0..cohort.cell_types.len()).filter(is_testable).map(|at| Task::new(job, at)).collect();
    if options.save_distances {
        check_room(&tasks)?;
    }
    let distance = match options.distance.unwrap_or_default() {
        Distance::Wasserstein => ideas::Distance::Wasserstein,
        Distance::Jsd => ideas::Distance::JensenShannon,
    };
    let start = |task: &Task| Comparison {
        outcomes: vec![Vec::new(); task.hypotheses.len()],
        distances: Vec::new(),
    };
    let mut comparisons: Vec<Comparison> = tasks.iter().map(start).collect();
    let denoising =
        Denoising::start(job, tasks.iter().flat_map(|task| task.genes.iter().copied()))?;
    for portions in fits::passes(options, &tasks) {
        let all = fits::distributions(job, &portions, denoising.as_ref())?;
        monitor.begin(
            "Comparing distributions",
            portions.iter().map(|of| of.genes.len() as u64).sum(),
        );
        for (portion, distributions) in portions.iter().zip(all) {
            let hypotheses = &portion.task.hypotheses;
            let request = Request { distance, hypotheses, keep_distances: options.save_distances };
            comparisons[portion.number].append(ideas::compare(&distributions, &request, monitor)?);
        }
    }
    let mut findings = findings::assemble(job, tasks, comparisons)?;
    findings.notes.extend(denoising.into_iter().flat_map(Denoising::notes));
    Ok(findings)
}

fn check_room(tasks: &[Task]) -> Result<()> {
    let size = |task: &Task| task.genes.len() * ideas::pairs(task.cell_type.samples.len()).count();
    let distances: usize = tasks.iter().map(size).sum();
    if distances > MAX_DISTANCES {
        return Err(Error::Options(format!(
            "--save-distances would write {distances} distances, and the limit is {MAX_DISTANCES}; \
             choose fewer cell types with --keep, or fewer genes with --min-detected"
        )));
    }
    Ok(())
}
