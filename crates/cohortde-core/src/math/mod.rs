//! Elementary and special functions, and order statistics.

pub mod lanes;
pub mod order;
pub mod tail;
pub mod vector;
