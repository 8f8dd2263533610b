//! [`Settings`]: typed reading of the settings that a scorer was given by name.

use std::collections::BTreeSet;

use super::text::clip;
use crate::suggest;
use crate::value::{Object, Value, find_opaque};

/// One scorer's settings, with no nulls among them. Each reader gives `None` for an absent one.
pub struct Settings(pub Object);

impl Settings {
    /// Refuses settings that are not `known` or have no JSON form, and drops null ones.
    pub fn checked(mut settings: Object, known: &[&str]) -> Result<Self, String> {
        if let Some(key) = settings.keys().find(|key| !known.contains(&key.as_str())) {
            let hint = suggest::hint(key, known.iter().copied());
            return Err(format!("there is no setting `{key}`; {hint}"));
        }
        if let Some((key, type_name)) =
            settings.iter().find_map(|(key, value)| Some((key, find_opaque(value)?)))
        {
            return Err(format!("`{key}` holds a `{type_name}`; give it as JSON data"));
        }
        settings.retain(|_, value| !value.is_null());
        Ok(Self(settings))
    }

    pub fn mapping(&self, key: &str) -> Result<Option<&Object>, String> {
        self.read(key, "a mapping", Value::as_object)
    }

    pub fn flag(&self, key: &str) -> Result<Option<bool>, String> {
        self.read(key, "true or false", Value::as_bool)
    }

    pub fn number(&self, key: &str) -> Result<Option<f64>, String> {
        self.read(key, "a number", Value::as_f64)
    }

    pub fn count<T: TryFrom<u64>>(&self, key: &str) -> Result<Option<T>, String> {
        self.read(key, "a whole number, 0 or more", |value| {
            let whole = value.as_f64().filter(|number| *number >= 0.0 && number.fract() == 0.0)?;
            T::try_from(whole as u64).ok()
        })
    }

    pub fn text(&self, key: &str) -> Result<Option<&str>, String> {
        self.read(key, "text", Value::as_str)
    }

    /// One text counts as a list of one.
    pub fn texts(&self, key: &str) -> Result<Option<Vec<&str>>, String> {
        self.read(key, "a list of texts", |value| match value {
            Value::Array(items) => items.iter().map(Value::as_str).collect(),
            _ => Some(vec![value.as_str()?]),
        })
    }

    pub fn choice<T: Copy>(&self, key: &str, choices: &[(&str, T)]) -> Result<Option<T>, String> {
        self.text(key)?.map(|given| chosen(key, given, choices)).transpose()
    }

    fn read<'a, T>(
        &'a self,
        key: &str,
        wanted: &str,
        convert: impl Fn(&'a Value) -> Option<T>,
    ) -> Result<Option<T>, String> {
        let refusal = |value| format!("`{key}` must be {wanted}, not {}", clip(&Value::to_string(value), 60));
        self.0.get(key).map(|value| convert(value).ok_or_else(|| refusal(value))).transpose()
    }
}

/// What the word `given` stands for in the setting `key`.
pub(super) fn chosen<T: Copy>(key: &str, given: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let hint = || suggest::hint(given, choices.iter().map(|choice| choice.0));
    let choice = choices.iter().find(|(name, _)| *name == given);
    choice.map(|choice| choice.1).ok_or_else(|| format!("`{key}` cannot be `{given}`; {}", hint()))
}

/// A list whose order means nothing, for [`super::Rule::settings`].
pub(super) fn unordered(texts: impl IntoIterator<Item = impl Into<String>>) -> Value {
    Value::from_iter(BTreeSet::from_iter(texts.into_iter().map(Into::<String>::into)))
}

/// Refuses a negative number, and NaN.
pub(super) fn not_negative(key: &str, number: f64) -> Result<f64, String> {
    if number >= 0.0 { Ok(number) } else { Err(format!("`{key}` must be 0 or more, not {number}")) }
}
