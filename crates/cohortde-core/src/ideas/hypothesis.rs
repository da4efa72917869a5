//! One design's test of a gene's kernel: the statistic, and the relabellings that judge it.
//!
//! Random relabellings come in rounds, and a gene stops once enough of them have reached its
//! statistic. Its p-value stays valid: stopping after B draws needs p > ENOUGH / (B + 1), and
//! going on means that the same fraction was smaller, so p ≤ α always implies that the fixed test
//! at one particular round, which depends on α alone, had p ≤ α.

use rayon::prelude::*;

use super::draws::{Draws, count_reaching};
use super::kernel::Kernel;
use super::null::{Null, ROUND};
use super::regression::Response;
use super::tail::{Asymptotic, Extrapolation};
use super::{EXACT_SAMPLES, Options, Outcome, Statistic};
use crate::design::{Design, Donors};
use crate::linalg::dot;
use crate::monitor::{Cancelled, Monitor};
use crate::status::Status;

/// So many relabellings at or above the statistic give its p-value to a twentieth of itself.
const ENOUGH: usize = 500;
/// The kernel test uses the mixture of χ² variables with more samples than this.
const FEW_SAMPLES: usize = 50;
/// The rounds that are held at once.
const HELD_ROUNDS: usize = 10;
/// The genes that go through the held rounds together, while a round is in the cache.
const GENES_PER_TASK: usize = 32;
/// Statistics closer than this, relative to what rounding can do to them, are tied.
const TIED: f64 = 1e-5;

/// Where a test's p-values come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reference {
    /// All of so many distinct relabellings.
    Listed(usize),
    /// Random relabellings.
    Drawn,
    /// Random relabellings, and a mixture of χ² variables beyond them.
    Extrapolated,
    /// A mixture of χ² variables.
    Mixture,
}

/// The test of one design.
#[derive(Clone, Debug)]
pub struct Hypothesis {
    statistic: Statistic,
    null: Null,
    /// The first round of random relabellings, or of all.
    first: Draws,
    asymptotic: Option<Asymptotic>,
    extrapolation: Option<Extrapolation>,
}

/// A gene on its way through the relabellings.
#[derive(Clone, Debug)]
pub(super) struct Progress {
    stat: f64,
    /// The kernel and the threshold, while more relabellings are wanted.
    open: Option<(Kernel, f32)>,
    /// Relabellings, the observed one included, and those that reached the statistic.
    drawn: usize,
    reached: usize,
    /// The p-value, if no other relabelling reaches the statistic and this is smaller.
    beyond: f64,
}

impl Progress {
    fn add(&mut self, draws: &Draws, may_stop: bool) {
        if let Some((kernel, threshold)) = &self.open {
            self.reached += count_reaching(draws, kernel, *threshold);
            self.drawn += draws.len();
            if may_stop && self.reached > ENOUGH {
                self.open = None;
            }
        }
    }

    fn outcome(&self) -> Outcome {
        let share = self.reached.max(1) as f64 / self.drawn.max(1) as f64;
        Outcome {
            stat: self.stat,
            p_value: if self.reached > 1 { share } else { share.min(self.beyond) },
        }
    }
}

impl Hypothesis {
    /// Prepares the test. Only [`Statistic::Permanova`] takes a design of several degrees of
    /// freedom, and [`Statistic::Resampled`] takes no donors.
    ///
    /// # Errors
    ///
    /// [`Status::Confounded`] where the statistic needs a logistic model of the tested variable
    /// and the covariates separate its two sides.
    pub fn new(design: &Design, options: &Options) -> Result<Self, Status> {
        let response = match options.statistic {
            Statistic::Permanova => None,
            _ => Some(Response::of(design).ok_or(Status::Confounded)?),
        };
        let null = Null::new(design, response.as_ref(), options);
        let first = match null.listed() {
            Some(_) => null.pack(null.all().take(ROUND)),
            None => null.pack(null.random(0)),
        };
        // The mixture takes the residuals as independent, which donors and strata undo.
        let is_plain = design.donors == Donors::Independent
            && design.strata.iter().all(|&s| s == design.strata[0]);
        let asymptotic = response
            .filter(|_| {
                options.statistic == Statistic::Kernel && is_plain && design.len() > FEW_SAMPLES
            })
            .map(|response| Asymptotic::new(design, &response));
        // Donors that move whole or differ within make fewer independent units than samples.
        let units = match &design.donors {
            Donors::Between(_) => design.donors.rows().len(),
            _ => design.len(),
        };
        let is_large = units > EXACT_SAMPLES && null.listed().is_none() && first.len() == ROUND - 1;
        let extrapolation =
            (is_large && asymptotic.is_none()).then(|| Extrapolation::new(&first, &null));
        Ok(Self { statistic: options.statistic, null, first, asymptotic, extrapolation })
    }

    /// Where the p-values come from.
    pub fn reference(&self) -> Reference {
        match (&self.asymptotic, &self.extrapolation, self.null.listed()) {
            (Some(_), _, _) => Reference::Mixture,
            (_, Some(_), _) => Reference::Extrapolated,
            (_, _, Some(count)) => Reference::Listed(count),
            _ => Reference::Drawn,
        }
    }

    /// The smallest p-value that a gene can get; 0 where there is no floor.
    pub fn smallest_p_value(&self) -> f64 {
        let null = &self.null;
        match self.reference() {
            Reference::Mixture | Reference::Extrapolated => 0.0,
            Reference::Listed(count) => {
                null.all().filter(|vectors| null.ties(vectors)).count() as f64 / count as f64
            }
            Reference::Drawn => {
                let ties = null.random(0).filter(|vectors| null.ties(vectors)).count();
                (ties as f64 / self.first.len() as f64).max(1.0 / (null.limit + 1) as f64)
            }
        }
    }

    /// Takes up to 16 genes through the first round.
    pub(super) fn begin(&self, kernels: &[Kernel]) -> Vec<Progress> {
        let n = self.null.samples();
        let form = |kernel: &Kernel| self.null.observed.chunks(n).map(|u| kernel.form(u)).sum();
        let genes: Vec<(&Kernel, f64)> =
            kernels.iter().map(|kernel| (kernel, form(kernel))).collect();
        let mut all: Vec<Progress> = genes.iter().map(|&gene| self.start(gene)).collect();
        if let Some(asymptotic) = &self.asymptotic {
            for (progress, p_value) in all.iter_mut().zip(asymptotic.p_values(&genes)) {
                (progress.open, progress.beyond) = (None, p_value);
            }
        }
        all.iter_mut().for_each(|gene| gene.add(&self.first, self.null.listed().is_none()));
        if let Some(extrapolation) = &self.extrapolation {
            let (extreme, genes): (Vec<_>, Vec<_>) = all
                .iter_mut()
                .zip(genes)
                .filter(|(of, _)| of.reached == 1 && of.open.is_some())
                .unzip();
            for (progress, p_value) in extreme.into_iter().zip(extrapolation.p_values(&genes)) {
                progress.beyond = p_value;
                // So far below the floor, more relabellings would tell nothing.
                if p_value < 0.1 / (self.null.limit + 1) as f64 {
                    progress.open = None;
                }
            }
        }
        all
    }

    fn start(&self, (kernel, form): (&Kernel, f64)) -> Progress {
        let largest = kernel.values.first().map_or(0.0, |&value| f64::from(value));
        let most = largest * dot(&self.null.observed, &self.null.observed);
        let threshold = (form - TIED * (form * most).sqrt()) as f32;
        let own = usize::from(self.null.listed().is_none() || threshold <= 0.0);
        let open = (threshold > 0.0).then(|| (kernel.clone(), threshold));
        let stat = match self.statistic {
            Statistic::Kernel => form * kernel.scale,
            _ if kernel.values.is_empty() => 0.0,
            _ => self.pseudo_f(kernel, form),
        };
        Progress { stat, open, drawn: own, reached: own, beyond: 1.0 }
    }

    /// tr(HGH) / tr((I−H)G(I−H)), given the part `form` of the first that the tested variable adds.
    fn pseudo_f(&self, kernel: &Kernel, form: f64) -> f64 {
        let (mut total, mut left) = (0.0, -form);
        for column in kernel.columns(self.null.samples()) {
            let residual = self.null.nuisance.residual(&column);
            total += dot(&column, &column);
            left += dot(&residual, &residual);
        }
        (total - left) / left.max(f64::from(f32::EPSILON) * total)
    }

    /// Takes the genes that are still open through the other rounds.
    pub(super) fn finish(
        &self,
        mut genes: Vec<Progress>,
        monitor: &dyn Monitor,
    ) -> Result<Vec<Outcome>, Cancelled> {
        let null = &self.null;
        let mut listing = null.listed().map(|count| (count, null.all().skip(ROUND)));
        let rounds = listing.as_ref().map_or(null.rounds(), |(count, _)| count.div_ceil(ROUND));
        for first in (1..rounds).step_by(HELD_ROUNDS) {
            let mut open: Vec<_> = genes.iter_mut().filter(|gene| gene.open.is_some()).collect();
            if open.is_empty() {
                break;
            }
            let numbers = first..rounds.min(first + HELD_ROUNDS);
            let held: Vec<Draws> = match &mut listing {
                Some((_, rest)) => numbers.map(|_| null.pack(rest.take(ROUND))).collect(),
                None => {
                    numbers.into_par_iter().map(|round| null.pack(null.random(round))).collect()
                }
            };
            // A listing is in no random order, so a gene must see all of it.
            let may_stop = listing.is_none();
            open.par_chunks_mut(GENES_PER_TASK).with_max_len(1).try_for_each(|genes| {
                for draws in &held {
                    genes.iter_mut().for_each(|gene| gene.add(draws, may_stop));
                }
                monitor.step(0)
            })?;
        }
        Ok(genes.iter().map(Progress::outcome).collect())
    }
}
