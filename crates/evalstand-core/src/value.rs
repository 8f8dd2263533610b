//! JSON snapshots of users' values: the marker for values with no JSON form, and stable fingerprints.

use std::borrow::Cow;
use std::io;
use std::ops::{Deref, Index};

use serde::Serialize;
use serde_json::Number;
pub use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// A JSON object that keeps its keys in the order they were given.
pub type Object = serde_json::Map<String, Value>;

/// A value that is asked for many keys and has few, for which a search is quicker than a hash.
#[derive(Clone, Copy)]
pub(crate) struct FewKeys<'a>(pub &'a Value);

impl<'a> FewKeys<'a> {
    pub fn get(self, key: &str) -> Option<&'a Value> {
        self.0.as_object()?.iter().find_map(|(name, value)| (name == key).then_some(value))
    }
}

impl Index<&str> for FewKeys<'_> {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        self.get(key).unwrap_or(&Value::Null)
    }
}

impl Deref for FewKeys<'_> {
    type Target = Value;

    fn deref(&self) -> &Value {
        self.0
    }
}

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

/// Text as it is, null as nothing, and anything else as JSON with a space after `,` and `:`.
pub fn as_text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => text.into(),
        Value::Null => "".into(),
        _ => {
            let mut json = Vec::new();
            // Writing a `Value` to memory cannot fail.
            let _ = value.serialize(&mut serde_json::Serializer::with_formatter(&mut json, Spaced));
            String::from_utf8(json).unwrap_or_default().into()
        }
    }
}

struct Spaced;

impl serde_json::ser::Formatter for Spaced {
    fn begin_array_value<W: ?Sized + io::Write>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        if first { Ok(()) } else { out.write_all(b", ") }
    }

    fn begin_object_key<W: ?Sized + io::Write>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.begin_array_value(out, first)
    }

    fn begin_object_value<W: ?Sized + io::Write>(&mut self, out: &mut W) -> io::Result<()> {
        out.write_all(b": ")
    }
}

/// The list or object in `value`, if that is JSON text, as providers and CSV files carry them.
pub fn decoded(value: &Value) -> Cow<'_, Value> {
    let json = value.as_str().filter(|text| text.trim_start().starts_with(['[', '{']));
    json.and_then(|json| serde_json::from_str(json).ok()).map_or(Cow::Borrowed(value), Cow::Owned)
}

/// Equality under which 1 is 1.0.
pub fn equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(a), Value::Number(b)) => a == b || whole(a).is_some_and(|a| whole(b) == Some(a)),
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| equal(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| equal(a, b)))
        }
        _ => left == right,
    }
}

fn whole(number: &Number) -> Option<i128> {
    let from_float = || number.as_f64().filter(|float| float.fract() == 0.0 && float.abs() < 1e30);
    number.as_i128().or_else(|| from_float().map(|float| float as i128))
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
