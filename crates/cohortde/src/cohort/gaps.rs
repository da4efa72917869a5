//! Says what a cohort cannot test, and why.

use cohortde_core::design::{Contrast, Formula, Model, Pairing, listed};
use cohortde_core::status::Status;

use super::{CellType, Cohort};
use crate::question::Question;
use crate::{Error, Log, Method, Result, Unit};

impl Cohort {
    pub(super) fn check_pairing(&self, method: Method, donor: &str, log: &mut Log) -> Result<()> {
        for Contrast { name, pairing, .. } in &self.contrasts {
            match (pairing, method) {
                (Pairing::Independent, _) => {}
                (Pairing::WithinDonors, _) => {
                    log.note(format!("'{name}' is compared within donors"))
                }
                (Pairing::BetweenDonors, Method::Joint | Method::Ideas) => {
                    log.note(format!(
                        "'{name}' is compared between donors, which are the independent units"
                    ));
                }
                (Pairing::BetweenDonors, Method::Deseq2 | Method::Scdetect) => {
                    return Err(Error::Design(format!(
                        "--method {method} cannot compare '{name}' between donors who give several \
                         samples; pool them with --sample {donor} and no --donor, or use --method joint"
                    )));
                }
            }
        }
        Ok(())
    }

    /// Fails if no cell type can test any contrast.
    pub(super) fn check_testable(&self, question: &Question) -> Result<()> {
        if (0..self.contrasts.len()).any(|contrast| self.testable(contrast).next().is_some()) {
            return Ok(());
        }
        let (contrast, all) = (&self.contrasts[0], (0..self.samples.len()).collect::<Vec<_>>());
        let name = &contrast.name;
        Err(Error::Design(match self.model.design(contrast, &all) {
            Err(Status::Confounded) => {
                match &self.confounders(&question.formula, contrast, &all)[..] {
                    [] if contrast.pairing == Pairing::BetweenDonors => format!(
                        "'{name}' varies within some donors but cannot be estimated within donors; test \
                     it with --contrast one pair of levels at a time, or simplify the design"
                    ),
                    [] => format!(
                        "'{name}' is confounded with the covariates; leave some of them out"
                    ),
                    terms => format!(
                        "'{name}' is confounded with {}, so their effects cannot be told apart; leave \
                     that out of the design",
                        listed(terms)
                    ),
                }
            }
            Err(Status::NoReplicates) => format!(
                "there are no replicates for '{name}': each group needs samples from at least two \
                 donors, and the design fewer coefficients than its {} samples allow",
                all.len()
            ),
            Err(status) => format!("'{name}' cannot be tested: {}", status.reason()),
            Ok(_) => {
                let reason = |of: &CellType| {
                    format!(
                        "{}: {}",
                        of.name,
                        of.designs[0].as_ref().err().map_or("", |s| s.reason())
                    )
                };
                let reasons: Vec<_> = self.cell_types.iter().take(3).map(reason).collect();
                format!(
                    "no cell type can test '{name}' ({}); check --cell-type and --min-cells",
                    reasons.join("; ")
                )
            }
        }))
    }

    /// The covariates without which the contrast could be estimated.
    fn confounders(
        &self,
        formula: &Formula,
        contrast: &Contrast,
        samples: &[usize],
    ) -> Vec<String> {
        let mut terms = formula.terms.clone();
        terms.retain(|term| {
            let mut rest = formula.clone();
            rest.terms.retain(|other| other != term);
            let model = Model::new(&rest, self.model.variables.clone(), self.model.donors.clone());
            model.is_ok_and(|model| model.design(contrast, samples).is_ok())
        });
        terms.iter().map(|term| term.join(":")).collect()
    }

    /// Names the contrasts that a cell type cannot test, and the terms that add nothing.
    pub(super) fn note_gaps(&self, log: &mut Log) {
        let all: Vec<_> = (0..self.samples.len()).collect();
        for (at, Contrast { name, pairing, .. }) in self.contrasts.iter().enumerate() {
            let everywhere = self.model.redundant_terms(&all, *pairing);
            let others = match pairing {
                Pairing::WithinDonors => "the donors or other terms",
                _ => "other terms",
            };
            let mut note = |terms: &[String], place: &str| {
                let what = format!("constant, or wholly or partly determined by {others}");
                if !terms.is_empty() {
                    log.note(format!(
                        "{place}, {what}: {}; the redundant part is left out",
                        listed(terms)
                    ));
                }
            };
            note(&everywhere, "in all cell types");
            for (_, cell_type, _) in self.testable(at) {
                let mut terms = self.model.redundant_terms(&cell_type.samples, *pairing);
                terms.retain(|term| !everywhere.contains(term));
                note(&terms, &format!("in {}", cell_type.name));
            }
            for CellType { name: cell_type, designs, .. } in &self.cell_types {
                if let Err(status) = designs[at] {
                    let reason = format!("'{name}' cannot be tested: {}", status.reason());
                    log.leave_named(Unit::CellType, vec![cell_type.clone()], &reason);
                }
            }
        }
    }
}
