//! Why a row of the results has no test.

/// The `status` column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    /// The row has a test.
    Ok,
    /// The gene has no counts in the cell type.
    AllZero,
    /// The gene has too few counts to say anything.
    LowCounts,
    /// The gene is non-zero in too few of the cell type's cells.
    RarelyDetected,
    /// One sample dominates the fit, by Cook's distance.
    Outlier,
    /// A side of the contrast has no samples in the cell type.
    GroupAbsent,
    /// A side of the contrast has one sample, or the model leaves no residual freedom.
    NoReplicates,
    /// In this cell type the covariates determine the tested variable.
    Confounded,
}

impl Status {
    /// The word in the results table.
    pub fn name(self) -> &'static str {
        self.words().0
    }

    /// What the word means, as a phrase.
    pub fn reason(self) -> &'static str {
        self.words().1
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Ok => ("ok", "tested"),
            Self::AllZero => ("all_zero", "no counts in this cell type"),
            Self::LowCounts => ("low_counts", "too few counts to test"),
            Self::RarelyDetected => ("rarely_detected", "detected in too few cells"),
            Self::Outlier => ("outlier", "one sample dominates the fit"),
            Self::GroupAbsent => ("group_absent", "one side of the contrast has no samples"),
            Self::NoReplicates => ("no_replicates", "there are no replicates"),
            Self::Confounded => ("confounded", "the covariates determine the tested variable"),
        }
    }
}
