//! [`Transcript`]: chat messages in one form, whichever wire format they were written in.

use crate::value::{FewKeys, Object, Value, decoded};

/// The keys of a message that [`Message::read`] accounts for.
const READ: [&str; 9] =
    ["role", "content", "parts", "tool_calls", "function_call", "tool_call_id", "type", "id", "status"];

const TOOL_NAME: [&str; 3] = ["name", "tool_name", "toolName"];

/// The messages of a conversation, in order.
#[derive(Clone, Debug, PartialEq)]
pub struct Transcript(pub Vec<Message>);

/// What one speaker said or did.
#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    /// `system`, `user`, `assistant` or `tool`, else the message's own word.
    pub role: String,
    /// Its content, in order.
    pub parts: Vec<Part>,
}

/// One piece of a message.
#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    /// Words for the other side.
    Text(String),
    /// A model asks for a tool.
    ToolCall {
        /// Pairs it with its result.
        id: Option<String>,
        /// The tool's name.
        name: String,
        /// Parsed, where they came as JSON text.
        arguments: Value,
    },
    /// A tool answers.
    ToolResult {
        /// That of its call.
        id: Option<String>,
        /// The tool's name, which some formats give in place of an id.
        name: Option<String>,
        /// What the tool returned.
        result: Value,
        /// Whether the message says that the tool failed.
        is_error: bool,
    },
    /// Anything else as it came, such as an image or a model's reasoning.
    Other(Value),
}

impl Transcript {
    /// The conversation in `value`, if that is a list of chat messages.
    pub fn read(value: &Value) -> Option<Self> {
        let messages = value.as_array().filter(|items| !items.is_empty())?;
        messages.iter().map(Message::read).collect::<Option<_>>().map(Self)
    }
}

impl Message {
    /// The message in `value`, if it is one.
    pub fn read(value: &Value) -> Option<Self> {
        let (fields, value) = (value.as_object()?, FewKeys(value));
        // LangChain's `messages_to_dict`.
        if fields.len() == 2 && value["data"].is_object() && value["data"]["type"] == value["type"] {
            return langchain_role(&value).and_then(|_| Self::read(&value["data"]));
        }
        let has = |keys: &[&str]| keys.iter().any(|key| value.get(key).is_some());
        let role = match value["role"].as_str().or_else(|| langchain_role(&value)) {
            Some(role) if has(&["content", "parts", "tool_calls", "function_call"]) => role,
            // Gemini lets the user's role go unsaid.
            None if value["parts"].is_array() && fields.len() == 1 => "user",
            _ => return Self::read_item(&value),
        };
        let content = value.get("content").unwrap_or(&value["parts"]);
        let mut message = Self::new(role, content);
        let rest: Object = fields
            .iter()
            .filter(|(key, it)| !READ.contains(&key.as_str()) && !it.is_null())
            .filter(|(key, _)| message.role != "tool" || !TOOL_NAME.contains(&key.as_str()))
            .map(|(key, it)| (key.clone(), it.clone()))
            .collect();
        if message.role == "tool" && !matches!(message.parts[..], [Part::ToolResult { .. }, ..]) {
            message.parts = vec![Part::result(&value["tool_call_id"], &value, content)];
        }
        let older = value.get("function_call").filter(|call| call.is_object());
        let calls = decoded(&value["tool_calls"]);
        for call in calls.as_array().into_iter().flatten().chain(older) {
            message.parts.push(
                Part::call(&call["id"], call.get("function").or(call.get("custom")).unwrap_or(call))
                    .unwrap_or_else(|| Part::Other(call.clone())),
            );
        }
        message.parts.extend((!rest.is_empty()).then(|| Part::Other(rest.into())));
        Some(message)
    }

    /// A message whose `content` is text, or a list of blocks.
    pub fn new(role: &str, content: &Value) -> Self {
        let parts: Vec<Part> = match content {
            Value::Null => Vec::new(),
            Value::Array(blocks) => blocks.iter().map(Part::read).collect(),
            single => vec![Part::read(single)],
        };
        let is_results = !parts.is_empty() && parts.iter().all(|it| matches!(it, Part::ToolResult { .. }));
        let role = match role {
            _ if is_results => "tool",
            "function" => "tool",
            "developer" => "system",
            "model" => "assistant",
            other => other,
        };
        Self { role: role.into(), parts }
    }

    /// The Responses and Interactions APIs list typed items, among them tool calls, results and reasoning.
    fn read_item(item: &Value) -> Option<Self> {
        let (kind, id) = (item["type"].as_str()?, item.get("call_id").unwrap_or(&item["id"]));
        let other = || Part::Other(item.clone());
        let (role, part) = match kind {
            "user_input" => return Some(Self::new("user", &item["content"])),
            "model_output" => return Some(Self::new("assistant", &item["content"])),
            "function_result" => ("tool", Part::result(id, item, &item["result"])),
            _ if kind.ends_with("_call_output") => ("tool", Part::result(id, item, &item["output"])),
            "function_call" | "custom_tool_call" | "tool_call" => {
                ("assistant", Part::call(id, item).unwrap_or_else(other))
            }
            "reasoning" | "thought" | "item_reference" | "compaction" | "mcp_list_tools" => {
                ("assistant", other())
            }
            _ => return Some(Self::of_own_tool(kind.strip_suffix("_call")?, id, item)),
        };
        Some(Self { role: role.into(), parts: vec![part] })
    }

    /// The call of a provider's own tool, such as `web_search`. If the provider ran it, `item` has its outcome.
    fn of_own_tool(kind: &str, id: &Value, item: &Value) -> Self {
        let (id, name) = (id.as_str().map(String::from), tool_name(item).unwrap_or_else(|| kind.into()));
        let is_error = !item["error"].is_null() || item["status"] == "failed";
        let outcome =
            ["error", "output", "outputs", "results"].iter().map(|key| &item[key]).find(|it| !it.is_null());
        let result = outcome.or(is_error.then_some(&item["status"])).map(|result| Part::ToolResult {
            id: id.clone(),
            name: None,
            result: result.clone(),
            is_error,
        });
        let call = Part::ToolCall { id, name, arguments: arguments(item) };
        Self { role: "assistant".into(), parts: [call].into_iter().chain(result).collect() }
    }

    /// Its words, without reasoning, tool calls or tool results.
    pub fn text(&self) -> String {
        self.parts
            .iter()
            .filter_map(|it| if let Part::Text(text) = it { Some(&**text) } else { None })
            .collect()
    }
}

impl Part {
    fn read(block: &Value) -> Self {
        let block = &FewKeys(block);
        let either = |key, in_python| block.get(key).unwrap_or(&block[in_python]);
        let (call, response) =
            (either("functionCall", "function_call"), either("functionResponse", "function_response"));
        let (used, answered) = (&block["toolUse"], &block["toolResult"]);
        let known = match block["type"].as_str() {
            Some(kind) if kind.ends_with("tool_use") || kind.ends_with("tool_call") => {
                Self::call(&block["id"], block)
            }
            Some(kind) if kind.ends_with("tool_result") => {
                // Only the provider can read the pages that its search found.
                let is_sealed = block["content"][0].get("encrypted_content").is_some();
                let content = if is_sealed { &Value::Null } else { &block["content"] };
                Some(Self::result(&block["tool_use_id"], block, content))
            }
            Some(kind) if kind.ends_with("tool_call_response") => {
                let content = block.get("response").or(block.get(kind)).unwrap_or(&block["result"]);
                Some(Self::result(&block["id"], block, content))
            }
            Some("text") if block["content"].is_string() => {
                block["content"].as_str().map(|it| Self::Text(it.into()))
            }
            Some("tool-call") => Self::call(&block["toolCallId"], block),
            Some("tool-result") => {
                let output = block.get("output").unwrap_or(&block["result"]);
                Some(Self::result(&block["toolCallId"], block, output.get("value").unwrap_or(output)))
            }
            _ if call.is_object() => Self::call(&call["id"], call),
            _ if response.is_object() => {
                // Gemini takes only an object, so anything else comes wrapped in one.
                let body = &response["response"];
                let sole =
                    |key: &&str| body.get(key).filter(|_| body.as_object().is_some_and(|it| it.len() == 1));
                let content = ["result", "output", "return_value"].iter().find_map(sole);
                Some(Self::result(&response["id"], response, content.unwrap_or(body)))
            }
            _ if used.is_object() => Self::call(&used["toolUseId"], used),
            _ if answered.is_object() => {
                Some(Self::result(&answered["toolUseId"], answered, &answered["content"]))
            }
            Some("reasoning") => None,
            _ if block["thought"] == true => None,
            _ => block.as_str().or(block["text"].as_str()).map(|text| Self::Text(text.into())),
        };
        known.unwrap_or_else(|| Self::Other(block.0.clone()))
    }

    /// The call that `function` describes.
    fn call(id: &Value, function: &Value) -> Option<Self> {
        let (id, name) = (id.as_str().map(Into::into), tool_name(function)?);
        Some(Self::ToolCall { id, name, arguments: arguments(function) })
    }

    /// Adds this part of a model's reply to the `tool_calls` of its span, if it is a call. A result in the
    /// same reply is that of a tool which the provider ran, and joins its call.
    pub fn add_to(self, calls: &mut Vec<Value>) {
        match self {
            Self::ToolCall { id, name, arguments } => {
                let fields = [("id", id.into()), ("name", name.into()), ("arguments", arguments)];
                calls.push(Object::from_iter(fields.map(|(key, it)| (key.into(), it))).into());
            }
            Self::ToolResult { id: Some(id), result, is_error, .. } => {
                if let Some(call) = calls.iter_mut().rfind(|call| call["id"] == id) {
                    call[if is_error { "error" } else { "result" }] = result;
                }
            }
            _ => {}
        }
    }

    /// Whether it is in an unknown form whose type speaks of a tool.
    pub(crate) fn may_hide_a_tool(&self) -> bool {
        let Self::Other(block) = self else { return false };
        let kind = block["type"].as_str().unwrap_or_default();
        kind.split(['_', '-']).any(|word| ["tool", "call", "function"].contains(&word))
    }

    /// The result that `holder` describes. Blocks that are all text are that text.
    fn result(id: &Value, holder: &Value, content: &Value) -> Self {
        fn text(block: &Value) -> Option<&str> {
            block["text"]
                .as_str()
                .filter(|_| block.as_object().is_some_and(|it| it.len() == 1) || block["type"].is_string())
        }
        let holder = &FewKeys(holder);
        let blocks = content.as_array().filter(|blocks| !blocks.is_empty());
        let joined: Option<String> = blocks.and_then(|blocks| blocks.iter().map(text).collect());
        let data = blocks.filter(|it| it.len() == 1).and_then(|it| it[0].get("json"));
        Self::ToolResult {
            id: id.as_str().map(Into::into),
            name: tool_name(holder),
            result: joined.map_or_else(|| data.unwrap_or(content).clone(), Value::from),
            is_error: holder["is_error"] == true
                || holder["isError"] == true
                || holder["status"] == "error"
                || !holder["response"]["error"].is_null()
                || content["type"].as_str().is_some_and(|kind| kind.ends_with("tool_result_error"))
                || holder["output"]["type"].as_str().is_some_and(|kind| kind.starts_with("error")),
        }
    }
}

/// LangChain's messages have a `type` in place of a role.
fn langchain_role(message: &Value) -> Option<&'static str> {
    let roles = [("human", "user"), ("ai", "assistant"), ("system", "system"), ("tool", "tool")];
    roles.into_iter().find(|(kind, _)| message["type"] == *kind).map(|(_, role)| role)
}

/// Those of the call that `holder` describes, parsed where they came as JSON text.
fn arguments(holder: &Value) -> Value {
    let keys = ["arguments", "input", "args", "action", "server_tool_call"];
    let given = keys.iter().find_map(|key| FewKeys(holder).get(key)).cloned().unwrap_or_default();
    given.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or(given)
}

fn tool_name(holder: &Value) -> Option<String> {
    TOOL_NAME.iter().find_map(|key| FewKeys(holder).get(key)?.as_str()).map(Into::into)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_wire_format_reads_as_the_same_conversation() {
        let (city, city_text) = (json!({"city": "Lyon"}), r#"{"city": "Lyon"}"#);
        let chat = json!([
            {"role": "user", "content": "Weather?"},
            {"role": "assistant", "content": null, "refusal": null,
             "tool_calls": [{"id": "c", "type": "function", "function": {"name": "sky", "arguments": city_text}}]},
            {"role": "tool", "tool_call_id": "c", "content": "Sun"},
        ]);
        let responses = json!([
            {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Weather?"}]},
            {"type": "function_call", "call_id": "c", "name": "sky", "arguments": city_text},
            {"type": "function_call_output", "call_id": "c", "output": "Sun"},
        ]);
        let anthropic = json!([
            {"role": "user", "content": [{"type": "text", "text": "Weather?"}]},
            {"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "sky", "input": city}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": [{"type": "text", "text": "Sun"}]}]},
        ]);
        let gemini = json!([
            {"parts": [{"text": "Weather?"}]},
            {"role": "model", "parts": [{"functionCall": {"id": "c", "name": "sky", "args": city}}]},
            {"role": "user", "parts": [{"functionResponse": {"id": "c", "name": "sky", "response": "Sun"}}]},
        ]);
        let converse = json!([
            {"role": "user", "content": [{"text": "Weather?"}]},
            {"role": "assistant", "content": [{"toolUse": {"toolUseId": "c", "name": "sky", "input": city}}]},
            {"role": "user", "content": [{"toolResult": {"toolUseId": "c", "content": [{"text": "Sun"}]}}]},
        ]);
        let interactions = json!([
            {"type": "user_input", "content": [{"type": "text", "text": "Weather?"}]},
            {"type": "function_call", "id": "c", "name": "sky", "arguments": city},
            {"type": "function_result", "call_id": "c", "result": "Sun"},
        ]);
        let id = || Some("c".into());
        let wanted = [
            ("user", Part::Text("Weather?".into())),
            ("assistant", Part::ToolCall { id: id(), name: "sky".into(), arguments: city }),
            ("tool", Part::ToolResult { id: id(), name: None, result: "Sun".into(), is_error: false }),
        ];
        let wanted =
            Transcript(wanted.map(|(role, part)| Message { role: role.into(), parts: vec![part] }).into());
        for messages in [chat, responses, anthropic, gemini, converse, interactions] {
            let mut read = Transcript::read(&messages).unwrap();
            if let Part::ToolResult { name, .. } = &mut read.0[2].parts[0] {
                name.take_if(|name| name == "sky");
            }
            assert_eq!(read, wanted, "{messages}");
        }
    }

    #[test]
    fn other_lists_are_no_conversations() {
        let mixed = json!([{"role": "user", "content": "Hi"}, 7]);
        for value in [json!([]), json!(["Hi"]), json!([{"role": "admin", "name": "Ada"}]), mixed] {
            assert_eq!(Transcript::read(&value), None, "{value}");
        }
    }

    #[test]
    fn reasoning_is_kept_but_is_not_what_was_said() {
        let (thought, signed) = (json!({"text": "Hm.", "thought": true}), json!({"signature": "x"}));
        let message = json!({"role": "model", "parts": [thought, {"text": "Sun"}], "signature": "x"});
        let message = Message::read(&message).unwrap();
        assert_eq!(message.parts, [Part::Other(thought), Part::Text("Sun".into()), Part::Other(signed)]);
        assert_eq!(message.text(), "Sun");
    }
}
