//! Messages that are spread over numbered attributes, as by OpenInference and the older OpenLLMetry.

use evalstand_core::value::{Object, Value};

use crate::attributes::Attributes;
use crate::reported::object;

/// The messages under `prefix` in OpenAI's form, if there are any. One that names no role has `role`.
pub(super) fn messages(from: &mut Attributes, prefix: &str, role: &str) -> Option<Value> {
    let items = from.items(prefix, "message.");
    (!items.is_empty()).then(|| items.into_iter().map(|item| message(item, role)).collect())
}

fn message(mut from: Attributes, role: &str) -> Value {
    let mut message = Object::with_capacity(3);
    message.insert("role".into(), from.text(&["role"]).map_or_else(|| role.into(), Value::from));
    let parts =
        from.items("contents.", "message_content.").into_iter().map(|part| Value::from(part.into_rest()));
    let parts = Vec::from_iter(parts);
    let content = from.take(&["content"]).map(Value::from);
    message
        .insert("content".into(), content.or((!parts.is_empty()).then(|| parts.into())).unwrap_or_default());
    let calls = from.items("tool_calls.", "tool_call.").into_iter().filter_map(|mut call| {
        tool_call(&mut call, &["function.name", "name"], &["function.arguments", "arguments"])
    });
    let mut calls = Vec::from_iter(calls);
    calls.extend(tool_call(
        &mut from,
        &["function_call_name", "function_call.name"],
        &["function_call_arguments_json", "function_call.arguments"],
    ));
    if !calls.is_empty() {
        message.insert("tool_calls".into(), calls.into());
    }
    for key in ["tool_call_id", "name", "finish_reason"] {
        message.extend(from.text(&[key]).map(|text| (key.into(), text.into())));
    }
    message.into()
}

fn tool_call(from: &mut Attributes, name: &[&str], arguments: &[&str]) -> Option<Value> {
    let name = from.text(name)?;
    let function = object([("name", name.into()), ("arguments", from.take(arguments).into())]);
    Some(object([("id", from.text(&["id"]).into()), ("function", function)]))
}
