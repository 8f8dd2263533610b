//! Anthropic's Messages.

mod reply;

use evalstand_core::value::{Object, Value};
use serde_json::json;

use super::messages::*;
use super::{Answer, Assembler, Draft, Facts, Sent, WireFormat, schema};
use crate::error::Failure;
use crate::json::{items, object, put, text};

/// The version that compatible servers know too, and that still takes `temperature`.
const VERSION: (&str, &str) = ("anthropic-version", "2023-06-01");
/// Anthropic requires a cap.
const DEFAULT_MAX_TOKENS: u64 = 8192;
const SMALLEST_THINKING_BUDGET: u64 = 1024;
/// The models that take a budget for thinking, and no effort.
const WITHOUT_EFFORT: &str = "claude-3 haiku-4 sonnet-4-0 sonnet-4-2 sonnet-4-5 opus-4-0 opus-4-1 opus-4-2";

#[derive(Debug)]
pub(crate) struct Messages;

impl WireFormat for Messages {
    fn facts(&self) -> Facts {
        Facts {
            header: Some(VERSION),
            ..Facts::new("anthropic", &["/messages", ":rawPredict", ":streamRawPredict"])
        }
    }

    fn messages(&self, sent: &Sent<'_>) -> Option<Value> {
        // Many an application has a `/messages` of its own.
        let is_anthropics = sent.header("anthropic-version").is_some() || !sent.body["max_tokens"].is_null();
        let messages = sent.body.get("messages").filter(|_| is_anthropics)?;
        Some(with_instructions(&sent.body["system"], items(messages).to_vec()))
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
                    blocks.retain(|block| block["type"].is_string());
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
                let schema = schema::for_anthropic(&format["json_schema"]["schema"]);
                output_config.insert("format".into(), json!({"type": "json_schema", "schema": schema}));
            }
            "json_object" => system.push(json!({"type": "text", "text": ASK_FOR_JSON})),
            _ => {}
        }
        put(&mut output_config, [("effort", take_effort(draft.model, params))]);

        let turns =
            turns.0.into_iter().map(|(role, blocks)| json!({"role": role, "content": compact(blocks)}));
        let fields = [
            ("max_tokens", take_max_tokens(params).or(Some(default_max_tokens(params)))),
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
    let Some((mut function, schema)) = declared_function(&tool) else { return tool };
    function.extend(object([("input_schema", &schema), ("cache_control", &tool["cache_control"])]));
    function.into()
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

/// Takes `reasoning_effort`. It gives the effort for a model that takes one, or else sets `thinking`.
pub(super) fn take_effort(model: &str, params: &mut Object) -> Option<Value> {
    let effort = params.shift_remove("reasoning_effort")?;
    let thinking = match thinking_budget(&effort) {
        Some(0) => json!({"type": "disabled"}),
        Some(budget) if WITHOUT_EFFORT.split(' ').any(|name| model.contains(name)) => {
            // Thinking counts against the cap, and must leave room for the answer.
            let cap =
                params.get("max_completion_tokens").or(params.get("max_tokens")).and_then(Value::as_u64);
            let budget = cap.map_or(budget, |cap| budget.min(cap / 2)).max(SMALLEST_THINKING_BUDGET);
            json!({"type": "enabled", "budget_tokens": budget})
        }
        _ => return Some(if effort == "minimal" { "low".into() } else { effort }),
    };
    params.entry("thinking").or_insert(thinking);
    None
}

pub(super) fn default_max_tokens(params: &Object) -> Value {
    let thinking = params.get("thinking").and_then(|thinking| thinking["budget_tokens"].as_u64());
    DEFAULT_MAX_TOKENS.saturating_add(thinking.unwrap_or(0)).into()
}
