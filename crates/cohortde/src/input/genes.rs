//! The study's genes, matched across the inputs by identifier.

use std::collections::{HashMap, HashSet};

use cohortde_core::design::listed;
use cohortde_io::Frame;

use crate::metadata::Labels;
use crate::threads::map_in_order;
use crate::{Error, Log, Result, Unit};

/// The genes of the results.
#[derive(Clone, Debug, Default)]
pub(crate) struct Genes {
    /// Distinct identifiers.
    pub ids: Vec<String>,
    /// From `--gene-names`.
    pub symbols: Option<Labels>,
    /// Per input, the position in it of each gene, unless that is the gene's own.
    pub positions: Vec<Option<Vec<usize>>>,
}

impl Genes {
    /// The genes that every input has, in the first one's order. A gene that a file lacks may have
    /// been filtered out of it, so it cannot be taken as zero there.
    pub fn shared(
        inputs: &[(&str, &dyn Frame)],
        symbols: Option<&str>,
        log: &mut Log,
    ) -> Result<Self> {
        let first = inputs[0].1.index()?;
        let differing = |frame: &dyn Frame| Ok(Some(frame.index()?).filter(|ids| *ids != first));
        let others = map_in_order(inputs[1..].iter().map(|input| input.1).collect(), differing)?;
        let mut kept: Vec<usize> = (0..first.len()).collect();
        let places: Vec<_> = others.iter().map(|ids| ids.as_deref().map(places)).collect();
        if places.iter().any(Option::is_some) {
            kept = matched(&first, &others, &places, log);
        }
        if kept.is_empty() {
            let files: Vec<_> = inputs.iter().map(|input| input.0).collect();
            return Err(Error::Data(format!(
                "no gene is in all of {}; the inputs must use the same identifiers",
                listed(&files)
            )));
        }
        let own = (kept.len() < first.len()).then(|| kept.clone());
        let positions = |places: &Option<Places>| match places {
            None => own.clone(),
            Some(places) => kept.iter().map(|&gene| places[first[gene].as_str()]).collect(),
        };
        let symbols = symbols.map(|name| column(inputs[0], name)).transpose()?;
        Ok(Self {
            ids: made_distinct(kept.iter().map(|&gene| first[gene].clone()).collect(), log),
            symbols: symbols.map(|labels| labels.select(kept.iter().copied().map(Some))),
            positions: [own.clone()].into_iter().chain(places.iter().map(positions)).collect(),
        })
    }
}

/// Each identifier's position, or `None` if it is repeated.
type Places<'a> = HashMap<&'a str, Option<usize>>;

fn places(ids: &[String]) -> Places<'_> {
    let mut places = Places::with_capacity(ids.len());
    for (at, id) in ids.iter().enumerate() {
        places.entry(id).and_modify(|place| *place = None).or_insert(Some(at));
    }
    places
}

/// The first input's genes that each other has exactly once. The rest are logged.
fn matched(
    first: &[String],
    others: &[Option<Vec<String>>],
    theirs: &[Option<Places>],
    log: &mut Log,
) -> Vec<usize> {
    let own = places(first);
    let all = || theirs.iter().flatten().chain([&own]);
    let (mut seen, mut absent, mut repeated, mut kept) =
        (HashSet::new(), Vec::new(), Vec::new(), Vec::new());
    for (at, id) in first.iter().chain(others.iter().flatten().flatten()).enumerate() {
        match id.as_str() {
            id if !seen.insert(id) => {}
            id if !all().all(|places| places.contains_key(id)) => absent.push(id.to_owned()),
            id if all().any(|places| places[id].is_none()) => repeated.push(id.to_owned()),
            _ => kept.push(at),
        }
    }
    log.leave_named(Unit::Gene, absent, "not in every input");
    log.leave_named(
        Unit::Gene,
        repeated,
        "repeated identifier, which cannot be matched across inputs",
    );
    kept
}

fn column((file, frame): (&str, &dyn Frame), name: &str) -> Result<Labels> {
    let names = frame.names();
    if !names.iter().any(|known| known == name) {
        let names = listed(&names);
        return Err(Error::Options(format!(
            "--gene-names: the gene table of {file} has no column '{name}'; it has {names}"
        )));
    }
    Ok(Labels::stacked(vec![frame.column(name)?]))
}

/// Adds -1, -2 and so on to repeated identifiers, as scanpy does.
fn made_distinct(mut ids: Vec<String>, log: &mut Log) -> Vec<String> {
    let mut taken: HashSet<String> = ids.iter().cloned().collect();
    if taken.len() == ids.len() {
        return ids;
    }
    let (mut copies, mut renamed) = (HashMap::new(), Vec::new());
    for id in &mut ids {
        let (base, next) = (id.clone(), copies.entry(id.clone()).or_insert(0));
        while *next > 0 && !taken.insert(id.clone()) {
            *id = format!("{base}-{next}");
            *next += 1;
        }
        *next = (*next).max(1);
        renamed.extend((*id != base).then(|| id.clone()));
    }
    log.note(format!("repeated gene identifiers are kept apart, as {}", listed(&renamed)));
    ids
}
