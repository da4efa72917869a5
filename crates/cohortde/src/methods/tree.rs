//! `--tree`, for the methods that share evidence across cell types.

use std::path::Path;

use cohortde_core::tree::{Choice, Learned, MIN_GENES, Tree};
use serde_json::{Map, Value, json};

use crate::{Cohort, Error, Options, Result};

fn names(cohort: &Cohort) -> Vec<&str> {
    cohort.cell_types.iter().map(|cell_type| &cell_type.name[..]).collect()
}

/// The tree that the options ask for. Its leaves are all of [`Cohort::cell_types`], in order.
pub(super) fn choice(options: &Options, cohort: &Cohort) -> Result<Choice> {
    let file = match options.tree() {
        "full" => return Ok(Choice::Learn(options.tree_cutoff())),
        "single" => return Ok(Choice::Single),
        file => file,
    };
    let text = std::fs::read_to_string(Path::new(file)).map_err(|error| {
        Error::Options(format!("--tree {file}: {error}; give full, single or a Newick file"))
    })?;
    let tree = Tree::from_newick(text.trim_start_matches('\u{feff}'), &names(cohort));
    tree.map(Choice::Given).map_err(|error| Error::Options(format!("--tree {file}: {error}")))
}

/// The entries of [`super::Findings::sharing`] that describe the tree.
pub(super) fn describe(learned: &Learned, cohort: &Cohort) -> Map<String, Value> {
    let names = names(cohort);
    Map::from_iter([
        ("leaves".into(), json!(names)),
        ("newick".into(), json!(learned.tree.to_newick(&names))),
        ("tree".into(), json!(learned)),
    ])
}

/// What to tell the user if no tree could be learned for this contrast.
pub(super) fn fallback_note(learned: &Learned, contrast: &str) -> Option<String> {
    learned.fell_back.then(|| {
        format!(
            "for '{contrast}', no two cell types have {MIN_GENES} genes to learn a tree from, so \
             all hang from the root"
        )
    })
}
