//! [`Answer`]: what a reply's body says, in one form for every format.

use evalstand_core::value::{Object, Value, display};
use serde::Serialize;
use serde_json::json;

use super::thinking::Split;
use crate::json::{parsed, text};

#[derive(Debug, Default)]
pub(crate) struct Answer {
    pub text: String,
    pub reasoning: String,
    pub tool_calls: Vec<ToolCall>,
    pub finish_reason: Option<String>,
    pub refusal: Option<String>,
    /// It holds text, even empty text, or an image or the like. Retrying a model that answers with
    /// nothing would hide what an eval should find.
    pub has_content: bool,
    pub tokens: Tokens,
    /// Where the bill is not for `tokens` at one price: its parts, each with its model if that is another.
    pub billed: Vec<(Option<String>, Tokens)>,
    /// What the provider says that the call cost.
    pub cost_usd: Option<f64>,
    /// What the provider wants back with the next turn, as fields of the assistant's message.
    pub carried: Object,
}

impl Answer {
    pub fn think(&mut self, thought: &str) {
        if !self.reasoning.is_empty() && !thought.is_empty() {
            self.reasoning += "\n\n";
        }
        self.reasoning += thought;
    }

    pub fn carry(&mut self, field: &str, items: Vec<Value>) {
        self.carried.extend((!items.is_empty()).then(|| (field.into(), items.into())));
    }

    /// Takes a provider's word for why the model stopped.
    pub fn stop_for(&mut self, reason: Option<&str>) {
        let ours = reason.map(|reason| match reason {
            "end_turn" | "stop_sequence" | "eos" | "finish" | "complete" => "stop",
            "max_tokens" | "model_length" | "model_context_window_exceeded" | "continuation" => "length",
            "tool_use" | "function_call" => "tool_calls",
            "refusal" | "content_filtered" | "guardrail_intervened" => "content_filter",
            reason => reason,
        });
        if ours == Some("content_filter") && self.refusal.is_none() {
            self.refusal = reason.map(Into::into);
        }
        self.finish_reason = ours.map(Into::into);
    }

    /// Moves a leading `<think>` block from the text to the reasoning.
    pub(super) fn set_thinking_apart(&mut self) {
        let mut split = Split::default();
        split.advance(&self.text);
        if matches!(split, Split::Open { .. }) && matches!(self.finish_reason.as_deref(), None | Some("stop"))
        {
            self.finish_reason = Some("length".into());
        }
        if matches!(split, Split::Open { .. } | Split::Closed { .. }) {
            let whole = std::mem::take(&mut self.text);
            let (thinking, said) = split.apply(&whole);
            self.think(thinking.trim());
            self.text = said.into();
        }
    }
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
    /// The tokens of audio, images and video among `input`, `cache_read` and `output`.
    pub input_media: [u64; 3],
    pub cached_media: [u64; 3],
    pub output_media: [u64; 3],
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
    /// Gemini's thought signature and its own id of the call, which it wants back with the next turn.
    #[serde(skip)]
    pub(crate) extra_content: Value,
}

impl ToolCall {
    /// Reads arguments that come as JSON or as JSON in a string.
    pub(crate) fn new(id: &Value, name: &Value, arguments: &Value) -> Self {
        let arguments = match arguments {
            Value::Null => json!({}),
            Value::String(text) if text.trim().is_empty() => json!({}),
            Value::String(text) => parsed(text),
            _ => arguments.clone(),
        };
        Self { id: text(id).into(), name: text(name).into(), arguments, extra_content: Value::Null }
    }

    pub(crate) fn to_openai(&self) -> Value {
        let function = json!({"name": self.name, "arguments": display(&self.arguments)});
        let mut call = json!({"id": self.id, "type": "function", "function": function});
        if !self.extra_content.is_null() {
            call["extra_content"] = self.extra_content.clone();
        }
        call
    }
}

/// What OpenRouter says that a call cost. With a key of the user's own, the model's provider bills apart.
pub(crate) fn bill(usage: &Value) -> Option<f64> {
    let dollars = |amount: &Value| amount.as_f64().filter(|amount| *amount >= 0.0);
    let upstream = &usage["cost_details"]["upstream_inference_cost"];
    Some(dollars(&usage["cost"])? + if usage["is_byok"] == true { dollars(upstream)? } else { 0.0 })
}
