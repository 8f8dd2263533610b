//! Lists and objects that a cell holds as text: in JSON, or as Python prints them.

use std::str::Chars;

use evalstand_core::value::Value;

use crate::json_value;

/// The list or object that is the whole of `text`.
pub(crate) fn parse(text: &str) -> Option<Value> {
    let text = Some(text.trim()).filter(|text| text.starts_with(['[', '{']))?;
    json_value::parse(text).ok().or_else(|| json_value::parse(&as_json(text)?).ok())
}

/// `value`, or the list of texts or objects that it spells. `[1]` is a footnote, and stays text.
pub(crate) fn listed(value: Value) -> Value {
    let is_list = |parsed: &Value| {
        parsed.as_array().is_some_and(|items| items.iter().all(|item| item.is_string() || item.is_object()))
    };
    value.as_str().and_then(parse).filter(is_list).unwrap_or(value)
}

fn as_json(python: &str) -> Option<String> {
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
