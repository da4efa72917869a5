//! Numbers in bulk, as `assets/data.js` reads them.

use base64::prelude::{BASE64_STANDARD, Engine};

/// One part of the report.
pub(super) struct Packed {
    /// What is small enough for JSON, including the block's shape.
    pub about: serde_json::Value,
    /// The rest, from [`Block::finish`].
    pub block: String,
}

/// Little-endian 32-bit words, then bytes.
pub(super) struct Block(Vec<u8>);

impl Block {
    pub fn with_capacity(words: usize, bytes: usize) -> Self {
        Self(Vec::with_capacity(4 * words + bytes))
    }

    pub fn words(&mut self, words: impl Iterator<Item = u32>) {
        words.for_each(|word| self.0.extend_from_slice(&word.to_le_bytes()));
    }

    /// Keeps the upper half of each double: six digits, and unlike an `f32` the whole range, which
    /// p-values need.
    pub fn numbers(&mut self, numbers: impl Iterator<Item = f64>) {
        let rounded = |number: f64| (number.to_bits().saturating_add(1 << 31) >> 32) as u32;
        self.words(numbers.map(rounded));
    }

    /// Appends the bytes, and gives the whole in Base64.
    pub fn finish(mut self, bytes: &[u8]) -> String {
        self.0.extend_from_slice(bytes);
        BASE64_STANDARD.encode(self.0)
    }
}
