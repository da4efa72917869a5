//! From the genes' p-values to the columns and the notes.

use std::collections::BTreeMap;

use cohortde_core::design::{Design, listed};
use cohortde_core::effect;
use cohortde_core::ideas::{Comparison, Hypothesis, Outcome, Reference};
use cohortde_core::math::tail::normal_score;
use cohortde_core::multiple::{benjamini_hochberg, null_share};
use serde_json::{Map, json};

use super::Task;
use crate::methods::{Findings, Job};
use crate::{Distances, Result, Status, Tests, Values};

const SEPARATED: &str = "is not tested: the covariates separate its sides, so they give no logistic \
    model; leave some out, or use --distance-test permanova without --resample";

pub(super) fn assemble(
    job: &Job,
    tasks: Vec<Task>,
    comparisons: Vec<Comparison>,
) -> Result<Findings> {
    let genes = job.cohort.genes.len();
    let steps = tasks.iter().map(|task| (task.contrasts.len() * genes) as u64).sum();
    job.monitor.begin("Estimating fold changes", steps);
    let mut findings = Findings::default();
    // Each remark on a contrast, and the cell types that it holds for.
    let mut remarks = BTreeMap::<(usize, String), Vec<String>>::new();
    for (task, Comparison { outcomes, distances }) in tasks.into_iter().zip(comparisons) {
        let mut remark = |contrast: usize, text: String| {
            remarks.entry((contrast, text)).or_default().push(task.cell_type.name.clone());
        };
        for ((&contrast, hypothesis), outcomes) in
            task.contrasts.iter().zip(&task.hypotheses).zip(outcomes)
        {
            let Ok(design) = &task.cell_type.designs[contrast] else { continue };
            let mut tests = tests(job, &task, design, &outcomes)?;
            tests.details.extend(null_details(hypothesis, |text| remark(contrast, text)));
            findings.tests.push(Tests { contrast, ..tests });
        }
        for &(contrast, status) in &task.untestable {
            remark(contrast, SEPARATED.into());
            findings.tests.push(Tests::impossible([contrast, task.position], status, genes));
        }
        if job.options.save_distances {
            let Task { position: cell_type, genes, .. } = task;
            findings.distances.push(Distances { cell_type, genes, values: distances });
        }
    }
    for ((contrast, text), cell_types) in remarks {
        let name = &job.cohort.contrasts[contrast].name;
        findings.notes.push(format!("in {}, '{name}' {text}", listed(&cell_types)));
    }
    Ok(findings)
}

fn tests(job: &Job, task: &Task, design: &Design, outcomes: &[Outcome]) -> Result<Tests> {
    let (genes, summaries) = (job.cohort.genes.len(), &task.cell_type.summaries);
    let effects = effect::mean(&summaries.iter().collect::<Vec<_>>(), design, job.monitor)?;
    let untested = |gene: usize| {
        let is_seen = summaries.iter().any(|of| of.detected[gene] > 0);
        if is_seen { Status::RarelyDetected } else { Status::AllZero }
    };
    let mut status: Vec<Status> = (0..genes).map(untested).collect();
    let (mut stat, mut pvalue) = (vec![f64::NAN; genes], vec![f64::NAN; genes]);
    for (&gene, outcome) in task.genes.iter().zip(outcomes) {
        (status[gene], stat[gene], pvalue[gene]) = (Status::Ok, outcome.stat, outcome.p_value);
    }
    let padj = benjamini_hochberg(&pvalue);
    let mut details = Map::from_iter([("size_factors".into(), json!(effects.size_factors))]);
    let mut columns = Vec::new();
    let mut rates = padj.clone();
    if !design.is_overall() {
        let pi0 = null_share(&pvalue);
        rates.iter_mut().for_each(|rate| *rate *= pi0);
        details.insert("pi0".into(), json!(pi0));
        let signed = |(&p, &change): (&f64, &f64)| normal_score(p).abs().copysign(change);
        let score = pvalue.iter().zip(&effects.log2_fold_change).map(signed).collect();
        columns.extend([
            ("baseMean", effects.base_mean),
            ("log2FoldChange", effects.log2_fold_change),
            ("lfcSE", effects.standard_error),
            ("qvalue", rates.clone()),
            ("score", score),
        ]);
    }
    columns.extend([("stat", stat), ("pvalue", pvalue), ("padj", padj)]);
    Ok(Tests {
        cell_type: task.position,
        status,
        significant: rates.iter().map(|&rate| rate < job.options.fdr()).collect(),
        columns: Values::columns(columns),
        details,
        ..Tests::default()
    })
}

/// Where the p-values come from, for `run.json`. A floor that the design sets gets a remark.
fn null_details(
    hypothesis: &Hypothesis,
    mut remark: impl FnMut(String),
) -> Map<String, serde_json::Value> {
    let smallest = hypothesis.smallest_p_value();
    let mut details = Map::from_iter([("smallest_pvalue".into(), json!(smallest))]);
    let source = match hypothesis.reference() {
        Reference::Listed(count) => {
            details.insert("relabellings".into(), json!(count));
            let shown = format!("{smallest:.1e}").parse().unwrap_or(smallest);
            remark(format!(
                "has only {count} distinct relabellings; all were used, and the smallest possible \
                 p-value is {shown}"
            ));
            "all relabellings"
        }
        Reference::Drawn => "random relabellings",
        Reference::Extrapolated => "random relabellings, with an extrapolated tail",
        Reference::Mixture => "mixture of chi-squared variables",
    };
    details.insert("null".into(), json!(source));
    details
}
