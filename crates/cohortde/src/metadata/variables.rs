//! Columns as the variables of a model: one value per sample, or per cell.

use std::collections::HashMap;

use cohortde_core::design::Variable;
use unicode_normalization::UnicodeNormalization;

use super::labels::Reading;
use super::{Grouping, Labels, Metadata};
use crate::{Error, Result};

/// The most levels that a cell-level factor may have.
const MAX_CELL_LEVELS: usize = 50;

impl Metadata<'_> {
    /// A column's label in each of `samples`, which must each have exactly one.
    pub fn per_sample(&self, name: &str, grouping: &Grouping, samples: &[usize]) -> Result<Labels> {
        let labels = self.labels(name)?;
        let mut first = vec![None; grouping.samples.len()];
        for group in
            grouping.groups.iter().filter(|group| samples.binary_search(&group.sample).is_ok())
        {
            let first = *first[group.sample].get_or_insert(group.rows[0]);
            let (sample, columns) = (&grouping.samples[group.sample], grouping.columns.join(","));
            if let Some(&other) =
                group.rows.iter().find(|&&row| labels.code(row) != labels.code(first))
            {
                let [one, other] = [first, other].map(|row| labels.get(row).unwrap_or("NA"));
                return Err(Error::Data(format!(
                    "'{name}' varies within sample '{sample}' ('{one}' and '{other}'); if donors \
                     give several samples, name them with --donor, or give --sample {columns},{name}"
                )));
            }
            if labels.code(first).is_none() {
                let cause = self
                    .absence(name, first)
                    .map(|cause| format!(" ({cause})"))
                    .unwrap_or_default();
                return Err(Error::Data(format!(
                    "'{name}' is missing for sample '{sample}'{cause}; supply it with --samples, or \
                     leave the sample out with --drop"
                )));
            }
        }
        Ok(labels.select(samples.iter().map(|&sample| first[sample])))
    }

    /// A cell-level covariate as numeric columns with a value per row: itself, or an indicator of
    /// each level but the first. Every grouped row must have a value.
    pub fn per_cell(
        &self,
        name: &str,
        grouping: &Grouping,
        as_factor: bool,
    ) -> Result<Vec<Vec<f64>>> {
        let mut rows = vec![None; self.len()];
        grouping.groups.iter().flat_map(|group| &group.rows).for_each(|&row| rows[row] = Some(row));
        let labels = self.labels(name)?.select(rows.iter().copied());
        let missing = rows.iter().flatten().filter(|&&row| labels.code(row).is_none()).count();
        if missing > 0 {
            return Err(Error::Data(format!(
                "--cell-adjust: '{name}' is missing for {missing} cells; supply it with --cells"
            )));
        }
        let Variable { levels, values, .. } = labels.into_variable(name, as_factor)?;
        let indicator =
            |level: usize| values.iter().map(|&v| f64::from(v == level as f64)).collect();
        match levels.map(|levels| levels.len()) {
            None => Ok(vec![values]),
            Some(levels @ ..=MAX_CELL_LEVELS) => Ok((1..levels).map(indicator).collect()),
            Some(levels) => Err(Error::Data(format!(
                "--cell-adjust: '{name}' has {levels} levels, and the limit is {MAX_CELL_LEVELS}"
            ))),
        }
    }
}

impl Labels {
    /// Refuses levels that differ only in case, spaces, a final full stop or the encoding of an
    /// accent, which are more often a slip than two groups.
    pub fn check_spellings(&self, name: &str) -> Result<()> {
        let mut seen = HashMap::new();
        let slip = self.levels.iter().find_map(|level| {
            let letters = level.trim_end_matches('.').nfkc().filter(|c| !c.is_whitespace());
            Some((seen.insert(letters.collect::<String>().to_lowercase(), level)?, level))
        });
        let Some((one, other)) = slip else { return Ok(()) };
        Err(Error::Data(format!(
            "'{name}' has both '{one}' and '{other}'; spell them alike, or keep them apart with \
             --categorical {name}"
        )))
    }

    /// A number if every label spells one, unless `as_factor`; else a factor. NaN is missing.
    pub fn into_variable(self, name: &str, as_factor: bool) -> Result<Variable> {
        let numbers = match Reading::of(&self.levels) {
            _ if as_factor => None,
            Reading::Text => None,
            Reading::Numbers(numbers) => Some(numbers),
            Reading::Mixed(odd) => {
                let odd = &self.levels[odd];
                return Err(Error::Data(format!(
                    "'{name}' holds numbers, but also '{odd}'; correct that value, leave it out \
                     with --drop, or read all as labels with --categorical {name}"
                )));
            }
        };
        let value = |code: usize| numbers.as_ref().map_or(code as f64, |numbers| numbers[code]);
        let values = (0..self.len()).map(|row| self.code(row).map_or(f64::NAN, value)).collect();
        Ok(Variable { name: name.into(), levels: numbers.is_none().then_some(self.levels), values })
    }
}
