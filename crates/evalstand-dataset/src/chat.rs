//! Rows that are whole conversations, as fine-tuning files hold them.

use evalstand_core::transcript::{Message, Part};
use evalstand_core::value::Value;
use serde_json::json;

/// Takes the assistant's closing turn off `messages`: its tool calls if it makes any, or else its text.
pub(crate) fn take_reply(messages: &mut Value) -> Option<Value> {
    of_assistant(messages.as_array()?.last()?)?;
    take_last_reply(messages)
}

fn of_assistant(message: &Value) -> Option<Message> {
    Message::read(message).filter(|it| it.role.trim().eq_ignore_ascii_case("assistant"))
}

/// The same for the assistant's last turn, wherever that is. What follows it goes too.
pub(crate) fn take_last_reply(messages: &mut Value) -> Option<Value> {
    let turns = messages.as_array_mut()?;
    let (at, reply) = turns.iter().enumerate().rev().find_map(|(at, it)| Some((at, of_assistant(it)?)))?;
    turns.truncate(at);
    if turns.is_empty() {
        *messages = Value::Null;
    }
    let calls = reply.parts.iter().filter_map(|part| match part {
        Part::ToolCall { name, arguments, .. } => Some(json!({"name": name, "arguments": arguments})),
        _ => None,
    });
    let calls: Vec<Value> = calls.collect();
    Some(if calls.is_empty() { reply.text().into() } else { calls.into() })
}

/// One turn of a conversation.
pub(crate) fn turn(role: &str, content: &Value) -> Value {
    json!({"role": role, "content": content})
}
