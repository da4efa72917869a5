//! A small study that a test can edit, stored in whatever way the test chooses.

use std::ops::Range;

use cohortde_core::cells::Block;
use cohortde_core::random::stream;
use cohortde_io::{Column, Frame, Layout, Matrix, Reader, Result, Source, Table};
use rand_distr::{Distribution, Gamma, LogNormal, Poisson};

use crate::Input;

#[derive(Clone, Debug)]
pub struct Cell {
    pub name: String,
    /// One for each of [`Toy::columns`]; empty is missing.
    pub labels: Vec<String>,
    pub counts: Vec<f32>,
}

/// What a value of a layer is, given the count.
pub type Transform = fn(f32) -> f32;

#[derive(Clone, Debug)]
pub struct Toy {
    pub name: String,
    pub columns: Vec<&'static str>,
    pub cells: Vec<Cell>,
    pub genes: Vec<String>,
    pub layers: Vec<(&'static str, Transform)>,
    pub layout: Layout,
    pub grain: u64,
}

impl Toy {
    /// Eight samples `s0` to `s7` in the groups `a` and `b`, where `g0` is four times as high.
    pub fn new() -> Self {
        let mut toy = Self::null("0 1 2 3 4 5 6 7", "a b a b a b a b", 40, 1);
        for cell in toy.cells.iter_mut().filter(|cell| cell.labels[2] == "b") {
            cell.counts[0] *= 4.0;
        }
        toy
    }

    /// A sample per word of `donors` and `groups`, with about 20 cells of each of the types `B`
    /// and `T`. Donors and samples differ, but groups do not.
    pub fn null(donors: &str, groups: &str, genes: usize, seed: u64) -> Self {
        let effects = |path: &[u64], spread: f64| -> Vec<f64> {
            LogNormal::new(0.0, spread)
                .unwrap()
                .sample_iter(stream(seed, path))
                .take(genes)
                .collect()
        };
        let (levels, mut cells, mut random) = (effects(&[0], 0.7), Vec::new(), stream(seed, &[]));
        for (sample, (donor, group)) in (0..).zip(donors.split(' ').zip(groups.split(' '))) {
            let of_donor = effects(&[1, donor.parse().unwrap()], 0.25);
            for (kind, name) in [(0, "B"), (1, "T")] {
                let own = effects(&[2, sample, kind], 0.15);
                for _ in 0..16 + (5 * sample + 3 * kind) % 9 {
                    let depth = LogNormal::new(0.7, 0.4).unwrap().sample(&mut random);
                    let count = |gene: usize| {
                        let mean = depth * levels[gene] * of_donor[gene] * own[gene];
                        let rate = Gamma::new(2.0, mean / 2.0).unwrap().sample(&mut random);
                        Poisson::new(rate + 1e-9).unwrap().sample(&mut random) as f32
                    };
                    let labels =
                        vec![format!("s{sample}"), format!("d{donor}"), group.into(), name.into()];
                    let counts = (0..genes).map(count).collect();
                    cells.push(Cell { name: format!("c{}", cells.len()), labels, counts });
                }
            }
        }
        Self {
            name: "toy.h5ad".into(),
            columns: vec!["sample", "donor", "group", "type"],
            cells,
            genes: (0..genes).map(|gene| format!("g{gene}")).collect(),
            layers: vec![("X", |count| count)],
            layout: Layout::ByCell,
            grain: 1,
        }
    }

    /// Sets a column from each cell's sample number and type.
    pub fn with(mut self, column: &'static str, label: impl Fn(usize, &str) -> String) -> Self {
        let known = self.columns.iter().position(|&known| known == column);
        self.columns.extend(known.is_none().then_some(column));
        for cell in &mut self.cells {
            let label = label(cell.labels[0][1..].parse().unwrap(), &cell.labels[3]);
            match known {
                Some(at) => cell.labels[at] = label,
                None => cell.labels.push(label),
            }
        }
        self
    }

    /// Sets a column from a word per sample.
    pub fn with_words(self, column: &'static str, words: &str) -> Self {
        self.with(column, |sample, _| words.split(' ').nth(sample).unwrap().into())
    }

    /// The cells for which `keeps` holds, given their position.
    pub fn filtered(&self, keeps: impl Fn(usize, &Cell) -> bool) -> Self {
        let kept = self.cells.iter().enumerate().filter(|(at, cell)| keeps(*at, cell));
        Self { cells: kept.map(|(_, cell)| cell.clone()).collect(), ..self.clone() }
    }

    /// These genes, in this order.
    pub fn of_genes(mut self, genes: &[usize]) -> Self {
        self.genes = genes.iter().map(|&gene| self.genes[gene].clone()).collect();
        for cell in &mut self.cells {
            cell.counts = genes.iter().map(|&gene| cell.counts[gene]).collect();
        }
        self
    }

    pub fn input(&self) -> Input<'static> {
        let column = |(at, name): (usize, &&str)| {
            (name.to_string(), Column::from_texts(self.cells.iter().map(|cell| &cell.labels[at])))
        };
        let columns = self.columns.iter().enumerate().map(column).collect();
        let cells =
            Table { index: self.cells.iter().map(|cell| cell.name.clone()).collect(), columns };
        let symbols = Column::from_texts(self.genes.iter().map(|gene| gene.to_uppercase()));
        let genes = Table { index: self.genes.clone(), columns: vec![("symbol".into(), symbols)] };
        Input::Source(Box::new(Stored { toy: self.clone(), cells, genes }))
    }

    pub fn inputs(&self) -> Vec<Input<'static>> {
        vec![self.input()]
    }
}

struct Stored {
    toy: Toy,
    cells: Table,
    genes: Table,
}

impl Source for Stored {
    fn name(&self) -> &str {
        &self.toy.name
    }

    fn cells(&self) -> &dyn Frame {
        &self.cells
    }

    fn matrices(&self) -> Vec<String> {
        self.toy.layers.iter().map(|layer| layer.0.into()).collect()
    }

    fn genes(&self, _: &str) -> Result<&dyn Frame> {
        Ok(&self.genes)
    }

    fn matrix(&self, name: &str) -> Result<Box<dyn Matrix + '_>> {
        let Toy { cells, layers, layout, grain, .. } = &self.toy;
        let transform = layers.iter().find(|layer| layer.0 == name).unwrap().1;
        let mut block = Block::from_dense(cells.iter().map(|cell| &cell.counts));
        block.values.iter_mut().for_each(|value| *value = transform(*value));
        if *layout == Layout::ByGene {
            block = block.transposed(self.genes.rows());
        }
        Ok(Box::new(Lines::new(block, *layout, *grain)))
    }
}

/// A matrix that hands out a block's lines as they are.
pub struct Lines {
    block: Block,
    offsets: Vec<u64>,
    layout: Layout,
    grain: u64,
}

impl Lines {
    pub fn new(block: Block, layout: Layout, grain: u64) -> Self {
        Self { offsets: block.offsets.iter().map(|&at| at as u64).collect(), block, layout, grain }
    }
}

impl Matrix for Lines {
    fn layout(&self) -> Layout {
        self.layout
    }

    fn offsets(&self) -> &[u64] {
        &self.offsets
    }

    fn grain(&self) -> u64 {
        self.grain
    }

    fn is_in_file(&self) -> bool {
        true
    }

    fn reader(&self) -> Result<Box<dyn Reader + '_>> {
        Ok(Box::new(self))
    }
}

impl Reader for &Lines {
    fn read(&mut self, lines: Range<usize>, block: &mut Block) -> Result<()> {
        lines.for_each(|line| block.push_slices(self.block.line(line)));
        Ok(())
    }
}
