//! Appends rows to CSV and TSV text.

use std::collections::HashMap;
use std::io::Cursor;

use super::end_line;
use super::row::NewRow;
use crate::error::{Place, Result};
use crate::format::Format;
use crate::formula;
use crate::layout::Columns;
use crate::read::delimited::{Dialect, Table};
use crate::text::{split_end, split_lines};

/// Only a row that comes alone may bring new columns.
pub(super) fn append(
    text: &str,
    added: &[NewRow],
    format: Format,
    columns: &Columns,
    place: &Place,
) -> Result<String> {
    let Table { dialect, header, rows } =
        Table::open(Box::new(Cursor::new(text.to_owned())), format, columns, place)?;
    let new = added[0].cells(header.as_ref());
    let separator = format!("{}{}", dialect.separator, if dialect.spaced { " " } else { "" });
    let names: Vec<String> = new.names.iter().map(|(_, name)| cell(name, dialect)).collect();

    // New columns lengthen every row, since many programs refuse rows of different lengths.
    let mut suffixes = HashMap::new();
    if let Some(header) = header.as_ref().filter(|_| !names.is_empty()) {
        suffixes.insert(header.last_line, format!("{separator}{}", names.join(&separator)));
        for old in rows {
            let old = old?;
            suffixes.insert(old.last_line, separator.repeat(new.width.saturating_sub(old.width)));
        }
    }
    let mut edited = String::with_capacity(text.len());
    for (line, number) in split_lines(text).zip(1..) {
        let (content, end) = split_end(line);
        edited.extend([content, suffixes.get(&number).map_or("", String::as_str), end]);
    }
    end_line(&mut edited, dialect.line_end);
    if header.is_none() {
        edited.extend([&names.join(&separator), dialect.line_end]);
    }
    for new in added.iter().map(|row| row.cells(header.as_ref())) {
        let mut cells = vec![String::new(); new.width];
        for (column, text) in &new.cells {
            cells[*column] = cell(text, dialect);
        }
        edited.extend([&cells.join(&separator), dialect.line_end]);
    }
    Ok(edited)
}

fn cell(text: &str, dialect: Dialect) -> String {
    let text = formula::guard(text);
    // A spreadsheet may split at another separator than the file's, which would start a cell mid-text.
    let needs_quotes =
        text.contains([dialect.separator, ',', ';', '\t', '"', '\n', '\r']) || text.trim() != text;
    if needs_quotes { format!("\"{}\"", text.replace('"', "\"\"")) } else { text.into() }
}
