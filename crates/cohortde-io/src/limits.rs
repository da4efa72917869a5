//! The largest inputs that are read. Each limit is far above what studies bring, so a file past
//! one is more likely damaged than real.

/// Cells in one input.
pub const CELLS: u64 = 200_000_000;

/// Genes, or other features, in one input.
pub const GENES: u64 = 5_000_000;

/// Stored entries of one matrix.
pub const ENTRIES: u64 = 1 << 42;

/// Bytes of one chunk of an HDF5 or Zarr array, once decoded.
pub const CHUNK_BYTES: u64 = 1 << 32;

/// Bytes of a CSV, TSV or xlsx table, once decompressed.
pub const TABLE_BYTES: u64 = 1 << 33;

/// Refuses `count` of `what` if it is past `limit`.
pub fn check(count: u64, limit: u64, what: &str) -> Result<usize, String> {
    let fits = usize::try_from(count).ok().filter(|_| count <= limit);
    fits.ok_or_else(|| format!("it has {count} {what}, and the limit is {limit}"))
}
