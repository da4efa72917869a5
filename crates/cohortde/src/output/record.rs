//! `run.json`: what it takes to understand and repeat a run.

use std::collections::BTreeMap;

use cohortde_core::design::Variable;
use serde_json::{Map, Value, json};

use crate::{Analysis, Tests, VERSION};

impl Analysis {
    /// The content of `run.json`.
    pub fn record(&self) -> Value {
        let mut options = self.options.given();
        options.insert("method".into(), json!(self.options.method));
        let variable = |Variable { name, levels, .. }: &Variable| match levels {
            Some(levels) => json!({ "name": name, "kind": "factor", "levels": levels }),
            None => json!({ "name": name, "kind": "number" }),
        };
        json!({
            "version": VERSION,
            "inputs": self.inputs,
            "options": options,
            "seed": self.options.seed(),
            "genes": self.cohort.genes.len(),
            "variables": self.cohort.model.variables.iter().map(variable).collect::<Value>(),
            "contrasts": (0..self.cohort.contrasts.len()).map(|at| self.contrast(at)).collect::<Value>(),
            "notes": self.log.notes,
            "left_out": self.log.left_out,
            "samples": self.samples(),
        })
    }

    fn contrast(&self, at: usize) -> Value {
        let contrast = &self.cohort.contrasts[at];
        let own = self.tests.iter().filter(|tests| tests.contrast == at);
        let cell_types: Value = own.map(|tests| self.cell_type(tests)).collect();
        let known =
            json!({ "name": contrast.name, "pairing": contrast.pairing, "cell_types": cell_types });
        extended(known, &self.sharing[at])
    }

    fn cell_type(&self, tests: &Tests) -> Value {
        let untested = tests.untested().into_iter().map(|(status, genes)| (status.name(), genes));
        let untested = BTreeMap::from_iter(untested);
        let mut known = json!(self.tally(tests));
        known["untested"] = json!(untested);
        extended(known, &tests.details)
    }

    /// Each sample with its donor, its values and its cells per cell type.
    fn samples(&self) -> Value {
        let (cohort, model) = (&self.cohort, &self.cohort.model);
        let mut cells = vec![Map::new(); cohort.samples.len()];
        for cell_type in &cohort.cell_types {
            for (&sample, summary) in cell_type.samples.iter().zip(&cell_type.summaries) {
                cells[sample].insert(cell_type.name.clone(), json!(summary.depths.len()));
            }
        }
        let sample = |(at, cells): (usize, Map<String, Value>)| {
            let value = |of: &Variable| match of.levels {
                Some(_) => (of.name.clone(), json!(of.label(of.values[at]))),
                None => (of.name.clone(), json!(of.values[at])),
            };
            json!({
                "name": cohort.samples[at],
                "donor": model.donors.as_ref().map(|donors| &cohort.donors[donors[at]]),
                "values": model.variables.iter().map(value).collect::<Map<_, _>>(),
                "cells": cells,
            })
        };
        cells.into_iter().enumerate().map(sample).collect()
    }
}

fn extended(mut object: Value, more: &Map<String, Value>) -> Value {
    more.iter().for_each(|(key, value)| object[key] = value.clone());
    object
}
