//! Finds the one text of an input that a user typed.

use std::cmp::Reverse;

use serde::de::IgnoredAny;

use crate::value::{self, Value};

/// The names of fields that hold it, the surest first.
const TYPED: [&str; 11] = [
    "question",
    "query",
    "user_input",
    "user_message",
    "message",
    "messages",
    "turns",
    "input",
    "prompt",
    "instruction",
    "text",
];
/// The names of fields that the application's makers fill in.
const NOT_TYPED: [&str; 4] = ["context", "contexts", "system", "system_prompt"];

/// The path to a text, and the text.
type Found<'a> = (Vec<String>, &'a str);

pub(super) fn find(input: &Value) -> Option<Found<'_>> {
    match input {
        Value::String(text) => {
            // A number or a document in JSON, as a table's cell holds one, is no text.
            let is_text = !text.trim().is_empty() && serde_json::from_str::<IgnoredAny>(text).is_err();
            is_text.then(|| (Vec::new(), text.as_str()))
        }
        Value::Array(items) if items.iter().any(|item| item.get("role").is_some()) => {
            let mut turns = items.iter().enumerate().rev();
            turns.find_map(|(at, message)| under(&at, message))
        }
        Value::Array(items) => wordiest(items.iter().enumerate().filter_map(|(at, item)| under(&at, item))),
        Value::Object(_) if value::as_opaque(input).is_some() => None,
        Value::Object(fields) => {
            let named = |name: &str| fields.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
            if let Some((role, (key, content))) = fields.get("role").zip(named("content").or(named("parts")))
            {
                // Other parts are images, files and the results of tools.
                let is_text = |(path, _): &Found| path.len() == 1 || path[1] == "text";
                let said = match content.as_array() {
                    Some(parts) => wordiest(
                        parts.iter().enumerate().filter_map(|(at, it)| under(&at, it)).filter(is_text),
                    ),
                    None => find(content),
                };
                let (path, text) = said.filter(|_| role == "user" || role == "human")?;
                return Some(([vec![key.clone()], path].concat(), text));
            }
            if let Some((key, typed)) = TYPED.into_iter().find_map(named) {
                return under(key, typed);
            }
            let others = fields.iter().filter(|(key, _)| !NOT_TYPED.contains(&&*key.to_lowercase()));
            // One word in a field of no usual name is more likely an id or an option.
            wordiest(others.filter_map(|(key, field)| under(key, field)).filter(|it| words(it) > 1))
        }
        _ => None,
    }
}

fn under<'a>(step: &impl ToString, value: &'a Value) -> Option<Found<'a>> {
    let (mut path, text) = find(value)?;
    path.insert(0, step.to_string());
    Some((path, text))
}

fn wordiest<'a>(found: impl Iterator<Item = Found<'a>>) -> Option<Found<'a>> {
    found.min_by_key(|it| Reverse(words(it)))
}

fn words((_, text): &Found) -> usize {
    text.split_whitespace().count()
}
