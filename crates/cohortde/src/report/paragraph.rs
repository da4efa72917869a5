//! The run's methods, to paste into a paper.

use cohortde_core::design::Pairing;
use serde::Serialize;
use serde_json::Value;

use super::works::WORKS;
use crate::{Analysis, Distance, DistanceTest, Fit, Method, Options, Selection, VERSION};

#[derive(Serialize)]
pub(super) struct Methods {
    pub text: String,
    pub references: Vec<&'static str>,
}

pub(super) fn methods(analysis: &Analysis) -> Methods {
    let testing = match analysis.options.method {
        Method::Joint => joint(analysis),
        Method::Ideas => ideas(analysis),
        Method::Scdetect => scdetect(analysis),
        Method::Deseq2 => deseq2(analysis),
    };
    let text = [study(analysis), design(analysis), testing].concat().join(" ");
    let cited = WORKS.iter().filter(|work| text.contains(work.0));
    Methods { references: cited.map(|work| work.1).collect(), text }
}

fn series(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let names: Vec<_> = names.into_iter().map(|name| name.as_ref().to_owned()).collect();
    match &names[..] {
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => names.concat(),
    }
}

/// A share as a percentage, without the noise of binary fractions.
fn percent(share: f64) -> String {
    format!("{}%", (share * 100.0) as f32)
}

fn study(analysis: &Analysis) -> Vec<String> {
    let Analysis { options, cohort, .. } = analysis;
    let donors = cohort.model.donors.as_ref().map(|donors| {
        let distinct: std::collections::BTreeSet<_> = donors.iter().collect();
        format!(" from {} donors", distinct.len())
    });
    let types = match cohort.cell_types.len() {
        1 => String::new(),
        types => format!(" and {types} cell types"),
    };
    let mut text = vec![format!(
        "Differential expression was tested with cohortde {VERSION} in {} samples{}{types}, with \
         the sample, not the cell, as the unit of replication.",
        cohort.samples.len(),
        donors.unwrap_or_default(),
    )];
    for (selections, rule) in [(&options.keep, "Only cells"), (&options.drop, "No cells")] {
        text.extend(selections.iter().map(|Selection { column, values }| {
            format!("{rule} with {column} = {} were used.", values.join(","))
        }));
    }
    let mut summaries = cohort.cell_types.iter().flat_map(|of| &of.summaries);
    if options.min_cells() > 1 && summaries.any(|summary| !summary.depths.is_empty()) {
        let least = options.min_cells();
        text.push(format!(
            "A sample with fewer than {least} cells of a type was left out of that type."
        ));
    }
    text.extend(
        options.depth.iter().map(|name| format!("Each cell's depth was taken from {name}.")),
    );
    text
}

fn design(analysis: &Analysis) -> Vec<String> {
    let Analysis { options, cohort, .. } = analysis;
    let names = series(cohort.contrasts.iter().map(|contrast| format!("“{}”", contrast.name)));
    let model = match &options.design {
        Some(formula) => format!(", in the model {}", formula.trim()),
        None if options.adjust.is_empty() => ", without covariates".into(),
        None => format!(", adjusting for {}", series(&options.adjust)),
    };
    let subject = if cohort.contrasts.len() == 1 { "comparison was" } else { "comparisons were" };
    let mut text = vec![format!("The {subject} {names}{model}.")];
    let between = match options.method {
        Method::Ideas => "between donors, each donor's samples being permuted together",
        _ => "between donors, with a random intercept for each donor",
    };
    let within = match options.method {
        Method::Ideas => "within donors, with permutations confined to each donor",
        _ => "within donors, with a fixed effect for each donor",
    };
    for (pairing, how) in [(Pairing::WithinDonors, within), (Pairing::BetweenDonors, between)] {
        let own: Vec<_> = cohort.contrasts.iter().filter(|of| of.pairing == pairing).collect();
        let which = match own.len() {
            0 => continue,
            all if all == cohort.contrasts.len() => "Samples".into(),
            _ => format!("For {}, samples", series(own.iter().map(|of| format!("“{}”", of.name)))),
        };
        text.push(format!("{which} were compared {how}."));
    }
    text
}

/// The sentences on contrasts with a direction and on overall tests, where the run has such.
fn by_kind(analysis: &Analysis, directed: Vec<String>, overall: &str) -> Vec<String> {
    let has = |overall: bool| analysis.cohort.contrasts.iter().any(|of| of.is_overall() == overall);
    let overall = format!(
        "Overall tests of several levels used {overall} in each cell type alone, and {}",
        by_padj(&analysis.options)
    );
    directed.into_iter().filter(|_| has(false)).chain(has(true).then_some(overall)).collect()
}

fn by_padj(options: &Options) -> String {
    format!(
        "genes with an adjusted p-value (Benjamini and Hochberg 1995) below {} within their cell \
         type were called significant.",
        options.fdr()
    )
}

const SUMMED: &str = "Counts were summed per sample and cell type, and normalised by the median of \
                      ratios (Anders and Huber 2010).";
const AS_DESEQ2: &str = "They were fitted by cohortde's implementation of the DESeq2 model (Love et \
                         al. 2014), with its handling of outliers and independent filtering.";

fn deseq2(analysis: &Analysis) -> Vec<String> {
    let wald =
        format!("Fold changes were tested by the Wald test, and {}", by_padj(&analysis.options));
    let tests = by_kind(analysis, vec![wald], "the likelihood ratio test");
    [vec![SUMMED.into(), AS_DESEQ2.into()], tests].concat()
}

fn scdetect(analysis: &Analysis) -> Vec<String> {
    let mut shared = vec![
        "From these fits, the scDETECT model (Xu et al. 2025) gave each gene's posterior probability \
         of a change in each cell type."
            .to_owned(),
    ];
    shared.extend(tree(analysis));
    shared.push(format!(
        "Genes with a posterior probability above {} were called significant.",
        (1.0 - analysis.options.fdr()) as f32
    ));
    let tests = by_kind(analysis, shared, "the likelihood ratio test");
    [vec![SUMMED.into(), AS_DESEQ2.into()], tests].concat()
}

fn joint(analysis: &Analysis) -> Vec<String> {
    let mean = "Changes in mean were estimated by a regression that weights each sample by the \
                inverse of its sampling variance plus a between-donor variance moderated across genes.";
    let mut shared = Vec::new();
    let dispersions = analysis.tests.iter().filter_map(|tests| tests.numbers("dispersionPvalue"));
    if dispersions.flatten().any(|p| !p.is_nan()) {
        shared.push(
            "Changes in cell-to-cell overdispersion, the kind of change in distribution that IDEAS \
             detects (Zhang et al. 2022), were estimated in the same way."
                .to_owned(),
        );
    }
    shared.push(match analysis.cohort.cell_types.len() {
        1 => "An empirical Bayes model gave each gene's posterior probability of a change.".into(),
        _ => "An empirical Bayes model shared evidence along a tree of cell types, after scDETECT \
              (Xu et al. 2025), allowing for the noise that cell types from the same donors have in \
              common."
            .into(),
    });
    shared.extend(tree(analysis));
    let is_calibrated = analysis.sharing.iter().any(|sharing| sharing.contains_key("calibration"));
    shared.push(format!(
        "Genes were called significant at a false discovery rate of {} within each cell type, \
         estimated from the posterior probabilities{}.",
        percent(analysis.options.fdr()),
        if is_calibrated { " after calibrating them against relabelled samples" } else { "" },
    ));
    [vec![SUMMED.into(), mean.into()], by_kind(analysis, shared, "a moderated F test")].concat()
}

fn tree(analysis: &Analysis) -> Option<String> {
    let trees = analysis.sharing.iter().filter_map(|sharing| sharing.get("tree"));
    let failures: Vec<_> = trees.map(|tree| tree["fell_back"] == Value::Bool(true)).collect();
    let learned = format!(
        "The tree was learned by complete-linkage clustering of the correlations between the cell \
         types' test statistics, over genes with an absolute statistic above {} in some cell type",
        analysis.options.tree_cutoff()
    );
    Some(match analysis.options.tree() {
        _ if analysis.cohort.cell_types.len() == 1 => return None,
        "single" => "All cell types were joined directly at the tree's root.".into(),
        "full" if !failures.contains(&true) => format!("{learned}."),
        "full" if failures.contains(&false) => {
            format!(
                "{learned}; where too few genes passed, all cell types were joined at the root."
            )
        }
        "full" => "Too few genes showed a change to learn the tree, so all cell types were joined \
                   directly at its root."
            .into(),
        _ => "The tree was specified in advance.".into(),
    })
}

fn ideas(analysis: &Analysis) -> Vec<String> {
    let options = &analysis.options;
    let covariates = series(["log depth".to_owned()].iter().chain(&options.cell_adjust));
    let regression = |kind: &str| format!("{kind} regression on {covariates}");
    let denoised = |by: &str| match options.cell_adjust.is_empty() {
        true => format!("the cells' distributions after denoising with {by}"),
        false => format!(
            "{}, of counts drawn after denoising with {by}",
            regression("negative binomial")
        ),
    };
    let fit = match options.fit.unwrap_or_default() {
        Fit::Nb => regression("negative binomial"),
        Fit::Zinb => regression("zero-inflated negative binomial"),
        Fit::Kde => format!("the cells' log counts, adjusted for {covariates} by least squares"),
        Fit::Dca => denoised("a deep count autoencoder (Eraslan et al. 2019)"),
        Fit::Saver => denoised("SAVER (Huang et al. 2018)"),
    };
    let distance = match options.distance.unwrap_or_default() {
        Distance::Wasserstein => "Wasserstein distance",
        Distance::Jsd => "Jensen-Shannon divergence",
    };
    let draws = match options.resample {
        true => "draws of the tested variable given the covariates",
        false => "permutations",
    };
    let draws = format!("up to {} {draws} (seed {})", options.permutations(), options.seed());
    let test = match options.distance_test.unwrap_or_default() {
        DistanceTest::Permanova => format!("PERMANOVA (Anderson 2001) with {draws}"),
        DistanceTest::Kernel => format!(
            "kernel regression (Zhao et al. 2015), with {draws} or, for more than 50 samples, its \
             asymptotic null distribution"
        ),
    };
    let by_qvalue = format!(
        "Genes with a q-value (Storey 2002) below {} within their cell type were called \
         significant. Fold changes were estimated from counts summed per sample, and played no \
         part in the test.",
        options.fdr()
    );
    let testing = vec![
        format!(
            "Genes detected in more than {} of a cell type's cells were tested by cohortde's \
             implementation of IDEAS (Zhang et al. 2022).",
            percent(options.min_detected())
        ),
        format!("Each sample's distribution of expression was estimated from {fit}."),
        format!("Samples were compared by the {distance}, which was tested by {test}."),
    ];
    [testing, by_kind(analysis, vec![by_qvalue], "the same distances")].concat()
}
