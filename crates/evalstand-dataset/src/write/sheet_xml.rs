//! Small edits to the XML of a sheet, which leave every other byte in place.

use std::collections::BTreeMap;
use std::ops::Range;

use quick_xml::Reader;
use quick_xml::escape::{escape, unescape};
use quick_xml::events::{BytesStart, Event};

use super::workbook::unusual;
use crate::error::Result;
use crate::read::cell::cell_name;

/// An element, and where it and its content are.
pub(super) struct Element<'a> {
    tag: BytesStart<'a>,
    outer: Range<usize>,
    inner: Range<usize>,
}

impl Element<'_> {
    /// An attribute by its name without a prefix.
    pub fn attribute(&self, name: &str) -> Option<String> {
        let found = self.tag.attributes().flatten().find(|found| found.key.local_name().as_ref() == name)?;
        Some(unescape(&found.value).ok()?.into())
    }

    /// The element again with other content, and without the attribute `dropped`.
    fn rebuilt(&self, content: &str, dropped: &str) -> String {
        let name = self.tag.name();
        let name: &str = name.as_ref();
        let kept = self.tag.attributes().flatten().filter(|found| found.key.as_ref() != dropped);
        let kept =
            kept.map(|found| format!(" {}=\"{}\"", found.key.as_ref(), found.value.replace('"', "&quot;")));
        format!("<{name}{}>{content}</{name}>", kept.collect::<String>())
    }
}

/// The outermost elements called `name`, with any prefix.
pub(super) fn elements<'a>(xml: &'a str, name: &str) -> Result<Vec<Element<'a>>> {
    let mut reader = Reader::from_str(xml);
    let mut found = Vec::new();
    loop {
        let start = reader.buffer_position() as usize;
        let event = reader.read_event().map_err(|_| unusual())?;
        let content = reader.buffer_position() as usize;
        let (tag, content_end) = match event {
            Event::Eof => return Ok(found),
            Event::Empty(tag) if tag.local_name().as_ref() == name => (tag, content),
            Event::Start(tag) if tag.local_name().as_ref() == name => {
                let inner = reader.read_to_end(tag.name()).map_err(|_| unusual())?;
                (tag, inner.end as usize)
            }
            _ => continue,
        };
        found.push(Element {
            tag,
            outer: start..reader.buffer_position() as usize,
            inner: content..content_end,
        });
    }
}

/// Puts texts into the cells of one row, which may exist already with formatting or other cells.
pub(super) fn set_cells(xml: &str, line: usize, texts: &[(usize, String)]) -> Result<String> {
    let data = elements(xml, "sheetData")?.into_iter().next().ok_or_else(unusual)?;
    let prefix = data.tag.name().as_ref().trim_end_matches("sheetData").to_owned();
    let rows = &xml[data.inner.clone()];
    let mut number = 0;
    let next = elements(rows, "row")?.into_iter().find(|row| {
        number = row.attribute("r").and_then(|r| r.parse().ok()).unwrap_or(number + 1);
        number >= line
    });
    let (span, row) = match next {
        Some(row) if number == line => {
            let cells = merge_cells(&rows[row.inner.clone()], line, texts, &prefix)?;
            (row.outer.clone(), row.rebuilt(&cells, "spans"))
        }
        later => {
            let at = later.map_or(rows.len(), |row| row.outer.start);
            (
                at..at,
                format!("<{prefix}row r=\"{line}\">{}</{prefix}row>", merge_cells("", line, texts, &prefix)?),
            )
        }
    };
    Ok(splice(xml, data.outer.clone(), &data.rebuilt(&splice(rows, span, &row), "")))
}

fn merge_cells(row: &str, line: usize, texts: &[(usize, String)], prefix: &str) -> Result<String> {
    let mut old = BTreeMap::new();
    for cell in elements(row, "c")? {
        let following = old.last_key_value().map_or(0, |(column, _)| column + 1);
        old.insert(cell.attribute("r").and_then(|name| position(&name)).map_or(following, |at| at.0), cell);
    }
    let mut cells: BTreeMap<usize, String> =
        old.iter().map(|(column, cell)| (*column, row[cell.outer.clone()].to_owned())).collect();
    for (column, text) in texts {
        let replaced = old.get(column);
        if let Some(cell) = replaced
            && !elements(&row[cell.inner.clone()], "f")?.is_empty()
        {
            let name = cell_name(*column, line);
            return Err(super::refusal(format!("it would overwrite the formula in {name}; add it by hand")));
        }
        let style = replaced.and_then(|cell| cell.attribute("s"));
        let style = style.map(|style| format!(" s=\"{}\"", escape(style))).unwrap_or_default();
        // An inline string is text whatever it starts with, and needs no entry in the shared strings.
        let (name, text) = (cell_name(*column, line), cell_content(text));
        let cell = format!(
            "<{prefix}c r=\"{name}\"{style} t=\"inlineStr\"><{prefix}is>\
             <{prefix}t xml:space=\"preserve\">{text}</{prefix}t></{prefix}is></{prefix}c>"
        );
        cells.insert(*column, cell);
    }
    Ok(cells.into_values().collect())
}

/// Escapes for XML, and in Excel's `_xHHHH_` form what XML cannot hold or would read as that form.
fn cell_content(text: &str) -> String {
    let mut content = String::new();
    for (at, c) in text.char_indices() {
        let looks_escaped = matches!(
            text.as_bytes().get(at..at + 6),
            Some([b'_', b'x' | b'X', digits @ ..]) if digits.iter().all(u8::is_ascii_hexdigit)
        );
        if looks_escaped || matches!(c, '\0'..='\u{8}' | '\u{b}'..='\u{1f}' | '\u{fffe}' | '\u{ffff}') {
            content.push_str(&format!("_x{:04X}_", u32::from(c)));
        } else {
            content.push(c);
        }
    }
    quick_xml::escape::partial_escape(content).into()
}

/// Widens the sheet's stated extent, which some readers trust, to `width` columns and row `line`.
pub(super) fn cover(xml: &str, width: usize, line: usize) -> Result<String> {
    move_corner(xml, "dimension", |(column, last)| (column.max(width.saturating_sub(1)), last.max(line)))
}

/// Extends the tables and filters that end just above `line` to include it.
pub(super) fn grow_ranges(xml: &str, line: usize) -> Result<String> {
    let has_totals = |table: &Element| table.attribute("totalsRowCount").is_some_and(|count| count != "0");
    if elements(xml, "table")?.iter().any(has_totals) {
        return Err(super::refusal("the sheet's table ends in a row of totals; add the case by hand"));
    }
    let grown = |(column, last): (usize, usize)| (column, if last == line - 1 { line } else { last });
    move_corner(&move_corner(xml, "table", grown)?, "autoFilter", grown)
}

/// Moves the bottom right corner of the `ref` of the first element called `name`.
fn move_corner(xml: &str, name: &str, moved: impl Fn((usize, usize)) -> (usize, usize)) -> Result<String> {
    let edit = |element: &Element| {
        let range = element.attribute("ref")?;
        let (first, last) = range.split_once(':').unwrap_or((&range, &range));
        let (column, line) = moved(position(last)?);
        let tag = element.outer.start..element.inner.start;
        let new = format!("\"{first}:{}\"", cell_name(column, line));
        Some(splice(xml, tag.clone(), &xml[tag].replacen(&format!("\"{range}\""), &new, 1)))
    };
    Ok(elements(xml, name)?.first().and_then(edit).unwrap_or_else(|| xml.into()))
}

/// The column, from 0, and the row of a cell's name.
fn position(name: &str) -> Option<(usize, usize)> {
    let (letters, digits) =
        name.split_at(name.find(|c: char| !c.is_ascii_uppercase()).filter(|&at| at <= 3)?);
    let column = letters.bytes().fold(0, |column, letter| column * 26 + usize::from(letter - b'A') + 1);
    Some((column.checked_sub(1)?, digits.parse().ok()?))
}

fn splice(text: &str, span: Range<usize>, new: &str) -> String {
    [&text[..span.start], new, &text[span.end..]].concat()
}
