//! A finished analysis, which `cohortde.Result` wraps.

use std::path::PathBuf;

use cohortde::{Error, TableColumn, on_threads};
use cohortde_core::expression::Curve;
use cohortde_io::Column;
use numpy::IntoPyArray;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use serde_json::json;

use crate::raised;

/// The bounds on the highest count in a plot of distributions.
const SHOWN: (f64, f64) = (4.0, 50_000.0);

#[pyclass(frozen, module = "cohortde._native")]
pub(crate) struct Analysis(pub cohortde::Analysis);

#[pymethods]
impl Analysis {
    fn header(&self) -> Vec<&'static str> {
        self.0.header()
    }

    /// An array, or levels and codes of which -1 is missing.
    fn column<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        match py.detach(|| self.0.column(name)) {
            TableColumn::Values(Column::Numbers(all)) => Ok(all.into_pyarray(py).into_any()),
            TableColumn::Values(Column::Labels { levels, codes }) => {
                let codes: Vec<_> = codes.into_iter().map(u32::cast_signed).collect();
                (levels, codes.into_pyarray(py)).into_bound_py_any(py)
            }
            TableColumn::Counts(all) => Ok(all.into_pyarray(py).into_any()),
            TableColumn::Flags(all) => Ok(all.into_pyarray(py).into_any()),
        }
    }

    fn record(&self) -> String {
        self.0.record().to_string()
    }

    fn overview(&self) -> Vec<String> {
        self.0.overview()
    }

    fn write(&self, py: Python, folder: PathBuf) -> PyResult<()> {
        py.detach(|| self.0.write(&folder)).map_err(raised)
    }

    /// As JSON, the contrast's groups, and the fitted distribution in each of their samples.
    fn distributions(&self, gene: &str, cell_type: usize, contrast: usize) -> PyResult<String> {
        let cohort = &self.0.cohort;
        let found = cohort.find_genes(gene);
        if found.len() != 1 {
            let count = found.len();
            let problem = format!("{count} genes are called '{gene}'; give one from the table");
            return Err(raised(Error::Options(problem)));
        }
        let expression = on_threads(Some(1), || Ok(self.0.expression(cell_type, &found)));
        let (expression, groups) = (expression.map_err(raised)?, cohort.groups_of(contrast));
        let samples = cohort.cell_types[cell_type].samples.iter().zip(&expression.genes[0]);
        let curves: Vec<_> = samples
            .filter_map(|(&sample, level)| Some((sample, groups.of[sample]?, level.curve)))
            .collect();
        let end = curves.iter().filter_map(|of| of.2.map(reach)).fold(SHOWN.0, f64::max);
        let number = groups.number.map(|at| &cohort.model.variables[at]);
        let sample = |&(sample, group, curve): &(usize, usize, Option<Curve>)| {
            json!({
                "name": cohort.samples[sample],
                "group": group,
                "number": number.map(|number| number.values[sample]),
                "masses": curve.map(|curve| curve.masses(end.min(SHOWN.1) as usize + 1)),
            })
        };
        let all = json!({
            "groups": groups.names,
            "number": number.map(|number| &number.name),
            "depth": expression.depth,
            "samples": curves.iter().map(sample).collect::<Vec<_>>(),
        });
        Ok(all.to_string())
    }
}

/// The count up to which a curve is worth drawing: three standard deviations above its mean.
fn reach(Curve { mean, dispersion }: Curve) -> f64 {
    mean + 3.0 * (mean + dispersion * mean * mean).sqrt()
}
