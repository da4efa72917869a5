use rand::RngExt;
use rand_distr::Poisson;
use statrs::distribution::{Discrete, NegativeBinomial};

use super::*;
use crate::monitor::{Cancelled, Monitor, Silent, Stop};
use crate::random::stream;
use crate::testing::on_threads;

/// Cells of two types, and each cell's true rates. Gene 0 has no counts.
pub fn two_types(cells: usize, genes: usize) -> (Training, Vec<Vec<f64>>) {
    let mut generator = stream(7, &[]);
    let mut rate =
        |gene| if gene == 0 { 1e-12 } else { generator.random_range(-2.0_f64..1.5).exp() };
    let types = [(); 2].map(|()| (0..genes).map(&mut rate).collect::<Vec<_>>());
    let rates: Vec<_> = (0..cells).map(|cell| types[cell % 3 / 2].clone()).collect();
    let depths: Vec<f64> = (0..cells).map(|_| generator.random_range(500.0..2000.0)).collect();
    let counts = Block::from_dense(rates.iter().zip(&depths).map(|(rates, depth)| {
        let draw = |rate: &f64| generator.sample(Poisson::new(rate * depth / 1e3).unwrap()) as f32;
        rates.iter().map(draw).collect::<Vec<_>>()
    }));
    (Training { counts, genes, depths, unit_depth: 1e3, seed: 1 }, rates)
}

/// The mass at a count, by a library. An infinite θ is Poisson.
pub fn zinb_mass([mean, theta, dropout]: [f32; 3], count: u64) -> f64 {
    let [mean, theta, dropout] = [mean, theta, dropout].map(f64::from);
    let mass = match theta {
        f64::INFINITY => statrs::distribution::Poisson::new(mean).unwrap().pmf(count),
        _ => NegativeBinomial::new(theta, theta / (theta + mean)).unwrap().pmf(count),
    };
    (1.0 - dropout) * mass + if count == 0 { dropout } else { 0.0 }
}

fn parameters(cells: &[[f32; 3]]) -> Parameters {
    let [mean, dispersion, dropout] = [0, 1, 2].map(|k| cells.iter().map(|of| of[k]).collect());
    Parameters { mean, dispersion, dropout }
}

#[test]
fn a_mixture_is_the_average_of_the_cells_up_to_their_largest_quantile() {
    let mut generator = stream(3, &[]);
    for largest in [-2.0_f32, 0.0, 3.0, 7.0, 8.5] {
        let cell = |cell: usize| {
            let theta = generator.random_range(-1.0_f32..7.0).exp();
            let theta = if cell.is_multiple_of(4) { f32::INFINITY } else { theta };
            [generator.random_range(largest - 3.0..largest).exp(), theta, generator.random()]
        };
        let cells: Vec<[f32; 3]> = (0..21).map(cell).collect();
        let quantile = |&cell: &[f32; 3]| {
            let mut sum = 0.0;
            (0..).position(|count| {
                sum += zinb_mass(cell, count);
                sum >= 0.975
            })
        };
        let masses = parameters(&cells).mixture();
        assert_eq!(Some(masses.len() - 1), cells.iter().filter_map(quantile).max());
        for (count, &mass) in (0..).zip(&masses) {
            let truth = cells.iter().map(|&cell| zinb_mass(cell, count)).sum::<f64>() / 21.0;
            assert!((f64::from(mass) - truth).abs() <= 1e-5 * truth + 1e-30, "{mass} {truth}");
        }
    }
}

#[test]
fn draws_follow_the_distribution_at_the_cells_size() {
    for theta in [1.5, f32::INFINITY] {
        let cells = parameters(&[[1.0, theta, 0.2]; 8000]);
        let counts = cells.draw(&[3.0; 8000], &mut stream(1, &[]));
        assert_eq!(counts.len(), 8000 * DRAWS);
        for count in 0..8 {
            let share = counts.iter().filter(|&&y| y == count as f32).count() as f64 / 40_000.0;
            assert!((share - zinb_mass([3.0, theta, 0.2], count)).abs() < 0.008);
        }
    }
    assert_eq!(parameters(&[[0.0, 1.0, 0.0]]).draw(&[1.0], &mut stream(1, &[])), [0.0; DRAWS]);
}

type Train = fn(Training, &dyn Monitor) -> Result<Box<dyn Denoiser>, Cancelled>;

const BOTH: [Train; 2] = [
    |training, monitor| Ok(Box::new(dca::train(training, monitor)?)),
    |training, monitor| {
        let genes = Vec::from_iter(0..training.genes);
        Ok(Box::new(saver::train(training, &genes, monitor)?))
    },
];

#[test]
fn both_recover_the_rates_alike_on_any_threads_and_in_any_company() {
    // With few genes, the network's 32 units would have room to copy the noise.
    const GENES: usize = 700;
    // Both draws have the same types and differ in their counts, so none is scored that was seen.
    let ((training, _), (new, rates)) = (two_types(240, GENES), two_types(200, GENES));
    for train in BOTH {
        let [one, three] =
            [1, 3].map(|threads| on_threads(threads, || train(training.clone(), &Silent).unwrap()));
        let all: Vec<_> = (0..GENES).map(one.apply(new.patch())).collect();
        assert!((0..GENES).map(three.apply(new.patch())).eq(all.iter().cloned()));
        assert_eq!(all[0].mixture(), [1.0]);

        let mut counts = Block::default();
        counts.push_slices(new.counts.line(77));
        let alone = one.apply(Patch { counts: &counts, genes: GENES, depths: &new.depths[77..78] });
        assert!((0..GENES).all(|gene| alone(gene).mean == [all[gene].mean[77]]));

        // Each gene's overall mean is the best that can be done without telling cells apart.
        let (mut denoised, mut constant) = (0.0, 0.0);
        for (gene, Parameters { mean, dropout, .. }) in all.iter().enumerate() {
            let overall = rates.iter().map(|of| of[gene]).sum::<f64>() / 200.0;
            for (cell, truth) in rates.iter().enumerate() {
                let expected = mean[cell] * (1.0 - dropout.get(cell).unwrap_or(&0.0));
                denoised += (f64::from(expected) - truth[gene]).powi(2);
                constant += (overall - truth[gene]).powi(2);
            }
        }
        assert!(denoised < 0.2 * constant, "{denoised} against {constant}");
    }
}

#[test]
fn both_cope_with_cells_that_are_all_alike_or_empty() {
    for line in [[3.0, 0.0, 1.0], [0.0; 3]] {
        let (counts, depths) = (Block::from_dense([line; MIN_CELLS]), vec![4.0; MIN_CELLS]);
        let training = Training { counts, genes: 3, depths, unit_depth: 4.0, seed: 1 };
        for train in BOTH {
            let denoiser = train(training.clone(), &Silent).unwrap();
            let means = (0..3).map(denoiser.apply(training.patch())).map(|gene| gene.mean[0]);
            assert!(means.zip(line).all(|(mean, count)| (mean - count).abs() < 0.1));
        }
    }
}

#[test]
fn training_can_be_cancelled() {
    assert!(BOTH.iter().all(|train| train(two_types(40, 10).0, &Stop).is_err()));
}
