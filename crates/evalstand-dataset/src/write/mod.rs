//! Adds a case to a file: edit its content as little as possible, load the result, then replace it.

mod atomic;
mod delimited;
mod json;
mod row;
mod sheet_xml;
mod workbook;
mod yaml;

use std::io::Cursor;
use std::sync::Arc;

use atomic::LockedFile;
use evalstand_core::Case;
use evalstand_core::value::{self, Value};
use foldhash::{HashMap, HashMapExt};
use row::NewRow;

use crate::error::{Error, ErrorKind, Result};
use crate::format::Format;
use crate::layout::Columns;
use crate::mapper::Mapper;
use crate::read::Rows;
use crate::source::Source;
use crate::text;

pub(crate) fn add(source: &Source, columns: &Columns, case: Case) -> Result<String> {
    let format = source.format()?;
    if source.is_gzip() || format == Format::Parquet {
        return Err(only_read());
    }
    let mut case = row::tidy(case)?;
    let file = LockedFile::open(&source.file).map_err(ErrorKind::Write)?;
    let before: Arc<[u8]> = match file.read().map_err(ErrorKind::Read)? {
        empty if empty.is_empty() && format == Format::Xlsx => workbook::blank(source)?.into(),
        bytes => bytes.into(),
    };
    let reader = |bytes: &Arc<[u8]>| {
        Mapper::new(Rows::new(source, format, Box::new(Cursor::new(bytes.clone())), columns)?, columns)
    };

    let mut existing = reader(&before)?;
    let (mut lines, mut count) = (HashMap::new(), 0);
    while let Some((old, line)) = existing.next()? {
        lines.entry(old.id).or_insert(line);
        count += 1;
    }
    existing.require_columns()?;
    if case.id.is_empty() {
        case.id = (count..).map(Case::numbered_id).find(|id| !lines.contains_key(id)).unwrap_or_default();
    } else if let Some(&first) = lines.get(&case.id) {
        let unit = existing.rows.place().unit();
        return Err(ErrorKind::DuplicateId { id: case.id, unit, first }.into());
    }

    let format = existing.rows.format();
    let row = NewRow::plan(&mut case, count, &existing, columns, format)?;
    if let Some(name) =
        columns.names.as_ref().and_then(|names| row.fields.keys().find(|it| !names.contains(it)))
    {
        return Err(refusal(format!(
            "the file has no header, and `columns` has no `{name}`; leave that part out"
        )));
    }
    let after: Arc<[u8]> = append(&before, &row, source, format, columns)?.into();
    let unreadable = |error: Error| refusal(format!("the result would not load ({})", error.kind()));
    let reread = reader(&after).map_err(unreadable)?;
    if let Some(difference) = difference(reader(&before)?, reread, &case, format).map_err(unreadable)? {
        return Err(refusal(difference));
    }
    file.replace(&after).map_err(ErrorKind::Write)?;
    Ok(case.id)
}

fn append(
    before: &Arc<[u8]>,
    row: &NewRow,
    source: &Source,
    format: Format,
    columns: &Columns,
) -> Result<Vec<u8>> {
    let (place, encoding) = (source.place(), source.encoding()?);
    let text = || text::whole(text::decoded(Cursor::new(before.clone()), encoding), &place);
    let edited = match format {
        Format::JsonLines => json::append_line(text()?, row),
        Format::Json => json::append_item(text()?, row, &place)?,
        Format::Yaml => yaml::append(text()?, row, &place)?,
        Format::Csv | Format::Tsv => delimited::append(&text()?, row, format, columns, &place)?,
        Format::Xlsx => return workbook::append(before, row, source, columns),
        Format::Parquet => return Err(only_read()),
    };
    Ok(text::encode_like(before, encoding, &edited))
}

/// How `after` differs from the cases of `before` followed by `case`.
fn difference(mut before: Mapper, mut after: Mapper, case: &Case, format: Format) -> Result<Option<String>> {
    let disturbed = "this file is laid out in a way that a new row would disturb; add the case by hand";
    while let Some((old, _)) = before.next()? {
        if after.next()?.is_none_or(|(kept, _)| kept != old) {
            return Ok(Some(disturbed.into()));
        }
    }
    let (Some((loaded, _)), None) = (after.next()?, after.next()?) else { return Ok(Some(disturbed.into())) };
    if loaded.metadata.keys().any(|key| !case.metadata.contains_key(key)) {
        return Ok(Some(disturbed.into()));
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
    Ok(changed.map(|(name, ..)| {
        format!("this file cannot hold its `{name}` exactly; change the value, or use a .jsonl file")
    }))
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
