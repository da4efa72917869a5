//! `report.html`: one page that opens offline.
//!
//! This module picks and packs the data, and the scripts in `assets/` draw it. Users' text reaches
//! the page only as JSON, and the scripts only ever set it as text, so nothing is ever parsed as
//! markup. Numbers in bulk travel beside the JSON in binary blocks.

mod block;
mod cell_type;
mod choice;
mod paragraph;
mod rank;
mod table;
#[cfg(test)]
mod tests;
mod works;

use std::borrow::Cow;

use cohortde_core::tree::{DEFAULT_CUTOFF, learn};
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::{Analysis, Status, Tests, VERSION};
use block::Packed;
use choice::{Budget, Choice};

macro_rules! assets {
    ($($name:literal),*) => { concat!($(include_str!(concat!("assets/", $name))),*) };
}

const PAGE: &str = assets!("page.html");
const STYLE: &str = assets!("style.css", "print.css");
/// One module, in the order in which the files build on each other.
const SCRIPT: &str = assets!(
    "data.js",
    "words.js",
    "dom.js",
    "colours.js",
    "plot.js",
    "summary.js",
    "clouds.js",
    "table.js",
    "donors.js",
    "effects.js",
    "gene.js",
    "across.js",
    "quality.js",
    "methods.js",
    "search.js",
    "main.js"
);

impl Analysis {
    /// The content of `report.html`.
    pub fn report(&self) -> String {
        self.report_parts(Budget::default()).concat()
    }

    /// Writes the report without first joining its parts.
    pub(crate) fn write_report(&self, out: &mut dyn std::io::Write) -> std::io::Result<()> {
        self.report_parts(Budget::default()).iter().try_for_each(|p| out.write_all(p.as_bytes()))
    }

    fn report_parts(&self, budget: Budget) -> Vec<Cow<'static, str>> {
        let choice = Choice::new(self, budget);
        let table = |at| table::pack(self, &choice, at);
        let tables: Vec<_> = (0..self.tests.len()).into_par_iter().map(table).collect();
        let cell_type = |(at, genes): (usize, &Vec<usize>)| cell_type::pack(self, at, genes);
        let cell_types: Vec<_> =
            choice.plotted.par_iter().with_max_len(1).enumerate().map(cell_type).collect();
        let split = |all: Vec<Packed>| -> (Vec<_>, Vec<_>) {
            all.into_iter().map(|Packed { about, block }| (about, block)).unzip()
        };
        let ((tables, table_blocks), (cell_types, type_blocks)) =
            (split(tables), split(cell_types));

        let mut data = self.about(&choice);
        (data["tables"], data["cellTypes"]) = (tables.into(), cell_types.into());
        // Without `<`, no text can close the script element or open a comment in it.
        let data = data.to_string().replace('<', "\\u003c");
        let mut parts = [PAGE, "<style>\n", STYLE, "</style>\n"].map(Cow::from).to_vec();
        let mut script = |attributes: &str, text: Cow<'static, str>| {
            parts.extend([format!("<script {attributes}>").into(), text, "</script>\n".into()]);
        };
        script(r#"type="application/json" id="data""#, data.into());
        for (class, blocks) in [("table", table_blocks), ("cell-type", type_blocks)] {
            for block in blocks {
                script(&format!(r#"type="text/plain" class="{class}-block""#), block.into());
            }
        }
        script(r#"type="module""#, SCRIPT.into());
        parts
    }

    /// What holds for the whole run.
    fn about(&self, choice: &Choice) -> Value {
        let (cohort, model) = (&self.cohort, &self.cohort.model);
        let variables = model.variables.iter();
        let variables = variables
            .map(|of| json!({ "name": of.name, "levels": of.levels, "values": of.values }));
        let contrasts = cohort.contrasts.iter().enumerate().map(|(at, contrast)| {
            json!({
                "name": contrast.name,
                "overall": contrast.is_overall(),
                "pairing": contrast.pairing,
                "variables": contrast.variables(),
                "groups": cohort.groups_of(at),
                "leading": choice.leading[at],
                "tree": self.tree(at),
            })
        });
        json!({
            "version": VERSION,
            "inputs": self.inputs,
            "method": self.options.method,
            "fdr": self.options.fdr(),
            "options": self.options.given(),
            "genes": cohort.genes,
            "symbols": cohort.symbols,
            "samples": cohort.samples,
            "donors": model.donors.as_ref().map(|of| json!({ "names": cohort.donors, "of": of })),
            "variables": variables.collect::<Value>(),
            "contrasts": contrasts.collect::<Value>(),
            "log": self.log,
            "methods": paragraph::methods(self),
        })
    }

    /// The tree that the method used; for one that uses none, a tree that only describes the results.
    fn tree(&self, contrast: usize) -> Value {
        if let Some(tree) = self.sharing[contrast].get("tree") {
            let mut tree = tree.clone();
            tree["used"] = true.into();
            tree["cell_types"] = json!(self.sharing[contrast].get("leaves"));
            return tree;
        }
        let statistics = |tests: &Tests| {
            let effects = tests.numbers("log2FoldChange")?.iter().zip(tests.numbers("lfcSE")?);
            let name = &self.cohort.cell_types[tests.cell_type].name;
            let statistic = |((effect, error), status): ((&f64, &f64), &Status)| match status {
                Status::Ok => effect / error,
                _ => f64::NAN,
            };
            Some((name, effects.zip(&tests.status).map(statistic).collect::<Vec<_>>()))
        };
        let own = self.tests.iter().filter(|tests| tests.contrast == contrast);
        let (names, statistics): (Vec<_>, Vec<_>) = own.filter_map(statistics).unzip();
        if names.len() < 2 {
            return Value::Null;
        }
        let statistics: Vec<_> = statistics.iter().map(Vec::as_slice).collect();
        let mut tree = json!(learn(&statistics, DEFAULT_CUTOFF));
        tree["cell_types"] = json!(names);
        tree
    }
}
