//! The one search of the server, the report and watch: what it looks through, and what it overlooks.

use evalstand_core::value::{self, Value};
use evalstand_core::{CaseResult, image};

/// Screens lay JSON out with different spaces around these.
const PUNCTUATION: [char; 6] = ['{', '}', '[', ']', ',', ':'];

/// What a search looks through: the case, the output, custom columns, errors and reasons, each [`simplified`].
pub fn searchable(result: &CaseResult) -> String {
    let mut text = String::new();
    add(&mut text, &result.case.id);
    let values = [&result.case.input, &result.case.expected, &result.output];
    let values = values.into_iter().chain(result.case.metadata.values()).chain(result.columns.values());
    for value in values.filter(|value| !value.is_null()) {
        let shown = value::display(value);
        add(&mut text, &shown);
        if !value.is_string() && shown.contains('\\') {
            add_escaped(&mut text, value);
        }
    }
    let remarks = result.scores.iter().filter_map(|score| score.error.as_deref().or(score.reason()));
    for remark in remarks.chain(result.error.as_ref().map(|failure| failure.message.as_str())) {
        add(&mut text, remark);
    }
    text.to_lowercase()
}

/// `text` as it is looked for: in lower case, with one space between words and none around JSON's punctuation.
pub fn simplified(text: &str) -> String {
    let mut simple = String::new();
    add_words(&mut simple, text);
    simple.to_lowercase()
}

/// Each part has a line, so no search spans two.
fn add(text: &mut String, part: &str) {
    add_words(text, &image::named(part));
    text.push('\n');
}

fn add_words(text: &mut String, part: &str) {
    for (at, word) in part.split_ascii_whitespace().enumerate() {
        if at > 0 && !text.ends_with(PUNCTUATION) && !word.starts_with(PUNCTUATION) {
            text.push(' ');
        }
        text.push_str(word);
    }
}

/// Adds the texts that JSON escapes, since a conversation shows them as they are.
fn add_escaped(text: &mut String, value: &Value) {
    match value {
        Value::String(part) if part.contains(|it: char| it < ' ' || it == '"' || it == '\\') => {
            add(text, part)
        }
        Value::Array(items) => items.iter().for_each(|item| add_escaped(text, item)),
        Value::Object(fields) => fields.values().for_each(|field| add_escaped(text, field)),
        _ => {}
    }
}
