//! A run in a few lines of text.

use crate::{Analysis, Log, Method, Tally};

/// The most notes, and the most kinds of omission, that are shown; `run.json` has all.
const SHOWN: usize = 20;

impl Log {
    /// The notes, then what was left out.
    pub fn lines(&self) -> Vec<String> {
        let notes = self.notes.iter().map(|note| format!("Note: {note}")).collect();
        let left_out =
            self.left_out.iter().map(|left_out| format!("Left out {left_out}")).collect();
        let shortened = |mut lines: Vec<String>| {
            let more = lines.len().saturating_sub(SHOWN);
            lines.truncate(SHOWN);
            lines.into_iter().chain((more > 0).then(|| format!("… and {more} more")))
        };
        [notes, left_out].into_iter().flat_map(shortened).collect()
    }
}

impl Analysis {
    /// What was decided and left out, and a table per contrast of the genes called in each cell type.
    pub fn overview(&self) -> Vec<String> {
        let (mut lines, method) = (self.log.lines(), self.options.method);
        let names = self.cohort.cell_types.iter().map(|cell_type| cell_type.name.chars().count());
        let width = names.fold("cell type".len(), usize::max);
        let shown = if method == Method::Joint { 7 } else { 6 };
        let row = |name: &str, fields: [String; 7]| {
            fields[..shown]
                .iter()
                .fold(format!("  {name:width$}"), |row, field| format!("{row} {field:>11}"))
        };
        for tests in &self.tests {
            let Tally {
                contrast,
                cell_type,
                samples,
                cells,
                tested,
                significant,
                up,
                down,
                dispersion,
            } = self.tally(tests);
            if tests.cell_type == 0 {
                let heads =
                    ["samples", "cells", "tested", "significant", "up", "down", "dispersion"];
                let title = format!("{contrast} ({method}, FDR {})", self.options.fdr());
                lines.extend([String::new(), title, row("cell type", heads.map(String::from))]);
            }
            let counts = [samples, cells, tested, significant, up, down, dispersion];
            lines.push(row(&cell_type, counts.map(|count| count.to_string())));
        }
        lines
    }
}
