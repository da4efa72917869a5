//! `--method ideas`.

use super::Recipe;
use crate::Error;

pub(super) const RECIPE: Recipe = Recipe {
    columns: &[],
    wanted: |_| cohortde_core::summary::Wanted { spread: true, nb: false },
    check: |_, _| Ok(()),
    run: |_| Err(Error::Options("--method ideas is not available yet".into())),
};
