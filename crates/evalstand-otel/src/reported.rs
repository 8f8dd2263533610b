//! [`Reported`]: a span that OpenTelemetry reported, as one of ours that has yet to find its place.

use evalstand_core::transcript::{Message, Part};
use evalstand_core::value::{Object, Value};
use evalstand_core::{Billing, Span, SpanKind, tool_names};

/// One span, read but not yet placed among the others of its result.
#[derive(Debug, Default)]
pub struct Reported {
    /// Its receiver's note of where it goes if it has no parent.
    pub anchor: Option<usize>,
    pub(crate) span: Span,
    pub(crate) trace_id: u128,
    pub(crate) id: u64,
    pub(crate) parent_id: u64,
    pub(crate) has_outside_parent: Option<bool>,
    /// A hash of the instrumentation's name.
    pub(crate) recorder: u64,
    pub(crate) start_ns: u64,
    pub(crate) billing: Billing,
    pub(crate) is_embedding: bool,
    /// Whether it asked for several replies, of which the first counts.
    pub(crate) has_choices: bool,
    /// Whether a recorder's limits have taken some of its attributes, or a part of one.
    pub(crate) is_cut: bool,
    /// Whether it says anything in any of the dialects.
    pub(crate) is_of_a_dialect: bool,
    /// The output tokens that it says were spent inside it.
    pub(crate) total_output_tokens: Option<u64>,
}

impl Reported {
    /// The same, as the application's own process hands it over, where no span is lost on the way.
    #[must_use]
    pub fn in_process(self) -> Self {
        Self { has_outside_parent: Some(true), total_output_tokens: None, ..self }
    }

    /// Whether it is a model call, the use of a tool or a retrieval.
    pub(crate) fn is_step(&self) -> bool {
        matches!(self.span.kind, SpanKind::Model | SpanKind::Tool | SpanKind::Retrieval)
    }

    /// The same, in a trace that began with the span `caller`, so that no other is outside unless it says so.
    #[must_use]
    pub fn called_by(self, caller: u64) -> Self {
        Self {
            has_outside_parent: Some(self.parent_id == caller || self.has_outside_parent == Some(true)),
            ..self
        }
    }

    pub(crate) fn make_embedding(&mut self) -> SpanKind {
        self.is_embedding = true;
        SpanKind::Model
    }

    /// Takes what a model was given: messages, a whole request, or a prompt.
    pub(crate) fn set_request(&mut self, request: Value) {
        self.span.input = match request {
            Value::Object(mut fields) => {
                self.span.call.offered_tools = tool_names::offered(&fields);
                let lists = ["messages", "input", "contents", "prompt"];
                let key = lists.into_iter().find(|key| fields.get(*key).is_some_and(|it| !it.is_null()));
                key.and_then(|key| fields.swap_remove(key)).unwrap_or_else(|| fields.into())
            }
            other => other,
        };
    }

    /// Takes what a model answered: a message, a list of choices or of items, a whole reply, or text.
    pub(crate) fn set_reply(&mut self, reply: Value) {
        let inside = [&reply["choices"][0]["message"], &reply["candidates"][0]["content"], &reply["output"]];
        let said = inside.into_iter().find(|it| it.is_object() || it.is_array()).unwrap_or(&reply);
        let messages = match said {
            Value::Array(choices) if self.has_choices => &choices[..choices.len().min(1)],
            // The Responses API gives reasoning, words and each tool call as an item of its own.
            Value::Array(items) => &items[..],
            one => std::slice::from_ref(one),
        };
        let read: Option<Vec<Message>> = messages.iter().map(Message::read).collect();
        let Some(read) = read else { return self.span.output = reply };
        let call = &mut self.span.call;
        let mut text = String::new();
        for part in read.into_iter().flat_map(|message| message.parts) {
            match part {
                Part::Text(words) if text.is_empty() => text = words,
                Part::Text(words) => text.push_str(&words),
                other => other.add_to(&mut call.tool_calls),
            }
        }
        let reason = messages.first().and_then(|it| it["finish_reason"].as_str());
        fill(&mut call.finish_reason, || {
            Some(reason.or(reply["choices"][0]["finish_reason"].as_str())?.into())
        });
        self.span.output = if messages.is_empty() { Value::Null } else { text.into() };
    }

    /// Takes token counts under any provider's names.
    pub(crate) fn set_usage(&mut self, usage: &Value) {
        let count = |paths: &[&str]| {
            let at = |path: &&str| path.split('.').fold(usage, |value, key| &value[key]).as_f64();
            paths.iter().find_map(at).and_then(crate::attributes::as_amount).map(|count| count as u64)
        };
        // These stand beside the input or the output, and the nested ones inside it.
        let read = count(&["cache_read_input_tokens", "input_cached_tokens", "input_cache_read"]);
        let written = count(&["cache_creation_input_tokens", "input_cache_creation"]);
        let thought = count(&["output_reasoning_tokens", "output_reasoning"]);
        let call = &mut self.span.call;
        call.input_tokens = count(&["prompt_tokens", "promptTokens"])
            .or_else(|| Some(count(&["input", "input_tokens"])? + read.unwrap_or(0) + written.unwrap_or(0)));
        call.output_tokens = count(&["completion_tokens", "completionTokens"])
            .or_else(|| Some(count(&["output", "output_tokens"])? + thought.unwrap_or(0)));
        call.cached_input_tokens = read.or_else(|| {
            count(&["prompt_tokens_details.cached_tokens", "input_tokens_details.cached_tokens"])
        });
        call.reasoning_tokens = thought.or_else(|| {
            count(&["completion_tokens_details.reasoning_tokens", "output_tokens_details.reasoning_tokens"])
        });
        self.billing.cache_write_tokens = written;
    }

    /// Takes what a tool returned, out of the message that LangChain puts around it.
    pub(crate) fn set_result(&mut self, mut result: Value) {
        let is_message = |it: &Value| it["tool_call_id"].is_string() && it.get("content").is_some();
        if let Some(key) = ["data", "kwargs"].into_iter().find(|key| is_message(&result[key])) {
            result = result[key].take();
        }
        if is_message(&result) {
            fill(&mut self.span.outside_id, || result["tool_call_id"].as_str().map(Into::into));
            if result["status"] == "error" {
                fill(&mut self.span.error, || {
                    Some(evalstand_core::value::display(&result["content"]).into())
                });
            }
            result = result["content"].take();
        }
        self.span.output = result;
    }

    /// Takes what a retrieval found: a list, perhaps under `documents`.
    pub(crate) fn set_documents(&mut self, mut found: Value) {
        self.span.output = found.get_mut("documents").map(Value::take).unwrap_or(found);
    }
}

/// Gives `field` a value, unless it has one.
pub(crate) fn fill<T>(field: &mut Option<T>, value: impl FnOnce() -> Option<T>) {
    if field.is_none() {
        *field = value();
    }
}

/// An object that takes its values, where `json!` would copy them.
pub(crate) fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    Object::from_iter(fields.map(|(key, value)| (key.into(), value))).into()
}
