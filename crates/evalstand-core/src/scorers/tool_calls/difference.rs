//! Says in which arguments two calls differ.

use crate::scorers::tool_use::brief;
use crate::value::{self, Value};

/// A phrase for each place at which `given` is not what is `wanted`.
pub(super) fn differences(wanted: &Value, given: &Value) -> Vec<String> {
    let mut found = Vec::new();
    compare("", Some(wanted), Some(given), &mut found);
    found
}

fn compare(path: &str, wanted: Option<&Value>, given: Option<&Value>, found: &mut Vec<String>) {
    let show = |it: &Value| brief(&if it.is_string() { it.to_string().into() } else { value::as_text(it) });
    let place = if path.is_empty() { "its input".into() } else { format!("`{}`", brief(path)) };
    match (wanted, given) {
        (Some(Value::Object(wanted)), Some(Value::Object(given))) => {
            for key in wanted.keys().chain(given.keys().filter(|key| !wanted.contains_key(*key))) {
                let inside = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
                compare(&inside, wanted.get(key), given.get(key), found);
            }
        }
        (Some(Value::Array(wanted)), Some(Value::Array(given))) => {
            for at in 0..wanted.len().max(given.len()) {
                compare(&format!("{path}[{at}]"), wanted.get(at), given.get(at), found);
            }
        }
        (Some(wanted), Some(given)) if !value::equal(wanted, given) => {
            found.push(format!("{place} is {}, and should be {}", show(given), show(wanted)));
        }
        (Some(wanted), None) => found.push(format!("{place} is missing, and should be {}", show(wanted))),
        (None, Some(given)) => found.push(format!("{place} is {}, and was not expected", show(given))),
        _ => {}
    }
}
