//! Elementary and special functions, order statistics, and arithmetic on batches of genes.

pub mod lanes;
pub mod matrix;
pub mod order;
pub mod tail;
pub mod vector;
