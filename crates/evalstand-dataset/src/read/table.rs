//! What CSV files and sheets share: finding the header, and putting cells under its names.

use std::collections::HashSet;

use evalstand_core::value::Value;

use super::{Names, Record};
use crate::error::{ErrorKind, Place, Result};
use crate::layout::Columns;

/// How many rows at the top are searched for the header.
pub(crate) const HEADER_SEARCH: usize = 50;

/// A row of a table. Only cells with a value are kept, so a far-off cell costs nothing.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cells {
    pub line: usize,
    /// Later than `line` where a cell holds line breaks.
    pub last_line: usize,
    /// The number of cells, empty ones included.
    pub width: usize,
    /// Each cell's column, from 0, and text.
    pub filled: Vec<(usize, String)>,
}

/// The row that most likely names the columns.
#[derive(Clone, Copy)]
pub(crate) struct Candidate {
    pub index: usize,
    /// How many of its cells are usual column names.
    pub recognised: usize,
}

/// Finds the header among the first rows that have a value.
///
/// Rows above it are passed over, so they must look like a title and not like cases: each is narrower
/// than the header, or a blank row sets them apart from a header that is beyond doubt.
pub(crate) fn find_header<'a>(rows: impl Iterator<Item = &'a Cells>, columns: &Columns) -> Option<Candidate> {
    let mut best: Option<(u8, Candidate)> = None;
    let (mut widest_above, mut line_above) = (0, 0);
    for (index, row) in rows.take(HEADER_SEARCH).enumerate() {
        let recognised = row.filled.iter().filter(|(_, cell)| columns.recognises(cell)).count();
        let set_apart =
            row.line > line_above + 1 && (recognised >= 2 || recognised == 1 && widest_above == 1);
        let rank = match recognised {
            0 => u8::from(row.filled.len() >= 2),
            1 => 2,
            _ => 3,
        };
        if (row.filled.len() > widest_above || set_apart) && best.is_none_or(|(best, _)| rank > best) {
            best = Some((rank, Candidate { index, recognised }));
        }
        (widest_above, line_above) = (widest_above.max(row.filled.len()), row.last_line);
    }
    best.map(|(_, candidate)| candidate)
}

/// The names of a table's columns, and where they are.
#[derive(Clone)]
pub(crate) struct Header {
    pub names: Names,
    /// 0 where the user gave the names.
    pub line: usize,
    pub last_line: usize,
    /// The number of cells, with the empty ones after the last name.
    pub width: usize,
}

impl Header {
    /// Columns with no name before the last named one, such as a DataFrame's index, get their number.
    pub fn new(row: &Cells, place: &Place) -> Result<Self> {
        let mut names = Vec::new();
        for (column, name) in &row.filled {
            names.extend((names.len()..*column).map(|unnamed| format!("column_{}", unnamed + 1)));
            names.push(name.trim().to_owned());
        }
        if names.iter().any(|name| name.contains('\0')) {
            return Err(place.at(row.line).error(ErrorKind::NotText));
        }
        let mut seen = HashSet::new();
        if let Some(name) = names.iter().find(|name| !seen.insert(*name)) {
            return Err(place.at(row.line).error(ErrorKind::DuplicateColumn(name.clone())));
        }
        Ok(Self { names: names.into(), line: row.line, last_line: row.last_line, width: row.width })
    }

    /// The `names` that the user gave to a table whose first row is `first`.
    pub fn given(names: &[String], first: Option<&Cells>, columns: &Columns, place: &Place) -> Result<Self> {
        let is_name =
            |(column, cell): &(usize, String)| names.get(*column) == Some(cell) || columns.recognises(cell);
        if let Some(row) =
            first.filter(|row| row.filled.len() == names.len() && row.filled.iter().all(is_name))
        {
            return Err(place.at(row.line).error(ErrorKind::HasHeader));
        }
        let filled = names.iter().cloned().enumerate().filter(|(_, name)| !name.trim().is_empty()).collect();
        Self::new(&Cells { width: names.len(), filled, ..Cells::default() }, place)
    }

    fn record(&self, row: Cells) -> Result<Record, ErrorKind> {
        let is_name = |(column, cell): &(usize, String)| self.names.get(*column) == Some(cell);
        if row.filled.len() > 1 && row.filled.len() == self.names.len() && row.filled.iter().all(is_name) {
            return Err(ErrorKind::RepeatedHeader);
        }
        let columns = self.names.len();
        let mut values = Vec::with_capacity(row.width.min(columns));
        for (column, cell) in row.filled {
            if column >= columns {
                return Err(ErrorKind::ExtraCell { cell: column + 1, columns });
            }
            values.resize(column, Value::Null);
            values.push(cell.into());
        }
        Ok(Record { line: row.line, names: self.names.clone(), values })
    }
}

/// The rows below `header` as records. A table with no header has no rows.
pub(super) fn records<R: Iterator<Item = Result<Cells>>>(
    header: Option<Header>,
    rows: R,
    place: &Place,
) -> impl Iterator<Item = Result<Record>> + use<R> {
    let place = place.clone();
    rows.map_while(move |row| {
        let header = header.as_ref()?;
        Some(row.and_then(|row| {
            let line = row.line;
            header.record(row).map_err(|kind| place.at(line).error(kind))
        }))
    })
}
