//! From what the user asks to compare to the matrices that every method tests.

mod matrices;

pub use matrices::{Design, Donors, Side};
