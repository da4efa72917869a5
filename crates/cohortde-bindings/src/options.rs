//! Options from JSON, in the looser forms that Python and R users write.

use cohortde::{Error, Result, Selection};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

/// The names of the options of `T`.
pub fn names<T: Default + Serialize>() -> Vec<String> {
    json!(T::default()).as_object().into_iter().flat_map(Map::keys).cloned().collect()
}

/// Reads an object of options. `null` is the default, one value serves for a list of one, a number
/// serves for a label, and `keep`, `drop` and `reference` may map columns to labels.
pub fn parse<T: Default + Serialize + DeserializeOwned>(text: &str) -> Result<T> {
    let refuse = |error: serde_json::Error| Error::Options(error.to_string());
    let mut given: Map<String, Value> = serde_json::from_str(text).map_err(refuse)?;
    given.retain(|_, value| !value.is_null());
    let defaults = json!(T::default());
    for (name, value) in &mut given {
        if defaults[name].is_array() {
            *value = list(name, value.take())?.into();
        }
        // One at a time, so that the message can name the option.
        serde_json::from_value::<T>(json!({ name: value }))
            .map_err(|error| Error::Options(format!("{name}: {error}")))?;
    }
    serde_json::from_value(given.into()).map_err(refuse)
}

fn list(name: &str, value: Value) -> Result<Vec<Value>> {
    let selection = |item: Value| match item.as_str() {
        Some(text) => Ok(json!(text.parse::<Selection>()?)),
        None => Ok(item),
    };
    let by_column = |(column, values)| json!({ "column": column, "values": labels(values) });
    let baseline = |(column, level)| match label(level) {
        Value::String(level) => format!("{column}={level}").into(),
        other => other,
    };
    Ok(match (name, value) {
        ("keep" | "drop", Value::Object(columns)) => columns.into_iter().map(by_column).collect(),
        ("keep" | "drop", value) => {
            labels(value).into_iter().map(selection).collect::<Result<_>>()?
        }
        ("reference", Value::Object(columns)) => columns.into_iter().map(baseline).collect(),
        (_, value) => labels(value),
    })
}

fn labels(value: Value) -> Vec<Value> {
    match value {
        Value::Array(items) => items.into_iter().map(label).collect(),
        one => vec![label(one)],
    }
}

/// A number as a column of numbers spells it: 2, and not 2.0.
fn label(value: Value) -> Value {
    match (&value, value.as_f64()) {
        (_, Some(number)) if value.is_f64() => number.to_string().into(),
        (Value::Number(whole), _) => whole.to_string().into(),
        _ => value,
    }
}

#[cfg(test)]
mod tests {
    use cohortde::Options;

    use super::*;

    #[test]
    fn loose_forms_mean_the_strict_ones() {
        let loose = r#"{"sample": "a", "fdr": null, "reference": {"dose": 0.0},
            "keep": {"pool": [1, 2.5], "site": "x"}, "drop": "id=7,8"}"#;
        let selection = |column: &str, values: &[&str]| Selection {
            column: column.into(),
            values: values.iter().map(|&value| value.into()).collect(),
        };
        let strict = Options {
            sample: vec!["a".into()],
            reference: vec!["dose=0".into()],
            keep: vec![selection("pool", &["1", "2.5"]), selection("site", &["x"])],
            drop: vec![selection("id", &["7,8"])],
            ..Options::default()
        };
        assert_eq!(parse::<Options>(loose).unwrap(), strict);
        assert_eq!(parse::<Options>(&json!(strict).to_string()).unwrap(), strict);
    }

    #[test]
    fn a_refusal_names_the_option() {
        for (text, start) in [(r#"{"min_cells": -1}"#, "min_cells: "), (r#"{"fit": "x"}"#, "fit: ")]
        {
            assert!(parse::<Options>(text).unwrap_err().to_string().starts_with(start));
        }
    }
}
