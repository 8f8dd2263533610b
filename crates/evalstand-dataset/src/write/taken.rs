//! [`Taken`]: the ids and the cases that a file has, and what that means for a new case.

use std::collections::HashMap;

use evalstand_core::Case;
use evalstand_core::value::{self, Value};
use xxhash_rust::xxh3::xxh3_128;

use crate::error::{ErrorKind, Result};
use crate::fields::holds_passages;
use crate::layout::normalise;

/// What to do about a case that is like one of the file.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Known {
    /// An id that is taken is an error.
    RefuseId,
    /// A case that is there is skipped, and an id that is taken gets a number.
    Skip,
}

#[derive(Default)]
pub(super) struct Taken {
    /// The first line of each id.
    lines: HashMap<String, usize>,
    /// For each input, the details of every case that has it.
    inputs: HashMap<u128, Vec<Vec<Detail>>>,
}

impl Taken {
    pub fn add(&mut self, case: Case, line: usize) {
        self.inputs.entry(key(&case.input)).or_default().push(details(&case));
        self.lines.entry(case.id).or_insert(line);
    }

    /// The id of `case` at `position`, unless it is skipped.
    pub fn claim(
        &mut self,
        case: &Case,
        position: usize,
        known: Known,
        unit: &'static str,
    ) -> Result<Option<String>> {
        let (alike, own) = (self.inputs.entry(key(&case.input)).or_default(), details(case));
        // One that has since been given more, such as an expected value, is still the same case.
        if known == Known::Skip && alike.iter().any(|other| own.iter().all(|it| other.contains(it))) {
            return Ok(None);
        }
        alike.push(own);
        let is_free = |id: &String| !self.lines.contains_key(id);
        let id = match self.lines.get(&case.id) {
            _ if case.id.is_empty() => (position..).map(Case::numbered_id).find(is_free),
            None => Some(case.id.clone()),
            Some(_) if known == Known::Skip => (2..).map(|n| format!("{}-{n}", case.id)).find(is_free),
            Some(&first) => return Err(ErrorKind::DuplicateId { id: case.id.clone(), unit, first }.into()),
        };
        Ok(id.inspect(|id| _ = self.lines.insert(id.clone(), 0)))
    }
}

/// The hashes of a part's name and of its value.
type Detail = (u128, u128);

/// What sets `case` apart from others with its input. A log's times, ids and figures do not, nor do labels.
fn details(case: &Case) -> Vec<Detail> {
    let is_word = |token: &str| {
        let word = token.trim_matches(|it: char| !it.is_alphanumeric());
        !word.is_empty() && word.chars().all(char::is_alphabetic)
    };
    let metadata = case.metadata.iter().filter(|(name, value)| match value {
        _ if ["category", "difficulty"].contains(&name.as_str()) => false,
        Value::Array(_) | Value::Object(_) => true,
        _ => holds_passages(name) || value::display(value).split_whitespace().any(is_word),
    });
    let scorers = case.scorers.iter().map(|scorer| ("scorers", scorer));
    let parts = metadata.map(|(name, value)| (name.as_str(), value)).chain(scorers);
    let parts = parts.chain([("expected", &case.expected)]).filter(|(_, value)| !value.is_null());
    parts.map(|(name, value)| (xxh3_128(normalise(name).as_bytes()), key(value))).collect()
}

/// The same in every form in which a file may hold `input`: a table as text, and a file of chats as one turn.
fn key(input: &Value) -> u128 {
    let input = match input.as_array().map(Vec::as_slice) {
        Some([turn]) if turn["role"] == "user" && turn["content"].is_string() => &turn["content"],
        _ => input,
    };
    match input {
        Value::Array(_) | Value::Object(_) => value::fingerprint(input, 0).into(),
        _ => xxh3_128(value::display(input).trim().as_bytes()),
    }
}
