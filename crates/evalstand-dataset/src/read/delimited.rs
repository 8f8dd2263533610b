//! The rows of CSV and TSV files, in the dialect that their header shows.

use std::cmp::Reverse;
use std::collections::VecDeque;

pub(crate) use super::splitter::Dialect;
use super::splitter::Splitter;
use super::table::{Candidate, Cells, HEADER_SEARCH, Header, find_header};
use crate::error::{Error, ErrorKind, Place, Result};
use crate::format::Format;
use crate::layout::Columns;
use crate::text::{Decoded, Lines, line_end, split_end};

pub(crate) struct Table {
    pub dialect: Dialect,
    pub header: Option<Header>,
    pub rows: Body,
}

impl Table {
    pub fn open(input: Decoded, format: Format, columns: &Columns, place: &Place) -> Result<Self> {
        let mut lines = Lines::new(input, place);
        let (mut head, failure) = read_head(&mut lines);
        let first = head.front().map_or("", |(_, line)| line);
        super::refuse_code_fence(first, 1, place)?;
        let line_end = line_end(first);
        let mut separators: Vec<char> =
            if format == Format::Tsv { "\t,;" } else { ",;\t|" }.chars().collect();
        if let Some(declared) = declared_separator(first) {
            separators = vec![declared];
            head.pop_front();
        }
        if let Some(names) = &columns.names {
            // One column shows no separator, and a wrong one would hide that the file has more.
            separators.truncate(if names.len() > 1 { separators.len() } else { 1 });
            let dialects =
                separators.into_iter().map(|separator| Dialect { separator, spaced: false, line_end });
            let (dialect, header) = without_header(dialects, names, &head, columns, place)?;
            let rows = Body { head, failure, lines, splitter: Splitter::new(dialect, place) };
            return Ok(Self { dialect, header: Some(header), rows });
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

fn split_head(head: &Head, dialect: Dialect, place: &Place) -> Vec<Cells> {
    let mut splitter = Splitter::new(dialect, place);
    head.iter().map_while(|(number, line)| splitter.push(line, *number).ok()).flatten().collect()
}

/// The dialect that gives the most rows a cell for each of `names`, and those as a header.
fn without_header(
    dialects: impl Iterator<Item = Dialect>,
    names: &[String],
    head: &Head,
    columns: &Columns,
    place: &Place,
) -> Result<(Dialect, Header)> {
    let fits = |row: &Cells| row.width >= names.len() && row.filled.iter().all(|(at, _)| *at < names.len());
    let fitting = |rows: &[Cells]| rows.iter().filter(|row| fits(row)).count();
    let trials = dialects.map(|dialect| (dialect, split_head(head, dialect, place)));
    let best =
        trials.min_by_key(|(_, rows)| Reverse((fitting(rows), rows.first().is_some_and(|it| it.width > 1))));
    let (dialect, rows) = best.ok_or_else(|| place.error(ErrorKind::NoCases))?;
    if let Some(row) = rows.first().filter(|row| !fits(row)) {
        return Err(place
            .at(row.line)
            .error(ErrorKind::ColumnCount { names: names.len(), cells: row.width }));
    }
    let mut later_cells = rows.iter().flat_map(|row| &row.filled).filter(|(at, _)| *at > 0).peekable();
    let spaced = later_cells.peek().is_some() && later_cells.all(|(_, cell)| cell.starts_with(' '));
    Ok((Dialect { spaced, ..dialect }, Header::given(names, rows.first(), columns, place)?))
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
        let mut rows = split_head(head, dialect, place);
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
