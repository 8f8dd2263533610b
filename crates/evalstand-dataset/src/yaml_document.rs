//! [`Yaml`]: a YAML document that keeps its lines, and each scalar as it was written.
//!
//! A scalar's type is decided only when it is used, so `007`, `no` and `1e3` stay text unless a
//! typed field asks for a number.

use std::path::Path;

use evalstand_core::scorers::CATALOG;
use evalstand_core::value::Value;
use evalstand_core::{Case, suggest};
use serde::de::DeserializeOwned;

use crate::cases::{Cases, CategoryFilter};
use crate::error::{Error, ErrorKind, Place, Result};
use crate::layout::Columns;
use crate::mapper::Mapper;
use crate::read::Rows;
use crate::yaml::{Content, Node, parse};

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
        crate::read::refuse_code_fence(text, 1, &place)?;
        Ok(Self { node: parse(text, &place)?, place })
    }

    /// Where this part starts.
    pub fn place(&self) -> Place {
        self.place.at(self.node.line)
    }

    /// An error at this part's line.
    pub fn error(&self, message: impl Into<String>) -> Error {
        self.place().error(ErrorKind::WrongValue(message.into()))
    }

    /// The text of a scalar that is not null.
    pub fn text(&self) -> Option<&str> {
        let is_text = matches!(*self.node.content, Content::Scalar { .. }) && !self.node.is_null();
        is_text.then(|| self.node.text())
    }

    /// Whether this part is a mapping.
    pub fn is_mapping(&self) -> bool {
        matches!(*self.node.content, Content::Map(_))
    }

    /// The keys and values of a mapping; none for anything else.
    pub fn entries(&self) -> impl Iterator<Item = (Self, Self)> {
        self.node.entries().iter().map(|(key, value)| (self.part(key), self.part(value)))
    }

    /// This mapping with `key` set to `value`, both of the same document.
    #[must_use]
    pub fn with(&self, key: &Self, value: &Self) -> Self {
        let others = self.node.entries().iter().filter(|(name, _)| name.text() != key.node.text());
        let entries = others.cloned().chain([(key.node.clone(), value.node.clone())]).collect();
        self.part(&Node { content: Content::Map(entries).into(), ..self.node.clone() })
    }

    /// The items of a list as cases, read as those of a dataset file are.
    pub fn cases(&self) -> Result<Vec<Case>> {
        self.items().try_for_each(|case| case.refuse_misspelt_scorers())?;
        let mapper = Mapper::new(Rows::from_list(&self.node, self.place()), &Columns::default())?;
        Cases::new(mapper, CategoryFilter::new(None)).collect()
    }

    /// The value of a mapping's `key`.
    pub fn get(&self, key: &str) -> Option<Self> {
        self.node.entries().iter().find(|(name, _)| name.text() == key).map(|(_, value)| self.part(value))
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

    /// Any unknown key of a case is metadata, so these assertions would never be checked.
    fn refuse_misspelt_scorers(&self) -> Result<()> {
        const KEYS: [&str; 2] = ["assert", "scorers"];
        let is_scorer = |item: Self| {
            let is_named = |name: &str| item.text() == Some(name) || item.get(name).is_some();
            let is_type = |kind: &str| crate::ASSERTION_TYPES.contains(&kind.trim_start_matches("not-"));
            item.get("type").is_some_and(|kind| kind.text().is_some_and(is_type))
                || CATALOG
                    .iter()
                    .map(|entry| entry.name)
                    .chain(["not", "required", "each_turn", "last_turn"])
                    .any(is_named)
        };
        for (key, value) in self.entries() {
            let name = crate::layout::normalise(key.text().unwrap_or_default());
            if !KEYS.contains(&&*name)
                && suggest::is_near(&name, KEYS, 0.55)
                && (["asserts", "assertions", "scorer"].contains(&&*name) || value.items().any(is_scorer))
            {
                let hint = suggest::hint(&name, KEYS);
                return Err(key.error(format!(
                    "a case has no key `{name}`; {hint} If it is data, put it under `metadata`"
                )));
            }
        }
        Ok(())
    }

    fn part(&self, node: &Node) -> Self {
        Self { node: node.clone(), place: self.place.clone() }
    }
}
