//! AnnData, in HDF5 or Zarr, in each encoding since anndata 0.5.

pub mod frames;
pub mod write;

use std::sync::Arc;

use crate::matrix::Stored;
use crate::store::{Node, Store};
use crate::{Error, Frame, Layout, Matrix, Result, Shape, Source, limits};

pub struct AnnData {
    store: Arc<dyn Store>,
    cells: Box<dyn Frame>,
    genes: Box<dyn Frame>,
    /// The path of `.raw.X`, and its genes.
    raw: Option<(&'static str, Box<dyn Frame>)>,
    /// Each matrix's name and path.
    matrices: Vec<(String, String)>,
}

impl AnnData {
    pub fn open(store: Arc<dyn Store>) -> Result<Self> {
        let cells = frames::open(&store, "obs", limits::CELLS)?;
        let genes = frames::open(&store, "var", limits::GENES)?;
        let mut raw = None;
        for (matrix, genes) in [("raw/X", "raw/var"), ("raw.X", "raw.var")] {
            if is_matrix(&*store, matrix)? {
                raw = Some((matrix, frames::open(&store, genes, limits::GENES)?));
            }
        }

        let mut matrices = Vec::new();
        if is_matrix(&*store, "X")? {
            matrices.push(("X".to_owned(), "X".to_owned()));
        }
        if store.node("layers")? == Some(Node::Group) {
            for layer in store.children("layers")? {
                // A layer may itself be called `raw` or `X`.
                let taken = layer == "X" || layer == "raw" && raw.is_some();
                let path = format!("layers/{layer}");
                matrices.push((if taken { path.clone() } else { layer }, path));
            }
        }
        matrices.extend(raw.as_ref().map(|(path, _)| ("raw".to_owned(), (*path).to_owned())));
        Ok(Self { store, cells, genes, raw, matrices })
    }

    fn path(&self, matrix: &str) -> Result<&str> {
        let found = self.matrices.iter().find(|(name, _)| name == matrix);
        found.map(|(_, path)| &path[..]).ok_or_else(|| Error::no_matrix(self, matrix))
    }

    /// The layout and the stated shape of a sparse matrix.
    fn sparse(&self, path: &str) -> Result<(Layout, Vec<String>)> {
        let either = |current, early| {
            let value = self.store.attribute(path, current)?;
            if value.is_empty() { self.store.attribute(path, early) } else { Ok(value) }
        };
        let layout = match &either("encoding-type", "h5sparse_format")?.concat()[..] {
            "csr_matrix" | "csr" => Layout::ByCell,
            "csc_matrix" | "csc" => Layout::ByGene,
            other => {
                let problem = format!("its encoding is `{other}`, not CSR, CSC or a dense array");
                return Err(self.store.place(path).error(problem));
            }
        };
        Ok((layout, either("shape", "h5sparse_shape")?))
    }
}

/// Whether a matrix is stored at `path`. An absent one may be marked by an empty array.
fn is_matrix(store: &dyn Store, path: &str) -> Result<bool> {
    Ok(match store.node(path)? {
        Some(Node::Array) => !matches!(store.array(path)?.header().shape[..], [] | [0]),
        node => node.is_some(),
    })
}

impl Source for AnnData {
    fn name(&self) -> &str {
        self.store.name()
    }

    fn cells(&self) -> &dyn Frame {
        &*self.cells
    }

    fn matrices(&self) -> Vec<String> {
        self.matrices.iter().map(|(name, _)| name.clone()).collect()
    }

    fn genes(&self, matrix: &str) -> Result<&dyn Frame> {
        let path = self.path(matrix)?;
        let raw = self.raw.as_ref().filter(|(raw, _)| *raw == path);
        Ok(raw.map_or(&*self.genes, |(_, genes)| &**genes))
    }

    fn matrix(&self, name: &str) -> Result<Box<dyn Matrix + '_>> {
        let (path, cells, genes) = (self.path(name)?, self.cells.rows(), self.genes(name)?.rows());
        let check = |stated: Vec<String>| match stated.join(" by ") {
            stated if stated == format!("{cells} by {genes}") => Ok(()),
            stated => Err(self.store.place(path).damaged(format!(
                "its shape is {stated}, but there are {cells} cells and {genes} genes"
            ))),
        };
        Ok(Box::new(if self.store.node(path)? == Some(Node::Array) {
            let array = self.store.array(path)?;
            check(array.header().shape.iter().map(u64::to_string).collect())?;
            Stored::dense(array, Shape { cells, genes, layout: Layout::ByCell })
        } else {
            let (layout, stated) = self.sparse(path)?;
            check(stated)?;
            Stored::sparse(&*self.store, path, Shape { cells, genes, layout })?
        }))
    }
}
