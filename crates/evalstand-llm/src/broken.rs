//! Replies that can be read, but are no answer.

use evalstand_core::value::Value;

use crate::decode::Answer;
use crate::subject::Subject;
use crate::wire::{items, text};

/// The finish reasons by which providers say that generation failed.
const FAILURES: [&str; 10] = [
    "error",
    "network_error",
    "abort",
    "insufficient_system_resource",
    "malformed_function_call",
    "malformed_response",
    "missing_thought_signature",
    "unexpected_tool_call",
    "too_many_tool_calls",
    "other",
];

/// What is wrong with `answer`, if anything. It completes the sentence "the reply ...".
pub(crate) fn defect(subject: &Subject, answer: &Answer) -> Option<String> {
    let reason = answer.finish_reason.as_deref();
    if let Some(reason) = reason.filter(|reason| FAILURES.contains(reason)) {
        return Some(format!("ended in a failure (finish reason `{reason}`)"));
    }
    let says_something = !answer.text.is_empty()
        || !answer.tool_calls.is_empty()
        || answer.refusal.is_some()
        || answer.has_content;
    // A model may have nothing to add to a tool's result.
    let may_be_silent = subject.wire.embeds()
        || matches!(reason, Some("length" | "pause_turn"))
        || items(&subject.input).last().is_some_and(is_from_a_tool);
    (!says_something && !may_be_silent).then(|| "has no text, tool call or refusal".into())
}

fn is_from_a_tool(message: &Value) -> bool {
    let is_result = |part: &Value| part["type"] == "tool_result" || part["functionResponse"].is_object();
    matches!(text(&message["role"]), "tool" | "function")
        || text(&message["type"]).ends_with("_output")
        || items(&message["content"]).iter().any(is_result)
}
