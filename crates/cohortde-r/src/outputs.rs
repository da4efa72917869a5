//! Results as R's vectors.

use cohortde::{Analysis, Denoised, Error, TableColumn};
use cohortde_io::Column;
use savvy::{NotAvailableValue, OwnedIntegerSexp, OwnedListSexp, OwnedLogicalSexp};
use savvy::{OwnedRealSexp, OwnedStringSexp, Sexp};

/// The list that `R/native.R` turns into a condition of the error's class.
pub(crate) fn failure(error: &Error) -> savvy::Result<Sexp> {
    let kind = match error {
        Error::Options(_) => "options",
        Error::Data(_) => "data",
        Error::Design(_) => "design",
        Error::File(_) => "file",
        Error::Cancelled(_) => "interrupt",
    };
    let mut list = OwnedListSexp::new(2, true)?;
    list.set_name_and_value(0, "kind", OwnedStringSexp::try_from(kind)?)?;
    list.set_name_and_value(1, "message", OwnedStringSexp::try_from(error.to_string())?)?;
    list.set_class(["cohortde_failure"])?;
    list.into()
}

/// The table's columns, the content of `run.json`, and the overview.
pub(crate) fn analysis(analysis: &Analysis) -> savvy::Result<Sexp> {
    let header = analysis.header();
    let mut table = OwnedListSexp::new(header.len(), true)?;
    for (at, name) in header.into_iter().enumerate() {
        table.set_value(at, column(analysis.column(name))?)?;
        table.set_name(at, name)?;
    }
    let mut list = OwnedListSexp::new(3, true)?;
    list.set_name_and_value(0, "table", table)?;
    list.set_name_and_value(
        1,
        "record",
        OwnedStringSexp::try_from(analysis.record().to_string())?,
    )?;
    list.set_name_and_value(2, "overview", OwnedStringSexp::try_from(analysis.overview())?)?;
    list.into()
}

/// The layers, and what was decided and left out.
pub(crate) fn denoised(done: &Denoised) -> savvy::Result<Sexp> {
    let mut list = OwnedListSexp::new(2, true)?;
    list.set_name_and_value(0, "layers", OwnedStringSexp::try_from(&done.layers[..])?)?;
    list.set_name_and_value(1, "notes", OwnedStringSexp::try_from(done.log.lines())?)?;
    list.into()
}

/// A vector, or a list of levels and positions from 1. It is unprotected, so store it at once.
fn column(column: TableColumn) -> savvy::Result<Sexp> {
    match column {
        TableColumn::Values(Column::Numbers(all)) => {
            let known = |number: f64| if number.is_nan() { f64::na() } else { number };
            OwnedRealSexp::try_from_iter(all.into_iter().map(known))?.into()
        }
        TableColumn::Values(Column::Labels { levels, codes }) => {
            let position = |code| if code == Column::MISSING { i32::na() } else { code as i32 + 1 };
            let mut list = OwnedListSexp::new(2, false)?;
            list.set_value(0, OwnedStringSexp::try_from(levels)?)?;
            list.set_value(1, OwnedIntegerSexp::try_from_iter(codes.into_iter().map(position))?)?;
            list.into()
        }
        TableColumn::Counts(all) => OwnedIntegerSexp::try_from_slice(all)?.into(),
        TableColumn::Flags(all) => OwnedLogicalSexp::try_from_slice(all)?.into(),
    }
}
