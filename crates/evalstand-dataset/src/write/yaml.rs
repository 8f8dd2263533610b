//! Appends a row to YAML text, leaving comments, anchors and the rest as they are.

use evalstand_core::value::Value;

use super::row::NewRow;
use super::{end_line, indent_of, line_start, refusal};
use crate::error::{Place, Result};
use crate::read::yaml::find_list;
use crate::text::{line_end, split_lines};
use crate::yaml::{Node, parse};

pub(super) fn append(mut text: String, row: &NewRow, place: &Place) -> Result<String> {
    let root = parse(&text, place)?;
    let (list, _) = find_list(&root, place)?;
    let is_root = std::ptr::eq(list, &root);
    if text.get(list.span.clone()).is_none_or(|written| written.starts_with('*')) {
        return Err(refusal("its list of cases is an alias; add the case by hand"));
    }
    let inline = || flow(&row.fields.clone().into());
    let (at, margin) = match list.items().last() {
        Some(last) if list.is_flow => {
            text.insert_str(text.floor_char_boundary(last.span.end), &format!(", {}", inline()));
            return Ok(text);
        }
        Some(last) => (block_end(&text, list), dash_margin(&text, last).to_owned()),
        None if root.is_flow && !is_root => {
            text.replace_range(list.span.clone(), &format!("[{}]", inline()));
            return Ok(text);
        }
        None => {
            let margin = indent_of(&text[line_start(&text, list.span.start)..]);
            let margin = if is_root { String::new() } else { format!("{margin}  ") };
            let start = text[..list.span.start].trim_end_matches(' ').len();
            text.replace_range(start..list.span.end, "");
            let rest = split_lines(&text[start..]).next().filter(|_| start > line_start(&text, start));
            (start + rest.map_or(0, str::len), margin)
        }
    };
    let line_end = line_end(&text);
    let after = text.split_off(at);
    end_line(&mut text, line_end);
    for ((key, value), index) in row.fields.iter().zip(0..) {
        let lead = if index == 0 { "- " } else { "  " };
        let entry = format!("{margin}{lead}{}: {}\n", scalar(key), block_value(value, &margin));
        text.push_str(&entry.replace('\n', line_end));
    }
    Ok(text + &after)
}

/// The start of the line after a block list, above any comments that introduce what follows it.
fn block_end(text: &str, list: &Node) -> usize {
    if text[list.span.end..].trim().is_empty() {
        return text.len();
    }
    let end = line_start(text, list.span.end);
    let lines: Vec<&str> = split_lines(&text[..end]).collect();
    end - lines.iter().rev().take_while(|line| line.starts_with('#')).map(|line| line.len()).sum::<usize>()
}

/// The indentation of the dash before `item`.
fn dash_margin<'a>(text: &'a str, item: &Node) -> &'a str {
    let mut lines_above = text[..text.floor_char_boundary(item.span.start)].rsplit(['\n', '\r']);
    lines_above.find(|line| line.trim_start().starts_with('-')).map_or("", indent_of)
}

fn block_value(value: &Value, margin: &str) -> String {
    let is_literal = |text: &str| {
        let is_clean = !text.contains(|c: char| c != '\n' && needs_escape(c));
        text.contains('\n') && text.trim() == text && is_clean
    };
    match value {
        Value::String(text) if is_literal(text) => text.split('\n').fold("|-".into(), |block, line| {
            if line.is_empty() { block + "\n" } else { format!("{block}\n{margin}    {line}") }
        }),
        Value::String(text) => scalar(text),
        other => flow(other),
    }
}

/// Text without quotes where no reader of YAML 1.1 or 1.2 would take it for anything else.
fn scalar(text: &str) -> String {
    const KEYWORDS: [&str; 9] = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"];
    let is_plain = text.starts_with(char::is_alphabetic)
        && text.trim() == text
        && !text.contains(|c: char| c == ':' || c == '#' || needs_escape(c))
        && !KEYWORDS.iter().any(|word| text.eq_ignore_ascii_case(word));
    if is_plain { text.into() } else { flow(&text.into()) }
}

/// JSON is YAML, once the characters that only YAML forbids are escaped.
fn flow(value: &Value) -> String {
    let mut written = String::new();
    for c in value.to_string().chars() {
        if needs_escape(c) {
            written.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            written.push(c);
        }
    }
    written
}

fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffd}'..='\u{ffff}')
}
