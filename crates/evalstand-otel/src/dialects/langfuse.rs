//! The dialect of Langfuse's SDKs.

use evalstand_core::SpanKind;
use evalstand_core::value::Value;

use crate::attributes::{Attributes, as_amount};
use crate::reported::{Reported, fill};

pub(super) fn read(from: &mut Attributes, it: &mut Reported) -> SpanKind {
    // Langfuse leaves out the spans of other libraries, and marks its own outermost one.
    if from.take(&["langfuse.internal.is_app_root"]).is_some_and(|flag| Value::from(flag) == true) {
        it.has_outside_parent = Some(true);
    }
    let kind = match from.text(&["langfuse.observation.type"]).as_deref() {
        Some("generation") => SpanKind::Model,
        Some("embedding") => it.make_embedding(),
        Some("tool") => SpanKind::Tool,
        Some("retriever") => SpanKind::Retrieval,
        Some("agent") => SpanKind::Agent,
        Some(_) => SpanKind::Span,
        None => return SpanKind::Span,
    };
    if from.peek("langfuse.observation.level") == Some("ERROR") {
        let message = from.string(&["langfuse.observation.status_message"]);
        fill(&mut it.span.error, || message.or_else(|| Some("its level is ERROR".into())));
    }
    let input = from.json(&["langfuse.observation.input", "langfuse.trace.input"]);
    let output = from.json(&["langfuse.observation.output", "langfuse.trace.output"]).unwrap_or_default();
    it.span.input = out_of_call(input.unwrap_or_default());
    match kind {
        SpanKind::Model => {
            let request = it.span.input.take();
            it.set_request(request);
            it.set_reply(output);
            it.set_usage(&from.json(&["langfuse.observation.usage_details"]).unwrap_or_default());
            it.span.call.model = from.string(&["langfuse.observation.model.name"]);
            it.span.call.cost_usd =
                from.json(&["langfuse.observation.cost_details"]).as_ref().and_then(total_cost);
        }
        SpanKind::Tool => it.set_result(output),
        SpanKind::Retrieval => it.set_documents(output),
        SpanKind::Agent | SpanKind::Span => it.span.output = output,
    }
    kind
}

fn total_cost(details: &Value) -> Option<f64> {
    let sum = || details.as_object().filter(|it| !it.is_empty())?.values().map(Value::as_f64).sum();
    details["total"].as_f64().or_else(sum).and_then(as_amount)
}

/// What a decorated function was given: its keywords, or its one positional argument.
pub(super) fn out_of_call(mut call: Value) -> Value {
    let is_call = call.as_object().is_some_and(|fields| fields.len() == 2);
    match (call["args"].as_array().map(Vec::len), call["kwargs"].as_object().map(|it| it.len())) {
        (Some(0), Some(_)) if is_call => call["kwargs"].take(),
        (Some(1), Some(0)) if is_call => call["args"][0].take(),
        _ => call,
    }
}
