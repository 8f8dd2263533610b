//! OpenInference, the dialect of Arize's instrumentations.

use evalstand_core::SpanKind;
use evalstand_core::value::Value;

use super::indexed;
use crate::attributes::{Attribute, Attributes};
use crate::reported::{Reported, fill};

const INPUT_MESSAGES: &str = "llm.input_messages.";
const OUTPUT_MESSAGES: &str = "llm.output_messages.";

pub(super) fn read(from: &mut Attributes, it: &mut Reported) -> SpanKind {
    let kind = match from.text(&["openinference.span.kind"]).map(|kind| kind.to_ascii_uppercase()).as_deref()
    {
        Some("LLM") => SpanKind::Model,
        Some("EMBEDDING") => it.make_embedding(),
        Some("TOOL") => SpanKind::Tool,
        Some("RETRIEVER") => SpanKind::Retrieval,
        Some("AGENT") => SpanKind::Agent,
        Some(_) => SpanKind::Span,
        // The kind is among the first things that a long conversation pushes out.
        None if from.has_under(&[INPUT_MESSAGES, OUTPUT_MESSAGES]) => SpanKind::Model,
        None if from.has("input.value") || from.has("output.value") => SpanKind::Span,
        None => return SpanKind::Span,
    };
    let (input, output) = (from.take(&["input.value"]), from.take(&["output.value"]));
    from.discard(&["input.mime_type", "output.mime_type"]);
    if kind == SpanKind::Model {
        read_call(from, it, input, output);
        return kind;
    }
    it.span.input = input.map(Attribute::parsed).unwrap_or_default();
    let output = || output.map(Attribute::parsed).unwrap_or_default();
    match kind {
        SpanKind::Tool => {
            if let Some(name) = from.string(&["tool.name"]) {
                it.span.name = name;
            }
            it.span.outside_id = from.string(&["tool.id", "tool_call.id", "gen_ai.tool.call.id"]);
            it.span.input = super::langfuse::out_of_call(it.span.input.take());
            it.set_result(output());
        }
        SpanKind::Retrieval => {
            let documents = from.items("retrieval.documents.", "document.");
            let listed = Vec::from_iter(documents.into_iter().map(|it| Value::from(it.into_rest())));
            it.set_documents(if listed.is_empty() { output() } else { listed.into() });
        }
        _ => it.span.output = output(),
    }
    kind
}

/// `request` and `reply` are the provider's own bodies, which make up for attributes that were dropped.
fn read_call(from: &mut Attributes, it: &mut Reported, request: Option<Attribute>, reply: Option<Attribute>) {
    let is_whole = !it.is_cut;
    let parameters = from.peek("llm.invocation_parameters").filter(|text| text.contains("\"n\""));
    let parameters = parameters.and_then(|text| serde_json::from_str::<Value>(text).ok());
    it.has_choices |= parameters.is_some_and(|it| it["n"].as_u64() > Some(1));
    if let Some(Attribute::Text(reply)) = &reply {
        let id = reply.strip_prefix("{\"id\":").and_then(|rest| rest.trim_start().strip_prefix('"'));
        it.span.outside_id = id.and_then(|rest| Some(rest.split_once('"')?.0.into()));
    }
    let given = indexed::messages(from, INPUT_MESSAGES, "user").filter(|_| is_whole || request.is_none());
    let said = indexed::messages(from, OUTPUT_MESSAGES, "assistant").filter(|_| is_whole || reply.is_none());
    let has_bodies = request.is_some() && reply.is_some();
    it.set_request(given.or_else(|| request.map(Attribute::parsed)).unwrap_or_default());
    let said = said.or_else(|| reply.filter(|_| !it.is_embedding).map(Attribute::parsed)).unwrap_or_default();
    it.set_usage(&said["usage"]);
    let answering_model = said["model"].as_str().map(String::from);
    let is_reply = said.is_object();
    it.set_reply(said);
    it.is_cut &= !(has_bodies && is_reply && it.span.input.is_array() && it.span.output.is_string());

    let call = &mut it.span.call;
    call.model = from.string(&["llm.model_name", "embedding.model_name"]).or(answering_model);
    call.cost_usd = from.amount(&["llm.cost.total"]);
    for (field, key) in [
        (&mut call.input_tokens, "llm.token_count.prompt"),
        (&mut call.output_tokens, "llm.token_count.completion"),
        (&mut call.cached_input_tokens, "llm.token_count.prompt_details.cache_read"),
        (&mut call.reasoning_tokens, "llm.token_count.completion_details.reasoning"),
        (&mut it.billing.cache_write_tokens, "llm.token_count.prompt_details.cache_write"),
    ] {
        *field = from.count(&[key]).or(*field);
    }
    fill(&mut call.finish_reason, || from.string(&["llm.finish_reason"]));
    it.billing.provider = from.string(&["llm.provider", "llm.system"]);
    from.discard(&["llm.token_count.total"]);
    // The vectors.
    from.items("embedding.embeddings.", "");
}
