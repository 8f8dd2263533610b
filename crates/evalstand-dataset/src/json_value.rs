//! Parses JSON without the losses that serde_json allows: repeated keys and rounded integers.

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;

use evalstand_core::value::{Object, Value};
use evalstand_core::wording::json_cause;
use foldhash::{HashSet, HashSetExt};
use serde::Deserialize;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::error::ErrorKind;

/// An error at a line of the parsed text, counted from 1.
pub(crate) struct Fault {
    pub line: usize,
    pub kind: ErrorKind,
}

impl From<serde_json::Error> for Fault {
    fn from(error: serde_json::Error) -> Self {
        let cause = json_cause(&error);
        let advice = match cause.as_str() {
            "recursion limit exceeded" => return Self { line: error.line(), kind: ErrorKind::TooDeep },
            "trailing characters" => {
                "a .jsonl file has one object a line with no commas, a .json file that or one list"
            }
            "expected value" => "JSON has no comments, NaN or single quotes",
            _ if error.is_eof() => "the text is cut off, or a row of a .jsonl file spans several lines",
            _ => "correct it there",
        };
        Self { line: error.line(), kind: ErrorKind::Json { column: error.column(), cause, advice } }
    }
}

/// The entries of an object. Keys are borrowed from the text where they have no escapes.
pub(crate) type Entries<'a, T> = Vec<(Cow<'a, str>, T)>;

/// Parses any value.
pub(crate) fn parse(text: &str) -> Result<Value, Fault> {
    let notes = Notes::default();
    let parsed = whole(text, Exact(&notes));
    notes.check(text, parsed)
}

/// Parses an object. The caller checks its own keys with [`repeated_key`].
pub(crate) fn parse_object(text: &str) -> Result<Entries<'_, Value>, Fault> {
    let notes = Notes::default();
    let parsed = whole(text, EntriesOf(Exact(&notes)));
    notes.check(text, parsed)
}

/// Splits an object into its entries, each parsed as a `T`.
pub(crate) fn split_object<'a, T: Deserialize<'a>>(text: &'a str) -> Result<Entries<'a, T>, Fault> {
    Ok(whole(text, EntriesOf(PhantomData::<T>))?)
}

pub(crate) fn repeated_key<T>(entries: &Entries<T>) -> Result<(), ErrorKind> {
    let mut seen = HashSet::new();
    let repeated = entries.iter().find(|(key, _)| !seen.insert(key));
    repeated.map_or(Ok(()), |(key, _)| Err(ErrorKind::DuplicateKey(key.to_string())))
}

fn whole<'a, S: DeserializeSeed<'a>>(text: &'a str, seed: S) -> serde_json::Result<S::Value> {
    let mut parser = serde_json::Deserializer::from_str(text);
    let value = seed.deserialize(&mut parser)?;
    parser.end().map(|()| value)
}

/// What the visitor saw and cannot say through serde's errors.
#[derive(Default)]
struct Notes {
    repeated_key: Cell<Option<String>>,
    has_huge_number: Cell<bool>,
}

impl Notes {
    fn check<T>(self, text: &str, parsed: serde_json::Result<T>) -> Result<T, Fault> {
        let value = parsed.map_err(|error| match self.repeated_key.take() {
            Some(key) => Fault { line: error.line(), kind: ErrorKind::DuplicateKey(key) },
            None => error.into(),
        })?;
        self.has_huge_number.get().then(|| rounded_integer(text)).flatten().map_or(Ok(value), Err)
    }
}

/// The first integer beyond 64 bits in valid JSON. A visitor cannot tell one from `1e30`.
fn rounded_integer(text: &str) -> Option<Fault> {
    let (mut in_string, mut escaped) = (false, false);
    let outside_numbers = |c: char| {
        in_string ^= c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        in_string || !matches!(c, '0'..='9' | '-' | '+' | '.' | 'e' | 'E')
    };
    let number = text.split(outside_numbers).find(|token| {
        let is_integer = !token.is_empty() && !token.contains(['.', 'e', 'E']);
        is_integer && token.parse::<i64>().is_err() && token.parse::<u64>().is_err()
    })?;
    let line = 1 + text[..offset_in(text, number)].matches('\n').count();
    Some(Fault { line, kind: ErrorKind::NumberTooLarge(number.into()) })
}

/// Where `part`, a slice of `text`, starts.
pub(crate) fn offset_in(text: &str, part: &str) -> usize {
    part.as_ptr().addr() - text.as_ptr().addr()
}

#[derive(Clone, Copy)]
struct Exact<'a>(&'a Notes);

impl<'de> DeserializeSeed<'de> for Exact<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Value, D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Exact<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(flag.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        if number.abs() >= i64::MAX as f64 {
            self.0.has_huge_number.set(true);
        }
        Ok(number.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element_seed(self).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut object = Object::new();
        while let Some(key) = entries.next_key::<String>()? {
            match object.entry(key) {
                serde_json::map::Entry::Vacant(entry) => entry.insert(entries.next_value_seed(self)?),
                entry => {
                    self.0.repeated_key.set(Some(entry.key().clone()));
                    return Err(de::Error::custom("repeated key"));
                }
            };
        }
        Ok(object.into())
    }
}

struct EntriesOf<S>(S);

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de, S: DeserializeSeed<'de> + Copy> DeserializeSeed<'de> for EntriesOf<S> {
    type Value = Entries<'de, S::Value>;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Self::Value, D::Error> {
        parser.deserialize_map(self)
    }
}

impl<'de, S: DeserializeSeed<'de> + Copy> Visitor<'de> for EntriesOf<S> {
    type Value = Entries<'de, S::Value>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let mut entries = Vec::with_capacity(8);
        while let Some(Key(key)) = object.next_key()? {
            entries.push((key, object.next_value_seed(self.0)?));
        }
        Ok(entries)
    }
}
