//! The joint model.

#[cfg(test)]
pub(crate) mod cohort;
