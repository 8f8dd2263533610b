//! Deserializes typed values from [`Node`]s, keeping the line of whatever does not fit.

use std::fmt::Display;

use evalstand_core::suggest;
use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{self, Deserializer, Expected, IntoDeserializer, Unexpected, Visitor};
use serde_json::Number;

use super::{Content, Node};

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Mismatch {
    pub message: String,
    pub line: Option<usize>,
}

impl de::Error for Mismatch {
    fn custom<T: Display>(message: T) -> Self {
        Self { message: message.to_string(), line: None }
    }

    fn invalid_type(found: Unexpected, wanted: &dyn Expected) -> Self {
        Self::invalid_value(found, wanted)
    }

    /// serde names types as Rust does, and a YAML file's author may know no Rust.
    fn invalid_value(found: Unexpected, wanted: &dyn Expected) -> Self {
        let found = match found {
            Unexpected::Unit => "nothing".into(),
            Unexpected::Seq => "a list".into(),
            Unexpected::Map => "a mapping".into(),
            Unexpected::Str(text) => format!("the text \"{text:.60}\""),
            other => other.to_string().replace("floating point", "number"),
        };
        let wanted = wanted.to_string();
        let wanted = match wanted.as_str() {
            "a string" => "text",
            "a boolean" => "true or false",
            "a sequence" => "a list",
            "f64" => "a number",
            "u32" | "u64" | "usize" => "a whole number, 0 or more",
            "a nonzero u32" => "a whole number, 1 or more",
            other if other == "a map" || other.starts_with("struct ") => "a mapping",
            other => other,
        };
        Self::custom(format!("expected {wanted}, but found {found}"))
    }

    fn unknown_field(key: &str, known: &'static [&'static str]) -> Self {
        Self::custom(format!("unknown key `{key}`; {}", suggest::hint(key, known.iter().copied())))
    }

    fn unknown_variant(name: &str, known: &'static [&'static str]) -> Self {
        Self::custom(format!("unknown name `{name}`; {}", suggest::hint(name, known.iter().copied())))
    }

    fn missing_field(key: &'static str) -> Self {
        Self::custom(format!("the key `{key}` is missing; add it"))
    }
}

impl Node {
    /// Gives an error this node's line, unless a node inside it already has.
    fn locate<T>(&self, result: Result<T, Mismatch>) -> Result<T, Mismatch> {
        result.map_err(|error| Mismatch { line: error.line.or(Some(self.line)), ..error })
    }

    /// Also takes decimals in any spelling, which in settings are never meant as text.
    fn setting_number(&self) -> Option<Number> {
        let decimal = self.plain().filter(|text| text.contains('.') || text.contains("e-"));
        self.exact_number().or_else(|| decimal?.parse().ok())
    }
}

fn entries_of(entries: &[(Node, Node)]) -> impl Iterator<Item = (&Node, &Node)> {
    entries.iter().map(|(key, value)| (key, value))
}

impl<'de> IntoDeserializer<'de, Mismatch> for &'de Node {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for &'de Node {
    type Error = Mismatch;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        self.locate(match &*self.content {
            Content::List(items) => SeqDeserializer::new(items.iter()).deserialize_any(visitor),
            Content::Map(entries) => MapDeserializer::new(entries_of(entries)).deserialize_any(visitor),
            Content::Scalar { .. } if self.is_null() => visitor.visit_unit(),
            Content::Scalar { text, .. } => match (self.as_bool(), self.setting_number()) {
                (Some(flag), _) => visitor.visit_bool(flag),
                (_, Some(number)) => match (number.as_u64(), number.as_i64()) {
                    (Some(whole), _) => visitor.visit_u64(whole),
                    (_, Some(whole)) => visitor.visit_i64(whole),
                    _ => visitor.visit_f64(number.as_f64().unwrap_or(f64::NAN)),
                },
                _ => visitor.visit_borrowed_str(text),
            },
        })
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        match &*self.content {
            Content::Scalar { text, .. } if self.plain() != Some("") => {
                self.locate(visitor.visit_borrowed_str(text))
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        self.deserialize_str(visitor)
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        self.deserialize_str(visitor)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        match self.plain().and_then(|text| text.parse().ok()).filter(|number: &f64| number.is_finite()) {
            Some(number) => self.locate(visitor.visit_f64(number)),
            None => self.deserialize_any(visitor),
        }
    }

    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        self.deserialize_f64(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        self.locate(if self.is_null() { visitor.visit_none() } else { visitor.visit_some(self) })
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Mismatch> {
        self.locate(visitor.visit_newtype_struct(self))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        self.locate(match &*self.content {
            Content::Scalar { text, .. } => visitor.visit_enum(text.as_str().into_deserializer()),
            Content::Map(entries) if entries.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(MapDeserializer::new(entries_of(entries))))
            }
            _ => Err(de::Error::custom("expected a name, or a mapping with one key")),
        })
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 char bytes byte_buf unit unit_struct
        seq tuple tuple_struct map struct ignored_any
    }
}
