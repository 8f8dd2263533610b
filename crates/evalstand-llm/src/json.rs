//! Lenient reading and building of JSON, since servers differ in every detail.

use evalstand_core::value::{Object, Value};

/// The items of an array, and none for anything else.
pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A string's content, and `""` for anything else.
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A string that is not empty.
pub(crate) fn filled(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

/// The text of a message's content, which is a string or a list of parts.
pub(crate) fn content_text(content: &Value) -> String {
    match content {
        Value::String(content) => content.clone(),
        _ => items(content).iter().map(|part| text(&part["text"])).collect(),
    }
}

/// A token count. Anything too large to be one is unknown, which also keeps sums from overflowing.
pub(crate) fn count(value: &Value) -> Option<u64> {
    value.as_u64().filter(|count| *count <= u64::from(u32::MAX))
}

/// Copies the fields of `from` that are not null over those of `into`.
pub(crate) fn overlay(into: &mut Object, from: Value) {
    if let Value::Object(fields) = from {
        into.extend(fields.into_iter().filter(|(_, value)| !value.is_null()));
    }
}

/// Appends to a field that holds a string, or makes it one.
pub(crate) fn append(fields: &mut Object, name: &str, more: &str) {
    match fields.get_mut(name) {
        Some(Value::String(text)) => text.push_str(more),
        _ => drop(fields.insert(name.into(), more.into())),
    }
}

/// Takes a field out of an object.
pub(crate) fn take(value: &mut Value, name: &str) -> Value {
    value.get_mut(name).map(Value::take).unwrap_or_default()
}

/// An object of those `fields` that are not null.
pub(crate) fn object<const N: usize>(fields: [(&str, &Value); N]) -> Object {
    let present = fields.into_iter().filter(|(_, value)| !value.is_null());
    present.map(|(name, value)| (name.to_owned(), value.clone())).collect()
}

/// Adds those `fields` that have a value.
pub(crate) fn put<const N: usize>(into: &mut Object, fields: [(&str, Option<Value>); N]) {
    into.extend(fields.into_iter().filter_map(|(name, value)| Some((name.into(), value?))));
}

/// The JSON in `text`, or else the text.
pub(crate) fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|_| text.into())
}
