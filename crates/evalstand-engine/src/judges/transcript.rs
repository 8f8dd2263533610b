//! How a conversation is shown to a judge.

use evalstand_core::scorers::reading::without_reasoning;
use evalstand_core::transcript::{Message, Part};
use evalstand_core::value::{Object, Value};
use serde_json::json;

/// Tells a judge whose words it rates.
pub(super) const NOTE: &str = "The output is a whole conversation, one message a line. \
    Only the messages with the role `assistant` are the application's work.";

/// A message a line, without reasoning. As JSON, no text can pass for another speaker's.
pub(super) fn lines<'a>(messages: impl Iterator<Item = &'a Message>) -> Result<String, String> {
    let line = |message: &Message| {
        let mut content = Value::from(message.text());
        let mut calls = Vec::new();
        if message.role == "assistant" {
            content = without_reasoning(&content)?.into_owned();
        }
        let mut results = Vec::new();
        for part in &message.parts {
            match part {
                Part::ToolCall { name, arguments, .. } => {
                    calls.push(json!({"name": name, "arguments": arguments}))
                }
                Part::ToolResult { result, is_error: true, .. } => results.push(json!({"error": result})),
                Part::ToolResult { result, .. } => results.push(result.clone()),
                Part::Text(_) | Part::Other(_) => {}
            }
        }
        let mut line = Object::from_iter([("role".into(), message.role.as_str().into())]);
        line.extend((content != "" || calls.len() + results.len() == 0).then(|| ("content".into(), content)));
        for (key, items) in [("tool_calls", calls), ("results", results)] {
            line.extend((!items.is_empty()).then(|| (key.into(), items.into())));
        }
        Ok(Value::from(line).to_string())
    };
    Ok(messages.map(line).collect::<Result<Vec<_>, String>>()?.join("\n"))
}
