//! A formula together with the samples' values.

use super::{Error, Formula, listed};

/// The most coefficients that a model may have, not counting donors.
const MAX_COEFFICIENTS: usize = 2_000;

/// A sample-level variable.
#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    /// The column's name.
    pub name: String,
    /// A factor's levels, the baseline first; `None` for a number.
    pub levels: Option<Vec<String>>,
    /// Each sample's number, or its position in `levels`.
    pub values: Vec<f64>,
}

impl Variable {
    /// A value as the user would write it.
    pub fn label(&self, value: f64) -> String {
        self.levels.as_ref().map_or_else(|| value.to_string(), |all| all[value as usize].clone())
    }

    /// The value that a label stands for.
    pub(super) fn value(&self, label: &str) -> Result<f64, Error> {
        let name = &self.name;
        let Some(levels) = &self.levels else {
            let number = label.parse().ok().filter(|number: &f64| number.is_finite());
            return number.ok_or_else(|| Error(format!("'{name}' is a number; '{label}' is not")));
        };
        levels.iter().position(|level| level == label).map(|at| at as f64).ok_or_else(|| {
            Error(format!("'{name}' has no level '{label}'; its levels are {}", listed(levels)))
        })
    }
}

/// A linear model of all the study's samples.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    /// The variables, each with a value per sample.
    pub variables: Vec<Variable>,
    /// Each sample's donor, where donors were named.
    pub donors: Option<Vec<usize>>,
    /// The terms, as positions in `variables`.
    pub(super) terms: Vec<Vec<usize>>,
}

impl Model {
    /// Joins a formula with its variables.
    pub fn new(
        formula: &Formula,
        variables: Vec<Variable>,
        donors: Option<Vec<usize>>,
    ) -> Result<Self, Error> {
        let mut model = Self { variables, donors, terms: Vec::new() };
        let mut coefficients = 0.0;
        for term in &formula.terms {
            let term: Vec<_> =
                term.iter().map(|name| model.find(name)).collect::<Result<_, _>>()?;
            let width = |&v: &usize| model.variables[v].levels.as_ref().map_or(1, Vec::len) as f64;
            coefficients += term.iter().map(width).product::<f64>();
            if coefficients > MAX_COEFFICIENTS as f64 {
                return Err(Error(format!(
                    "with '{}' the design has more than {MAX_COEFFICIENTS} coefficients; leave it out",
                    model.term_name(&term)
                )));
            }
            model.terms.push(term);
        }
        Ok(model)
    }

    /// The number of samples.
    pub fn samples(&self) -> usize {
        self.variables.first().map_or(0, |variable| variable.values.len())
    }

    pub(super) fn find(&self, name: &str) -> Result<usize, Error> {
        self.variables.iter().position(|variable| variable.name == name).ok_or_else(|| {
            let names: Vec<_> = self.variables.iter().map(|variable| &variable.name).collect();
            Error(format!("'{name}' is not in the design, which has {}", listed(&names)))
        })
    }

    pub(super) fn term_name(&self, term: &[usize]) -> String {
        term.iter().map(|&v| self.variables[v].name.as_str()).collect::<Vec<_>>().join(":")
    }
}
