//! [`Taken`]: the ids and the inputs that a file has, and what that means for a new case.

use std::collections::{HashMap, HashSet};

use evalstand_core::Case;
use evalstand_core::value::{self, Value};
use xxhash_rust::xxh3::xxh3_128;

use crate::error::{ErrorKind, Result};

/// What to do about a case that is like one of the file.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Known {
    /// An id that is taken is an error.
    RefuseId,
    /// An input that is there is skipped, and an id that is taken gets a number.
    SkipInput,
}

#[derive(Default)]
pub(super) struct Taken {
    /// The first line of each id.
    lines: HashMap<String, usize>,
    inputs: HashSet<u128>,
}

impl Taken {
    pub fn add(&mut self, case: Case, line: usize) {
        self.inputs.insert(key(&case.input));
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
        if !self.inputs.insert(key(&case.input)) && known == Known::SkipInput {
            return Ok(None);
        }
        let is_free = |id: &String| !self.lines.contains_key(id);
        let id = match self.lines.get(&case.id) {
            _ if case.id.is_empty() => (position..).map(Case::numbered_id).find(is_free),
            None => Some(case.id.clone()),
            Some(_) if known == Known::SkipInput => (2..).map(|n| format!("{}-{n}", case.id)).find(is_free),
            Some(&first) => return Err(ErrorKind::DuplicateId { id: case.id.clone(), unit, first }.into()),
        };
        Ok(id.inspect(|id| _ = self.lines.insert(id.clone(), 0)))
    }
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
