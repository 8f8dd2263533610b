//! [`Step`]: a task's trajectory as plain data, for screens and judges.

use std::collections::{HashMap, HashSet, VecDeque};
use std::ptr;

use serde::Serialize;

use super::answers::Ask;
use super::{Trace, documents, is_chat};
use crate::value::{self, Value};
use crate::{Span, SpanKind};

/// One line of a trajectory: a model's reply, the use of a tool or a retrieval.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Step {
    /// From 1. A model call shares its number with the tools that it asked for. A retrieval has none.
    pub number: Option<usize>,
    /// The `id` of its span.
    pub span_id: String,
    /// `model`, `tool` or `retrieval`.
    pub kind: SpanKind,
    /// That of the model, the tool or the retrieval.
    pub name: String,
    /// The tool's arguments, or the query.
    pub input: Option<String>,
    /// The model's words, the tool's result, or the list of passages.
    pub output: Option<String>,
    /// Why it failed.
    pub error: Option<String>,
}

impl Step {
    fn of(span: &Span, number: Option<usize>, kind: SpanKind) -> Self {
        let text = |it: &Value| (!it.is_null()).then(|| value::as_text(it).into_owned());
        let (name, input, output) = match kind {
            SpanKind::Model => {
                let words = text(&span.output).filter(|it| !it.trim().is_empty());
                (span.call.model.as_ref().unwrap_or(&span.name), None, words)
            }
            SpanKind::Retrieval if !span.output.is_null() => {
                let mut found = Vec::new();
                documents::collect(&span.output, &mut found);
                (&span.name, text(&span.input), text(&found.into_iter().map(|it| it.into_owned()).collect()))
            }
            _ => (&span.name, text(&span.input), text(&span.output)),
        };
        let (span_id, error) = (span.id.clone(), span.error.clone());
        Self { number, span_id, kind, name: name.clone(), input, output, error }
    }
}

impl Trace<'_> {
    /// The task's steps in their order, as far as they are known.
    ///
    /// A step is an answered model call with the tools that it asked for, or a tool that no model asked for.
    #[doc(hidden)]
    pub fn known_steps(&self) -> Vec<Step> {
        let tools = self.tool_spans(|_| true);
        let mut unclaimed: HashMap<&str, VecDeque<&Span>> = HashMap::new();
        tools.iter().for_each(|tool| unclaimed.entry(&tool.name).or_default().push_back(tool));
        let is_reply = |span: &Span| is_chat(span) && span.error.is_none();
        let spans =
            self.in_order(|it| is_reply(it) || matches!(it.kind, SpanKind::Tool | SpanKind::Retrieval));
        let mut asked_for: HashMap<*const Span, Vec<&Span>> = HashMap::new();
        for reply in spans.iter().copied().filter(|it| is_reply(it)) {
            for ask in reply.call.tool_calls.iter().map(Ask::read) {
                let Some(left) = unclaimed.get_mut(&*ask.name) else { continue };
                let found = left.iter().position(|tool| value::equal(&tool.input, &ask.arguments));
                asked_for.entry(reply).or_default().extend(found.and_then(|at| left.remove(at)));
            }
        }
        let claimed: HashSet<*const Span> =
            asked_for.values().flatten().map(|tool| ptr::from_ref(*tool)).collect();
        // A log's replies name no model and no calls, and are followed by their tools.
        let (mut steps, mut number, mut is_in_logged_reply) = (Vec::new(), 0, false);
        for span in spans.into_iter().filter(|it| !claimed.contains(&ptr::from_ref(*it))) {
            if span.kind == SpanKind::Retrieval {
                steps.push(Step::of(span, None, SpanKind::Retrieval));
            } else if span.kind == SpanKind::Tool {
                number += usize::from(!is_in_logged_reply);
                steps.push(Step::of(span, Some(number), SpanKind::Tool));
            } else {
                (number, is_in_logged_reply) = (number + 1, !span.is_call() && span.input.is_null());
                steps.push(Step::of(span, Some(number), SpanKind::Model));
                let tools = asked_for.remove(&ptr::from_ref(span)).unwrap_or_default();
                steps.extend(tools.into_iter().map(|tool| Step::of(tool, Some(number), SpanKind::Tool)));
            }
        }
        steps
    }

    /// The task's steps in their order.
    pub fn steps(&self) -> Result<Vec<Step>, String> {
        self.tools().map(|_| self.known_steps())
    }
}
