//! The tiled pass against the dense matrix that it reads.

use cohortde_core::cells::Block;
use cohortde_core::monitor::Stop;
use cohortde_core::random::{Generator, stream};
use cohortde_io::Layout;
use proptest::prelude::*;
use rand::RngExt;
use rand::seq::SliceRandom;

use super::toy::{Lines, Toy};
use crate::gather::{Budget, Cells, Part};
use crate::{Error, Input, Monitor, Silent};

const GENES: usize = 9;

/// The same matrix as scipy allows it: unsorted, with stored zeros and with counts in pieces.
fn untidy(block: &Block, width: u32, random: &mut Generator) -> Block {
    let mut untidy = Block::default();
    for (indices, values) in block.lines() {
        let mut entries: Vec<_> = indices.iter().copied().zip(values.iter().copied()).collect();
        if random.random_bool(0.5) {
            let pieces = |&(index, value): &(u32, f32)| [(index, value - 1.0), (index, 1.0)];
            entries = entries.iter().flat_map(pieces).collect();
            entries.push((random.random_range(0..width), 0.0));
            entries.shuffle(random);
        }
        untidy.push(entries);
    }
    untidy
}

/// Reads random lists from random files, and compares each patch with the dense matrix.
fn check(seed: u64, budget: Budget) {
    let random = &mut stream(seed, &[]);
    let Input::Source(source) = Toy::null("0", "a", 1, 1).input() else { unreachable!() };
    let (mut dense, mut parts) = (Vec::<Vec<f32>>::new(), Vec::new());
    for _ in 0..random.random_range(1..4) {
        let genes = GENES + random.random_range(0..2);
        let mut order: Vec<usize> = (0..genes).collect();
        let positions = (genes > GENES).then(|| {
            order.shuffle(random);
            order[..GENES].to_vec()
        });
        let cells = random.random_range(1..30);
        let mut count = |_| (random.random_range(0..16) - 11).max(0) as f32;
        let own: Vec<Vec<f32>> = (0..cells).map(|_| (0..genes).map(&mut count).collect()).collect();
        let (block, layout, width) = match random.random_bool(0.3) {
            true => (Block::from_dense(&own).transposed(genes), Layout::ByGene, cells),
            false => (Block::from_dense(&own), Layout::ByCell, genes),
        };
        let grain = [1, 1, 7, 1000][random.random_range(0..4)];
        let matrix = Box::new(Lines::new(untidy(&block, width as u32, random), layout, grain));
        let rows = dense.len()..dense.len() + cells;
        dense.extend(own.iter().map(|cell| order[..GENES].iter().map(|&at| cell[at]).collect()));
        parts.push(Part {
            source: source.as_ref(),
            layer: "X".into(),
            matrix,
            rows,
            genes,
            positions,
        });
    }
    let (mut lists, stay) = (vec![Vec::new(); 6], random.random_range(0.0..1.0));
    let mut list = 0;
    for row in 0..dense.len() {
        list = if random.random_bool(stay) { list } else { random.random_range(0..6) };
        lists[list].push(row);
    }
    let lists: Vec<&[usize]> =
        lists[..5].iter().map(Vec::as_slice).filter(|l| !l.is_empty()).collect();

    let cells = Cells { parts, genes: GENES, depths: None, budget };
    let total = |row: usize| f64::from(dense[row].iter().sum::<f32>());
    let runs = cells.map(("", &Silent), &lists, |visit| {
        let rows: Vec<_> =
            lists[visit.list].iter().copied().filter(|&row| total(row) > 0.0).collect();
        assert_eq!((visit.rows, visit.patch.genes), (&rows[..], visit.genes.len()));
        assert_eq!(visit.patch.depths, rows.iter().map(|&row| total(row)).collect::<Vec<_>>());
        let want = Block::from_dense(rows.iter().map(|&row| &dense[row][visit.genes.clone()]));
        assert_eq!(visit.patch.counts.transposed(GENES), want.transposed(GENES));
        Ok(visit.genes)
    });
    for runs in runs.unwrap() {
        assert!(runs.into_iter().flatten().eq(0..GENES));
    }
}

proptest! {
    #![proptest_config(super::seeded(300))]

    #[test]
    fn patches_equal_the_matrix_however_it_is_stored(
        seed: u64, all in 1..300_u64, list in 1..100_u64, tile in 1..50_u64, read in 0..9_u64,
    ) {
        check(seed, Budget { all, list, tile, read });
    }
}

fn read(block: Block, monitor: &dyn Monitor) -> Error {
    let Input::Source(source) = Toy::null("0", "a", 1, 1).input() else { unreachable!() };
    let matrix = Box::new(Lines::new(block, Layout::ByCell, 1));
    let part = Part {
        source: source.as_ref(),
        layer: "X".into(),
        matrix,
        rows: 0..2,
        genes: 3,
        positions: None,
    };
    let cells = Cells { parts: vec![part], genes: 3, depths: None, budget: Budget::default() };
    cells.map(("", monitor), &[&[0, 1]], |_| Ok(())).unwrap_err()
}

#[test]
fn what_is_not_a_count_is_refused_with_its_place() {
    for (entry, words) in [
        ((1, -1.0), "has -1 in cell 2"),
        ((1, 0.5), "has 0.5 in cell 2"),
        ((1, f32::NAN), "has NaN"),
        ((1, f32::INFINITY), "has inf"),
        ((1, 1e8), "past the limit"),
        ((3, 1.0), "out of range"),
        ((u32::MAX, 1.0), "out of range"),
    ] {
        let mut block = Block::from_dense([[1.0, 2.0, 3.0]]);
        block.push([(0, 1.0), entry]);
        let message = read(block, &Silent).to_string();
        assert!(message.contains(words) && message.contains("toy.h5ad"), "{message}");
    }
}

#[test]
fn the_caller_can_cancel() {
    assert!(matches!(read(Block::from_dense([[1.0], [1.0]]), &Stop), Error::Cancelled(_)));
}
