//! Decimal commas and grouped digits.
//!
//! `7,2` and `1,234.5` can be read in one way only. `1,234` is read as the other numbers of its
//! column are, or else as those of the table are, and is an error where they do not tell.

use super::sheet::Origin;
use crate::{Column, Table};

/// What a number is with a decimal point, and with a decimal comma, spelled plainly.
type Readings = [Option<String>; 2];

const POINT: usize = 0;
const COMMA: usize = 1;

/// Respells the numbers in every column that holds numbers and is not a key.
pub fn respell(table: &mut Table, keys: &[&str], origin: Origin) -> Result<(), String> {
    let numeric = |(name, column): &(String, Column)| match column {
        Column::Labels { levels, .. } if !keys.contains(&&name[..]) => numbers(levels),
        _ => None,
    };
    let all: Vec<Option<Vec<Readings>>> = table.columns.iter().map(numeric).collect();
    let in_table = shown(all.iter().flatten().flatten());
    for ((name, column), readings) in table.columns.iter_mut().zip(&all) {
        let (Some(readings), Column::Labels { levels, codes }) = (readings, &*column) else {
            continue;
        };
        // `1.234` is in doubt only where something hints that points group the digits.
        let hinted = match origin {
            Origin::Separated(separator) => {
                in_table[COMMA] || separator == b';' && !in_table[POINT]
            }
            Origin::Workbook => false,
        };
        let mark = match (shown(readings), levels.iter().any(|level| level.contains(','))) {
            ([true, false], _) => Some(POINT),
            ([false, true], _) => Some(COMMA),
            (_, false) => Some(POINT).filter(|_| !hinted),
            ([false, false], true) => (0..2).find(|&mark| in_table[mark] && !in_table[1 - mark]),
            ([true, true], true) => None,
        };
        let plain = |(code, (level, readings)): (u32, (&String, &Readings))| {
            let chosen = mark.and_then(|mark| readings[mark].as_ref());
            match (chosen, readings) {
                (None, [Some(point), Some(comma)]) if point != comma => {
                    let row = codes.iter().position(|&other| other == code).unwrap_or(0);
                    Err(format!(
                        "line {}: `{level}` in column `{name}` may be {point} or {comma}; \
                         save the numbers without thousands separators and with one more \
                         decimal place, or save the table as xlsx",
                        table.index[row]
                    ))
                }
                (chosen, [point, comma]) => {
                    Ok(chosen.or(point.as_ref()).or(comma.as_ref()).unwrap_or(level).clone())
                }
            }
        };
        let plain: Vec<String> =
            (0..).zip(levels.iter().zip(readings)).map(plain).collect::<Result<_, _>>()?;
        if plain != *levels {
            *column = Column::from_labels(codes.iter().map(|&code| plain.get(code as usize)));
        }
    }
    Ok(())
}

/// Each label's readings, unless one has a digit and is no number. Words such as `NA` have none.
fn numbers(levels: &[String]) -> Option<Vec<Readings>> {
    let read = |level: &String| match readings(level) {
        [None, None] if level.contains(|c: char| c.is_ascii_digit()) => None,
        readings => Some(readings),
    };
    levels.iter().map(read).collect()
}

/// For each decimal mark, whether some number can be read with it alone.
fn shown<'a>(all: impl IntoIterator<Item = &'a Readings>) -> [bool; 2] {
    all.into_iter().fold([false; 2], |[point, comma], readings| match readings {
        [Some(_), None] => [true, comma],
        [None, Some(_)] => [point, true],
        _ => [point, comma],
    })
}

pub fn readings(text: &str) -> Readings {
    [reading(text, '.', ','), reading(text, ',', '.')]
}

/// The plain spelling of a number with this decimal mark, whose digits may be in groups of three.
fn reading(text: &str, mark: char, group: char) -> Option<String> {
    let digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = text.strip_prefix(['-', '+', '\u{2212}']).unwrap_or(text);
    let sign = text[..text.len() - unsigned.len()].replace('\u{2212}', "-");
    let (mantissa, exponent) =
        unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
    let (whole, fraction) = mantissa.split_at(mantissa.find(mark).unwrap_or(mantissa.len()));
    let groups: Vec<&str> = whole.split([group, ' ', '\u{a0}', '\u{202f}', '\'', '’']).collect();
    let grouped = |first: &str| {
        (1..=3).contains(&first.len()) && !first.starts_with('0') && exponent.is_empty()
    };
    let valid = groups.iter().all(|group| digits(group))
        && digits(fraction.get(1..).unwrap_or(""))
        && (groups.len() == 1 || grouped(groups[0]) && groups[1..].iter().all(|g| g.len() == 3));
    let plain =
        valid.then(|| [&sign, &groups.concat(), &fraction.replace(mark, "."), exponent].concat());
    plain.filter(|plain| plain.parse::<f64>().is_ok())
}
