use rand::RngExt;

use super::output::Examples;
use super::train::start;
use super::weights::{MEMORY, Rate, Weights};
use super::*;
use crate::denoise::tests::{two_types, zinb_mass};
use crate::monitor::Silent;
use crate::random::stream;

fn weights(network: &mut Network) -> Vec<&mut Weights> {
    let outputs = network.outputs.iter_mut().flat_map(|of| [&mut of.weights, &mut of.biases]);
    network.hidden.weights().chain(outputs).collect()
}

/// The summed loss of a batch, normalised by the batch itself as in training.
fn batch_loss(mut network: Network, examples: &Examples, cells: &[usize]) -> f64 {
    network.hidden.forward(&examples.inputs, cells);
    let counts = (cells.len() * network.scaling.genes()) as f64;
    network.validate(examples, cells, &Silent).unwrap() * counts
}

#[test]
fn gradients_match_finite_differences() {
    let mut generator = stream(5, &[]);
    let (mut network, examples) = start(two_types(24, 2 * TILE).0, &mut generator);
    let cells = Vec::from_iter(0..24);
    for value in weights(&mut network).into_iter().flat_map(|weights| &mut weights.values) {
        *value += generator.random_range(-0.1..0.1);
    }
    // A first step of length 0 leaves the gradient in the running mean.
    network.learn(&examples, &cells, Rate::at(1, 0.0));
    for part in 0..weights(&mut network).len() {
        let means = weights(&mut network)[part].mean.clone();
        let gradient: Vec<f32> = means.iter().map(|mean| mean / (1.0 - MEMORY.0)).collect();
        // Single precision drowns one weight's effect, so all move, each by a random amount and
        // uphill. The step is short, since a ReLU bends on the way.
        let direction: Vec<f32> =
            gradient.iter().map(|g| generator.random::<f32>().copysign(*g)).collect();
        let slope: f64 = gradient.iter().zip(&direction).map(|(g, d)| f64::from(g * d)).sum();
        let length = 0.05 / slope;
        let [up, down] = [length, -length].map(|length| {
            let mut moved = network.clone();
            let values = &mut weights(&mut moved).swap_remove(part).values;
            values.iter_mut().zip(&direction).for_each(|(value, d)| *value += length as f32 * d);
            batch_loss(moved, &examples, &cells)
        });
        let difference = (up - down) / (2.0 * length);
        assert!((difference / slope - 1.0).abs() < 5e-3, "part {part}: {difference}, {slope}");
    }
}

#[test]
fn the_loss_and_its_slopes_are_the_likelihoods() {
    let mut generator = stream(6, &[]);
    for count in [0, 0, 0, 1, 2, 7, 40].repeat(30) {
        let outputs: [f32; 3] = [(); 3].map(|()| generator.random_range(-4.0..4.0));
        let truth = |outputs| -zinb_mass(loss::parameters(outputs), count).ln();
        let counts = [count as f32];
        let counts = (count > 0).then_some(&counts[..]);
        let ([mut a, mut b, mut c], mut slopes) = (outputs.map(|o| [o]), outputs.map(|o| [o]));
        loss::evaluate::<false>(&mut a, &mut b, &mut c, counts);
        assert!((f64::from(a[0]) - truth(outputs)).abs() < 1e-5 * (1.0 + truth(outputs)));
        let [a, b, c] = &mut slopes;
        loss::evaluate::<true>(a, b, c, counts);
        for kind in 0..3 {
            let moved =
                |by: f32| std::array::from_fn(|k| outputs[k] + if k == kind { by } else { 0.0 });
            let difference = (truth(moved(0.01)) - truth(moved(-0.01))) / 0.02;
            let error = (f64::from(slopes[kind][0]) - difference).abs();
            assert!(error < 1e-3 * (1.0 + difference.abs()), "{outputs:?} {count} {kind}");
        }
    }
}

#[test]
fn the_reported_loss_is_that_of_the_parameters_given() {
    let training = two_types(100, 30).0;
    let network = train(training.clone(), &Silent).unwrap();
    let (denoised, mut sum) = (network.apply(training.patch()), 0.0);
    for (gene, of) in (1..30).map(|gene| (gene, denoised(gene as usize))) {
        for cell in (9..100).step_by(10) {
            let (genes, counts) = training.counts.line(cell);
            let count = genes.binary_search(&gene).map_or(0, |at| counts[at] as u64);
            let mean = of.mean[cell] * (training.depths[cell] / training.unit_depth) as f32;
            sum -= zinb_mass([mean, of.dispersion[cell], of.dropout[cell]], count).ln();
        }
    }
    assert!((sum / 290.0 - network.loss).abs() < 1e-5);
}
