//! Columns read as labels or as numbers, whichever way they were stored.

use std::cmp::Ordering;
use std::collections::HashMap;

use cohortde_io::Column;

/// What tables hold in place of a value.
const MISSING_WORDS: [&str; 8] = ["", "NA", "N/A", "n/a", "#N/A", "<NA>", "nan", "NaN"];

/// A label or nothing per row. The levels are distinct and in a fixed order, whatever the input's:
/// numbers by value, then text alphabetically without regard to case.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Labels {
    pub levels: Vec<String>,
    codes: Vec<u32>,
}

/// The finite number that a label spells.
pub(crate) fn number(label: &str) -> Option<f64> {
    label.parse().ok().filter(|number: &f64| number.is_finite())
}

impl Labels {
    /// Sorts the levels and merges equal ones. Spaces around a label are not part of it.
    pub fn new(levels: &[String], codes: impl IntoIterator<Item = u32>) -> Self {
        let known = levels.iter().map(|level| level.trim()).zip(0..);
        let known = known.filter(|(level, _)| !MISSING_WORDS.contains(level));
        let key = |(level, old): (&str, usize)| {
            (number(level).unwrap_or(f64::INFINITY), level.to_lowercase(), level.to_owned(), old)
        };
        let mut keys: Vec<_> = known.map(key).collect();
        keys.sort_by(|a, b| a.partial_cmp(b).unwrap_or(Ordering::Equal));
        let (mut sorted, mut new) = (Vec::new(), vec![Column::MISSING; levels.len()]);
        for (_, _, level, old) in keys {
            if sorted.last() != Some(&level) {
                sorted.push(level);
            }
            new[old] = sorted.len() as u32 - 1;
        }
        let recode = |code: u32| new.get(code as usize).copied().unwrap_or(Column::MISSING);
        Self { levels: sorted, codes: codes.into_iter().map(recode).collect() }
    }

    /// One label for all rows.
    pub fn constant(label: &str, rows: usize) -> Self {
        Self { levels: vec![label.into()], codes: vec![0; rows] }
    }

    /// The rows of several columns, one after the other.
    pub fn stacked(columns: Vec<Column>) -> Self {
        let (mut levels, mut codes) = (Vec::new(), Vec::new());
        for column in columns {
            let (more, own) = match column {
                Column::Labels { levels, codes } => (levels, codes),
                Column::Numbers(values) => spelled(&values),
            };
            if codes.is_empty() && levels.is_empty() {
                codes = own;
            } else {
                codes.extend(own.iter().map(|code| code.saturating_add(levels.len() as u32)));
            }
            levels.extend(more);
        }
        Self::new(&levels, codes)
    }

    pub fn len(&self) -> usize {
        self.codes.len()
    }

    /// A row's position in `levels`.
    pub fn code(&self, row: usize) -> Option<usize> {
        Some(self.codes[row]).filter(|&code| code != Column::MISSING).map(|code| code as usize)
    }

    pub fn get(&self, row: usize) -> Option<&str> {
        self.code(row).map(|code| self.levels[code].as_str())
    }

    /// With `5144.0` respelled as `5144` where only that is one of the `known` labels: pandas writes
    /// a column of numbered donors so once it has a gap.
    pub fn respelled(self, known: &[String]) -> Self {
        let respell = |level: &String| {
            let whole = level.strip_suffix(".0").filter(|_| !known.contains(level));
            whole.filter(|whole| known.iter().any(|k| k == whole)).unwrap_or(level).to_owned()
        };
        Self::new(&self.levels.iter().map(respell).collect::<Vec<_>>(), self.codes)
    }

    /// These rows, with only the levels that they use.
    pub fn select(&self, rows: impl IntoIterator<Item = Option<usize>>) -> Self {
        let code = |row: Option<usize>| row.map_or(Column::MISSING, |row| self.codes[row]);
        let codes: Vec<_> = rows.into_iter().map(code).collect();
        let mut used = vec![String::new(); self.levels.len()];
        for &code in &codes {
            if let Some(level) = used.get_mut(code as usize).filter(|level| level.is_empty()) {
                level.clone_from(&self.levels[code as usize]);
            }
        }
        Self::new(&used, codes)
    }
}

/// Numbers as levels and codes.
fn spelled(values: &[f64]) -> (Vec<String>, Vec<u32>) {
    let (mut levels, mut known) = (Vec::new(), HashMap::new());
    let mut last = None;
    let code = |value: &f64| {
        // Neighbouring cells mostly share their sample's value, which saves the look-up.
        let code = last.filter(|&(bits, _)| bits == value.to_bits()).map(|(_, code)| code);
        let code = code.unwrap_or_else(|| {
            *known.entry(value.to_bits()).or_insert_with(|| {
                levels.push((value + 0.0).to_string());
                levels.len() as u32 - 1
            })
        });
        last = Some((value.to_bits(), code));
        code
    };
    let codes = values.iter().map(code).collect();
    (levels, codes)
}

impl From<Labels> for Column {
    fn from(Labels { levels, codes }: Labels) -> Self {
        Self::Labels { levels, codes }
    }
}

/// How a variable's labels read.
pub(crate) enum Reading {
    /// Every level is a number: these.
    Numbers(Vec<f64>),
    Text,
    /// Most levels are numbers, but this one is not.
    Mixed(usize),
}

impl Reading {
    pub fn of(levels: &[String]) -> Self {
        // A zero in front, as in 007, marks a code and not an amount.
        let is_padded = |level: &String| {
            level.len() > 1 && level.starts_with('0') && level.bytes().all(|b| b.is_ascii_digit())
        };
        let numbers: Vec<_> = levels.iter().filter_map(|level| number(level)).collect();
        match levels.iter().position(|level| number(level).is_none()) {
            _ if levels.iter().any(is_padded) => Self::Text,
            None => Self::Numbers(numbers),
            Some(odd) if 2 * numbers.len() > levels.len() => Self::Mixed(odd),
            Some(_) => Self::Text,
        }
    }
}
