//! The network's inputs.
//!
//! They are scaled but not centred, which keeps them sparse. Centring would add the same to every
//! cell in the first layer, and batch normalisation takes that away again.

use multiversion::multiversion;

use crate::cells::Block;
use crate::math::vector::ln_1p;

/// The genes that had counts in training, which are the network's, and their scales.
#[derive(Clone)]
pub struct Scaling {
    /// Per gene of the study, its position in the network, or `u32::MAX`.
    positions: Vec<u32>,
    /// Per gene of the network, one over the standard deviation of its input.
    scales: Vec<f32>,
}

impl Scaling {
    pub fn new(counts: &Block, genes: usize, sizes: &[f64]) -> Self {
        let (mut moments, mut logs) = (vec![(0.0, 0.0); genes], Vec::new());
        for ((indices, values), &size) in counts.lines().zip(sizes) {
            normalise(values, size, &mut logs);
            for (&gene, &log) in indices.iter().zip(&logs) {
                let (sum, squares) = &mut moments[gene as usize];
                (*sum, *squares) = (*sum + log, *squares + log * log);
            }
        }
        let (mut positions, mut scales, n) =
            (vec![u32::MAX; genes], Vec::new(), sizes.len() as f64);
        for (gene, &(sum, squares)) in moments.iter().enumerate().filter(|(_, of)| of.0 > 0.0) {
            positions[gene] = scales.len() as u32;
            let variance = (squares - sum * sum / n) / (n - 1.0);
            // An input that is the same in all cells says nothing.
            scales.push(if variance > 1e-9 * squares / n {
                variance.powf(-0.5) as f32
            } else {
                0.0
            });
        }
        Self { positions, scales }
    }

    /// The number of genes in the network.
    pub fn genes(&self) -> usize {
        self.scales.len()
    }

    pub fn position(&self, gene: usize) -> Option<usize> {
        Some(self.positions[gene] as usize).filter(|&at| at < self.genes())
    }

    /// The cells' inputs, over the network's genes.
    pub fn inputs(&self, counts: &Block, sizes: &[f64]) -> Block {
        let (mut inputs, mut logs) = (Block::default(), Vec::new());
        for ((indices, values), &size) in counts.lines().zip(sizes) {
            normalise(values, size, &mut logs);
            inputs.push(indices.iter().zip(&logs).filter_map(|(&gene, &log)| {
                let at = self.position(gene as usize)?;
                Some((at as u32, log as f32 * self.scales[at]))
            }));
        }
        inputs
    }
}

#[multiversion(targets = "simd")]
fn normalise(counts: &[f32], size: f64, logs: &mut Vec<f64>) {
    logs.resize(counts.len(), 0.0);
    for (log, &count) in logs.iter_mut().zip(counts) {
        *log = ln_1p(f64::from(count) / size);
    }
}

/// Where a cell's entries for these genes lie.
pub fn span(inputs: &Block, cell: usize, genes: std::ops::Range<usize>) -> std::ops::Range<usize> {
    let (start, indices) = (inputs.offsets[cell], inputs.line(cell).0);
    let first = indices.partition_point(|&index| (index as usize) < genes.start);
    let count = indices[first..].iter().take_while(|&&index| (index as usize) < genes.end).count();
    start + first..start + first + count
}
