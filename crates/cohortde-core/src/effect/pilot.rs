//! What the genes of a cell type have in common, estimated from a sample of well-measured genes.

use multiversion::multiversion;
use rayon::prelude::*;

use super::layout::{Intercepts, Layout};
use super::regression::{Model, Regression, Scatter};
use super::response::{Quantity, Samples, rank};
use crate::math::lanes::{LANES, Lanes, batch};
use crate::math::order::{evenly, median};
use crate::normalize::size_factors;

/// The pilot genes are spread over this many of the best measured.
const CANDIDATES: usize = 4096;
/// Their number. It leaves an error of a twentieth of a standard error in the normalisation.
const GENES: usize = 1024;
/// With fewer genes than this, real effects cannot be told from the samples' own properties.
const LEAST_GENES: usize = 48;
const ROUNDS: usize = 3;
/// The batches that one task sums, fixed so that the sums do not depend on the threads.
const BATCHES_PER_TASK: usize = 8;
/// The between-donor variance to start from: a standard deviation of a quarter.
const START_VARIANCE: f64 = 0.0625;
/// A gene counts against a sample as if it were at most four standard deviations out.
const MAX_SQUARE: f64 = 16.0;
/// The squared statistic of a gene that plainly changes.
const CHANGED: f64 = 9.0;

/// The numerator and denominator of a scoring step, summed over genes.
#[derive(Clone, Copy, Debug, Default)]
struct Step {
    score: f64,
    information: f64,
}

impl Step {
    #[inline(always)]
    fn add(&mut self, score: Lanes, information: Lanes) {
        self.score += score.sum();
        self.information += information.sum();
    }

    fn merge(&mut self, other: &Self) {
        self.score += other.score;
        self.information += other.information;
    }

    /// The step, damped as if `caution` more information had asked for none.
    fn length(self, caution: f64) -> f64 {
        self.score / (self.information + caution)
    }
}

/// What some pilot genes say.
struct Evidence {
    offsets: Vec<Step>,
    noisiness: Vec<Step>,
    sample_share: Step,
    /// Each gene's between-donor variance.
    variances: Vec<f64>,
    /// Per tested column, each gene's effect and standard error.
    effects: Vec<Vec<(f64, f64)>>,
}

impl Evidence {
    fn new(layout: &Layout) -> Self {
        Self {
            offsets: vec![Step::default(); layout.rows()],
            noisiness: vec![Step::default(); layout.units],
            sample_share: Step::default(),
            variances: Vec::new(),
            effects: vec![Vec::new(); layout.columns - layout.nuisance],
        }
    }

    fn merge(mut self, other: Self) -> Self {
        self.offsets.iter_mut().zip(&other.offsets).for_each(|(a, b)| a.merge(b));
        self.noisiness.iter_mut().zip(&other.noisiness).for_each(|(a, b)| a.merge(b));
        self.sample_share.merge(&other.sample_share);
        self.variances.extend(other.variances);
        self.effects.iter_mut().zip(other.effects).for_each(|(a, b)| a.extend(b));
        self
    }
}

/// The model of a cell type, from some of the `tested` genes.
pub fn model<'a>(
    quantity: Quantity,
    samples: &'a Samples<'a>,
    layout: Layout,
    tested: &[usize],
) -> Model<'a> {
    let mut best = rank(tested, &[&samples.totals]);
    best.truncate(CANDIDATES);
    let mut genes = evenly(&best, GENES.min(best.len() / LANES * LANES));
    genes.sort_unstable();

    let mut model = Model {
        quantity,
        offsets: match quantity {
            Quantity::Mean => first_offsets(samples, &genes),
            Quantity::Dispersion => vec![0.0; layout.rows()],
        },
        best_genes: best,
        noisiness: vec![1.0; layout.units],
        typical_variance: START_VARIANCE,
        donor_share: if layout.intercepts == Intercepts::Random { 0.5 } else { 0.0 },
        samples,
        layout,
    };
    if genes.len() >= LEAST_GENES {
        for _ in 0..ROUNDS {
            let tasks = genes.par_chunks(BATCHES_PER_TASK * LANES);
            let parts: Vec<_> = tasks.map(|genes| gather(&model, genes)).collect();
            let evidence = parts.into_iter().fold(Evidence::new(&model.layout), Evidence::merge);
            update(&mut model, evidence);
        }
    }
    model
}

/// The log size factors by the median of ratios; by depth if there are too few genes for that.
fn first_offsets(samples: &Samples, genes: &[usize]) -> Vec<f64> {
    if genes.len() < LEAST_GENES {
        return samples.rows.iter().map(|row| row.depths.iter().sum::<f64>().ln()).collect();
    }
    let counts: Vec<Vec<u32>> =
        samples.rows.par_iter().map(|row| genes.iter().map(|&g| row.counts[g]).collect()).collect();
    let counts: Vec<&[u32]> = counts.iter().map(Vec::as_slice).collect();
    size_factors(&counts).factors.iter().map(|factor| factor.ln()).collect()
}

#[multiversion(targets = "simd")]
fn gather(model: &Model, genes: &[usize]) -> Evidence {
    let layout = &model.layout;
    let (mut fit, mut evidence) = (Regression::new(model), Evidence::new(layout));
    for genes in genes.chunks(LANES) {
        let test = fit.test(&batch(genes));
        let (solver, unit) = (&fit.solver, fit.observed.unit);
        // A gene that is noisier than its weights say counts for less.
        let trust = 1.0 / test.residual.ratio.max(1.0);
        for (row, step) in evidence.offsets.iter_mut().enumerate() {
            let between = fit.variance * (model.donor_share * model.noisiness[layout.unit_of[row]]);
            let weight = trust * unit / (1.0 / solver.weights[row] + between);
            step.add(weight * (solver.response[row] - solver.fitted[row]), weight * unit);
        }
        if layout.intercepts == Intercepts::Random {
            within_donors(model, &fit, &mut evidence.sample_share);
        }
        let Scatter { ratio, freedom, information } = test.residual;
        let estimate = (fit.variance + (ratio - 1.0) * freedom / information) / unit.squared();
        evidence.variances.extend((0.5 * (estimate + test.between)).0);
        for (column, effects) in (layout.nuisance..).zip(&mut evidence.effects) {
            let error = solver.standard_error(column) * test.residual.ratio.max(1.0).sqrt() / unit;
            effects.extend((solver.coefficients[column] / unit).0.into_iter().zip(error.0));
        }

        // A sample's noisiness must be blind to its label. Otherwise the samples that differ from
        // their group would weigh less, and any chance imbalance between the groups would grow.
        // Genes that plainly change are left out, or the smaller group would seem noisier.
        let counts = test.mean_square.if_above(CHANGED * test.residual.ratio, 0.0, 1.0);
        let ratio = fit.without_tested().ratio;
        let trust = 1.0 / ratio.max(1.0);
        let solver = &fit.solver;
        for (unit, &weight) in solver.unit_weights().iter().enumerate() {
            let variance = solver.variances[unit];
            let kept = variance / weight;
            let square = solver.residuals[unit].squared() / variance.max(1e-50) * trust;
            let share = counts * (fit.variance * weight * model.noisiness[unit]).min(1.0);
            let surprise = square.min(MAX_SQUARE) - ratio * trust;
            evidence.noisiness[unit].add(kept * share * surprise, share.squared());
        }
    }
    evidence
}

/// Adds what the differences among a donor's samples say of their own share of the variance.
#[inline(always)]
fn within_donors(model: &Model, fit: &Regression, step: &mut Step) {
    let solver = &fit.solver;
    for (rows, &noisiness) in model.layout.donors.iter().zip(&model.noisiness) {
        for pair in rows.windows(2) {
            let [a, b] = [pair[0], pair[1]];
            let gap = solver.response[a] - solver.fitted[a] - solver.response[b] + solver.fitted[b];
            let precision = 1.0 / (1.0 / solver.weights[a] + 1.0 / solver.weights[b]);
            let slope = 2.0 * noisiness * fit.variance * precision;
            step.add(slope * ((gap.squared() * precision).min(MAX_SQUARE) - 1.0), slope.squared());
        }
    }
}

fn update(model: &mut Model, mut evidence: Evidence) {
    let layout = &model.layout;
    let centres: Vec<f64> = evidence.effects.iter().map(|effects| mode(effects)).collect();
    for (row, offset) in model.offsets.iter_mut().enumerate() {
        let shift: f64 =
            layout.x.row(row).skip(layout.nuisance).zip(&centres).map(|(x, c)| x * c).sum();
        // A sample with a handful of counts can start far off; the next round continues.
        *offset += evidence.offsets[row].length(1.0).clamp(-2.0, 2.0) + shift;
    }
    for (noisiness, step) in model.noisiness.iter_mut().zip(&evidence.noisiness) {
        *noisiness *= (1.0 + step.length(20.0)).clamp(0.5, 8.0);
    }
    let typical = median(&mut model.noisiness.clone());
    model.noisiness.iter_mut().for_each(|noisiness| *noisiness = (*noisiness / typical).max(0.25));
    model.typical_variance = median(&mut evidence.variances).clamp(1e-4, 1.0);
    if layout.intercepts == Intercepts::Random {
        model.donor_share =
            (model.donor_share - evidence.sample_share.length(20.0)).clamp(0.05, 0.95);
    }
}

/// Where the unchanged genes' effects centre. A median would follow changes that mostly go one
/// way, and leave every other gene with a small effect that the cell types would then share.
fn mode(effects: &[(f64, f64)]) -> f64 {
    const STEPS: usize = 12;
    let mut centre = median(&mut effects.iter().map(|effect| effect.0).collect::<Vec<_>>());
    for _ in 0..STEPS {
        let mut step = Step::default();
        for &(effect, error) in effects {
            // Tukey's biweight, which ignores an effect beyond three standard errors.
            let weight = (1.0 - ((effect - centre) / (3.0 * error)).powi(2)).max(0.0) / error;
            step.score += weight * weight * (effect - centre);
            step.information += weight * weight;
        }
        centre += step.length(1e-9);
    }
    centre
}
