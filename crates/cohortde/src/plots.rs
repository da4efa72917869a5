//! What plots of single genes are drawn from, in the report and in the bindings.

use std::collections::BTreeSet;

use cohortde_core::design::{Side, Variable, listed};
use cohortde_core::expression::{Expression, describe};
use cohortde_core::normalize::size_factors;
use serde::{Deserialize, Serialize};

use crate::{Analysis, Cohort, Error, Result};

/// How a plot of one contrast arranges the samples.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Groups {
    /// The groups that are compared, the baseline first. Where only a number is tested, one group
    /// with an empty name.
    pub names: Vec<String>,
    /// Per sample of [`Cohort::samples`], its group, or `None` if it is in none of them.
    pub of: Vec<Option<usize>>,
    /// The tested number, if there is one, as a position among the model's variables.
    pub number: Option<usize>,
}

impl Cohort {
    /// The gene with this identifier, or else those with this symbol.
    pub fn find_genes(&self, name: &str) -> Vec<usize> {
        if let Some(gene) = self.genes.iter().position(|id| id == name) {
            return vec![gene];
        }
        let symbols = self.symbols.iter().flatten().enumerate();
        symbols.filter(|(_, symbol)| symbol.as_deref() == Some(name)).map(|(at, _)| at).collect()
    }

    /// The genes of `--plot-genes`.
    pub(crate) fn named_genes(&self, names: &[String]) -> Result<Vec<usize>> {
        let found: Vec<_> = names.iter().map(|name| self.find_genes(name.trim())).collect();
        let unknown = names.iter().zip(&found).filter(|(_, genes)| genes.is_empty());
        let unknown: Vec<_> = unknown.map(|(name, _)| name).collect();
        if unknown.is_empty() {
            return Ok(found.concat());
        }
        let examples = listed(&self.genes[..self.genes.len().min(2)]);
        let remedy = match self.symbols {
            Some(_) => "or symbols",
            None => "or name the column of symbols with --gene-names",
        };
        Err(Error::Options(format!(
            "--plot-genes: the input has no gene {}; give identifiers such as {examples}, {remedy}",
            listed(&unknown)
        )))
    }

    /// The groups that one of [`Self::contrasts`] compares.
    pub fn groups_of(&self, contrast: usize) -> Groups {
        let (contrast, variables) = (&self.contrasts[contrast], &self.model.variables);
        let (factors, numbers): (Vec<_>, Vec<_>) =
            contrast.variables().into_iter().partition(|&at| variables[at].levels.is_some());
        let all: Vec<_> = (0..self.samples.len()).collect();
        let sides = self.model.design(contrast, &all).ok().and_then(|design| design.sides);
        // A key orders the groups, and then holds each factor's level.
        let key = |&sample: &usize| {
            let side = sides.as_ref().map(|sides| sides[sample]);
            let levels = factors.iter().map(|&at| variables[at].values[sample] as usize);
            (side != Some(Side::Neither))
                .then(|| (side == Some(Side::Treated), levels.collect::<Vec<_>>()))
        };
        let keys: Vec<_> = all.iter().map(key).collect();
        let known: Vec<_> = keys.iter().flatten().collect::<BTreeSet<_>>().into_iter().collect();
        let name = |(_, levels): &&(bool, Vec<usize>)| {
            let label = |(&at, &level): (&usize, _)| Variable::label(&variables[at], level as f64);
            factors.iter().zip(levels).map(label).collect::<Vec<_>>().join(", ")
        };
        Groups {
            names: known.iter().map(name).collect(),
            of: keys.iter().map(|key| known.binary_search(&key.as_ref()?).ok()).collect(),
            number: numbers.first().copied(),
        }
    }
}

impl Analysis {
    /// Each sample's mean and fitted distribution, for some of [`Cohort::genes`] in one of
    /// [`Cohort::cell_types`]. The samples are those of [`crate::CellType::samples`].
    pub fn expression(&self, cell_type: usize, genes: &[usize]) -> Expression {
        let samples = &self.cohort.cell_types[cell_type].summaries;
        describe(samples, &self.size_factors(cell_type), genes)
    }

    /// The size factors that the tests used, or the median of ratios where they used none.
    pub(crate) fn size_factors(&self, cell_type: usize) -> Vec<f64> {
        let mut own = self.tests.iter().filter(|tests| tests.cell_type == cell_type);
        let used = own.find_map(|tests| Vec::deserialize(tests.details.get("size_factors")?).ok());
        used.unwrap_or_else(|| size_factors(&self.cohort.cell_types[cell_type].sums()).factors)
    }
}
