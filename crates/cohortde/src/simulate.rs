//! Writes a simulated cohort and its truth.

use std::f64::consts::LN_2;
use std::ops::Range;
use std::path::{Path, PathBuf};

use cohortde_core::cells::Block;
use cohortde_core::simulate::{self, Change, Sample, Scenario, Simulation};
use cohortde_io::{Column, Frame, Staged, Table, Writer, read_table};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::options::choice;
use crate::threads::on_threads;
use crate::{Error, Monitor, Options, Result};

/// The counts, zeros included, that one task draws.
const RUN: usize = 1 << 20;

choice! {
    /// A design to simulate.
    SimulatedDesign {
        /// Six cell types with differences between donors, and changes in mean and in dispersion.
        #[default]
        Cohort,
        /// That of the IDEAS paper (Zhang et al. 2022).
        Ideas,
        /// That of the scDETECT paper (Xu et al. 2025).
        Scdetect,
    }
}

/// What to simulate. An option that is empty takes the design's own value.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SimulateOptions {
    /// The design.
    pub design: SimulatedDesign,
    /// The donors in each group.
    pub donors: Option<usize>,
    /// The mean number of cells in a sample, over all cell types.
    pub cells: Option<usize>,
    /// The number of genes.
    pub genes: Option<usize>,
    /// The share of each cell type's genes that change; 0 for none.
    pub changed: Option<f64>,
    /// Each donor gives a control sample and a case sample.
    pub paired: bool,
    /// A table whose column `mean` holds genes' mean counts per cell.
    pub levels: Option<PathBuf>,
    /// The seed of every draw.
    pub seed: Option<u64>,
    /// The number of threads; all cores by default.
    pub threads: Option<usize>,
}

/// What [`simulate()`] wrote.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Simulated {
    /// The .h5ad.
    pub counts: PathBuf,
    /// The table of what changes.
    pub truth: PathBuf,
    /// The number of samples.
    pub samples: usize,
    /// The number of cells.
    pub cells: usize,
    /// The number of genes.
    pub genes: usize,
}

/// Some of a sample's cells of one type.
struct Run {
    sample: usize,
    cell_type: usize,
    cells: Range<usize>,
}

/// Writes `OUT.h5ad` and `OUT.truth.tsv`, where `out` is given with or without `.h5ad`. Neither
/// replaces an earlier file until both are complete.
pub fn simulate(out: &Path, options: &SimulateOptions, monitor: &dyn Monitor) -> Result<Simulated> {
    if out.file_name().is_none() || out.to_string_lossy().ends_with(std::path::is_separator) {
        let example = out.join("cohort");
        return Err(Error::Options(format!("--out needs a name, such as {}", example.display())));
    }
    let is_named = out.extension().is_some_and(|extension| extension == "h5ad");
    let counts = if is_named { out.to_owned() } else { out.with_added_extension("h5ad") };
    let truth = counts.with_extension("truth.tsv");
    let simulation = Simulation::new(&simulate::Options {
        scenario: match options.design {
            SimulatedDesign::Cohort => Scenario::Cohort,
            SimulatedDesign::Ideas => Scenario::Ideas,
            SimulatedDesign::Scdetect => Scenario::Scdetect,
        },
        donors: options.donors,
        cells: options.cells,
        genes: options.genes,
        changed: options.changed,
        paired: options.paired,
        levels: options.levels.as_deref().map(read_levels).transpose()?,
        seed: options.seed.unwrap_or(Options::default().seed()),
    })
    .map_err(|invalid| Error::Options(invalid.to_string()))?;

    let genes = names("gene", simulation.genes());
    let staged =
        on_threads(options.threads, || write_cells(&counts, &simulation, &genes, monitor))?;
    Staged::commit_all([staged, write_truth(&truth, &simulation, &genes)?])?;
    let samples = simulation.samples();
    let cells = samples.iter().flat_map(|sample| &sample.cells).sum();
    Ok(Simulated { counts, truth, samples: samples.len(), cells, genes: genes.len() })
}

fn read_levels(path: &Path) -> Result<Vec<f64>> {
    let table = read_table(path, &["gene"])?;
    let refuse = |problem: String| Error::Data(format!("--levels {}: {problem}", path.display()));
    let Ok(Column::Labels { levels, codes }) = table.column("mean") else {
        let known = table.names().join(", ");
        return Err(refuse(format!(
            "name the column of counts per cell 'mean'; there are: {known}"
        )));
    };
    let number = |(&code, line): (&u32, &String)| {
        let parsed = levels.get(code as usize).and_then(|text| text.parse().ok());
        parsed.ok_or_else(|| refuse(format!("the mean on line {line} is not a number")))
    };
    codes.iter().zip(&table.index).map(number).collect()
}

/// Numbered names of one length, which sort in their order.
fn names(prefix: &str, count: usize) -> Vec<String> {
    let width = count.to_string().len();
    (1..=count).map(|number| format!("{prefix}{number:0width$}")).collect()
}

fn write_cells(
    path: &Path,
    simulation: &Simulation,
    genes: &[String],
    monitor: &dyn Monitor,
) -> Result<Staged> {
    let (mut runs, length) = (Vec::new(), (RUN / genes.len()).max(256));
    for (sample, of) in simulation.samples().iter().enumerate() {
        for (cell_type, &cells) in of.cells.iter().enumerate() {
            let run = |at: usize| Run { sample, cell_type, cells: at..cells.min(at + length) };
            runs.extend((0..cells).step_by(length).map(run));
        }
    }
    let obs = cell_table(simulation, &runs);
    monitor.begin("Simulating", obs.rows() as u64);
    let mut writer =
        Writer::create(path, &obs, &Table { index: genes.to_vec(), columns: Vec::new() })?;
    drop(obs);

    let draw = |run: &Run| {
        monitor.step(run.cells.len() as u64)?;
        Ok(simulation.cells(run.sample, run.cell_type, run.cells.clone()))
    };
    // One batch is written while the next is drawn; the empty one at the end flushes the last.
    let mut drawn: Vec<Block> = Vec::new();
    for batch in runs.chunks(4 * rayon::current_num_threads()).chain([&[][..]]) {
        let (written, next) = rayon::join(
            || drawn.iter().try_for_each(|block| writer.append(block)),
            || batch.par_iter().map(draw).collect::<Result<_>>(),
        );
        written?;
        drawn = next?;
    }
    Ok(writer.finish()?)
}

fn cell_table(simulation: &Simulation, runs: &[Run]) -> Table {
    let samples = simulation.samples();
    let cells = || runs.iter().flat_map(|run| std::iter::repeat_n(run, run.cells.len()));
    let labels = |levels: Vec<String>, code: &dyn Fn(&Run, &Sample) -> usize| {
        let codes = cells().map(|run| code(run, &samples[run.sample]) as u32).collect();
        Column::Labels { levels, codes }
    };
    let words = |words: &[&str]| words.iter().map(|word| word.to_string()).collect();
    let donors = samples.last().map_or(0, |last| last.donor + 1);
    let columns = [
        ("sample", labels(names("sample", samples.len()), &|run, _| run.sample)),
        ("donor", labels(names("donor", donors), &|_, sample| sample.donor)),
        ("cell_type", labels(words(&simulation.cell_types()), &|run, _| run.cell_type)),
        ("condition", labels(words(&["control", "case"]), &|_, sample| sample.is_case.into())),
        ("age", Column::Numbers(cells().map(|run| samples[run.sample].age).collect())),
        ("sex", labels(words(&["F", "M"]), &|_, sample| sample.is_male.into())),
    ];
    let columns = columns.into_iter().map(|(name, column)| (name.to_owned(), column)).collect();
    Table { index: names("cell", cells().count()), columns }
}

fn write_truth(path: &Path, simulation: &Simulation, genes: &[String]) -> Result<Staged> {
    Ok(Staged::write(path, |out| {
        writeln!(out, "gene\tcell_type\tkind\tlog2_fold_change")?;
        for (cell_type, name) in simulation.cell_types().into_iter().enumerate() {
            for (gene, id) in genes.iter().enumerate() {
                let (kind, change) = match simulation.change(cell_type, gene) {
                    Change::None => ("none", 0.0),
                    Change::Mean(change) => ("mean", change / LN_2),
                    Change::Dispersion(_) => ("dispersion", 0.0),
                };
                writeln!(out, "{id}\t{name}\t{kind}\t{change}")?;
            }
        }
        Ok(())
    })?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Method, Silent};

    fn small() -> SimulateOptions {
        SimulateOptions {
            donors: Some(6),
            cells: Some(300),
            genes: Some(300),
            ..Default::default()
        }
    }

    #[test]
    fn the_files_give_back_their_truth_on_any_number_of_threads() {
        let folder = tempfile::tempdir().unwrap();
        let table = |threads: usize, out: &str| {
            let options = SimulateOptions { threads: Some(threads), paired: true, ..small() };
            let made = simulate(&folder.path().join(out), &options, &Silent).unwrap();
            assert_eq!(made.truth, folder.path().join("v1.2.truth.tsv"));
            let options = Options {
                donor: Some("donor".into()),
                cell_type: Some("cell_type".into()),
                test: Some("condition".into()),
                reference: vec!["control".into()],
                method: Method::Scdetect,
                threads: Some(threads),
                ..Options::default()
            };
            let mut table = Vec::new();
            let analysis = crate::run(vec![(&made.counts).into()], &options, &Silent).unwrap();
            analysis.write_table(&mut table).unwrap();
            (String::from_utf8(table).unwrap(), std::fs::read_to_string(made.truth).unwrap())
        };
        let (results, truth) = table(1, "v1.2");
        assert!((results.clone(), truth.clone()) == table(3, "v1.2.h5ad"));
        let rows = results.lines().map(|line| line.split('\t').collect::<Vec<_>>());
        let right = |row: Vec<&str>| {
            let sign = if row[7].starts_with('-') { "-" } else { "0." };
            let known = |sign| truth.contains(&format!("{}\t{}\tmean\t{sign}", row[0], row[1]));
            known(sign) || sign != "-" && known("1.")
        };
        let calls: Vec<bool> = rows.filter(|row| row[5] == "true").map(right).collect();
        let hits = calls.iter().filter(|&&hit| hit).count();
        assert!(hits > 20 && 10 * hits > 7 * calls.len(), "{hits} of {}", calls.len());
    }

    #[test]
    fn levels_come_from_a_table_and_a_bad_one_writes_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let (levels, out) = (folder.path().join("levels.csv"), folder.path().join("out"));
        let with = |text: &str| {
            std::fs::write(&levels, text).unwrap();
            let options = SimulateOptions { levels: Some(levels.clone()), genes: None, ..small() };
            simulate(&out, &options, &Silent).map_err(|error| error.to_string())
        };
        assert!(with("gene,level\na,1\n").unwrap_err().contains("there are: gene, level"));
        assert!(with("gene,mean\na,1\nb,high\n").unwrap_err().contains("line 3 is not a number"));
        assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
        assert_eq!(with("gene;mean\na;0,5\nb;0\nc;12\n").unwrap().genes, 3);
    }
}
