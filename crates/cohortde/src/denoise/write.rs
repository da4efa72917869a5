//! Stores the cells with their denoised parameters.

use std::path::Path;

use cohortde_core::denoise::{Denoiser, Parameters};
use cohortde_core::summary::Wanted;
use cohortde_io::{Table, Writer};
use rayon::prelude::*;

use super::Kind;
use super::census::{Census, Whole};
use super::train::{Trained, train};
use crate::export::{check_options, constant_columns, factors, gene_table, refuse_input_as_output};
use crate::input::Inputs;
use crate::metadata::FILE;
use crate::study::Study;
use crate::threads::on_threads;
use crate::{Error, Input, Log, Monitor, Options, Result};

/// The cells that are denoised and written at a time.
const BLOCK: usize = 512;
/// The rows that one thread turns from genes by cells to cells by genes: a cache line of each gene.
const TURNED: usize = 16;

/// What [`denoise`] wrote.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Denoised {
    /// The cells.
    pub cells: usize,
    /// The genes.
    pub genes: usize,
    /// The layers, as [`Options::denoised`] takes them.
    pub layers: Vec<String>,
    /// What was decided and what was left out.
    pub log: Log,
}

/// Trains the denoiser that [`Options::fit`] names, and writes the chosen cells to `out` with their
/// counts, their columns and a dense layer per parameter. [`crate::run`] on those layers gives what
/// it gives on the inputs with the same seed and choice of cells.
pub fn denoise(
    inputs: Vec<Input>,
    options: &Options,
    out: &Path,
    monitor: &dyn Monitor,
) -> Result<Denoised> {
    check_options(options, "denoise", &["fit", "seed"])?;
    let kind = Kind::of(options)
        .ok_or_else(|| Error::Options("denoise needs --fit dca or --fit saver".into()))?;
    refuse_input_as_output(&inputs, options, out)?;
    let mut options = options.clone();
    if options.sample.is_empty() && options.donor.is_none() && options.samples.is_none() {
        // The denoisers know nothing of samples.
        options.sample = vec![FILE.into()];
    }
    on_threads(options.threads, || {
        let (mut inputs, mut log) = (Inputs::open(inputs, Wanted::default())?, Log::default());
        let (several, seed) = (inputs.names.len() > 1, options.seed());
        let study = Study::new(&mut inputs, options, &[], &mut log)?;
        let census = Census::take(&study, "denoise", monitor)?;
        let chosen: usize = study.grouping.groups.iter().map(|group| group.rows.len()).sum();
        log.leave_cells(chosen - census.rows.len(), "no counts");

        let (names, genes) = (study.metadata.row_names()?, study.genes.ids.len());
        let obs = Table {
            index: census.rows.iter().map(|&row| names[row].clone()).collect(),
            columns: constant_columns(&study, &census.rows.chunks(1).collect::<Vec<_>>(), several),
        };
        // The file is started first, so that a bad path is found before the training.
        let var = gene_table(&census.cells.parts[0], &study.genes.ids)?;
        let mut writer = Writer::with_factors(out, (&obs, &factors(&study, &obs)), &var)?;
        let Trained { denoiser, note } =
            train((kind, seed), &census, &Vec::from_iter(0..genes), monitor)?;
        monitor.begin("denoising", census.rows.len() as u64);
        let mut first = 0;
        for wave in census.waves(&census.rows.chunks(BLOCK).collect::<Vec<_>>()) {
            for block in census.load(wave, monitor)? {
                writer.append(&block.counts)?;
                for (name, rows) in kind.layers().iter().zip(layers(denoiser.as_ref(), &block)) {
                    writer.write_rows(name, first, &rows)?;
                }
                first += block.depths.len();
                monitor.step(block.depths.len() as u64)?;
            }
        }
        writer
            .uns_text("denoised", &format!("cohortde {}, seed {seed}: {note}", crate::VERSION))?;
        writer.finish()?.commit()?;
        log.note(note);
        let layers = kind.layers().iter().map(|&name| name.into()).collect();
        Ok(Denoised { cells: first, genes, layers, log })
    })
}

/// The cells' mean, dispersion and dropout, each as a row per cell.
fn layers(denoiser: &dyn Denoiser, block: &Whole) -> impl Iterator<Item = Vec<f32>> {
    let denoised = denoiser.apply(block.patch());
    let by_gene = |gene| {
        let Parameters { mean, dispersion, dropout } = denoised(gene);
        [mean, dispersion, dropout]
    };
    let all: Vec<_> = (0..block.genes).into_par_iter().map(by_gene).collect();
    (0..3).map(move |layer| {
        let mut rows = vec![0.0; all.len() * all[0][layer].len()];
        rows.par_chunks_mut(TURNED * all.len()).enumerate().for_each(|(band, rows)| {
            for (gene, layers) in all.iter().enumerate() {
                let places = rows[gene..].iter_mut().step_by(all.len());
                places
                    .zip(&layers[layer][band * TURNED..])
                    .for_each(|(place, &value)| *place = value);
            }
        });
        rows
    })
}
