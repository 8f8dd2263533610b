//! [`Reply`]: what a model answered, in one form for every provider.

use std::sync::Arc;

use evalstand_core::transcript::{Message, Part};
use evalstand_core::value::{Object, Value};
use evalstand_core::{ModelCall, Role, Span, SpanKind};
use serde::Serialize;
use serde_json::json;

use crate::json::{items, object};
use crate::wire::{Answer, Format, Tokens, ToolCall};

/// The finish reasons by which providers say that generation failed.
const FAILURES: &str = "error network_error abort insufficient_system_resource malformed_function_call \
    malformed_response missing_thought_signature unexpected_tool_call too_many_tool_calls other \
    schema_enforcement_failed malformed_model_output malformed_tool_use";

/// What a model answered. Whatever the provider did not report is `None`, never 0.
#[derive(Clone, Debug, Serialize)]
pub struct Reply {
    /// The answer, without the model's reasoning. For a refusal, its words. Empty if it only called tools.
    pub text: String,
    /// What the model thought first, as far as the provider shows it.
    pub reasoning: Option<String>,
    /// The model, as the request named it.
    pub model: String,
    /// How long the attempt that succeeded took. A cache hit keeps its original latency.
    pub latency_ms: f64,
    /// The wait for the first token of a streamed reply.
    pub first_token_ms: Option<f64>,
    /// All tokens of the request, those read from the provider's cache included.
    pub input_tokens: Option<u64>,
    /// All tokens of the reply, reasoning included.
    pub output_tokens: Option<u64>,
    /// The part of `input_tokens` that the provider read from its cache.
    pub cached_input_tokens: Option<u64>,
    /// The part of `output_tokens` spent on reasoning.
    pub reasoning_tokens: Option<u64>,
    /// 0 for a cache hit, unknown for an unpriced model.
    pub cost_usd: Option<f64>,
    /// True when the reply came from evalstand's cache.
    pub cached: bool,
    /// What a cache hit cost when it was first made.
    pub saved_usd: Option<f64>,
    /// The tools that the model asked for.
    pub tool_calls: Vec<ToolCall>,
    /// `stop`, `length`, `tool_calls` or `content_filter`, else the provider's own word.
    pub finish_reason: Option<String>,
    /// Set when the model or the provider's filter refused: its words, or the filter's name.
    pub refusal: Option<String>,
    /// True when the reply ran into a token limit.
    pub cut_off: bool,
    /// The parameters that were left out because the model does not take them.
    pub dropped_params: Vec<String>,
    /// The provider's body. For a stream, the body that its events add up to.
    pub raw: Value,
    #[serde(skip)]
    pub(crate) info: Arc<CallInfo>,
    #[serde(skip)]
    pub(crate) cache_key: Option<u128>,
    #[serde(skip)]
    pub(crate) carried: Object,
}

/// The vectors for some texts, in their order.
#[derive(Clone, Debug)]
pub struct Embeddings {
    /// One vector for each text.
    pub vectors: Vec<Vec<f64>>,
    /// The call's tokens, cost and trace.
    pub reply: Reply,
}

impl Reply {
    /// A reply that has yet to be timed and priced.
    pub(crate) fn new(info: Arc<CallInfo>, answer: Answer, raw: Value) -> Self {
        let Tokens { input, output, cache_read, reasoning, .. } = answer.tokens;
        let mut text = answer.text;
        if let Some(refusal) = answer.refusal.as_ref().filter(|_| text.trim().is_empty()) {
            // A filter gives a code, which neither a reader nor a scorer would take for a refusal.
            text += &match answer.finish_reason.as_deref() {
                Some("content_filter") => {
                    format!("I cannot help with this. [The provider's filter: {refusal}]")
                }
                _ => refusal.clone(),
            };
        }
        Self {
            text,
            reasoning: Some(answer.reasoning).filter(|reasoning| !reasoning.is_empty()),
            model: info.model.clone(),
            latency_ms: 0.0,
            first_token_ms: None,
            input_tokens: input,
            output_tokens: output,
            cached_input_tokens: cache_read,
            reasoning_tokens: reasoning,
            cost_usd: None,
            cached: false,
            saved_usd: None,
            tool_calls: answer.tool_calls,
            cut_off: answer.finish_reason.as_deref() == Some("length"),
            finish_reason: answer.finish_reason,
            refusal: answer.refusal,
            dropped_params: Vec::new(),
            raw,
            info,
            cache_key: None,
            carried: answer.carried,
        }
    }

    /// This call as a trace node. Its id, parent and start are for the caller to set.
    pub fn trace(&self) -> Span {
        let output = if self.info.wire.facts().embeds { Value::Null } else { self.text.as_str().into() };
        let call = ModelCall {
            model: Some(self.model.clone()),
            input_tokens: self.input_tokens,
            output_tokens: self.output_tokens,
            cached_input_tokens: self.cached_input_tokens,
            reasoning_tokens: self.reasoning_tokens,
            cost_usd: self.cost_usd,
            cached: self.cached,
            saved_usd: self.saved_usd,
            first_token_ms: self.first_token_ms,
            finish_reason: self.finish_reason.clone(),
            tool_calls: self.all_tool_calls(),
            offered_tools: self.info.offered_tools.clone(),
        };
        let outside_id = ["id", "responseId"].iter().find_map(|key| self.raw[key].as_str()).map(Into::into);
        Span { duration_ms: Some(self.latency_ms), outside_id, output, call, ..self.info.unsent() }
    }

    /// The calls of the provider's own tools, which only `raw` has, and then the application's.
    fn all_tool_calls(&self) -> Vec<Value> {
        let output = &self.raw["output"];
        let whole = output.get("message").unwrap_or(&self.raw);
        let said = output.as_array().map_or(std::slice::from_ref(whole), Vec::as_slice);
        let mut calls = Vec::new();
        said.iter().filter_map(Message::read).flat_map(|it| it.parts).for_each(|it| it.add_to(&mut calls));
        calls.retain(|call| self.tool_calls.iter().all(|asked| call["name"] != asked.name));
        calls.extend(self.tool_calls.iter().map(|call| json!(call)));
        calls
    }

    /// This reply as the assistant's message of the next request, with its tool calls and with the
    /// reasoning that its provider wants back.
    pub fn message(&self) -> Value {
        let mut message = object([("role", &"assistant".into()), ("content", &self.text.as_str().into())]);
        let calls = self.tool_calls.iter().map(ToolCall::to_openai);
        message.extend((calls.len() > 0).then(|| ("tool_calls".into(), calls.collect())));
        message.extend(self.carried.clone());
        message.into()
    }

    /// Whether a later run may be given this reply. A cut-off, broken or blank one deserves a new try.
    pub(crate) fn is_worth_keeping(&self) -> bool {
        let ended_well =
            matches!(self.finish_reason.as_deref(), None | Some("stop" | "tool_calls" | "content_filter"));
        let says_something = !self.text.trim().is_empty() || !self.tool_calls.is_empty();
        ended_well && (says_something || self.info.wire.facts().embeds)
    }
}

/// What a call was about, as its trace shows it.
#[derive(Debug)]
pub(crate) struct CallInfo {
    pub wire: Format,
    pub model: String,
    pub input: Value,
    pub offered_tools: Vec<String>,
    pub scoring: bool,
}

impl CallInfo {
    /// The node of a request that has not been sent, and so is no call.
    pub fn unsent(&self) -> Span {
        let name = if self.wire.facts().embeds { "llm.embed" } else { "llm.call" }.into();
        let role = if self.scoring { Role::Scorer } else { Role::Task };
        Span { name, kind: SpanKind::Model, input: self.input.clone(), role, ..Span::default() }
    }

    /// What makes a readable reply no answer, if anything. It completes the sentence "the reply ...".
    pub fn why_broken(&self, answer: &Answer) -> Option<String> {
        let reason = answer.finish_reason.as_deref();
        if let Some(reason) = FAILURES.split(' ').find(|failure| Some(*failure) == reason) {
            return Some(format!("ended in a failure (finish reason `{reason}`)"));
        }
        let is_silent = answer.text.is_empty() && answer.tool_calls.is_empty() && answer.refusal.is_none();
        // A model may have nothing to add to a tool's result.
        let may_be_silent = answer.has_content
            || self.wire.facts().embeds
            || matches!(reason, Some("length" | "pause_turn"))
            || items(&self.input).last().is_some_and(is_from_a_tool);
        (is_silent && !may_be_silent).then(|| "has no text, tool call or refusal".into())
    }
}

fn is_from_a_tool(message: &Value) -> bool {
    Message::read(message)
        .is_some_and(|it| it.parts.iter().any(|part| matches!(part, Part::ToolResult { .. })))
}
