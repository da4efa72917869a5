use rand::RngExt;
use serde::Deserialize;

use super::*;
use crate::linalg::{Mat, from_columns};
use crate::monitor::Silent;
use crate::normalize::Basis;
use crate::random::stream;
use crate::testing::{on_threads, slices};

type Values = Vec<Option<f64>>;

/// A data set, and R's results on it.
#[derive(Deserialize)]
struct Case {
    counts: Vec<Vec<u32>>,
    x: Vec<Vec<f64>>,
    donors: Option<Vec<usize>>,
    sizes: Values,
    local: bool,
    prior_variance: f64,
    base_mean: Values,
    own: Values,
    trend: Values,
    dispersion: Values,
    tests: Vec<Table>,
}

#[derive(Deserialize)]
struct Table {
    contrast: Vec<Vec<f64>>,
    sides: Option<Vec<usize>>,
    #[serde(rename = "log2FoldChange")]
    effect: Values,
    #[serde(rename = "lfcSE")]
    error: Values,
    stat: Values,
    pvalue: Values,
    padj: Values,
}

impl Case {
    fn named(name: &str) -> Self {
        let text = include_str!("../../tests/fixtures/deseq2.json");
        let line = text.lines().find_map(|line| line.strip_prefix(&format!("\"{name}\":")));
        serde_json::from_str(line.unwrap().trim_end_matches(',')).unwrap()
    }

    fn designs(&self) -> Vec<Design> {
        let n = self.counts.len();
        let side = |&side: &usize| [Side::Neither, Side::Treated, Side::Reference][side];
        let design = |table: &Table| Design {
            samples: (0..n).collect(),
            x: from_columns(n, &self.x),
            donors: self.donors.clone().map_or(Donors::Independent, Donors::Within),
            contrast: Mat::from_fn(table.contrast.len(), self.x.len(), |r, c| table.contrast[r][c]),
            sides: table.sides.as_ref().map(|sides| sides.iter().map(side).collect()),
            strata: vec![0; n],
        };
        self.tests.iter().map(design).collect()
    }

    fn fit(&self) -> Fit {
        run(&self.counts, &self.designs())
    }
}

fn run(counts: &[Vec<u32>], designs: &[Design]) -> Fit {
    fit(&slices(counts), &designs.iter().collect::<Vec<_>>(), &Silent).unwrap()
}

/// Asserts that the values are missing where R's are, and otherwise within `tolerance` of them.
fn assert_close(what: &str, got: &[f64], want: &[Option<f64>], tolerance: f64) {
    assert_eq!(got.len(), want.len());
    for (gene, (got, want)) in got.iter().zip(want).enumerate() {
        let close = |want: f64| (got - want).abs() <= tolerance * (want.abs() + 0.01);
        assert!(want.map_or(got.is_nan(), close), "{what} of gene {gene}: {got} against {want:?}");
    }
}

/// Holds every stage of a case to R's results.
fn agrees_with_r(name: &str) -> Fit {
    let mut case = Case::named(name);
    let fit = case.fit();
    // R gives a gene whose only counts were replaced an effect of 0 ± 0; here it has no test.
    for &gene in fit.replaced.iter().filter(|&&gene| fit.base_mean[gene] == 0.0) {
        assert_eq!(
            (case.tests[0].error[gene], fit.tests[0].status[gene]),
            (Some(0.0), Status::Outlier)
        );
        let Table { effect, error, stat, pvalue, .. } = &mut case.tests[0];
        [effect, error, stat, pvalue, &mut case.trend].into_iter().for_each(|v| v[gene] = None);
    }
    let prior = fit.prior.as_ref().unwrap();
    let trend = |&mean: &f64| if mean > 0.0 { prior.trend.at(mean) } else { f64::NAN };
    assert_eq!(matches!(prior.trend, Trend::Local(_)), case.local);
    assert_close("size", &fit.sizes.factors, &case.sizes, 1e-5);
    assert_close("mean", &fit.base_mean, &case.base_mean, 1e-5);
    assert_close("own dispersion", &fit.own_dispersion, &case.own, 1e-4);
    assert_close("trend", &fit.base_mean.iter().map(trend).collect::<Vec<_>>(), &case.trend, 1e-4);
    assert_close("prior variance", &[prior.variance], &[Some(case.prior_variance)], 1e-4);
    assert_close("dispersion", &fit.dispersion, &case.dispersion, 1e-4);
    for (got, want) in fit.tests.iter().zip(&case.tests) {
        assert_close("effect", &got.log2_fold_change, &want.effect, 1e-3);
        assert_close("standard error", &got.standard_error, &want.error, 1e-4);
        assert_close("statistic", &got.stat, &want.stat, 1e-3);
        assert_close("p-value", &got.pvalue, &want.pvalue, 1e-4);
        assert_close("adjusted p-value", &got.padj, &want.padj, 1e-4);
    }
    fit
}

fn outliers(fit: &Fit) -> usize {
    fit.tests[0].status.iter().filter(|&&status| status == Status::Outlier).count()
}

#[test]
fn outliers_in_small_groups_lose_their_p_value() {
    let fit = agrees_with_r("outliers");
    assert!(outliers(&fit) > 5 && fit.replaced.is_empty());
    assert_eq!(fit.tests[0].status[0], Status::AllZero);
}

#[test]
fn outliers_in_large_groups_are_replaced() {
    assert!(agrees_with_r("replacement").replaced.len() > 5);
    let fit = agrees_with_r("partial_replacement");
    assert!(outliers(&fit) > 2 && fit.replaced.len() > 5);
}

#[test]
fn faint_genes_are_filtered() {
    let test = &agrees_with_r("filtering").tests[0];
    let filtered = test.pvalue.iter().zip(&test.padj).filter(|(p, q)| !p.is_nan() && q.is_nan());
    assert!(filtered.count() > 50);
}

#[test]
fn three_levels_get_pairs_and_an_overall_test() {
    let fit = agrees_with_r("three_levels");
    assert_eq!((fit.tests[1].log2_fold_change[2], fit.tests[1].pvalue[2]), (0.0, 1.0));
    agrees_with_r("three_levels_adjusted");
}

#[test]
fn covariates_interactions_and_donors() {
    for name in ["covariates", "interaction", "paired"] {
        agrees_with_r(name);
    }
}

#[test]
fn fallbacks_for_size_factors_and_the_trend() {
    assert_eq!(agrees_with_r("positive_counts").sizes.basis, Basis::PositiveCounts);
    assert!(matches!(agrees_with_r("local_trend").prior.unwrap().trend, Trend::Local(_)));
}

/// R simulates the prior's variance here, and its own answer moves by 0.03 with its seed.
#[test]
fn few_samples() {
    let case = Case::named("few_samples");
    let fit = case.fit();
    assert_close("own dispersion", &fit.own_dispersion, &case.own, 1e-4);
    assert!((fit.prior.unwrap().variance - case.prior_variance).abs() < 0.03);
    assert_close("standard error", &fit.tests[0].standard_error, &case.tests[0].error, 0.015);
}

#[test]
fn a_variable_may_have_any_origin_and_unit() {
    let case = Case::named("covariates");
    let want: Values = case.tests[1].stat.clone();
    for (origin, unit) in [(2e7, 1.0), (0.0, 1e-7), (0.0, 1e6)] {
        let mut designs = case.designs();
        designs[1].x.col_as_slice_mut(1).iter_mut().for_each(|age| *age = origin + unit * *age);
        let test = &run(&case.counts, &designs[1..]).tests[0];
        assert_close("statistic", &test.stat, &want, 0.01);
    }
}

#[test]
fn a_gene_s_results_do_not_depend_on_the_order_or_the_threads() {
    let case = Case::named("filtering");
    let tripled: Vec<Vec<u32>> = case.counts.iter().map(|counts| counts.repeat(3)).collect();
    let on = |threads: usize| {
        let stat = on_threads(threads, || run(&tripled, &case.designs())).tests.remove(0).stat;
        stat.into_iter().map(f64::to_bits).collect::<Vec<_>>()
    };
    let one = on(1);
    assert_eq!(one, on(3));
    assert_eq!(one[..500], one[1000..]);
}

#[test]
fn degenerate_counts_get_a_p_value_or_a_status() {
    for seed in 0..300 {
        let random = &mut stream(seed, &[]);
        let (n, genes) = (random.random_range(3..18), random.random_range(0..6));
        let choices = [0, 0, 1, 5, 5, 1000, u32::MAX];
        let choices = &choices[..random.random_range(1..=choices.len())];
        let mut count = || choices[random.random_range(0..choices.len())];
        let counts: Vec<Vec<u32>> = (0..n).map(|_| (0..genes).map(|_| count()).collect()).collect();
        let tested: Vec<f64> =
            (0..n).map(|sample| f64::from(sample % (2 + seed as u32 % 3))).collect();
        let test = &run(&counts, &[Design::simple(&[], &tested)]).tests[0];
        for (status, p) in test.status.iter().zip(&test.pvalue) {
            assert_eq!(*status == Status::Ok, (0.0..=1.0).contains(p), "seed {seed}: {counts:?}");
        }
    }
}
