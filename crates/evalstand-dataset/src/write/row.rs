//! [`NewRow`]: a case under the column names of the file it joins.

use std::collections::HashMap;

use evalstand_core::value::{self, Object, Value};
use evalstand_core::{Case, conversation};

use super::refusal;
use crate::error::Result;
use crate::fields::{criteria_list, describe, holds_passages, insert_metadata};
use crate::format::Format;
use crate::layout::{Columns, Layout, Role, normalise};
use crate::mapper::Mapper;
use crate::read::table::Header;
use crate::{chat, literal, path};

/// `case` in the form that loading gives every case, or the reason that no file can hold it.
pub(super) fn tidy(mut case: Case) -> Result<Case> {
    if case.input.is_null() {
        return Err(refusal("it has no input; give it one"));
    }
    let parts = [&case.input, &case.expected].into_iter().chain(case.metadata.values());
    let opaque = parts.chain(&case.scorers).find_map(value::find_opaque);
    if let Some(type_name) = opaque {
        return Err(refusal(format!("it holds a `{type_name}`, which has no JSON form; convert it first")));
    }
    case.id = case.id.trim().into();
    for (key, value) in std::mem::take(&mut case.metadata).into_iter().filter(|(_, value)| !value.is_null()) {
        insert_metadata(&mut case.metadata, key, value)?;
    }
    Ok(case)
}

pub(super) struct NewRow {
    pub fields: Object,
}

/// A new row of a table, with each text's column counted from 0.
pub(super) struct NewCells {
    /// The names that the header gains.
    pub names: Vec<(usize, String)>,
    pub cells: Vec<(usize, String)>,
    pub width: usize,
}

impl NewRow {
    /// Plans the row at `position`. Metadata keys of `case` take the spelling of the file's columns.
    pub fn plan(
        case: &mut Case,
        position: usize,
        file: &Mapper,
        columns: &Columns,
        format: Format,
    ) -> Result<Self> {
        let spellings = &file.spellings;
        let name = |role: Role, named: &Option<String>, usual: &str| {
            spellings.get(&role).or(named.as_ref()).map_or(usual.to_owned(), String::clone)
        };
        let mut fields = Object::new();
        let is_numbered = position > 0 && !spellings.contains_key(&Role::Id);
        if !is_numbered || case.id != Case::numbered_id(position) {
            fields.insert(name(Role::Id, &columns.id, "id"), case.id.as_str().into());
        }
        if file.chat().is_some() && case.input.is_string() {
            case.input = [chat::turn("user", &case.input)].into();
        }
        let (mut input, mut has_expected) = (case.input.clone(), !case.expected.is_null());
        if let (Value::Array(turns), Some(true)) = (&mut input, file.chat())
            && case.expected.is_string()
            && !spellings.contains_key(&Role::Expected)
        {
            turns.push(chat::turn("assistant", &case.expected));
            has_expected = false;
        }
        if format.is_table() && file.chat().is_some() {
            input = input.to_string().into();
        }
        if file.is_script() {
            fields.extend(script_fields(input, spellings, format)?);
        } else {
            fields.insert(name(Role::Input, &columns.input, "input"), input);
        }
        // A new table gets the column even so, for the people who will fill in more rows.
        if has_expected || spellings.is_empty() && (format.is_table() || columns.expected.is_some()) {
            fields.insert(name(Role::Expected, &columns.expected, "expected"), case.expected.clone());
        }
        if let Some((name, value)) = fields.iter().find(|(_, value)| format.is_table() && is_nested(value)) {
            let found = describe(value);
            return Err(refusal(format!(
                "its `{name}` is {found}, and a cell holds only text; use a .jsonl file"
            )));
        }

        if !case.scorers.is_empty() {
            fields.insert(name(Role::Scorers, &None, "scorers"), case.scorers.clone().into());
        }
        respell(&mut case.metadata, spellings);
        let mut nested = Object::new();
        for (key, value) in &case.metadata {
            let role = Role::Key(key.clone());
            let reads_back = Layout::resolve_partial(&[key], columns)?.roles() == [role.clone()];
            let may_be_new = reads_back && !spellings.contains_key(&Role::Metadata);
            let column = spellings.get(&role).or(may_be_new.then_some(key));
            let stored = if format.is_table() { cell(key, value) } else { Some(value.clone()) };
            match column.zip(stored) {
                Some((column, stored)) => fields.insert(column.clone(), stored),
                None => nested.insert(key.clone(), value.clone()),
            };
        }
        if !nested.is_empty() {
            fields.insert(name(Role::Metadata, &None, "metadata"), nested.into());
        }
        for role in [Role::Id, Role::Input, Role::Expected] {
            if let Some((column, inside)) = file.paths.get(&role)
                && let Some(value) = fields.shift_remove(&spellings[&role])
            {
                path::put(fields.entry(column).or_insert(Value::Null), inside, value);
            }
        }
        Ok(Self { fields })
    }

    /// The row under `header`. New columns go after the last.
    pub fn cells(&self, header: Option<&Header>) -> NewCells {
        let mut new = NewCells { names: Vec::new(), cells: Vec::new(), width: header.map_or(0, |h| h.width) };
        for (name, value) in &self.fields {
            let known = header.and_then(|header| header.names.iter().position(|other| other == name));
            let column = known.unwrap_or_else(|| {
                new.names.push((new.width, name.clone()));
                new.width += 1;
                new.width - 1
            });
            if !value.is_null() {
                new.cells.push((column, value::display(value).into()));
            }
        }
        new.cells.sort();
        new
    }
}

/// The parts of a conversation's `input`, under the names that the file has for them.
fn script_fields(input: Value, spellings: &HashMap<Role, String>, format: Format) -> Result<Object> {
    let is_script = |parts: &Object| parts.keys().all(|key| conversation::KEYS.contains(&&**key));
    let mut parts = input.as_object().filter(|it| is_script(it)).cloned().ok_or_else(|| {
        refusal(r#"the file holds conversations; give an input such as {"turns": ["Hi"]} or {"goal": "Get a refund"}"#)
    })?;
    respell(&mut parts, spellings);
    parts
        .values_mut()
        .filter(|it| format.is_table() && is_nested(it))
        .for_each(|it| *it = it.to_string().into());
    Ok(parts)
}

/// Renames `source` to `Source` where the file has such a column, instead of starting a second one.
fn respell(metadata: &mut Object, spellings: &HashMap<Role, String>) {
    let keys = spellings.keys().filter_map(|role| if let Role::Key(key) = role { Some(key) } else { None });
    let mut keys: Vec<&String> = keys.collect();
    keys.sort();
    for given in metadata.keys().filter(|key| !keys.contains(key)).cloned().collect::<Vec<_>>() {
        let like =
            keys.iter().find(|key| normalise(key) == normalise(&given) && !metadata.contains_key(**key));
        if let Some(&key) = like
            && let Some(value) = metadata.shift_remove(&given)
        {
            metadata.insert(key.clone(), value);
        }
    }
}

/// A metadata entry as a cell of its own; none where only the `metadata` column can hold it.
fn cell(key: &str, value: &Value) -> Option<Value> {
    if key == "criteria" {
        let names = criteria_list(value).ok()?;
        let joined = Value::from(names.join(", "));
        return Some(if criteria_list(&joined).ok()? == names { joined } else { value.to_string().into() });
    }
    if value.is_array() && holds_passages(key) {
        return Some(value.to_string().into()).filter(|text: &Value| literal::listed(text.clone()) == *value);
    }
    let is_blank = value.as_str().is_some_and(|text| text.trim().is_empty());
    let is_plain_name = !key.is_empty() && key.trim() == key;
    (is_plain_name && !is_blank && !is_nested(value)).then(|| value.clone())
}

fn is_nested(value: &Value) -> bool {
    value.is_array() || value.is_object()
}
