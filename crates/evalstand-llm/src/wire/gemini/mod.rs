//! Gemini's `generateContent`.

mod reply;

use std::collections::HashMap;

use evalstand_core::value::{Object, Value};
use serde_json::json;

pub(super) use self::reply::media;
use super::messages::*;
use super::{Answer, Assembler, Draft, Facts, Sent, WireFormat};
use crate::error::Failure;
use crate::json::{content_text, items, object, put, text};

/// Parameters that belong in `generationConfig`, and their names there.
const GENERATION_PARAMS: [(&str, &str); 12] = [
    ("temperature", "temperature"),
    ("top_p", "topP"),
    ("top_k", "topK"),
    ("seed", "seed"),
    ("n", "candidateCount"),
    ("presence_penalty", "presencePenalty"),
    ("frequency_penalty", "frequencyPenalty"),
    ("logprobs", "responseLogprobs"),
    ("top_logprobs", "logprobs"),
    ("max_output_tokens", "maxOutputTokens"),
    ("thinking_config", "thinkingConfig"),
    ("response_modalities", "responseModalities"),
];

#[derive(Debug)]
pub(crate) struct Gemini;

impl WireFormat for Gemini {
    fn facts(&self) -> Facts {
        let facts = Facts::new("google", &[":generateContent", ":streamGenerateContent"]);
        Facts { lacks: &["parallel_tool_calls", "user"], ..facts }
    }

    fn messages(&self, sent: &Sent<'_>) -> Option<Value> {
        let content = |turn: &Value| sole_text(&turn["parts"]);
        let role = |turn: &Value| if turn["role"] == "model" { "assistant" } else { "user" };
        let turns = items(sent.body.get("contents")?)
            .iter()
            .map(|turn| json!({"role": role(turn), "content": content(turn)}));
        Some(with_instructions(&content(&sent.body["systemInstruction"]), turns))
    }

    fn path(&self, base: &str, model: &str, streams: bool) -> String {
        method_path(base, model, if streams { "streamGenerateContent?alt=sse" } else { "generateContent" })
    }

    fn encode(&self, draft: &mut Draft<'_>) -> Result<Object, Failure> {
        let (mut body, params) = (Object::new(), &mut draft.params);
        let (mut system, mut turns) = (Vec::new(), Turns::default());
        // Gemini matches a result to its call by the function's name, and by the id if it gave one.
        let mut calls = HashMap::new();
        for message in draft.messages {
            let content = parts(&message["content"]).into_iter().map(part);
            match text(&message["role"]) {
                _ if is_instruction(message) => system.extend(content),
                "tool" => {
                    let id = text(&message["tool_call_id"]);
                    let called =
                        calls.get(id).copied().or(message.get("name").map(|name| (name, &Value::Null)));
                    let (name, own_id) = called.ok_or_else(|| {
                    Failure::invalid(format!(
                        "the tool result `{id}` answers no earlier call. Put the assistant's message before it."
                    ))
                })?;
                    let response = tool_response(&message["content"]);
                    let result = object([("id", own_id), ("name", name), ("response", &response)]);
                    turns.push("user", vec![json!({"functionResponse": result})]);
                }
                "assistant" | "model" => {
                    let mut parts: Vec<Value> = content.collect();
                    for call in items(&message["tool_calls"]) {
                        let (name, arguments) = called_function(call)?;
                        let google = &call["extra_content"]["google"];
                        let (own_id, signature) = (&google["call_id"], &google["thought_signature"]);
                        calls.insert(text(&call["id"]), (name, own_id));
                        let function = object([("id", own_id), ("name", name), ("args", &arguments)]).into();
                        parts.push(
                            object([("functionCall", &function), ("thoughtSignature", signature)]).into(),
                        );
                    }
                    turns.push("model", parts);
                }
                _ => turns.push("user", content.collect()),
            }
        }
        let config = take_generation_config(draft.model, params);
        let fields = [
            (
                "contents",
                Some(
                    turns.0.into_iter().map(|(role, parts)| json!({"role": role, "parts": parts})).collect(),
                ),
            ),
            ("systemInstruction", (!system.is_empty()).then(|| json!({"parts": system}))),
            ("generationConfig", (!config.is_empty()).then(|| config.into())),
            ("tools", take_tools(params).map(tools)),
            ("toolConfig", params.shift_remove("tool_choice").map(tool_config)),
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

pub(super) fn method_path(base: &str, model: &str, method: &str) -> String {
    let versioned = ["/v1", "/v1beta", "/v1alpha"].iter().any(|version| base.ends_with(version));
    format!("{base}{}/models/{model}:{method}", if versioned { "" } else { "/v1beta" })
}

fn take_generation_config(model: &str, params: &mut Object) -> Object {
    let renamed = |(ours, theirs): &(&str, &str)| Some(((*theirs).to_owned(), params.shift_remove(*ours)?));
    let mut config: Object = GENERATION_PARAMS.iter().filter_map(renamed).collect();
    let format = params.shift_remove("response_format").unwrap_or_default();
    let fields = [
        ("maxOutputTokens", take_max_tokens(params)),
        ("stopSequences", take_stop_sequences(params)),
        ("thinkingConfig", params.shift_remove("reasoning_effort").map(|level| thinking(model, level))),
        ("responseMimeType", text(&format["type"]).starts_with("json_").then(|| "application/json".into())),
        ("responseJsonSchema", format["json_schema"].get("schema").cloned()),
    ];
    put(&mut config, fields);
    config
}

/// Gemini 2 takes a budget, and later models a level. No Pro model can do without thinking.
fn thinking(model: &str, effort: Value) -> Value {
    let is_pro = model.contains("-pro");
    match (thinking_budget(&effort), text(&effort)) {
        (Some(budget), _) if model.starts_with("gemini-2") => {
            json!({"thinkingBudget": if is_pro { budget.max(128) } else { budget }})
        }
        (_, "none" | "minimal") => json!({"thinkingLevel": if is_pro { "low" } else { "minimal" }}),
        (_, "xhigh" | "max") => json!({"thinkingLevel": "high"}),
        _ => json!({"thinkingLevel": effort}),
    }
}

fn part(part: Value) -> Value {
    let inline = |media_type: &str, data: &str| json!({"inlineData": {"mimeType": media_type, "data": data}});
    let url = match text(&part["type"]) {
        "text" => return json!({"text": part["text"]}),
        "input_audio" => {
            let audio = &part["input_audio"];
            return inline(&format!("audio/{}", text(&audio["format"])), text(&audio["data"]));
        }
        "image_url" => image_url(&part),
        "file" => text(&part["file"]["file_data"]),
        _ => return part,
    };
    if let Some((media_type, data)) = inline_data(url) {
        return inline(media_type, data);
    }
    let path = url.split(['?', '#']).next().unwrap_or_default().to_ascii_lowercase();
    let media_type = match path.rsplit('.').next() {
        Some(kind @ ("png" | "webp" | "gif" | "heic" | "heif")) => format!("image/{kind}"),
        Some("pdf") => "application/pdf".into(),
        _ => "image/jpeg".into(),
    };
    json!({"fileData": {"mimeType": media_type, "fileUri": url}})
}

/// Gemini takes only an object as a tool's result.
fn tool_response(content: &Value) -> Value {
    if content.is_object() {
        return content.clone();
    }
    let output = content_text(content);
    serde_json::from_str(&output).ok().filter(Value::is_object).unwrap_or_else(|| json!({"output": output}))
}

fn tools(tools: Vec<Value>) -> Value {
    let (functions, mut native): (Vec<_>, Vec<_>) =
        tools.into_iter().partition(|tool| tool["function"].is_object());
    let declare = |tool: &Value| {
        let function = &tool["function"];
        let schema = ("parametersJsonSchema", &function["parameters"]);
        object([("name", &function["name"]), ("description", &function["description"]), schema])
    };
    if !functions.is_empty() {
        native.push(json!({"functionDeclarations": functions.iter().map(declare).collect::<Vec<_>>()}));
    }
    native.into()
}

fn tool_config(choice: Value) -> Value {
    let config = match (choice.as_str(), &choice["function"]["name"]) {
        (Some("required"), _) => json!({"mode": "ANY"}),
        (Some(mode), _) => json!({"mode": mode.to_ascii_uppercase()}),
        (None, name @ Value::String(_)) => json!({"mode": "ANY", "allowedFunctionNames": [name]}),
        _ => choice,
    };
    json!({"functionCallingConfig": config})
}
