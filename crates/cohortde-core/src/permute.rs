//! The ways in which a design's samples may be relabelled where its hypothesis holds.
//!
//! A relabelling gives, for each row, the row whose labels it takes. Labels stay within strata,
//! and within donors under [`Donors::Within`]. Under [`Donors::Between`] all of a donor's rows
//! take the labels of one donor's first row, so donors may have unequal numbers of samples, and
//! a relabelling need not be a permutation.

use std::collections::BTreeMap;

use rand::seq::SliceRandom;

use crate::design::{Design, Donors};
use crate::linalg::Mat;
use crate::random::Generator;

/// The relabellings of one design.
///
/// ```
/// use cohortde_core::{design::Design, permute::Scheme};
/// let design = Design::simple(&[], &[0.0, 0.0, 1.0, 1.0]);
/// let scheme = Scheme::new(&design, &design.tested());
/// assert_eq!(scheme.count(), 6.0);
/// assert_eq!(scheme.all().count(), 6);
/// ```
#[derive(Clone, Debug)]
pub struct Scheme {
    /// The first row of each row's unit, which is what moves as one.
    leaders: Vec<usize>,
    /// The leaders, in sets that exchange labels.
    blocks: Vec<Vec<usize>>,
    /// Per row, the first row with the same labels.
    alike: Vec<usize>,
}

impl Scheme {
    /// The scheme that moves the rows of `labels`, which is usually [`Design::tested`].
    pub fn new(design: &Design, labels: &Mat<f64>) -> Self {
        let rows = 0..design.len();
        let leaders = match &design.donors {
            Donors::Between(donors) => first_alike(donors.iter()),
            _ => rows.clone().collect(),
        };
        let mut blocks = BTreeMap::<_, Vec<usize>>::new();
        for row in rows.clone().filter(|&row| leaders[row] == row) {
            let donor = if let Donors::Within(donors) = &design.donors { donors[row] } else { 0 };
            blocks.entry((design.strata[row], donor)).or_default().push(row);
        }
        // Adding zero makes the two zeros one value.
        let bits = |row| labels.row(row).iter().map(|v| (v + 0.0).to_bits()).collect::<Vec<_>>();
        Self { leaders, blocks: blocks.into_values().collect(), alike: first_alike(rows.map(bits)) }
    }

    /// The number of distinct relabellings, the observed one included; exact below 2⁴⁰.
    pub fn count(&self) -> f64 {
        let mut count = 1.0_f64;
        for labels in self.sorted_labels() {
            let mut placed = 0.0;
            for run in labels.chunk_by(|a, b| a == b) {
                for repeat in 1..=run.len() {
                    placed += 1.0;
                    count = (count * placed / repeat as f64).round();
                }
            }
        }
        count
    }

    /// A relabelling drawn uniformly. It does not depend on the labels.
    pub fn draw(&self, generator: &mut Generator) -> Vec<usize> {
        let mut sources = Vec::with_capacity(self.leaders.len());
        for block in &self.blocks {
            let start = sources.len();
            sources.extend(block);
            sources[start..].shuffle(generator);
        }
        self.spread(&sources)
    }

    /// Every distinct relabelling once, the observed one among them.
    pub fn all(&self) -> impl Iterator<Item = Vec<usize>> {
        let states = std::iter::successors(Some(self.sorted_labels()), |sources| {
            let mut next = sources.clone();
            next.iter_mut().any(|block| advance(block)).then_some(next)
        });
        states.map(|sources| self.spread(&sources.concat()))
    }

    fn sorted_labels(&self) -> Vec<Vec<usize>> {
        let sorted = |block: &Vec<usize>| {
            let mut labels: Vec<usize> = block.iter().map(|&row| self.alike[row]).collect();
            labels.sort_unstable();
            labels
        };
        self.blocks.iter().map(sorted).collect()
    }

    /// Each row's source, given each leader's in the order of `blocks`.
    fn spread(&self, sources: &[usize]) -> Vec<usize> {
        let mut of_row = vec![0; self.leaders.len()];
        for (&leader, &source) in self.blocks.iter().flatten().zip(sources) {
            of_row[leader] = source;
        }
        (0..of_row.len()).for_each(|row| of_row[row] = of_row[self.leaders[row]]);
        of_row
    }
}

/// For each key, the position of the first that equals it.
fn first_alike<Key: Ord>(keys: impl Iterator<Item = Key>) -> Vec<usize> {
    let mut first = BTreeMap::new();
    keys.enumerate().map(|(position, key)| *first.entry(key).or_insert(position)).collect()
}

/// Moves to the next arrangement in dictionary order, or from the last to the first with `false`.
fn advance(values: &mut [usize]) -> bool {
    let Some(pivot) = values.windows(2).rposition(|pair| pair[0] < pair[1]) else {
        values.reverse();
        return false;
    };
    let larger = values[pivot + 1..].partition_point(|&value| value > values[pivot]);
    values.swap(pivot, pivot + larger);
    values[pivot + 1..].reverse();
    true
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::random::stream;

    /// The distinct labellings, after checking that counting, listing and drawing agree on them.
    fn labellings(labels: &[u8], donors: Donors, strata: &[usize]) -> BTreeSet<Vec<u8>> {
        let tested: Vec<f64> = labels.iter().copied().map(f64::from).collect();
        let design = Design { donors, strata: strata.to_vec(), ..Design::simple(&[], &tested) };
        let scheme = Scheme::new(&design, &design.tested());
        let apply = |sources: Vec<usize>| sources.iter().map(|&row| labels[row]).collect();
        let listed: BTreeSet<Vec<u8>> = scheme.all().map(apply).collect();
        assert_eq!(listed.len(), scheme.all().count());
        assert_eq!(listed.len() as f64, scheme.count());
        assert!(listed.contains(labels));

        let (mut drawn, mut generator) = (BTreeMap::<Vec<u8>, usize>::new(), stream(1, &[]));
        for _ in 0..400 * listed.len() {
            *drawn.entry(apply(scheme.draw(&mut generator))).or_default() += 1;
        }
        assert!(drawn.keys().eq(&listed));
        assert!(drawn.values().all(|times| (320..480).contains(times)));
        listed
    }

    #[test]
    fn tied_labels_are_counted_once() {
        assert_eq!(labellings(&[0, 1, 0, 1, 1, 0, 0, 1], Donors::Independent, &[0; 8]).len(), 70);
        assert_eq!(labellings(&[2, 0, 1, 1, 0], Donors::Independent, &[0; 5]).len(), 30);
    }

    #[test]
    fn labels_stay_within_strata_and_donors() {
        let all = labellings(&[0, 1, 1, 0, 0], Donors::Independent, &[0, 0, 0, 1, 1]);
        assert!(all.len() == 3 && all.iter().all(|labels| labels[3..] == [0, 0]));
        let donors = Donors::Within(vec![0, 1, 0, 1, 2, 2, 2]);
        let all = labellings(&[0, 0, 1, 1, 0, 1, 1], donors, &[0; 7]);
        assert!(all.len() == 12 && all.iter().all(|labels| labels[0] != labels[2]));
    }

    #[test]
    fn donors_of_unequal_size_move_whole() {
        let donors = Donors::Between(vec![0, 1, 0, 2, 3, 3, 3]);
        let all = labellings(&[0, 0, 0, 1, 1, 1, 1], donors, &[0; 7]);
        assert_eq!(all.len(), 6);
        assert!(all.iter().all(|l| l[0] == l[2] && l[4] == l[5] && l[5] == l[6]));
    }
}
