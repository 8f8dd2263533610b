//! OpenAI's Responses.

mod reply;

use evalstand_core::value::{Object, Value, display};
use serde_json::json;

use super::messages::{as_messages, image_url, parts, take_max_tokens, take_tools, with_instructions};
use super::{Answer, Assembler, Draft, Facts, Sent, ToolCall, WireFormat};
use crate::error::Failure;
use crate::json::{content_text, items, object, put, text};

/// The field of an assistant's message that holds the reply's own items, with its reasoning and phases.
pub(super) const CARRIED: &str = "response_items";

#[derive(Debug)]
pub(crate) struct Responses;

impl WireFormat for Responses {
    fn facts(&self) -> Facts {
        Facts::new("openai", &["/responses"])
    }

    fn messages(&self, sent: &Sent<'_>) -> Option<Value> {
        let prompt = sent.body.get("input").or(sent.body.get("prompt"))?;
        Some(with_instructions(&sent.body["instructions"], as_messages(prompt)))
    }

    fn encode(&self, draft: &mut Draft<'_>) -> Result<Object, Failure> {
        let (mut body, params) = (draft.start(), &mut draft.params);
        let format = params.shift_remove("response_format").map(|format| flatten(format, "json_schema"));
        let wording =
            object([("format", &format.into()), ("verbosity", &params.shift_remove("verbosity").into())]);
        let fields = [
            ("input", Some(draft.messages.iter().flat_map(input_items).collect())),
            ("max_output_tokens", take_max_tokens(params)),
            ("tools", take_tools(params).map(|tools| tools.into_iter().map(tool).collect())),
            ("tool_choice", params.shift_remove("tool_choice").map(|choice| flatten(choice, "function"))),
            ("text", (!wording.is_empty()).then(|| wording.into())),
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
        "assistant" if is_unedited(message) => items(&message[CARRIED]).to_vec(),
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

/// Whether a message still says what the items that it carries say.
fn is_unedited(message: &Value) -> bool {
    let read =
        |call: &Value| ToolCall::new(&call["id"], &call["function"]["name"], &call["function"]["arguments"]);
    reply::read(&json!({"output": message[CARRIED]})).is_some_and(|carried| {
        carried.text == content_text(&message["content"])
            && carried.tool_calls.into_iter().eq(items(&message["tool_calls"]).iter().map(read))
    })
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
