//! [`Yaml`]: a YAML document that keeps its lines, and each scalar as it was written.
//!
//! A scalar's type is decided only when it is used, so `007`, `no` and `1e3` stay text unless a
//! typed field asks for a number.

mod de;
mod node;
mod parser;

use std::path::Path;

use evalstand_core::value::Value;
use serde::de::DeserializeOwned;

use crate::error::{ErrorKind, Place, Result};
pub(crate) use node::{Content, Node};
pub(crate) use parser::parse;

/// Parses YAML text as a `T`. Errors name `file` and the line.
pub fn from_yaml<T: DeserializeOwned>(text: &str, file: impl AsRef<Path>) -> Result<T> {
    Yaml::parse(text, file)?.deserialize()
}

/// A YAML document or a part of one. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct Yaml {
    node: Node,
    place: Place,
}

impl Yaml {
    /// Parses one document, within the limits on nesting and aliases. Errors name `file` and the line.
    pub fn parse(text: &str, file: impl AsRef<Path>) -> Result<Self> {
        let place = Place::file(file.as_ref());
        Ok(Self { node: parse(text, &place)?, place })
    }

    /// Where this part starts.
    pub fn place(&self) -> Place {
        self.place.at(self.node.line)
    }

    /// The value of a mapping's `key`.
    pub fn get(&self, key: &str) -> Option<Self> {
        let Content::Map(entries) = &*self.node.content else { return None };
        entries.iter().find(|(name, _)| name.text() == key).map(|(_, value)| self.part(value))
    }

    /// The items of a list; none for anything else.
    pub fn items(&self) -> impl Iterator<Item = Self> {
        self.node.items().iter().map(|item| self.part(item))
    }

    /// This part as a case's data: a number only where JSON would write it the same, so `1.10` is text.
    pub fn to_value(&self) -> Value {
        self.node.to_value()
    }

    /// This part as settings. Where `T` takes any value, decimals such as `0.70` and `1e-6` are numbers.
    /// An unknown field or variant is an error with its line and the nearest right name.
    pub fn deserialize<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.node).map_err(|mismatch| {
            let place = self.place.at(mismatch.line.unwrap_or(self.node.line));
            place.error(ErrorKind::WrongValue(mismatch.message))
        })
    }

    fn part(&self, node: &Node) -> Self {
        Self { node: node.clone(), place: self.place.clone() }
    }
}
