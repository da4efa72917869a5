//! Finding the header and the body among rows of fields.

use csv::StringRecord;

/// The rows at the top that are searched for the header, and that show the table's width.
pub const HEAD: usize = 200;

/// A row that is not blank.
#[derive(Clone, Debug)]
pub struct Row {
    /// Where it starts, from 1.
    pub line: usize,
    pub fields: StringRecord,
}

impl Row {
    /// A field without the spaces around it; empty past the end of the row.
    pub fn get(&self, at: usize) -> &str {
        let blank = |c: char| c.is_whitespace() || matches!(c, '\u{200b}' | '\u{feff}');
        let field = self.fields.get(at).unwrap_or("");
        // Quotes are still there if a space came before them.
        let quoted = field.strip_prefix(' ').and_then(|field| field.trim().strip_prefix('"'));
        quoted.and_then(|field| field.strip_suffix('"')).unwrap_or(field).trim_matches(blank)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &str> + ExactSizeIterator {
        (0..self.fields.len()).map(|at| self.get(at))
    }

    /// The number of fields up to the last that is not empty.
    pub fn extent(&self) -> usize {
        self.iter().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1)
    }

    fn filled(&self) -> usize {
        self.iter().filter(|field| !field.is_empty()).count()
    }

    fn is_comment(&self, width: usize) -> bool {
        self.get(0).starts_with('#')
            && (self.fields.len() < width || self.extent() == 1 && width > 1)
    }
}

/// What the rows were read from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Separated(u8),
    Workbook,
}

/// The body of a table, with the names of its columns.
pub struct Sheet {
    /// The position and name of each column that has a name or a value. Names may repeat.
    pub columns: Vec<(usize, String)>,
    pub rows: Vec<Row>,
    pub origin: Origin,
}

impl Sheet {
    pub fn new(mut rows: Vec<Row>, keys: &[&str], origin: Origin) -> Result<Self, String> {
        let head = &rows[..rows.len().min(HEAD)];
        let at = keyed(head, keys).unwrap_or_else(|| header_by_shape(head));
        let header =
            rows.drain(..rows.len().min(at + 1)).next_back().ok_or("the table is empty")?;
        let width = header.fields.len();
        // Files that were joined end to end repeat the header.
        let repeats = |row: &Row| (0..width).all(|at| row.get(at) == header.get(at));
        rows.retain(|row| !repeats(row) && !row.is_comment(header.extent()));
        if rows.is_empty() {
            return Err(format!("there are no rows below the header on line {}", header.line));
        }

        let mut names: Vec<&str> =
            header.iter().map(|name| as_key(name, keys).unwrap_or(name)).collect();
        let long = rows.iter().find(|row| row.extent() > width);
        match long {
            None => {}
            Some(_) if origin == Origin::Workbook => {
                names.resize(rows.iter().map(Row::extent).max().unwrap_or(width), "");
            }
            // R's write.table gives the row names no header field.
            Some(_) if rows.iter().all(|row| row.fields.len() == width + 1) => names.insert(0, ""),
            Some(row) => {
                return Err(format!(
                    "line {} has {} fields, but the header on line {} has {width}; \
                     put quotes around a value that holds the separator, or name the column",
                    row.line,
                    row.extent(),
                    header.line
                ));
            }
        }
        let column = |(at, name): (usize, &str)| match name {
            "" if rows.iter().all(|row| row.get(at).is_empty()) => None,
            "" => Some((at, format!("column {}", at + 1))),
            name => Some((at, name.to_owned())),
        };
        Ok(Self {
            columns: names.into_iter().enumerate().filter_map(column).collect(),
            rows,
            origin,
        })
    }
}

/// The key that a field names. Some programs mark the header with `#`.
fn as_key<'a>(field: &'a str, keys: &[&str]) -> Option<&'a str> {
    let unmarked = field.strip_prefix('#').map_or(field, str::trim_start);
    [field, unmarked].into_iter().find(|name| !name.is_empty() && keys.contains(name))
}

/// The median number of filled fields in the lower half, which lies below any title.
fn typical(head: &[Row]) -> usize {
    let mut filled: Vec<usize> = head[head.len() / 2..].iter().map(Row::filled).collect();
    filled.sort_unstable();
    filled.get(filled.len() / 2).copied().unwrap_or(0)
}

/// The first row that names a key and is wide enough to be the header.
pub fn keyed(head: &[Row], keys: &[&str]) -> Option<usize> {
    let typical = typical(head);
    let named = |row: &Row| row.iter().any(|field| as_key(field, keys).is_some());
    head.iter()
        .position(|row| named(row) && row.extent() + 1 >= typical && row.extent() >= typical.min(2))
}

/// The first row that is about as full as the body, whose row names need no header.
fn header_by_shape(head: &[Row]) -> usize {
    let typical = typical(head);
    let is_header = |(at, row): (usize, &Row)| match row.filled() {
        _ if row.is_comment(typical) => false,
        filled if filled >= typical => true,
        // Several columns of row names, none of which has a name.
        filled
            if filled > 1
                && row.extent() >= typical
                && row.iter().take(row.extent() - filled).all(str::is_empty) =>
        {
            true
        }
        filled if filled + 1 < typical => false,
        _ if row.get(0).is_empty() => true,
        // One word right above two columns is R's header; anything else so short is a title.
        1 => {
            head.get(at + 1).is_some_and(|next| next.line == row.line + 1)
                && row.fields.len() == 1
                && !row.get(0).contains(' ')
        }
        _ => true,
    };
    head.iter().enumerate().position(is_header).unwrap_or(0)
}
