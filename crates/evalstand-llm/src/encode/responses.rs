//! Requests in OpenAI's Responses format.

use evalstand_core::value::{Object, Value, display};
use serde_json::json;

use super::{image_url, object, parts, take_max_tokens, take_tools};
use crate::wire::{content_text, items, text};

pub(super) fn fill(body: &mut Object, messages: &[Value], params: &mut Object) {
    body.insert("input".into(), messages.iter().flat_map(input_items).collect());
    if let Some(limit) = take_max_tokens(params) {
        body.insert("max_output_tokens".into(), limit);
    }
    if let Some(tools) = take_tools(params) {
        body.insert("tools".into(), tools.into_iter().map(tool).collect());
    }
    if let Some(choice) = params.shift_remove("tool_choice") {
        body.insert("tool_choice".into(), flatten(choice, "function"));
    }
    if let Some(format) = params.shift_remove("response_format") {
        body.insert("text".into(), json!({"format": flatten(format, "json_schema")}));
    }
    if let Some(effort) = params.shift_remove("reasoning_effort") {
        body.insert("reasoning".into(), json!({"effort": effort}));
    }
}

/// Chat nests a thing's fields under its type's name; Responses puts them beside the type.
fn flatten(value: Value, kind: &str) -> Value {
    let Some(fields) = value[kind].as_object() else { return value };
    let mut flat = object([("type", &kind.into())]);
    flat.extend(fields.clone());
    flat.into()
}

fn tool(tool: Value) -> Value {
    let translated = tool["function"].is_object();
    let mut flat = flatten(tool, "function");
    // Chat's tools are lax unless they say otherwise, and Responses' are strict.
    if translated && flat["strict"].is_null() {
        flat["strict"] = false.into();
    }
    flat
}

fn input_items(message: &Value) -> Vec<Value> {
    let content = &message["content"];
    match text(&message["role"]) {
        _ if message["type"].is_string() => vec![message.clone()],
        "tool" => {
            let output = if content.is_array() { content_text(content).into() } else { display(content) };
            vec![
                json!({"type": "function_call_output", "call_id": message["tool_call_id"], "output": output}),
            ]
        }
        "assistant" => {
            let said = Some(content_text(content)).filter(|said| !said.is_empty());
            let calls = items(&message["tool_calls"]).iter().map(|call| {
                let (name, arguments) = (&call["function"]["name"], display(&call["function"]["arguments"]));
                json!({"type": "function_call", "call_id": call["id"], "name": name, "arguments": arguments})
            });
            said.map(|said| json!({"role": "assistant", "content": said})).into_iter().chain(calls).collect()
        }
        role if content.is_string() => vec![json!({"role": role, "content": content})],
        role => {
            vec![json!({"role": role, "content": parts(content).into_iter().map(part).collect::<Value>()})]
        }
    }
}

fn part(part: Value) -> Value {
    match text(&part["type"]) {
        "text" => json!({"type": "input_text", "text": part["text"]}),
        "image_url" => {
            let detail = part["image_url"]["detail"].as_str().unwrap_or("auto");
            json!({"type": "input_image", "image_url": image_url(&part), "detail": detail})
        }
        "file" => flatten(json!({"input_file": part["file"]}), "input_file"),
        _ => part,
    }
}
