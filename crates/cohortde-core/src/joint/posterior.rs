//! Each gene's posterior in each cell type, under the learned prior.

use std::f64::consts::LN_2;

use rayon::prelude::*;

use super::calibrate::Calibration;
use super::grid::prepare;
use super::likelihood::{Detail, Evidence, weigh};
use super::noise::Estimates;
use super::prior::Prior;
use crate::math::lanes::{LANES, Lanes, batch};
use crate::monitor::{Cancelled, Monitor};
use crate::tree::Tree;

/// Log odds are held within this, which leaves a probability of 1e-100.
const MAX_LOG_ODDS: f64 = 230.0;

/// The prior probability that a gene's two kinds of change are tied to each other in a cell type.
const SAME_PLACES: f64 = 0.9;

/// One gene in one cell type.
#[derive(Clone, Copy, Debug, Default)]
pub struct Row {
    /// The probability that the mean changes.
    pub mean: f64,
    /// The probability that the dispersion changes.
    pub dispersion: f64,
    /// The probability that both do.
    pub both: f64,
    /// The probability that the mean rises.
    pub positive: f64,
    /// The posterior mean of the log2 fold change.
    pub effect: f64,
    /// The posterior mean of its square.
    pub square: f64,
}

/// The posteriors of some genes.
#[derive(Default)]
pub struct Posteriors {
    /// Per gene, the log odds that it changes in some way in some cell type.
    pub log_odds: Vec<f64>,
    /// By gene, then by cell type; empty unless [`Detail::Effects`] was asked for.
    pub rows: Vec<Row>,
}

/// The prior, on its tree.
#[derive(Clone, Copy)]
pub struct Model<'a> {
    /// The tree.
    pub tree: &'a Tree,
    /// The prior.
    pub prior: &'a Prior,
}

impl Model<'_> {
    /// The posteriors, given the mean's and the dispersion's estimates of the same genes.
    pub fn posteriors(
        self,
        estimates: [&Estimates; 2],
        detail: Detail,
        monitor: &dyn Monitor,
    ) -> Result<Posteriors, Cancelled> {
        let genes: Vec<usize> = (0..estimates[0].freedom.len()).collect();
        let marginals = self.marginals();
        let shape = ([0, 1].map(|at| self.silent(at)), &marginals[..]);
        let part = |genes: &[usize]| {
            let evidence = [(0, detail), (1, detail.min(Detail::Nodes))].map(|(at, detail)| {
                let batch = prepare(estimates[at], &batch(genes));
                weigh(&batch, self.tree, &self.prior.changes[at], detail)
            });
            monitor.step(genes.len() as u64).map(|()| self.combine(&evidence, shape, genes.len()))
        };
        let parts: Vec<Posteriors> =
            genes.par_chunks(LANES).with_max_len(8).map(part).collect::<Result<_, _>>()?;
        Ok(Posteriors {
            log_odds: parts.iter().flat_map(|part| &part.log_odds).copied().collect(),
            rows: parts.iter().flat_map(|part| &part.rows).copied().collect(),
        })
    }

    /// The prior probability that every leaf of a quantity is off although its root is on.
    fn silent(self, at: usize) -> f64 {
        let mut on = vec![Lanes::ZERO; self.tree.nodes()];
        let off = vec![Lanes::ONE; self.tree.nodes()];
        self.tree.upward(&self.prior.changes[at].nodes, &off, &mut on).0[0]
    }

    /// Per node, the prior probability that it is on when the root is, averaged over quantities.
    fn marginals(self) -> Vec<f64> {
        let [mean, dispersion] = self.prior.changes.each_ref().map(|changes| {
            let mut on = vec![Lanes::ONE; self.tree.nodes()];
            self.tree.downward(&changes.nodes, &on.clone(), &mut on, Lanes::ONE);
            on
        });
        mean.iter().zip(&dispersion).map(|(a, b)| 0.5 * (a.0[0] + b.0[0])).collect()
    }

    fn combine(
        self,
        evidence: &[Evidence; 2],
        (silent, marginals): ([f64; 2], &[f64]),
        genes: usize,
    ) -> Posteriors {
        let [mean, dispersion] = evidence;
        let [[neither, only_dispersion], [only_mean, both]] =
            self.prior.posterior([mean.off, mean.on], [dispersion.off, dispersion.on]);
        let [a, b] = [0, 1].map(|at| (evidence[at].off * silent[at] / evidence[at].on).min(1.0));
        let none = neither + only_mean * a + only_dispersion * b + both * a * b;
        let some = only_mean * (1.0 - a) + only_dispersion * (1.0 - b) + both * (1.0 - a * b);
        let log_odds = |lane: usize| (some.0[lane] / none.0[lane]).ln();

        let types = mean.effects.len();
        let mut rows = vec![Row::default(); genes * types];
        for (at, moments) in mean.effects.iter().enumerate() {
            for lane in 0..genes {
                let leaves = [mean.nodes[at].0[lane], dispersion.nodes[at].0[lane]];
                let either = either(leaves, marginals[at]);
                let together = leaves.map(|leaf| both.0[lane] * leaf.min(either));
                let changed = only_mean.0[lane] * leaves[0] + together[0];
                let root = changed / leaves[0].max(f64::MIN_POSITIVE);
                rows[lane * types + at] = Row {
                    mean: changed,
                    dispersion: only_dispersion.0[lane] * leaves[1] + together[1],
                    both: together[0].min(together[1]),
                    positive: root * moments.positive.0[lane],
                    effect: root * moments.mean.0[lane] / LN_2,
                    square: root * moments.square.0[lane] / (LN_2 * LN_2),
                };
            }
        }
        let log_odds = (0..genes).map(|lane| log_odds(lane).clamp(-MAX_LOG_ODDS, MAX_LOG_ODDS));
        Posteriors { log_odds: log_odds.collect(), rows }
    }
}

/// For a gene that changes in both ways, the probability that it does so in one cell type, given
/// each quantity's own probability there and their prior one.
///
/// The two trees were summed apart, but such a gene mostly changes both ways in the same cell
/// types, as when some cells respond and others do not. Clear evidence against one change then
/// counts against the other, and two middling probabilities do not add up to a high one.
fn either([mean, dispersion]: [f64; 2], prior: f64) -> f64 {
    let prior = prior.clamp(0.01, 0.99);
    let neither = (1.0 - mean) * (1.0 - dispersion);
    let some = SAME_PLACES * mean * dispersion / prior + (1.0 - SAME_PLACES) * (1.0 - neither);
    let none = neither * (SAME_PLACES / (1.0 - prior) + 1.0 - SAME_PLACES);
    (some / (some + none)).min(mean.max(dispersion))
}

impl Posteriors {
    /// Lowers each gene's probability of any change to the calibrated one. Given that it changes,
    /// its posterior stays as it is.
    pub fn calibrate(&mut self, calibration: Calibration) {
        let types = self.rows.len() / self.log_odds.len().max(1);
        for (&log_odds, rows) in self.log_odds.iter().zip(self.rows.chunks_mut(types.max(1))) {
            let factor = (1.0 + (-log_odds).exp()) / (1.0 + (-calibration.apply(log_odds)).exp());
            for Row { mean, dispersion, both, positive, effect, square } in rows {
                for value in [mean, dispersion, both, positive, effect, square] {
                    *value *= factor;
                }
            }
        }
    }
}
