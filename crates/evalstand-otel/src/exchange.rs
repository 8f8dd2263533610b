//! [`Exchange`]: what a traced application was asked, and what it answered.

use evalstand_core::transcript::Message;
use evalstand_core::value::Value;
use evalstand_core::{Span, SpanKind};

use crate::tree::Tree;

/// What a trace says of its request as a whole. What it does not record is null.
pub struct Exchange {
    /// The name of its outermost span.
    pub name: String,
    /// What the outermost span was given, or else the user's last message to the first model.
    pub input: Value,
    /// What the outermost span returned, or else the last model's reply.
    pub output: Value,
    /// The failure of its outermost span.
    pub error: Option<String>,
    /// From the start of its first span to the end of its last.
    pub latency_ms: Option<f64>,
}

impl Tree {
    /// The question and the answer.
    pub fn exchange(&self) -> Exchange {
        let spans = || self.nodes.iter().filter(|it| !it.is_embedding).map(|it| &it.span);
        let end_ms = |span: &Span| Some(span.start_ms + span.duration_ms?);
        let by_end = |a: &&Span, b: &&Span| end_ms(a).unwrap_or(0.0).total_cmp(&end_ms(b).unwrap_or(0.0));
        let tops =
            || self.nodes.iter().zip(&self.parents).filter(|(_, it)| it.is_none()).map(|(it, _)| &it.span);
        let last_top = tops().max_by(by_end);

        // A tool or a retrieval speaks for a trace only if that holds nothing else.
        let is_part = |span: &Span| matches!(span.kind, SpanKind::Tool | SpanKind::Retrieval);
        let has_more = spans().any(|it| matches!(it.kind, SpanKind::Model | SpanKind::Agent));
        let speakers = || spans().filter(|it| !(has_more && is_part(it)));
        let first_call = speakers().find(|it| it.kind == SpanKind::Model);
        let calls = self.nodes.iter().filter(|it| !it.is_embedding && it.span.kind == SpanKind::Model);
        let last_node = calls.max_by(|a, b| by_end(&&a.span, &&b.span));
        let last_call = last_node.map(|it| &it.span);
        // A span that began after the first call, or ended before the last, is not around them.
        let is_around = |span: &&Span| {
            span.kind != SpanKind::Model
                && first_call.is_none_or(|call| span.start_ms <= call.start_ms)
                && last_call.is_none_or(|call| end_ms(span) >= Some(call.start_ms))
        };
        let outer = || speakers().filter(is_around);
        let input = outer().chain(first_call).find_map(|it| question(&it.input));
        // A graph returns its whole state, in which the answer is the last message.
        let is_answer = |it: &&Span| !it.output.is_null() && it.output.get("messages").is_none();
        let last_reply = last_node.filter(|it| !it.is_cut && !self.lacks_spans).map(|it| &it.span);
        let output = outer().find(is_answer).or(last_reply);
        let latency_ms = tops().map(end_ms).reduce(|a, b| Some(a?.max(b?))).flatten();
        Exchange {
            name: last_top.map(|it| it.name.clone()).unwrap_or_default(),
            input: input.unwrap_or_default(),
            output: output.map(|it| it.output.clone()).unwrap_or_default(),
            error: last_top.and_then(|it| it.error.clone()),
            latency_ms: latency_ms.filter(|_| !self.lacks_spans).map(|ms| (ms * 1e3).round() / 1e3),
        }
    }
}

/// The user's last words if `input` is a conversation, and else `input`, unless that is a graph's state.
fn question(input: &Value) -> Option<Value> {
    let messages = input.get("messages").unwrap_or(input).as_array().into_iter().flatten();
    let last = messages.rev().filter_map(Message::read).find(|it| it.role == "user");
    let is_plain = !input.is_null() && input.get("messages").is_none();
    last.map(|it| it.text().into()).or_else(|| is_plain.then(|| input.clone()))
}
