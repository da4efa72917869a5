//! A Matrix Market file with its lists of features and barcodes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cohortde_core::design::listed;

use super::triplets::Triplets;
use super::{Genes, Lazy, SYMBOLS};
use crate::{Error, Frame, Matrix, Result, Source, limits, text};

pub struct Market {
    name: String,
    matrix: PathBuf,
    barcodes: Lazy,
    features: Lazy,
}

/// A file's name before `.mtx` or `.mtx.gz`, if it ends so.
pub fn stem(path: &Path) -> Option<&str> {
    let name = path.file_name()?.to_str()?;
    name.strip_suffix(".gz").unwrap_or(name).strip_suffix(".mtx")
}

impl Market {
    /// Opens a folder, or the matrix file of one sample among several in a folder.
    pub fn open(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let matrix = if path.is_dir() { only_matrix(path)? } else { path.to_owned() };
        let (barcodes, features) =
            (beside(&matrix, &["barcodes"])?, beside(&matrix, &["features", "genes"])?);
        let [cells] = fields(&barcodes, [0])?;
        let [symbols, types] = fields(&features, [1, 2])?;
        for (count, limit, what) in
            [(cells.len(), limits::CELLS, "barcodes"), (types.len(), limits::GENES, "features")]
        {
            limits::check(count as u64, limit, what).map_err(|past| Error::content(&name, past))?;
        }

        let frame = |path: PathBuf, rows, names: &[&str]| {
            let load = move |name: Option<&str>| {
                fields(&path, [usize::from(name.is_some())]).map(|[texts]| texts)
            };
            Lazy::new(&name, rows, names, Box::new(load))
        };
        let given = |texts: &[String]| texts.iter().any(|text| !text.is_empty());
        let barcodes = frame(barcodes, cells.len(), &[]);
        let mut features =
            frame(features, types.len(), if given(&symbols) { &[SYMBOLS] } else { &[] });
        if given(&types) {
            features.keep_genes(&types)?;
        }
        Ok(Self { name, matrix, barcodes, features })
    }
}

/// The one matrix in a folder, or in its one subfolder, which Cell Ranger 2 named for the genome.
fn only_matrix(folder: &Path) -> Result<PathBuf> {
    let list = |folder: &Path| {
        let paths = std::fs::read_dir(folder).and_then(|all| all.map(|e| Ok(e?.path())).collect());
        let mut paths: Vec<PathBuf> = paths.map_err(|error| Error::system(folder, error))?;
        paths.retain(|path| {
            !path.file_name().is_some_and(|n| n.as_encoded_bytes().starts_with(b"."))
        });
        paths.sort();
        Ok(paths)
    };
    let paths = match &list(folder)?[..] {
        [only] if only.is_dir() => list(only)?,
        paths => paths.to_vec(),
    };
    // A file that was decompressed may lie beside its original.
    let matrices: BTreeMap<_, _> = paths.iter().filter_map(|p| Some((stem(p)?, p))).collect();
    let problem = match &matrices.values().collect::<Vec<_>>()[..] {
        [only] => return Ok(only.to_path_buf()),
        [] => "the folder is not a Zarr store and has no matrix.mtx; give the files or folders \
               that hold the counts"
            .to_owned(),
        _ => format!(
            "the folder has several matrices ({}); give the .mtx files themselves as inputs",
            listed(&matrices.keys().collect::<Vec<_>>())
        ),
    };
    Err(Error::content(folder.display(), problem))
}

/// The list that belongs to a matrix: `GSM1_barcodes.tsv.gz` for `GSM1_matrix.mtx.gz`.
fn beside(matrix: &Path, words: &[&str]) -> Result<PathBuf> {
    let stem = stem(matrix).unwrap_or("");
    let stems = |word: &&str| match stem.rsplit_once("matrix") {
        Some((before, after)) => vec![format!("{before}{word}{after}")],
        None => vec![format!("{stem}_{word}"), format!("{stem}.{word}"), (*word).to_owned()],
    };
    let endings = [".tsv", ".tsv.gz", ".txt", ".txt.gz"];
    let stems: Vec<String> = words.iter().flat_map(stems).collect();
    let names = stems.iter().flat_map(|stem| endings.map(|ending| format!("{stem}{ending}")));
    names.map(|name| matrix.with_file_name(name)).find(|path| path.is_file()).ok_or_else(|| {
        Error::content(matrix.display(), format!("it needs {}.tsv or .tsv.gz beside it", stems[0]))
    })
}

/// Some of the tab-separated fields of each line; empty where a line is too short.
fn fields<const N: usize>(path: &Path, wanted: [usize; N]) -> Result<[Vec<String>; N]> {
    let bytes = text::bytes(path)?;
    let text = text::decode(path, &bytes)?;
    let field =
        |line: &str, at| line.split('\t').nth(at).unwrap_or("").trim().trim_matches('"').to_owned();
    Ok(wanted.map(|at| text.trim_end().lines().map(|line| field(line, at)).collect()))
}

impl Source for Market {
    fn name(&self) -> &str {
        &self.name
    }

    fn cells(&self) -> &dyn Frame {
        &self.barcodes
    }

    fn matrices(&self) -> Vec<String> {
        vec!["X".to_owned()]
    }

    fn genes(&self, matrix: &str) -> Result<&dyn Frame> {
        if matrix == "X" { Ok(&self.features) } else { Err(Error::no_matrix(self, matrix)) }
    }

    fn matrix(&self, name: &str) -> Result<Box<dyn Matrix + '_>> {
        self.genes(name)?;
        let features = Triplets::open(&self.matrix, [self.features.stored, self.barcodes.stored])?;
        Ok(Box::new(Genes { features, kept: &self.features.kept }))
    }
}
