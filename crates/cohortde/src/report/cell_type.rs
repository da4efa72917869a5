//! One cell type's samples, packed.

use cohortde_core::expression::{Level, describe};
use cohortde_core::pca::components;
use serde_json::{Value, json};

use super::block::{Block, Packed};
use crate::Analysis;

/// The block has four numbers per gene and sample: the mean, the share of cells with a count, and
/// the curve's mean and dispersion.
pub(super) fn pack(analysis: &Analysis, at: usize, genes: &[usize]) -> Packed {
    let of = &analysis.cohort.cell_types[at];
    let (sums, size_factors) = (of.sums(), analysis.size_factors(at));
    let expression = describe(&of.summaries, &size_factors, genes);
    let mut block = Block::with_capacity(4 * genes.len() * sums.len(), 0);
    for &Level { mean, detected, curve } in expression.genes.iter().flatten() {
        let (centre, dispersion) =
            curve.map_or((f64::NAN, f64::NAN), |of| (of.mean, of.dispersion));
        block.numbers([mean, detected, centre, dispersion].into_iter());
    }
    let total = |counts: &&[u32]| counts.iter().map(|&count| u64::from(count)).sum::<u64>();
    let about = json!({
        "name": of.name,
        "samples": of.samples,
        "cells": of.summaries.iter().map(|summary| summary.depths.len()).collect::<Value>(),
        "totals": sums.iter().map(total).collect::<Value>(),
        "depth": expression.depth,
        "pca": components(&sums, &size_factors),
        "plotted": genes,
    });
    Packed { about, block: block.finish(&[]) }
}
