//! [`Case`]: one input of an eval.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::spelling::composed;
use crate::value::{self, Object, Value};

/// One input of an eval, as JSON.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Case {
    /// Names the case across runs.
    pub id: String,
    /// What the task is given.
    pub input: Value,
    /// The reference answer; null where there is none.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub expected: Value,
    /// Anything else, such as `category`, `difficulty` and `criteria`.
    #[serde(default, skip_serializing_if = "Object::is_empty")]
    pub metadata: Object,
    /// Its own scorers, each written as in YAML. They apply after those of the eval.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scorers: Vec<Value>,
}

/// A dataset file, and how to read it.
#[derive(Default, Deserialize, schemars::JsonSchema)]
#[doc(hidden)]
#[serde(deny_unknown_fields)]
pub struct DatasetSpec {
    /// Its path from the eval file.
    pub file: String,
    /// The column of ids.
    pub id: Option<String>,
    /// The column of inputs, or a dotted path such as `inputs.question`.
    pub input: Option<String>,
    /// The column of reference answers.
    pub expected: Option<String>,
    /// Keeps only the cases of this category.
    pub category: Option<String>,
    /// The encoding of a text file that is not UTF-8, such as `windows-1252`.
    pub encoding: Option<String>,
    /// The name of every column of a table that has no header.
    pub columns: Option<Vec<String>>,
}

impl Case {
    /// The id of a case that was given none, from its position counted from 0.
    pub fn numbered_id(position: usize) -> String {
        format!("case_{:04}", position + 1)
    }

    /// Whether `id` is one of those, and so names another case once a row is inserted above it.
    pub fn is_numbered(id: &str) -> bool {
        id.strip_prefix("case_")
            .is_some_and(|it| it.len() >= 4 && it.bytes().all(|byte| byte.is_ascii_digit()))
    }

    /// The form of `id` by which runs are paired. An id from a file's name may have its accents composed on
    /// one machine and apart on another.
    pub fn pairing_key(id: &str) -> Cow<'_, str> {
        composed(id)
    }

    /// The group that the case's results are reported in.
    pub fn category(&self) -> Option<Cow<'_, str>> {
        self.named("category")
    }

    /// How hard the case is said to be.
    pub fn difficulty(&self) -> Option<Cow<'_, str>> {
        self.named("difficulty")
    }

    /// The groups that a value of the metadata puts a case in: one for each item of a list, or else one.
    #[doc(hidden)]
    pub fn names_in(value: &Value) -> impl Iterator<Item = String> {
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        let names = items.iter().filter(|it| !it.is_null()).map(value::display);
        names.map(|name| composed(&name).into()).filter(|name: &String| !name.is_empty())
    }

    fn named(&self, key: &str) -> Option<Cow<'_, str>> {
        let name = self.metadata.get(key).filter(|name| !name.is_null())?;
        // A list of one tag names the same group as the tag does.
        let name = if let Some([only]) = name.as_array().map(Vec::as_slice) { only } else { name };
        Some(name.as_str().map_or_else(|| value::display(name), composed)).filter(|name| !name.is_empty())
    }

    /// Changes when the input, the expected value or a scorer of its own does, which makes it another case
    /// to compare.
    pub fn fingerprint(&self) -> u64 {
        let content = value::fingerprint(&self.expected, value::fingerprint(&self.input, 0));
        self.scorer_fingerprints().fold(content, |seed, it| value::fingerprint(&it.into(), seed))
    }

    /// A hash of each of its own scorers, with the metadata that the scorer's templates name.
    pub fn scorer_fingerprints(&self) -> impl Iterator<Item = u64> {
        self.scorers.iter().map(|scorer| {
            let text = scorer.to_string();
            let is_named = |key: &str| {
                let tags = text.split("{{").skip(1).chain(text.split("{%").skip(1));
                tags.filter_map(|tag| tag.split('}').next()).any(|tag| tag.contains(key))
            };
            let named = self.metadata.iter().filter(|(key, _)| is_named(key));
            named
                .map(|(_, it)| value::fingerprint(it, 0))
                .fold(value::fingerprint(scorer, 0), u64::wrapping_add)
        })
    }
}
