//! The HDF5 library's decompressors, which Zarr stores need too.

use rust_hdf5::format::messages::filter::{FILTER_ZSTD, reverse_filters_masked_bounded};
use rust_hdf5::{Filter, FilterPipeline, blosc_decompress_ctx};

/// Decodes a Blosc frame of at most `limit` bytes.
pub fn blosc(frame: &[u8], limit: usize) -> Result<Vec<u8>, String> {
    let stated = frame.get(4..).and_then(|rest| rest.first_chunk());
    let size = stated.map(|&size| u32::from_le_bytes(size) as usize).filter(|&size| size <= limit);
    let mut bytes = vec![0; size.ok_or("a Blosc header is not valid")?];
    blosc_decompress_ctx(frame, &mut bytes, 1).map_err(|error| error.to_string())?;
    Ok(bytes)
}

/// Decodes Zstandard frames of at most `limit` bytes.
pub fn zstd(frames: &[u8], limit: usize) -> Result<Vec<u8>, String> {
    let filters = vec![Filter { id: FILTER_ZSTD, flags: 0, name: None, cd_values: Vec::new() }];
    reverse_filters_masked_bounded(&FilterPipeline { filters }, frames, 0, limit)
        .map_err(|error| error.to_string())
}
