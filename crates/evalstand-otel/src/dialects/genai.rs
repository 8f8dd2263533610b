//! OpenTelemetry's own conventions, as the official instrumentations, pydantic-ai, the AI SDK, OpenLLMetry and
//! Google's ADK write them.

use evalstand_core::SpanKind;
use evalstand_core::value::Value;

use super::indexed;
use crate::attributes::Attributes;
use crate::reported::{Reported, fill, object};

const INPUT_TOKENS: [&str; 2] = ["gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"];
const OUTPUT_TOKENS: [&str; 2] = ["gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"];

pub(super) fn read(from: &mut Attributes, it: &mut Reported) -> SpanKind {
    let kind = kind_of(from, it);
    match kind {
        SpanKind::Model => {}
        SpanKind::Tool => read_tool(from, it),
        SpanKind::Retrieval => {
            let query = from.take(&["gen_ai.retrieval.query.text"]).map(Value::from);
            let wrapped = || Some(from.json(&["traceloop.entity.input"])?.get_mut("query")?.take());
            it.span.input = query.or_else(wrapped).unwrap_or_default();
            let found = from.json(&["traceloop.entity.output", "gen_ai.retrieval.documents"]);
            it.set_documents(found.unwrap_or_default());
        }
        SpanKind::Agent | SpanKind::Span => read_outer(from, it),
    }
    from.discard(&["logfire.json_schema"]);
    kind
}

fn kind_of(from: &mut Attributes, it: &mut Reported) -> SpanKind {
    let operation = from.text(&["gen_ai.operation.name", "llm.request.type", "traceloop.span.kind"]);
    match operation.as_deref() {
        Some("chat" | "generate_content" | "text_completion" | "completion") => SpanKind::Model,
        Some("embeddings" | "embedding") => it.make_embedding(),
        // The ADK sums up tools that ran side by side in one more span.
        _ if from.peek("gen_ai.tool.name") == Some("(merged tools)") => SpanKind::Span,
        Some("execute_tool" | "tool") => SpanKind::Tool,
        Some("retrieval" | "vector_db_retrieve") => SpanKind::Retrieval,
        Some("invoke_agent" | "invoke_workflow" | "agent" | "workflow") => SpanKind::Agent,
        None if from.has("gen_ai.tool.name") => SpanKind::Tool,
        _ if (from.has("gen_ai.request.model") || from.has("gen_ai.response.model"))
            && (INPUT_TOKENS.iter().any(|key| from.has(key))
                || operation.is_none() && from.has_under(&["gen_ai.prompt.0.", "gen_ai.input.messages"])) =>
        {
            SpanKind::Model
        }
        _ => SpanKind::Span,
    }
}

/// Adds what a model call's own dialect has not said, since others use these attributes too.
pub(super) fn read_call(from: &mut Attributes, it: &mut Reported) {
    if it.span.input.is_null() {
        let request = from.json(&["gen_ai.input.messages", "gcp.vertex.agent.llm_request", "gen_ai.prompt"]);
        it.set_request(
            request.or_else(|| indexed::messages(from, "gen_ai.prompt.", "user")).unwrap_or_default(),
        );
        if let Value::Array(messages) = &mut it.span.input
            && let Some(parts) = from.json(&["gen_ai.system_instructions"])
        {
            messages.insert(0, object([("role", "system".into()), ("parts", parts)]));
        }
    }
    let call = &mut it.span.call;
    fill(&mut call.finish_reason, || from.string(&["gen_ai.response.finish_reasons"]));
    fill(&mut call.model, || from.string(&["gen_ai.response.model"]));
    fill(&mut call.input_tokens, || from.count(&INPUT_TOKENS));
    fill(&mut call.output_tokens, || from.count(&OUTPUT_TOKENS));
    fill(&mut call.cached_input_tokens, || {
        from.count(&["gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_read_input_tokens"])
    });
    fill(&mut call.reasoning_tokens, || {
        from.count(&["gen_ai.usage.reasoning.output_tokens", "gen_ai.usage.reasoning_tokens"])
    });
    fill(&mut call.cost_usd, || from.amount(&["operation.cost", "gen_ai.usage.cost"]));
    fill(&mut call.first_token_ms, || Some(from.amount(&["gen_ai.response.time_to_first_chunk"])? * 1e3));
    fill(&mut it.span.outside_id, || from.string(&["gen_ai.response.id"]));
    let billing = &mut it.billing;
    fill(&mut billing.requested_model, || from.string(&["gen_ai.request.model"]));
    fill(&mut billing.provider, || from.string(&["gen_ai.provider.name", "gen_ai.system"]));
    fill(&mut billing.cache_write_tokens, || {
        from.count(&[
            "gen_ai.usage.cache_write.input_tokens",
            "gen_ai.usage.cache_creation.input_tokens",
            "gen_ai.usage.cache_creation_input_tokens",
        ])
    });
    (billing.host, billing.port) = (from.string(&["server.address"]), from.count(&["server.port"]));
    if it.span.output.is_null() {
        let reply = from.json(&["gen_ai.output.messages", "gen_ai.completion"]);
        let reply = reply.or_else(|| indexed::messages(from, "gen_ai.completion.", "assistant"));
        let reply =
            reply.or_else(|| Some(from.json(&["gcp.vertex.agent.llm_response"])?.get_mut("content")?.take()));
        it.set_reply(reply.unwrap_or_default());
    }
    from.discard(&["model_request_parameters"]);
}

fn read_tool(from: &mut Attributes, it: &mut Reported) {
    if let Some(name) = from.string(&["gen_ai.tool.name", "traceloop.entity.name"]) {
        it.span.name = name;
    }
    it.span.outside_id = from.string(&["gen_ai.tool.call.id"]);
    let is_wrapped = from.has_under(&["traceloop."]);
    let mut arguments = from
        .json(&[
            "gen_ai.tool.call.arguments",
            "traceloop.entity.input",
            "tool_arguments",
            "gcp.vertex.agent.tool_call_args",
        ])
        .unwrap_or_default();
    let mut result = from
        .json(&[
            "gen_ai.tool.call.result",
            "traceloop.entity.output",
            "tool_response",
            "gcp.vertex.agent.tool_response",
        ])
        .unwrap_or_default();
    // OpenLLMetry records the arguments of LangChain's callbacks, with the tool's among them.
    if (is_wrapped || arguments.get("input_str").is_some()) && arguments.get("inputs").is_some() {
        fill(&mut it.span.outside_id, || arguments["kwargs"]["tool_call_id"].as_str().map(Into::into));
        arguments = arguments["inputs"].take();
        result = result.get_mut("output").map(Value::take).unwrap_or(result);
    }
    it.span.input = super::langfuse::out_of_call(arguments);
    it.set_result(result);
}

/// A span around others, which may repeat their tokens.
fn read_outer(from: &mut Attributes, it: &mut Reported) {
    let totals = OUTPUT_TOKENS.iter().chain(&["gen_ai.aggregated_usage.output_tokens"]);
    it.total_output_tokens = totals.into_iter().find_map(|key| from.peek_count(key));
    if let Some(input) = from.json(&["gen_ai.input.messages", "traceloop.entity.input"]) {
        it.span.input = super::langfuse::out_of_call(input);
    }
    if let Some(output) = from.json(&["final_result", "traceloop.entity.output"]) {
        it.span.output = output;
    } else if let Some(mut messages) = from.json(&["gen_ai.output.messages"]) {
        // An agent lists all that it said, and its answer last.
        it.set_reply(messages.as_array_mut().and_then(Vec::pop).unwrap_or(messages));
        it.span.call = Default::default();
    }
    from.discard(&["pydantic_ai.all_messages"]);
}
