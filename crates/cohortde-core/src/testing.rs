//! What the tests of several methods share.

/// Runs `work` on this many threads.
pub fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

/// Each sample's counts, borrowed.
pub fn slices(counts: &[Vec<u32>]) -> Vec<&[u32]> {
    counts.iter().map(Vec::as_slice).collect()
}

/// The share of the p-values that are at most `level`, among those that are not NaN.
pub fn share_below(pvalues: &[f64], level: f64) -> f64 {
    let tested = pvalues.iter().filter(|p| !p.is_nan());
    tested.clone().filter(|&&p| p <= level).count() as f64 / tested.count() as f64
}
