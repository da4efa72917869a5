//! The log-linear regression of a batch of genes, with a between-donor variance for each.
//!
//! The test is a score test: weights and working responses come from the model without the tested
//! variable, so they cannot favour a chance difference, and a group of zeros is no special case.
//! A large difference evens out the weights, so one sample with most of the cells cannot carry it.
//! The variance comes from the residuals of the model with it, which real effects do not inflate.

use multiversion::multiversion;

use super::layout::{Intercepts, Layout};
use super::response::{Observed, Quantity, Samples};
use super::solve::{Solver, Sums};
use crate::math::lanes::{LANES, Lanes, Singles, one_at_a_time};

/// Rounds of fitting the covariates and the between-donor variance before the test.
const ROUNDS: usize = 2;
/// The most steps toward the fold change.
const MAX_STEPS: usize = 30;
/// The counts added to a gene over all samples, which keep its fold change finite.
const PRIOR_COUNT: f64 = 1.0;
/// A between-donor variance this large already makes the weights equal.
const MAX_VARIANCE: f64 = 4.0;

/// What the genes of one cell type have in common.
#[derive(Clone, Debug)]
pub struct Model<'a> {
    /// What is regressed.
    pub quantity: Quantity,
    /// The data.
    pub samples: &'a Samples<'a>,
    /// The design.
    pub layout: Layout,
    /// The tested genes with the most counts, from the most down.
    pub best_genes: Vec<usize>,
    /// Per sample, the log of the factor that it has in every gene.
    pub offsets: Vec<f64>,
    /// Per unit, its between-donor variance relative to the other units'.
    pub noisiness: Vec<f64>,
    /// A typical gene's between-donor variance.
    pub typical_variance: f64,
    /// With random intercepts, their share of that variance; else 0.
    pub donor_share: f64,
}

/// One batch's test, in the units of the quantity's natural log.
#[derive(Clone, Copy, Debug)]
pub struct Test {
    /// The last column's effect, to first order.
    pub effect: Lanes,
    /// The mean square of the tested columns' standardised effects.
    pub mean_square: Lanes,
    /// The variance of `effect` that the weights imply.
    pub variance: Lanes,
    /// The part of `variance` that comes from sampling cells and counts.
    pub sampling: Lanes,
    /// The part of `variance` per unit of between-donor variance.
    pub leverage: Lanes,
    /// What the full model's residuals say of the weights.
    pub residual: Scatter,
    /// The between-donor variance that they suggest.
    pub between: Lanes,
}

impl Test {
    /// What turns the units' scores into terms whose squares sum to the variance of the effect.
    #[inline(always)]
    pub fn per_score(&self) -> Lanes {
        (self.variance / self.residual.information).sqrt()
    }
}

/// The size of a model's residuals.
#[derive(Clone, Copy, Debug)]
pub struct Scatter {
    /// Their variance over what the weights imply.
    pub ratio: Lanes,
    /// The degrees of freedom of `ratio`.
    pub freedom: Lanes,
    /// The variance of the sum of the units' scores.
    pub information: Lanes,
}

/// The state of one batch's fit. Its memory serves batch after batch.
pub struct Regression<'a> {
    model: &'a Model<'a>,
    /// The data.
    pub observed: Observed,
    /// The last least-squares step.
    pub solver: Solver<'a>,
    /// The between-donor variance behind the weights, in the units of the response.
    pub variance: Lanes,
    /// Per sample, the log of the expected value, without the offset.
    predictors: Vec<Lanes>,
    /// Per sample, one over its expected value.
    inverses: Vec<Singles>,
    /// Per sample, its share of the sum of the size factors.
    shares: Vec<f64>,
    /// The log of that sum.
    log_total: f64,
}

impl<'a> Regression<'a> {
    /// Room for one batch.
    pub fn new(model: &'a Model<'a>) -> Self {
        let rows = model.layout.rows();
        let total: f64 = model.offsets.iter().map(|offset| offset.exp()).sum();
        Self {
            model,
            observed: Observed::new(rows),
            solver: Solver::new(&model.layout),
            variance: Lanes::ZERO,
            predictors: vec![Lanes::ZERO; rows],
            inverses: vec![Singles::ZERO; rows],
            shares: model.offsets.iter().map(|offset| offset.exp() / total).collect(),
            log_total: total.ln(),
        }
    }

    /// Tests a batch of genes, and leaves their residuals in the solver.
    pub fn test(&mut self, genes: &[usize; LANES]) -> Test {
        test(self, genes)
    }

    /// Leaves in the solver the residuals of the model without the tested variable.
    #[inline(always)]
    pub fn without_tested(&mut self) -> Scatter {
        residual_variance(self, self.model.layout.nuisance)
    }

    /// After [`Self::test`], iterates to the last column's effect and the variance that the
    /// weights imply for it, at the between-donor variance of the full model.
    pub fn estimate(&mut self, test: &Test) -> (Lanes, Lanes) {
        self.variance = test.between * self.observed.unit.squared();
        estimate(self)
    }
}

#[multiversion(targets = "simd")]
fn test(fit: &mut Regression, genes: &[usize; LANES]) -> Test {
    let (model, layout) = (fit.model, &fit.model.layout);
    model.samples.load(model.quantity, genes, &mut fit.observed);
    let exposure = if model.quantity == Quantity::Mean { fit.log_total } else { 0.0 };
    fit.predictors.fill(fit.observed.pooled.ln() - exposure);
    let unit = fit.observed.unit;
    fit.variance = model.typical_variance * unit.squared();

    for _ in 0..ROUNDS {
        linearise(fit, 0.0);
        let scatter = fit.without_tested();
        fit.variance = rescored(fit, scatter);
        advance(fit);
    }

    linearise(fit, 0.0);
    let residual = residual_variance(fit, layout.columns);
    let (mut leverage, mut squares) = (fit.solver.influence(&model.noisiness), Lanes::ZERO);
    for score in &fit.solver.scores[layout.nuisance..] {
        squares += score.squared();
        one_at_a_time();
    }
    // With random intercepts, a donor's samples average out part of the variance.
    let per_unit = layout.units as f64 / layout.rows() as f64;
    leverage *= model.donor_share + (1.0 - model.donor_share) * per_unit;
    let error = fit.solver.standard_error(layout.columns - 1) / unit;
    let variance = error.squared();
    Test {
        effect: fit.solver.scores[layout.columns - 1] * error,
        mean_square: squares / (layout.columns - layout.nuisance) as f64,
        variance,
        sampling: (variance - leverage * fit.variance / unit.squared()).max(0.0),
        leverage,
        residual,
        between: rescored(fit, residual) / unit.squared(),
    }
}

/// The between-donor variance after a scoring step of restricted likelihood, drawn toward the
/// typical one. It only sets weights: the variance that a test uses is moderated afterwards.
#[inline(always)]
fn rescored(fit: &Regression, Scatter { ratio, freedom, information }: Scatter) -> Lanes {
    let typical = fit.model.typical_variance * fit.observed.unit.squared();
    let slope = information / freedom;
    let estimate = fit.variance + (ratio - 1.0) / slope;
    let evidence = freedom * (slope * (typical + fit.variance.max(estimate))).squared();
    let moved = typical + (estimate - typical) * evidence / (evidence + 4.0);
    moved.max(0.1 * typical).min(MAX_VARIANCE)
}

#[multiversion(targets = "simd")]
fn estimate(fit: &mut Regression) -> (Lanes, Lanes) {
    let columns = fit.model.layout.columns;
    let (mut effect, mut error) = (fit.solver.coefficients[columns - 1], Lanes::ZERO);
    let mut moving = Lanes::ONE;
    for _ in 0..MAX_STEPS {
        fit.solver.predict(columns);
        advance(fit);
        linearise(fit, PRIOR_COUNT);
        // A gene keeps the value at which it settled, whichever genes share its batch.
        error = moving.if_above(0.0, fit.solver.standard_error(columns - 1), error);
        let step = moving * (fit.solver.scores[columns - 1] * error - effect);
        effect += step;
        moving = step.abs().if_above(0.05 * error, 1.0, 0.0);
        if moving.sum() == 0.0 {
            break;
        }
    }
    (effect, error.squared())
}

/// Solves the least-squares problem that approximates the model at the current predictors.
///
/// Each sample's weight and response are found in single precision, which is three times as fast and
/// moves them by about a millionth. The sums over the samples are in double precision.
#[multiversion(targets = "simd")]
fn linearise(fit: &mut Regression, prior_count: f64) {
    let Regression { model, observed, solver, variance, predictors, inverses, shares, .. } = fit;
    let layout = &model.layout;
    if layout.intercepts == Intercepts::Random {
        for (donor, &noisiness) in solver.donor_variance.iter_mut().zip(&model.noisiness) {
            *donor = *variance * (noisiness * model.donor_share);
            one_at_a_time();
        }
    }
    for ((inverse, &predictor), &offset) in
        inverses.iter_mut().zip(&*predictors).zip(&model.offsets)
    {
        *inverse = (-observed.unit.mul_add(offset, predictor)).narrow().max(-40.0).min(40.0).exp();
        one_at_a_time();
    }
    // Any bias from the curvature below matters in proportion to the root of the sample size,
    // and an outlier matters less, so the curvature fades at that rate.
    let fade = (4.0 / (layout.units as f32).sqrt()).min(1.0);
    let (variance, is_count) = (variance.narrow(), model.quantity == Quantity::Mean);
    for (row, (&predictor, &inverse)) in predictors.iter().zip(&*inverses).enumerate() {
        let between = variance * model.noisiness[layout.unit_of[row]] as f32;
        let beyond_poisson = observed.noise[row] + between;
        let total = if is_count { beyond_poisson + inverse } else { beyond_poisson };
        let weight = 1.0 / total;
        let curvature =
            fade * if is_count { beyond_poisson * weight } else { weight / (weight + 2.0) };
        // The relative error e enters as ln(1 + γe) / γ. Counting noise (γ = 0) stays linear,
        // where zeros are ordinary; variation among donors (γ = 1) is taken on the log scale,
        // where it is nearly normal and an outlier has little pull. The transform lowers the mean
        // by about γ/2 times the variance, which is added back, so that noisier samples, such as
        // a group's with fewer cells, do not seem lower.
        let error =
            (observed.values[row] + (prior_count * shares[row]) as f32).mul_add(inverse, -1.0);
        let curvature = curvature.max(1e-6);
        let (log, loss) = ((curvature * error).max(-0.98).ln_1p(), curvature * total);
        // ln(1 + γe) / γ + loss / (2 + loss), with one division.
        let softened = log.mul_add(2.0 + loss, loss * curvature) / (curvature * (2.0 + loss));
        solver.response[row] = predictor + softened.wide();
        solver.weights[row] = match layout.intercepts {
            Intercepts::Random => (1.0 / (total - between * model.donor_share as f32)).wide(),
            _ => weight.wide(),
        };
        one_at_a_time();
    }
    solver.solve();
}

/// Moves the predictors toward the solver's fit, by steps short enough for the linear approximation.
#[inline(always)]
fn advance(fit: &mut Regression) {
    for (predictor, &fitted) in fit.predictors.iter_mut().zip(&fit.solver.fitted) {
        *predictor += (fitted - *predictor).max(-4.0).min(1.5);
        one_at_a_time();
    }
}

/// Compares the scores' sum of squares with its expectation, in the model of the first `columns`.
///
/// Scores weigh the units as the effect does. That makes the ratio insensitive to errors in the
/// weights, and to samples with so few counts that their residuals are far from normal.
#[inline(always)]
fn residual_variance(fit: &mut Regression, columns: usize) -> Scatter {
    let layout = &fit.model.layout;
    let Sums { squares, expected, unevenness } = fit.solver.diagnose(columns);
    let expected = expected.max(1e-50);
    let evenness = (expected.squared() / (unevenness * layout.replicated)).min(1.0);
    let freedom = (layout.freedom + (layout.columns - columns) as f64) * evenness;
    Scatter { ratio: squares / expected, freedom: freedom.max(1.0), information: expected }
}
