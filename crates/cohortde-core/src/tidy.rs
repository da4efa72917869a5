//! Checks lines as they were stored, and brings them to the form that a patch promises.

use multiversion::multiversion;

use crate::cells::Block;
use crate::summary::{MAX_COUNT, whole};

/// What is wrong with a line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// It has this value.
    NotACount(f32),
    /// An index lies past its end.
    OutOfRange,
}

/// Whether a value is a whole number from 0 to [`MAX_COUNT`].
#[inline(always)]
pub fn is_count(value: f32) -> bool {
    (0.0..=MAX_COUNT).contains(&value) & (whole(value) as i32 as f32 == value)
}

/// Whether all values are positive counts, and their sum if so.
#[multiversion(targets = "simd")]
fn total(values: &[f32]) -> Option<u64> {
    let (mut sum, mut faults) = (0, 0_u32);
    // No sum of this many counts overflows 32 bits, which are twice as fast as 64.
    for chunk in values.chunks(512) {
        let mut partial = 0_u32;
        for &value in chunk {
            faults |= u32::from(!is_count(value) | (value == 0.0));
            partial += whole(value);
        }
        sum += u64::from(partial);
    }
    (faults == 0).then_some(sum)
}

/// Whether indices rise strictly, and stay below `width`.
#[multiversion(targets = "simd")]
pub(crate) fn ascends(indices: &[u32], width: usize) -> bool {
    let later = indices.get(1..).unwrap_or_default();
    let descents = indices.iter().zip(later).fold(0_u32, |any, (a, b)| any | u32::from(a >= b));
    descents == 0 && indices.last().is_none_or(|&last| (last as usize) < width)
}

/// Working memory for [`Tidier::tidy`].
#[derive(Debug, Default)]
pub struct Tidier {
    /// Per index, where in the block it was last put.
    places: Vec<usize>,
    /// The stored lines' ends.
    ends: Vec<usize>,
}

/// How to treat the lines just read.
pub struct Rule<'a> {
    /// The length of a stored line.
    pub width: usize,
    /// Each index's new value, or `u32::MAX` to remove the entry.
    pub renumber: Option<&'a [u32]>,
}

impl Tidier {
    /// Rewrites the lines of `block` from `first` on: keeps those with the ascending numbers
    /// `wanted`, of which line `first` has the first; removes stored zeros; adds up repeated indices
    /// as scipy does; and renumbers. Appends each kept line's sum to `totals`. A fault comes with
    /// its line's number.
    pub fn tidy(
        &mut self,
        block: &mut Block,
        (first, wanted): (usize, &[usize]),
        rule: &Rule,
        totals: &mut Vec<f64>,
    ) -> Result<(), (usize, Fault)> {
        self.ends.clear();
        self.ends.extend_from_slice(&block.offsets[first..]);
        block.offsets.truncate(first + 1);
        let mut end = self.ends[0];
        for &line in wanted {
            let stored = self.ends[line - wanted[0]]..self.ends[line - wanted[0] + 1];
            let is_plain =
                rule.renumber.is_none() && ascends(&block.indices[stored.clone()], rule.width);
            let start = end;
            let sum = match is_plain.then(|| total(&block.values[stored.clone()])).flatten() {
                Some(sum) => {
                    end += stored.len();
                    if start != stored.start {
                        block.indices.copy_within(stored.clone(), start);
                        block.values.copy_within(stored, start);
                    }
                    sum
                }
                None => {
                    end =
                        self.rewrite(block, stored, start, rule).map_err(|fault| (line, fault))?;
                    let largest = || block.values[start..end].iter().copied().fold(0.0, f32::max);
                    total(&block.values[start..end])
                        .ok_or_else(|| (line, Fault::NotACount(largest())))?
                }
            };
            block.offsets.push(end);
            totals.push(sum as f64);
        }
        block.indices.truncate(end);
        block.values.truncate(end);
        Ok(())
    }

    /// Moves a line's entries to `start` one by one, and returns where they end.
    fn rewrite(
        &mut self,
        Block { indices, values, .. }: &mut Block,
        stored: std::ops::Range<usize>,
        start: usize,
        rule: &Rule,
    ) -> Result<usize, Fault> {
        self.places.resize(rule.width, 0);
        let mut end = start;
        for at in stored {
            let (index, value) = (indices[at], values[at]);
            let place = self.places.get_mut(index as usize).ok_or(Fault::OutOfRange)?;
            if !is_count(value) {
                return Err(Fault::NotACount(value));
            }
            let index = rule.renumber.map_or(index, |new| new[index as usize]);
            if place.wrapping_sub(start) < end - start && indices[*place] == index {
                values[*place] += value;
            } else {
                (indices[end], values[end], *place) = (index, value, end);
                end += usize::from(value != 0.0 && index != u32::MAX);
            }
        }
        Ok(end)
    }
}
