//! The cell types' residuals side by side, and the effects of relabelled donors.

use multiversion::multiversion;
use rand::RngExt;
use rand::seq::SliceRandom;

use crate::effect::Fit;
use crate::effect::layout::Intercepts;
use crate::effect::regression::Regression;
use crate::linalg::dot;
use crate::math::lanes::{LANES, Lanes, one_at_a_time};
use crate::random::Generator;
use crate::status::Status;

/// The units of replication of all cell types, matched.
pub struct Units {
    /// Per cell type, where each of its units stands among all.
    pub places: Vec<Vec<usize>>,
    /// Per unit, what the covariates leave of the tested variable.
    tested: Vec<f64>,
    /// Where the comparison is within donors, each unit's donor.
    donors: Option<Vec<usize>>,
}

impl Units {
    /// Matches the units of each cell type's fit, given its rows' samples.
    pub fn new(fits: &[Fit], samples: &[&[usize]]) -> Self {
        // A design numbers its own donors, so cell types are linked through their samples.
        let count = samples.iter().copied().flatten().max().map_or(0, |last| last + 1);
        let mut donors: Vec<usize> = (0..count).collect();
        let find = |donors: &[usize], mut sample: usize| {
            while donors[sample] != sample {
                sample = donors[sample];
            }
            sample
        };
        for (fit, samples) in fits.iter().zip(samples) {
            for pair in fit.model.layout.donors.iter().flat_map(|rows| rows.windows(2)) {
                let [a, b] = [0, 1].map(|k| find(&donors, samples[pair[k]]));
                donors[a.max(b)] = a.min(b);
            }
        }
        let donors: Vec<usize> = (0..count).map(|sample| find(&donors, sample)).collect();
        let within = fits.iter().any(|fit| fit.model.layout.intercepts == Intercepts::Fixed);

        let (mut place_of, mut owners, mut sums) = (vec![None; count], Vec::new(), Vec::new());
        let mut places = Vec::new();
        for (fit, samples) in fits.iter().zip(samples) {
            let layout = &fit.model.layout;
            let mut own = vec![0; layout.units];
            for (row, &sample) in samples.iter().enumerate() {
                let key = if within { sample } else { donors[sample] };
                let place = *place_of[key].get_or_insert_with(|| {
                    owners.push(donors[sample]);
                    sums.push((0.0, 0.0));
                    sums.len() - 1
                });
                own[layout.unit_of[row]] = place;
                sums[place].0 += layout.x.at(row, layout.columns - 1);
                sums[place].1 += 1.0;
            }
            places.push(own);
        }
        let tested = sums.iter().map(|(sum, rows)| sum / rows).collect();
        Self { places, tested, donors: within.then_some(owners) }
    }

    /// The number of units.
    pub fn len(&self) -> usize {
        self.tested.len()
    }

    /// The tested variable after a random relabelling, which serves every cell type.
    pub fn relabel(&self, random: &mut Generator) -> Vec<f64> {
        // The true labels, or their reverse, leave nothing in the residuals.
        let whole = dot(&self.tested, &self.tested);
        let is_new = |labels: &Vec<f64>| dot(labels, &self.tested).abs() < 0.95 * whole;
        (0..20).map(|_| self.shuffled(random)).find(is_new).unwrap_or_else(|| self.tested.clone())
    }

    fn shuffled(&self, random: &mut Generator) -> Vec<f64> {
        let mut labels = self.tested.clone();
        match &self.donors {
            None => labels.shuffle(random),
            Some(donors) => {
                let count = donors.iter().max().map_or(0, |last| last + 1);
                let flips: Vec<bool> = (0..count).map(|_| random.random()).collect();
                let flipped = labels.iter_mut().zip(donors).filter(|(_, donor)| flips[**donor]);
                flipped.for_each(|(label, _)| *label = -*label);
            }
        }
        labels
    }
}

/// One batch of genes in every cell type. Its memory serves batch after batch.
pub struct Residuals<'a> {
    fits: &'a [Fit<'a>],
    units: &'a Units,
    /// By cell type and unit, residuals scaled so that their sums of products estimate the
    /// covariances of the effects; 0 where there is no sample or no test.
    pub values: Vec<Vec<Lanes>>,
    /// By relabelling and cell type, an effect that is noise alone. It is taken from the
    /// residuals, so it carries no signal however much the new labels resemble the true ones.
    pub relabelled: Vec<Vec<Lanes>>,
    regressions: Vec<Regression<'a>>,
    /// Room for one cell type's labels.
    own: Vec<Lanes>,
}

impl<'a> Residuals<'a> {
    /// Room for one batch.
    pub fn new(fits: &'a [Fit<'a>], units: &'a Units) -> Self {
        Self {
            fits,
            units,
            values: vec![vec![Lanes::ZERO; units.len()]; fits.len()],
            relabelled: Vec::new(),
            own: vec![Lanes::ZERO; units.len()],
            regressions: fits.iter().map(|fit| Regression::new(&fit.model)).collect(),
        }
    }

    /// Fits a batch of genes again, which costs less than keeping every residual. `labels` holds,
    /// for each relabelling, each unit's label in each gene.
    pub fn load(&mut self, genes: &[usize; LANES], labels: &[Vec<Lanes>]) {
        self.relabelled.resize(labels.len(), vec![Lanes::ZERO; self.fits.len()]);
        load(self, genes, labels);
    }
}

#[multiversion(targets = "simd")]
fn load(residuals: &mut Residuals, genes: &[usize; LANES], labels: &[Vec<Lanes>]) {
    let Residuals { fits, units, values, relabelled, regressions, own } = residuals;
    let rounding = 1e-9 * dot(&units.tested, &units.tested);
    for (at, (fit, regression)) in fits.iter().zip(regressions).enumerate() {
        let tested = Lanes::from_fn(|l| f64::from(fit.effects.status[genes[l]] == Status::Ok));
        if tested.sum() == 0.0 {
            values[at].fill(Lanes::ZERO);
            relabelled.iter_mut().for_each(|effects| effects[at] = Lanes::ZERO);
            continue;
        }
        let (test, places) = (regression.test(genes), &units.places[at]);
        let scale = test.per_score();
        for (&residual, &place) in regression.solver.residuals.iter().zip(places) {
            values[at][place] = tested.if_above(0.0, residual * scale, 0.0);
            one_at_a_time();
        }
        for (labels, effects) in labels.iter().zip(relabelled.iter_mut()) {
            for (own, &place) in own.iter_mut().zip(places) {
                *own = labels[place];
                one_at_a_time();
            }
            let (sum, variance) = regression.solver.contrast(&own[..places.len()]);
            // Labels that the model's columns determine leave nothing but rounding error.
            let least = test.residual.information * rounding;
            let effect = variance.if_above(least, sum * (test.variance / variance).sqrt(), 0.0);
            effects[at] = tested.if_above(0.0, effect, 0.0);
        }
    }
}
