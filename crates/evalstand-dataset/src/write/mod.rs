//! Adds cases to a file: edit its content as little as possible, load the result, then replace it.

mod atomic;
mod delimited;
mod json;
mod row;
mod shape;
mod sheet_xml;
mod taken;
mod workbook;
mod yaml;

use std::collections::HashSet;
use std::io::Cursor;
use std::sync::Arc;

use atomic::LockedFile;
use evalstand_core::Case;
use evalstand_core::value::{self, Value};
use row::NewRow;
pub(crate) use shape::Shape;
pub(crate) use taken::Known;
use taken::Taken;

use crate::error::{Error, ErrorKind, Result};
use crate::format::Format;
use crate::layout::Columns;
use crate::mapper::Mapper;
use crate::read::Rows;
use crate::source::Source;
use crate::text;

const DISTURBED: &str = "this file is laid out in a way that a new row would disturb; add the case by hand";

/// Adds all of `cases` or none, and returns the id of each that was not skipped.
pub(crate) fn add(
    source: &Source,
    columns: &Columns,
    cases: Vec<Case>,
    known: Known,
) -> Result<Vec<Option<String>>> {
    let format = source.format()?;
    if source.is_gzip() || format == Format::Parquet {
        return Err(only_read());
    }
    let cases = cases.into_iter().map(row::tidy).collect::<Result<Vec<_>>>()?;
    let file = LockedFile::open(&source.file).map_err(ErrorKind::Write)?;
    let before: Arc<[u8]> = match file.read().map_err(ErrorKind::Read)? {
        empty if empty.is_empty() && format == Format::Xlsx => workbook::blank(source)?.into(),
        bytes => bytes.into(),
    };
    let reader = |bytes: &Arc<[u8]>| {
        Mapper::new(Rows::new(source, format, Box::new(Cursor::new(bytes.clone())), columns)?, columns)
    };

    let mut existing = reader(&before)?;
    let (mut taken, mut shape, mut count) = (Taken::default(), Shape::default(), 0);
    while let Some((old, line)) = existing.next()? {
        shape.note(&old, &existing);
        taken.add(old, line);
        count += 1;
    }
    existing.require_columns()?;

    let (format, unit) = (existing.rows.format(), existing.rows.place().unit());
    let unreadable = |error: Error| refusal(format!("the result would not load ({})", error.kind()));
    let mut names: HashSet<String> = existing.spellings.values().cloned().collect();
    let (mut after, mut waiting, mut added, mut ids) = (before.clone(), Vec::new(), Vec::new(), Vec::new());
    for mut case in cases {
        let id = taken.claim(&case, count + added.len(), known, unit)?;
        ids.push(id.clone());
        let Some(id) = id else { continue };
        case.id = id;
        shape.check(&case, &existing, columns)?;
        let row = NewRow::plan(&mut case, count + added.len(), &existing, columns, format)?;
        if let Some(name) =
            columns.names.as_ref().and_then(|names| row.fields.keys().find(|it| !names.contains(it)))
        {
            return Err(refusal(format!(
                "the file has no header, and `columns` has no `{name}`; leave that part out"
            )));
        }
        added.push(case);
        if row.fields.keys().all(|name| names.contains(name)) {
            waiting.push(row);
            continue;
        }
        // A new column changes how the rows after it are planned.
        names.extend(row.fields.keys().cloned());
        for rows in [std::mem::take(&mut waiting), vec![row]] {
            after = append(after, &rows, source, format, columns)?;
        }
        existing = reader(&after).map_err(unreadable)?;
        while existing.next().map_err(unreadable)?.is_some() {}
    }
    if added.is_empty() {
        return Ok(ids);
    }
    let after = append(after, &waiting, source, format, columns)?;
    let reread = reader(&after).map_err(unreadable)?;
    if let Some(difference) = difference(reader(&before)?, reread, &added, format).map_err(unreadable)? {
        return Err(refusal(difference));
    }
    file.replace(&after).map_err(ErrorKind::Write)?;
    Ok(ids)
}

fn append(
    before: Arc<[u8]>,
    rows: &[NewRow],
    source: &Source,
    format: Format,
    columns: &Columns,
) -> Result<Arc<[u8]>> {
    if rows.is_empty() {
        return Ok(before);
    }
    let (place, encoding) = (source.place(), source.encoding()?);
    let text = || text::whole(text::decoded(Cursor::new(before.clone()), encoding), &place);
    let edited = match format {
        Format::JsonLines => rows.iter().fold(text()?, json::append_line),
        Format::Json => rows.iter().try_fold(text()?, |text, row| json::append_item(text, row, &place))?,
        Format::Yaml => rows.iter().try_fold(text()?, |text, row| yaml::append(text, row, &place))?,
        Format::Csv | Format::Tsv => delimited::append(&text()?, rows, format, columns, &place)?,
        Format::Xlsx => {
            return rows
                .iter()
                .try_fold(before, |book, row| Ok(workbook::append(&book, row, source, columns)?.into()));
        }
        Format::Parquet => return Err(only_read()),
    };
    Ok(text::encode_like(&before, encoding, &edited).into())
}

/// How `after` differs from the cases of `before` followed by `added`.
fn difference(
    mut before: Mapper,
    mut after: Mapper,
    added: &[Case],
    format: Format,
) -> Result<Option<String>> {
    while let Some((old, _)) = before.next()? {
        if after.next()?.is_none_or(|(kept, _)| kept != old) {
            return Ok(Some(DISTURBED.into()));
        }
    }
    for case in added {
        let Some((loaded, _)) = after.next()? else { return Ok(Some(DISTURBED.into())) };
        if let Some(change) = change(case, &loaded, format) {
            return Ok(Some(change));
        }
    }
    Ok(after.next()?.map(|_| DISTURBED.into()))
}

/// How `case` came back other than it was given.
fn change(case: &Case, loaded: &Case, format: Format) -> Option<String> {
    if loaded.metadata.keys().any(|key| !case.metadata.contains_key(key)) {
        return Some(DISTURBED.into());
    }
    let (given_id, loaded_id) = (case.id.as_str().into(), loaded.id.as_str().into());
    let fields = [
        ("id", &given_id, &loaded_id),
        ("input", &case.input, &loaded.input),
        ("expected", &case.expected, &loaded.expected),
    ];
    let metadata = case
        .metadata
        .iter()
        .map(|(key, given)| (key.as_str(), given, loaded.metadata.get(key).unwrap_or(&Value::Null)));
    // A table has only text, so there a number or a truth value comes back as its text.
    let same = |given: &Value, loaded: &Value| {
        given == loaded || format.is_table() && loaded.as_str() == Some(&value::display(given))
    };
    let changed = fields.into_iter().chain(metadata).find(|(_, given, loaded)| !same(given, loaded));
    changed.map(|(name, ..)| {
        format!("this file cannot hold its `{name}` exactly; change the value, or use a .jsonl file")
    })
}

fn refusal(reason: impl Into<String>) -> Error {
    ErrorKind::CannotAdd(reason.into()).into()
}

fn only_read() -> Error {
    refusal("Parquet and .gz files are only read; keep new cases in a .jsonl or .csv file")
}

/// Ends the last line of `text`, if it has one that is open.
fn end_line(text: &mut String, line_end: &str) {
    if !text.is_empty() && !text.ends_with(['\n', '\r']) {
        text.push_str(line_end);
    }
}

/// Where the line that holds `offset` starts.
fn line_start(text: &str, offset: usize) -> usize {
    text[..offset].rfind(['\n', '\r']).map_or(0, |end| end + 1)
}

/// The spaces and tabs that `line` starts with.
fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}
