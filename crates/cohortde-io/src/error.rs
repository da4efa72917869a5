//! What can go wrong with a file.

/// The result of reading or writing.
pub type Result<T> = std::result::Result<T, Error>;

/// A failure, as one line that names the file and, where there is one, the remedy.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The operating system refused.
    #[error("{file}: {source}")]
    System {
        /// The path, as the user gave it.
        file: String,
        /// What the system said.
        source: std::io::Error,
    },
    /// The content is damaged, ambiguous, past a limit, or not what its format requires.
    #[error("{file}: {problem}")]
    Content {
        /// The path, as the user gave it, or the name of an object in memory.
        file: String,
        /// What is wrong, and what to do.
        problem: String,
    },
}

impl Error {
    /// A [`Error::Content`].
    pub fn content(file: impl ToString, problem: impl ToString) -> Self {
        Self::Content { file: file.to_string(), problem: problem.to_string() }
    }

    /// A [`Error::System`].
    pub fn system(file: &std::path::Path, source: std::io::Error) -> Self {
        Self::System { file: file.display().to_string(), source }
    }

    /// A source has no matrix of this name.
    pub fn no_matrix(source: &dyn crate::Source, name: &str) -> Self {
        let known = source.matrices().join(", ");
        Self::content(source.name(), format!("there is no matrix `{name}`; it has: {known}"))
    }
}
