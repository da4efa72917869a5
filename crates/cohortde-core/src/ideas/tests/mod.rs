mod levels;
mod references;

use rand::RngExt;
use rand_distr::StandardNormal;

use super::*;
use crate::design::Design;
use crate::linalg::{Mat, from_columns};
use crate::monitor::Silent;
use crate::nb::Distribution;
use crate::random::stream;
use crate::testing::on_threads;

const PLAIN: Options = Options { statistic: Statistic::Permanova, permutations: 9999, seed: 1 };

fn run(of: &Distributions, design: &Design, options: Options, distance: Distance) -> Comparison {
    let hypotheses = &[Hypothesis::new(design, &options).unwrap()];
    compare(of, &Request { distance, hypotheses, keep_distances: true }, &Silent).unwrap()
}

fn p_values(of: &Distributions, design: &Design, options: Options) -> Vec<f64> {
    let comparison = run(of, design, options, Distance::Wasserstein);
    comparison.outcomes[0].iter().map(|outcome| outcome.p_value).collect()
}

/// Genes whose log mean in a sample is its donor's noise, its own, and `shift(gene, sample)`.
fn simulate(genes: usize, donors: &[usize], shift: impl Fn(usize, usize) -> f64) -> Distributions {
    let normal =
        |path: [usize; 3]| -> f64 { stream(7, &path.map(|k| k as u64)).sample(StandardNormal) };
    let fit = |gene: usize, sample: usize| {
        let noise = 0.3 * normal([0, gene, donors[sample]]) + 0.15 * normal([1, gene, sample]);
        Distribution {
            mean: ((gene % 3) as f64 * 0.7 + noise + shift(gene, sample)).exp() as f32,
            dispersion: (0.3 * normal([2, gene, sample]) - 1.0).exp() as f32,
            inflation: 0.0,
        }
    };
    let sample = |sample| (0..genes).map(|gene| fit(gene, sample)).collect();
    Distributions::Fitted((0..donors.len()).map(sample).collect())
}

fn independent(samples: usize) -> Vec<usize> {
    (0..samples).collect()
}

fn alternating(samples: usize) -> Vec<f64> {
    (0..samples).map(|sample| (sample % 2) as f64).collect()
}

/// The overall test of a factor whose levels take turns.
fn three_levels(covariate: &[f64]) -> Design {
    let is =
        |level: usize| (0..covariate.len()).map(|k| f64::from(k % 3 == level)).collect::<Vec<_>>();
    let contrast = from_columns(2, &[vec![0.0; 2], vec![0.0; 2], vec![1.0, 0.0], vec![0.0, 1.0]]);
    Design { contrast, sides: None, ..Design::simple(&[covariate.to_vec(), is(1)], &is(2)) }
}

/// Σ uᵀGu over some vectors, with G from every eigenvalue.
fn slow_forms(distances: &[f32], n: usize) -> impl Fn(&[f64]) -> f64 + use<> {
    let mut squares = Mat::<f64>::zeros(n, n);
    for ((a, b), &distance) in pairs(n).zip(distances) {
        let entry = -0.5 * f64::from(distance).powi(2);
        (squares[(a, b)], squares[(b, a)]) = (entry, entry);
    }
    let means: Vec<f64> =
        (0..n).map(|k| squares.col_as_slice(k).iter().sum::<f64>() / n as f64).collect();
    let mean = means.iter().sum::<f64>() / n as f64;
    let mut batch = eigen::Batch::new(n);
    batch.push(|a, b| (squares[(a, b)] - means[a] - means[b] + mean) as f32);
    let eigen = batch.solve();
    let pair = |&(value, row): &(f32, usize)| {
        (f64::from(value), eigen.vector(0, row).map(f64::from).collect())
    };
    let parts: Vec<(f64, Vec<f64>)> = eigen.positive(0).iter().map(pair).collect();
    move |vectors| {
        let form = |u| {
            parts.iter().map(move |(value, vector)| value * crate::linalg::dot(vector, u).powi(2))
        };
        vectors.chunks(n).flat_map(form).sum()
    }
}

/// Each gene's p-value over the first round, with every eigenvalue and no shortcuts.
fn slow_p_values(distances: &[f32], design: &Design) -> Vec<f64> {
    let null = null::Null::new(design, None, &PLAIN);
    let draws: Vec<Vec<f64>> = null.random(0).collect();
    let p_value = |distances| {
        let form = slow_forms(distances, design.len());
        let observed = form(&null.observed);
        (1 + draws.iter().filter(|draw| form(draw) >= observed).count()) as f64 / 1000.0
    };
    distances.chunks(pairs(design.len()).count()).map(p_value).collect()
}

#[test]
fn counting_matches_a_plain_loop_and_large_cohorts_match_the_full_kernel() {
    for (n, genes, tolerance) in [(21, 20, 0.0015), (EXACT_SAMPLES + 20, 3, 0.0065)] {
        let age: Vec<f64> = (0..n).map(|k| (k * k % 17) as f64).collect();
        let data = simulate(genes, &independent(n), |gene, k| 0.04 * (gene % 4 * (k % 2)) as f64);
        let designs =
            [Design::simple(std::slice::from_ref(&age), &alternating(n)), three_levels(&age)];
        for (design, distance) in
            designs.iter().zip([Distance::Wasserstein, Distance::JensenShannon])
        {
            let got = run(&data, design, Options { permutations: 999, ..PLAIN }, distance);
            for (got, want) in got.outcomes[0].iter().zip(slow_p_values(&got.distances, design)) {
                assert!((got.p_value - want).abs() < tolerance, "{n}: {got:?} against {want}");
            }
        }
    }
}

#[test]
fn null_genes_stop_early_and_others_go_on() {
    let design = Design::simple(&[], &alternating(30));
    let data =
        simulate(40, &independent(30), |gene, k| f64::from(gene == 0) * 2.0 * (k % 2) as f64);
    let short = p_values(&data, &design, Options { permutations: 999, ..PLAIN });
    let long = p_values(&data, &design, Options { permutations: 25_499, ..PLAIN });
    assert_eq!((short[0], long[0]), (1e-3, 1.0 / 25_500.0));
    let (null, rest): (Vec<_>, Vec<_>) = short.iter().zip(&long).partition(|p| *p.0 > 0.5);
    assert!(null.len() > 10 && null.iter().all(|(short, long)| short == long));
    // More draws move a p-value by at most four standard errors, and by chance not at all.
    assert!(rest.iter().all(|(short, long)| (*short - *long).abs() < 0.064));
    assert!(rest.iter().filter(|(short, long)| short == long).count() <= 2, "{rest:?}");
}

#[test]
fn large_cohorts_reach_below_the_floor_and_agree_above_it() {
    let n = EXACT_SAMPLES + 20;
    // Equal groups, and a small one that makes the tail far from normal.
    for (period, least) in [(2, 0.15), (20, 0.3)] {
        let x: Vec<f64> = (0..n).map(|sample| f64::from(sample % period == 0)).collect();
        let data =
            simulate(48, &independent(n), |gene, k| least * (1.0 + gene as f64 / 15.0) * x[k]);
        let p = |permutations| {
            p_values(&data, &Design::simple(&[], &x), Options { permutations, ..PLAIN })
        };
        let (short, long) = (p(999), p(199_999));
        assert!(short.iter().any(|&p| p < 1e-6));
        let both = short.iter().zip(&long).filter(|p| *p.0 < 1e-3 && *p.1 > 2e-5);
        let ratios: Vec<f64> = both.map(|(short, long)| short / long).collect();
        assert!(
            ratios.len() >= 3 && ratios.iter().all(|ratio| (0.3..10.0).contains(ratio)),
            "{ratios:?}"
        );
    }
}

#[test]
fn few_relabellings_are_all_used_and_ties_count() {
    let smallest = |x: &[f64]| {
        let design = Design::simple(&[], x);
        let hypothesis = Hypothesis::new(&design, &PLAIN).unwrap();
        let data = simulate(1, &independent(x.len()), |_, sample| 3.0 * x[sample]);
        assert_eq!(p_values(&data, &design, PLAIN), [hypothesis.smallest_p_value()]);
        (hypothesis.reference(), hypothesis.smallest_p_value())
    };
    assert_eq!(smallest(&alternating(8)), (Reference::Listed(70), 2.0 / 70.0));
    assert_eq!(smallest(&alternating(7)), (Reference::Listed(35), 1.0 / 35.0));
    assert_eq!(smallest(&alternating(14)), (Reference::Listed(3432), 2.0 / 3432.0));

    // With one sample apart from the rest, or none, every relabelling of equal groups is a tie.
    let poisson = |mean| Distribution { mean, ..Distribution::default() };
    let sample = |k| vec![poisson(0.0), poisson(2.0), poisson(if k == 3 { 5.0 } else { 0.0 })];
    let data = Distributions::Fitted((0..20).map(sample).collect());
    assert_eq!(p_values(&data, &Design::simple(&[], &alternating(20)), PLAIN), [1.0; 3]);
}

#[test]
fn explicit_masses_are_padded_with_zeros() {
    let masses = |masses: &[f32]| {
        let mut all = Masses::default();
        all.push(masses);
        all
    };
    let all: [&[f32]; 4] = [&[1.0], &[0.0, 0.0, 2.0], &[0.5, 0.5], &[1.0]];
    let (data, design) =
        (Distributions::Masses(all.map(masses).into()), Design::simple(&[], &alternating(4)));
    assert_eq!(
        run(&data, &design, PLAIN, Distance::Wasserstein).distances,
        [2.0, 0.5, 1.5, 0.0, 2.0, 0.5]
    );
    let divergences = run(&data, &design, PLAIN, Distance::JensenShannon).distances;
    assert!((divergences[0] - 2.0_f32.ln()).abs() < 1e-6 && divergences[3] == 0.0);
}

#[test]
fn results_do_not_depend_on_threads_or_on_other_genes() {
    let design = Design::simple(&[], &alternating(20));
    let on = |threads: usize, genes: usize| {
        let data = simulate(genes, &independent(20), |gene, k| 0.1 * (gene % 5 * (k % 2)) as f64);
        on_threads(threads, || run(&data, &design, PLAIN, Distance::JensenShannon))
            .outcomes
            .remove(0)
    };
    assert_eq!(on(1, 100)[..37], on(3, 37));
}
