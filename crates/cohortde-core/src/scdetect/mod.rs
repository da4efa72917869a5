//! scDETECT (Xu et al. 2025): the probability that a gene's mean changes in a cell type, given the
//! evidence of all cell types and a prior that follows their tree.

mod evidence;
#[cfg(test)]
mod tests;

use rayon::prelude::*;

use crate::deseq2::Test;
use crate::design::Design;
use crate::math::lanes::{LANES, Lanes};
use crate::monitor::{Cancelled, Monitor};
use crate::status::Status;
use crate::tree::{Choice, Learned, Tree};

/// A gene counts towards the prior where its first-round p-value is below this.
const PRIOR_CUTOFF: f64 = 0.01;

/// One cell type that can test the contrast.
#[derive(Clone, Debug)]
pub struct Leaf<'a> {
    /// For each row of the design, its counts of every gene.
    pub samples: Vec<&'a [u32]>,
    /// A hypothesis of one degree of freedom.
    pub design: &'a Design,
    /// DESeq2's test of it.
    pub first_round: &'a Test,
}

impl Leaf<'_> {
    /// `values` per gene, with `otherwise` for the genes that have no first-round test.
    fn where_tested(&self, values: impl IntoIterator<Item = f64>, otherwise: f64) -> Vec<f64> {
        let pairs = self.first_round.status.iter().zip(values);
        pairs.map(|(&status, value)| if status == Status::Ok { value } else { otherwise }).collect()
    }
}

/// What the cell types say together.
#[derive(Clone, Debug)]
pub struct Shared {
    /// The tree.
    pub learned: Learned,
    /// Each node's probability of being on when its parent is.
    pub prior: Vec<f64>,
    /// Cell types by genes: the probability of a change, or NaN where the gene has no first-round
    /// test. A cell type that cannot test the contrast has an empty row.
    pub posterior: Vec<Vec<f64>>,
}

/// Shares evidence among cell types; `None` stands for one that cannot test the contrast. Such a
/// cell type gives no evidence, and nor does a gene where it has no first-round test.
pub fn share(
    leaves: &[Option<Leaf>],
    tree: &Choice,
    monitor: &dyn Monitor,
) -> Result<Shared, Cancelled> {
    let genes = leaves.iter().flatten().next().map_or(0, |leaf| leaf.first_round.status.len());
    let statistics = |leaf: &Option<Leaf>| match leaf {
        Some(leaf) => leaf.where_tested(leaf.first_round.stat.iter().copied(), f64::NAN),
        None => vec![f64::NAN; genes],
    };
    let statistics: Vec<Vec<f64>> = leaves.iter().map(statistics).collect();
    let learned = tree.resolve(&statistics.iter().map(Vec::as_slice).collect::<Vec<_>>());
    let prior = prior(&learned.tree, leaves, genes);

    let evidence = |leaf: &Option<Leaf>| {
        monitor.step(0)?;
        let Some(leaf) = leaf else { return Ok(vec![0.0; genes]) };
        Ok(leaf.where_tested(evidence::log_ratios(&leaf.samples, leaf.design), 0.0))
    };
    let evidence: Vec<Vec<f64>> = leaves.par_iter().map(evidence).collect::<Result<_, _>>()?;
    let evidence: Vec<_> = evidence.iter().map(|all| Lanes::pack(all, 0.0)).collect();
    let beliefs = |batch: usize| {
        let own: Vec<_> = evidence.iter().map(|all| all[batch]).collect();
        learned.tree.posteriors(&prior, &own)
    };
    let beliefs: Vec<_> = (0..genes.div_ceil(LANES)).into_par_iter().map(beliefs).collect();
    let posterior = |(node, leaf): (usize, &Option<Leaf>)| {
        let on = beliefs.iter().flat_map(|beliefs| beliefs[node].0).take(genes);
        leaf.as_ref().map_or(Vec::new(), |leaf| leaf.where_tested(on, f64::NAN))
    };
    Ok(Shared { posterior: leaves.iter().enumerate().map(posterior).collect(), learned, prior })
}

/// Each node's share of its parent's genes that stand out in some cell type below it.
fn prior(tree: &Tree, leaves: &[Option<Leaf>], genes: usize) -> Vec<f64> {
    let (mut stands_out, mut tested) = (vec![vec![false; genes]; tree.nodes()], vec![false; genes]);
    for (flags, leaf) in stands_out.iter_mut().zip(leaves) {
        for (gene, p) in leaf.iter().flat_map(|leaf| &leaf.first_round.pvalue).enumerate() {
            flags[gene] = *p < PRIOR_CUTOFF;
            tested[gene] |= !p.is_nan();
        }
    }
    for (node, &parent) in tree.parents().iter().enumerate() {
        let (below, above) = stands_out.split_at_mut(parent);
        above[0].iter_mut().zip(&below[node]).for_each(|(above, below)| *above |= below);
    }
    let count = |flags: &Vec<bool>| flags.iter().filter(|&&flag| flag).count().max(1) as f64;
    let counts: Vec<f64> = stands_out.iter().map(count).collect();
    // Genes that are nowhere tested are left out, so that unexpressed ones do not thin the prior.
    let above = tree.parents().iter().map(|&parent| counts[parent]).chain([count(&tested)]);
    counts.iter().zip(above).map(|(own, above)| own / above).collect()
}
