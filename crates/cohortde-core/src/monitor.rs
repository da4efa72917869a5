//! Progress and cancellation, which the caller supplies.

/// Watches a long computation from any thread.
pub trait Monitor: Sync {
    /// A stage of `total` steps starts.
    fn begin(&self, _stage: &str, _total: u64) {}

    /// `steps` more steps of the current stage are done.
    fn advance(&self, _steps: u64) {}

    /// Whether the computation should stop.
    fn is_cancelled(&self) -> bool {
        false
    }

    /// Reports `steps` as done, and fails if the computation should stop.
    fn step(&self, steps: u64) -> Result<(), Cancelled> {
        self.advance(steps);
        if self.is_cancelled() { Err(Cancelled) } else { Ok(()) }
    }
}

/// Shows nothing and never cancels.
#[derive(Clone, Copy, Debug)]
pub struct Silent;

impl Monitor for Silent {}

/// Stops a computation at its first step.
#[derive(Clone, Copy, Debug)]
pub struct Stop;

impl Monitor for Stop {
    fn is_cancelled(&self) -> bool {
        true
    }
}

/// The caller stopped the computation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("interrupted")]
pub struct Cancelled;
