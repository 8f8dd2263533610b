//! [`Trace`]: what a task did, as scorers see it, and [`add_tool_spans`], which completes a result's spans.

mod answers;
mod context;
mod documents;
mod messages;
mod steps;
#[cfg(test)]
mod tests;
mod tools;

use serde::Serialize;
use serde_json::json;

pub use self::context::{Source, Wanted};
pub use self::messages::{spans_of_messages, tool_spans_of_messages};
pub use self::steps::Step;
pub use self::tools::add_tool_spans;
use crate::value::Value;
use crate::{Case, CaseResult, Role, Span, SpanKind};

/// What a task did. Where that is not known, a method gives an error that starts with "not measured".
#[derive(Clone, Copy, Debug)]
pub struct Trace<'a> {
    all: &'a [Span],
    output: &'a Value,
    case: &'a Case,
}

/// One use of a tool.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Tool<'a> {
    /// The model's id of the call.
    pub id: Option<&'a str>,
    /// The tool's name.
    pub name: &'a str,
    /// What it was given.
    pub arguments: &'a Value,
    /// What it returned; null if that was never seen.
    pub result: &'a Value,
    /// Why it failed.
    pub error: Option<&'a str>,
}

impl Tool<'_> {
    /// Whether nothing but its name was recorded.
    pub(crate) fn is_blank(&self) -> bool {
        self.arguments.is_null() && self.result.is_null() && self.error.is_none()
    }

    /// Why a scorer that needs more of it has measured nothing.
    pub(crate) fn unrecorded(&self) -> String {
        format!("not measured: the span of `{}` has no arguments and no result; record them", self.name)
    }
}

impl<'a> From<&'a Span> for Tool<'a> {
    fn from(span: &'a Span) -> Self {
        let (id, error) = (span.outside_id.as_deref(), span.error.as_deref());
        Self { id, name: &span.name, arguments: &span.input, result: &span.output, error }
    }
}

impl<'a> Trace<'a> {
    /// The trace of the task that left `spans` and returned `output`.
    #[doc(hidden)]
    pub fn new(spans: &'a [Span], output: &'a Value, case: &'a Case) -> Self {
        Self { all: spans, output, case }
    }

    /// The trace of the task that made `result`.
    pub fn of(result: &'a CaseResult) -> Self {
        Self::new(&result.traces, &result.output, &result.case)
    }

    /// Every span of the task, in the order they began.
    pub fn spans(&self) -> Result<Vec<&'a Span>, String> {
        self.refuse(|mark| mark.cut).map(|()| self.in_order(|_| true))
    }

    /// The task's model calls, in the order they began.
    pub fn calls(&self) -> Result<Vec<&'a Span>, String> {
        self.refuse(|mark| mark.unseen || mark.unclaimed).map(|()| self.in_order(is_model_call))
    }

    /// The tools that the task used, in the order they were asked for.
    pub fn tools(&self) -> Result<Vec<Tool<'a>>, String> {
        self.tools_with(|_| false)
    }

    /// The same, and the tools that carry an agent's answer, if they are `named`.
    pub(crate) fn tools_with(&self, named: impl Fn(&str) -> bool) -> Result<Vec<Tool<'a>>, String> {
        let tools = self.tool_spans(named);
        // An application that records its tools itself hides none in a model call that nobody saw.
        let is_self_recorded = !tools.is_empty() && self.in_order(is_model_call).is_empty();
        self.refuse(|mark| if is_self_recorded { mark.cut } else { mark.is_mark() })?;
        Ok(tools.into_iter().map(Tool::from).collect())
    }

    /// The trace, unless it shows no model call, tool or agent: the task may then have done anything.
    #[doc(hidden)]
    pub fn observed(self) -> Result<Self, String> {
        let shows_work = |it: &Span| is_chat(it) || matches!(it.kind, SpanKind::Tool | SpanKind::Agent);
        if !self.in_order(shows_work).is_empty() {
            return Ok(self);
        }
        self.refuse(Span::is_mark)?;
        Err("not measured: the trace has no model call and no tool; where evalstand cannot see the model, \
             record the agent and its tools as spans of the kinds `agent` and `tool`"
            .into())
    }

    /// The texts that the task retrieved or, failing that, those that its case holds as context.
    pub fn passages(&self) -> Result<Vec<String>, String> {
        Ok(self.context(Wanted::Retrieved)?.unwrap_or_default())
    }

    /// Every part by its name, for a host. One that is not known is `{"error": why}`.
    #[doc(hidden)]
    pub fn to_json(&self) -> Value {
        fn part(known: Result<impl Serialize, String>) -> Value {
            known.map_or_else(|why| json!({"error": why}), |it| json!(it))
        }
        let whole = |spans: Vec<&'a Span>| Vec::from_iter(spans.into_iter().map(Span::with_every_key));
        json!({
            "spans": part(self.spans().map(whole)), "calls": part(self.calls().map(whole)),
            "tools": part(self.tools()), "passages": part(self.passages()),
        })
    }

    fn tool_spans(&self, named: impl Fn(&str) -> bool) -> Vec<&'a Span> {
        let mut tools =
            self.in_order(|it| it.kind == SpanKind::Tool || it.tool_number.is_some() && named(&it.name));
        tools.sort_by_key(|it| it.tool_number.unwrap_or(u32::MAX));
        tools
    }

    fn in_order(&self, keep: impl Fn(&Span) -> bool) -> Vec<&'a Span> {
        let mut spans = Vec::from_iter(self.all.iter().filter(|it| is_own(it) && !it.is_mark() && keep(it)));
        spans.sort_by(|a, b| a.start_ms.total_cmp(&b.start_ms));
        spans
    }

    fn refuse(&self, spoils: impl Fn(&Span) -> bool) -> Result<(), String> {
        let mark = self.all.iter().find(|it| spoils(it) && !it.earlier && it.name != Span::UNPRICED);
        mark.map_or(Ok(()), |mark| Err(format!("not measured: the task {}", mark.name)))
    }
}

/// Whether `span` is the work of the attempt at the task that gave the result.
fn is_own(span: &Span) -> bool {
    span.role == Role::Task && !span.earlier
}

/// A request that was never sent has an error and no model. A reply that a log holds has neither.
fn is_model_call(span: &Span) -> bool {
    span.is_call() || !span.call.tool_calls.is_empty() || span.kind == SpanKind::Model && span.error.is_none()
}

/// Whether `span` has a cost and nothing else, as the cost of a log's row has.
fn is_bill(span: &Span) -> bool {
    span.call.model.is_none() && span.call.cost_usd.is_some() && span.output.is_null()
}

/// Whether `span` asked a model for words, and not for an embedding.
pub(crate) fn is_chat(span: &Span) -> bool {
    is_model_call(span) && !span.name.contains("embed") && !is_bill(span)
}
