//! Differential expression in single-cell RNA-seq studies of many donors.
//!
//! [`run`] takes inputs and [`Options`], and returns an [`Analysis`]:
//!
//! ```no_run
//! use cohortde::{Options, Silent};
//!
//! let options = Options {
//!     sample: vec!["individual".into()],
//!     cell_type: Some("cluster".into()),
//!     test: Some("diagnosis".into()),
//!     ..Options::default()
//! };
//! let analysis = cohortde::run(vec!["autism.h5ad".into()], &options, &Silent)?;
//! analysis.write("results".as_ref())?;
//! # Ok::<(), cohortde::Error>(())
//! ```
//!
//! Data flows one way, and only the first step sees cells: blocks of cells, per-sample summaries,
//! tests per cell type, sharing, table, files.

mod analysis;
mod cohort;
mod denoise;
mod error;
mod export;
mod gather;
mod input;
mod inspect;
mod log;
mod metadata;
mod methods;
mod options;
mod output;
mod plots;
mod question;
mod report;
mod run;
pub mod shares;
mod simulate;
mod study;
mod summarize;
mod threads;

#[cfg(test)]
mod tests;

pub use analysis::{Analysis, Distances, Tally, Tests, Values};
pub use cohort::{CellType, Cohort};
pub use cohortde_core::expression::{Curve, Expression, Level};
pub use cohortde_core::monitor::{Monitor, Silent};
pub use cohortde_core::status::Status;
pub use denoise::{Denoised, denoise};
pub use error::{Error, Result};
pub use input::Input;
pub use inspect::inspect;
pub use log::{LeftOut, Log, Unit};
pub use options::{Distance, DistanceTest, Fit, Method, Options, Selection};
pub use output::columns::TableColumn;
pub use plots::Groups;
pub use run::run;
pub use shares::Share;
pub use simulate::{SimulateOptions, Simulated, SimulatedDesign, simulate};
pub use summarize::{Summarized, summarize};
pub use threads::on_threads;

/// The version of this library.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
