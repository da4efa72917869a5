//! `cohortde._native`: the Rust API for the Python package. Options arrive as JSON, and
//! `python/cohortde/_native.pyi` gives the types.

mod analysis;
mod inputs;

use std::ffi::OsString;
use std::path::PathBuf;

use analysis::Analysis;
use cohortde::{Error, Input, Monitor, Options, Share, SimulateOptions, shares};
use cohortde_bindings::{Progress, options, watch};
use inputs::Given;
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::import_exception;
use pyo3::prelude::*;
use serde_json::json;

import_exception!(cohortde._errors, OptionsError);
import_exception!(cohortde._errors, DataError);
import_exception!(cohortde._errors, DesignError);
import_exception!(cohortde._errors, FileError);

fn raised(error: impl Into<Error>) -> PyErr {
    match error.into() {
        Error::Options(message) => OptionsError::new_err(message),
        Error::Data(message) => DataError::new_err(message),
        Error::Design(message) => DesignError::new_err(message),
        Error::File(error) => FileError::new_err(error.to_string()),
        Error::Cancelled(_) => PyKeyboardInterrupt::new_err(()),
    }
}

/// Runs `work` without the GIL, while this thread answers signals and calls `show`.
fn watched<T: Send>(
    show: &Bound<PyAny>,
    work: impl FnOnce(&dyn Monitor) -> cohortde::Result<T> + Send,
) -> PyResult<T> {
    let (py, show) = (show.py(), show.as_unbound());
    let look = |Progress { stage, done }| {
        Python::attach(|py| {
            py.check_signals()?;
            show.call1(py, (stage, done)).map(drop)
        })
    };
    py.detach(|| watch(work, look))?.map_err(raised)
}

fn prepared<'a>(given: &'a [Given], text: &str) -> PyResult<(Vec<Input<'a>>, Options)> {
    let options = options::parse(text).map_err(raised)?;
    Ok((given.iter().map(Given::input).collect::<PyResult<_>>()?, options))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::Analysis;
    use super::*;

    #[pymodule_export]
    const VERSION: &str = cohortde::VERSION;

    #[pyfunction]
    fn main(py: Python, arguments: Vec<OsString>) -> u8 {
        py.detach(|| cohortde_cli::main(arguments))
    }

    #[pyfunction]
    fn option_names() -> (Vec<String>, Vec<String>) {
        (options::names::<Options>(), options::names::<SimulateOptions>())
    }

    #[pyfunction]
    fn run(inputs: Vec<Given>, options: &str, show: &Bound<PyAny>) -> PyResult<Analysis> {
        let (inputs, options) = prepared(&inputs, options)?;
        watched(show, |monitor| cohortde::run(inputs, &options, monitor)).map(Analysis)
    }

    #[pyfunction]
    fn summarize(
        inputs: Vec<Given>,
        options: &str,
        target: (PathBuf, usize, usize),
        show: &Bound<PyAny>,
    ) -> PyResult<()> {
        let ((inputs, options), (out, number, of)) = (prepared(&inputs, options)?, target);
        let target = (out.as_path(), Share { number, of });
        watched(show, |monitor| cohortde::summarize(inputs, &options, target, monitor)).map(drop)
    }

    /// Returns the layers, and what was decided and left out.
    #[pyfunction]
    fn denoise(
        inputs: Vec<Given>,
        options: &str,
        out: PathBuf,
        show: &Bound<PyAny>,
    ) -> PyResult<(Vec<String>, Vec<String>)> {
        let (inputs, options) = prepared(&inputs, options)?;
        let done = watched(show, |monitor| cohortde::denoise(inputs, &options, &out, monitor))?;
        Ok((done.layers, done.log.lines()))
    }

    #[pyfunction]
    fn inspect(py: Python, input: Given) -> PyResult<Vec<String>> {
        let input = input.input()?;
        py.detach(|| cohortde::on_threads(None, || cohortde::inspect(input))).map_err(raised)
    }

    #[pyfunction]
    fn simulate(out: PathBuf, options: &str, show: &Bound<PyAny>) -> PyResult<PathBuf> {
        let options = options::parse(options).map_err(raised)?;
        let made = watched(show, |monitor| cohortde::simulate(&out, &options, monitor))?;
        Ok(made.counts)
    }

    #[pyfunction]
    fn plan_shares(py: Python, inputs: Vec<Given>, options: &str) -> PyResult<String> {
        let (inputs, options) = prepared(&inputs, options)?;
        Ok(json!(py.detach(|| shares::plan(inputs, &options)).map_err(raised)?).to_string())
    }

    #[pyfunction]
    fn run_shares(
        files: Vec<PathBuf>,
        names: Vec<String>,
        options: &str,
        show: &Bound<PyAny>,
    ) -> PyResult<Analysis> {
        let options = options::parse(options).map_err(raised)?;
        watched(show, |monitor| shares::run(&files, (names, &options), monitor)).map(Analysis)
    }

    #[pyfunction]
    fn merge_shares(py: Python, files: Vec<PathBuf>, out: PathBuf) -> PyResult<()> {
        py.detach(|| shares::merge(&files, &out)).map_err(raised)
    }
}
