//! The checks that need no data.

use serde_json::Value;

use super::{Method, Options};
use crate::{Error, Result};

/// The options that only some methods take.
const OWNERS: [(&[&str], &[Method]); 2] = [
    (
        &[
            "fit",
            "denoised",
            "distance",
            "distance_test",
            "permutations",
            "resample",
            "min_detected",
            "cell_adjust",
            "save_distances",
        ],
        &[Method::Ideas],
    ),
    (&["tree", "tree_cutoff"], &[Method::Joint, Method::Scdetect]),
];

const MAX_PERMUTATIONS: usize = 100_000_000;

fn refuse(message: String) -> Result<()> {
    Err(Error::Options(message))
}

impl Options {
    /// The options that differ from [`Options::default`], by name.
    pub(crate) fn given(&self) -> serde_json::Map<String, Value> {
        let Ok(Value::Object(mut given)) = serde_json::to_value(self) else {
            return serde_json::Map::new();
        };
        let defaults = serde_json::to_value(Self::default()).unwrap_or_default();
        given.retain(|name, value| defaults[name] != *value);
        given
    }

    /// Refuses options that do not apply to the method, or that are out of range.
    pub(crate) fn check(&self) -> Result<()> {
        let given = self.given();
        for (names, methods) in OWNERS.iter().filter(|owner| !owner.1.contains(&self.method)) {
            if let Some(name) = names.iter().find(|&&name| given.contains_key(name)) {
                let (flag, method) = (name.replace('_', "-"), self.method);
                let owners: Vec<_> = methods.iter().map(Method::to_string).collect();
                let owners = owners.join(" or ");
                return refuse(format!("--{flag} applies to --method {owners}, not to {method}"));
            }
        }
        crate::denoise::check(self)?;
        let cutoff = self.tree_cutoff();
        let ranges = [
            (self.fdr() > 0.0 && self.fdr() < 1.0, "--fdr must be between 0 and 1"),
            (self.min_cells() > 0, "--min-cells must be at least 1"),
            ((0.0..1.0).contains(&self.min_detected()), "--min-detected must be from 0 to below 1"),
            (cutoff.is_finite() && cutoff >= 0.0, "--tree-cutoff must be a number from 0 up"),
            (
                (1..=MAX_PERMUTATIONS).contains(&self.permutations()),
                "--permutations must be from 1 to 100,000,000",
            ),
            (
                self.tree_cutoff.is_none() || self.tree() == "full",
                "--tree-cutoff applies only to --tree full, which learns the tree",
            ),
        ];
        ranges.iter().find(|range| !range.0).map_or(Ok(()), |range| refuse(range.1.into()))
    }
}
