//! Turns the values of a row into the fields of a case.

use evalstand_core::trace::spans_of_messages;
use evalstand_core::value::{self, Object, Value};
use evalstand_core::{Case, Span, conversation};

use crate::error::{ErrorKind, Place, Result};
use crate::layout::{Layout, Role, normalise};
use crate::path::Miss;
use crate::{assertion, chat, json_value, literal, path, yaml};

const PASSAGE_NAMES: &[&str] =
    &["context", "contexts", "retrievedcontexts", "retrievalcontext", "referencecontexts"];

/// An id as text, or none where the value is null or blank. A whole number has no decimal point.
pub fn id_text(value: &Value) -> Result<Option<String>> {
    match value {
        Value::Null => Ok(None),
        Value::String(text) => Ok(Some(text.trim()).filter(|id| !id.is_empty()).map(String::from)),
        Value::Number(number) => {
            let text = number.to_string();
            Ok(Some(text.strip_suffix(".0").map(String::from).unwrap_or(text)))
        }
        other => Err(ErrorKind::BadId(describe(other)).into()),
    }
}

/// The names in a `criteria` value: a list, a list written as text (`["a", "b"]` or `['a', 'b']`),
/// or names separated by commas, semicolons, bars or line breaks.
pub fn criteria_list(value: &Value) -> Result<Vec<String>> {
    let name = |item: &Value| match item {
        Value::String(name) => Ok(name.trim().to_owned()),
        other => Err(ErrorKind::BadCriteria(describe(other)).into()),
    };
    match value {
        Value::Null => Ok(Vec::new()),
        Value::Array(items) => items.iter().map(name).collect(),
        Value::String(text) => {
            let bracketed = text.trim().strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
            if let Some(Ok(names)) = bracketed.map(|_| serde_json::from_str(text)) {
                return Ok(names);
            }
            let names = bracketed.unwrap_or(text).split([',', ';', '|', '\n']);
            let names = names.map(|name| name.trim().trim_matches(['\'', '"']));
            Ok(names.filter(|name| !name.is_empty()).map(String::from).collect())
        }
        other => Err(ErrorKind::BadCriteria(describe(other)).into()),
    }
}

/// What one row holds.
#[derive(Default)]
pub struct Parts {
    pub(crate) case: Case,
    /// The value of the column that was named for responses.
    pub(crate) response: Value,
    /// The assistant's closing turn, where the row is a conversation.
    pub(crate) reply: Option<Value>,
    /// What the assistant did, where the row is a conversation of a log.
    pub(crate) spans: Vec<Span>,
    /// The role of each dotted path that led nowhere, with paths that the row does have.
    pub missed: Vec<(Role, Vec<String>)>,
}

impl Parts {
    /// The row as a case of a dataset. Its input is null where the row has none.
    pub fn into_case(mut self) -> Case {
        if let Some(reply) = self.reply.filter(|reply| self.case.expected.is_null() && reply != "") {
            self.case.expected = reply;
        }
        self.case
    }

    fn set(&mut self, role: &Role, value: Value) -> Result<()> {
        let case = &mut self.case;
        match role {
            _ if value.is_null() => {}
            Role::Id => case.id = id_text(&value)?.unwrap_or_default(),
            Role::Input => case.input = value,
            Role::Expected => case.expected = value,
            Role::Scorers => case.scorers.extend(scorer_list(value)?),
            Role::Assertion(_) => match &*value::display(&value) {
                blank if blank.trim().is_empty() => {}
                cell => {
                    let written = assertion::parse(cell)?;
                    if written.is_none() && case.expected.is_null() {
                        case.expected = value.clone();
                    }
                    case.scorers.push(written.unwrap_or_else(|| assertion::equals(cell)));
                }
            },
            Role::Response => self.response = value,
            Role::Key(key) => insert_metadata(&mut case.metadata, key.clone(), value)?,
            Role::Metadata => {
                for (key, value) in entries(value)? {
                    insert_metadata(&mut case.metadata, key, value)?;
                }
            }
        }
        Ok(())
    }
}

/// The items of a `scorers` column: a list or one scorer, which in a table is written as JSON or YAML.
fn scorer_list(value: Value) -> Result<Vec<Value>> {
    let value = match value {
        Value::String(text) if text.trim().is_empty() => Value::Null,
        Value::String(text) => json_value::parse(&text).or_else(|_| {
            yaml::parse(&text, &Place::file("scorers".as_ref())).map(|it| it.to_value()).map_err(|error| {
                let example = r#"[{"contains": {"expected": "Paris"}}]"#;
                let cause = error.kind();
                ErrorKind::WrongValue(format!(
                    "the scorers cannot be read: {cause}; write them as in {example}"
                ))
            })
        })?,
        other => other,
    };
    Ok(match value {
        Value::Null => Vec::new(),
        Value::Array(items) => items,
        only => vec![only],
    })
}

impl Layout {
    /// What `values` make, one for each column, at `position` counted from 0. Null is no value.
    pub fn read(&self, position: usize, mut values: Vec<Value>) -> Result<Parts> {
        let mut parts = Parts::default();
        for it in &self.paths {
            let taken = path::take(values.get_mut(it.column).unwrap_or(&mut Value::Null), &it.inside);
            match taken.map_err(|miss| miss.under(&it.column_name)) {
                Ok(value) => parts.set(&it.role, value)?,
                Err(Miss::Absent(found)) => parts.missed.push((it.role.clone(), found)),
                Err(Miss::Text) => return Err(ErrorKind::PathIntoText(it.to_string()).into()),
            }
        }
        for (role, value) in self.roles().iter().zip(values) {
            parts.set(role, value)?;
        }
        if self.is_chat {
            parts.case.input = literal::listed(parts.case.input);
            let items = parts.case.input.as_str().and_then(|text| text.trim_start().strip_prefix('['));
            if items.is_some_and(|items| items.trim_start().starts_with(['{', '"', '\''])) {
                return Err(ErrorKind::BrokenMessages.into());
            }
            if let Some(messages) = parts.case.input.as_array().filter(|_| self.is_log) {
                parts.spans = spans_of_messages(messages);
            }
            parts.reply = self.takes_reply.then(|| chat::take_reply(&mut parts.case.input)).flatten();
        }
        if self.is_script {
            let mut script = Object::new();
            parts.case.metadata.retain(|key, value| {
                let (key, value) = (normalise(key), value.clone());
                let is_part = conversation::KEYS.contains(&&*key);
                script.extend(is_part.then(|| (key, literal::listed(value))));
                !is_part
            });
            parts.case.input = if script.is_empty() { Value::Null } else { script.into() };
        }
        if self.lists_answers {
            parts.case.expected = match literal::listed(parts.case.expected) {
                Value::Array(mut answers) if answers.len() < 2 => answers.pop().unwrap_or_default(),
                answers => answers,
            };
        }
        if parts.case.id.is_empty() {
            parts.case.id = Case::numbered_id(position);
        }
        Ok(parts)
    }
}

/// Whether the column of this name holds a list of passages.
pub(crate) fn holds_passages(key: &str) -> bool {
    PASSAGE_NAMES.contains(&&*normalise(key))
}

/// The entries of a `metadata` column, which in a table is an object written as JSON.
fn entries(value: Value) -> Result<Object> {
    let parsed = value.as_str().filter(|text| text.trim_start().starts_with('{')).map(json_value::parse);
    match (parsed, value) {
        (_, Value::Object(entries)) | (Some(Ok(Value::Object(entries))), _) => Ok(entries),
        (Some(Err(fault)), _) if !matches!(fault.kind, ErrorKind::Json { .. }) => Err(fault.kind.into()),
        (_, other) => Ok(Object::from_iter([("metadata".into(), other)])),
    }
}

/// Stores one entry, with the keys that evalstand itself reads in their usual form.
pub(crate) fn insert_metadata(metadata: &mut Object, key: String, value: Value) -> Result<()> {
    let value = match (key.as_str(), value) {
        ("criteria", value) => match criteria_list(&value)? {
            names if names.is_empty() => return Ok(()),
            names => names.into(),
        },
        ("category" | "difficulty", Value::String(text)) => match text.trim() {
            "" => return Ok(()),
            trimmed if trimmed.len() < text.len() => trimmed.into(),
            _ => text.into(),
        },
        (key, Value::String(text)) if text.trim_start().starts_with('[') && holds_passages(key) => {
            literal::listed(text.into())
        }
        (_, value) => value,
    };
    match metadata.entry(key) {
        serde_json::map::Entry::Vacant(entry) => drop(entry.insert(value)),
        serde_json::map::Entry::Occupied(entry) if *entry.get() == value => {}
        entry => return Err(ErrorKind::ConflictingMetadata(entry.key().clone()).into()),
    }
    Ok(())
}

/// A value's type, as a message names it.
pub(crate) fn describe(value: &Value) -> &'static str {
    match value {
        Value::Null => "empty",
        Value::Bool(_) => "true or false",
        Value::Number(_) => "a number",
        Value::String(_) => "text",
        Value::Array(_) => "a list",
        Value::Object(_) => "an object",
    }
}
