//! What Cell Ranger writes: HDF5 files and Matrix Market folders.

mod entries;
pub mod h5;
pub mod market;
mod triplets;

use std::ops::Range;

use cohortde_core::cells::Block;
use cohortde_core::design::listed;

use crate::{Column, Error, Frame, Layout, Matrix, Reader, Result, Table};

const GENE_EXPRESSION: &str = "Gene Expression";

/// The column of symbols, as scanpy names it.
const SYMBOLS: &str = "gene_symbols";

/// Reads a column of text: the index for `None`.
type Load = Box<dyn Fn(Option<&str>) -> Result<Vec<String>> + Send + Sync>;

/// A table of text that is read whenever it is asked for, since a run may open hundreds.
struct Lazy {
    file: String,
    /// The number of rows that are stored.
    stored: usize,
    /// For each of those its row here, or `u32::MAX`; empty if all are kept.
    kept: Vec<u32>,
    names: Vec<String>,
    load: Load,
}

impl Lazy {
    fn new(file: &str, stored: usize, names: &[&str], load: Load) -> Self {
        let names = names.iter().map(|&name| name.to_owned()).collect();
        Self { file: file.to_owned(), stored, kept: Vec::new(), names, load }
    }

    /// Keeps the features that measure gene expression, given each one's type.
    fn keep_genes(&mut self, types: &[String]) -> Result<()> {
        let genes = types.iter().filter(|kind| *kind == GENE_EXPRESSION).count();
        if types.len() != self.stored {
            return Err(self.uneven());
        }
        if genes == 0 && !types.is_empty() {
            let (types, _) = crate::frame::code(types.iter().map(Some));
            let problem =
                format!("it has no `{GENE_EXPRESSION}` features, only {}", listed(&types));
            return Err(Error::content(&self.file, problem));
        }
        if genes < types.len() {
            let mut rows = 0..;
            let row = |kind: &String| (kind == GENE_EXPRESSION).then(|| rows.next()).flatten();
            self.kept = types.iter().map(row).map(|row| row.unwrap_or(u32::MAX)).collect();
        }
        Ok(())
    }

    fn uneven(&self) -> Error {
        let problem = "its lists of features or barcodes differ in length; copy or write it again";
        Error::content(&self.file, problem)
    }

    fn texts(&self, name: Option<&str>) -> Result<Vec<String>> {
        let mut texts = (self.load)(name)?;
        if texts.len() != self.stored {
            return Err(self.uneven());
        }
        let mut kept = self.kept.iter();
        texts.retain(|_| kept.next() != Some(&u32::MAX));
        Ok(texts)
    }
}

impl Frame for Lazy {
    fn rows(&self) -> usize {
        self.stored - self.kept.iter().filter(|&&row| row == u32::MAX).count()
    }

    fn index(&self) -> Result<Vec<String>> {
        self.texts(None)
    }

    fn names(&self) -> Vec<String> {
        self.names.clone()
    }

    fn column(&self, name: &str) -> Result<Column> {
        match self.names.iter().any(|known| known == name) {
            true => Ok(Column::from_texts(self.texts(Some(name))?)),
            false => Table::default().column(name),
        }
    }
}

/// A matrix of cells by features, with only the genes among its features.
struct Genes<'a, M> {
    features: M,
    /// As in [`Lazy`].
    kept: &'a [u32],
}

impl<M: Matrix> Matrix for Genes<'_, M> {
    fn layout(&self) -> Layout {
        Layout::ByCell
    }

    fn offsets(&self) -> &[u64] {
        self.features.offsets()
    }

    fn grain(&self) -> u64 {
        self.features.grain()
    }

    fn is_in_file(&self) -> bool {
        self.features.is_in_file()
    }

    fn reader(&self) -> Result<Box<dyn Reader + '_>> {
        let features = self.features.reader()?;
        Ok(if self.kept.is_empty() {
            features
        } else {
            Box::new(Genes { features, kept: self.kept })
        })
    }
}

impl Reader for Genes<'_, Box<dyn Reader + '_>> {
    fn read(&mut self, lines: Range<usize>, block: &mut Block) -> Result<()> {
        let (first, mut from, mut to) = (block.len(), block.values.len(), block.values.len());
        self.features.read(lines, block)?;
        for end in &mut block.offsets[first + 1..] {
            for entry in from..*end {
                // An index past the features is passed on, to be reported.
                let gene = self.kept.get(block.indices[entry] as usize);
                block.indices[to] = gene.copied().unwrap_or(u32::MAX);
                block.values[to] = block.values[entry];
                to += usize::from(gene != Some(&u32::MAX));
            }
            (from, *end) = (*end, to);
        }
        block.indices.truncate(to);
        block.values.truncate(to);
        Ok(())
    }
}
