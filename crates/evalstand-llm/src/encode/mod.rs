//! Translates a [`Request`] into the body that its provider takes.

mod anthropic;
mod gemini;
mod responses;

use evalstand_core::value::{Object, Value};
use serde_json::json;

use crate::Request;
use crate::error::Fault;
use crate::quirks::Changes;
use crate::route::{Action, Route};
use crate::wire::{Wire, text};

/// For embeddings, the request's messages are the texts.
pub(crate) fn body(
    request: &Request,
    route: &Route,
    action: Action,
    changes: &Changes,
) -> Result<Value, Fault> {
    let (messages, name) = (&request.messages, route.name.as_str());
    check(messages, action)?;
    let mut params = request.params.clone();
    params.retain(|name, value| !value.is_null() && name != "stream");
    if route.wire == Wire::Chat && action == Action::Stream {
        params.entry("stream_options").or_insert_with(|| json!({"include_usage": true}));
    } else {
        params.shift_remove("stream_options");
    }
    changes.apply(&mut params);

    let mut body = Object::new();
    if !route.wire.is_gemini() {
        body.insert("model".into(), name.into());
        if action == Action::Stream {
            body.insert("stream".into(), true.into());
        }
    }
    match route.wire {
        Wire::Chat => drop(body.insert("messages".into(), messages.clone().into())),
        Wire::Responses => responses::fill(&mut body, messages, &mut params),
        Wire::Anthropic => anthropic::fill(&mut body, messages, &mut params)?,
        Wire::Gemini => gemini::fill(&mut body, messages, &mut params)?,
        Wire::OpenAiEmbeddings => {
            params.shift_remove("encoding_format");
            body.insert("input".into(), messages.clone().into());
        }
        Wire::GeminiEmbeddings => gemini::fill_embeddings(&mut body, name, messages, &mut params),
    }
    for (name, value) in params.into_iter().chain(request.extra_body.clone()) {
        match (body.get_mut(&name), value) {
            (Some(Value::Object(translated)), Value::Object(given)) => translated.extend(given),
            (_, value) => drop(body.insert(name, value)),
        }
    }
    Ok(body.into())
}

fn check(messages: &[Value], action: Action) -> Result<(), Fault> {
    const EXAMPLE: &str = r#"{"role": "user", "content": "Hello"}"#;
    // Items of the Responses format have a type in place of a role.
    let malformed = |message: &Value| !message["role"].is_string() && !message["type"].is_string();
    match messages.iter().position(malformed) {
        _ if action == Action::Embed && messages.is_empty() => {
            Err(Fault::invalid("there is no text to embed."))
        }
        _ if action == Action::Embed => Ok(()),
        _ if messages.is_empty() => {
            Err(Fault::invalid(format!("there are no messages. Add one such as {EXAMPLE}.")))
        }
        Some(index) => {
            Err(Fault::invalid(format!("message {} has no role. Write it as {EXAMPLE}.", index + 1)))
        }
        None => Ok(()),
    }
}

fn is_instruction(message: &Value) -> bool {
    matches!(text(&message["role"]), "system" | "developer")
}

/// A message's content as a list of parts. Empty text is left out, since providers reject it.
fn parts(content: &Value) -> Vec<Value> {
    let parts = match content {
        Value::Null => Vec::new(),
        Value::Array(parts) => parts.clone(),
        other => vec![evalstand_core::value::display(other).into()],
    };
    let typed = |part: Value| if part.is_string() { json!({"type": "text", "text": part}) } else { part };
    parts.into_iter().map(typed).filter(|part| part["text"] != "").collect()
}

/// The address of an `image_url` part, in its long or short form.
fn image_url(part: &Value) -> &str {
    part["image_url"].as_str().unwrap_or_else(|| text(&part["image_url"]["url"]))
}

/// The media type and the content of a `data:` URL.
fn inline_data(url: &str) -> Option<(&str, &str)> {
    url.strip_prefix("data:")?.split_once(";base64,")
}

fn take_max_tokens(params: &mut Object) -> Option<Value> {
    let older = params.shift_remove("max_tokens");
    params.shift_remove("max_completion_tokens").or(older)
}

fn take_stop_sequences(params: &mut Object) -> Option<Value> {
    params.shift_remove("stop").map(|stop| if stop.is_array() { stop } else { json!([stop]) })
}

/// Takes `tools` if it is a list. Anything else passes through, for the provider to judge.
fn take_tools(params: &mut Object) -> Option<Vec<Value>> {
    let tools = params.get("tools")?.as_array()?.clone();
    params.shift_remove("tools");
    Some(tools)
}

/// The name and parsed arguments of an earlier tool call.
fn called_function(call: &Value) -> Result<(&Value, Value), Fault> {
    let function = &call["function"];
    let arguments = crate::ToolCall::new(&call["id"], &function["name"], &function["arguments"]).arguments;
    if function["name"].is_string() && arguments.is_object() {
        return Ok((&function["name"], arguments));
    }
    Err(Fault::invalid(format!(
        "the tool call {} in the messages needs a `function` with a `name`, and `arguments` that are a JSON object.",
        call["id"]
    )))
}

/// An object of those `fields` that are not null.
fn object<const N: usize>(fields: [(&str, &Value); N]) -> Object {
    let present = fields.into_iter().filter(|(_, value)| !value.is_null());
    present.map(|(name, value)| (name.to_owned(), value.clone())).collect()
}

/// Turns of a conversation in which neighbours of one role are joined, as the results of parallel
/// tool calls must be.
#[derive(Default)]
struct Turns(Vec<(&'static str, Vec<Value>)>);

impl Turns {
    fn push(&mut self, role: &'static str, parts: Vec<Value>) {
        match self.0.last_mut() {
            Some((last, earlier)) if *last == role => earlier.extend(parts),
            _ => self.0.push((role, parts)),
        }
    }
}
