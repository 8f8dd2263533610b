//! Reads the calls that a case expects.

use crate::scorers::text::scorable;
use crate::value::{Value, decoded};
use crate::{Case, suggest};

const LISTS: [&str; 3] = ["tool_calls", "expected_tools", "expectedTools"];
const ARGUMENTS: [&str; 6] = ["arguments", "args", "input", "input_parameters", "inputParameters", "kwargs"];
/// Keys that providers and other tools give a call, and that expect nothing of it.
const REMARKS: [&str; 6] = ["id", "call_id", "type", "index", "description", "reasoning"];
const NO_LIST: &str =
    "the case needs `tool_calls` in its metadata: a list of names, or of objects with `name` and `arguments`";

pub(super) struct Expected {
    pub name: String,
    /// Null accepts any.
    pub arguments: Value,
}

pub(super) fn of(case: &Case) -> Result<Vec<Expected>, String> {
    let listed = LISTS.iter().filter_map(|key| case.metadata.get(*key)).find(|it| !it.is_null());
    let listed = listed.unwrap_or(&case.expected);
    let listed = decoded(scorable(listed, "the list of expected calls", "give it as JSON data")?);
    listed.as_array().map_or(std::slice::from_ref(&*listed), Vec::as_slice).iter().map(read).collect()
}

/// Reads a bare name, or a call in the shape that any of the large providers gives it.
fn read(item: &Value) -> Result<Expected, String> {
    let call = item.get("function").unwrap_or(item);
    let name = call.get("name").unwrap_or(call).as_str();
    let name = name.filter(|it| !it.is_empty() && !it.contains(char::is_whitespace)).ok_or(NO_LIST)?;
    let outer = item.as_object().filter(|_| item.get("function").is_some());
    let mut given = Vec::new();
    for (key, value) in outer.into_iter().chain(call.as_object()).flatten().filter(|it| !it.1.is_null()) {
        if ARGUMENTS.contains(&&**key) {
            given.push(decoded(value).into_owned());
        } else if !["name", "function"].iter().chain(&REMARKS).any(|it| it == key) {
            let hint = suggest::hint(key, ["name", "arguments"]);
            return Err(format!("the expected call to `{name}` has the unknown key `{key}`; {hint}"));
        }
    }
    if given.len() > 1 {
        return Err(format!(
            "the expected call to `{name}` gives its arguments twice; keep only `arguments`"
        ));
    }
    Ok(Expected { name: name.into(), arguments: given.pop().unwrap_or_default() })
}
