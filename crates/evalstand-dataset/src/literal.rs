//! Lists and objects that a cell holds as text: in JSON, or as Python prints them.

use evalstand_core::python_text::as_json;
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
