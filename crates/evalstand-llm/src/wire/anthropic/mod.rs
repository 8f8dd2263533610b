//! Anthropic's Messages.

mod reply;

use evalstand_core::value::{Object, Value};
use serde_json::json;

use super::messages::*;
use super::{Answer, Assembler, Draft, Facts, WireFormat};
use crate::error::Failure;
use crate::json::{items, object, put, text};

/// The version that compatible servers know too, and that still takes `temperature`.
const VERSION: (&str, &str) = ("anthropic-version", "2023-06-01");
/// Anthropic requires a cap.
const DEFAULT_MAX_TOKENS: u64 = 8192;
const LARGEST_ENUM: i64 = 100;
const BOUNDS: [&str; 5] = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"];

#[derive(Debug)]
pub(crate) struct Messages;

impl WireFormat for Messages {
    fn facts(&self) -> Facts {
        Facts {
            header: Some(VERSION),
            ..Facts::new("anthropic", &["/messages", ":rawPredict", ":streamRawPredict"])
        }
    }

    fn messages(&self, body: &Value, has_header: &dyn Fn(&str) -> bool) -> Option<Value> {
        // Many an application has a `/messages` of its own.
        let is_anthropics = has_header("anthropic-version") || !body["max_tokens"].is_null();
        let messages = body.get("messages").filter(|_| is_anthropics)?;
        Some(with_instructions(&body["system"], items(messages).to_vec()))
    }

    fn path(&self, base: &str, _: &str, _: bool) -> String {
        format!("{}/v1/messages", base.trim_end_matches("/v1"))
    }

    fn encode(&self, draft: &mut Draft<'_>) -> Result<Object, Failure> {
        let (mut body, params) = (draft.start(), &mut draft.params);
        let (mut system, mut turns) = (Vec::new(), Turns::default());
        for message in draft.messages {
            let content = parts(&message["content"]).into_iter().map(block);
            match text(&message["role"]) {
                _ if is_instruction(message) => system.extend(content),
                "tool" => {
                    let id = &message["tool_call_id"];
                    let result = json!({"type": "tool_result", "tool_use_id": id, "content": compact(content.collect())});
                    turns.push("user", vec![result]);
                }
                "assistant" => {
                    let mut blocks = items(&message["thinking_blocks"]).to_vec();
                    blocks.extend(content);
                    for call in items(&message["tool_calls"]) {
                        let (name, input) = called_function(call)?;
                        blocks.push(
                            json!({"type": "tool_use", "id": call["id"], "name": name, "input": input}),
                        );
                    }
                    turns.push("assistant", blocks);
                }
                _ => turns.push("user", content.collect()),
            }
        }

        let mut output_config = Object::new();
        let format = params.shift_remove("response_format").unwrap_or_default();
        match text(&format["type"]) {
            "json_schema" => {
                let mut schema = format["json_schema"]["schema"].clone();
                fit_schema(&mut schema);
                output_config.insert("format".into(), json!({"type": "json_schema", "schema": schema}));
            }
            "json_object" => {
                system.push(json!({"type": "text", "text": "Reply with one JSON object and nothing else."}))
            }
            _ => {}
        }
        output_config.extend(params.shift_remove("reasoning_effort").map(|effort| ("effort".into(), effort)));

        let thinking =
            params.get("thinking").and_then(|thinking| thinking["budget_tokens"].as_u64()).unwrap_or(0);
        let turns =
            turns.0.into_iter().map(|(role, blocks)| json!({"role": role, "content": compact(blocks)}));
        let fields = [
            (
                "max_tokens",
                take_max_tokens(params).or(Some(DEFAULT_MAX_TOKENS.saturating_add(thinking).into())),
            ),
            ("system", (!system.is_empty()).then(|| compact(system))),
            ("messages", Some(turns.collect())),
            ("stop_sequences", take_stop_sequences(params)),
            ("tool_choice", take_tool_choice(params)),
            ("tools", take_tools(params).map(|tools| tools.into_iter().map(tool).collect())),
            ("output_config", (!output_config.is_empty()).then(|| output_config.into())),
            ("metadata", params.shift_remove("user").map(|user| json!({"user_id": user}))),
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

/// One plain block of text as a string, which is how people and compatible servers expect it.
fn compact(blocks: Vec<Value>) -> Value {
    match blocks.as_slice() {
        [Value::Object(only)] if only.len() == 2 && blocks[0]["type"] == "text" => blocks[0]["text"].clone(),
        _ => blocks.into(),
    }
}

fn block(part: Value) -> Value {
    let (kind, url) = match text(&part["type"]) {
        "image_url" => ("image", image_url(&part)),
        "file" => ("document", text(&part["file"]["file_data"])),
        _ => return part,
    };
    let source = match inline_data(url) {
        Some((media_type, data)) => json!({"type": "base64", "media_type": media_type, "data": data}),
        None => json!({"type": "url", "url": url}),
    };
    object([("type", &kind.into()), ("source", &source), ("cache_control", &part["cache_control"])]).into()
}

fn tool(tool: Value) -> Value {
    let function @ Value::Object(_) = &tool["function"] else { return tool };
    let mut schema =
        function.get("parameters").cloned().unwrap_or(json!({"type": "object", "properties": {}}));
    if function["strict"] == true {
        fit_schema(&mut schema);
    }
    let fields = [
        ("name", &function["name"]),
        ("description", &function["description"]),
        ("input_schema", &schema),
        ("strict", &function["strict"]),
        ("cache_control", &tool["cache_control"]),
    ];
    object(fields).into()
}

fn take_tool_choice(params: &mut Object) -> Option<Value> {
    let serial = params.shift_remove("parallel_tool_calls").is_some_and(|parallel| parallel == false);
    let choice = params.shift_remove("tool_choice").or(serial.then(|| "auto".into()))?;
    let mut choice = match (choice.as_str(), &choice["function"]["name"]) {
        (Some("required"), _) => json!({"type": "any"}),
        (Some(kind), _) => json!({"type": kind}),
        (None, name @ Value::String(_)) => json!({"type": "tool", "name": name}),
        _ => return Some(choice),
    };
    if serial && choice["type"] != "none" {
        choice["disable_parallel_tool_use"] = true.into();
    }
    Some(choice)
}

/// Anthropic's schemas take no numeric bounds and no open objects. A short range of integers
/// becomes an `enum`; other bounds move into the description, where the model still reads them.
fn fit_schema(schema: &mut Value) {
    let Value::Object(fields) = schema else { return };
    let is = |kind: &str| fields.get("type").is_some_and(|found| found == kind);
    let (is_integer, is_object) = (is("integer"), is("object"));
    let bounds: Object = BOUNDS.iter().filter_map(|name| fields.shift_remove_entry(*name)).collect();
    let bound = |name| bounds.get(name).and_then(Value::as_i64);
    match (bound("minimum"), bound("maximum")) {
        (Some(low), Some(high))
            if is_integer && bounds.len() == 2 && (0..=LARGEST_ENUM).contains(&high.saturating_sub(low)) =>
        {
            fields.entry("enum").or_insert_with(|| (low..=high).collect());
        }
        _ if !bounds.is_empty() => {
            let described = format!("{} {}", fields.get("description").map_or("", text), json!(bounds));
            fields.insert("description".into(), described.trim_start().into());
        }
        _ => {}
    }
    if is_object {
        fields.entry("additionalProperties").or_insert(false.into());
    }
    for (keyword, inner) in fields {
        match (keyword.as_str(), inner) {
            ("properties" | "$defs" | "definitions", Value::Object(named)) => {
                named.values_mut().for_each(fit_schema)
            }
            ("anyOf" | "allOf" | "oneOf" | "prefixItems", Value::Array(list)) => {
                list.iter_mut().for_each(fit_schema)
            }
            ("items", inner) => fit_schema(inner),
            _ => {}
        }
    }
}
