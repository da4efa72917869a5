//! The syntax of `--contrast`, which is also how the results name their contrasts.
//!
//! `group: B vs A * time: t1 vs t0 at sex: F`. The words `vs`, `at` and `*` count only between
//! spaces and outside double quotes, so most labels need no quoting and any label can be quoted.

use super::Error;

/// A contrast as the user wrote it, not yet checked against a model.
///
/// ```
/// let request: cohortde_core::design::Request = "type: CD14+ Mono vs \"B vs T\"".parse()?;
/// assert_eq!(request.varied[0].1, Some(("CD14+ Mono".into(), "B vs T".into())));
/// # Ok::<(), cohortde_core::design::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Request {
    /// The variables that change, several for an interaction. A factor may name a level and the
    /// level it is compared with; without them, each level is compared with the baseline.
    pub varied: Vec<(String, Option<(String, String)>)>,
    /// The values at which variables that interact with those are held.
    pub at: Vec<(String, String)>,
}

impl Request {
    /// Every comparison of a term.
    pub fn term(variables: &[String]) -> Self {
        Self { varied: variables.iter().map(|name| (name.clone(), None)).collect(), at: Vec::new() }
    }
}

const KEYWORDS: [&str; 3] = ["vs", "at", "*"];

/// A name or label as it is written in a contrast.
pub(super) fn quoted(label: &str) -> String {
    let plain = !label.is_empty()
        && label.trim() == label
        && !label.contains(['"', ':'])
        && !label.split_whitespace().any(|word| KEYWORDS.contains(&word));
    if plain { label.to_owned() } else { format!("\"{}\"", label.replace('"', "\"\"")) }
}

/// Splits at each `separator` outside quotes; a keyword must also stand between spaces.
fn split<'a>(text: &'a str, separator: &str) -> Vec<&'a str> {
    let is_word = |at: usize| {
        text[..at].ends_with(char::is_whitespace)
            && text[at + separator.len()..].starts_with(char::is_whitespace)
    };
    let (mut pieces, mut start) = (Vec::new(), 0);
    for (at, _) in text.match_indices(separator) {
        let outside = text[..at].matches('"').count().is_multiple_of(2);
        if outside && (!KEYWORDS.contains(&separator) || is_word(at)) {
            pieces.push(&text[start..at]);
            start = at + separator.len();
        }
    }
    pieces.push(&text[start..]);
    pieces
}

fn label(text: &str) -> Option<String> {
    let text = text.trim();
    match text.strip_prefix('"') {
        Some(rest) => rest.strip_suffix('"').map(|inside| inside.replace("\"\"", "\"")),
        None => (!text.is_empty()).then(|| text.to_owned()),
    }
}

/// Reads `name: value`, where the value may hold further colons.
fn named(text: &str) -> Option<(String, String)> {
    let name = split(text, ":")[0];
    Some((label(name)?, label(text[name.len()..].strip_prefix(':')?)?))
}

fn parse(text: &str) -> Option<Request> {
    let clauses = split(text, "at");
    let mut varied = Vec::new();
    for part in split(clauses[0], "*") {
        match split(part, "vs")[..] {
            [term] => {
                for name in split(term, ":") {
                    varied.push((label(name)?, None));
                }
            }
            [first, reference] => {
                let (name, level) = named(first)?;
                varied.push((name, Some((level, label(reference)?))));
            }
            _ => return None,
        }
    }
    let at = clauses[1..].iter().map(|clause| named(clause)).collect::<Option<_>>()?;
    Some(Request { varied, at })
}

impl std::str::FromStr for Request {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        parse(text).ok_or_else(|| {
            Error(format!(
                "cannot read --contrast '{text}'; write 'COLUMN: LEVEL vs LEVEL', join two with \
                 ' * ' for an interaction, and put a label with 'vs' or 'at' in double quotes"
            ))
        })
    }
}
