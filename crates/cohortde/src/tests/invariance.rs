//! What must not change the results.

use cohortde_core::random::stream;
use cohortde_io::Layout;
use proptest::prelude::*;
use rand::RngExt;
use rand::seq::SliceRandom;
use serde_json::json;

use super::*;

#[test]
fn the_number_of_threads_changes_no_digit() {
    let toy = Toy::null("0 1 2 3 4 5 6 7 8 9 10 11", "a b a b a b a b a b a b", 600, 2);
    for method in METHODS {
        let on = |threads: usize| {
            table(&run(toy.inputs(), json!({ "method": method, "threads": threads })))
        };
        assert!(on(1) == on(2) && on(1) == on(5), "{method}");
    }
}

proptest! {
    #![proptest_config(seeded(6))]

    #[test]
    fn nor_do_cell_order_gene_order_layout_or_splitting(seed: u64, files in 1..4_usize) {
        let (toy, random) = (Toy::new(), &mut stream(seed, &[]));
        let mut shuffled = toy.clone();
        shuffled.cells.shuffle(random);
        let file = |number: usize| {
            let mut genes: Vec<_> = (0..toy.genes.len()).collect();
            genes.shuffle(random);
            let layout = if random.random() { Layout::ByCell } else { Layout::ByGene };
            let part = shuffled.filtered(|at, _| at % files == number).of_genes(&genes);
            Toy { layout, grain: random.random_range(1..3), ..part }
        };
        let files: Vec<_> = (0..files).map(file).collect();
        for method in METHODS {
            let split = run(files.iter().map(Toy::input).collect(), json!({ "method": method }));
            assert_alike(&run(toy.inputs(), json!({ "method": method })), &split, 1e-3);
        }
    }
}
