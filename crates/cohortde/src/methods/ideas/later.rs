//! The negative binomial fits in a second pass over the cells, for the tested genes alone.
//!
//! Which genes are tested is known only after the first pass, and they are mostly a small share.

use cohortde_core::nb::{self, Fit};
use rayon::prelude::*;

use crate::gather::Visit;
use crate::study::Study;
use crate::{Cohort, Monitor, Result};

/// The nanoseconds that a second pass saves per gene, sample and cell type, typically.
const SAVED: u64 = 200;

/// Whether a second pass would take less time than fitting every gene in the first.
pub(crate) fn pays(study: &Study) -> bool {
    let fits = (study.grouping.groups.len() * study.genes.ids.len()) as u64;
    study.cells("").is_ok_and(|cells| cells.cost() < fits * SAVED)
}

/// Leaves in the cohort's summaries the fits of the genes that will be tested, and no others, so
/// that the plots are the same whichever pass made them.
pub(crate) fn fit(study: &Study, cohort: &mut Cohort, monitor: &dyn Monitor) -> Result<()> {
    let all = cohort.cell_types.par_iter().map(|of| super::detected(&study.options, of));
    let tested: Vec<Vec<usize>> = all.collect();
    let (mut summaries, mut genes) = (Vec::new(), Vec::new());
    let lists: Vec<_> = cohort.cell_types.iter().flat_map(|of| study.rows(of)).collect();
    for (cell_type, tested) in cohort.cell_types.iter_mut().zip(&tested) {
        summaries.extend(&mut cell_type.summaries);
        genes.resize(summaries.len(), &tested[..]);
    }
    let fits: Vec<Vec<Vec<Fit>>> = if summaries.iter().any(|of| of.nb.is_empty()) {
        let fit = |visit: Visit| Ok(visit.among(genes[visit.list], nb::estimate));
        study.cells("")?.map(("Fitting distributions", monitor), &lists, fit)?
    } else {
        let made = summaries.par_iter().zip(&genes);
        made.map(|(of, genes)| vec![genes.iter().map(|&gene| of.nb[gene]).collect()]).collect()
    };
    (summaries, fits, genes).into_par_iter().for_each(|(summary, runs, genes)| {
        summary.nb = vec![Fit::default(); summary.counts.len()];
        genes
            .iter()
            .zip(runs.into_iter().flatten())
            .for_each(|(&gene, fit)| summary.nb[gene] = fit);
    });
    Ok(())
}
