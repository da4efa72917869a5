//! Trees as Newick text, such as `((B,T),'CD14+ Mono');`.
//!
//! Branch lengths, names of inner nodes and `[comments]` are read and ignored.

use super::Tree;

/// The characters that end a label without quotes.
const PUNCTUATION: &str = "(),:;[]'\"";

/// Why a text is not a tree of the cell types.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NewickError {
    /// The text is not Newick.
    #[error("expected {expected} at character {at}; write the tree as ((B,T),'CD14+ Mono');")]
    Syntax {
        /// What should have come.
        expected: &'static str,
        /// Where, counting from 1.
        at: usize,
    },
    /// A leaf is no cell type.
    #[error("the leaf '{leaf}' is not a cell type; the cell types are {known}")]
    Unknown {
        /// Its label.
        leaf: String,
        /// The cell types, listed.
        known: String,
    },
    /// A cell type is a leaf twice.
    #[error("the leaf '{0}' appears twice; name each cell type once")]
    Repeated(String),
    /// Some cell types are no leaf.
    #[error("the tree lacks {0}; name each cell type once")]
    Missing(String),
}

impl Tree {
    /// Reads a tree whose leaves are exactly these cell types. An underscore outside quotes
    /// matches an underscore or, failing that, the space that Newick means by it.
    ///
    /// ```
    /// use cohortde_core::tree::Tree;
    /// let names = ["B", "CD14+ Mono", "T"];
    /// let tree = Tree::from_newick("((B:0.1, T:0.1)lymphoid, 'CD14+ Mono');", &names)?;
    /// assert_eq!(tree.to_newick(&names), "('CD14+ Mono',(B,T));");
    /// # Ok::<(), cohortde_core::tree::NewickError>(())
    /// ```
    pub fn from_newick(text: &str, names: &[impl AsRef<str>]) -> Result<Self, NewickError> {
        let names: Vec<&str> = names.iter().map(AsRef::as_ref).collect();
        let mut reader = Reader { text, rest: text };
        let mut parents = vec![0; names.len()];
        let mut seen = vec![false; names.len()];
        // The children so far of each bracket that is open.
        let mut open: Vec<Vec<usize>> = Vec::new();
        'leaves: loop {
            while reader.take('(')? {
                open.push(Vec::new());
            }
            let mut node = reader.leaf(&names)?;
            if std::mem::replace(&mut seen[node], true) {
                return Err(NewickError::Repeated(names[node].to_owned()));
            }
            reader.length()?;
            while let Some(mut children) = open.pop() {
                children.push(node);
                if reader.take(',')? {
                    open.push(children);
                    continue 'leaves;
                }
                if !reader.take(')')? {
                    return Err(reader.expected("a comma or a closing bracket"));
                }
                node = parents.len();
                children.iter().for_each(|&child| parents[child] = node);
                parents.push(0);
                reader.label()?;
                reader.length()?;
            }
            break;
        }
        reader.take(';')?;
        if !reader.skip()?.is_empty() {
            return Err(reader.expected("the end of the tree"));
        }
        if seen.contains(&false) {
            let missing = names.iter().zip(seen).filter(|(_, seen)| !seen).map(|(name, _)| *name);
            return Err(NewickError::Missing(listed(missing)));
        }
        if parents.len() == names.len() {
            return Ok(Self::single(names.len()));
        }
        parents.pop();
        Ok(Self { leaves: names.len(), parents })
    }

    /// The tree as Newick, given each cell type's name.
    pub fn to_newick(&self, names: &[impl AsRef<str>]) -> String {
        let mut texts: Vec<String> = names.iter().map(|name| quoted(name.as_ref())).collect();
        for children in &self.children()[self.leaves..] {
            let parts: Vec<_> = children.iter().map(|&c| std::mem::take(&mut texts[c])).collect();
            texts.push(format!("({})", parts.join(",")));
        }
        texts.pop().unwrap_or_default() + ";"
    }
}

/// A label as any Newick reader takes it.
fn quoted(label: &str) -> String {
    let special = |c: char| c.is_whitespace() || c == '_' || PUNCTUATION.contains(c);
    if label.is_empty() || label.contains(special) {
        format!("'{}'", label.replace('\'', "''"))
    } else {
        label.to_owned()
    }
}

fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    names.map(quoted).collect::<Vec<_>>().join(", ")
}

struct Reader<'a> {
    text: &'a str,
    rest: &'a str,
}

impl Reader<'_> {
    fn expected(&self, expected: &'static str) -> NewickError {
        let at = self.text[..self.text.len() - self.rest.len()].chars().count() + 1;
        NewickError::Syntax { expected, at }
    }

    /// Moves past spaces and comments, and returns what is left.
    fn skip(&mut self) -> Result<&str, NewickError> {
        loop {
            self.rest = self.rest.trim_start();
            let Some(comment) = self.rest.strip_prefix('[') else { return Ok(self.rest) };
            self.rest =
                comment.split_once(']').ok_or_else(|| self.expected("a comment that ends"))?.1;
        }
    }

    /// Moves past `mark` if it comes next.
    fn take(&mut self, mark: char) -> Result<bool, NewickError> {
        self.skip()?;
        Ok(self.rest.strip_prefix(mark).map(|rest| self.rest = rest).is_some())
    }

    /// The next label, and whether it is in quotes, within which a doubled quote stands for one.
    fn label(&mut self) -> Result<(String, bool), NewickError> {
        let Some(quote) = self.skip()?.chars().next().filter(|c| "'\"".contains(*c)) else {
            let end = self.rest.find(|c| PUNCTUATION.contains(c)).unwrap_or(self.rest.len());
            let (label, rest) = self.rest.split_at(end);
            self.rest = rest;
            return Ok((label.trim_end().to_owned(), false));
        };
        let mut parts = Vec::new();
        while let Some(inside) = self.rest.strip_prefix(quote) {
            let split = inside.split_once(quote);
            let (part, rest) = split.ok_or_else(|| self.expected("a quoted name that ends"))?;
            parts.push(part);
            self.rest = rest;
        }
        Ok((parts.join(&quote.to_string()), true))
    }

    /// The cell type that the next label names.
    fn leaf(&mut self, names: &[&str]) -> Result<usize, NewickError> {
        let (leaf, in_quotes) = self.label()?;
        if leaf.is_empty() && !in_quotes {
            return Err(self.expected("a cell type"));
        }
        let find = |label: &str| names.iter().position(|&name| name == label);
        let spaced = || find(&leaf.replace('_', " ")).filter(|_| !in_quotes);
        let found = find(&leaf).or_else(spaced);
        found.ok_or_else(|| NewickError::Unknown { leaf, known: listed(names.iter().copied()) })
    }

    /// Moves past a branch length, if there is one.
    fn length(&mut self) -> Result<(), NewickError> {
        if self.take(':')? && self.label()?.0.parse::<f64>().is_err() {
            return Err(self.expected("a branch length to end"));
        }
        Ok(())
    }
}
