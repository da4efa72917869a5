//! An AnnData, a SingleCellExperiment or the like, as a [`Source`].

use cohortde_io::{Borrowed, Column, Error, Frame, Matrix, Result, Source, limits};

use crate::Blocks;
use crate::subset::{Picks, Subset};

/// Cells whose columns and matrices belong to the caller.
pub struct Object<'a> {
    /// What messages call it.
    pub name: String,
    /// A row per cell.
    pub cells: Box<dyn Frame + 'a>,
    /// Its matrices, the main one first.
    pub layers: Vec<Layer<'a>>,
}

/// One matrix of an [`Object`].
pub struct Layer<'a> {
    /// What `layer` calls it.
    pub name: String,
    /// A row per gene.
    pub genes: Box<dyn Frame + 'a>,
    /// The stored matrix.
    pub counts: Counts<'a>,
    /// Its cells and genes, as stored.
    pub size: [usize; 2],
    /// Those of them that the object has.
    pub picks: Picks,
}

/// Where a matrix is.
pub enum Counts<'a> {
    /// In the caller's arrays.
    Memory(Borrowed<'a>),
    /// In an open file, under this name.
    File(Box<dyn Source>, String),
    /// Computed when it is needed.
    Blocks(Blocks<'a>),
}

impl<'a> Object<'a> {
    fn layer(&self, name: &str) -> Result<&Layer<'a>> {
        let found = self.layers.iter().find(|layer| layer.name == name);
        found.ok_or_else(|| Error::no_matrix(self, name))
    }
}

impl Source for Object<'_> {
    fn name(&self) -> &str {
        &self.name
    }

    fn cells(&self) -> &dyn Frame {
        &*self.cells
    }

    fn matrices(&self) -> Vec<String> {
        self.layers.iter().map(|layer| layer.name.clone()).collect()
    }

    fn genes(&self, matrix: &str) -> Result<&dyn Frame> {
        Ok(&*self.layer(matrix)?.genes)
    }

    fn matrix(&self, name: &str) -> Result<Box<dyn Matrix + '_>> {
        let Layer { genes, counts, size, picks, .. } = self.layer(name)?;
        let refuse = |problem: String| Error::content(&self.name, format!("'{name}': {problem}"));
        let [cells, genes] = [self.cells.rows(), genes.rows()];
        limits::check(cells as u64, limits::CELLS, "cells").map_err(refuse)?;
        limits::check(genes as u64, limits::GENES, "genes").map_err(refuse)?;
        if picks.size(*size) != Some([cells, genes]) {
            return Err(refuse(format!("its shape does not fit {cells} cells by {genes} genes")));
        }
        let stored: Box<dyn Matrix> = match counts {
            Counts::Memory(matrix) => Box::new(matrix.clone()),
            Counts::Blocks(blocks) => Box::new(blocks),
            Counts::File(file, name)
                if [file.cells().rows(), file.genes(name)?.rows()] == *size =>
            {
                file.matrix(name)?
            }
            Counts::File(file, _) => {
                return Err(refuse(format!("{} has changed; open it again", file.name())));
            }
        };
        Ok(if picks.is_all() { stored } else { Box::new(Subset::new(stored, *size, picks)) })
    }
}

/// A column from its levels, which may repeat, and each row's position among them. A row is
/// missing if it has no position, or an empty level.
pub fn labels<S: AsRef<str>>(
    levels: impl IntoIterator<Item = S>,
    positions: impl IntoIterator<Item = Option<usize>>,
) -> Column {
    let mut column = Column::from_texts(levels);
    if let Column::Labels { codes, .. } = &mut column {
        let code = |at: Option<usize>| at.and_then(|at| codes.get(at).copied());
        *codes = positions.into_iter().map(|at| code(at).unwrap_or(Column::MISSING)).collect();
    }
    column
}
