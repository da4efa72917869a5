//! The columns of a model over some samples, with factors coded as R codes them.

use super::contrast::Step;
use super::{Contrast, Model};

/// One coefficient: a product of numbers and of indicators of levels.
#[derive(Clone, Debug)]
pub(super) struct Coefficient {
    pub term: usize,
    /// Each variable, with the level that it indicates if it is a factor.
    factors: Vec<(usize, Option<f64>)>,
}

fn code(level: Option<f64>, value: f64) -> f64 {
    level.map_or(value, |level| f64::from(value == level))
}

impl Coefficient {
    /// Its column of the model matrix.
    pub fn column(&self, model: &Model, samples: &[usize]) -> Vec<f64> {
        let entry = |&sample: &usize| {
            let factors = self.factors.iter();
            factors.map(|&(v, level)| code(level, model.variables[v].values[sample])).product()
        };
        samples.iter().map(entry).collect()
    }

    /// How much its column changes over one row of a contrast.
    pub fn weight(&self, contrast: &Contrast, steps: &[Step]) -> f64 {
        let holds = |step: &Step| self.factors.iter().any(|factor| factor.0 == step.variable);
        if !steps.iter().all(holds) {
            return 0.0;
        }
        let change = |&(variable, level): &(usize, Option<f64>)| {
            let step = steps.iter().find(|step| step.variable == variable);
            let held = contrast.at.iter().find(|held| held.0 == variable);
            match (step, held) {
                (Some(step), _) => code(level, step.to) - code(level, step.from),
                (None, held) => held.map_or(0.0, |held| code(level, held.1)),
            }
        };
        self.factors.iter().map(change).product()
    }
}

impl Model {
    /// The coefficients other than the intercept. Levels that these samples lack get none.
    pub(super) fn coefficients(&self, samples: &[usize]) -> Vec<Coefficient> {
        let mut all = Vec::new();
        for (term, variables) in self.terms.iter().enumerate() {
            let mut products = vec![Vec::new()];
            for &variable in variables {
                let levels = self.coded_levels(variable, variables, samples);
                let extend = |&level: &Option<f64>| {
                    products.iter().map(move |product| [product, &[(variable, level)][..]].concat())
                };
                products = levels.iter().flat_map(extend).collect();
            }
            all.extend(products.into_iter().map(|factors| Coefficient { term, factors }));
        }
        all
    }

    /// A factor drops its first level where the rest of the term is in the model to stand for it.
    fn coded_levels(&self, variable: usize, term: &[usize], samples: &[usize]) -> Vec<Option<f64>> {
        let of = &self.variables[variable];
        let Some(levels) = &of.levels else { return vec![None] };
        let is_margin = |other: &Vec<usize>| {
            other.len() + 1 == term.len()
                && other.iter().all(|v| *v != variable && term.contains(v))
        };
        let has_margin = term.len() == 1 || self.terms.iter().any(is_margin);
        let present = |level: &f64| samples.iter().any(|&sample| of.values[sample] == *level);
        let levels = (0..levels.len()).map(|level| level as f64);
        levels.filter(present).skip(has_margin.into()).map(Some).collect()
    }
}
