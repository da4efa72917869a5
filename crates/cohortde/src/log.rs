//! What a run decided on the user's behalf, and what it left out.

use serde::{Deserialize, Serialize};

/// A kind of thing that can be left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    /// Cells, which are counted and not named.
    #[strum(to_string = "cell")]
    Cell,
    /// Samples.
    #[strum(to_string = "sample")]
    Sample,
    /// Cell types.
    #[strum(to_string = "cell type")]
    CellType,
    /// Genes that have no row in the results. Those that have one carry their reason in `status`.
    #[strum(to_string = "gene")]
    Gene,
}

/// Things of one kind that were left out for one reason.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeftOut {
    /// What they are.
    pub unit: Unit,
    /// How many there are.
    pub count: usize,
    /// Why they were left out.
    pub reason: String,
    /// Their labels, except for cells.
    pub names: Vec<String>,
}

impl std::fmt::Display for LeftOut {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        const SHOWN: usize = 6;
        let Self { unit, count, reason, names } = self;
        write!(out, "{count} {unit}{}: {reason}", if *count == 1 { "" } else { "s" })?;
        match names.len() {
            0 => Ok(()),
            1..=SHOWN => write!(out, " ({})", names.join(", ")),
            _ => write!(out, " ({}, …)", names[..SHOWN].join(", ")),
        }
    }
}

/// The decisions and omissions of a run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Log {
    /// How the input was read and the model was built, a sentence each.
    pub notes: Vec<String>,
    /// What was left out.
    pub left_out: Vec<LeftOut>,
}

impl Log {
    pub(crate) fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    pub(crate) fn leave_cells(&mut self, count: usize, reason: &str) {
        self.leave(LeftOut { unit: Unit::Cell, count, reason: reason.into(), names: Vec::new() });
    }

    pub(crate) fn leave_named(&mut self, unit: Unit, names: Vec<String>, reason: &str) {
        self.leave(LeftOut { unit, count: names.len(), reason: reason.into(), names });
    }

    /// Adds the log of another part of the same study.
    pub(crate) fn absorb(&mut self, other: Self) {
        other.notes.into_iter().for_each(|note| self.note(note));
        other.left_out.into_iter().for_each(|more| self.leave(more));
    }

    fn leave(&mut self, mut more: LeftOut) {
        let same = |known: &&mut LeftOut| (known.unit, &known.reason) == (more.unit, &more.reason);
        match self.left_out.iter_mut().find(same) {
            _ if more.count == 0 => {}
            None => self.left_out.push(more),
            Some(known) => {
                known.count += more.count;
                known.names.append(&mut more.names);
            }
        }
    }
}
