//! The lists that `R/inputs.R` makes of R's objects, as inputs.
//!
//! R's API belongs to its one thread, so everything is looked up here. What the other threads get
//! is slices of vectors, which R does not move or free while they are arguments of the call.

use cohortde::Input;
use cohortde_bindings::{Counts, Layer, Object, Picks, labels};
use cohortde_io::{Borrowed, Column, Compressed, Frame, Layout, Numbers, Shape};
use savvy::{IntegerSexp, ListSexp, RealSexp, Sexp, StringSexp, TypedSexp, savvy_err};

fn field<T: TryFrom<Sexp, Error = savvy::Error>>(list: &ListSexp, name: &str) -> savvy::Result<T> {
    list.get(name).ok_or_else(|| savvy_err!("an input lacks its {name}"))?.try_into()
}

/// An input, with handles on the vectors that it borrows.
pub(crate) enum Given {
    Path(&'static str),
    Object(&'static str, DataFrame, Vec<GivenLayer>),
}

pub(crate) struct GivenLayer {
    name: &'static str,
    genes: DataFrame,
    shape: Shape,
    values: Vector,
    /// The offsets and indices of a sparse matrix.
    compressed: Option<(IntegerSexp, IntegerSexp)>,
}

enum Vector {
    Real(RealSexp),
    Integer(IntegerSexp),
}

impl Given {
    pub fn all(inputs: &ListSexp) -> savvy::Result<Vec<Self>> {
        inputs.values_iter().map(Self::new).collect()
    }

    pub fn new(input: Sexp) -> savvy::Result<Self> {
        if input.is_string() {
            return Ok(Self::Path(input.try_into()?));
        }
        let input = ListSexp::try_from(input)?;
        let layers: ListSexp = field(&input, "layers")?;
        let layers = layers.iter().map(|(name, layer)| GivenLayer::new(name, &layer.try_into()?));
        let cells = DataFrame::new(&field(&input, "cells")?)?;
        Ok(Self::Object(field(&input, "name")?, cells, layers.collect::<savvy::Result<_>>()?))
    }

    pub fn input(&self) -> cohortde::Result<Input<'_>> {
        Ok(match self {
            Self::Path(path) => path.into(),
            Self::Object(name, cells, layers) => Input::Source(Box::new(Object {
                name: (*name).into(),
                cells: Box::new(cells.view()),
                layers: layers.iter().map(|of| of.layer(name)).collect::<Result<_, _>>()?,
            })),
        })
    }
}

impl GivenLayer {
    fn new(name: &'static str, layer: &ListSexp) -> savvy::Result<Self> {
        let count = |name| field::<i32>(layer, name).map(|count| count as usize);
        let layout = if field(layer, "by_gene")? { Layout::ByGene } else { Layout::ByCell };
        let values = match layer.get("values").map(Sexp::into_typed) {
            Some(TypedSexp::Integer(values)) => Vector::Integer(values),
            _ => Vector::Real(field(layer, "values")?),
        };
        let compressed = match layer.get("offsets") {
            Some(offsets) => Some((offsets.try_into()?, field(layer, "indices")?)),
            None => None,
        };
        let shape = Shape { cells: count("n_cells")?, genes: count("n_genes")?, layout };
        Ok(Self {
            name,
            genes: DataFrame::new(&field(layer, "genes")?)?,
            shape,
            values,
            compressed,
        })
    }

    fn layer(&self, object: &str) -> cohortde_io::Result<Layer<'_>> {
        let values: Numbers = match &self.values {
            Vector::Real(values) => values.as_slice().into(),
            Vector::Integer(values) => values.as_slice().into(),
        };
        let matrix = match &self.compressed {
            None => Borrowed::dense(object, self.shape, values)?,
            Some((offsets, indices)) => {
                let (offsets, indices) = (offsets.as_slice().into(), indices.as_slice().into());
                Borrowed::sparse(object, self.shape, Compressed { offsets, indices, values })?
            }
        };
        Ok(Layer {
            name: self.name.into(),
            genes: Box::new(self.genes.view()),
            counts: Counts::Memory(matrix),
            size: [self.shape.cells, self.shape.genes],
            picks: Picks::default(),
        })
    }
}

/// A table whose columns are vectors of numbers, or levels with positions from 1.
pub(crate) struct DataFrame {
    index: Vec<&'static str>,
    columns: Vec<(&'static str, GivenColumn)>,
    factors: Vec<&'static str>,
}

enum GivenColumn {
    Numbers(RealSexp),
    Labels(Vec<&'static str>, IntegerSexp),
}

impl DataFrame {
    fn new(table: &ListSexp) -> savvy::Result<Self> {
        let texts = |list: &ListSexp, name| field::<StringSexp>(list, name).map(|all| all.to_vec());
        let column = |(name, column): (&'static str, Sexp)| {
            let column = match column.into_typed() {
                TypedSexp::Real(numbers) => GivenColumn::Numbers(numbers),
                TypedSexp::List(of) => {
                    GivenColumn::Labels(texts(&of, "levels")?, field(&of, "codes")?)
                }
                _ => return Err(savvy_err!("the column {name} was not converted")),
            };
            Ok((name, column))
        };
        let columns: ListSexp = field(table, "columns")?;
        let columns = columns.iter().map(column).collect::<savvy::Result<_>>()?;
        Ok(Self { index: texts(table, "index")?, columns, factors: texts(table, "factors")? })
    }

    fn view(&self) -> View<'_> {
        let columns = self.columns.iter().map(|(name, column)| match column {
            GivenColumn::Numbers(numbers) => (*name, Slices::Numbers(numbers.as_slice())),
            GivenColumn::Labels(levels, codes) => (*name, Slices::Labels(levels, codes.as_slice())),
        });
        View { index: &self.index, columns: columns.collect(), factors: &self.factors }
    }
}

/// A [`DataFrame`] for any thread.
struct View<'a> {
    index: &'a [&'a str],
    columns: Vec<(&'a str, Slices<'a>)>,
    factors: &'a [&'a str],
}

enum Slices<'a> {
    Numbers(&'a [f64]),
    Labels(&'a [&'a str], &'a [i32]),
}

impl Frame for View<'_> {
    fn rows(&self) -> usize {
        self.index.len()
    }

    fn index(&self) -> cohortde_io::Result<Vec<String>> {
        Ok(self.index.iter().map(|&name| name.into()).collect())
    }

    fn names(&self) -> Vec<String> {
        self.columns.iter().map(|column| column.0.into()).collect()
    }

    fn is_factor(&self, name: &str) -> bool {
        self.factors.contains(&name)
    }

    fn column(&self, name: &str) -> cohortde_io::Result<Column> {
        match self.columns.iter().find(|column| column.0 == name).map(|column| &column.1) {
            Some(Slices::Numbers(numbers)) => Ok(Column::Numbers(numbers.to_vec())),
            Some(Slices::Labels(levels, codes)) => {
                // R's NA is the lowest integer.
                let position = |&code: &i32| usize::try_from(code).ok()?.checked_sub(1);
                Ok(labels(*levels, codes.iter().map(position)))
            }
            None => Err(cohortde_io::Error::content(name, "no such column")),
        }
    }
}
