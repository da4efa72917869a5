//! The results table as columns, for data frames.

use std::iter::repeat_n;

use cohortde_io::Column;

use crate::{Analysis, Tests, Values};

/// One column of the results table, with the rows of `results.tsv`.
#[derive(Clone, Debug, PartialEq)]
pub enum TableColumn {
    /// Numbers, or labels exactly as in the input.
    Values(Column),
    /// Whole numbers.
    Counts(Vec<i32>),
    /// Truth values.
    Flags(Vec<bool>),
}

impl Analysis {
    /// The column of a name in [`Self::header`].
    pub fn column(&self, name: &str) -> TableColumn {
        let (cohort, genes) = (&self.cohort, self.cohort.genes.len());
        let tests = || self.tests.iter();
        let per_test = |levels: Vec<String>, code: fn(&Tests) -> usize| Column::Labels {
            levels,
            codes: tests().flat_map(|tests| repeat_n(code(tests) as u32, genes)).collect(),
        };
        TableColumn::Values(match name {
            "gene" => self.per_gene(cohort.genes.iter().map(Some)),
            "symbol" => self.per_gene(cohort.symbols.iter().flatten().map(Option::as_ref)),
            "cell_type" => {
                let names = cohort.cell_types.iter().map(|of| of.name.clone());
                per_test(names.collect(), |tests| tests.cell_type)
            }
            "contrast" => {
                let names = cohort.contrasts.iter().map(|of| of.name.clone());
                per_test(names.collect(), |tests| tests.contrast)
            }
            "status" => Column::from_labels(
                tests().flat_map(|tests| &tests.status).map(|status| Some(status.name())),
            ),
            "n_samples" => {
                let count = |tests: &Tests| cohort.cell_types[tests.cell_type].samples.len() as i32;
                let counts = tests().flat_map(|tests| repeat_n(count(tests), genes));
                return TableColumn::Counts(counts.collect());
            }
            "significant" => {
                let called = tests().flat_map(|tests| &tests.significant);
                return TableColumn::Flags(called.copied().collect());
            }
            _ => self.of_method(name),
        })
    }

    fn per_gene<'a>(&self, labels: impl Iterator<Item = Option<&'a String>>) -> Column {
        let mut column = Column::from_labels(labels);
        if let Column::Labels { codes, .. } = &mut column {
            *codes = codes.repeat(self.tests.len());
        }
        column
    }

    fn of_method(&self, name: &str) -> Column {
        let (tests, genes) = (self.tests.iter(), self.cohort.genes.len());
        if tests.clone().any(|tests| matches!(tests.values(name), Some(Values::Words(_)))) {
            let missing = vec![None; genes];
            let words = tests.flat_map(|tests| tests.words(name).unwrap_or(&missing));
            return Column::from_labels(words.copied());
        }
        let missing = vec![f64::NAN; genes];
        let runs: Vec<_> = tests.map(|tests| tests.numbers(name).unwrap_or(&missing)).collect();
        Column::Numbers(runs.concat())
    }
}
