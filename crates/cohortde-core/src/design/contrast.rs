//! Contrasts, as changes of the model's variables.

use super::request::quoted;
use super::{Error, Model, Request};

/// One variable's change. A factor's ends are positions in its levels; a number goes from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Step {
    pub variable: usize,
    pub from: f64,
    pub to: f64,
}

/// How a contrast relates to the donors, over the whole study.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Pairing {
    /// No donor has several samples.
    Independent,
    /// The comparison is made within donors.
    WithinDonors,
    /// Donors have several samples, and the comparison is between donors.
    BetweenDonors,
}

/// A hypothesis about a [`Model`].
#[derive(Clone, Debug, PartialEq)]
pub struct Contrast {
    /// Says what is compared with what, such as `diagnosis: ASD vs Control`.
    pub name: String,
    /// How it relates to the donors.
    pub pairing: Pairing,
    /// Per degree of freedom, a step; or for an interaction, the difference of differences that
    /// several steps make.
    pub(super) rows: Vec<Vec<Step>>,
    /// The value of each variable that interacts with those that change.
    pub(super) at: Vec<(usize, f64)>,
}

impl Contrast {
    /// Whether it has several degrees of freedom, and so no direction.
    pub fn is_overall(&self) -> bool {
        self.rows.len() > 1
    }

    /// The variables that change, as positions in [`Model::variables`].
    pub fn variables(&self) -> Vec<usize> {
        self.rows[0].iter().map(|step| step.variable).collect()
    }
}

impl Model {
    /// The contrasts that a request stands for: each level against the baseline where it names no
    /// levels, followed by their overall test if that makes several.
    pub fn contrasts(&self, request: &Request) -> Result<Vec<Contrast>, Error> {
        let mut rows = vec![Vec::new()];
        let mut varied = Vec::new();
        for (name, levels) in &request.varied {
            let variable = self.find(name)?;
            let steps = self.steps(variable, levels.as_ref())?;
            let extend = |row: &Vec<Step>| -> Vec<Vec<Step>> {
                steps.iter().map(|&step| [row, &[step][..]].concat()).collect()
            };
            varied.push(variable);
            if varied[..varied.len() - 1].contains(&variable) || self.holding(&varied).is_empty() {
                let term = self.term_name(&varied);
                return Err(Error(format!("the design has no term '{term}'; add it to --design")));
            }
            rows = rows.iter().flat_map(extend).collect();
        }
        let at = self.held(&varied, &request.at)?;
        let mut each: Vec<_> = rows.iter().map(|row| vec![row.clone()]).collect();
        if rows.len() > 1 {
            each.push(rows);
        }
        let contrast = |rows: Vec<Vec<Step>>| {
            let (name, at) = (self.name(&rows, &at), at.clone());
            let mut contrast = Contrast { name, pairing: Pairing::Independent, rows, at };
            contrast.pairing = self.pairing(&contrast);
            contrast
        };
        Ok(each.into_iter().map(contrast).collect())
    }

    /// The terms that hold all these variables.
    fn holding(&self, variables: &[usize]) -> Vec<&Vec<usize>> {
        self.terms.iter().filter(|term| variables.iter().all(|v| term.contains(v))).collect()
    }

    fn steps(&self, variable: usize, named: Option<&(String, String)>) -> Result<Vec<Step>, Error> {
        let of = &self.variables[variable];
        let name = &of.name;
        let step = |from, to| Step { variable, from, to };
        if of.values.iter().all(|&value| value == of.values[0]) {
            let only = of.label(of.values[0]);
            return Err(Error(format!("'{name}' is '{only}' in every sample: nothing to compare")));
        }
        match (&of.levels, named) {
            (None, None) => Ok(vec![step(0.0, 1.0)]),
            (None, Some(_)) => {
                Err(Error(format!("'{name}' was read as a number; add --categorical {name}")))
            }
            (Some(levels), None) => Ok((1..levels.len()).map(|to| step(0.0, to as f64)).collect()),
            (Some(_), Some((to, from))) if to == from => {
                Err(Error(format!("--contrast compares '{to}' with itself")))
            }
            (Some(_), Some((to, from))) => Ok(vec![step(of.value(from)?, of.value(to)?)]),
        }
    }

    /// Where the interacting variables are held: as asked, else a factor at its baseline and a
    /// number at its mean, since 0 may lie far outside the data.
    fn held(
        &self,
        varied: &[usize],
        asked: &[(String, String)],
    ) -> Result<Vec<(usize, f64)>, Error> {
        let terms = self.holding(varied);
        let interacts =
            |v: &usize| !varied.contains(v) && terms.iter().any(|term| term.contains(v));
        let usual = |v: usize| {
            let of = &self.variables[v];
            let mean = of.values.iter().sum::<f64>() / of.values.len() as f64;
            // Rounded, so that the name states exactly the value used.
            (
                v,
                if of.levels.is_some() {
                    0.0
                } else {
                    format!("{mean:.3e}").parse().unwrap_or(mean)
                },
            )
        };
        let mut at: Vec<_> = (0..self.variables.len()).filter(interacts).map(usual).collect();
        for (name, label) in asked {
            let variable = self.find(name)?;
            let Some(held) = at.iter_mut().find(|held| held.0 == variable) else {
                let term = self.term_name(varied);
                return Err(Error(format!(
                    "'at {name}' needs an interaction of '{term}' with '{name}' in --design; to use \
                     those samples alone, give --keep"
                )));
            };
            held.1 = self.variables[variable].value(label)?;
        }
        Ok(at)
    }

    fn name(&self, rows: &[Vec<Step>], at: &[(usize, f64)]) -> String {
        let name = |v: usize| quoted(&self.variables[v].name);
        let label = |v: usize, value| quoted(&self.variables[v].label(value));
        let part = |(k, step): (usize, &Step)| {
            let &Step { variable: v, from, to } = step;
            match self.variables[v].levels {
                None => format!("{} (per unit)", name(v)),
                Some(_) if rows.iter().any(|row| row[k] != *step) => name(v),
                Some(_) => format!("{}: {} vs {}", name(v), label(v, to), label(v, from)),
            }
        };
        let parts: Vec<_> = rows[0].iter().enumerate().map(part).collect();
        let held = at.iter().map(|&(v, value)| format!(" at {}: {}", name(v), label(v, value)));
        let overall = if rows.len() > 1 { " (overall)" } else { "" };
        format!("{}{overall}{}", parts.join(" * "), held.collect::<String>())
    }
}
