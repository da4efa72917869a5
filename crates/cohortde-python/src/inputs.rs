//! The descriptions that `cohortde._inputs` makes of Python's objects, as inputs.

use std::path::PathBuf;

use cohortde::Input;
use cohortde_bindings::{Blocks, Counts, Layer, Object, Picks};
use cohortde_core::cells::Block;
use cohortde_io::{Borrowed, Column, Compressed, Frame, Layout, Matrix, Numbers, Shape};
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use crate::raised;

macro_rules! array {
    ($($variant:ident $type:ty),*) => {
        /// A contiguous NumPy array of numbers.
        #[derive(FromPyObject)]
        enum Array<'py> {
            $($variant(PyReadonlyArray1<'py, $type>)),*
        }

        impl Array<'_> {
            fn numbers(&self) -> PyResult<Numbers<'_>> {
                Ok(match self {
                    $(Self::$variant(array) => array.as_slice()?.into()),*
                })
            }
        }
    };
}

array!(F32 f32, F64 f64, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64, I8 i8, I16 i16);

#[derive(FromPyObject)]
pub(crate) enum Given<'py> {
    Object(GivenObject<'py>),
    Path(PathBuf),
}

#[derive(FromPyObject)]
pub(crate) struct GivenObject<'py> {
    name: String,
    cells: Bound<'py, PyAny>,
    layers: Vec<GivenLayer<'py>>,
}

#[derive(FromPyObject)]
struct GivenLayer<'py> {
    name: String,
    genes: Bound<'py, PyAny>,
    counts: GivenCounts<'py>,
    size: [usize; 2],
    cell_picks: Option<PyReadonlyArray1<'py, usize>>,
    gene_picks: Option<PyReadonlyArray1<'py, usize>>,
}

#[derive(FromPyObject)]
enum GivenCounts<'py> {
    Arrays(Arrays<'py>),
    File { path: PathBuf, matrix: String },
    Blocks(Bound<'py, PyAny>),
}

#[derive(FromPyObject)]
struct Arrays<'py> {
    size: [usize; 2],
    by_gene: bool,
    values: Array<'py>,
    /// The offsets and indices of a sparse matrix.
    compressed: Option<(Array<'py>, Array<'py>)>,
}

impl Arrays<'_> {
    fn matrix(&self, name: &str) -> PyResult<Borrowed<'_>> {
        let shape =
            Shape { cells: self.size[0], genes: self.size[1], layout: layout(self.by_gene) };
        let values = self.values.numbers()?;
        let matrix = match &self.compressed {
            None => Borrowed::dense(name, shape, values),
            Some((offsets, indices)) => {
                let (offsets, indices) = (offsets.numbers()?, indices.numbers()?);
                Borrowed::sparse(name, shape, Compressed { offsets, indices, values })
            }
        };
        matrix.map_err(raised)
    }
}

impl Given<'_> {
    pub fn input(&self) -> PyResult<Input<'_>> {
        Ok(match self {
            Self::Path(path) => path.into(),
            Self::Object(GivenObject { name, cells, layers }) => Input::Source(Box::new(Object {
                name: name.clone(),
                cells: DataFrame::boxed(name, cells)?,
                layers: layers.iter().map(|layer| layer.layer(name)).collect::<PyResult<_>>()?,
            })),
        })
    }
}

impl GivenLayer<'_> {
    fn layer(&self, object: &str) -> PyResult<Layer<'_>> {
        let counts = match &self.counts {
            GivenCounts::Arrays(arrays) => Counts::Memory(arrays.matrix(object)?),
            GivenCounts::File { path, matrix } => {
                Counts::File(cohortde_io::open(path).map_err(raised)?, matrix.clone())
            }
            GivenCounts::Blocks(matrix) => Counts::Blocks(blocks(object, matrix)?),
        };
        let positions = |picks: &Option<PyReadonlyArray1<usize>>| {
            picks.as_ref().map(|picks| picks.as_array().to_vec())
        };
        Ok(Layer {
            name: self.name.clone(),
            genes: DataFrame::boxed(object, &self.genes)?,
            counts,
            size: self.size,
            picks: Picks { cells: positions(&self.cell_picks), genes: positions(&self.gene_picks) },
        })
    }
}

fn layout(by_gene: bool) -> Layout {
    if by_gene { Layout::ByGene } else { Layout::ByCell }
}

fn blocks(object: &str, matrix: &Bound<PyAny>) -> PyResult<Blocks<'static>> {
    let layout = layout(matrix.getattr("by_gene")?.extract()?);
    let sizes: Vec<usize> = matrix.getattr("sizes")?.extract()?;
    let (per_line, matrix) = (matrix.getattr("per_line")?.extract()?, matrix.clone().unbind());
    Ok(Blocks::new(object, (layout, &sizes, per_line), move |number| {
        Python::attach(|py| block(matrix.bind(py), number).map_err(|error| error.to_string()))
    }))
}

/// Has Python compute a block, and copies it.
fn block(matrix: &Bound<PyAny>, number: usize) -> PyResult<Block> {
    let arrays: Arrays = matrix.call_method1("compute", (number,))?.extract()?;
    let (computed, mut block) = (arrays.matrix("block")?, Block::default());
    let lines = 0..computed.offsets().len() - 1;
    matrix.py().detach(|| computed.reader()?.read(lines, &mut block)).map_err(raised)?;
    Ok(block)
}

/// A table whose columns Python converts when they are asked for.
struct DataFrame {
    object: String,
    table: Py<PyAny>,
    rows: usize,
    names: Vec<String>,
    factors: Vec<String>,
}

#[derive(FromPyObject)]
enum GivenColumn<'py> {
    Numbers(Array<'py>),
    Labels(Vec<String>, PyReadonlyArray1<'py, i64>),
}

impl DataFrame {
    fn boxed(object: &str, table: &Bound<PyAny>) -> PyResult<Box<dyn Frame>> {
        Ok(Box::new(Self {
            object: object.into(),
            table: table.clone().unbind(),
            rows: table.getattr("rows")?.extract()?,
            names: table.getattr("names")?.extract()?,
            factors: table.getattr("factors")?.extract()?,
        }))
    }

    fn ask<T>(&self, ask: impl FnOnce(&Bound<PyAny>) -> PyResult<T>) -> cohortde_io::Result<T> {
        Python::attach(|py| {
            ask(self.table.bind(py)).map_err(|e| cohortde_io::Error::content(&self.object, e))
        })
    }
}

impl Frame for DataFrame {
    fn rows(&self) -> usize {
        self.rows
    }

    fn index(&self) -> cohortde_io::Result<Vec<String>> {
        self.ask(|table| table.call_method0("index")?.extract())
    }

    fn names(&self) -> Vec<String> {
        self.names.clone()
    }

    fn is_factor(&self, name: &str) -> bool {
        self.factors.iter().any(|factor| factor == name)
    }

    fn column(&self, name: &str) -> cohortde_io::Result<Column> {
        self.ask(|table| {
            Ok(match table.call_method1("column", (name,))?.extract()? {
                GivenColumn::Numbers(array) => array.numbers()?.column(),
                GivenColumn::Labels(levels, codes) => {
                    let positions = codes.as_slice()?.iter().map(|&code| code.try_into().ok());
                    cohortde_bindings::labels(levels, positions)
                }
            })
        })
    }
}
