use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::request::quoted;
use super::*;
use crate::linalg::{Span, dot};
use crate::status::Status;

/// A factor whose levels are the letters of `values`, in alphabetical order.
fn factor(name: &str, values: &str) -> Variable {
    let levels: std::collections::BTreeSet<_> = values.chars().collect();
    let code = |value| levels.iter().position(|&level| level == value).unwrap() as f64;
    let values = values.chars().map(code).collect();
    Variable {
        name: name.into(),
        levels: Some(levels.iter().map(char::to_string).collect()),
        values,
    }
}

fn number(name: &str, values: &[f64]) -> Variable {
    Variable { name: name.into(), levels: None, values: values.to_vec() }
}

fn model(formula: &str, variables: Vec<Variable>, donors: Option<Vec<usize>>) -> Model {
    Model::new(&formula.parse().unwrap(), variables, donors).unwrap()
}

fn contrasts(model: &Model, text: &str) -> Vec<Contrast> {
    model.contrasts(&text.parse().unwrap()).unwrap()
}

fn design(model: &Model, text: &str) -> Result<Design, Status> {
    model.design(&contrasts(model, text)[0], &(0..model.samples()).collect::<Vec<_>>())
}

/// The least-squares effect.
fn effect(design: &Design, y: &[f64]) -> f64 {
    let x = design.nuisance_span().residual(design.tested().col_as_slice(0));
    dot(&x, y) / dot(&x, &x)
}

#[test]
fn formulas_expand_as_in_r() {
    let terms = |text: &str| {
        let terms = text.parse::<Formula>().unwrap().terms;
        terms.iter().map(|term| term.join(":")).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(terms("~ a * b + c"), "a b c a:b");
    assert_eq!(terms("(a + b):c + 1 + c:a"), "a:c b:c");
    assert_eq!(terms("~ a*b*c"), "a b c a:b a:c b:c a:b:c");
    assert_eq!(terms("~ `age (y)` + (`x|y` + étape.2)"), "age (y) x|y étape.2");
}

#[test]
fn unsupported_formulas_are_refused_by_name() {
    for (text, remedy) in [
        ("~ a + (time|donor)", "'(time) * (donor)'"),
        ("~ a + (1|donor) + (1|batch)", "(1|batch) is not supported"),
        ("~ a + (1|site/donor)", "'site + donor'"),
        ("~ 0 + a", "intercept"),
        ("~ a - 1", "intercept"),
        ("~ log(age)", "log()"),
        ("~ cell type", "backquotes"),
        ("~ 1", "no variable"),
        ("~ (a + b", "ends too early"),
    ] {
        let message = text.parse::<Formula>().unwrap_err().0;
        assert!(message.contains(remedy), "{message}");
    }
}

#[test]
fn contrasts_of_an_interaction_are_differences_of_group_means() {
    let variables = vec![factor("g", "aaaabbbbcccc"), factor("t", "xxyyxxyyxxyy")];
    let model = model("~ g * t", variables, None);
    let y = [1.0, 1.0, 2.0, 2.0, 4.0, 4.0, 8.0, 8.0, 16.0, 16.0, 32.0, 32.0];
    for (text, name, want) in [
        ("g: c vs b", "g: c vs b at t: x", 12.0),
        ("g: a vs c at t: y", "g: a vs c at t: y", -30.0),
        ("g: c vs b * t", "g: c vs b * t: y vs x", 12.0),
        ("g:t", "g: b vs a * t: y vs x", 3.0),
    ] {
        assert_eq!(contrasts(&model, text)[0].name, name);
        assert!((effect(&design(&model, text).unwrap(), &y) - want).abs() < 1e-9, "{text}");
    }
    assert_eq!(contrasts(&model, "g * t")[2].name, "g * t: y vs x (overall)");
}

#[test]
fn a_missing_group_leaves_the_other_contrasts() {
    let model = model("~ g", vec![factor("g", "aabbcc")], None);
    let status = |text, samples: &[usize]| model.design(&contrasts(&model, text)[0], samples).err();
    assert_eq!(status("g: b vs a", &[2, 3, 4, 5]), Some(Status::GroupAbsent));
    assert_eq!(status("g: c vs b", &[2, 3, 4, 5]), None);
    assert_eq!(status("g: c vs b", &[0, 1, 3, 4, 5]), Some(Status::NoReplicates));
    assert_eq!(design(&model, "g: c vs b").unwrap().strata, [1, 2, 0, 0, 0, 0]);
}

#[test]
fn aliased_covariates_go_but_a_confounded_test_stops() {
    let day = number("day", &[0.0, 1.0, 0.0, 1.0, 0.0, 1.0].map(|day| day + 20_240_101.0));
    let variables = vec![day, factor("b", "xyxyxy"), factor("s", "mmmmmm"), factor("g", "aaabbb")];
    let model = model("~ day + b + s + g", variables, None);
    assert_eq!(model.redundant_terms(&[0, 1, 2, 3, 4, 5], Pairing::Independent), ["b", "s"]);
    assert_eq!(design(&model, "g").unwrap().x.ncols(), 3);
    assert_eq!(design(&model, "b").unwrap_err(), Status::Confounded);
    assert_eq!(design(&model, "day").unwrap_err(), Status::Confounded);
}

#[test]
fn each_contrast_finds_its_own_relation_to_the_donors() {
    let variables = vec![factor("g", "aaaabbbb"), factor("t", "xyxyxyxy")];
    let donors = vec![0, 0, 1, 1, 2, 2, 3, 3];
    let model = model("~ g * t", variables, Some(donors.clone()));
    assert_eq!(design(&model, "g").unwrap().donors, Donors::Between(donors.clone()));
    assert_eq!(design(&model, "g at t: y").unwrap().donors, Donors::Between(donors.clone()));
    let interaction = design(&model, "g * t").unwrap();
    assert_eq!(interaction.donors, Donors::Within(donors));
    let full = interaction.with_donors(&interaction.x);
    assert_eq!((full.ncols(), Span::of_columns(&full).basis().len()), (6, 6));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_text_parses_or_fails_cleanly(text in "[ab01é~+*:()|`\" -]{0,20}|( vs | at | \\* |[aé:\"]){0,9}") {
        if let Ok(formula) = text.parse::<Formula>() {
            let written = formula.terms.iter().map(|term| format!("`{}`", term.join("`:`")));
            let again: Formula = written.collect::<Vec<_>>().join("+").parse().unwrap();
            prop_assert_eq!(again.terms, formula.terms);
        }
        prop_assert!(text.parse::<Request>().map_or(true, |request| !request.varied.is_empty()));
    }

    #[test]
    fn any_label_survives_a_contrast(labels in prop::array::uniform5("( |vs|at|[*:\"é+/,=a-]){0,6}")) {
        let [name, to, from, other, held] = labels.clone().map(|label| quoted(&label));
        let request: Request = format!("{name}: {to} vs {from} at {other}: {held}").parse().unwrap();
        let [name, to, from, other, held] = labels;
        prop_assert_eq!(request, Request { varied: vec![(name, Some((to, from)))], at: vec![(other, held)] });
    }
}
