//! Cell Ranger's HDF5 files: one `matrix` since version 3, and a group per genome before that.

use std::ops::Range;
use std::sync::Arc;

use cohortde_core::cells::Block;

use super::{Genes, Lazy, SYMBOLS};
use crate::matrix::Stored;
use crate::store::{Node, Store};
use crate::{Error, Frame, Layout, Matrix, Reader, Result, Shape, Source, Table, limits};

pub struct CellRanger {
    store: Arc<dyn Store>,
    groups: Vec<Group>,
    /// With several genomes, the barcodes of all.
    union: Option<Table>,
}

/// One matrix.
struct Group {
    /// `X`, or the genome where there are several.
    name: String,
    path: String,
    barcodes: Lazy,
    features: Lazy,
    /// With several genomes, each cell's line here. Each genome has its own called cells.
    lines: Vec<Option<usize>>,
}

impl CellRanger {
    /// Opens a store, unless it is not Cell Ranger's.
    pub fn open(store: Arc<dyn Store>) -> Result<Option<Self>> {
        let mut groups = Vec::new();
        for path in store.children("")? {
            if store.node(&path)? == Some(Node::Group) && store.has(&format!("{path}/indptr"))? {
                groups.push(Group::open(&store, path)?);
            }
        }
        let union = match &mut groups[..] {
            [] => return Ok(None),
            [only] => {
                only.name = "X".to_owned();
                None
            }
            several => Some(unite(several)?),
        };
        Ok(Some(Self { store, groups, union }))
    }

    fn group(&self, name: &str) -> Result<&Group> {
        let found = self.groups.iter().find(|group| group.name == name);
        found.ok_or_else(|| Error::no_matrix(self, name))
    }
}

/// The barcodes of all genomes, in order of appearance.
fn unite(groups: &mut [Group]) -> Result<Table> {
    let each = groups.iter().map(|group| group.barcodes.index()).collect::<Result<Vec<_>>>()?;
    let (index, cells) = crate::frame::code(each.iter().flatten().map(Some));
    let mut cells = cells.into_iter();
    for (group, barcodes) in groups.iter_mut().zip(&each) {
        group.lines = vec![None; index.len()];
        for ((line, barcode), cell) in barcodes.iter().enumerate().zip(&mut cells) {
            if group.lines[cell as usize].replace(line).is_some() {
                let problem = format!("the barcode {barcode} is in `{}` twice", group.path);
                return Err(Error::content(&group.barcodes.file, problem));
            }
        }
    }
    Ok(Table { index, columns: Vec::new() })
}

impl Group {
    fn open(store: &Arc<dyn Store>, path: String) -> Result<Self> {
        let within = |name: &str| format!("{path}/{name}");
        let barcodes = frame(store, within("barcodes"), Vec::new(), limits::CELLS)?;
        let (index, columns) = match store.has(&within("features"))? {
            true => {
                ("features/id", &[(SYMBOLS, "features/name"), ("genome", "features/genome")][..])
            }
            false => ("genes", &[(SYMBOLS, "gene_names")][..]),
        };
        let mut present = Vec::new();
        for &(name, array) in columns {
            present.extend(store.has(&within(array))?.then(|| (name, within(array))));
        }
        let mut features = frame(store, within(index), present, limits::GENES)?;
        if store.has(&within("features/feature_type"))? {
            features.keep_genes(&store.values(&within("features/feature_type"))?.into_texts())?;
        }
        Ok(Self { name: path.clone(), path, barcodes, features, lines: Vec::new() })
    }
}

/// A table of arrays, given the paths of its index and of its columns.
fn frame(
    store: &Arc<dyn Store>,
    index: String,
    columns: Vec<(&'static str, String)>,
    limit: u64,
) -> Result<Lazy> {
    let rows = limits::check(store.array(&index)?.header().rows(), limit, "rows");
    let rows = rows.map_err(|past| store.place(&index).error(past))?;
    let (names, shared): (Vec<_>, _) = (columns.iter().map(|c| c.0).collect(), store.clone());
    let load = move |name: Option<&str>| {
        let column = columns.iter().find(|column| Some(column.0) == name);
        Ok(shared.values(column.map_or(&index, |column| &column.1))?.into_texts())
    };
    Ok(Lazy::new(store.name(), rows, &names, Box::new(load)))
}

impl Source for CellRanger {
    fn name(&self) -> &str {
        self.store.name()
    }

    fn cells(&self) -> &dyn Frame {
        match &self.union {
            Some(union) => union,
            None => &self.groups[0].barcodes,
        }
    }

    fn matrices(&self) -> Vec<String> {
        self.groups.iter().map(|group| group.name.clone()).collect()
    }

    fn genes(&self, matrix: &str) -> Result<&dyn Frame> {
        Ok(&self.group(matrix)?.features)
    }

    fn matrix(&self, name: &str) -> Result<Box<dyn Matrix + '_>> {
        let Group { path, barcodes, features, lines, .. } = self.group(name)?;
        let (cells, genes) = (barcodes.stored, features.stored);
        let stated = self.store.integers(&format!("{path}/shape"))?;
        if stated != [genes as i64, cells as i64] {
            return Err(self.store.place(path).damaged(format!(
                "its shape is {stated:?}, but there are {genes} features and {cells} barcodes"
            )));
        }
        let own =
            Stored::sparse(&*self.store, path, Shape { cells, genes, layout: Layout::ByCell })?;
        if self.union.is_none() {
            return Ok(Box::new(Genes { features: own, kept: &features.kept }));
        }
        let entries = |line: usize| own.offsets()[line + 1] - own.offsets()[line];
        let mut offsets = vec![0];
        for (cell, line) in lines.iter().enumerate() {
            offsets.push(offsets[cell] + line.map_or(0, entries));
        }
        Ok(Box::new(Genes { features: Genome { own, lines, offsets }, kept: &features.kept }))
    }
}

/// One genome's matrix over the cells of all.
struct Genome<'a> {
    own: Stored,
    lines: &'a [Option<usize>],
    offsets: Vec<u64>,
}

impl Matrix for Genome<'_> {
    fn layout(&self) -> Layout {
        Layout::ByCell
    }

    fn offsets(&self) -> &[u64] {
        &self.offsets
    }

    fn grain(&self) -> u64 {
        self.own.grain()
    }

    fn is_in_file(&self) -> bool {
        true
    }

    fn reader(&self) -> Result<Box<dyn Reader + '_>> {
        Ok(Box::new(GenomeReader { own: self.own.reader()?, lines: self.lines }))
    }
}

struct GenomeReader<'a> {
    own: Box<dyn Reader + 'a>,
    lines: &'a [Option<usize>],
}

impl Reader for GenomeReader<'_> {
    fn read(&mut self, cells: Range<usize>, block: &mut Block) -> Result<()> {
        for line in &self.lines[cells] {
            match *line {
                Some(line) => self.own.read(line..line + 1, block)?,
                None => block.push([]),
            }
        }
        Ok(())
    }
}
