//! Rows that are whole conversations, as fine-tuning files hold them.

use evalstand_core::Span;
use evalstand_core::trace::{spans_of_messages, tool_spans_of_messages};
use evalstand_core::transcript::{Message, Part};
use evalstand_core::value::{Value, decoded};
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
    // A provider runs its own tools in the middle of a reply.
    let after_results = reply.parts.rsplit(|part| matches!(part, Part::ToolResult { .. })).next()?;
    let calls = after_results.iter().filter_map(|part| match part {
        Part::ToolCall { name, arguments, .. } => Some(json!({"name": name, "arguments": arguments})),
        _ => None,
    });
    let calls: Vec<Value> = calls.collect();
    Some(if calls.is_empty() { reply.text().into() } else { calls.into() })
}

/// The messages in `value`, if it is a list that holds any.
pub(crate) fn messages(value: &Value) -> Vec<Value> {
    let list = decoded(value);
    list.as_array().filter(|it| it.iter().any(|it| Message::read(it).is_some())).cloned().unwrap_or_default()
}

/// The trace of a row whose `response` follows the messages `sent`. `whole` has the messages of the
/// provider's reply, if the row holds that.
pub(crate) fn trace(mut sent: Vec<Value>, whole: Vec<Value>, response: &Value) -> Vec<Span> {
    let listed = messages(response);
    if !listed.is_empty() && listed.starts_with(&sent) {
        sent = listed;
    } else if sent.last().and_then(of_assistant).is_some() {
        // The response repeats the end of the conversation.
    } else if !listed.is_empty() {
        sent.extend(listed);
    } else if !(whole.is_empty() || sent.is_empty() && tool_spans_of_messages(&whole).is_empty()) {
        sent.extend(whole);
    } else if response.is_string() && sent.iter().any(|it| of_assistant(it).is_some()) {
        // Words alone do not show that no tool was called, and so never start a trace.
        sent.push(turn("assistant", response));
    }
    spans_of_messages(&sent)
}

/// One turn of a conversation.
pub(crate) fn turn(role: &str, content: &Value) -> Value {
    json!({"role": role, "content": content})
}
