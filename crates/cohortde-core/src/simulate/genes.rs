//! Each gene's parameters, its changes, and its distribution in one sample's cells.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};
use std::ops::Range;

use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};

use super::counts::Profile;
use super::{Change, Owner, Scenario, Settings, Simulation, normal};
use crate::random::Generator;

/// Blood cell types and their shares of the cells, related as ((NK, (B, (CD4, CD8))), (Mono, DC)).
pub const LINEAGES: [(&str, f64); 6] =
    [("NK", 0.09), ("B", 0.1), ("CD4", 0.3), ("CD8", 0.25), ("Mono", 0.25), ("DC", 0.01)];

/// The nodes of that tree, parents first: the cell types below each, its parent, and the share of a
/// cell type's changed genes that all of those have in common in scDETECT's design.
const CLADES: [(Range<usize>, Option<usize>, f64); 11] = [
    (0..6, None, 0.4),
    (0..4, Some(0), 0.6),
    (4..6, Some(0), 0.9),
    (1..4, Some(1), 0.75),
    (2..4, Some(3), 0.9),
    (0..1, Some(1), 1.0),
    (1..2, Some(3), 1.0),
    (2..3, Some(4), 1.0),
    (3..4, Some(4), 1.0),
    (4..5, Some(2), 1.0),
    (5..6, Some(2), 1.0),
];

/// Of the variance between samples, the share that a donor's two samples have in common.
const DONOR_SHARE: f64 = 0.7;

#[derive(Clone, Debug)]
pub struct Gene {
    /// Per cell type, the log of its mean count per cell.
    levels: Vec<f64>,
    pub changes: Vec<Change>,
    /// The log of its overdispersion 1/θ from cell to cell.
    dispersion: f64,
    /// The spread of the log mean between samples.
    variation: f64,
    /// The share of that variance that a sample's cell types have in common.
    common: f64,
    /// The change in log mean with a year of age, and in males.
    by_age: f64,
    by_sex: f64,
    /// The logit of its zero inflation, in IDEAS's design.
    dropout: f64,
}

pub fn draw(settings: &Settings, levels: Option<&[f64]>) -> Vec<Gene> {
    let types = settings.cell_types.len();
    let gene = |index: usize| {
        let random = &mut settings.stream(Owner::Gene, [index, 0, 0]);
        let given = match levels {
            Some(levels) if levels.len() == settings.genes => Some(&levels[index]),
            _ => levels.and_then(|levels| levels.choose(random)),
        };
        let drawn = settings.level.0 + settings.level.1 * normal(random);
        let level = given.map_or(drawn, |level| level.ln());
        let apart = if types > 1 { 0.6 } else { 0.0 };
        let mut sometimes = |chance: f64| f64::from(random.random_bool(chance)) * normal(random);
        let (by_age, by_sex, variation) = match settings.scenario {
            Scenario::Cohort => (0.008 * sometimes(0.25), 0.5 * sometimes(0.03), 0.22),
            Scenario::Ideas => (0.005 * normal(random), 0.0, 0.1),
            Scenario::Scdetect => (0.0, 0.0, 0.0),
        };
        Gene {
            levels: (0..types).map(|_| level + apart * normal(random)).collect(),
            changes: vec![Change::None; types],
            dispersion: -0.9 + 0.6 * normal(random),
            variation: variation * (0.35 * normal(random)).exp(),
            common: random.random_range(0.2..0.7),
            by_age,
            by_sex,
            dropout: -3.0 + 0.7 * normal(random),
        }
    };
    let mut genes: Vec<Gene> = (0..settings.genes).map(gene).collect();
    let random = &mut settings.stream(Owner::Changes, [0; 3]);
    let mut shuffled: Vec<&mut Gene> = genes.iter_mut().collect();
    shuffled.shuffle(random);
    let changed = settings.changed * settings.genes as f64;
    match settings.scenario {
        Scenario::Cohort => shuffled.into_iter().for_each(|g| descend(g, settings.changed, random)),
        Scenario::Ideas => {
            // Means and variances take turns, and so do the groups that are higher.
            for (k, gene) in shuffled.into_iter().take(changed.round() as usize).enumerate() {
                let sign = [1.0, -1.0][k / 2 % 2];
                let kinds =
                    [Change::Mean(sign * 1.2_f64.ln()), Change::Dispersion(sign * 1.5_f64.ln())];
                gene.changes[0] = kinds[k % 2];
            }
        }
        Scenario::Scdetect => {
            let (mut unchanged, count) =
                (shuffled.into_iter(), |share: f64| (share * changed).round());
            for (cell_types, parent, share) in CLADES {
                let own = count(share) - parent.map_or(0.0, |parent| count(CLADES[parent].2));
                for gene in unchanged.by_ref().take(own as usize) {
                    let change = |_| Change::Mean((0.065 + 0.12 * normal(random)) * LN_2);
                    gene.changes.splice(cell_types.clone(), cell_types.clone().map(change));
                }
            }
        }
    }
    genes
}

/// Lets a change start at the root and die out on the way down, so that it reaches each cell type
/// with the chance `changed`. It keeps its kind and its sign, and roughly its size.
fn descend(gene: &mut Gene, changed: f64, random: &mut Generator) {
    let sign = if random.random() { 1.0 } else { -1.0 };
    let (size, in_mean) = (sign * 0.45 * (0.35 * normal(random)).exp(), random.random_bool(0.7));
    let chance = |node: usize| changed / CLADES[node].2.sqrt();
    let mut on = [false; CLADES.len()];
    for (node, (cell_types, parent, _)) in CLADES.into_iter().enumerate() {
        let above = parent.map_or(1.0, chance);
        on[node] = parent.is_none_or(|p| on[p]) && random.random::<f64>() * above < chance(node);
        if on[node] && cell_types.len() == 1 {
            let own = size * (0.2 * normal(random)).exp();
            gene.changes[cell_types.start] =
                if in_mean { Change::Mean(own) } else { Change::Dispersion(2.0 * own) };
        }
    }
}

/// Every gene's distribution in one sample's cells of one type.
pub fn profile(simulation: &Simulation, index: usize, cell_type: usize) -> Profile {
    let (settings, sample) = (&simulation.settings, &simulation.samples[index]);
    // Standard normal departures: one that the sample's cell types share, and this one's own.
    let [mut shared, mut own] = [0, 1 + cell_type].map(|part| {
        let mut of_donor = settings.stream(Owner::DonorEffects, [sample.donor, part, 0]);
        let mut of_sample = settings.stream(Owner::SampleEffects, [index, part, 0]);
        move || {
            let (donor, sample) = (normal(&mut of_donor), normal(&mut of_sample));
            DONOR_SHARE.sqrt() * donor + (1.0 - DONOR_SHARE).sqrt() * sample
        }
    });
    let side = if sample.is_case { 1.0 } else { -1.0 };
    let mut profile = Profile::default();
    for gene in &simulation.genes {
        let departure = gene.common.sqrt() * shared() + (1.0 - gene.common).sqrt() * own();
        let covariates =
            gene.by_age * (sample.age - 50.0) + gene.by_sex * f64::from(sample.is_male);
        let mut level = gene.levels[cell_type] + covariates + gene.variation * departure;
        let mut dispersion = gene.dispersion.exp();
        if settings.scenario != Scenario::Scdetect {
            dispersion *= (0.15 * FRAC_1_SQRT_2 * (shared() + own())).exp();
        }
        match (settings.scenario, gene.changes[cell_type]) {
            (_, Change::None) => {}
            // In IDEAS's design one group keeps the gene's own distribution.
            (Scenario::Ideas, Change::Mean(change)) => level += (side * change).min(0.0),
            (Scenario::Ideas, Change::Dispersion(change)) => {
                let growth = (side * change).max(0.0).exp_m1();
                dispersion += growth * (dispersion + (-level).exp().min(1e6));
            }
            (_, Change::Mean(change)) => level += side * change / 2.0,
            (_, Change::Dispersion(change)) => dispersion *= (side * change / 2.0).exp(),
        }
        profile.levels.push(level);
        profile.dispersions.push(dispersion);
        if settings.scenario == Scenario::Ideas {
            profile.dropouts.push(1.0 / (1.0 + (-gene.dropout - 0.3 * own()).exp()));
            profile.spreads.push(0.35 * (0.1 * own()).exp());
        }
    }
    profile
}
