//! `--keep` and `--drop`.

use cohortde_core::design::listed;

use super::Metadata;
use crate::{Error, Options, Result, Selection};

/// Each row's reason for being left out, as a position in `reasons`.
pub(super) struct Sieve {
    pub reasons: Vec<String>,
    pub rows: Vec<Option<u16>>,
}

impl Sieve {
    /// Applies the selections. Several `--keep`s of one column add up; those of different columns
    /// must all hold.
    pub fn new(metadata: &Metadata, options: &Options) -> Result<Self> {
        let mut sieve = Self { reasons: Vec::new(), rows: vec![None; metadata.len()] };
        for (flag, selections) in [("keep", &options.keep), ("drop", &options.drop)] {
            for Selection { column, values } in merged(selections) {
                let labels = metadata.labels(&column)?;
                let mut chosen = vec![false; labels.levels.len()];
                for text in &values {
                    let levels = resolve(text, &labels.levels).map_err(|unknown| {
                        let known = listed(&labels.levels);
                        Error::Options(format!(
                            "--{flag}: '{column}' has no '{unknown}'; it has {known}"
                        ))
                    })?;
                    levels.into_iter().for_each(|level| chosen[level] = true);
                }
                let is_chosen = |row| labels.code(row).is_some_and(|code| chosen[code]);
                let reason = format!("--{flag} {}", Selection { column, values });
                sieve.leave(reason, |row| is_chosen(row) == (flag == "drop"));
            }
        }
        Ok(sieve)
    }

    /// Leaves out the remaining rows that `fails`.
    pub fn leave(&mut self, reason: String, fails: impl Fn(usize) -> bool) {
        for (row, verdict) in self.rows.iter_mut().enumerate() {
            if verdict.is_none() && fails(row) {
                *verdict = Some(self.reasons.len() as u16);
            }
        }
        self.reasons.push(reason);
    }
}

fn merged(selections: &[Selection]) -> Vec<Selection> {
    let mut all: Vec<Selection> = Vec::new();
    for selection in selections {
        match all.iter_mut().find(|known| known.column == selection.column) {
            Some(known) => known.values.extend_from_slice(&selection.values),
            None => all.push(selection.clone()),
        }
    }
    all
}

/// The levels that a list joined by commas names, or the piece that names none. The longest level
/// wins, since cell ontology labels such as "CD4-positive, alpha-beta T cell" hold commas.
fn resolve<'a>(mut text: &'a str, levels: &[String]) -> std::result::Result<Vec<usize>, &'a str> {
    let mut found = Vec::new();
    loop {
        let ends = text.match_indices(',').map(|comma| comma.0).chain([text.len()]);
        let level_at =
            |end: usize| Some((levels.iter().position(|l| l == text[..end].trim())?, end));
        let Some((level, end)) = ends.filter_map(level_at).next_back() else {
            return Err(text.split(',').next().unwrap_or(text).trim());
        };
        found.push(level);
        match text.get(end + 1..) {
            Some(rest) => text = rest,
            None => return Ok(found),
        }
    }
}

#[test]
fn labels_may_hold_commas() {
    let levels = ["B cell", "CD4-positive", "CD4-positive, alpha-beta T cell"].map(String::from);
    assert_eq!(resolve("CD4-positive, alpha-beta T cell, B cell", &levels), Ok(vec![2, 0]));
    assert_eq!(resolve("CD4-positive,B cell", &levels), Ok(vec![1, 0]));
    assert_eq!(resolve("B cell,NK,CD4-positive", &levels), Err("NK"));
}
