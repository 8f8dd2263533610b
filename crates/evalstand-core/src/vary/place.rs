//! Finds the texts of an input that a user may have typed.

use serde::de::IgnoredAny;

use crate::value::{self, Value};

/// The names of fields that hold such a text, however short.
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

pub(super) fn find(input: &Value) -> Vec<Found<'_>> {
    match input {
        Value::String(text) => {
            // A number or a document in JSON, as a table's cell holds one, is no text.
            let is_text = !text.trim().is_empty() && serde_json::from_str::<IgnoredAny>(text).is_err();
            Vec::from_iter(is_text.then(|| (Vec::new(), text.as_str())))
        }
        Value::Array(items) if items.iter().any(|item| item.get("role").is_some()) => {
            let mut turns = items.iter().enumerate().rev().map(|(at, message)| under(&at, message));
            turns.find(|found| !found.is_empty()).unwrap_or_default()
        }
        Value::Array(items) => {
            let mut found = in_each(items);
            if found.iter().any(has_words) {
                found.retain(has_words);
            }
            found
        }
        Value::Object(_) if value::as_opaque(input).is_some() => Vec::new(),
        Value::Object(fields) => {
            let named = |name: &str| fields.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
            if let Some((role, (key, content))) = fields.get("role").zip(named("content").or(named("parts")))
            {
                let mut said = content.as_array().map_or_else(|| find(content), |parts| in_each(parts));
                // Other parts are images, files and the results of tools.
                said.retain(|(path, _)| !content.is_array() || path.len() == 1 || path[1] == "text");
                said.retain(|_| role == "user" || role == "human");
                said.iter_mut().for_each(|(path, _)| path.insert(0, key.clone()));
                return said;
            }
            // Nothing shows which of the fields an application reads, so all of them change.
            let mut found = Vec::new();
            for (key, field) in fields {
                let name = key.to_lowercase();
                if !NOT_TYPED.contains(&&*name) {
                    let is_typed = TYPED.contains(&&*name);
                    found.extend(under(key, field).into_iter().filter(|it| is_typed || has_words(it)));
                }
            }
            found
        }
        _ => Vec::new(),
    }
}

fn under<'a>(step: &impl ToString, value: &'a Value) -> Vec<Found<'a>> {
    let mut found = find(value);
    found.iter_mut().for_each(|(path, _)| path.insert(0, step.to_string()));
    found
}

fn in_each(items: &[Value]) -> Vec<Found<'_>> {
    items.iter().enumerate().flat_map(|(at, item)| under(&at, item)).collect()
}

/// One word in a place of no usual name is more likely an id or an option.
fn has_words((_, text): &Found) -> bool {
    text.split_whitespace().nth(1).is_some()
}
