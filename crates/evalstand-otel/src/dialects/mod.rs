//! Reads a [`RawSpan`] as a [`Reported`] one, by whichever dialect it is in. One trace may mix them.

mod ai_sdk;
mod genai;
mod indexed;
mod langfuse;
mod offered;
mod openinference;

use evalstand_core::value::Value;
use evalstand_core::{Span, SpanKind};
use xxhash_rust::xxh3::xxh3_64;

use crate::attributes::Attributes;
use crate::raw::RawSpan;
use crate::reported::{Reported, fill};

/// Each takes the attributes that it knows, and says what kind of step they describe. The first to know
/// that is the last to read.
const DIALECTS: [fn(&mut Attributes, &mut Reported) -> SpanKind; 4] =
    [langfuse::read, openinference::read, ai_sdk::read, genai::read];
const PREFIXES: [&str; 9] = [
    "gen_ai.",
    "llm.",
    "ai.",
    "langfuse.",
    "openinference.",
    "traceloop.",
    "input.value",
    "tool.",
    "retrieval.",
];
/// What stands for the name of a model that a span does not give.
pub(crate) const UNNAMED: &str = "unknown";

impl From<RawSpan<'_>> for Reported {
    fn from(raw: RawSpan) -> Self {
        let RawSpan { trace_id, id, parent_id, has_outside_parent, start_ns, mut attributes, .. } = raw;
        let duration_ms = (raw.end_ns > 0).then(|| (raw.end_ns.saturating_sub(start_ns) / 1000) as f64 / 1e3);
        let error = raw.error.map(|cause| match &*cause {
            "" => attributes.peek("error.type").unwrap_or("it failed, and its span does not say why").into(),
            _ => cause.into(),
        });
        let mut it = Self {
            span: Span { name: raw.name.into(), duration_ms, error, ..Span::default() },
            trace_id,
            id,
            parent_id,
            has_outside_parent,
            recorder: xxh3_64(raw.recorder.as_bytes()),
            start_ns,
            is_of_a_dialect: attributes.has_under(&PREFIXES),
            ..Self::default()
        };
        if it.is_of_a_dialect {
            it.is_cut = raw.has_dropped_attributes;
            it.has_choices =
                attributes.peek_count("gen_ai.request.choice.count").is_some_and(|count| count > 1);
            let mut kinds = DIALECTS.iter().map(|read| read(&mut attributes, &mut it));
            it.span.kind = kinds.find(|kind| *kind != SpanKind::Span).unwrap_or_default();
            if it.span.kind == SpanKind::Model {
                genai::read_call(&mut attributes, &mut it);
                if it.span.call.offered_tools.is_empty() {
                    it.span.call.offered_tools = offered::read(&attributes, raw.has_dropped_attributes);
                }
                settle_call(&mut it);
            }
            let Span { input, output, kind, .. } = &it.span;
            let is_cut_short = match kind {
                SpanKind::Model => is_broken_json(input) || is_broken_json(output),
                SpanKind::Tool => is_broken_json(input),
                SpanKind::Retrieval => is_broken_json(output),
                SpanKind::Agent | SpanKind::Span => false,
            };
            it.is_cut |= is_cut_short;
        }
        it.span.attributes = attributes.into_rest();
        it
    }
}

/// What a limit on an attribute's length leaves of an object, or of a list of them.
fn is_broken_json(value: &Value) -> bool {
    value.as_str().is_some_and(|text| {
        (text.starts_with("{\"") || text.starts_with("[{"))
            && serde_json::from_str::<serde::de::IgnoredAny>(text).is_err_and(|error| error.is_eof())
    })
}

/// Gives a call's facts the meaning that they have in our own spans.
fn settle_call(it: &mut Reported) {
    let Reported { span: Span { call, output, outside_id, .. }, billing, .. } = it;
    fill(&mut call.model, || billing.requested_model.take().or_else(|| Some(UNNAMED.into())));
    // LangChain's ids of its own runs say nothing of which reply this is.
    outside_id.take_if(|id| id.starts_with("run-") || id.starts_with("lc_"));
    if it.is_embedding {
        *output = Value::Null;
        call.output_tokens = call.output_tokens.or(call.input_tokens.map(|_| 0));
    }
    // Some recorders pass on Anthropic's count, which leaves the cache out.
    let cached = call.cached_input_tokens.unwrap_or(0) + billing.cache_write_tokens.unwrap_or(0);
    call.input_tokens = call.input_tokens.map(|input| if input < cached { input + cached } else { input });
    if let Some(reason) = &mut call.finish_reason {
        reason.make_ascii_lowercase();
        match reason.as_str() {
            "tool_call" | "tool-calls" | "tool_use" | "function_call" => *reason = "tool_calls".into(),
            "end_turn" | "stop_sequence" => *reason = "stop".into(),
            "max_tokens" => *reason = "length".into(),
            _ => {}
        }
    }
}
