//! Random streams that depend on a seed and a task, never on which thread runs the task.

use rand::{RngExt, SeedableRng};

/// The generator behind every random draw. Its output is the same on every platform.
pub type Generator = rand_xoshiro::Xoshiro256PlusPlus;

/// The stream of the task that `path` names, such as a gene and a sample.
///
/// ```
/// use cohortde_core::random::stream;
/// assert_eq!(stream(1, &[2, 3]), stream(1, &[2, 3]));
/// assert_ne!(stream(1, &[2, 3]), stream(1, &[3, 2]));
/// ```
pub fn stream(seed: u64, path: &[u64]) -> Generator {
    path.iter().fold(Generator::seed_from_u64(seed), |mut parent, &step| {
        Generator::seed_from_u64(parent.random::<u64>() ^ step)
    })
}
