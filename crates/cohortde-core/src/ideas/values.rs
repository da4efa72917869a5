//! A sample's adjusted log counts, which stand for its distribution without a model.

use multiversion::multiversion;

use crate::cells::Patch;
use crate::linalg::dot;
use crate::math::lanes::{Singles, dot_singles, one_at_a_time};
use crate::nb::Adjustment;

/// Per gene, log10(y + 0.5) of each of a sample's cells, moved by least squares to what it would
/// be in the typical cell. All are raised by log10 2, which changes no distance.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Values {
    cells: usize,
    /// Gene by gene.
    values: Vec<f32>,
}

impl Values {
    /// Regresses each gene of a patch on log depth and the covariates.
    pub fn adjusted(patch: Patch, adjustment: &Adjustment) -> Self {
        let cells = patch.depths.len();
        let log = |count: f32| (2.0 * count + 1.0).log10();
        let known: Vec<f32> = (0..=u8::MAX).map(|count| log(count.into())).collect();
        let mut values = vec![0.0; patch.genes * cells];
        for (cell, (genes, counts)) in patch.counts.lines().enumerate() {
            for (&gene, &count) in genes.iter().zip(counts) {
                let known = known.get(crate::summary::whole(count) as usize);
                values[gene as usize * cells + cell] = known.map_or_else(|| log(count), |&v| v);
            }
        }
        for (unit, typical) in directions(patch.depths, adjustment) {
            remove(&mut values, &unit, typical);
        }
        Self { cells, values }
    }

    /// Appends the values of the same cells over the next genes.
    pub fn append(&mut self, mut next: Self) {
        if self.values.is_empty() {
            *self = next;
        } else {
            self.values.append(&mut next.values);
        }
    }

    /// The number of genes.
    pub(super) fn genes(&self) -> usize {
        self.values.len() / self.cells.max(1)
    }

    /// The values of up to 16 genes from `first` on, each in a lane, ascending.
    pub(super) fn sorted(&self, first: usize) -> Vec<Singles> {
        let mut sorted = vec![Singles::ZERO; self.cells];
        let genes = self.values[first * self.cells..].chunks(self.cells).take(Singles::WIDTH);
        for (lane, values) in genes.enumerate() {
            sorted.iter_mut().zip(values).for_each(|(sorted, &value)| sorted[lane] = value);
        }
        sort(&mut sorted);
        sorted
    }
}

/// Orthonormal directions that span the centred covariates, each with the typical cell's value.
fn directions(depths: &[f64], adjustment: &Adjustment) -> Vec<(Vec<f32>, f32)> {
    let n = depths.len();
    let depth = (depths.iter().map(|depth| depth.ln()).collect(), adjustment.depth.ln());
    let others = adjustment.covariates.iter().cloned().zip(adjustment.typical.iter().copied());
    // The typical cell rides along as a last entry that the dot products leave out.
    let mut basis = vec![vec![(n as f64).sqrt().recip(); n + 1]];
    for (mut column, typical) in std::iter::once::<(Vec<f64>, f64)>(depth).chain(others) {
        let before = dot(&column, &column).sqrt();
        column.push(typical);
        for unit in &basis {
            let along = dot(&unit[..n], &column);
            column.iter_mut().zip(unit).for_each(|(value, unit)| *value -= along * unit);
        }
        let norm = dot(&column[..n], &column).sqrt();
        if norm > 1e-7 * before {
            basis.push(column.iter().map(|value| value / norm).collect());
        }
    }
    let single = |unit: &Vec<f64>| (unit[..n].iter().map(|&v| v as f32).collect(), unit[n] as f32);
    basis[1..].iter().map(single).collect()
}

/// Moves each gene's cells along their trend in `unit` to where that is `typical`.
#[multiversion(targets = "simd")]
fn remove(values: &mut [f32], unit: &[f32], typical: f32) {
    for values in values.chunks_exact_mut(unit.len()) {
        let slope = dot_singles(values, unit);
        values.iter_mut().zip(unit).for_each(|(value, x)| *value -= slope * (x - typical));
    }
}

/// Sorts every lane, by Batcher's merge exchange: its comparisons do not depend on the values.
#[multiversion(targets = "simd")]
fn sort(values: &mut [Singles]) {
    let top = values.len().next_power_of_two() / 2;
    let halvings = |from: usize| std::iter::successors(Some(from), |&half| Some(half / 2));
    for run in halvings(top).take_while(|&run| run > 0) {
        let merges = halvings(top).take_while(|&span| span > run).map(|span| (run, span - run));
        for (start, gap) in std::iter::once((0, run)).chain(merges) {
            let end = values.len().saturating_sub(gap);
            for first in (start..end).step_by(2 * run) {
                for low in first..end.min(first + run) {
                    let (a, b) = (values[low], values[low + gap]);
                    (values[low], values[low + gap]) = (a.min(b), a.max(b));
                }
            }
        }
    }
}

/// The area between the quantile functions of two sorted samples, in each lane.
#[multiversion(targets = "simd")]
pub fn wasserstein(a: &[Singles], b: &[Singles]) -> Singles {
    // A value of `a` covers `b.len()` units of probability, and one of `b` covers `a.len()`. So
    // each value of the longer sample meets one or two of the other's.
    let (long, short) = if a.len() < b.len() { (b, a) } else { (a, b) };
    let (mut sum, mut at, mut left) = (Singles::ZERO, 0, long.len());
    for &value in long {
        let first = left.min(short.len());
        let rest = short.len() - first;
        let next = short[(at + 1).min(short.len() - 1)];
        sum += (value - short[at]).abs().mul_add(first as f32, (value - next).abs() * rest as f32);
        one_at_a_time();
        let moves = left <= short.len();
        at += usize::from(moves);
        left = left + usize::from(moves) * long.len() - short.len();
    }
    sum / (long.len() as f32 * short.len() as f32)
}
