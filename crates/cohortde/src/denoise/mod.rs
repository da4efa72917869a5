//! Denoising: `--fit dca` and `--fit saver`, and [`denoise`], which stores what they compute.

mod census;
mod samples;
mod stored;
#[cfg(test)]
mod tests;
mod train;
mod write;

pub(crate) use samples::Denoising;
pub use write::{Denoised, denoise};

use crate::{Error, Fit, Options, Result};

/// The fits that denoise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Dca,
    Saver,
}

impl Kind {
    pub fn of(options: &Options) -> Option<Self> {
        match options.fit? {
            Fit::Dca => Some(Self::Dca),
            Fit::Saver => Some(Self::Saver),
            Fit::Nb | Fit::Zinb | Fit::Kde => None,
        }
    }

    /// The layers that [`denoise`] writes, in the order that `--denoised` takes them.
    fn layers(self) -> &'static [&'static str] {
        match self {
            Self::Dca => &["dca_mean", "dca_dispersion", "dca_dropout"],
            Self::Saver => &["saver_estimate"],
        }
    }
}

/// Refuses a `--denoised` that does not suit the fit.
pub(crate) fn check(options: &Options) -> Result<()> {
    let (names, fit) = (&options.denoised, options.fit.unwrap_or_default());
    let repeated = (0..names.len()).find(|&at| names[..at].contains(&names[at]));
    let problem = match (Kind::of(options), repeated) {
        _ if names.is_empty() => return Ok(()),
        (None, _) => format!("applies to --fit dca or saver, not to {fit}"),
        (Some(Kind::Dca), _) if names.len() != 3 => {
            "takes three layers with --fit dca: the mean, the dispersion and the dropout".into()
        }
        (Some(Kind::Saver), _) if names.len() != 1 => {
            "takes one layer with --fit saver: the estimate".into()
        }
        (_, Some(at)) => format!("names '{}' twice; give each parameter its own layer", names[at]),
        _ => return Ok(()),
    };
    Err(Error::Options(format!("--denoised {problem}")))
}
