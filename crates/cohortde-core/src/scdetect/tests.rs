use super::*;
use crate::deseq2;
use crate::design::Donors;
use crate::linalg::{Span, dot};
use crate::monitor::Silent;
use crate::simulate::{Change, Options, Simulation};
use crate::summary::Wanted;
use crate::testing::slices;

fn simulated(options: Options) -> (Simulation, Vec<Vec<Vec<u32>>>) {
    let simulation = Simulation::new(&Options { cells: Some(300), ..options }).unwrap();
    let counts = |cell_type: usize| {
        let summaries = simulation.summaries(cell_type, Wanted::default()).unwrap();
        summaries.into_iter().map(|summary| summary.counts).collect()
    };
    let counts = (0..simulation.cell_types().len()).map(counts).collect();
    (simulation, counts)
}

#[test]
fn evidence_matches_two_plain_regressions() {
    for paired in [false, true] {
        let (simulation, mut counts) =
            simulated(Options { donors: Some(5), genes: Some(70), paired, ..Options::default() });
        counts[0].iter_mut().for_each(|sample| sample[3] = 0);
        let (samples, design) = (slices(&counts[0]), simulation.design());
        assert_eq!(matches!(design.donors, Donors::Within(_)), paired);
        let (without, with) = (
            Span::of_columns(&design.with_donors(&design.nuisance())),
            Span::of_columns(&design.with_donors(&design.x)),
        );
        for (gene, got) in evidence::log_ratios(&samples, &design).into_iter().enumerate() {
            let share = |s: &&[u32]| f64::from(s[gene]) / f64::from(s.iter().sum::<u32>());
            let y: Vec<f64> = samples.iter().map(|s| (1e5 * share(s)).ln_1p()).collect();
            let rss = |span: &Span| dot(&span.residual(&y), &span.residual(&y));
            let half = if paired { 3.0 } else { 5.0 };
            let want =
                if rss(&with) == 0.0 { 0.0 } else { half * (rss(&without) / rss(&with)).ln() };
            assert!((got - want).abs() < 1e-9, "{got} against {want}");
        }
    }
}

#[test]
fn the_prior_counts_genes_below_each_node() {
    let design = Design::simple(&[], &[0.0, 1.0]);
    let test = |pvalue: [f64; 5]| Test { pvalue: pvalue.to_vec(), ..Test::default() };
    let nan = f64::NAN;
    let tests = [test([0.001, 0.001, 0.5, 0.5, nan]), test([0.5, 0.001, 0.001, nan, nan])];
    let leaf = |first_round| Some(Leaf { samples: Vec::new(), design: &design, first_round });
    let tree = Tree::from_newick("((A,B),C);", &["A", "B", "C"]).unwrap();
    let prior = prior(&tree, &[leaf(&tests[0]), leaf(&tests[1]), None], 5);
    assert_eq!(prior, [2.0 / 3.0, 2.0 / 3.0, 1.0 / 3.0, 1.0, 3.0 / 4.0]);
}

#[test]
fn shared_changes_are_found_and_a_missing_leaf_says_nothing() {
    let options = Options { genes: Some(600), changed: Some(0.2), ..Options::default() };
    let (simulation, mut counts) = simulated(options);
    counts[1].iter_mut().for_each(|sample| sample[0] = 0);
    let design = simulation.design();
    let fit = |counts: &Vec<Vec<u32>>| deseq2::fit(&slices(counts), &[&design], &Silent).unwrap();
    let fits: Vec<_> = counts.iter().map(fit).collect();
    let leaf = |k: usize| Leaf {
        samples: slices(&counts[k]),
        design: &design,
        first_round: &fits[k].tests[0],
    };
    let mut leaves: Vec<_> = (0..counts.len()).map(|k| Some(leaf(k))).collect();
    let all = share(&leaves, &Choice::Single, &Silent).unwrap();
    assert!(all.posterior[1][0].is_nan() && all.posterior[0][0] > 0.0);
    let called =
        |k: usize| (0..600).filter(|&gene| all.posterior[k][gene] > 0.95).collect::<Vec<_>>();
    let hits = called(1)
        .iter()
        .filter(|&&gene| matches!(simulation.change(1, gene), Change::Mean(_)))
        .count();
    assert!(hits > 20 && hits as f64 > 0.75 * called(1).len() as f64, "{hits} of {:?}", called(1));

    leaves.push(None);
    let padded = share(&leaves, &Choice::Single, &Silent).unwrap();
    assert!(padded.posterior[6].is_empty());
    let same = |(a, b): (&f64, &f64)| a.is_nan() && b.is_nan() || (a - b).abs() < 1e-12;
    assert!(all.posterior.iter().flatten().zip(padded.posterior.iter().flatten()).all(same));
}
