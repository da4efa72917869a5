use rand::RngExt;
use rand_distr::{Gamma, Poisson};
use serde::Deserialize;

use super::lasso::{Lasso, WHOLE};
use super::*;
use crate::denoise::tests::zinb_mass;
use crate::monitor::Silent;

#[derive(Deserialize)]
struct Glmnet {
    counts: Vec<Vec<f32>>,
    sizes: Vec<f64>,
    folds: Vec<u8>,
    penalties: Vec<f32>,
    /// Per penalty, the intercept and then a coefficient for each gene but the first.
    coefficients: Vec<Vec<f64>>,
    path: Vec<f32>,
    deviances: Vec<f64>,
}

fn columns(counts: &[Vec<f32>], depths: &[f64]) -> Columns {
    Columns::new(Patch { counts: &Block::from_dense(counts), genes: counts[0].len(), depths }, 1.0)
}

fn rates(columns: &Columns) -> Vec<f64> {
    columns.counts(0).iter().zip(&columns.sizes).map(|(y, size)| y / size).collect()
}

#[test]
fn the_lasso_and_its_choice_of_penalty_match_glmnet() {
    let glmnet: Glmnet =
        serde_json::from_str(include_str!("../../../tests/fixtures/lasso.json")).unwrap();
    let columns = columns(&glmnet.counts, &glmnet.sizes);
    let (predictors, rates) = (Predictors::new(&columns, &Silent).unwrap(), rates(&columns));
    let start = || Lasso::new(&predictors, 0, &rates, &glmnet.folds);
    for (&penalty, theirs) in glmnet.penalties.iter().zip(&glmnet.coefficients) {
        let mut lasso = start();
        lasso.solve(0..WHOLE + 1, penalty, 1e-3);
        let fit = Regression::new(path::terms(&lasso), rates.iter().sum::<f64>() / 240.0, &columns);
        let mut ours = vec![0.0; theirs.len()];
        ours[0] = fit.intercept;
        fit.terms.iter().for_each(|&(gene, coefficient)| ours[gene] = coefficient.into());
        assert!(ours.iter().zip(theirs).all(|(a, b)| (a - b).abs() < 1e-3), "{ours:?} {theirs:?}");
    }

    let chosen = path::best_penalty(&mut start()).unwrap();
    let nearest = glmnet.path.partition_point(|&penalty| penalty > chosen * 1.05);
    let best = glmnet.deviances.iter().copied().fold(f64::INFINITY, f64::min);
    assert!(glmnet.deviances[nearest] - best < 0.01 * (glmnet.deviances[0] - best));
}

#[test]
fn a_gene_has_at_most_300_predictors_and_an_unrelated_one_has_none() {
    let mut generator = stream(2, &[]);
    let mut cell = || {
        let mut counts: Vec<f32> = (0..400).map(|_| generator.random_range(0..3) as f32).collect();
        counts[0] = counts[2..].iter().sum::<f32>() + 5.0 * counts[2];
        counts
    };
    let counts = Block::from_dense((0..1500).map(|_| cell()));
    let training =
        Training { counts, genes: 400, depths: vec![1.0; 1500], unit_depth: 1.0, seed: 1 };
    let model = train(training, &[0, 1], &Silent).unwrap();
    let terms = |gene: usize| model.genes[gene].as_ref().unwrap().0.terms.len();
    assert!((250..=path::MAX_TERMS).contains(&terms(0)), "{}", terms(0));
    assert_eq!(terms(1), 0);
}

#[test]
fn the_prior_is_the_likeliest_of_the_three_forms() {
    let mut generator = stream(4, &[]);
    for power in 0..3 {
        let mut spread =
            |low: f64| Vec::from_iter((0..1500).map(|_| generator.random_range(low..1.5).exp()));
        let (means, sizes) = (spread(-1.0), spread(0.0));
        let draw = |(mean, size): (&f64, &f64)| {
            let shape = 2.0 * mean.powi(power);
            let rate = generator.sample(Gamma::new(shape, mean / shape).unwrap());
            generator.sample(Poisson::new(rate * size + 1e-12).unwrap())
        };
        let counts: Vec<f64> = means.iter().zip(&sizes).map(draw).collect();
        let likelihood = |Prior { power, factor }| -> f64 {
            let cell = |c: usize| [means[c] * sizes[c], factor * means[c].powi(power), 0.0];
            (0..1500).map(|c| zinb_mass(cell(c).map(|v| v as f32), counts[c] as u64).ln()).sum()
        };
        let prior = Prior::fit(&counts, &sizes, &means);
        assert!(prior.power == power && (prior.factor - 2.0).abs() < 0.4, "{prior:?}");
        for (power, step) in (0..3).flat_map(|power| (-8..16).map(move |step| (power, step))) {
            let other = Prior { power, factor: 1.1_f64.powi(step) };
            assert!(likelihood(other) < likelihood(prior) + 0.02);
        }
    }
}

#[test]
fn the_estimate_is_the_posterior_mean_by_integration() {
    for (power, factor) in [(0, 0.8), (1, 3.0), (2, 1.5)] {
        for (mean, count, size) in [(0.7_f64, 0.0, 0.5), (2.0, 9.0, 1.8), (5.0, 1.0, 1.0)] {
            // The variance is the mean squared, the mean or 1, over the factor.
            let variance = mean.powi(2 - power) / factor;
            let (mut mass, mut moment) = (0.0, 0.0);
            for rate in (-6000..500).map(|step| (f64::from(step) / 100.0).exp()) {
                let prior = rate.powf(mean * mean / variance) * (-rate * mean / variance).exp();
                let density = prior * (rate * size).powf(count) * (-rate * size).exp();
                (mass, moment) = (mass + density, moment + density * rate);
            }
            let estimate = Prior { power, factor }.posterior_mean(mean, count, size);
            assert!((estimate - moment / mass).abs() < 1e-9);
        }
    }
}
