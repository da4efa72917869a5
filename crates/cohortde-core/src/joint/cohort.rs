//! Small cohorts with known truth, for the tests.

use rand::RngExt;
use rand_distr::{Distribution, Gamma, Poisson, StandardNormal};

use crate::cells::{Block, Patch};
use crate::design::Design;
use crate::random::{Generator, stream};
use crate::summary::{Summary, Wanted};

/// Two groups of donors, half of whose variance is common to their cell types.
#[derive(Clone, Copy)]
pub struct Cohort {
    pub types: usize,
    pub genes: usize,
    /// Per group.
    pub donors: usize,
    /// Per control and cell type, on average.
    pub cells: f64,
    /// The cases' number of cells over the controls'.
    pub case_cells: f64,
    /// The share of genes that change, each in four of five cell types.
    pub changed: f64,
    /// The log ratio of the groups' means, or for every fourth gene half that of their
    /// overdispersions.
    pub effect: f64,
}

#[allow(dead_code)]
pub struct Drawn {
    pub design: Design,
    /// By cell type and sample.
    pub summaries: Vec<Vec<Summary>>,
    /// By cell type and gene, the change in log mean and in log overdispersion.
    pub truth: Vec<Vec<[f64; 2]>>,
}

fn normals(random: &mut Generator, count: usize) -> Vec<f64> {
    (0..count).map(|_| StandardNormal.sample(random)).collect()
}

impl Cohort {
    pub const SMALL: Self = Self {
        types: 4,
        genes: 800,
        donors: 6,
        cells: 50.0,
        case_cells: 1.0,
        changed: 0.25,
        effect: 0.7,
    };

    pub fn draw(self, seed: u64) -> Drawn {
        let random = &mut stream(seed, &[]);
        let [level, spread, size] = [(); 3].map(|()| normals(random, self.genes));
        let changes: Vec<bool> =
            (0..self.genes).map(|_| random.random_bool(self.changed)).collect();
        let mut change = |gene: usize| {
            let on = f64::from(changes[gene] && random.random_bool(0.8));
            let effect = on * self.effect.copysign(size[gene]) * (0.5 + size[gene].abs() / 2.0);
            if gene.is_multiple_of(4) { [0.0, 2.0 * effect] } else { [effect, 0.0] }
        };
        let truth: Vec<Vec<_>> =
            (0..self.types).map(|_| (0..self.genes).map(&mut change).collect()).collect();

        let group: Vec<f64> = (0..2 * self.donors).map(|i| f64::from(i >= self.donors)).collect();
        let mut summaries = vec![Vec::new(); self.types];
        for &case in &group {
            let common = normals(random, self.genes);
            for (summaries, truth) in summaries.iter_mut().zip(&truth) {
                let own = normals(random, self.genes);
                let rate = |gene: usize| {
                    let [shift, widening] = truth[gene].map(|change| change * (case - 0.5));
                    let donor = 0.18 * (0.4 * spread[gene]).exp() * (common[gene] + own[gene]);
                    let alpha = 0.5 * widening.exp();
                    Gamma::new(1.0 / alpha, alpha * (level[gene] + shift + donor).exp()).unwrap()
                };
                let cells = self.cells * self.case_cells.powf(case) * random.random_range(0.5..1.5);
                let rates: Vec<_> = (0..self.genes).map(rate).collect();
                summaries.push(summarise(&rates, cells as usize, random));
            }
        }
        Drawn { design: Design::simple(&[], &group), summaries, truth }
    }
}

fn summarise(rates: &[Gamma<f64>], cells: usize, random: &mut Generator) -> Summary {
    let depths: Vec<f64> = normals(random, cells).iter().map(|z| (0.4 * z).exp()).collect();
    let counts = Block::from_dense(depths.iter().map(|depth| {
        let count = |rate: &Gamma<f64>| {
            Poisson::new(depth * rate.sample(random) + 1e-12).unwrap().sample(random) as f32
        };
        rates.iter().map(count).collect::<Vec<_>>()
    }));
    let patch = Patch { counts: &counts, genes: rates.len(), depths: &depths };
    Summary::of(patch, Wanted { spread: true, ..Wanted::default() }).unwrap()
}
