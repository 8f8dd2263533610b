//! [`Attributes`]: a span's keys and values. A dialect takes those that it knows, and the rest are kept.

use std::borrow::Cow;

use evalstand_core::value::{Object, Value};

/// What OpenInference writes in place of content that it is told to hide.
const HIDDEN: &str = "__REDACTED__";

/// The value of an attribute. Text stays in the bytes that it came in until it is wanted.
#[derive(Debug)]
pub enum Attribute<'a> {
    /// Text, which is often JSON.
    Text(Cow<'a, str>),
    /// A whole number.
    Whole(i64),
    /// Anything else.
    Other(Box<Value>),
}

impl From<Value> for Attribute<'_> {
    fn from(value: Value) -> Self {
        match value {
            Value::String(text) => Self::Text(text.into()),
            other => other.as_i64().map_or_else(|| Self::Other(other.into()), Self::Whole),
        }
    }
}

impl From<Attribute<'_>> for Value {
    fn from(attribute: Attribute) -> Self {
        match attribute {
            Attribute::Text(text) => text.into(),
            Attribute::Whole(number) => number.into(),
            Attribute::Other(value) => *value,
        }
    }
}

impl<'a> Attribute<'a> {
    /// With JSON text parsed. What is no JSON stays text, and so does a bare number or word.
    pub(crate) fn parsed(self) -> Value {
        match &self {
            Self::Text(text) if text.trim_start().starts_with(['{', '[', '"']) => {
                serde_json::from_str(text).unwrap_or_else(|_| self.into())
            }
            _ => self.into(),
        }
    }

    /// Of a list, the first text.
    fn into_text(self) -> Option<Cow<'a, str>> {
        match self {
            Self::Text(text) => Some(text),
            Self::Whole(number) => Some(number.to_string().into()),
            Self::Other(value) => Some(value[0].as_str()?.to_owned().into()),
        }
    }

    fn amount(&self) -> Option<f64> {
        let number = match self {
            Self::Text(text) => text.parse().ok(),
            Self::Whole(number) => Some(*number as f64),
            Self::Other(value) => value.as_f64(),
        };
        number.and_then(as_amount)
    }
}

/// `number`, if it can be a count or a cost. No sum of such counts overflows.
pub(crate) fn as_amount(number: f64) -> Option<f64> {
    (0.0..1e12).contains(&number).then_some(number)
}

/// A span's attributes. There are few, so a search is quicker than a hash.
#[derive(Debug, Default)]
pub struct Attributes<'a>(Vec<(Cow<'a, str>, Option<Attribute<'a>>)>);

impl<'a> FromIterator<(Cow<'a, str>, Attribute<'a>)> for Attributes<'a> {
    fn from_iter<T: IntoIterator<Item = (Cow<'a, str>, Attribute<'a>)>>(pairs: T) -> Self {
        let mut attributes = Self::default();
        pairs.into_iter().for_each(|(key, value)| attributes.push(key, value));
        attributes
    }
}

impl<'a> Attributes<'a> {
    pub(crate) fn push(&mut self, key: Cow<'a, str>, value: Attribute<'a>) {
        let is_absent = match &value {
            Attribute::Text(text) => text == HIDDEN,
            Attribute::Whole(_) => false,
            Attribute::Other(value) => value.is_null(),
        };
        if self.0.is_empty() {
            self.0.reserve(24);
        }
        if !is_absent {
            self.0.push((key, Some(value)));
        }
    }

    /// The value of `key`, which stays.
    pub fn get(&self, key: &str) -> Option<Value> {
        Some(match self.find(key)? {
            Attribute::Text(text) => text.as_ref().into(),
            Attribute::Whole(number) => (*number).into(),
            Attribute::Other(value) => Value::clone(value),
        })
    }

    fn find(&self, key: &str) -> Option<&Attribute<'a>> {
        self.0.iter().find(|(name, _)| name == key)?.1.as_ref()
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|(_, value)| value.is_some()).map(|(name, _)| &**name)
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        self.find(key).is_some()
    }

    pub(crate) fn has_under(&self, prefixes: &[&str]) -> bool {
        self.0.iter().any(|(name, _)| prefixes.iter().any(|prefix| name.starts_with(prefix)))
    }

    /// The text of `key`, which stays.
    pub(crate) fn peek(&self, key: &str) -> Option<&str> {
        if let Attribute::Text(text) = self.find(key)? { Some(text) } else { None }
    }

    /// The count of `key`, which stays.
    pub(crate) fn peek_count(&self, key: &str) -> Option<u64> {
        Some(self.find(key)?.amount()? as u64)
    }

    /// Takes the first of `keys` that is there.
    pub(crate) fn take(&mut self, keys: &[&str]) -> Option<Attribute<'a>> {
        keys.iter().find_map(|key| self.0.iter_mut().find(|(name, _)| name == key)?.1.take())
    }

    pub(crate) fn text(&mut self, keys: &[&str]) -> Option<Cow<'a, str>> {
        self.take(keys)?.into_text().filter(|text| !text.is_empty())
    }

    pub(crate) fn string(&mut self, keys: &[&str]) -> Option<String> {
        self.text(keys).map(Into::into)
    }

    pub(crate) fn json(&mut self, keys: &[&str]) -> Option<Value> {
        self.take(keys).map(Attribute::parsed)
    }

    pub(crate) fn amount(&mut self, keys: &[&str]) -> Option<f64> {
        self.take(keys)?.amount()
    }

    pub(crate) fn count(&mut self, keys: &[&str]) -> Option<u64> {
        Some(self.amount(keys)? as u64)
    }

    /// Drops what only repeats something that has been read.
    pub(crate) fn discard(&mut self, keys: &[&str]) {
        self.0.iter_mut().filter(|(name, _)| keys.contains(&&**name)).for_each(|(_, value)| *value = None);
    }

    /// Takes the keys `{prefix}N.{inner}KEY` as an item for each N, in order, whose keys are the KEYs.
    pub(crate) fn items(&mut self, prefix: &str, inner: &str) -> Vec<Self> {
        let mut found = Vec::new();
        for (key, value) in &mut self.0 {
            let Some((number, rest)) = key.strip_prefix(prefix).and_then(|it| it.split_once('.')) else {
                continue;
            };
            let Ok(number) = number.parse::<u32>() else { continue };
            let start = key.len() - rest.strip_prefix(inner).unwrap_or(rest).len();
            let rest = match key {
                Cow::Borrowed(key) => Cow::Borrowed(&key[start..]),
                Cow::Owned(key) => Cow::Owned(key[start..].into()),
            };
            found.push((number, rest, value.take()));
        }
        found.sort_by_key(|(number, ..)| *number);
        let (mut items, mut last) = (Vec::<Self>::new(), None);
        for (number, key, value) in found {
            match items.last_mut().filter(|_| last == Some(number)) {
                Some(item) => item.0.push((key, value)),
                None => items.push(Self(vec![(key, value)])),
            }
            last = Some(number);
        }
        items
    }

    /// Those that nobody has taken.
    pub(crate) fn into_rest(self) -> Object {
        let mut rest = Object::with_capacity(self.0.iter().filter(|(_, value)| value.is_some()).count());
        for (key, value) in self.0 {
            if let Some(value) = value {
                rest.insert(key.into(), value.into());
            }
        }
        rest
    }
}
