//! `--method deseq2`, which is also the first round of `scdetect`.

use cohortde_core::deseq2::{self, Fit, Test, Trend, same_model};
use cohortde_core::design::Design;
use cohortde_core::normalize::Basis;
use rayon::prelude::*;
use serde_json::{Map, Value, json};

use super::{Findings, Job, Recipe};
use crate::{Result, Tests, Values};

pub(super) const RECIPE: Recipe = Recipe {
    columns: &["baseMean", "log2FoldChange", "lfcSE", "stat", "pvalue", "padj", "score"],
    wanted: |_| Default::default(),
    check: |_, _| Ok(()),
    run,
};

/// A median of fewer ratios than this is worth a word to the user.
const FEW_GENES: usize = 20;

fn run(job: &Job) -> Result<Findings> {
    let models = fit_all(job)?;
    let mut findings = Findings { notes: notes(job, &models), ..Findings::default() };
    for model in &models {
        for (&contrast, test) in model.contrasts.iter().zip(&model.fit.tests) {
            let mut tests = model.tabulate(job, contrast, test);
            if !job.cohort.contrasts[contrast].is_overall() {
                tests.columns.push(("score", Values::Numbers(where_tested(test, &test.stat))));
            }
            findings.tests.push(tests);
        }
    }
    Ok(findings)
}

/// The contrasts of one cell type that have the same model, and its fit.
pub(super) struct Fitted {
    pub cell_type: usize,
    pub contrasts: Vec<usize>,
    pub fit: Fit,
}

/// Fits each model of each cell type once.
pub(super) fn fit_all(job: &Job) -> Result<Vec<Fitted>> {
    let mut models: Vec<(usize, Vec<usize>, Vec<&Design>)> = Vec::new();
    for contrast in 0..job.cohort.contrasts.len() {
        for (cell_type, _, design) in job.cohort.testable(contrast) {
            match models.iter_mut().find(|m| m.0 == cell_type && same_model(m.2[0], design)) {
                Some((_, contrasts, designs)) => {
                    contrasts.push(contrast);
                    designs.push(design);
                }
                None => models.push((cell_type, vec![contrast], vec![design])),
            }
        }
    }
    job.monitor.begin("Fitting", models.len() as u64);
    let fit = |(cell_type, contrasts, designs): (usize, Vec<usize>, Vec<&Design>)| {
        let fit = deseq2::fit(&job.cohort.cell_types[cell_type].sums(), &designs, job.monitor)?;
        job.monitor.step(1)?;
        Ok(Fitted { cell_type, contrasts, fit })
    };
    models.into_par_iter().map(fit).collect()
}

/// `values`, missing where the gene has no p-value.
fn where_tested(test: &Test, values: &[f64]) -> Vec<f64> {
    values.iter().zip(&test.pvalue).map(|(&value, &p)| if p.is_nan() { p } else { value }).collect()
}

impl Fitted {
    /// DESeq2's columns and calls for one of the contrasts.
    pub fn tabulate(&self, job: &Job, contrast: usize, test: &Test) -> Tests {
        let mut columns =
            vec![("stat", &test.stat), ("pvalue", &test.pvalue), ("padj", &test.padj)];
        if !job.cohort.contrasts[contrast].is_overall() {
            columns.push(("baseMean", &self.fit.base_mean));
            columns.push(("log2FoldChange", &test.log2_fold_change));
            columns.push(("lfcSE", &test.standard_error));
        }
        Tests {
            contrast,
            cell_type: self.cell_type,
            status: test.status.clone(),
            significant: test.padj.iter().map(|&padj| padj < job.options.fdr()).collect(),
            columns: Values::columns(columns.into_iter().map(|(name, all)| (name, all.clone()))),
            details: self.details(job, test),
        }
    }

    fn details(&self, job: &Job, test: &Test) -> Map<String, Value> {
        let Fit { sizes, prior, replaced, .. } = &self.fit;
        let trend = prior.as_ref().map(|prior| match prior.trend {
            Trend::Parametric { asymptote, extra } => {
                json!({"asymptote": asymptote, "extra": extra})
            }
            Trend::Local(_) => json!("local"),
        });
        let replaced: Vec<_> = replaced.iter().map(|&gene| &job.cohort.genes[gene]).collect();
        Map::from_iter([
            ("size_factors".into(), json!(sizes.factors)),
            ("dispersion_trend".into(), json!(trend)),
            ("dispersion_prior_variance".into(), json!(prior.as_ref().map(|prior| prior.variance))),
            ("filter_threshold".into(), json!(test.min_mean)),
            ("outliers_replaced".into(), json!(replaced)),
        ])
    }
}

/// Where a fit had to leave the usual path.
pub(super) fn notes(job: &Job, models: &[Fitted]) -> Vec<String> {
    let mut notes = Vec::new();
    for Fitted { cell_type, fit, .. } in models {
        let name = &job.cohort.cell_types[*cell_type].name;
        let mut note = |what: &str| notes.push(format!("in {name}, {what}"));
        match (fit.sizes.basis, fit.sizes.genes) {
            (Basis::PositiveCounts, _) => note(
                "every gene has a zero in some sample, so size factors come from the positive counts",
            ),
            (Basis::CompleteGenes, genes @ ..FEW_GENES) => note(&format!(
                "size factors rest on the {genes} gene(s) with a count in every sample; a higher \
                 --min-cells gives more"
            )),
            (Basis::CompleteGenes, _) => {}
        }
        match fit.prior.as_ref().map(|prior| &prior.trend) {
            Some(Trend::Parametric { .. }) => {}
            Some(Trend::Local(_)) => {
                note("the dispersions' trend is a local regression, as a + b/mean does not fit")
            }
            None => note("no gene varies more than Poisson counts, so dispersions are not shrunk"),
        }
    }
    notes
}
