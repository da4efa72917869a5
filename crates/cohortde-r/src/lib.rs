//! The Rust API for the R package. Options arrive as JSON, and `r/src/init.c` registers each
//! function.

// savvy exports the functions to C, and R's check for an interrupt is called through C.
#![allow(unsafe_code)]

mod inputs;
mod outputs;

use std::path::Path;

use cohortde::{Analysis, Input, Monitor, Options, Share};
use cohortde_bindings::{Progress, options, watch};
use inputs::Given;
use savvy::{FunctionArgs, FunctionSexp, ListSexp, Sexp, savvy};

unsafe extern "C" {
    fn R_CheckUserInterrupt();
}

/// The value of a `cohortde::Result`, or else an early return of its error as a value.
macro_rules! attempt {
    ($result:expr) => {
        match $result {
            Ok(value) => value,
            Err(error) => return outputs::failure(&error),
        }
    };
}

/// Runs `work` while this thread answers interrupts and calls `show`.
fn watched<T: Send>(
    show: &FunctionSexp,
    work: impl FnOnce(&dyn Monitor) -> T + Send,
) -> savvy::Result<T> {
    watch(work, |Progress { stage, done }| {
        // SAFETY: this is R's thread, and the jump that an interrupt makes ends at
        // `unwind_protect`, past no Rust value. R resumes it once the work has stopped.
        unsafe {
            savvy::unwind_protect(|| {
                R_CheckUserInterrupt();
                savvy::sexp::null::null()
            })?
        };
        let mut arguments = FunctionArgs::new();
        arguments.add("stage", stage)?;
        arguments.add("done", done)?;
        show.call(arguments).map(drop)
    })
}

fn prepared<'a>(given: &'a [Given], text: &str) -> cohortde::Result<(Vec<Input<'a>>, Options)> {
    let options = options::parse(text)?;
    Ok((given.iter().map(Given::input).collect::<cohortde::Result<_>>()?, options))
}

/// The names of the options of `run`.
#[savvy]
fn option_names() -> savvy::Result<Sexp> {
    options::names::<Options>().try_into()
}

/// The analysis, whose files are also written if there is a folder `out`.
#[savvy]
fn run(
    inputs: ListSexp,
    options: &str,
    show: FunctionSexp,
    out: Option<&str>,
) -> savvy::Result<Sexp> {
    let given = Given::all(&inputs)?;
    let (inputs, options) = attempt!(prepared(&given, options));
    let analysis = watched(&show, |monitor| {
        let folder = out.map(Path::new);
        folder.map(Analysis::check_folder).transpose()?;
        let analysis = cohortde::run(inputs, &options, monitor)?;
        folder.map(|folder| analysis.write(folder)).transpose()?;
        Ok(analysis)
    })?;
    outputs::analysis(&attempt!(analysis))
}

/// Writes a summary file, and returns what was decided and left out.
#[savvy]
fn summarize(
    inputs: ListSexp,
    options: &str,
    show: FunctionSexp,
    out: &str,
) -> savvy::Result<Sexp> {
    let given = Given::all(&inputs)?;
    let (inputs, options) = attempt!(prepared(&given, options));
    let target = (Path::new(out), Share::ALL);
    let done = watched(&show, |monitor| cohortde::summarize(inputs, &options, target, monitor))?;
    attempt!(done).log.lines().try_into()
}

/// Writes denoised cells, and returns a list of the layers and of what was decided and left out.
#[savvy]
fn denoise(inputs: ListSexp, options: &str, show: FunctionSexp, out: &str) -> savvy::Result<Sexp> {
    let given = Given::all(&inputs)?;
    let (inputs, options) = attempt!(prepared(&given, options));
    let out = Path::new(out);
    let done = watched(&show, |monitor| cohortde::denoise(inputs, &options, out, monitor))?;
    outputs::denoised(&attempt!(done))
}

/// The lines that describe an input.
#[savvy]
fn inspect(input: Sexp) -> savvy::Result<Sexp> {
    let given = Given::new(input)?;
    let input = attempt!(given.input());
    attempt!(cohortde::on_threads(None, || cohortde::inspect(input))).try_into()
}

/// Writes a simulated cohort, and returns the path of its counts.
#[savvy]
fn simulate(out: &str, options: &str, show: FunctionSexp) -> savvy::Result<Sexp> {
    let options = attempt!(options::parse(options));
    let made = watched(&show, |monitor| cohortde::simulate(Path::new(out), &options, monitor))?;
    attempt!(made).counts.display().to_string().try_into()
}
