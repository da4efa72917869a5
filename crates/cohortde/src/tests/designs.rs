//! Designs through the whole pipeline: what is refused, what goes on, and the level under the null.

use serde_json::json;

use super::*;
use crate::Status;

#[test]
fn a_type_absent_from_one_group_leaves_the_other_contrasts() {
    let toy = Toy::null("0 1 2 3 4 5 6 7 8", "a b c a b c a b c", 40, 1);
    let toy = toy.filtered(|_, cell| cell.labels[2..] != ["c", "T"]);
    for method in METHODS {
        let analysis = run(toy.inputs(), json!({ "method": method }));
        let names: Vec<_> =
            analysis.cohort.contrasts.iter().map(|contrast| &contrast.name).collect();
        assert_eq!(names, ["group: b vs a", "group: c vs a", "group (overall)"]);
        let (ok, absent) = (Status::Ok, Status::GroupAbsent);
        let statuses: Vec<_> = analysis.tests.iter().map(|tests| tests.status[1]).collect();
        assert_eq!(statuses, [ok, ok, ok, absent, ok, absent], "{method}");
        let overall = &analysis.tests[4];
        assert!(overall.numbers("padj").is_some() && overall.numbers("log2FoldChange").is_none());
    }
}

#[test]
fn one_sample_in_a_group_is_no_replicate() {
    let toy = Toy::new().with_words("group", "a a a a a a a b");
    assert_refused(toy.inputs(), json!({}), &["no replicates", "group: b vs a"]);
}

#[test]
fn redundant_covariates_are_named_but_a_confounded_test_stops() {
    let toy =
        Toy::new().with_words("lane", "x x y y x x y y").with_words("chip", "p p q q p p q q");
    let analysis = run(toy.inputs(), json!({ "adjust": ["lane", "chip"] }));
    assert_noted(&analysis, ": 'chip';");
    assert_eq!(table(&analysis), table(&run(toy.inputs(), json!({ "adjust": ["lane"] }))));

    let partial = toy.filtered(|_, cell| cell.labels[3..5] != ["T", "y"]);
    assert_noted(&run(partial.inputs(), json!({ "adjust": ["lane"] })), "in T, constant");

    let confounded = toy.with_words("site", "m n m n m n m n");
    assert_refused(
        confounded.inputs(),
        json!({ "adjust": ["lane", "site"] }),
        &["confounded with 'site',"],
    );
}

#[test]
fn a_donor_under_one_condition_is_a_sample() {
    let toy = Toy::null("0 0 1 1 2 2 3 3", "a b a b a b a b", 40, 1);
    let named = run(toy.inputs(), json!({ "donor": "donor" }));
    let implied =
        run(toy.inputs(), json!({ "sample": [], "test": null, "design": "~ group + (1|donor)" }));
    assert_eq!(implied.cohort.samples[..2], ["d0/a", "d0/b"]);
    assert_eq!(table(&implied), table(&named));
    assert_ne!(table(&run(toy.inputs(), json!({}))), table(&named));
}

#[test]
fn repeated_samples_are_refused_by_the_methods_that_cannot_weigh_them() {
    let toy = Toy::null("0 0 1 1 2 2 3 3", "a a b b a a b b", 40, 1);
    for method in ["deseq2", "scdetect"] {
        assert_refused(
            toy.inputs(),
            json!({ "donor": "donor", "method": method }),
            &[method, "--sample donor"],
        );
    }
}

/// The share of p-values under 0.05 for each contrast, over three seeds in which nothing differs.
fn levels(study: impl Fn(u64) -> Toy, changes: &serde_json::Value) -> Vec<f64> {
    let mut counts = Vec::new();
    for seed in 1..4 {
        let analysis = run(study(seed).inputs(), changes.clone());
        counts.resize(analysis.cohort.contrasts.len(), (0.0, 0.0));
        for tests in &analysis.tests {
            for p in tests.numbers("pvalue").unwrap().iter().filter(|p| !p.is_nan()) {
                counts[tests.contrast].0 += f64::from(*p < 0.05);
                counts[tests.contrast].1 += 1.0;
            }
        }
    }
    counts.iter().map(|(small, all)| small / all).collect()
}

/// Checks the level of a design with 24 samples, in which `time` has a real effect.
fn assert_level(
    donor: fn(usize) -> usize,
    group: fn(usize) -> usize,
    methods: &[Method],
    changes: serde_json::Value,
) {
    let words = |word: fn(usize) -> usize| {
        (0..24).map(|k| word(k).to_string()).collect::<Vec<_>>().join(" ")
    };
    let study = |seed| {
        let toy = Toy::null(&words(donor), &words(group), 400, seed);
        let mut toy = toy
            .with("group", |k, _| format!("g{}", group(k)))
            .with("time", |k, _| format!("t{}", k % 2));
        if changes["design"].as_str().is_some_and(|design| design.contains("time")) {
            for cell in toy.cells.iter_mut().filter(|cell| cell.labels[4] == "t1") {
                cell.counts[..80].iter_mut().for_each(|count| *count *= 2.0);
            }
        }
        toy.with("age", |k, _| (30 + k * 7 % 23).to_string())
    };
    let mut found = Vec::new();
    for &method in methods {
        let mut changes = changes.clone();
        changes["method"] = json!(method);
        if method == Method::Ideas {
            changes["permutations"] = json!(999);
        }
        found.push((method, levels(study, &changes)));
    }
    // DESeq2's Wald test is known to run a little over its level with this few samples.
    let most = |method| if method == Method::Deseq2 { 0.085 } else { 0.065 };
    let holds = found
        .iter()
        .all(|(method, all)| all.iter().all(|level| (0.025..most(*method)).contains(level)));
    assert!(holds, "{changes}: {found:?}");
}

const TESTED: [Method; 3] = [Method::Joint, Method::Ideas, Method::Deseq2];

#[test]
fn three_levels_hold_their_level() {
    assert_level(|k| k, |k| k % 3, &TESTED, json!({ "adjust": ["age"] }));
}

#[test]
fn a_number_holds_its_level() {
    assert_level(|k| k, |k| k % 2, &TESTED, json!({ "test": "age", "adjust": ["group"] }));
}

#[test]
fn an_interaction_holds_its_level() {
    let contrasts = ["group * time", "group", "group at time: t1"];
    assert_level(
        |k| k,
        |k| k / 12,
        &TESTED,
        json!({ "design": "~ group * time", "contrast": contrasts }),
    );
}

#[test]
fn pairs_hold_their_level() {
    assert_level(|k| k / 2, |k| k % 2, &TESTED, json!({ "donor": "donor" }));
}

#[test]
fn an_interaction_within_donors_holds_its_level() {
    assert_level(
        |k| k / 2,
        |k| k / 12,
        &TESTED,
        json!({ "design": "~ group * time + (1|donor)", "test": null }),
    );
}

#[test]
fn repeated_samples_hold_their_level() {
    assert_level(|k| k / 2, |k| k / 12, &TESTED[..2], json!({ "donor": "donor" }));
    assert_level(
        |k| k / 2,
        |k| k / 12,
        &TESTED[..2],
        json!({ "design": "~ group * time + (1|donor)" }),
    );
}
