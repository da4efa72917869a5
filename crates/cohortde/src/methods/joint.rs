//! `--method joint`.

use cohortde_core::design::listed;
use cohortde_core::effect::{self, Effects};
use cohortde_core::joint::{self, Change, Joint, Results};
use cohortde_core::summary::Wanted;
use cohortde_core::tree::Choice;
use serde_json::{Map, Value, json};

use super::{Findings, Job, Recipe, tree};
use crate::{CellType, Result, Tests, Values};

pub(super) const RECIPE: Recipe = Recipe {
    columns: &[
        "baseMean",
        "log2FoldChange",
        "lfcSE",
        "stat",
        "pvalue",
        "padj",
        "posterior",
        "qvalue",
        "change",
        "posteriorMean",
        "posteriorDispersion",
        "log2FoldChangeShrunk",
        "lfcSEShrunk",
        "lfsr",
        "score",
        "dispersion",
        "log2DispersionRatio",
        "dispersionSE",
        "dispersionStat",
        "dispersionPvalue",
        "dispersionPadj",
    ],
    wanted: |_| Wanted { spread: true, ..Wanted::default() },
    check: |options, cohort| tree::choice(options, cohort).map(drop),
    run,
};

fn run(job: &Job) -> Result<Findings> {
    let (choice, mut findings) = (tree::choice(job.options, job.cohort)?, Findings::default());
    for (at, contrast) in job.cohort.contrasts.iter().enumerate() {
        if contrast.is_overall() || job.cohort.testable(at).next().is_none() {
            overall(job, at, &mut findings)?;
        } else {
            shared(job, at, &choice, &mut findings)?;
        }
    }
    Ok(findings)
}

/// A test without a direction has no effect to share.
fn overall(job: &Job, contrast: usize, findings: &mut Findings) -> Result<()> {
    let steps = job.cohort.testable(contrast).count() * job.cohort.genes.len();
    job.monitor.begin("Testing each cell type", steps as u64);
    for (cell_type, of, design) in job.cohort.testable(contrast) {
        let Effects { status, stat, pvalue, padj, size_factors, .. } =
            effect::mean(&of.summaries.iter().collect::<Vec<_>>(), design, job.monitor)?;
        findings.tests.push(Tests {
            contrast,
            cell_type,
            status,
            significant: padj.iter().map(|&padj| padj < job.options.fdr()).collect(),
            columns: Values::columns([("stat", stat), ("pvalue", pvalue), ("padj", padj)]),
            details: Map::from_iter([("size_factors".into(), json!(size_factors))]),
        });
    }
    findings.sharing.push(Map::new());
    Ok(())
}

fn shared(job: &Job, contrast: usize, choice: &Choice, findings: &mut Findings) -> Result<()> {
    fn leaf(of: &CellType, contrast: usize) -> Option<joint::CellType<'_>> {
        let design = of.designs[contrast].as_ref().ok()?;
        Some(joint::CellType { rows: of.summaries.iter().collect(), design })
    }
    let leaves: Vec<_> = job.cohort.cell_types.iter().map(|of| leaf(of, contrast)).collect();
    let options = joint::Options { tree: choice.clone(), seed: job.options.seed() };
    let mut joint = joint::test(&leaves, &options, job.monitor)?;

    let results = std::mem::take(&mut joint.cell_types);
    for ((cell_type, ..), results) in job.cohort.testable(contrast).zip(results) {
        findings.tests.push(Tests { contrast, cell_type, ..tabulate(results, job.options.fdr()) });
    }
    findings.notes.extend(tree::fallback_note(&joint.tree, &job.cohort.contrasts[contrast].name));
    findings.notes.extend(factor_note(job, contrast, &joint));
    findings.sharing.push(describe(job, contrast, &joint));
    Ok(())
}

/// What to tell the user if the changes follow a pattern that also varies within the groups.
fn factor_note(job: &Job, contrast: usize, joint: &Joint) -> Option<String> {
    let both = job.cohort.testable(contrast).zip(&joint.noise[0].hidden_factors);
    let aligned = both.filter(|(_, factors)| factors.iter().any(|factor| factor.is_signal));
    let names: Vec<String> = aligned.map(|((_, of, _), _)| of.name.clone()).collect();
    (!names.is_empty()).then(|| {
        format!(
            "in {}, the changes for '{}' follow a pattern that also varies among samples of one \
             group: donors respond unequally, or a batch is confounded with it and belongs in --adjust",
            listed(&names),
            job.cohort.contrasts[contrast].name
        )
    })
}

fn tabulate(Results { mean, dispersion, shared }: Results, fdr: f64) -> Tests {
    let significant = shared.qvalue.iter().map(|&qvalue| qvalue < fdr).collect();
    let pooled = dispersion.base_mean.iter().zip(&dispersion.stat);
    let pooled = pooled.map(|(&value, &stat)| if stat.is_nan() { stat } else { value }).collect();
    let mut columns = Values::columns([
        ("baseMean", mean.base_mean),
        ("log2FoldChange", mean.log2_fold_change),
        ("lfcSE", mean.standard_error),
        ("stat", mean.stat),
        ("pvalue", mean.pvalue),
        ("padj", mean.padj),
        ("posterior", shared.posterior),
        ("qvalue", shared.qvalue),
        ("posteriorMean", shared.mean),
        ("posteriorDispersion", shared.dispersion),
        ("log2FoldChangeShrunk", shared.log2_fold_change),
        ("lfcSEShrunk", shared.standard_deviation),
        ("lfsr", shared.lfsr),
        ("score", shared.score),
        ("dispersion", pooled),
        ("log2DispersionRatio", dispersion.log2_fold_change),
        ("dispersionSE", dispersion.standard_error),
        ("dispersionStat", dispersion.stat),
        ("dispersionPvalue", dispersion.pvalue),
        ("dispersionPadj", dispersion.padj),
    ]);
    let words = shared.change.iter().map(|change| change.map(Change::name)).collect();
    columns.push(("change", Values::Words(words)));
    let details = Map::from_iter([
        ("changed_share".into(), json!(shared.changed_share)),
        ("size_factors".into(), json!(mean.size_factors)),
    ]);
    Tests { status: mean.status, significant, columns, details, ..Tests::default() }
}

/// What was learned across cell types, for `run.json`.
fn describe(job: &Job, contrast: usize, joint: &Joint) -> Map<String, Value> {
    let tested: Vec<_> = job.cohort.testable(contrast).map(|(_, of, _)| &of.name).collect();
    let ([mean, dispersion], roots) = (&joint.prior.changes, joint.prior.roots);
    let mut sharing = tree::describe(&joint.tree, job.cohort);
    sharing.extend([
        ("prior".into(), json!({ "roots": roots, "mean": mean, "dispersion": dispersion })),
        (
            "noise_correlation".into(),
            json!({ "cell_types": tested, "mean": joint.noise[0], "dispersion": joint.noise[1] }),
        ),
        ("calibration".into(), json!(joint.calibration)),
    ]);
    sharing
}
