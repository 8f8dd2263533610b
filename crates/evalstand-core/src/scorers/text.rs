//! How a JSON value reads as text, and how text is quoted in a reason.

use std::borrow::Cow;

use super::Sample;
use super::chars::is_space;
use super::reasoning::without_reasoning;
use crate::turns::{Turns, unwrapped, with_only_replies};
pub use crate::value::as_text;
use crate::value::{self, Value};

const QUOTED_CHARS: usize = 60;
const LISTED_ITEMS: usize = 5;

/// The output's answer as text, or why it cannot be scored.
pub fn output_text<'a>(sample: &Sample<'a>) -> Result<Cow<'a, str>, String> {
    Ok(match scorable_output(sample)? {
        Cow::Borrowed(output) => as_text(output),
        Cow::Owned(output) => as_text(&output).into_owned().into(),
    })
}

/// The output without its reasoning or the words of others, or why it cannot be scored.
pub(super) fn scorable_output<'a>(sample: &Sample<'a>) -> Result<Cow<'a, Value>, String> {
    let sample = &Sample { output: unwrapped(sample.output), ..*sample };
    Ok(with_only_replies(output_data(sample)?, &sample.case.input))
}

/// The same for a scorer of structure, to which the messages inside an object are data like any other.
pub fn output_data<'a>(sample: &Sample<'a>) -> Result<Cow<'a, Value>, String> {
    match replies(sample)? {
        Some(replies) => Ok(Cow::Owned(joined(&*without_reasoning(&replies)?))),
        None => without_reasoning(sample.output),
    }
}

/// The output with its reasoning, unless it holds a value with no JSON form.
pub(super) fn whole_output<'a>(sample: &Sample<'a>) -> Result<Cow<'a, Value>, String> {
    let sample = &Sample { output: unwrapped(sample.output), ..*sample };
    Ok(match replies(sample)? {
        Some(replies) => Cow::Owned(joined(&replies)),
        None => with_only_replies(Cow::Borrowed(sample.output), &sample.case.input),
    })
}

/// If the output is a conversation, the list of the assistant's turns, which are all that is scored of it.
pub(super) fn replies(sample: &Sample) -> Result<Option<Value>, String> {
    let output = scorable(sample.output, "the output", "return text or JSON data from the task")?;
    let Some(turns) = Turns::of(output) else { return Ok(None) };
    let texts = Vec::from_iter(turns.replies(&sample.case.input).into_iter().map(|reply| reply.text));
    if texts.is_empty() { Err(NO_REPLY.into()) } else { Ok(Some(texts.into())) }
}

fn joined(replies: &Value) -> Value {
    Vec::from_iter(replies.as_array().into_iter().flatten().filter_map(Value::as_str)).join("\n\n").into()
}

pub(super) const NO_REPLY: &str = "not measured: the conversation has no turn of the assistant";

/// The error of a scorer that would pass for want of anything to look at.
pub(super) const NO_OUTPUT: &str = "not measured: there is no output; return the answer from the task";

/// What `find` finds in the whole output, whose reasoning a user may be shown too.
/// Finding nothing counts only if there is an answer.
pub(super) fn search_whole<T>(
    sample: &Sample,
    find: impl FnOnce(&str) -> Option<T>,
) -> Result<Option<T>, String> {
    let found = find(&as_text(&*whole_output(sample)?));
    if found.is_none() && scorable_output(sample)?.is_null() { Err(NO_OUTPUT.into()) } else { Ok(found) }
}

/// The expected value, unless it holds a value with no JSON form.
pub fn scorable_expected<'a>(sample: &Sample<'a>) -> Result<&'a Value, String> {
    scorable(&sample.case.expected, "the expected value", "give it as text or JSON data")
}

/// `value`, unless it holds a value with no JSON form.
pub fn scorable<'a>(value: &'a Value, what: &str, remedy: &str) -> Result<&'a Value, String> {
    value::find_opaque(value).map_or(Ok(value), |type_name| {
        if type_name == "float" {
            return Err(format!("{what} holds NaN or an infinity, which cannot be scored"));
        }
        Err(format!(
            "{what} holds a `{type_name}`, which has no JSON form; {remedy}, or write a scorer for that type"
        ))
    })
}

/// [`as_text`] with no escapes in its strings, or the `n` of a line break would join the next word.
pub(super) fn as_words(value: &Value) -> Cow<'_, str> {
    let json = as_text(value);
    if value.is_string() || !json.contains('\\') {
        return json;
    }
    let plain =
        |it: &str| it.replace("\\n", "\n").replace("\\r", "\r").replace("\\t", "\t").replace("\\\"", "\"");
    Vec::from_iter(json.split("\\\\").map(plain)).join("\\").into()
}

/// `text` as whoever parses the JSON in it will see its words.
pub(super) fn unescaped(text: &str) -> Cow<'_, str> {
    let Some((start, rest)) = text.split_once('\\') else { return text.into() };
    let mut plain = String::from(start);
    // JSON inside JSON doubles its backslashes.
    for piece in rest.split('\\').filter(|piece| !piece.is_empty()) {
        let code = piece.strip_prefix('u').and_then(|it| u32::from_str_radix(it.get(..4)?, 16).ok());
        match code.and_then(char::from_u32) {
            Some(letter) => plain.extend([letter].into_iter().chain(piece[5..].chars())),
            None if piece.starts_with('/') => plain.push_str(piece),
            None => plain.extend([" ", piece.strip_prefix(['n', 'r', 't']).unwrap_or(piece)]),
        }
    }
    plain.into()
}

/// The reason given wherever [`is_unanswered`] holds.
pub(super) const EMPTY_OUTPUT: &str = "the output is empty";

/// Whether `text` is empty or only whitespace.
pub(super) fn is_blank(text: &str) -> bool {
    text.chars().all(is_space)
}

/// Whether something was expected and nothing came, which never earns credit.
pub(super) fn is_unanswered(output: &str, expected: &str) -> bool {
    is_blank(output) && !is_blank(expected)
}

/// At most `limit` characters of `text`, with an ellipsis where more followed.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// The start of `text`, in quotes and on one line.
pub(super) fn quote(text: &str) -> String {
    format!("\"{}\"", clip(text, QUOTED_CHARS).replace(char::is_control, " "))
}

/// The first few `items`, quoted, and a count of the rest.
pub fn quote_list(items: &[impl AsRef<str>]) -> String {
    let shown: Vec<String> = items.iter().take(LISTED_ITEMS).map(|item| quote(item.as_ref())).collect();
    match items.len() - shown.len() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}

/// What sort of value this is, to follow "is" in a sentence.
pub(super) fn kind(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "text",
        Value::Array(_) => "a list",
        Value::Object(_) => "an object",
    }
}

/// The inside of a Markdown code fence that is the whole of `text`, or else `text`; trimmed.
pub(super) fn unfence<'a>(text: &'a str, language: &str) -> &'a str {
    let text = text.trim_matches(is_space);
    let body = || {
        let (label, body) = text.strip_prefix("```")?.strip_suffix("```")?.split_once('\n')?;
        let label = label.trim_matches(is_space);
        (label.is_empty() || label.eq_ignore_ascii_case(language)).then(|| body.trim_matches(is_space))
    };
    body().unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn structured_values_read_as_spaced_json() {
        assert_eq!(as_text(&json!({"a": [1, "é,"], "b": null})), r#"{"a": [1, "é,"], "b": null}"#);
    }

    #[test]
    fn quotes_are_short_and_on_one_line() {
        assert_eq!(quote("a\nb"), "\"a b\"");
        assert_eq!(quote(&"é".repeat(500)).chars().count(), QUOTED_CHARS + 3);
        assert!(quote_list(&["a"; 8]).ends_with("\"a\" and 3 more"));
    }
}
