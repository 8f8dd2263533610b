//! The rows of JSON and JSON Lines files.

use std::io::{BufRead, Cursor, Read};
use std::ops::Range;

use serde_json::value::RawValue;

use super::{Holds, Names, Record, choose_list, refuse_code_fence};
use crate::error::{Error, ErrorKind, Place, Result};
use crate::fields::describe;
use crate::json_value::{self, Fault, offset_in};
use crate::layout::{Columns, Layout, Role};
use crate::limits;
use crate::text::{Decoded, Lines, split_end, split_lines};

pub(super) fn lines(mut lines: Lines, place: Place) -> impl Iterator<Item = Result<Record>> {
    let mut parser = RowParser { place, names: Names::default() };
    std::iter::from_fn(move || {
        loop {
            let number = lines.number + 1;
            match lines.next().transpose()? {
                Ok(line) if line.trim().is_empty() => {}
                // Joining files that each have a byte-order mark leaves one at the start of a line.
                Ok(line) => {
                    return Some(parser.parse(split_end(line).0.trim_start_matches('\u{feff}'), number));
                }
                Err(error) => return Some(Err(error)),
            }
        }
    })
}

/// Gives `text` back, and says from its first lines whether it is JSON Lines and not one document.
pub(super) fn sniff(mut text: Decoded, columns: &Columns, place: &Place) -> Result<(Decoded, bool)> {
    let (mut head, mut filled) = (Vec::new(), 0);
    let mut limited = text.by_ref().take(2 * limits::ROW_BYTES as u64);
    while filled < 2 {
        let start = head.len();
        if limited.read_until(b'\n', &mut head).map_err(|error| place.error(error))? == 0 {
            break;
        }
        filled += usize::from(!head[start..].trim_ascii().is_empty());
    }
    let valid = head.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let mut lines = split_lines(valid)
        .map(|line| line.trim().trim_start_matches('\u{feff}'))
        .filter(|line| !line.is_empty());
    let is_lines = match (lines.next().unwrap_or_default(), lines.next()) {
        (first, Some(second)) => {
            second.starts_with('{') && json_value::split_object::<&RawValue>(first).is_ok()
        }
        (only, None) => is_row(only, columns, place),
    };
    drop(lines);
    Ok((Box::new(Cursor::new(head).chain(text)), is_lines))
}

/// Whether an object that is the whole of a file is a case, and not the holder of a list of them.
fn is_row(text: &str, columns: &Columns, place: &Place) -> bool {
    let has_input = |object: &str, but: &[&str]| {
        let entries = json_value::split_object::<&RawValue>(object).unwrap_or_default();
        let keys: Vec<&str> =
            entries.iter().map(|(key, _)| &**key).filter(|key| !but.contains(key)).collect();
        !keys.contains(&"cases")
            && Layout::resolve_partial(&keys, columns)
                .is_ok_and(|it| it.has(&Role::Input) || !but.is_empty() && it.has(&Role::Expected))
    };
    let first_item = || List::find(text, place).ok()??.items.first().cloned();
    // Alone beside a list of cases, these are what all of them share.
    let shared = ["prompt", "instruction"];
    has_input(text, &[])
        && (has_input(text, &shared) || !first_item().is_some_and(|item| has_input(&text[item], &[])))
}

/// The rows, and the keys that were left out.
pub(super) fn document(
    text: String,
    place: Place,
) -> Result<(impl Iterator<Item = Result<Record>>, Vec<String>)> {
    refuse_code_fence(&text, 1, &place)?;
    let (items, left_out) = List::find(&text, &place)?.map(|it| (it.items, it.left_out)).unwrap_or_default();
    let mut parser = RowParser { place, names: Names::default() };
    let (mut line, mut counted) = (1, 0);
    let records = items.into_iter().map(move |item| {
        line += text[counted..item.start].matches('\n').count();
        counted = item.start;
        if item.len() > limits::ROW_BYTES {
            return Err(parser.place.at(line).error(ErrorKind::RowTooLarge));
        }
        parser.parse(&text[item], line)
    });
    Ok((records, left_out))
}

/// Where the list of cases and each of its items are in a JSON document.
pub(crate) struct List {
    pub span: Range<usize>,
    pub items: Vec<Range<usize>>,
    left_out: Vec<String>,
}

impl List {
    /// None for a blank document.
    pub fn find(text: &str, place: &Place) -> Result<Option<Self>> {
        let at_line = |fault: Fault| place.at(fault.line).error(fault.kind);
        let (list, left_out) = match text.trim_start().chars().next() {
            None => return Ok(None),
            Some('{') => {
                let entries = json_value::split_object::<&RawValue>(text).map_err(at_line)?;
                json_value::repeated_key(&entries).map_err(|kind| place.error(kind))?;
                let keys: Vec<_> = entries.iter().map(|(key, value)| (&**key, holds(value.get()))).collect();
                let (at, left_out) = choose_list(&keys).map_err(|kind| place.error(kind))?;
                (entries[at].1.get(), left_out)
            }
            Some(_) => (text, Vec::new()),
        };
        let items: Vec<&RawValue> = serde_json::from_str(list).map_err(|error| match error.is_data() {
            true => place.error(ErrorKind::NoList),
            false => at_line(error.into()),
        })?;
        let span = |part: &str| offset_in(text, part)..offset_in(text, part) + part.len();
        Ok(Some(Self {
            span: span(list.trim()),
            items: items.iter().map(|item| span(item.get())).collect(),
            left_out,
        }))
    }
}

fn holds(value: &str) -> Holds {
    match value.strip_prefix('[').and_then(|items| items.trim_start().chars().next()) {
        Some('{') => Holds::Objects,
        Some(']') => Holds::EmptyList,
        Some(_) => Holds::OtherList,
        None => Holds::Other,
    }
}

struct RowParser {
    place: Place,
    /// The keys of the row before, which the next one nearly always shares.
    names: Names,
}

impl RowParser {
    fn parse(&mut self, text: &str, line: usize) -> Result<Record> {
        let located =
            |fault: Fault| -> Error { self.place.at(line + fault.line.saturating_sub(1)).error(fault.kind) };
        if !text.trim_start().starts_with('{') {
            refuse_code_fence(text, line, &self.place)?;
            let found = match text.trim_start().starts_with('[') {
                true => "a list (a file that is one list must end in .json)",
                false => describe(&json_value::parse(text).map_err(located)?),
            };
            return Err(self.place.at(line).error(ErrorKind::NotAnObject(found)));
        }
        let entries = json_value::parse_object(text).map_err(located)?;
        if !self.names.iter().eq(entries.iter().map(|(key, _)| key)) {
            json_value::repeated_key(&entries).map_err(|kind| self.place.at(line).error(kind))?;
            self.names = entries.iter().map(|(key, _)| key.to_string()).collect();
        }
        let values = entries.into_iter().map(|(_, value)| value).collect();
        Ok(Record { line, names: self.names.clone(), values })
    }
}
