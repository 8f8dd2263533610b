//! Amazon Bedrock: Converse, and `invoke`, which carries each model's own format.

mod event_stream;
mod invoke;
mod reply;

use evalstand_core::value::{Object, Value};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::json;

pub(crate) use self::invoke::{Embeddings, Invoke};
use super::messages::*;
use super::{Answer, Assembler, Draft, Facts, Framing, Sent, WireFormat, anthropic, schema};
use crate::error::Failure;
use crate::json::{items, object, put, text};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
/// Any other parameter that is not translated goes to the model, in `additionalModelRequestFields`.
const OWN_PARAMS: &str = "additionalModelRequestFields additionalModelResponseFieldPaths guardrailConfig \
    inferenceConfig outputConfig performanceConfig promptVariables requestMetadata serviceTier toolConfig";

#[derive(Debug)]
pub(crate) struct Converse;

impl WireFormat for Converse {
    fn facts(&self) -> Facts {
        Facts {
            lacks: &["parallel_tool_calls", "user"],
            ..Facts::new("aws", &["/converse", "/converse-stream"])
        }
    }

    fn messages(&self, sent: &Sent<'_>) -> Option<Value> {
        let turn = |turn: &Value| json!({"role": turn["role"], "content": sole_text(&turn["content"])});
        // A stored prompt is called with its variables alone.
        let turns = sent.body.get("messages").or(sent.body.get("promptVariables"))?;
        Some(with_instructions(&sole_text(&sent.body["system"]), items(turns).iter().map(turn)))
    }

    fn model(&self, sent: &Sent<'_>) -> Option<String> {
        model_in_path(sent)
    }

    fn path(&self, base: &str, model: &str, streams: bool) -> String {
        let endpoint = self.facts().endpoints[usize::from(streams)];
        format!("{base}/model/{}{endpoint}", utf8_percent_encode(model, ESCAPED))
    }

    fn encode(&self, draft: &mut Draft<'_>) -> Result<Object, Failure> {
        let (mut system, turns) = conversation(draft.messages)?;
        let params = &mut draft.params;
        let mut output = Object::new();
        if draft.model.contains("claude") {
            put(&mut output, [("effort", anthropic::take_effort(draft.model, params))]);
        }
        let format = params.shift_remove("response_format").unwrap_or_default();
        if format["type"] == "json_schema" {
            let schema = schema::for_anthropic(&format["json_schema"]["schema"]).to_string();
            let named = object([("name", &format["json_schema"]["name"]), ("schema", &schema.into())]);
            output.insert(
                "textFormat".into(),
                json!({"type": "json_schema", "structure": {"jsonSchema": named}}),
            );
        } else if format["type"] == "json_object" {
            system.push(json!({"text": ASK_FOR_JSON}));
        }
        let mut inference = Object::new();
        let needed = params.contains_key("thinking").then(|| anthropic::default_max_tokens(params));
        let settings = [
            ("maxTokens", take_max_tokens(params).or(needed)),
            ("temperature", params.shift_remove("temperature")),
            ("topP", params.shift_remove("top_p")),
            ("stopSequences", take_stop_sequences(params)),
        ];
        put(&mut inference, settings);
        let has_called = draft.messages.iter().any(|message| message["role"] == "tool");
        let tools = take_tool_config(params, has_called)?;

        let is_own = |(name, _): &(String, Value)| OWN_PARAMS.split(' ').any(|own| own == name);
        let for_the_model: Object;
        (*params, for_the_model) = std::mem::take(params).into_iter().partition(is_own);
        let unless_empty = |fields: Object| (!fields.is_empty()).then(|| fields.into());
        let turns = turns.0.into_iter().map(|(role, content)| json!({"role": role, "content": content}));
        let fields = [
            ("messages", Some(turns.collect())),
            ("system", (!system.is_empty()).then(|| system.into())),
            ("inferenceConfig", unless_empty(inference)),
            ("toolConfig", tools),
            ("outputConfig", unless_empty(output)),
            ("additionalModelRequestFields", unless_empty(for_the_model)),
        ];
        let mut body = Object::new();
        put(&mut body, fields);
        Ok(body)
    }

    fn framing(&self) -> Box<dyn Framing> {
        Box::<event_stream::Frames>::default()
    }

    fn assembler(&self) -> Option<Box<dyn Assembler>> {
        Some(Box::<reply::Stream>::default())
    }

    fn decode(&self, body: &Value) -> Option<Answer> {
        reply::read(body)
    }
}

fn model_in_path(sent: &Sent<'_>) -> Option<String> {
    let (model, _) = sent.url.path().split_once("/model/")?.1.rsplit_once('/')?;
    Some(percent_decode_str(model).decode_utf8_lossy().into())
}

/// The instructions and the turns.
fn conversation(messages: &[Value]) -> Result<(Vec<Value>, Turns), Failure> {
    let (mut system, mut turns) = (Vec::new(), Turns::default());
    for message in messages {
        let content = parts(&message["content"]).into_iter().map(block).collect::<Result<Vec<_>, _>>()?;
        match text(&message["role"]) {
            _ if is_instruction(message) => system.extend(content),
            "tool" => {
                let result = json!({"toolUseId": message["tool_call_id"], "content": content});
                turns.push("user", vec![json!({"toolResult": result})]);
            }
            "assistant" => {
                let mut blocks = items(&message["thinking_blocks"]).to_vec();
                blocks.retain(|block| block["reasoningContent"].is_object());
                blocks.extend(content);
                for call in items(&message["tool_calls"]) {
                    let (name, input) = called_function(call)?;
                    blocks.push(json!({"toolUse": {"toolUseId": call["id"], "name": name, "input": input}}));
                }
                turns.push("assistant", blocks);
            }
            _ => turns.push("user", content),
        }
    }
    Ok((system, turns))
}

fn block(part: Value) -> Result<Value, Failure> {
    let (kind, url) = match text(&part["type"]) {
        "text" => return Ok(json!({"text": part["text"]})),
        "image_url" => ("image", image_url(&part)),
        "file" => ("document", text(&part["file"]["file_data"])),
        _ => return Ok(part),
    };
    let (format, source) = match inline_data(url) {
        Some((media_type, data)) => (media_type.rsplit('/').next(), json!({"bytes": data})),
        None if url.starts_with("s3://") => (url.rsplit('.').next(), json!({"s3Location": {"uri": url}})),
        None => {
            return Err(Failure::invalid("Bedrock fetches no web address. Give a `data:` or `s3://` URL."));
        }
    };
    let format = match format.unwrap_or_default() {
        "jpg" => "jpeg",
        "plain" => "txt",
        "markdown" => "md",
        format => format,
    };
    // Each document needs a name of its own, in few kinds of character.
    let name =
        (kind == "document").then(|| format!("document {:x}", xxhash_rust::xxh3::xxh3_64(url.as_bytes())));
    Ok(json!({kind: object([("format", &format.into()), ("name", &name.into()), ("source", &source)])}))
}

fn take_tool_config(params: &mut Object, has_called: bool) -> Result<Option<Value>, Failure> {
    let (tools, choice) = (take_tools(params), params.shift_remove("tool_choice").unwrap_or_default());
    let Some(tools) = tools.filter(|tools| !tools.is_empty()) else { return Ok(None) };
    let choice = match (choice.as_str(), &choice["function"]["name"]) {
        (Some("none"), _) if has_called => {
            let message = r#"Bedrock has no tool_choice="none" once a tool has been called. Leave it out."#;
            return Err(Failure::invalid(message));
        }
        (Some("none"), _) => return Ok(None),
        // It is the default, and some models refuse to be told.
        (Some("auto"), _) => Value::Null,
        (Some("required"), _) => json!({"any": {}}),
        (None, name @ Value::String(_)) => json!({"tool": {"name": name}}),
        _ => choice,
    };
    let tool = |tool: Value| match declared_function(&tool) {
        Some((mut function, schema)) => {
            function.insert("inputSchema".into(), json!({"json": schema}));
            json!({"toolSpec": function})
        }
        None => tool,
    };
    Ok(Some(object([("tools", &tools.into_iter().map(tool).collect()), ("toolChoice", &choice)]).into()))
}
