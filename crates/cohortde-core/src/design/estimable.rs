//! What a set of samples can estimate, and the design that tests it.

use std::collections::{BTreeMap, BTreeSet};

use super::coding::Coefficient;
use super::contrast::Step;
use super::{Contrast, Design, Donors, Model, Pairing, Side};
use crate::linalg::{Mat, Span, dot, from_columns};
use crate::status::Status;

/// A model's columns once an effect per group of samples is taken out: the intercept where all
/// samples are one group, or the donors' effects.
struct Columns {
    coefficients: Vec<Coefficient>,
    /// Each column less its value in the group's first sample, which leaves exact zeros where a
    /// variable is constant within groups.
    differences: Vec<Vec<f64>>,
    /// The columns that the earlier ones do not determine.
    kept: Vec<usize>,
}

impl Columns {
    fn new(model: &Model, samples: &[usize], groups: Option<&[usize]>) -> Self {
        let mut seen = BTreeMap::new();
        let group = |row: usize| groups.map_or(0, |groups| groups[row]);
        let first: Vec<_> =
            (0..samples.len()).map(|row| *seen.entry(group(row)).or_insert(row)).collect();
        let difference = |coefficient: &Coefficient| {
            let column = coefficient.column(model, samples);
            column.iter().zip(&first).map(|(value, &first)| value - column[first]).collect()
        };
        let coefficients = model.coefficients(samples);
        let differences: Vec<Vec<f64>> = coefficients.iter().map(difference).collect();
        let mut span = Span::default();
        let kept = (0..differences.len()).filter(|&k| span.push(&differences[k])).collect();
        Self { coefficients, differences, kept }
    }

    /// A contrast is estimable when it is a combination of the model matrix's rows.
    fn can_estimate(&self, contrast: &Contrast) -> bool {
        let norm = |column: &Vec<f64>| Some(dot(column, column).sqrt()).filter(|&norm| norm > 0.0);
        let norms: Vec<_> = self.differences.iter().map(|c| norm(c).unwrap_or(1.0)).collect();
        let scaled = |entry: &dyn Fn(usize) -> f64| -> Vec<f64> {
            (0..norms.len()).map(|k| entry(k) / norms[k]).collect()
        };
        let mut rows = Span::default();
        for row in 0..self.differences.first().map_or(0, Vec::len) {
            if rows.basis().len() < self.kept.len() {
                rows.push(&scaled(&|k| self.differences[k][row]));
            }
        }
        contrast.rows.iter().all(|steps| {
            let weights = scaled(&|k| self.coefficients[k].weight(contrast, steps));
            weights.iter().any(|&weight| weight != 0.0) && rows.contains(&weights)
        })
    }
}

fn distinct(values: impl IntoIterator<Item = usize>) -> usize {
    values.into_iter().collect::<BTreeSet<_>>().len()
}

impl Model {
    /// The design that tests `contrast` on these samples, or why there is none.
    pub fn design(&self, contrast: &Contrast, samples: &[usize]) -> Result<Design, Status> {
        let units = self.units(samples);
        let (n, donors) = (samples.len(), distinct(units.iter().copied()));
        let sizes = self.group_sizes(contrast, samples, &units);
        if sizes.contains(&0) {
            return Err(Status::GroupAbsent);
        }
        if !contrast.is_overall() && sizes.contains(&1) {
            return Err(Status::NoReplicates);
        }
        let within = contrast.pairing == Pairing::WithinDonors;
        let columns = Columns::new(self, samples, within.then_some(&units));
        let rank = columns.kept.len();
        let (freedom, relation) = match contrast.pairing {
            Pairing::WithinDonors => (n - donors - rank, Donors::Within(units)),
            _ if donors == n => (n - 1 - rank, Donors::Independent),
            _ => {
                let inside = Columns::new(self, samples, Some(&units)).kept.len();
                ((donors + inside).saturating_sub(rank + 1), Donors::Between(units))
            }
        };
        if freedom == 0 {
            return Err(Status::NoReplicates);
        }
        if !columns.can_estimate(contrast) {
            return Err(Status::Confounded);
        }

        let kept: Vec<_> = columns.kept.iter().map(|&k| &columns.coefficients[k]).collect();
        let mut x = vec![vec![1.0; n]];
        x.extend(kept.iter().map(|coefficient| coefficient.column(self, samples)));
        let weight = |row: usize, column: usize| match column {
            0 => 0.0,
            _ => kept[column - 1].weight(contrast, &contrast.rows[row]),
        };
        let design = Design {
            samples: samples.to_vec(),
            x: from_columns(n, &x),
            contrast: Mat::from_fn(contrast.rows.len(), x.len(), weight),
            sides: self.sides(contrast, samples),
            strata: self.strata(contrast, samples, &relation),
            donors: relation,
        };
        if is_partly_within(&design) { Err(Status::Confounded) } else { Ok(design) }
    }

    /// The terms that add less than they should to the earlier ones (and to the donors, in a
    /// comparison within donors) on these samples, because they are constant or aliased.
    pub fn redundant_terms(&self, samples: &[usize], pairing: Pairing) -> Vec<String> {
        let units = self.units(samples);
        let within = pairing == Pairing::WithinDonors;
        let Columns { coefficients, kept, .. } =
            Columns::new(self, samples, within.then_some(&units));
        let is_redundant = |&term: &usize| {
            let own: Vec<_> =
                (0..coefficients.len()).filter(|&k| coefficients[k].term == term).collect();
            own.is_empty() || own.iter().any(|k| !kept.contains(k))
        };
        (0..self.terms.len()).filter(is_redundant).map(|t| self.term_name(&self.terms[t])).collect()
    }

    pub(super) fn pairing(&self, contrast: &Contrast) -> Pairing {
        let samples: Vec<_> = (0..self.samples()).collect();
        let units = self.units(&samples);
        if distinct(units.iter().copied()) == samples.len() {
            Pairing::Independent
        } else if Columns::new(self, &samples, Some(&units)).can_estimate(contrast) {
            Pairing::WithinDonors
        } else {
            Pairing::BetweenDonors
        }
    }

    /// Each sample's donor, numbered from 0 in order of appearance.
    fn units(&self, samples: &[usize]) -> Vec<usize> {
        let mut numbers = BTreeMap::new();
        let number = |&sample: &usize| {
            let next = numbers.len();
            *numbers.entry(self.donors.as_ref().map_or(sample, |d| d[sample])).or_insert(next)
        };
        samples.iter().map(number).collect()
    }

    fn is_at(&self, sample: usize, &(variable, value): &(usize, f64)) -> bool {
        let of = &self.variables[variable];
        of.levels.is_none() || of.values[sample] == value
    }

    /// The combinations of levels that the steps compare.
    fn groups(contrast: &Contrast, steps: &[Step]) -> Vec<Vec<(usize, f64)>> {
        steps.iter().fold(vec![contrast.at.clone()], |groups, step| {
            let ends = [(step.variable, step.from), (step.variable, step.to)];
            groups.iter().flat_map(|group| ends.map(|end| [group, &[end][..]].concat())).collect()
        })
    }

    fn is_in(&self, sample: usize, group: &[(usize, f64)]) -> bool {
        group.iter().all(|setting| self.is_at(sample, setting))
    }

    /// The number of donors in each group that the contrast compares.
    fn group_sizes(&self, contrast: &Contrast, samples: &[usize], units: &[usize]) -> Vec<usize> {
        let size = |group: Vec<(usize, f64)>| {
            distinct(
                (0..units.len())
                    .filter(|&row| self.is_in(samples[row], &group))
                    .map(|row| units[row]),
            )
        };
        contrast.rows.iter().flat_map(|steps| Self::groups(contrast, steps)).map(size).collect()
    }

    fn sides(&self, contrast: &Contrast, samples: &[usize]) -> Option<Vec<Side>> {
        let [steps] = &contrast.rows[..] else { return None };
        let [reference, treated] = &Self::groups(contrast, steps)[..] else { return None };
        self.variables[steps[0].variable].levels.as_ref()?;
        let side = |&sample: &usize| match sample {
            _ if self.is_in(sample, reference) => Side::Reference,
            _ if self.is_in(sample, treated) => Side::Treated,
            _ => Side::Neither,
        };
        Some(samples.iter().map(side).collect())
    }

    /// The hypothesis says nothing of the samples outside the groups compared, so they stay put.
    fn strata(&self, contrast: &Contrast, samples: &[usize], donors: &Donors) -> Vec<usize> {
        let groups: Vec<_> =
            contrast.rows.iter().flat_map(|steps| Self::groups(contrast, steps)).collect();
        let unit = |row: usize| if let Donors::Between(units) = donors { units[row] } else { row };
        let is_compared = |&row: &usize| groups.iter().any(|group| self.is_in(samples[row], group));
        let compared: BTreeSet<_> = (0..samples.len()).filter(is_compared).map(unit).collect();
        let stratum = |unit: usize| if compared.contains(&unit) { 0 } else { 1 + unit };
        (0..samples.len()).map(unit).map(stratum).collect()
    }
}

/// Whether the tested variable varies within some donors although the test is between donors:
/// then neither a fixed effect nor moving donors whole tests it.
fn is_partly_within(design: &Design) -> bool {
    let Donors::Between(donors) = &design.donors else { return false };
    let (tested, mut first) = (design.tested(), BTreeMap::new());
    (0..donors.len())
        .any(|row| tested.row(row) != tested.row(*first.entry(donors[row]).or_insert(row)))
}
