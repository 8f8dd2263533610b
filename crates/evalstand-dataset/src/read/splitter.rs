//! [`Splitter`]: splits the lines of a CSV or TSV file into cells.
//!
//! Cells are split here because the `csv` crate accepts every input: it reads an unclosed quote as
//! one long cell, which swallows the rows after it.

use super::table::Cells;
use crate::error::{ErrorKind, Place, Result};
use crate::text::split_end;
use crate::{formula, limits};

/// How a file writes its cells.
#[derive(Clone, Copy)]
pub(crate) struct Dialect {
    pub separator: char,
    /// Whether a space follows each separator, as in `id, input`.
    pub spaced: bool,
    pub line_end: &'static str,
}

/// Takes lines and gives rows.
pub(super) struct Splitter {
    dialect: Dialect,
    place: Place,
    row: Cells,
    size: usize,
    /// The line where the unfinished quoted cell opened, and its text so far.
    open: Option<(usize, String)>,
}

impl Splitter {
    pub fn new(dialect: Dialect, place: &Place) -> Self {
        Self { dialect, place: place.clone(), row: Cells::default(), size: 0, open: None }
    }

    /// The row that `line` completes, unless it is blank.
    pub fn push(&mut self, line: &str, number: usize) -> Result<Option<Cells>> {
        let (mut rest, end) = split_end(line);
        if self.open.is_none() {
            (self.row.line, self.row.width, self.size) = (number, 0, 0);
        }
        if self.size + rest.len() > limits::ROW_BYTES {
            return Err(self.place.at(self.row.line).error(ErrorKind::RowTooLarge));
        }
        self.size += line.len();
        loop {
            if self.open.is_none() {
                if self.dialect.spaced && self.row.width > 0 {
                    rest = rest.strip_prefix(' ').unwrap_or(rest);
                }
                let padding: &[char] = if self.dialect.spaced { &[' '] } else { &[] };
                if let Some(inside) = rest.trim_start_matches(padding).strip_prefix('"') {
                    (self.open, rest) = (Some((number, String::new())), inside);
                }
            }
            let (cell, after) = match self.open.take() {
                None => match rest.split_once(self.dialect.separator) {
                    Some((cell, after)) => (cell.to_owned(), Some(after)),
                    None => (rest.to_owned(), None),
                },
                Some((opened, mut cell)) => {
                    let Some(after) = read_quoted(rest, &mut cell) else {
                        // A checkout on Windows rewrites the breaks inside cells along with the rest.
                        cell.push_str(if end == self.dialect.line_end { "\n" } else { end });
                        self.open = Some((opened, cell));
                        return Ok(None);
                    };
                    let after = after.trim_start_matches(' ');
                    let next = after.strip_prefix(self.dialect.separator);
                    if next.is_none() && !after.is_empty() {
                        return Err(self.place.at(opened).error(ErrorKind::TextAfterQuote(number)));
                    }
                    (cell, next)
                }
            };
            if !cell.trim_start().is_empty() {
                self.row.filled.push((self.row.width, formula::unguard(&cell).unwrap_or(cell)));
            }
            self.row.width += 1;
            let Some(after) = after else { break };
            rest = after;
        }
        self.row.last_line = number;
        Ok((!self.row.filled.is_empty()).then(|| std::mem::take(&mut self.row)))
    }

    pub fn finish(&mut self) -> Result<()> {
        let opened = self.open.take().map(|(line, _)| self.place.at(line));
        opened.map_or(Ok(()), |place| Err(place.error(ErrorKind::UnclosedQuote)))
    }
}

/// Adds the quoted text at the start of `rest` to `cell`, and returns what follows its closing quote.
fn read_quoted<'a>(mut rest: &'a str, cell: &mut String) -> Option<&'a str> {
    while let Some((text, after)) = rest.split_once('"') {
        cell.push_str(text);
        let Some(after) = after.strip_prefix('"') else { return Some(after) };
        cell.push('"');
        rest = after;
    }
    cell.push_str(rest);
    None
}
