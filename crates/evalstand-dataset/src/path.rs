//! Dotted paths, such as `inputs.question`, which name a value inside a column.

use evalstand_core::value::{Object, Value};

use crate::layout::normalise;
use crate::literal;

/// Why a path led to no value.
pub(crate) enum Miss {
    /// With the paths that go as far as this one did.
    Absent(Vec<String>),
    /// It led into text that spells no list or object, and may be one that is broken.
    Text,
}

impl Miss {
    /// The same, seen from the holder of `name`.
    pub fn under(self, name: &str) -> Self {
        match self {
            Self::Absent(paths) => Self::Absent(paths.iter().map(|path| format!("{name}.{path}")).collect()),
            Self::Text => self,
        }
    }
}

/// Takes the value at `path` out of `holder`, which becomes null if that leaves it empty.
pub(crate) fn take(holder: &mut Value, path: &str) -> Result<Value, Miss> {
    if let Some(parsed) = holder.as_str().and_then(literal::parse) {
        *holder = parsed;
    }
    let (first, rest) = path.split_once('.').map_or((path, None), |(first, rest)| (first, Some(rest)));
    let descend = |inner: &mut Value, rest: Option<&str>| match rest {
        Some(rest) => take(inner, rest).map_err(|miss| miss.under(first)),
        None => Ok(inner.take()),
    };
    match holder {
        Value::Array(items) => match first.parse().ok().and_then(|index: usize| items.get_mut(index)) {
            Some(item) => descend(item, rest),
            None => Err(Miss::Absent(items.iter().take(1).map(|_| "0".into()).collect())),
        },
        Value::Object(entries) => {
            // A key may have dots of its own.
            let found = key_like(entries, path).map(|key| (key, None));
            let Some((key, rest)) = found.or_else(|| Some((key_like(entries, first)?, rest))) else {
                return Err(Miss::Absent(entries.keys().cloned().collect()));
            };
            let taken = descend(&mut entries[&key], rest)?;
            if entries[&key].is_null() {
                entries.shift_remove(&key);
            }
            if entries.is_empty() {
                *holder = Value::Null;
            }
            Ok(taken)
        }
        Value::String(text) if !text.trim().is_empty() => Err(Miss::Text),
        _ => Err(Miss::Absent(Vec::new())),
    }
}

/// Puts `value` at `path`, in place of anything on the way that is no object.
pub(crate) fn put(holder: &mut Value, path: &str, value: Value) {
    *path.split('.').fold(holder, |holder, key| {
        if !holder.is_object() {
            *holder = Value::Null;
        }
        &mut holder[key]
    }) = value;
}

fn key_like(entries: &Object, name: &str) -> Option<String> {
    if entries.contains_key(name) {
        return Some(name.into());
    }
    let name = normalise(name);
    entries.keys().find(|key| normalise(key) == name).cloned()
}
