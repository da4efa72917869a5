//! Trains a denoiser on a bounded sample of the cells.

use cohortde_core::cells::Block;
use cohortde_core::denoise::{Denoiser, MIN_CELLS, Training, dca, saver};
use cohortde_core::math::order::median;
use cohortde_core::random::stream;
use rand::seq::SliceRandom;

use super::Kind;
use super::census::Census;
use crate::{Error, Monitor, Result};

/// The most cells that each denoiser learns from. SAVER pays for them again with every gene.
const DCA_CELLS: usize = 50_000;
const SAVER_CELLS: usize = 5_000;
const _: () = assert!(SAVER_CELLS <= saver::MAX_CELLS);
/// The most non-zero counts in them.
const ENTRIES: usize = 60_000_000;
/// They are read in lists of this many, to keep all threads busy.
const LIST: usize = 512;

/// A denoiser, and a sentence on how it was made.
pub(super) struct Trained {
    pub denoiser: Box<dyn Denoiser>,
    pub note: String,
}

/// The depth at which a cell's size factor is 1.
pub(super) fn unit_depth(kind: Kind, census: &Census) -> f64 {
    let mut depths = census.depths(&census.rows);
    match kind {
        Kind::Dca => median(&mut depths),
        Kind::Saver => depths.iter().sum::<f64>() / depths.len() as f64,
    }
}

/// Only `genes` will be asked of the result.
pub(super) fn train(
    (kind, seed): (Kind, u64),
    census: &Census,
    genes: &[usize],
    monitor: &dyn Monitor,
) -> Result<Trained> {
    let all = census.rows.len();
    if all < MIN_CELLS {
        return Err(Error::Data(format!(
            "denoising needs at least {MIN_CELLS} cells with counts, and there are {all}"
        )));
    }
    let rows = choose(census, if kind == Kind::Dca { DCA_CELLS } else { SAVER_CELLS }, seed);
    let mut counts = Block::default();
    for list in census.load(&rows.chunks(LIST).collect::<Vec<_>>(), monitor)? {
        list.counts.lines().for_each(|line| counts.push_slices(line));
    }
    let (depths, unit_depth) = (census.depths(&rows), unit_depth(kind, census));
    let training = Training { counts, genes: census.cells.genes, depths, unit_depth, seed };
    let cells = match rows.len() {
        some if some < all => format!("a random {some} of the {all} cells"),
        _ => format!("all {all} cells"),
    };
    Ok(match kind {
        Kind::Dca => {
            let network = dca::train(training, monitor)?;
            let (epochs, loss) = (network.epochs, network.loss);
            let note = format!(
                "DCA was trained on {cells} for {epochs} epochs, to a validation loss of {loss:.5}"
            );
            Trained { denoiser: Box::new(network), note }
        }
        Kind::Saver => Trained {
            denoiser: Box::new(saver::train(training, genes, monitor)?),
            note: format!("SAVER was trained on {cells}"),
        },
    })
}

/// The rows of as many random cells as the limits allow, ascending.
fn choose(census: &Census, most: usize, seed: u64) -> Vec<usize> {
    let (mut rows, mut entries) = (census.rows.clone(), 0);
    rows.shuffle(&mut stream(seed, &[u64::from_le_bytes(*b"training")]));
    let fitting = rows.iter().take(most).take_while(|&&row| {
        entries += census.entries(&[row]);
        entries <= ENTRIES
    });
    rows.truncate(fitting.count().max(MIN_CELLS));
    rows.sort_unstable();
    rows
}
