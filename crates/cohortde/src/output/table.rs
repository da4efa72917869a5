//! `results.tsv`.

use std::io::{self, Write};
use std::ops::Range;

use rayon::prelude::*;

use crate::{Analysis, Tests, Values};

/// Rows that one thread formats at a time, and such runs that are held before they are written.
const BATCH: (usize, usize) = (256, 32);

/// The user's text as a field that stays text: quoted if it holds a tab, a line break or a quote,
/// and behind an apostrophe if a spreadsheet would run it as a formula.
pub(super) fn field(text: &str) -> String {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@'])
        && text.len() > 1
        && text.parse::<f64>().is_err();
    let text = if is_formula { format!("'{text}") } else { text.to_owned() };
    if text.contains(['\t', '\n', '\r', '"']) {
        format!("\"{}\"", text.replace('"', "\"\""))
    } else {
        text
    }
}

impl Analysis {
    /// The table's column names.
    pub fn header(&self) -> Vec<&'static str> {
        let symbol = self.cohort.symbols.as_ref().map(|_| "symbol");
        let labels = ["cell_type", "contrast", "status", "n_samples", "significant"];
        ["gene"]
            .into_iter()
            .chain(symbol)
            .chain(labels)
            .chain(self.columns.iter().copied())
            .collect()
    }

    /// Writes the table, with tabs between fields and `NA` for a missing value.
    pub fn write_table(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{}", self.header().join("\t"))?;
        let label = |(gene, id): (usize, &String)| match &self.cohort.symbols {
            Some(symbols) => {
                format!("{}\t{}", field(id), field(symbols[gene].as_deref().unwrap_or("NA")))
            }
            None => field(id),
        };
        let genes: Vec<_> = self.cohort.genes.iter().enumerate().map(label).collect();
        let count = genes.len();
        let runs =
            |tests| (0..count).step_by(BATCH.0).map(move |at| (tests, at..count.min(at + BATCH.0)));
        let runs: Vec<_> = self.tests.iter().flat_map(runs).collect();
        // One batch is written while the next is formatted; the empty one at the end flushes the last.
        let mut ready: Vec<String> = Vec::new();
        for batch in runs.chunks(BATCH.1).chain([&[][..]]) {
            let rows =
                |(tests, run): &(&Tests, Range<usize>)| self.rows(tests, &genes, run.clone());
            let mut next = Vec::new();
            rayon::in_place_scope(|scope| {
                scope.spawn(|_| {
                    batch.par_iter().with_max_len(1).map(rows).collect_into_vec(&mut next)
                });
                ready.into_iter().try_for_each(|text| out.write_all(text.as_bytes()))
            })?;
            ready = next;
        }
        Ok(())
    }

    fn rows(&self, tests: &Tests, genes: &[String], run: Range<usize>) -> String {
        let cell_type = &self.cohort.cell_types[tests.cell_type];
        let contrast = &self.cohort.contrasts[tests.contrast];
        let labels = format!("\t{}\t{}\t", field(&cell_type.name), field(&contrast.name));
        let samples = format!("\t{}\t", cell_type.samples.len());
        let columns: Vec<_> = self.columns.iter().map(|name| tests.values(name)).collect();
        let mut text = String::with_capacity(run.len() * (labels.len() + 40 + 22 * columns.len()));
        let mut digits = zmij::Buffer::new();
        for gene in run {
            let called = if tests.significant[gene] { "true" } else { "false" };
            text.extend([&genes[gene], &labels, tests.status[gene].name(), &samples, called]);
            for column in &columns {
                text.push('\t');
                text.push_str(match column {
                    Some(Values::Numbers(values)) if !values[gene].is_nan() => {
                        digits.format(values[gene])
                    }
                    Some(Values::Words(words)) => words[gene].unwrap_or("NA"),
                    _ => "NA",
                });
            }
            text.push('\n');
        }
        text
    }
}

#[test]
fn labels_stay_text() {
    let fields = ["CD14+ Mono", "-1", "+", "=1+1", "@SUM(A1)", "a\t\"b\""].map(field);
    assert_eq!(fields, ["CD14+ Mono", "-1", "+", "'=1+1", "'@SUM(A1)", "\"a\t\"\"b\"\"\""]);
}
