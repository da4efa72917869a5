//! From what the user asks to compare to the matrices that every method tests.
//!
//! A [`Formula`] and the samples' [`Variable`]s make a [`Model`]. The model resolves a
//! [`Request`] into [`Contrast`]s, and gives each cell type's samples a [`Design`] per contrast.

mod coding;
mod contrast;
mod estimable;
mod formula;
mod matrices;
mod model;
mod request;
#[cfg(test)]
mod tests;

pub use contrast::{Contrast, Pairing};
pub use formula::Formula;
pub use matrices::{Design, Donors, Side};
pub use model::{Model, Variable};
pub use request::Request;

/// A formula or contrast that cannot be used, with the remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);

/// Names for a message, cut short when there are many.
///
/// ```
/// assert_eq!(cohortde_core::design::listed(&["a", "b c"]), "'a', 'b c'");
/// ```
pub fn listed(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 60;
    let shown: Vec<_> = names.iter().take(SHOWN).map(|n| format!("'{}'", n.as_ref())).collect();
    match names.len() {
        0 => "none".to_owned(),
        1..=SHOWN => shown.join(", "),
        all => format!("{} and {} more", shown.join(", "), all - SHOWN),
    }
}
