//! The `ai.*` attributes of Vercel's AI SDK before version 7, and of its `LegacyOpenTelemetry`.

use evalstand_core::SpanKind;
use evalstand_core::value::Value;

use crate::attributes::Attributes;
use crate::reported::{Reported, object};

const OUTPUT_TOKENS: [&str; 2] = ["ai.usage.outputTokens", "ai.usage.completionTokens"];
const TEXT: [&str; 4] = ["ai.response.text", "ai.result.text", "ai.response.object", "ai.result.object"];

pub(super) fn read(from: &mut Attributes, it: &mut Reported) -> SpanKind {
    let Some(operation) = from.text(&["ai.operationId"]) else { return SpanKind::Span };
    match operation.rsplit('.').next().unwrap_or_default() {
        "doGenerate" | "doStream" => read_call(from, it),
        "doEmbed" => {
            from.discard(&["ai.embedding", "ai.embeddings"]);
            it.make_embedding();
            read_call(from, it)
        }
        "toolCall" => {
            if let Some(name) = from.string(&["ai.toolCall.name"]) {
                it.span.name = name;
            }
            it.span.outside_id = from.string(&["ai.toolCall.id"]);
            it.span.input = from.json(&["ai.toolCall.args", "ai.toolCall.input"]).unwrap_or_default();
            it.span.output = from.json(&["ai.toolCall.result", "ai.toolCall.output"]).unwrap_or_default();
            SpanKind::Tool
        }
        "generateText" | "streamText" | "generateObject" | "streamObject" => {
            it.set_request(from.json(&["ai.prompt"]).unwrap_or_default());
            it.span.output = from.take(&TEXT).into();
            it.total_output_tokens = OUTPUT_TOKENS.iter().find_map(|key| from.peek_count(key));
            SpanKind::Agent
        }
        _ => {
            from.discard(&["ai.embedding", "ai.embeddings"]);
            SpanKind::Span
        }
    }
}

fn read_call(from: &mut Attributes, it: &mut Reported) -> SpanKind {
    it.span.input = from.json(&["ai.prompt.messages", "ai.values"]).unwrap_or_default();
    let (text, asked) = (from.take(&TEXT), from.json(&["ai.response.toolCalls", "ai.result.toolCalls"]));
    match asked {
        Some(Value::Array(mut parts)) => {
            parts
                .iter_mut()
                .filter(|part| part.is_object())
                .for_each(|part| part["type"] = "tool-call".into());
            parts.extend(text.map(Value::from));
            it.set_reply(object([("role", "assistant".into()), ("content", parts.into())]));
        }
        broken => {
            it.is_cut |= broken.is_some();
            it.span.output = text.into();
        }
    }
    it.span.outside_id = from.string(&["ai.response.id"]);
    let call = &mut it.span.call;
    call.model = from.string(&["ai.response.model"]);
    call.finish_reason = from.string(&["ai.response.finishReason", "ai.finishReason"]);
    call.first_token_ms = from.amount(&["ai.response.msToFirstChunk"]);
    call.input_tokens = from.count(&["ai.usage.inputTokens", "ai.usage.promptTokens", "ai.usage.tokens"]);
    call.output_tokens = from.count(&OUTPUT_TOKENS);
    call.cached_input_tokens =
        from.count(&["ai.usage.inputTokenDetails.cacheReadTokens", "ai.usage.cachedInputTokens"]);
    call.reasoning_tokens =
        from.count(&["ai.usage.outputTokenDetails.reasoningTokens", "ai.usage.reasoningTokens"]);
    it.billing.cache_write_tokens = from.count(&["ai.usage.inputTokenDetails.cacheWriteTokens"]);
    it.billing.requested_model = from.string(&["ai.model.id"]);
    it.billing.provider = from.string(&["ai.model.provider"]);
    SpanKind::Model
}
