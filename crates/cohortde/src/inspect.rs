//! Describes an input, to help in choosing the options.

use cohortde_core::design::listed;
use cohortde_core::summary::Wanted;
use cohortde_io::{Column, Frame, Layout, Source};

use crate::input::{Glance, Inputs};
use crate::metadata::Labels;
use crate::{Input, Result};

/// A column with more levels than this shows only its first ones.
const LEVELS: usize = 30;

/// Lists an input's matrices, saying which hold counts, and its columns with their levels.
pub fn inspect(input: Input) -> Result<Vec<String>> {
    let inputs = Inputs::open(vec![input], Wanted::default())?;
    let mut lines = vec![format!("{} is {}", inputs.names[0], inputs.kind)];
    for source in &inputs.sources {
        lines.extend([String::new(), "Matrices (--layer)".into()]);
        let names = source.matrices();
        for name in &names {
            lines.push(format!("  {name}: {}", matrix(source.as_ref(), name)?));
        }
        lines.extend(names.is_empty().then(|| "  none".into()));
        lines.extend(table("cells", source.cells())?);
        for name in names.iter().enumerate().filter(|(at, name)| *at == 0 || *name == "raw") {
            lines.extend(table(
                &format!("genes of {} (--gene-names)", name.1),
                source.genes(name.1)?,
            )?);
        }
    }
    for file in &inputs.stored {
        lines.extend(table("rows of summed counts", &file.obs)?);
        lines.extend(table("genes (--gene-names)", &file.var)?);
    }
    Ok(lines)
}

fn matrix(source: &dyn Source, name: &str) -> Result<String> {
    let (cells, genes) = (source.cells().rows(), source.genes(name)?.rows());
    let line = if source.matrix(name)?.layout() == Layout::ByCell { "cell" } else { "gene" };
    let objection = Glance::at(source, name)?.objection();
    let content = objection.map_or("counts".into(), |value| format!("not counts (it has {value})"));
    Ok(format!("{content}; {cells} cells by {genes} genes, stored by {line}"))
}

fn table(what: &str, frame: &dyn Frame) -> Result<Vec<String>> {
    let examples: Vec<_> = frame.index()?.into_iter().take(2).collect();
    let mut lines =
        vec![String::new(), format!("{} {what}, such as {}", frame.rows(), listed(&examples))];
    for name in frame.names() {
        let content = frame.column(&name).map_or_else(|error| error.to_string(), column);
        lines.push(format!("  {name}: {content}"));
    }
    Ok(lines)
}

fn column(column: Column) -> String {
    let missing =
        |count: usize| if count == 0 { String::new() } else { format!("; {count} missing") };
    if let Column::Numbers(values) = &column {
        let mut known: Vec<_> = values.iter().copied().filter(|value| !value.is_nan()).collect();
        let missing = missing(values.len() - known.len());
        known.sort_unstable_by(f64::total_cmp);
        known.dedup();
        return match known[..] {
            [low, .., high] if known.len() > LEVELS => {
                format!("numbers from {low} to {high}{missing}")
            }
            _ => format!(
                "numbers: {}{missing}",
                known.iter().map(f64::to_string).collect::<Vec<_>>().join(", ")
            ),
        };
    }
    let labels = Labels::stacked(vec![column]);
    let mut counts = vec![0; labels.levels.len()];
    (0..labels.len()).filter_map(|row| labels.code(row)).for_each(|code| counts[code] += 1);
    let missing = missing(labels.len() - counts.iter().sum::<usize>());
    let used: Vec<_> = labels.levels.iter().zip(counts).filter(|level| level.1 > 0).collect();
    let shown = if used.len() > LEVELS { 3 } else { LEVELS };
    let levels: Vec<_> =
        used.iter().take(shown).map(|(level, count)| format!("'{level}' ({count})")).collect();
    let more = if used.len() > LEVELS { ", …" } else { "" };
    format!("{} labels: {}{more}{missing}", used.len(), levels.join(", "))
}
