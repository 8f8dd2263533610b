//! Appends a row to JSON and JSON Lines text.

use evalstand_core::value::Value;

use super::row::NewRow;
use super::{end_line, indent_of, line_start};
use crate::error::{Place, Result};
use crate::read::json::List;
use crate::text::{line_end, split_lines};

pub(super) fn append_line(mut text: String, row: &NewRow) -> String {
    let line_end = line_end(&text);
    end_line(&mut text, line_end);
    text + &Value::from(row.fields.clone()).to_string() + line_end
}

/// The new item is laid out like the last one.
pub(super) fn append_item(mut text: String, row: &NewRow, place: &Place) -> Result<String> {
    let line_end = line_end(&text);
    let item = Value::from(row.fields.clone());
    let Some(list) = List::find(&text, place)? else {
        return Ok(format!("{:#}\n", Value::from([item])).replace('\n', line_end));
    };
    let Some(last) = list.items.last() else {
        let margin = indent_of(&text[line_start(&text, list.span.start)..]);
        let filled = indented(&Value::from([item]), margin, "  ", line_end);
        text.replace_range(list.span, &filled);
        return Ok(text);
    };
    let gap = &text[text[..last.start].trim_end().len()..last.start];
    let written = match split_lines(&text[last.clone()]).nth(1) {
        Some(second_line) => {
            let margin = indent_of(&text[line_start(&text, last.start)..]);
            indented(&item, margin, indent_of(second_line).strip_prefix(margin).unwrap_or("  "), line_end)
        }
        None => item.to_string(),
    };
    text.insert_str(last.end, &format!(",{gap}{written}"));
    Ok(text)
}

/// `value` on several lines, each after the first starting at `margin`, a `step` further for each level.
fn indented(value: &Value, margin: &str, step: &str, line_end: &str) -> String {
    let pretty = format!("{value:#}");
    let lines = pretty.lines().map(|line| step.repeat(indent_of(line).len() / 2) + line.trim_start());
    lines.collect::<Vec<_>>().join(&format!("{line_end}{margin}"))
}
