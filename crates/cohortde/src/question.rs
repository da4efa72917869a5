//! What the options ask: the formula, the donors and the contrasts.

use cohortde_core::design::{Contrast, Formula, Model, Request, Variable, listed};
use cohortde_core::math::order::extremes;

use crate::{Error, Log, Options, Result};

/// The design as far as it is known without data.
pub(crate) struct Question {
    pub formula: Formula,
    pub donor: Option<String>,
    requests: Vec<Request>,
}

impl Question {
    pub fn new(options: &Options) -> Result<Self> {
        let refuse = |message: &str| Err(Error::Options(message.into()));
        let formula = match (&options.design, &options.test) {
            (Some(_), _) if !options.adjust.is_empty() => {
                return refuse("--design replaces --adjust; put the covariates in the formula");
            }
            (Some(design), _) => design.parse()?,
            (None, Some(test)) if options.adjust.contains(test) => {
                return refuse(&format!("'{test}' is in both --test and --adjust; give it once"));
            }
            (None, Some(test)) => {
                let mut terms = Vec::new();
                for name in options.adjust.iter().chain([test]) {
                    if !terms.contains(&vec![name.clone()]) {
                        terms.push(vec![name.clone()]);
                    }
                }
                Formula { terms, donor: None }
            }
            (None, None) => {
                return refuse("give the variable of interest with --test, or --design");
            }
        };
        let donor = match (&options.donor, &formula.donor) {
            (Some(one), Some(other)) if one != other => {
                return refuse(&format!("--donor {one} and (1|{other}) name different donors"));
            }
            (one, other) => one.clone().or(other.clone()),
        };
        if let Some(donor) = donor.as_ref().filter(|donor| formula.variables().contains(donor)) {
            return refuse(&format!("'{donor}' is both the donor and a variable; give it once"));
        }
        let requests = match (&options.contrast[..], &options.test) {
            ([], Some(test)) => vec![Request::term(std::slice::from_ref(test))],
            ([], None) => {
                formula.terms.last().map(|term| Request::term(term)).into_iter().collect()
            }
            (texts, _) => {
                texts.iter().map(|text| text.parse()).collect::<std::result::Result<_, _>>()?
            }
        };
        Ok(Self { formula, donor, requests })
    }

    /// The variables that some contrast changes.
    pub fn tested(&self) -> Vec<String> {
        let is_varied = |name: &String| {
            self.requests
                .iter()
                .any(|request| request.varied.iter().any(|varied| varied.0 == *name))
        };
        self.formula.variables().into_iter().filter(is_varied).collect()
    }

    /// The variables that make up a condition: the tested ones and those they interact with.
    pub fn conditions(&self) -> Vec<String> {
        let tested = self.tested();
        let terms =
            self.formula.terms.iter().filter(|term| term.iter().any(|v| tested.contains(v)));
        Formula { terms: terms.cloned().collect(), donor: None }.variables()
    }

    /// Whether the user speaks of this variable's levels, which makes even numbers labels.
    pub fn names_levels_of(&self, name: &str, references: &[String]) -> bool {
        let mut varied = self.requests.iter().flat_map(|request| &request.varied);
        let has_baseline = |text: &String| match self.column_of(text) {
            Some((column, _)) => column == name,
            None => self.tested() == [name],
        };
        varied.any(|varied| varied.0 == name && varied.1.is_some())
            || references.iter().any(has_baseline)
    }

    /// Splits `COLUMN=LEVEL`, where the column is in the design.
    fn column_of<'a>(&self, reference: &'a str) -> Option<(String, &'a str)> {
        self.formula.variables().into_iter().find_map(|name| {
            let level = reference.strip_prefix(&name)?.strip_prefix('=')?;
            Some((name, level))
        })
    }

    /// Moves each `--reference` level to the front of its factor.
    pub fn set_baselines(&self, variables: &mut [Variable], references: &[String]) -> Result<()> {
        let mut done = Vec::new();
        for text in references {
            let (columns, level) = match self.column_of(text) {
                Some((column, level)) => (vec![column], level),
                None => (self.tested(), text.as_str()),
            };
            let is_named = |variable: &Variable| columns.contains(&variable.name);
            let known: Vec<_> = variables
                .iter()
                .filter(|v| is_named(v))
                .flat_map(|v| v.levels.clone())
                .flatten()
                .collect();
            let mut holders = variables.iter_mut().filter(|v| is_named(v)).filter_map(|variable| {
                let position = variable.levels.as_ref()?.iter().position(|known| known == level)?;
                Some((variable, position))
            });
            let problem = match (holders.next(), holders.next()) {
                (None, _) => {
                    format!("it is no level of {}; there are {}", listed(&columns), listed(&known))
                }
                (Some(_), Some(_)) => "several columns have that level; write COLUMN=LEVEL".into(),
                (Some((variable, _)), None) if done.contains(&variable.name) => {
                    format!("'{}' already has a reference", variable.name)
                }
                (Some((variable, position)), None) => {
                    move_to_front(variable, position);
                    done.push(variable.name.clone());
                    continue;
                }
            };
            return Err(Error::Options(format!("--reference '{text}': {problem}")));
        }
        Ok(())
    }

    /// The distinct contrasts, in the order asked.
    pub fn contrasts(&self, model: &Model, log: &mut Log) -> Result<Vec<Contrast>> {
        model.variables.iter().for_each(|variable| log.note(description(variable)));
        let mut all = Vec::new();
        for request in &self.requests {
            for contrast in model.contrasts(request)? {
                if !all.contains(&contrast) {
                    all.push(contrast);
                }
            }
        }
        Ok(all)
    }
}

fn move_to_front(variable: &mut Variable, position: usize) {
    variable.levels.iter_mut().for_each(|levels| levels[..=position].rotate_right(1));
    for value in variable.values.iter_mut().filter(|value| **value <= position as f64) {
        *value = (*value + 1.0) % (position + 1) as f64;
    }
}

/// Says how a variable was read.
fn description(Variable { name, levels, values }: &Variable) -> String {
    if let Some(levels) = levels {
        return format!("'{name}' is a factor, baseline first: {}", listed(levels));
    }
    let (low, high) = extremes(values);
    let may_be_labels = low <= 1.0 && values.iter().all(|value| value.fract() == 0.0);
    let hint = if may_be_labels { " (--categorical reads it as labels)" } else { "" };
    format!("'{name}' is a number, from {low} to {high}{hint}")
}
