//! The rows of CSV and TSV files.
//!
//! Cells are split here because the `csv` crate accepts every input: it reads an unclosed quote as
//! one long cell, which swallows the rows after it.

use std::cmp::Reverse;
use std::collections::VecDeque;

use super::table::{Candidate, Cells, HEADER_SEARCH, Header, find_header};
use crate::error::{Error, ErrorKind, Place, Result};
use crate::layout::Columns;
use crate::source::Format;
use crate::text::{Input, Lines, line_end, split_end};
use crate::{formula, limits};

/// How a file writes its cells.
#[derive(Clone, Copy)]
pub(crate) struct Dialect {
    pub separator: char,
    /// Whether a space follows each separator, as in `id, input`.
    pub spaced: bool,
    pub line_end: &'static str,
}

pub(crate) struct Table {
    pub dialect: Dialect,
    pub header: Option<Header>,
    pub rows: Body,
}

impl Table {
    pub fn open(input: Input, format: Format, columns: &Columns, place: &Place) -> Result<Self> {
        let mut lines = Lines::new(input, place)?;
        let (mut head, failure) = read_head(&mut lines);
        let first = head.front().map_or("", |(_, line)| line);
        super::refuse_code_fence(first, 1, place)?;
        let line_end = line_end(first);
        let mut separators = if format == Format::Tsv { "\t,;" } else { ",;\t|" }.chars().collect();
        if let Some(declared) = declared_separator(first) {
            separators = vec![declared];
            head.pop_front();
        }
        let dialects = separators
            .into_iter()
            .flat_map(|separator| [false, true].map(|spaced| Dialect { separator, spaced, line_end }));
        let trials = dialects.map(|dialect| Trial::new(dialect, &head, columns, place));
        let Some(trial) = trials.min_by_key(Trial::rank) else { return Err(place.error(ErrorKind::NoCases)) };

        let splitter = Splitter::new(trial.dialect, place);
        let mut rows = Body { head, failure, lines, splitter };
        let row = rows.nth(trial.header.map_or(0, |(candidate, _)| candidate.index)).transpose()?;
        let header = row.map(|row| Header::new(&row, place)).transpose()?;
        Ok(Self { dialect: trial.dialect, header, rows })
    }
}

type Head = VecDeque<(usize, String)>;

/// The first lines, and the error that cut them short, which waits until its line is reached.
fn read_head(lines: &mut Lines) -> (Head, Option<Error>) {
    const ENOUGH_BYTES: usize = 1 << 20;
    let (mut head, mut size) = (Head::new(), 0);
    while head.len() < HEADER_SEARCH && size < ENOUGH_BYTES {
        let number = lines.number + 1;
        match lines.next() {
            Ok(Some(line)) => {
                size += line.len();
                head.push_back((number, line.into()));
            }
            Ok(None) => break,
            Err(error) => return (head, Some(error)),
        }
    }
    (head, None)
}

/// The separator in Excel's first line, `sep=;`.
fn declared_separator(line: &str) -> Option<char> {
    let declared: char = split_end(line).0.trim_matches('"').strip_prefix("sep=")?.parse().ok()?;
    declared.is_ascii().then_some(declared)
}

/// The header that one dialect finds in the first lines.
struct Trial {
    dialect: Dialect,
    header: Option<(Candidate, Cells)>,
    /// Whether the header's line has a space after every separator exactly when the dialect says so.
    spacing_fits: bool,
}

impl Trial {
    fn new(dialect: Dialect, head: &Head, columns: &Columns, place: &Place) -> Self {
        let mut splitter = Splitter::new(dialect, place);
        let rows = head.iter().map_while(|(number, line)| splitter.push(line, *number).ok()).flatten();
        let mut rows: Vec<Cells> = rows.collect();
        let header = find_header(rows.iter(), columns).map(|found| (found, rows.swap_remove(found.index)));
        let line =
            head.iter().find(|(number, _)| header.as_ref().is_some_and(|(_, row)| row.line == *number));
        let is_spaced = line.is_some_and(|(_, line)| {
            let mut later_cells = line.split(dialect.separator).skip(1).peekable();
            later_cells.peek().is_some() && later_cells.all(|cell| cell.starts_with(' '))
        });
        Self { dialect, header, spacing_fits: is_spaced == dialect.spaced }
    }

    /// Lower is better. Only the header counts, since cells may hold any separator.
    fn rank(&self) -> impl Ord + use<> {
        let header = self.header.as_ref().map(|(found, row)| {
            let is_known = found.recognised > 0;
            (
                is_known,
                row.filled.len() > 1,
                Reverse(row.line),
                found.recognised,
                self.spacing_fits,
                row.filled.len(),
            )
        });
        Reverse(header)
    }
}

/// The rows that have a value.
pub(crate) struct Body {
    head: Head,
    failure: Option<Error>,
    lines: Lines,
    splitter: Splitter,
}

impl Body {
    fn advance(&mut self) -> Result<Option<Cells>> {
        loop {
            let number = self.lines.number + 1;
            let row = if let Some((number, line)) = self.head.pop_front() {
                self.splitter.push(&line, number)?
            } else if let Some(failure) = self.failure.take() {
                return Err(failure);
            } else if let Some(line) = self.lines.next()? {
                self.splitter.push(line, number)?
            } else {
                return self.splitter.finish().map(|()| None);
            };
            if row.is_some() {
                return Ok(row);
            }
        }
    }
}

impl Iterator for Body {
    type Item = Result<Cells>;

    fn next(&mut self) -> Option<Self::Item> {
        self.advance().transpose()
    }
}

/// Takes lines and gives rows.
struct Splitter {
    dialect: Dialect,
    place: Place,
    row: Cells,
    size: usize,
    /// The line where the unfinished quoted cell opened, and its text so far.
    open: Option<(usize, String)>,
}

impl Splitter {
    fn new(dialect: Dialect, place: &Place) -> Self {
        Self { dialect, place: place.clone(), row: Cells::default(), size: 0, open: None }
    }

    /// The row that `line` completes, unless it is blank.
    fn push(&mut self, line: &str, number: usize) -> Result<Option<Cells>> {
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

    fn finish(&mut self) -> Result<()> {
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
