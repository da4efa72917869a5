//! Weights that learn by Adam (Kingma and Ba 2015).

use multiversion::multiversion;
use rand::RngExt;

use crate::random::Generator;

/// How much of the gradient's running mean, and of its square's, is kept at each step.
pub const MEMORY: (f32, f32) = (0.9, 0.99);

/// One step's learning rate, corrected for the running means having started at 0.
#[derive(Clone, Copy)]
pub struct Rate(f32);

impl Rate {
    /// Steps count from 1.
    pub fn at(step: usize, rate: f32) -> Self {
        let filled = |memory: f32| 1.0 - memory.powf(step as f32);
        Self(rate * filled(MEMORY.1).sqrt() / filled(MEMORY.0))
    }
}

#[derive(Clone)]
pub struct Weights {
    pub values: Vec<f32>,
    /// The running mean of the gradient.
    pub mean: Vec<f32>,
    square: Vec<f32>,
}

impl Weights {
    pub fn new(values: Vec<f32>) -> Self {
        Self { mean: vec![0.0; values.len()], square: vec![0.0; values.len()], values }
    }

    /// Glorot's uniform start, for `count` weights of a layer that has `ends` inputs and outputs.
    pub fn random(count: usize, ends: usize, generator: &mut Generator) -> Self {
        let limit = (6.0 / ends as f32).sqrt();
        Self::new((0..count).map(|_| generator.random_range(-limit..limit)).collect())
    }

    pub fn descend(&mut self, gradient: &[f32], rate: Rate) {
        adam(&mut self.values, (&mut self.mean, &mut self.square), gradient, rate.0);
    }
}

#[multiversion(targets = "simd")]
fn adam(values: &mut [f32], running: (&mut [f32], &mut [f32]), gradient: &[f32], rate: f32) {
    let running = running.0.iter_mut().zip(running.1);
    for ((value, (mean, square)), &slope) in values.iter_mut().zip(running).zip(gradient) {
        *mean = MEMORY.0 * *mean + (1.0 - MEMORY.0) * slope;
        *square = MEMORY.1 * *square + (1.0 - MEMORY.1) * slope * slope;
        *value -= rate * *mean / (square.sqrt() + 1e-7);
    }
}
