//! OpenAI's Responses.

mod reply;

use evalstand_core::value::{Object, Value, display};
use serde_json::json;

use super::messages::{image_url, parts, take_max_tokens, take_tools, with_instructions};
use super::{Answer, Assembler, Draft, Facts, WireFormat};
use crate::error::Failure;
use crate::json::{content_text, items, object, put, text};

#[derive(Debug)]
pub(crate) struct Responses;

impl WireFormat for Responses {
    fn facts(&self) -> Facts {
        Facts::new("openai", &["/responses"])
    }

    fn messages(&self, body: &Value, _: &dyn Fn(&str) -> bool) -> Option<Value> {
        let prompt = body.get("input").or(body.get("prompt"))?;
        let messages =
            prompt.as_array().cloned().unwrap_or_else(|| vec![json!({"role": "user", "content": prompt})]);
        Some(with_instructions(&body["instructions"], messages))
    }

    fn encode(&self, draft: &mut Draft<'_>) -> Result<Object, Failure> {
        let (mut body, params) = (draft.start(), &mut draft.params);
        let format = params.shift_remove("response_format").map(|format| flatten(format, "json_schema"));
        let fields = [
            ("input", Some(draft.messages.iter().flat_map(input_items).collect())),
            ("max_output_tokens", take_max_tokens(params)),
            ("tools", take_tools(params).map(|tools| tools.into_iter().map(tool).collect())),
            ("tool_choice", params.shift_remove("tool_choice").map(|choice| flatten(choice, "function"))),
            ("text", format.map(|format| json!({"format": format}))),
            ("reasoning", params.shift_remove("reasoning_effort").map(|effort| json!({"effort": effort}))),
        ];
        put(&mut body, fields);
        Ok(body)
    }

    fn assembler(&self) -> Option<Box<dyn Assembler>> {
        Some(Box::<reply::Stream>::default())
    }

    fn decode(&self, body: &Value) -> Option<Answer> {
        reply::read(body)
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
