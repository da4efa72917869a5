//! Against R: the definitions, vegan and CompQuadForm.

use serde::Deserialize;

use super::*;
use crate::cells::{Block, Patch};
use crate::ideas::mixture::{Term, exceeds};
use crate::nb::Adjustment;

#[derive(Deserialize)]
struct Fixture {
    x: Vec<f64>,
    age: Vec<f64>,
    depths: Vec<Vec<f64>>,
    fitted: Vec<Gene>,
    kde: Vec<Gene>,
}

#[derive(Deserialize)]
struct Gene {
    #[serde(default)]
    fits: Vec<[f32; 3]>,
    #[serde(default)]
    counts: Vec<Vec<f32>>,
    wasserstein: Results,
    jsd: Results,
}

#[derive(Deserialize)]
struct Results {
    distances: Vec<f64>,
    p: f64,
    adjusted: f64,
    overall: f64,
    kernel: f64,
}

impl Fixture {
    fn read() -> Self {
        serde_json::from_str(include_str!("../../../tests/fixtures/ideas.json")).unwrap()
    }

    fn check(&self, data: &Distributions, (distance, want): (Distance, &Results), tolerance: f64) {
        let close = |got: f64, want: f64| {
            assert!((got / want - 1.0).abs() < tolerance, "{distance:?}: {got} against {want}");
        };
        let plain = run(data, &Design::simple(&[], &self.x), PLAIN, distance);
        assert_eq!(plain.distances.len(), want.distances.len());
        plain
            .distances
            .iter()
            .zip(&want.distances)
            .for_each(|(&got, &want)| close(got.into(), want));
        let p_value = plain.outcomes[0][0].p_value;
        assert!((p_value - want.p).abs() < 2.0 * tolerance, "{p_value} against {}", want.p);

        let stat = |design: &Design, statistic| {
            run(data, design, Options { statistic, permutations: 9, seed: 1 }, distance).outcomes[0]
                [0]
            .stat
        };
        let adjusted = Design::simple(std::slice::from_ref(&self.age), &self.x);
        close(stat(&adjusted, Statistic::Permanova), want.adjusted);
        close(stat(&three_levels(&self.age), Statistic::Permanova), want.overall);
        close(stat(&adjusted, Statistic::Kernel), want.kernel);
    }
}

#[test]
fn fitted_distributions_match_r() {
    let fixture = Fixture::read();
    for gene in &fixture.fitted {
        let fit = |&[mean, dispersion, inflation]: &[f32; 3]| {
            vec![Distribution { mean, dispersion, inflation }]
        };
        let data = Distributions::Fitted(gene.fits.iter().map(fit).collect());
        // Large counts share bins.
        let tolerance = if gene.fits[0][0] > 1000.0 { 1e-3 } else { 5e-5 };
        fixture.check(&data, (Distance::Wasserstein, &gene.wasserstein), tolerance);
        fixture.check(&data, (Distance::JensenShannon, &gene.jsd), tolerance);
    }
}

#[test]
fn adjusted_log_counts_match_r() {
    let fixture = Fixture::read();
    for gene in &fixture.kde {
        let values = |(counts, depths): (&Vec<f32>, &Vec<f64>)| {
            let counts = &Block::from_dense(counts.chunks(1));
            let adjustment = Adjustment { covariates: &[], typical: &[], depth: 3000.0 };
            Values::adjusted(Patch { counts, genes: 1, depths }, &adjustment)
        };
        let data =
            Distributions::Values(gene.counts.iter().zip(&fixture.depths).map(values).collect());
        fixture.check(&data, (Distance::Wasserstein, &gene.wasserstein), 5e-5);
        fixture.check(&data, (Distance::JensenShannon, &gene.jsd), 3e-3);
    }
}

#[test]
fn mixtures_match_davies() {
    #[derive(Deserialize)]
    struct Case {
        weights: Vec<f64>,
        freedom: Vec<f64>,
        x: f64,
        p: f64,
    }
    let cases: Vec<Case> =
        serde_json::from_str(include_str!("../../../tests/fixtures/mixture.json")).unwrap();
    assert!(cases.iter().filter(|case| case.p < 2e-10).count() >= 2);
    for Case { weights, freedom, x, p } in cases {
        let terms: Vec<Term> = weights
            .into_iter()
            .zip(freedom)
            .map(|(weight, freedom)| Term { weight, freedom })
            .collect();
        // Davies's method has an absolute error, which the fixture holds to 1e-13.
        assert!(
            (exceeds(&terms, x) - p).abs() < 1e-6 * p + 1e-13,
            "{} against {p}",
            exceeds(&terms, x)
        );
    }
    let far = exceeds(&[Term { weight: 2.0, freedom: 3.0 }], 1000.0);
    assert!((far / crate::math::tail::chi_squared(500.0, 3.0) - 1.0).abs() < 1e-6);
}
