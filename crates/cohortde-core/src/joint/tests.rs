use rand::RngExt;
use rand_distr::StandardNormal;

use super::*;
use crate::monitor::Silent;
use crate::simulate::{self, Simulation};
use crate::summary::Wanted;
use crate::testing::on_threads;
use crate::tree::DEFAULT_CUTOFF;

struct Study {
    simulation: Simulation,
    summaries: Vec<Vec<Summary>>,
    design: Design,
}

impl Study {
    fn new(options: simulate::Options) -> Self {
        let simulation = Simulation::new(&options).unwrap();
        let wanted = Wanted { spread: true, ..Wanted::default() };
        let summaries = (0..6).map(|at| simulation.summaries(at, wanted).unwrap()).collect();
        Self { summaries, design: simulation.design(), simulation }
    }

    fn small(genes: usize, changed: f64, seed: u64) -> simulate::Options {
        let (genes, changed) = (Some(genes), Some(changed));
        simulate::Options { genes, changed, seed, cells: Some(400), ..Default::default() }
    }

    /// Tests the cell types for which `is_present` holds.
    fn test(&self, is_present: impl Fn(usize) -> bool) -> Joint {
        let leaf = |at: usize| CellType {
            rows: self.summaries[at].iter().collect(),
            design: &self.design,
        };
        let leaves: Vec<_> = (0..6).map(|at| is_present(at).then(|| leaf(at))).collect();
        test(&leaves, &Options { tree: Choice::Learn(DEFAULT_CUTOFF), seed: 1 }, &Silent).unwrap()
    }

    /// Whether each row truly changes, among those that `is_chosen` picks.
    fn truth(&self, joint: &Joint, is_chosen: impl Fn(&Results, usize) -> bool) -> Vec<bool> {
        let rows = (0..6).flat_map(|at| (0..self.simulation.genes()).map(move |gene| (at, gene)));
        rows.filter(|&(at, gene)| is_chosen(&joint.cell_types[at], gene))
            .map(|(at, gene)| self.simulation.change(at, gene) != simulate::Change::None)
            .collect()
    }
}

fn share(truth: &[bool]) -> f64 {
    truth.iter().filter(|&&changed| changed).count() as f64 / truth.len() as f64
}

#[test]
fn calls_and_posteriors_are_calibrated_and_sharing_finds_more() {
    for paired in [false, true] {
        let study = Study::new(simulate::Options { paired, ..Study::small(2000, 0.2, 1) });
        let joint = study.test(|_| true);
        let called = study.truth(&joint, |of, gene| of.shared.qvalue[gene] < 0.05);
        let alone = study.truth(&joint, |of, gene| of.mean.padj[gene] < 0.05);
        assert!((0.92..0.99).contains(&share(&called)), "{}", share(&called));
        assert!(called.len() * 2 > alone.len() * 3, "{} against {}", called.len(), alone.len());
        let likely =
            study.truth(&joint, |of, gene| (0.7..0.9).contains(&of.shared.posterior[gene]));
        assert!((0.7..0.92).contains(&share(&likely)), "{}", share(&likely));
    }
}

#[test]
fn noise_in_common_is_not_taken_for_a_shared_effect() {
    for donors in [3, 12] {
        let study =
            Study::new(simulate::Options { donors: Some(donors), ..Study::small(1000, 0.0, 2) });
        let joint = study.test(|_| true);
        assert!(joint.noise[0].correlation.errors[2][3] > 0.1);
        assert!(study.truth(&joint, |of, gene| of.shared.qvalue[gene] < 0.05).len() <= 3);
    }
}

#[test]
fn results_do_not_depend_on_the_threads() {
    let study = Study::new(Study::small(700, 0.2, 3));
    let [one, three] =
        [1, 3].map(|threads| format!("{:?}", on_threads(threads, || study.test(|_| true))));
    assert!(one == three);
}

#[test]
fn any_number_of_genes_and_cell_types_gives_probabilities() {
    for (genes, types) in [(1, 6), (2, 1), (17, 2), (100, 1), (100, 3)] {
        let joint = Study::new(Study::small(genes, 0.3, 4)).test(|at| at < types);
        assert_eq!(joint.cell_types.len(), types);
        for Results { mean, shared, .. } in &joint.cell_types {
            for gene in 0..genes {
                let is_tested = mean.status[gene] == Status::Ok;
                for values in [&shared.posterior, &shared.qvalue, &shared.lfsr, &mean.pvalue] {
                    assert_eq!(
                        (0.0..=1.0).contains(&values[gene]),
                        is_tested,
                        "{genes} by {types}"
                    );
                }
                assert_eq!(shared.standard_deviation[gene].is_finite(), is_tested);
            }
        }
    }
}

#[test]
fn a_hidden_batch_that_leans_toward_the_cases_is_not_called() {
    let mut study = Study::new(Study::small(1000, 0.0, 5));
    for summaries in &mut study.summaries {
        // Eight of the twelve cases and four of the controls.
        let in_batch = |sample: usize| sample.is_multiple_of(3) != (sample >= 12);
        for (_, summary) in summaries.iter_mut().enumerate().filter(|(at, _)| in_batch(*at)) {
            for gene in (0..1000).step_by(5) {
                summary.counts[gene] *= 3;
            }
        }
    }
    let joint = study.test(|_| true);
    let factor = joint.noise[0].hidden_factors[2][0];
    assert!((1.0..2.5).contains(&factor.t.abs()) && !factor.is_signal, "{factor:?}");
    assert!(study.truth(&joint, |of, gene| of.shared.qvalue[gene] < 0.05).len() <= 3);
}

#[test]
fn calibration_leaves_true_odds_and_halves_doubled_ones() {
    let random = &mut stream(6, &[]);
    // The log odds of a shift by 3 that a fifth of the genes have.
    let mut draw = |changed: f64| -> Vec<f64> {
        let mut z = |_| {
            3.0 * f64::from(random.random_bool(changed)) + random.sample::<f64, _>(StandardNormal)
        };
        (0..20_000).map(|gene| 3.0 * z(gene) - 4.5 + 0.25_f64.ln()).collect()
    };
    let (observed, relabelled) = (draw(0.2), draw(0.0));
    assert!(Calibration::fit(&observed, &relabelled).apply(3.0) > 2.6);
    let doubled = |odds: &[f64]| odds.iter().map(|odds| odds + odds.max(0.0)).collect::<Vec<_>>();
    let calibration = Calibration::fit(&doubled(&observed), &doubled(&relabelled));
    assert!((calibration.apply(6.0) - 3.0).abs() < 0.5, "{calibration:?}");
}
