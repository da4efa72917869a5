//! Tests of the whole pipeline, on small studies in memory.

mod designs;
mod gather;
mod ideas;
mod invariance;
mod labels;
mod matrices;
mod stored;
mod tables;
mod toy;

use proptest::test_runner::{Config, RngSeed};
use toy::Toy;

use crate::{Analysis, Input, Method, Options, Silent, Unit, Values};

const METHODS: [Method; 4] = [Method::Joint, Method::Ideas, Method::Scdetect, Method::Deseq2];

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// The usual options for a [`Toy`], changed by a JSON object.
fn options(changes: serde_json::Value) -> Options {
    let mut all = serde_json::json!({
        "sample": ["sample"], "cell_type": "type", "test": "group", "method": "deseq2"
    });
    changes.as_object().unwrap().iter().for_each(|(name, value)| all[name] = value.clone());
    serde_json::from_value(all).unwrap()
}

fn run(inputs: Vec<Input>, changes: serde_json::Value) -> Analysis {
    crate::run(inputs, &options(changes), &Silent).unwrap()
}

/// Asserts that a run fails with one line that has all these words.
#[track_caller]
fn assert_refused(inputs: Vec<Input>, changes: serde_json::Value, words: &[&str]) {
    let message = crate::run(inputs, &options(changes), &Silent).map(drop).unwrap_err().to_string();
    assert!(
        words.iter().all(|word| message.contains(word)) && !message.contains('\n'),
        "{message}"
    );
}

fn table(analysis: &Analysis) -> String {
    let mut bytes = Vec::new();
    analysis.write_table(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

#[track_caller]
fn assert_noted(analysis: &Analysis, words: &str) {
    assert!(analysis.log.notes.iter().any(|note| note.contains(words)), "{:#?}", analysis.log);
}

/// The count and the names of what was left out for a reason with these words.
fn left_out<'a>(analysis: &'a Analysis, unit: Unit, words: &str) -> (usize, Vec<&'a str>) {
    let mut all = analysis.log.left_out.iter();
    let found = all.find(|left| left.unit == unit && left.reason.contains(words));
    found.map_or((0, Vec::new()), |left| {
        (left.count, left.names.iter().map(String::as_str).collect())
    })
}

/// Asserts that two runs agree, gene by gene in whatever order, but for rounding.
#[track_caller]
fn assert_alike(one: &Analysis, other: &Analysis, tolerance: f64) {
    assert_eq!(one.tests.len(), other.tests.len());
    assert_eq!(one.cohort.genes.len(), other.cohort.genes.len());
    for (gene, id) in one.cohort.genes.iter().enumerate() {
        let twin = other.cohort.genes.iter().position(|known| known == id).unwrap();
        for (tests, twins) in one.tests.iter().zip(&other.tests) {
            assert_eq!(tests.status[gene], twins.status[twin]);
            for (name, values) in &tests.columns {
                let Values::Numbers(values) = values else { continue };
                let (a, b) = (values[gene], twins.numbers(name).unwrap()[twin]);
                let is_close = (a - b).abs() <= tolerance * a.abs().max(1.0);
                assert!(is_close || a.is_nan() && b.is_nan(), "{id} {name}: {a} against {b}");
            }
        }
    }
}
