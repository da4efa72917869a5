//! Model formulas in R's notation: `+`, `:`, `*`, parentheses, and one `(1|donor)`.

use super::Error;

/// The most terms that a formula may expand to.
const MAX_TERMS: usize = 500;
/// The deepest nesting of parentheses.
const MAX_DEPTH: usize = 20;

/// The variables of a main effect or an interaction, in order of appearance.
type Term = Vec<String>;

/// A model with an intercept.
///
/// ```
/// let formula: cohortde_core::design::Formula = "~ group * time + (1|donor)".parse()?;
/// assert_eq!(formula.terms, [vec!["group"], vec!["time"], vec!["group", "time"]]);
/// assert_eq!(formula.donor.as_deref(), Some("donor"));
/// # Ok::<(), cohortde_core::design::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Formula {
    /// The fixed terms: main effects as written, then interactions by order.
    pub terms: Vec<Term>,
    /// The grouping of the random intercept.
    pub donor: Option<String>,
}

impl Formula {
    /// The distinct variables of the fixed terms.
    pub fn variables(&self) -> Vec<String> {
        self.terms.iter().fold(Vec::new(), |all, term| crossed(&all, term))
    }
}

impl std::str::FromStr for Formula {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let rest = text.trim_start();
        let mut parser = Parser { rest: rest.strip_prefix('~').unwrap_or(rest), donor: None };
        let parsed = parser.sum(0).and_then(|terms| match parser.rest.trim() {
            "" if terms.is_empty() => Err("there is no variable to test".to_owned()),
            "" => Ok(terms),
            _ => Err(parser.unexpected()),
        });
        let mut terms = parsed.map_err(|problem| Error(format!("--design '{text}': {problem}")))?;
        terms.sort_by_key(Vec::len);
        Ok(Self { terms, donor: parser.donor })
    }
}

struct Parser<'a> {
    rest: &'a str,
    donor: Option<String>,
}

impl Parser<'_> {
    fn take(&mut self, symbol: char) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    fn sum(&mut self, depth: usize) -> Result<Vec<Term>, String> {
        let mut terms = self.product(depth)?;
        while self.take('+') {
            terms = union(terms, self.product(depth)?)?;
        }
        Ok(terms)
    }

    fn product(&mut self, depth: usize) -> Result<Vec<Term>, String> {
        let mut terms = self.interaction(depth)?;
        while self.take('*') {
            let right = self.interaction(depth)?;
            let both = interactions(&terms, &right)?;
            terms = union(union(terms, right)?, both)?;
        }
        Ok(terms)
    }

    fn interaction(&mut self, depth: usize) -> Result<Vec<Term>, String> {
        let mut terms = self.atom(depth)?;
        while self.take(':') {
            terms = interactions(&terms, &self.atom(depth)?)?;
        }
        Ok(terms)
    }

    fn atom(&mut self, depth: usize) -> Result<Vec<Term>, String> {
        if self.take('(') {
            let inside = self.rest.split(['(', ')']).next().unwrap_or_default();
            let is_random = inside.split('`').step_by(2).any(|bare| bare.contains('|'));
            let terms = match depth {
                MAX_DEPTH.. => return Err("too many nested parentheses".to_owned()),
                _ if is_random => self.random(inside).map(|()| Vec::new())?,
                _ => self.sum(depth + 1)?,
            };
            return if self.take(')') { Ok(terms) } else { Err(self.unexpected()) };
        }
        let quoted = self.rest.starts_with('`');
        match self.name()?.as_str() {
            "1" if !quoted => Ok(Vec::new()),
            "0" if !quoted => Err(NO_INTERCEPT.to_owned()),
            name if self.take('(') => Err(format!(
                "functions such as {name}() are not evaluated; add a column with the values, or \
                 use --categorical for a factor"
            )),
            name => Ok(vec![vec![name.to_owned()]]),
        }
    }

    fn name(&mut self) -> Result<String, String> {
        let (name, rest) = if self.take('`') {
            self.rest.split_once('`').ok_or("a backquote is not closed")?
        } else {
            let ends = |c: char| !(c.is_alphanumeric() || c == '_' || c == '.');
            self.rest.split_at(self.rest.find(ends).unwrap_or(self.rest.len()))
        };
        if name.is_empty() {
            return Err(self.unexpected());
        }
        self.rest = rest;
        Ok(name.to_owned())
    }

    /// Reads the inside of `(effects | grouping)`.
    fn random(&mut self, inside: &str) -> Result<(), String> {
        let (effects, grouping) = inside.split_once('|').unwrap_or_default();
        let (effects, grouping) = (effects.trim(), grouping.trim_start_matches('|').trim());
        let mut within = Parser { rest: grouping, donor: None };
        let name = within.name().ok().filter(|_| within.rest.is_empty());
        if effects == "1" && self.donor.is_none() && name.is_some() {
            self.donor = name;
            self.rest = &self.rest[inside.len()..];
            return Ok(());
        }
        let grouping = grouping.replace('/', " + ");
        let fixed = match effects {
            "1" => grouping,
            _ => format!("({}) * ({grouping})", effects.trim_start_matches(['0', '1', '+', ' '])),
        };
        Err(format!(
            "the random term ({inside}) is not supported, only one (1|donor); as a fixed effect it \
             is '{fixed}'"
        ))
    }

    fn unexpected(&self) -> String {
        match self.rest.trim() {
            "" => "it ends too early".to_owned(),
            rest if rest.replace(' ', "").starts_with("-1") => NO_INTERCEPT.to_owned(),
            rest => format!(
                "cannot read '{rest}'; join columns with +, : or *, and put a name with spaces or \
                 symbols in `backquotes`"
            ),
        }
    }
}

const NO_INTERCEPT: &str = "the model always has an intercept; leave out '0 +' or '- 1' and compare levels with --contrast";

/// The variables of both terms, each once.
fn crossed(left: &[String], right: &[String]) -> Term {
    left.iter().chain(right.iter().filter(|name| !left.contains(name))).cloned().collect()
}

fn interactions(left: &[Term], right: &[Term]) -> Result<Vec<Term>, String> {
    if left.is_empty() || right.is_empty() {
        return Err("only columns can be part of an interaction".to_owned());
    }
    union(Vec::new(), left.iter().flat_map(|a| right.iter().map(|b| crossed(a, b))))
}

fn union(mut terms: Vec<Term>, more: impl IntoIterator<Item = Term>) -> Result<Vec<Term>, String> {
    for term in more {
        let same =
            |known: &Term| known.len() == term.len() && term.iter().all(|v| known.contains(v));
        if !terms.iter().any(same) {
            terms.push(term);
        }
        if terms.len() > MAX_TERMS {
            return Err(format!("it expands to more than {MAX_TERMS} terms"));
        }
    }
    Ok(terms)
}
