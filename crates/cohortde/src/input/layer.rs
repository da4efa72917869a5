//! Finds the matrix that holds counts.

use cohortde_core::cells::Block;
use cohortde_core::design::listed;
use cohortde_core::tidy::is_count;
use cohortde_io::Source;

use crate::{Error, Log, Result};

/// A glance looks at this many places, and at about this many entries in each.
const GLANCE: (u64, u64) = (3, 4096);

/// Some of a matrix's values. The pass over the cells checks the rest.
#[derive(PartialEq)]
pub(crate) struct Glance {
    entries: u64,
    values: Vec<f32>,
}

impl Glance {
    pub fn at(source: &dyn Source, name: &str) -> Result<Self> {
        let matrix = source.matrix(name)?;
        let (offsets, mut reader, mut block) =
            (matrix.offsets(), matrix.reader()?, Block::default());
        let (lines, entries) = (offsets.len() - 1, offsets[offsets.len() - 1]);
        let mut end = 0;
        for place in (0..GLANCE.0).map(|k| entries / GLANCE.0 * k) {
            let start = (offsets.partition_point(|&offset| offset <= place) - 1).max(end);
            end = offsets.partition_point(|&offset| offset < place + GLANCE.1).clamp(start, lines);
            reader.read(start..end, &mut block)?;
        }
        Ok(Self { entries, values: block.values })
    }

    /// A value that is not a count.
    pub fn objection(&self) -> Option<f32> {
        self.values.iter().copied().find(|&value| !is_count(value))
    }
}

/// The matrix that was asked for, or else the only one that holds counts.
pub(super) fn choose(source: &dyn Source, asked: Option<&str>, log: &mut Log) -> Result<String> {
    let (file, names) = (source.name(), source.matrices());
    match (&names[..], asked) {
        ([], _) => {
            return Err(Error::Data(format!("{file} has no matrix; give a file with counts")));
        }
        (_, Some(asked)) if !names.iter().any(|name| name == asked) => {
            let names = listed(&names);
            return Err(Error::Options(format!(
                "--layer: {file} has no matrix '{asked}'; it has {names}"
            )));
        }
        // There is nothing to choose from, and the pass will check every value.
        ([only], _) => return Ok(only.clone()),
        (_, Some(asked)) if Glance::at(source, asked)?.objection().is_none() => {
            return Ok(asked.into());
        }
        _ => {}
    }
    let glances: Vec<_> =
        names.iter().map(|name| Glance::at(source, name)).collect::<Result<_>>()?;
    let is_copy_of_x = |k: usize| k > 0 && names[0] == "X" && glances[k] == glances[0];
    let holds_counts = |&k: &usize| glances[k].objection().is_none() && !is_copy_of_x(k);
    let counts: Vec<_> = (0..names.len()).filter(holds_counts).map(|k| &names[k]).collect();
    let problem = match (&counts[..], asked) {
        ([], _) => format!("none of {} holds counts; give a file with raw counts", listed(&names)),
        (_, Some(asked)) => {
            format!("'{asked}' does not hold counts; give --layer one of {}", listed(&counts))
        }
        ([only], None) => {
            log.note(format!("counts are read from '{only}'"));
            return Ok((*only).clone());
        }
        (_, None) => {
            format!("several matrices hold counts; give --layer one of {}", listed(&counts))
        }
    };
    Err(Error::Data(format!("{file}: {problem}")))
}
