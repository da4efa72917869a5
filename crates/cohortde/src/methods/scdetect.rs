//! `--method scdetect`.

use cohortde_core::deseq2::Test;
use cohortde_core::scdetect::{Leaf, share};
use serde_json::{Map, json};

use super::deseq2::{Fitted, fit_all, notes};
use super::{Findings, Job, Recipe, tree};
use crate::{Result, Values};

pub(super) const RECIPE: Recipe = Recipe {
    columns: &[
        "baseMean",
        "log2FoldChange",
        "lfcSE",
        "stat",
        "pvalue",
        "padj",
        "posterior",
        "score",
    ],
    wanted: |_| Default::default(),
    check: |options, cohort| tree::choice(options, cohort).map(drop),
    run,
};

fn run(job: &Job) -> Result<Findings> {
    let (choice, models) = (tree::choice(job.options, job.cohort)?, fit_all(job)?);
    let mut findings = Findings { notes: notes(job, &models), ..Findings::default() };
    job.monitor.begin("Sharing", job.cohort.contrasts.len() as u64);
    for (at, contrast) in job.cohort.contrasts.iter().enumerate() {
        let first_round: Vec<(&Fitted, &Test)> = models
            .iter()
            .filter_map(|m| Some((m, &m.fit.tests[m.contrasts.iter().position(|&c| c == at)?])))
            .collect();
        let tabulated = first_round.iter().map(|(model, test)| model.tabulate(job, at, test));
        if contrast.is_overall() || first_round.is_empty() {
            findings.tests.extend(tabulated);
            findings.sharing.push(Map::new());
            job.monitor.step(1)?;
            continue;
        }

        let mut leaves = vec![None; job.cohort.cell_types.len()];
        for &(model, first_round) in &first_round {
            let cell_type = &job.cohort.cell_types[model.cell_type];
            let leaf = |design| Leaf { samples: cell_type.sums(), design, first_round };
            leaves[model.cell_type] = cell_type.designs[at].as_ref().ok().map(leaf);
        }
        let mut shared = share(&leaves, &choice, job.monitor)?;
        for (mut tests, (_, test)) in tabulated.zip(&first_round) {
            let posterior = std::mem::take(&mut shared.posterior[tests.cell_type]);
            tests.significant = posterior.iter().map(|&p| p > 1.0 - job.options.fdr()).collect();
            // Posteriors alone would tie at 1, and have no sign.
            let score = posterior.iter().zip(&test.stat).map(|(p, stat)| p * stat).collect();
            tests.columns.push(("posterior", Values::Numbers(posterior)));
            tests.columns.push(("score", Values::Numbers(score)));
            findings.tests.push(tests);
        }
        let mut sharing = tree::describe(&shared.learned, job.cohort);
        sharing.insert("prior".into(), json!(shared.prior));
        findings.sharing.push(sharing);
        findings.notes.extend(tree::fallback_note(&shared.learned, &contrast.name));
        job.monitor.step(1)?;
    }
    Ok(findings)
}
