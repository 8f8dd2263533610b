//! Takes apart messages and parameters in OpenAI's chat vocabulary, for the formats that translate them.

use evalstand_core::value::{Object, Value};
use serde_json::json;

use super::ToolCall;
use crate::error::Failure;
use crate::json::{items, object, text};

/// For formats that have no JSON mode.
pub(super) const ASK_FOR_JSON: &str = "Reply with one JSON object and nothing else.";

/// The messages of an SDK's request, with its instructions, if any, as the first.
pub(super) fn with_instructions(instructions: &Value, messages: impl IntoIterator<Item = Value>) -> Value {
    let first = (!instructions.is_null()).then(|| json!({"role": "system", "content": instructions}));
    first.into_iter().chain(messages).collect()
}

/// A prompt that may be one text, as a list of messages.
pub(super) fn as_messages(prompt: &Value) -> Vec<Value> {
    prompt.as_array().cloned().unwrap_or_else(|| vec![json!({"role": "user", "content": prompt})])
}

/// A list of parts, or its text if that is all there is.
pub(super) fn sole_text(parts: &Value) -> Value {
    match items(parts) {
        [only] if only["text"].is_string() => only["text"].clone(),
        _ => parts.clone(),
    }
}

/// A tool's name, description and strictness, and its schema as Claude takes it, if it is a function.
pub(super) fn declared_function(tool: &Value) -> Option<(Object, Value)> {
    let function = tool.get("function").filter(|function| function.is_object())?;
    let schema = function.get("parameters").cloned().unwrap_or(json!({"type": "object", "properties": {}}));
    let schema = if function["strict"] == true { super::schema::for_anthropic(&schema) } else { schema };
    Some((object(["name", "description", "strict"].map(|field| (field, &function[field]))), schema))
}

/// The tokens of thinking for a `reasoning_effort`, for models that take a number.
pub(super) fn thinking_budget(effort: &Value) -> Option<u64> {
    match text(effort) {
        "none" => Some(0),
        "minimal" | "low" => Some(1024),
        "medium" => Some(8192),
        "high" | "xhigh" | "max" => Some(16_384),
        _ => None,
    }
}

pub(super) fn is_instruction(message: &Value) -> bool {
    matches!(text(&message["role"]), "system" | "developer")
}

/// A message's content as a list of parts. Empty text is left out, since providers reject it.
pub(super) fn parts(content: &Value) -> Vec<Value> {
    let parts = match content {
        Value::Null => Vec::new(),
        Value::Array(parts) => parts.clone(),
        other => vec![evalstand_core::value::display(other).into()],
    };
    let typed = |part: Value| if part.is_string() { json!({"type": "text", "text": part}) } else { part };
    parts.into_iter().map(typed).filter(|part| part["text"] != "").collect()
}

/// The address of an `image_url` part, in its long or short form.
pub(super) fn image_url(part: &Value) -> &str {
    part["image_url"].as_str().unwrap_or_else(|| text(&part["image_url"]["url"]))
}

/// The media type and the content of a `data:` URL.
pub(super) fn inline_data(url: &str) -> Option<(&str, &str)> {
    url.strip_prefix("data:")?.split_once(";base64,")
}

pub(super) fn take_max_tokens(params: &mut Object) -> Option<Value> {
    let older = params.shift_remove("max_tokens");
    params.shift_remove("max_completion_tokens").or(older)
}

pub(super) fn take_stop_sequences(params: &mut Object) -> Option<Value> {
    params.shift_remove("stop").map(|stop| if stop.is_array() { stop } else { json!([stop]) })
}

/// Takes `tools` if it is a list. Anything else passes through, for the provider to judge.
pub(super) fn take_tools(params: &mut Object) -> Option<Vec<Value>> {
    let tools = params.get("tools")?.as_array()?.clone();
    params.shift_remove("tools");
    Some(tools)
}

/// The name and parsed arguments of an earlier tool call.
pub(super) fn called_function(call: &Value) -> Result<(&Value, Value), Failure> {
    let function = &call["function"];
    let arguments = ToolCall::new(&call["id"], &function["name"], &function["arguments"]).arguments;
    if function["name"].is_string() && arguments.is_object() {
        return Ok((&function["name"], arguments));
    }
    Err(Failure::invalid(format!(
        "the tool call {} in the messages needs a `function` with a `name`, and `arguments` that are a JSON object.",
        call["id"]
    )))
}

/// Turns of a conversation in which neighbours of one role are joined, as the results of parallel
/// tool calls must be.
#[derive(Default)]
pub(super) struct Turns(pub Vec<(&'static str, Vec<Value>)>);

impl Turns {
    pub fn push(&mut self, role: &'static str, parts: Vec<Value>) {
        match self.0.last_mut() {
            Some((last, earlier)) if *last == role => earlier.extend(parts),
            _ => self.0.push((role, parts)),
        }
    }
}
