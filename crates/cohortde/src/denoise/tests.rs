use cohortde_core::random::stream;
use cohortde_io::{Borrowed, Column, Frame, Layout, Matrix, Numbers, Shape, Source, Table};
use rand::RngExt;

use crate::gather::Budget;
use crate::run::run_within;
use crate::{Analysis, Fit, Input, Method, Options, Result, Silent, denoise};

const CELLS: usize = 8 * 30;
const GENES: usize = 45;

/// Eight samples whose cells take turns, of two types and some doublets.
#[derive(Clone)]
struct Cells {
    obs: Table,
    var: Table,
    layout: Layout,
    matrices: Vec<(&'static str, Vec<f32>)>,
}

impl Cells {
    fn new(layout: Layout) -> Self {
        let names = |count: usize| (0..count).map(|at| format!("n{at}")).collect();
        let column = |name: &str, label: fn(usize) -> String| {
            (name.to_owned(), Column::from_texts((0..CELLS).map(label)))
        };
        let columns = vec![
            column("sample", |cell| format!("s{}", cell % 8)),
            column("group", |cell| ["a", "b"][cell % 2].into()),
            column("type", |cell| ["T", "T", "B", "B", "doublet"][cell / 8 % 5].into()),
            ("score".into(), Column::Numbers((0..CELLS).map(|cell| (cell % 7) as f64).collect())),
        ];
        let obs = Table { index: names(CELLS), columns };
        let var = Table { index: names(GENES), columns: Vec::new() };
        // One cell has no counts, and every ninth gene too few to be tested.
        Self { obs, var, layout, matrices: Vec::new() }.with("X", |cell, gene| {
            let is_empty = cell == 3 || (gene % 9 == 0 && cell % 11 > 0);
            let most = if is_empty { 0 } else { 2 + 4 * ((cell / 8 % 5 / 2 + gene) % 2) };
            stream(1, &[cell as u64, gene as u64]).random_range(0..=most) as f32
        })
    }

    fn with(mut self, name: &'static str, value: impl Fn(usize, usize) -> f32) -> Self {
        let entry = |at: usize| match self.layout {
            Layout::ByCell => value(at / GENES, at % GENES),
            Layout::ByGene => value(at % CELLS, at / CELLS),
        };
        self.matrices.push((name, (0..CELLS * GENES).map(entry).collect()));
        self
    }

    fn inputs(&self) -> Vec<Input<'static>> {
        vec![Input::Source(Box::new(self.clone()))]
    }
}

impl Source for Cells {
    fn name(&self) -> &str {
        "cells"
    }

    fn cells(&self) -> &dyn Frame {
        &self.obs
    }

    fn matrices(&self) -> Vec<String> {
        self.matrices.iter().map(|matrix| matrix.0.into()).collect()
    }

    fn genes(&self, _: &str) -> cohortde_io::Result<&dyn Frame> {
        Ok(&self.var)
    }

    fn matrix(&self, name: &str) -> cohortde_io::Result<Box<dyn Matrix + '_>> {
        let values = &self.matrices.iter().find(|matrix| matrix.0 == name).unwrap().1;
        let shape = Shape { cells: CELLS, genes: GENES, layout: self.layout };
        Ok(Box::new(Borrowed::dense(name, shape, Numbers::from(&values[..]))?))
    }
}

fn analyse(inputs: Vec<Input>, options: Options) -> Result<Analysis> {
    analyse_within(Budget::default(), inputs, options)
}

fn analyse_within(budget: Budget, inputs: Vec<Input>, options: Options) -> Result<Analysis> {
    let options = Options {
        sample: vec!["sample".into()],
        cell_type: Some("type".into()),
        test: Some("group".into()),
        method: Method::Ideas,
        save_distances: true,
        ..options
    };
    run_within(budget, inputs, &options, &Silent)
}

fn distances(analysis: Result<Analysis>) -> Vec<f32> {
    analysis.unwrap().distances.into_iter().flat_map(|of| of.values).collect()
}

fn stored(fit: Fit, layers: &str) -> Options {
    Options {
        fit: Some(fit),
        denoised: layers.split(',').map(String::from).collect(),
        ..Options::default()
    }
}

#[test]
fn stored_parameters_give_the_same_as_training_on_any_threads_and_layout() {
    let folder = tempfile::tempdir().unwrap();
    let (out, cells) = (folder.path().join("denoised.h5ad"), Cells::new(Layout::ByCell));
    for fit in [Fit::Dca, Fit::Saver] {
        let drop = vec!["type=doublet".parse().unwrap()];
        let options = Options { fit: Some(fit), drop, threads: Some(3), ..Options::default() };
        let done = denoise(Cells::new(Layout::ByGene).inputs(), &options, &out, &Silent).unwrap();
        assert_eq!((done.cells, done.genes), (CELLS * 4 / 5 - 1, GENES));
        for cell_adjust in [vec![], vec!["score".to_owned()]] {
            let direct =
                Options { cell_adjust: cell_adjust.clone(), threads: Some(1), ..options.clone() };
            let direct = distances(analyse(cells.inputs(), direct));
            assert_eq!(direct.len(), 2 * 40 * 28);
            // The counts run from 0 to 6.
            assert!(direct.iter().all(|&distance| distance > 0.0 && distance < 6.0));
            let later = Options { cell_adjust, ..stored(fit, &done.layers.join(",")) };
            assert!(direct == distances(analyse(vec![(&out).into()], later)));
        }
        let error = denoise(vec![(&out).into()], &options, &out, &Silent).unwrap_err();
        assert!(error.to_string().contains("is an input"));
    }
}

#[test]
fn samples_too_large_to_hold_give_the_same_distances() {
    // A sample's 12 cells of a type, times the 40 tested genes, are past a quarter of this.
    let tight = Budget { all: 400, list: 100, tile: 100, read: 10 };
    for layout in [Layout::ByCell, Layout::ByGene] {
        let cells = Cells::new(layout)
            .with("mu", |cell, gene| 0.3 * ((cell % 8 * gene + cell / 8) % 11) as f32)
            .with("theta", |cell, gene| 0.5 + ((cell + gene) % 3) as f32)
            .with("pi", |cell, gene| 0.1 * (cell * gene % 4) as f32);
        let direct = [Fit::Nb, Fit::Zinb, Fit::Kde, Fit::Dca, Fit::Saver]
            .map(|fit| Options { fit: Some(fit), ..Options::default() });
        let layers = [stored(Fit::Dca, "mu,theta,pi"), stored(Fit::Saver, "mu")];
        for options in direct.into_iter().chain(layers) {
            let options = Options { layer: Some("X".into()), ..options };
            let whole = distances(analyse(cells.inputs(), options.clone()));
            assert_eq!(whole.len(), 3 * 40 * 28);
            let in_runs = distances(analyse_within(tight, cells.inputs(), options.clone()));
            assert!(in_runs == whole, "{:?} {:?}", options.fit, options.denoised);
        }
    }
}

#[test]
fn layers_from_elsewhere_give_the_distances_that_they_imply() {
    // With θ = 1 and μ = 1/2, the masses are 2/3 (1/3)^v; with μ = 0 all is at 0.
    let masses = [0.2 + 0.8 * 2.0 / 3.0, 0.8 * 2.0 / 9.0, 0.8 * 2.0 / 27.0, 0.8 * 2.0 / 81.0];
    let mean = (masses[1] + 2.0 * masses[2] + 3.0 * masses[3]) / masses.iter().sum::<f32>();
    for layout in [Layout::ByCell, Layout::ByGene] {
        let cells = Cells::new(layout)
            .with("mu", |cell, gene| if cell % 8 == 0 && gene == 2 { 0.0 } else { 0.5 })
            .with("theta", |_, _| 1.0)
            .with("pi", |_, _| 0.2);
        let options = Options { layer: Some("X".into()), ..stored(Fit::Dca, "mu,theta,pi") };
        let distances = analyse(cells.inputs(), options).unwrap().distances;
        assert!(distances.iter().any(|of| of.genes.contains(&2)));
        for of in distances {
            for (&gene, values) in of.genes.iter().zip(of.values.chunks(28)) {
                for ((first, _), value) in cohortde_core::ideas::pairs(8).zip(values) {
                    let truth = if first == 0 && gene == 2 { mean } else { 0.0 };
                    assert!((value - truth).abs() < 1e-5, "gene {gene}: {value} for {truth}");
                }
            }
        }
    }
}

#[test]
fn unsuitable_layers_are_refused_by_name() {
    let cells = Cells::new(Layout::ByCell)
        .with("half", |_, _| 0.5)
        .with("large", |_, _| 2.5)
        .with("gap", |cell, gene| if (cell, gene) == (16, 4) { f32::NAN } else { 0.5 });
    for (fit, layers, message) in [
        (Fit::Kde, "half", "--denoised applies to --fit dca or saver, not to kde"),
        (Fit::Dca, "half", "three layers"),
        (Fit::Saver, "half,large", "one layer"),
        (Fit::Dca, "half,large,half", "'half' twice"),
        (Fit::Saver, "none", "no matrix 'none'"),
        (Fit::Saver, "X", "is read as the counts"),
        (Fit::Saver, "gap", "'gap' has NaN in cell 17, gene 5"),
        (Fit::Dca, "half,large,gap", "but a dropout is from 0 to 1"),
    ] {
        let error = analyse(cells.inputs(), stored(fit, layers)).err().unwrap().to_string();
        assert!(error.contains(message), "{error}");
    }
}
