//! Lists and objects as Python prints them, which is how they reach a table's cell or a model.

use std::borrow::Cow;
use std::str::Chars;

use crate::value::{self, Value};

/// The list or object in `value`, if that is text in JSON or in Python's syntax.
pub(crate) fn decoded(value: &Value) -> Cow<'_, Value> {
    let printed = || {
        let text = value.as_str().filter(|text| text.starts_with(['[', '{']))?;
        serde_json::from_str(&as_json(text)?).ok()
    };
    match value::decoded(value) {
        Cow::Borrowed(value) => printed().map_or(Cow::Borrowed(value), Cow::Owned),
        parsed => parsed,
    }
}

/// `python` in JSON's syntax. It is not checked.
pub fn as_json(python: &str) -> Option<String> {
    let (mut json, mut rest) = (String::with_capacity(python.len()), python.chars());
    loop {
        let words = [("None", "null"), ("True", "true"), ("False", "false")];
        if let Some((word, same)) = words.iter().find(|(word, _)| rest.as_str().starts_with(word)) {
            json.push_str(same);
            rest = rest.as_str()[word.len()..].chars();
        }
        let Some(next) = rest.next() else { return Some(json) };
        // NumPy prints no commas between the items of an array.
        if matches!(next, '\'' | '"' | '{') && json.trim_end().ends_with(['"', '}']) {
            json.push(',');
        }
        match next {
            '\'' | '"' => json.push_str(&Value::from(quoted(&mut rest, next)?).to_string()),
            other => json.push(other),
        }
    }
}

/// The text up to the closing `quote`.
fn quoted(rest: &mut Chars, quote: char) -> Option<String> {
    let code = |rest: &mut Chars, digits| {
        char::from_u32((0..digits).try_fold(0, |code, _| Some(code << 4 | rest.next()?.to_digit(16)?))?)
    };
    let mut text = String::new();
    loop {
        text.push(match rest.next()? {
            '\\' => match rest.next()? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                'x' => code(rest, 2)?,
                'u' => code(rest, 4)?,
                'U' => code(rest, 8)?,
                same @ ('\\' | '\'' | '"') => same,
                _ => return None,
            },
            end if end == quote => return Some(text),
            other => other,
        });
    }
}
