use rand::RngExt;

use super::*;
use crate::math::lanes::Lanes;
use crate::random::{Generator, stream};

/// A tree whose inner nodes have one to three children.
fn random_tree(leaves: usize, random: &mut Generator) -> Tree {
    let (mut tops, mut parents): (Vec<usize>, _) = ((0..leaves).collect(), vec![0; leaves]);
    while tops.len() > 1 || parents.len() == leaves {
        for _ in 0..[1, 2, 2, 2, 3][random.random_range(0..5)].min(tops.len()) {
            let child = tops.swap_remove(random.random_range(0..tops.len()));
            parents[child] = parents.len();
        }
        tops.push(parents.len());
        parents.push(0);
    }
    parents.pop();
    Tree { leaves, parents }
}

/// Each node's posterior, from every state of the nodes.
fn enumerate(tree: &Tree, prior: &[f64], evidence: &[f64]) -> Vec<f64> {
    let log_weight = |state: usize| -> f64 {
        let is_on = |node: usize| state >> node & 1 == 1;
        let term = |node: usize| {
            let free = tree.parents().get(node).is_none_or(|&parent| is_on(parent));
            let chance = if free { prior[node] } else { 0.0 };
            match is_on(node) {
                true => chance.ln() + evidence.get(node).unwrap_or(&0.0),
                false => (1.0 - chance).ln(),
            }
        };
        (0..tree.nodes()).map(term).sum()
    };
    let logs: Vec<f64> = (0..1 << tree.nodes()).map(log_weight).collect();
    let top = logs.iter().copied().fold(f64::MIN, f64::max);
    let mass = |mask: usize| -> f64 {
        (0..logs.len()).filter(|s| s & mask == mask).map(|s| (logs[s] - top).exp()).sum()
    };
    (0..tree.nodes()).map(|node| mass(1 << node) / mass(0)).collect()
}

#[test]
fn sum_product_matches_enumeration() {
    for seed in 0..60 {
        let random = &mut stream(seed, &[]);
        let leaves = random.random_range(1..6);
        let tree = random_tree(leaves, random);
        let prior: Vec<f64> =
            (0..tree.nodes()).map(|_| random.random_range(1e-4..1.1_f64).min(1.0)).collect();
        let scale = [0.0, 3.0, 3.0, 2000.0][seed as usize % 4];
        let evidence: Vec<_> =
            (0..leaves).map(|_| Lanes::from_fn(|_| scale * random.random::<f64>())).collect();
        let posteriors = tree.posteriors(&prior, &evidence);
        for lane in 0..4 {
            let own: Vec<f64> = evidence.iter().map(|leaf| leaf.0[lane]).collect();
            let on = enumerate(&tree, &prior, &own);
            assert!(posteriors.iter().zip(on).all(|(got, want)| (got.0[lane] - want).abs() < 1e-9));
        }
    }
}

#[test]
fn learning_finds_the_pairs_despite_missing_values() {
    let random = &mut stream(1, &[]);
    let mut statistics = vec![Vec::new(); 5];
    for gene in 0..2000 {
        let effects = [random.random_range(-4.0..4.0), random.random_range(-4.0..4.0)];
        for (leaf, values) in statistics.iter_mut().enumerate() {
            let value = effects[leaf % 2] + (1 + leaf) as f64 * random.random_range(-0.5..0.5);
            values.push(if leaf == 4 || gene % 7 == leaf { f64::NAN } else { value });
        }
    }
    let statistics: Vec<&[f64]> = statistics.iter().map(Vec::as_slice).collect();
    let learned = learn(&statistics, DEFAULT_CUTOFF);
    assert_eq!(learned.tree.parents()[..4], [5, 6, 5, 6]);
    assert_eq!(learned.heights[5], (1.0 - learned.correlations[2][0]) / 2.0);
    assert!(learned.correlations[0][2] > 0.9 && learned.correlations[0][4].is_nan());

    let fallback = learn(&statistics, 100.0);
    assert_eq!((fallback.tree, fallback.fell_back, fallback.genes), (Tree::single(5), true, 0));
    assert!(!learn(&statistics[..1], DEFAULT_CUTOFF).fell_back);
}

#[test]
fn newick_keeps_any_label_and_shape() {
    let names = ["CD14+ Mono", "L2/3", "it's", "a_b", "(x,y):z;", "Müller [1]", "\"q\""];
    let clades = |tree: &Tree| {
        let mut below: Vec<u32> = (0..tree.nodes()).map(|n| u32::from(n < 7) << n.min(7)).collect();
        tree.parents().iter().enumerate().for_each(|(node, &parent)| below[parent] |= below[node]);
        below.sort_unstable();
        below
    };
    for seed in 0..50 {
        let tree = random_tree(names.len(), &mut stream(seed, &[]));
        let read = Tree::from_newick(&tree.to_newick(&names), &names).unwrap();
        assert_eq!(clades(&read), clades(&tree));
    }
}

#[test]
fn newick_is_read_as_people_write_it_or_refused_by_cause() {
    let names = ["B", "T_reg", "CD14+ Mono"];
    let read = |text: &str| Tree::from_newick(text, &names).map_err(|error| error.to_string());
    for text in ["((B,T_reg),CD14+ Mono)", "[r] ((B:1e-2, \"T_reg\")x:1,\r\n CD14+_Mono):0;\n"] {
        assert_eq!(read(text).unwrap().parents(), [3, 3, 4, 4]);
    }
    for (text, cause) in [
        ("(B,T_reg,NK);", "'NK' is not a cell type; the cell types are B, 'T_reg', 'CD14+ Mono'"),
        ("(B,T_reg);", "lacks 'CD14+ Mono'"),
        ("(B,T_reg,B);", "'B' appears twice"),
        ("((B,T_reg),'CD14+ Mono';", "closing bracket at character 24"),
        ("(B,T_reg,'CD14+ Mono);", "a quoted name that ends at character 10"),
        ("(B,T_reg,'CD14+ Mono');(B);", "the end of the tree"),
        ("", "expected a cell type at character 1"),
        (&"(".repeat(100_000), "expected a cell type"),
    ] {
        assert!(read(text).unwrap_err().contains(cause), "{cause}");
    }
    assert_eq!(Tree::from_newick("B;", &["B"]), Ok(Tree::single(1)));
}
