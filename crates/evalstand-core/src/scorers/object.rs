//! Reads the JSON object in a model's reply.

use std::borrow::Cow;

use super::reasoning::without_reasoning;
use super::text::unfence;
use crate::value::{self, Object, Value};

/// `value` if it is an object, or the object that its text spells, with or without a code fence.
///
/// `NaN`, `Infinity` and integers beyond 64 bits, which a JSON number cannot hold, come back as text.
pub fn parse_object(value: &Value) -> Option<Object> {
    object_in(&*without_reasoning(value).ok()?).map(Cow::into_owned)
}

/// [`parse_object`], without copying a value that is an object already.
pub(super) fn object_in(value: &Value) -> Option<Cow<'_, Object>> {
    match value {
        Value::Object(object) if value::as_opaque(value).is_none() => Some(Cow::Borrowed(object)),
        Value::String(text) => {
            let json = Some(unfence(text, "json")).filter(|json| json.starts_with('{'))?;
            serde_json::from_str(&quote_unheld_numbers(json)).ok().map(Cow::Owned)
        }
        _ => None,
    }
}

/// One odd number should cost its own field, not the whole object.
fn quote_unheld_numbers(json: &str) -> String {
    let mut rewritten = String::with_capacity(json.len());
    let mut rest = json;
    while let Some(first) = rest.chars().next() {
        let is_bare = |c: char| c.is_ascii_alphanumeric() || matches!(c, '+' | '-' | '.');
        let length = match first {
            '"' => string_length(rest),
            _ if is_bare(first) => rest.find(|c| !is_bare(c)).unwrap_or(rest.len()),
            _ => first.len_utf8(),
        };
        let (token, after) = rest.split_at(length);
        match text_form(token) {
            Some(text) => rewritten.extend(["\"", text, "\""]),
            None => rewritten.push_str(token),
        }
        rest = after;
    }
    rewritten
}

fn string_length(json: &str) -> usize {
    let mut escaped = true;
    let end = json.bytes().position(|byte| {
        let closes = !escaped && byte == b'"';
        escaped = !escaped && byte == b'\\';
        closes
    });
    end.map_or(json.len(), |end| end + 1)
}

fn text_form(token: &str) -> Option<&str> {
    let digits = token.strip_prefix('-').unwrap_or(token);
    match token {
        "NaN" => Some("nan"),
        "Infinity" => Some("inf"),
        "-Infinity" => Some("-inf"),
        _ if !digits.starts_with(|c| matches!(c, '1'..='9')) => None,
        _ if digits.bytes().all(|byte| byte.is_ascii_digit()) => {
            (token.parse::<i64>().is_err() && token.parse::<u64>().is_err()).then_some(token)
        }
        _ => token.parse().is_ok_and(f64::is_infinite).then_some(token),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_object_is_read_bare_or_fenced() {
        for text in [r#" {"a": 1} "#, "```json\n{\"a\": 1}\n```", "```\r\n{\"a\": 1}```\n"] {
            assert_eq!(parse_object(&json!(text)).map(Value::Object), Some(json!({"a": 1})), "{text}");
        }
        for text in ["[1]", "Here: {\"a\": 1}", "{'a': 1}", "{\"a", "```", ""] {
            assert_eq!(parse_object(&json!(text)), None, "{text}");
        }
    }

    #[test]
    fn numbers_that_json_cannot_hold_become_text() {
        let parsed = parse_object(&json!(r#"{"a": NaN, "b": "\" NaN", "c": 123456789012345678901}"#));
        let wanted = json!({"a": "nan", "b": "\" NaN", "c": "123456789012345678901"});
        assert_eq!(parsed.map(Value::Object), Some(wanted));
    }
}
