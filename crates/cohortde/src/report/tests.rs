use base64::prelude::{BASE64_STANDARD, Engine};

use super::block::Block;
use super::*;
use crate::{Fit, Method, Options, Silent, SimulateOptions, run, simulate};

/// Six cell types of a small simulated cohort.
fn analyse(options: Options) -> crate::Result<Analysis> {
    let folder = tempfile::tempdir().unwrap();
    let (donors, cells, genes) = (Some(5), Some(400), Some(300));
    let size = SimulateOptions { donors, cells, genes, ..SimulateOptions::default() };
    let counts = simulate(&folder.path().join("cohort"), &size, &Silent)?.counts;
    let options = Options {
        sample: vec!["sample".into()],
        cell_type: Some("cell_type".into()),
        test: Some("condition".into()),
        reference: vec!["control".into()],
        method: Method::Deseq2,
        ..options
    };
    run(vec![(&counts).into()], &options, &Silent)
}

#[test]
fn numbers_keep_six_digits_over_the_whole_range() {
    let numbers = [0.0, -1.234_567_89, 3.3e-290, 7.7e200, f64::INFINITY, f64::NAN, -f64::NAN];
    let mut block = Block::with_capacity(0, 0);
    block.numbers(numbers.into_iter());
    let bytes = BASE64_STANDARD.decode(block.finish(&[])).unwrap();
    for (word, want) in bytes.as_chunks().0.iter().zip(numbers) {
        let got = f64::from_bits(u64::from(u32::from_le_bytes(*word)) << 32);
        assert!(got == want || (got / want - 1.0).abs() < 5e-7 || (got.is_nan() && want.is_nan()));
    }
}

#[test]
fn a_tight_budget_keeps_the_strongest_and_the_named_genes() {
    let mut analysis = analyse(Options::default()).unwrap();
    let named = *rank::ranked(&analysis.tests[0]).last().unwrap();
    analysis.options.plot_genes = vec![analysis.cohort.genes[named].clone()];
    let choice = Choice::new(&analysis, Budget { rows: 240, levels: 0 });
    // The rarest cell type has too few cells to be tested, and leaves its share to the others.
    assert_eq!(analysis.cohort.testable(0).count(), 5);
    for (at, ..) in analysis.cohort.testable(0) {
        let tests = &analysis.tests[at];
        let (ranked, (rows, whole)) = (&choice.ranked[at], choice.rows(at, tests));
        assert!(rows.len() < 100 && whole == 36 && rows[..whole] == ranked[..whole]);
        let featured = choice.leading[0].iter().chain([&named]);
        assert!(featured.filter(|gene| ranked.contains(gene)).all(|gene| rows.contains(gene)));
        let plotted = &choice.plotted[tests.cell_type];
        assert!(plotted.len() <= 4 && plotted.contains(&named) && plotted.contains(&ranked[0]));
        let pvalues = tests.numbers("pvalue").unwrap();
        assert!(ranked.is_sorted_by_key(|&gene| (!tests.significant[gene], pvalues[gene])));
    }
}

#[test]
fn an_unknown_gene_is_refused_by_name() {
    let options = Options { plot_genes: vec!["NOSUCH".into()], ..Options::default() };
    let message = analyse(options).unwrap_err().to_string();
    assert!(message.starts_with("--plot-genes: the input has no gene 'NOSUCH'"), "{message}");
}

#[test]
fn labels_cannot_end_a_script_and_threads_change_nothing() {
    let mut analysis = analyse(Options::default()).unwrap();
    let before = analysis.report().matches('<').count();
    analysis.cohort.cell_types[0].name = "</script><b>".into();
    analysis.cohort.genes[0] = "<!--<script>".into();
    let on = |threads| crate::threads::on_threads(Some(threads), || Ok(analysis.report())).unwrap();
    assert_eq!(on(1).matches('<').count(), before);
    assert!(on(1) == on(3));
}

#[test]
fn the_methods_follow_the_options_and_list_what_they_cite() {
    let mut analysis = analyse(Options { fdr: Some(0.07), ..Options::default() }).unwrap();
    let mut check = |method, fit, phrase: &str, authors: &[&str]| {
        (analysis.options.method, analysis.options.fit) = (method, fit);
        let paragraph::Methods { text, references } = paragraph::methods(&analysis);
        assert!(text.contains(phrase), "{text}");
        let first: Vec<_> = references.iter().filter_map(|work| work.split(' ').next()).collect();
        assert_eq!(first, authors);
    };
    check(Method::Deseq2, None, "below 0.07 within", &["Anders", "Benjamini", "Love"]);
    check(Method::Scdetect, None, "above 0.93 were", &["Anders", "Love", "Xu"]);
    check(Method::Joint, None, "rate of 7% within", &["Anders", "Xu"]);
    check(Method::Ideas, Some(Fit::Saver), "SAVER", &["Anderson", "Huang", "Storey", "Zhang"]);
}
