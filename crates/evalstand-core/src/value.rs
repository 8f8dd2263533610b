//! JSON snapshots of users' values: the marker for values with no JSON form, and stable fingerprints.

use std::borrow::Cow;

pub use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// A JSON object that keeps its keys in the order they were given.
pub type Object = serde_json::Map<String, Value>;

const REPR_KEY: &str = "$repr";
const TYPE_KEY: &str = "$type";

/// Stands in for a value that has no JSON form. It can be stored and shown, but never scored.
pub fn opaque(type_name: &str, repr: &str) -> Value {
    serde_json::json!({ TYPE_KEY: type_name, REPR_KEY: repr })
}

/// The type name and `repr` behind `value`, if it is itself such a stand-in.
pub fn as_opaque(value: &Value) -> Option<(&str, &str)> {
    let object = value.as_object()?;
    Some((object.get(TYPE_KEY)?.as_str()?, object.get(REPR_KEY)?.as_str()?))
}

/// The type name of the first stand-in at any depth of `value`.
pub fn find_opaque(value: &Value) -> Option<&str> {
    match value {
        Value::Array(items) => items.iter().find_map(find_opaque),
        Value::Object(fields) => {
            as_opaque(value).map(|(type_name, _)| type_name).or_else(|| fields.values().find_map(find_opaque))
        }
        _ => None,
    }
}

/// 4, not 4.0.
pub fn number(value: f64) -> Value {
    if value.fract() == 0.0 { (value as i64).into() } else { value.into() }
}

/// How a value reads on a screen: text as it is, anything else as JSON.
pub fn display(value: &Value) -> Cow<'_, str> {
    match (value, as_opaque(value)) {
        (Value::String(text), _) => text.into(),
        (_, Some((_, repr))) => repr.into(),
        _ => value.to_string().into(),
    }
}

/// Reads JSON that evalstand wrote. A value at the nesting limit is deeper still inside a result, so
/// the parser's own limit is off.
pub fn from_own_json<T: serde::de::DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    let mut reader = serde_json::Deserializer::from_str(text);
    reader.disable_recursion_limit();
    T::deserialize(&mut reader)
}

/// A hash that ignores the order of keys. Baselines store it, so it must never change.
pub fn fingerprint(value: &Value, seed: u64) -> u64 {
    let mix = |tag: u64, bytes: &[u8]| xxh3_64_with_seed(bytes, seed.wrapping_add(tag));
    match value {
        Value::Null => mix(0, b""),
        Value::Bool(flag) => mix(1, &[u8::from(*flag)]),
        Value::Number(number) => mix(2, number.to_string().as_bytes()),
        Value::String(text) => mix(3, text.as_bytes()),
        Value::Array(items) => items
            .iter()
            .fold(mix(4, &(items.len() as u64).to_le_bytes()), |hash, item| fingerprint(item, hash)),
        Value::Object(fields) => {
            let hashes = fields.iter().map(|(key, field)| fingerprint(field, mix(5, key.as_bytes())));
            mix(6, &hashes.fold(0, u64::wrapping_add).to_le_bytes())
        }
    }
}
