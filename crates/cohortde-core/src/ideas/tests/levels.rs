//! Where nothing differs, each design's p-values are uniform; where something does, they are small.

use super::*;
use crate::design::Donors;
use crate::testing::share_below;

const GENES: usize = 1500;

/// `nuisance` is what each sample adds to its log means, apart from any effect.
fn check(design: &Design, donors: &[usize], statistic: Statistic, nuisance: impl Fn(usize) -> f64) {
    let options = Options { statistic, permutations: 999, seed: 1 };
    let null = p_values(&simulate(GENES, donors, |_, sample| nuisance(sample)), design, options);
    let (small, half) = (share_below(&null, 0.05), share_below(&null, 0.5));
    assert!(
        (0.025..0.072).contains(&small) && (0.43..0.57).contains(&half),
        "{statistic:?}: {small}, {half}"
    );
    let tested = design.tested();
    let changed = simulate(32, donors, |_, sample| nuisance(sample) + tested[(sample, 0)]);
    assert!(share_below(&p_values(&changed, design, options), 0.05) > 0.7, "{statistic:?}");
}

fn ages(n: usize) -> Vec<f64> {
    (0..n).map(|k| (k * k % 13) as f64 / 13.0).collect()
}

#[test]
fn independent_samples() {
    let age = ages(24);
    let numeric: Vec<f64> = (0..24).map(|k| f64::from(k % 5) / 3.0).collect();
    for x in [alternating(24), numeric] {
        for statistic in [Statistic::Permanova, Statistic::Resampled, Statistic::Kernel] {
            let design = Design::simple(std::slice::from_ref(&age), &x);
            check(&design, &independent(24), statistic, |sample| 0.2 * age[sample]);
        }
    }
}

#[test]
fn many_samples_under_the_kernel_test() {
    let age = ages(52);
    let x: Vec<f64> = (0..52).map(|k| f64::from(age[k] + (k % 5) as f64 / 3.0 > 1.3)).collect();
    let design = Design::simple(std::slice::from_ref(&age), &x);
    let options = Options { statistic: Statistic::Kernel, ..PLAIN };
    assert_eq!(Hypothesis::new(&design, &options).unwrap().reference(), Reference::Mixture);
    check(&design, &independent(52), Statistic::Kernel, |sample| 0.5 * age[sample]);
}

#[test]
fn paired_samples() {
    let donors: Vec<usize> = (0..18).map(|sample| sample / 2).collect();
    let design =
        Design { donors: Donors::Within(donors.clone()), ..Design::simple(&[], &alternating(18)) };
    for statistic in [Statistic::Permanova, Statistic::Kernel] {
        check(&design, &donors, statistic, |_| 0.0);
    }
}

#[test]
fn donors_with_one_to_three_samples() {
    let donors: Vec<usize> = (0..14).flat_map(|donor| vec![donor; 1 + donor % 3]).collect();
    let x: Vec<f64> = donors.iter().map(|donor| (donor % 2) as f64).collect();
    let design = Design { donors: Donors::Between(donors.clone()), ..Design::simple(&[], &x) };
    for statistic in [Statistic::Permanova, Statistic::Kernel] {
        check(&design, &donors, statistic, |_| 0.0);
    }
}

#[test]
fn three_levels_overall_and_in_pairs() {
    let overall = three_levels(&ages(24));
    check(&overall, &independent(24), Statistic::Permanova, |_| 0.0);
    // The second level against the first, while the third differs from both.
    let pair = Design {
        contrast: Mat::from_fn(1, 4, |_, column| f64::from(column == 2)),
        strata: (0..24).map(|sample| usize::from(sample % 3 == 2)).collect(),
        ..overall
    };
    for statistic in [Statistic::Permanova, Statistic::Resampled, Statistic::Kernel] {
        check(&pair, &independent(24), statistic, |sample| f64::from(sample % 3 == 2));
    }
}

#[test]
fn separated_sides_have_no_logistic_model() {
    let design = Design::simple(&[vec![1.0, 5.0, 2.0, 7.0, 3.0, 4.0]], &alternating(6));
    let options = Options { statistic: Statistic::Resampled, ..PLAIN };
    assert_eq!(Hypothesis::new(&design, &options).unwrap_err(), crate::status::Status::Confounded);
}
