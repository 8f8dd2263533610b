//! [`Answer`]: what a reply's body says, in one form for every format.

use evalstand_core::value::{Object, Value, display};
use serde::Serialize;
use serde_json::json;

use crate::json::text;

#[derive(Debug, Default)]
pub(crate) struct Answer {
    pub text: String,
    pub tool_calls: Vec<ToolCall>,
    pub finish_reason: Option<String>,
    pub refusal: Option<String>,
    /// It holds text, even empty text, or an image or the like. Retrying a model that answers with
    /// nothing would hide what an eval should find.
    pub has_content: bool,
    pub tokens: Tokens,
    /// What the provider wants back with the next turn, as fields of the assistant's message.
    pub carried: Object,
}

/// Counts in which `input` includes the cache's reads and writes, and `output` the reasoning.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tokens {
    pub input: Option<u64>,
    pub output: Option<u64>,
    pub cache_read: Option<u64>,
    pub cache_write: Option<u64>,
    pub cache_write_1h: Option<u64>,
    pub reasoning: Option<u64>,
    pub web_searches: Option<u64>,
}

/// A model's wish to run a tool.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ToolCall {
    /// What the tool's result must refer to.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The parsed arguments, or the model's text if that is not JSON.
    pub arguments: Value,
    /// Gemini's thought signature, which it wants back with the next turn.
    #[serde(skip)]
    pub(crate) signature: Option<String>,
}

impl ToolCall {
    /// Reads arguments that come as JSON or as JSON in a string.
    pub(crate) fn new(id: &Value, name: &Value, arguments: &Value) -> Self {
        let arguments = match arguments {
            Value::Null => json!({}),
            Value::String(text) if text.trim().is_empty() => json!({}),
            Value::String(text) => serde_json::from_str(text).unwrap_or_else(|_| arguments.clone()),
            _ => arguments.clone(),
        };
        Self { id: text(id).into(), name: text(name).into(), arguments, signature: None }
    }

    pub(crate) fn to_openai(&self) -> Value {
        let function = json!({"name": self.name, "arguments": display(&self.arguments)});
        let mut call = json!({"id": self.id, "type": "function", "function": function});
        if let Some(signature) = &self.signature {
            call["extra_content"] = json!({"google": {"thought_signature": signature}});
        }
        call
    }
}
