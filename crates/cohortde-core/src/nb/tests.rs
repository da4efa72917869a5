use rand::RngExt;
use rand_distr::{Gamma, LogNormal, Poisson};
use serde::Deserialize;

use super::*;
use crate::cells::Block;
use crate::random::stream;

const TYPICAL: Adjustment = Adjustment { covariates: &[], typical: &[], depth: 3000.0 };

#[derive(Deserialize)]
struct Sample {
    depths: Vec<f64>,
    covariates: Vec<Vec<f64>>,
    genes: Vec<Gene>,
}

/// Each fit is its mean in the typical cell and its α; `inflated` is a log-likelihood.
#[derive(Default, Deserialize)]
struct Gene {
    counts: Vec<f32>,
    free: Option<[f32; 2]>,
    proportional: Option<[f32; 2]>,
    adjusted: Option<[f32; 2]>,
    inflated: Option<f64>,
}

impl Sample {
    fn of(depths: &[f64], genes: &[&[f32]]) -> Self {
        let genes = genes.iter().map(|counts| Gene { counts: counts.to_vec(), ..Gene::default() });
        Self { depths: depths.to_vec(), covariates: Vec::new(), genes: genes.collect() }
    }

    /// Genes from rare to abundant and from Poisson to very overdispersed.
    fn random(seed: u64, cells: usize, spread: f64) -> Self {
        let generator = &mut stream(seed, &[]);
        let depth = LogNormal::new(8.0, spread).unwrap();
        let depths: Vec<f64> = (0..cells).map(|_| generator.sample(depth)).collect();
        let mut gene = || {
            let level = generator.random_range(-3.0..7.0_f64).exp() / 3000.0;
            let theta = generator.random_range(-2.0..6.0_f64).exp();
            let count = |depth: &f64| {
                let mean = generator.sample(Gamma::new(theta, level * depth / theta).unwrap());
                generator.sample(Poisson::new(mean + 1e-12).unwrap()) as f32
            };
            Gene { counts: depths.iter().map(count).collect(), ..Gene::default() }
        };
        Self { genes: (0..60).map(|_| gene()).collect(), covariates: Vec::new(), depths }
    }

    fn with<T>(&self, fit: impl FnOnce(Patch) -> T) -> T {
        let by_gene = Block::from_dense(self.genes.iter().map(|gene| &gene.counts));
        let counts = &by_gene.transposed(self.depths.len());
        fit(Patch { counts, genes: self.genes.len(), depths: &self.depths })
    }

    /// The log-likelihood by its definition, cell by cell.
    fn log_likelihood(&self, gene: usize, at: impl Fn(f64) -> [f64; 3]) -> f64 {
        let term = |(&y, &depth): (&f32, &f64)| {
            let (y, [mean, alpha, inflation]) = (f64::from(y), at(depth));
            let alpha = alpha.max(1e-12);
            let rising: f64 = (0..y as u32).map(|j| (f64::from(j) * alpha).ln_1p()).sum();
            let log = rising - libm::lgamma(y + 1.0) + y * mean.ln()
                - (y + 1.0 / alpha) * (alpha * mean).ln_1p();
            match y {
                0.0 if inflation > 0.0 => (inflation + (1.0 - inflation) * log.exp()).ln(),
                _ => log + (-inflation).ln_1p(),
            }
        };
        self.genes[gene].counts.iter().zip(&self.depths).map(term).sum()
    }

    /// The slow twin: the likeliest intercept, slope and α, by a pattern search over the cells.
    fn search(&self, gene: usize, mut best: [f64; 3]) -> f64 {
        let value = |[level, slope, alpha]: [f64; 3]| {
            self.log_likelihood(gene, |depth| {
                [level.exp() * (depth / 3000.0).powf(slope), alpha, 0.0]
            })
        };
        let (mut most, mut step) = (value(best), 0.25);
        while step > 1e-4 {
            let moves = (0..3).flat_map(|k| [(k, step), (k, -step)]).map(|(k, step)| {
                let mut moved = best;
                moved[k] += if k == 2 { step * (best[2].abs() + 1e-3) } else { step };
                (value(moved), moved)
            });
            match moves.into_iter().find(|moved| moved.0 > most + 1e-9) {
                Some(better) => (most, best) = better,
                None => step /= 4.0,
            }
        }
        most
    }
}

fn samples_from_r() -> Vec<Sample> {
    serde_json::from_str(include_str!("../../tests/fixtures/nb.json")).unwrap()
}

#[test]
fn fits_match_glm_nb() {
    let mut compared = 0;
    for sample in samples_from_r() {
        let fits = sample.with(estimate);
        let adjustment =
            Adjustment { covariates: &sample.covariates, typical: &[0.1, 0.0], ..TYPICAL };
        let with_covariates = sample.with(|patch| adjusted(patch, &adjustment, Family::Plain));
        for ((gene, fit), adjusted) in sample.genes.iter().zip(fits).zip(with_covariates) {
            let free = fit.at(TYPICAL.depth);
            let all = [
                (gene.free, [free.mean, free.dispersion]),
                (gene.proportional, [fit.rate * 3000.0, fit.rate_dispersion]),
                (gene.adjusted, [adjusted.mean, adjusted.dispersion]),
            ];
            // Where R's mean is all but 0, a level of the batch has no counts, and so no maximum.
            for (want, got) in
                all.iter().filter_map(|(want, got)| Some((want.filter(|w| w[0] > 1e-4)?, got)))
            {
                assert!((got[0] / want[0] - 1.0).abs() < 5e-4, "{got:?} against {want:?}");
                assert!(
                    (got[1] - want[1]).abs() < 1e-3 * want[1] + 1e-4 / want[0],
                    "{got:?} against {want:?}"
                );
                compared += 1;
            }
        }
    }
    assert!(compared > 100, "{compared}");
}

#[test]
fn zero_inflated_fits_are_at_least_as_likely_as_zeroinfl() {
    let mut compared = 0;
    for sample in samples_from_r() {
        let at = |depth| {
            sample.with(|patch| {
                adjusted(patch, &Adjustment { depth, ..TYPICAL }, Family::ZeroInflated)
            })
        };
        for (gene, (low, high)) in at(2500.0).into_iter().zip(at(3500.0)).enumerate() {
            let Some(want) = sample.genes[gene].inflated else {
                assert_eq!(low.inflation, 0.0);
                continue;
            };
            let slope = f64::from(high.mean / low.mean).ln() / 1.4_f64.ln();
            let got = sample.log_likelihood(gene, |depth| {
                [
                    f64::from(low.mean) * (depth / 2500.0).powf(slope),
                    low.dispersion.into(),
                    low.inflation.into(),
                ]
            });
            assert!(got > want - 1e-4, "gene {gene}: {got} against {want}");
            compared += 1;
        }
    }
    assert!(compared > 40, "{compared}");
}

#[test]
fn no_search_over_the_cells_finds_a_likelier_fit() {
    let mut compared = 0;
    for (seed, cells, spread) in [(1, 9, 0.5), (2, 40, 1.0), (3, 120, 0.7)] {
        let sample = Sample::random(seed, cells, spread);
        for (gene, fit) in sample.with(estimate).into_iter().enumerate() {
            if fit.slope == 1.0 || !(1.0..500.0).contains(&fit.most) {
                continue;
            }
            let [intercept, slope, alpha] =
                [fit.intercept, fit.slope, fit.dispersion].map(f64::from);
            let got = sample
                .log_likelihood(gene, |depth| [intercept.exp() * depth.powf(slope), alpha, 0.0]);
            let level = intercept + slope * 3000.0_f64.ln();
            assert!(
                got > sample.search(gene, [level, slope, alpha + 0.01]) - 1e-3,
                "{seed} {gene}"
            );
            compared += 1;
        }
    }
    assert!(compared > 20, "{compared}");
}

#[test]
fn nodes_stand_in_for_the_cells() {
    let sample = Sample::random(4, 400, 0.8);
    // A constant covariate changes no model, but keeps the cells apart.
    let on_cells = Adjustment { covariates: &[vec![1.0; 400]], typical: &[0.0], ..TYPICAL };
    for (family, tolerance) in [(Family::Plain, 1e-3), (Family::ZeroInflated, 2e-2)] {
        let fit = |adjustment| sample.with(|patch| adjusted(patch, adjustment, family));
        for (nodes, cells) in fit(&TYPICAL).into_iter().zip(fit(&on_cells)) {
            let moments = |of: Distribution| {
                let mean = of.mean * (1.0 - of.inflation);
                [mean, 1.0 + of.mean * (of.dispersion + of.inflation)]
            };
            for (a, b) in moments(nodes).into_iter().zip(moments(cells)) {
                assert!((a / b - 1.0).abs() < tolerance, "{nodes:?} against {cells:?}");
            }
        }
    }
}

#[test]
fn a_fit_does_not_depend_on_the_other_genes() {
    let mut sample = Sample::random(5, 50, 0.6);
    let all = sample.with(estimate);
    sample.genes = sample.genes.into_iter().rev().step_by(3).collect();
    assert!(sample.with(estimate).iter().eq(all.iter().rev().step_by(3)));
}

#[test]
fn degenerate_samples_get_counts_proportional_to_depth() {
    let depths = [1000.0, 1010.0, 1020.0, 1030.0, 1030.0];
    let genes: [&[f32]; 5] = [
        &[0.0; 5],
        &[0.0, 0.0, 3.0, 0.0, 0.0],
        // Only the deepest cells have counts, so the slope grows without end.
        &[0.0, 0.0, 0.0, 2.0, 1.0],
        // These slopes exist, but lead far above and far below the counts.
        &[1.0, 2.0, 3.0, 5.0, 6.0],
        &[60.0, 50.0, 40.0, 30.0, 20.0],
    ];
    let sample = Sample::of(&depths, &genes);
    let inflated = sample.with(|patch| adjusted(patch, &TYPICAL, Family::ZeroInflated));
    for ((counts, fit), inflated) in genes.iter().zip(sample.with(estimate)).zip(inflated) {
        let want = counts.iter().sum::<f32>() * 3000.0 / 5090.0;
        for got in [fit.at(3000.0).mean, inflated.mean * (1.0 - inflated.inflation)] {
            assert!((got - want).abs() <= 0.03 * want, "{counts:?}: {got} against {want}");
        }
    }
    let slopes: Vec<f32> = sample.with(estimate).iter().map(|fit| fit.slope).collect();
    assert!(slopes[1..3] == [1.0; 2] && slopes[3] > 20.0 && slopes[4] < -20.0, "{slopes:?}");
}

#[test]
fn one_cell_one_depth_and_huge_counts_are_fitted() {
    let one = Sample::of(&[1500.0], &[&[4.0]]).with(estimate)[0].at(3000.0);
    assert!((one.mean - 8.0).abs() < 1e-4 && one.dispersion == 0.0, "{one:?}");
    let counts: Vec<f32> = (0..40).map(|cell| [2e6, 6e6][cell % 2]).collect();
    let huge = Sample::of(&[3000.0; 40], &[&counts]).with(estimate)[0].at(3000.0);
    // At these counts the fit is a gamma distribution's, whose shape is 3.634 here.
    assert!(
        (huge.mean / 4e6 - 1.0).abs() < 1e-4 && (huge.dispersion * 3.634 - 1.0).abs() < 1e-3,
        "{huge:?}"
    );
}
