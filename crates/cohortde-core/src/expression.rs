//! What a gene looks like in each sample of a cell type, rebuilt from the summaries for plots.

use multiversion::multiversion;
use rayon::prelude::*;

use crate::math::order::median;
use crate::math::vector::{exp, ln};
use crate::summary::Summary;

/// A sample's cells are stood in for by this many classes of depth.
const CLASSES: usize = 8;
/// The dispersions that a share of zeros is matched within.
const DISPERSIONS: (f64, f64) = (1e-3, 1e2);
/// Halvings of that range, which leave an error under 1%.
const HALVINGS: usize = 10;

/// A negative binomial distribution of one cell's count.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct Curve {
    /// Its mean μ.
    pub mean: f64,
    /// α in the variance μ + αμ²; 0 for a Poisson distribution.
    pub dispersion: f64,
}

impl Curve {
    /// The chances of the counts below `end`.
    ///
    /// ```
    /// let geometric = cohortde_core::expression::Curve { mean: 1.0, dispersion: 1.0 };
    /// assert!((geometric.masses(3)[2] - 0.125).abs() < 1e-12);
    /// ```
    pub fn masses(self, end: usize) -> Vec<f64> {
        let Self { mean, dispersion } = self;
        let excess = dispersion * mean;
        let mut log = if excess > 0.0 { -excess.ln_1p() / dispersion } else { -mean };
        let next = |count: usize| {
            let (mass, count) = (log.exp(), count as f64);
            log += ((mean + excess * count) / (1.0 + excess) / (count + 1.0)).ln();
            mass
        };
        (0..end).map(next).collect()
    }
}

/// One gene in one sample.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct Level {
    /// The summed count over the size factor, scaled to one cell of [`Expression::depth`] where
    /// there are cells. It is not adjusted for covariates.
    pub mean: f64,
    /// The share of cells with a count; NaN without cells.
    pub detected: f64,
    /// The fitted distribution in a cell of [`Expression::depth`], where the summary allows one.
    pub curve: Option<Curve>,
}

/// Some genes in one cell type.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Expression {
    /// The median depth of the cells; `None` for summed counts, which have no cells.
    pub depth: Option<f64>,
    /// Per gene, per sample.
    pub genes: Vec<Vec<Level>>,
}

/// Describes `genes` in the samples of one cell type.
///
/// A curve is [`Summary::nb`] where that was made. Otherwise it has the sample's mean, and takes its
/// dispersion from [`Summary::spread`], or failing that from the number of cells without a count.
/// A sample in which every cell has a count then has no curve: nothing tells how wide it is.
pub fn describe(samples: &[Summary], size_factors: &[f64], genes: &[usize]) -> Expression {
    let mut depths: Vec<_> = samples.iter().flat_map(|sample| &sample.depths).copied().collect();
    // The size factors share out the total depth.
    let unit = size_factors.iter().sum::<f64>() / depths.iter().sum::<f64>();
    let depth = (!depths.is_empty()).then(|| median(&mut depths));
    let scale = depth.map_or(1.0, |depth| depth * unit);
    let levels = |(sample, size): (&Summary, &f64)| -> Vec<Level> {
        let level = |(&gene, dispersion): (&usize, Option<f64>)| {
            let mean = f64::from(sample.counts[gene]) / size * scale;
            let detected = sample.detected.get(gene).map_or(f64::NAN, |&cells| f64::from(cells));
            let fit = sample.nb.get(gene).filter(|fit| fit.most > 0.0);
            let fit = fit.zip(depth).map(|(fit, depth)| fit.at(depth));
            let curve = match fit {
                Some(fit) => {
                    Some(Curve { mean: fit.mean.into(), dispersion: fit.dispersion.into() })
                }
                None => dispersion.map(|dispersion| Curve { mean, dispersion }),
            };
            Level { mean, detected: detected / sample.depths.len() as f64, curve }
        };
        genes.iter().zip(dispersions(sample, genes)).map(level).collect()
    };
    let by_sample: Vec<_> = samples.par_iter().zip(size_factors).map(levels).collect();
    let by_gene = |gene: usize| by_sample.iter().map(|levels| levels[gene]).collect();
    Expression { depth, genes: (0..genes.len()).map(by_gene).collect() }
}

fn dispersions(sample: &Summary, genes: &[usize]) -> Vec<Option<f64>> {
    let cells = sample.depths.len();
    if cells == 0 {
        return vec![None; genes.len()];
    }
    if !sample.spread.is_empty() {
        let spreads = genes.iter().map(|&gene| sample.spread[gene]);
        let ratios = spreads.map(|of| if of.scale > 0.0 { of.excess / of.scale } else { 0.0 });
        return ratios.map(|ratio| Some(f64::from(ratio).max(0.0))).collect();
    }
    let mut depths = sample.depths.clone();
    depths.sort_unstable_by(f64::total_cmp);
    let class = |own: &[f64]| (own.len() as f64, own.iter().sum::<f64>() / own.len() as f64);
    let classes: Vec<_> = depths.chunks(cells.div_ceil(CLASSES)).map(class).collect();
    let total: f64 = depths.iter().sum();
    let rates: Vec<_> = genes.iter().map(|&gene| f64::from(sample.counts[gene]) / total).collect();
    let zeros: Vec<_> =
        genes.iter().map(|&gene| cells as f64 - f64::from(sample.detected[gene])).collect();
    let matched = match_zeros(&classes, &rates, &zeros);
    matched.into_iter().zip(zeros).map(|(found, zeros)| (zeros > 0.0).then_some(found)).collect()
}

/// Per gene, the dispersion at which counts proportional to depth leave `zeros` cells empty on
/// average. Each class is a number of cells and their depth.
#[multiversion(targets = "simd")]
fn match_zeros(classes: &[(f64, f64)], rates: &[f64], zeros: &[f64]) -> Vec<f64> {
    let mut factor = (DISPERSIONS.1 / DISPERSIONS.0).sqrt();
    let mut found = vec![DISPERSIONS.0 * factor; rates.len()];
    for _ in 0..HALVINGS {
        let mut surplus = zeros.to_vec();
        for &(cells, depth) in classes {
            for ((surplus, &alpha), &rate) in surplus.iter_mut().zip(&found).zip(rates) {
                *surplus -= cells * exp(-ln(1.0 + alpha * rate * depth) / alpha);
            }
        }
        factor = factor.sqrt();
        for (alpha, &surplus) in found.iter_mut().zip(&surplus) {
            *alpha *= if surplus > 0.0 { factor } else { 1.0 / factor };
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_distr::{Distribution, Gamma, Poisson};

    use super::*;
    use crate::cells::{Block, Patch};
    use crate::summary::Wanted;

    /// Counts at 2 and at 500 per 1,000 of depth, with dispersions 0.7 and 0.01.
    fn sample(wanted: Wanted) -> Summary {
        let mut random = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(1);
        let depths: Vec<_> = (0..20_001).map(|cell| 400.0 + 0.06 * f64::from(cell)).collect();
        let counts = Block::from_dense(depths.iter().map(|depth| {
            [(2e-3, 0.7), (0.5, 0.01)].map(|(rate, alpha): (f64, f64)| {
                let gamma = Gamma::new(1.0 / alpha, alpha * rate * depth).unwrap();
                Poisson::new(gamma.sample(&mut random)).unwrap().sample(&mut random) as f32
            })
        }));
        Summary::of(Patch { counts: &counts, genes: 2, depths: &depths }, wanted).unwrap()
    }

    #[test]
    fn curves_recover_the_distribution_at_the_median_depth() {
        for (spread, nb) in [(true, false), (false, true), (false, false)] {
            let found = describe(&[sample(Wanted { spread, nb })], &[3.0], &[0, 1]);
            assert_eq!(found.depth, Some(1_000.0));
            let Curve { mean, dispersion } = found.genes[0][0].curve.unwrap();
            assert!((mean - 2.0).abs() < 0.05 && (dispersion - 0.7).abs() < 0.04, "{found:?}");
            let abundant = found.genes[1][0];
            assert_eq!((abundant.detected, abundant.curve.is_some()), (1.0, spread || nb));
        }
    }

    #[test]
    fn summed_counts_are_normalised_and_have_no_curve() {
        let summed = |count| Summary { counts: vec![count], ..Summary::default() };
        let found = describe(&[summed(10), summed(60)], &[0.5, 2.0], &[0]);
        let levels: Vec<_> = found.genes[0].iter().map(|of| (of.mean, of.curve)).collect();
        assert_eq!((found.depth, levels), (None, vec![(20.0, None), (30.0, None)]));
    }

    /// R: `dnbinom(3, mu = 2.5, size = 4)`, `dpois(1000, 1000)`.
    #[test]
    fn masses_match_r() {
        let mass = |mean, dispersion, at| Curve { mean, dispersion }.masses(at + 1)[at];
        assert!((mass(2.5, 0.25, 3) - 0.1631911).abs() < 1e-7);
        assert!((mass(1e3, 0.0, 1_000) - 0.0126146).abs() < 1e-7);
        assert_eq!(Curve { mean: 0.0, dispersion: 0.5 }.masses(3), [1.0, 0.0, 0.0]);
    }
}
