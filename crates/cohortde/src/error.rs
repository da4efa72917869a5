//! Why an analysis stopped.

use cohortde_core::{design, monitor::Cancelled, summary::TooManyCounts};

/// The result of a step of an analysis.
pub type Result<T> = std::result::Result<T, Error>;

/// A failure, as one line that names the file, column or option, and the remedy.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The options contradict each other, or name something that the input lacks.
    #[error("{0}")]
    Options(String),
    /// The input was read, but its values cannot be used.
    #[error("{0}")]
    Data(String),
    /// The samples cannot answer the question, or the method cannot honour the design.
    #[error("{0}")]
    Design(String),
    /// A file cannot be read or written.
    #[error(transparent)]
    File(#[from] cohortde_io::Error),
    /// The caller's [`crate::Monitor`] asked to stop.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

impl From<TooManyCounts> for Error {
    fn from(error: TooManyCounts) -> Self {
        Self::Data(format!("{error}, which is the limit; check that the values are raw counts"))
    }
}

impl From<design::Error> for Error {
    fn from(error: design::Error) -> Self {
        Self::Design(error.0)
    }
}
