//! [`add_tool_spans`]: makes a span of each tool that a task's models asked for.

use std::collections::{HashMap, HashSet};

use super::answers::{self, Answer, Ask, LOOSEST_FIT};
use super::{is_model_call, is_own};
use crate::value::{self, Value};
use crate::{CaseResult, Span, SpanKind};

/// The tools through which frameworks have a model give its answer.
const ANSWER_TOOLS: [&str; 4] = ["final_result", "final_answer", "set_model_response", "json_tool_call"];

/// One tool call of a model, and what became of it. Spans are named by their indexes.
struct Use {
    ask: Ask,
    asked_in: usize,
    /// The request that carried its result back.
    answer: Option<(usize, Answer)>,
    /// The span that the application recorded for it.
    recorded: Option<usize>,
}

/// Gives each tool call of the task's models one tool span, with the result that a later request carried
/// back, and numbers all tool spans in the order they were asked for.
///
/// A span that the application recorded for the call is that span, and gets the model's arguments. New
/// spans go last, so no index changes. Doing it again changes nothing.
pub fn add_tool_spans(result: &mut CaseResult) {
    let spans = &mut result.traces;
    if !spans.iter().any(|it| it.kind == SpanKind::Tool || !it.call.tool_calls.is_empty()) {
        return;
    }
    let mut own = Vec::from_iter((0..spans.len()).filter(|at| is_own(&spans[*at])));
    own.sort_by(|a, b| spans[*a].start_ms.total_cmp(&spans[*b].start_ms));
    let mut uses = uses_in(spans, &own);
    let candidates = without_twins(spans, &own);
    find_recorded(&mut uses, spans, &candidates);

    let has_run_tools = uses.iter().any(|it| it.answer.is_some());
    // Each with the moment at which it was asked for.
    let mut tools: Vec<(f64, usize)> = Vec::new();
    for used in uses {
        let is_output = (result.converted || has_run_tools)
            && used.answer.is_none()
            && used.recorded.is_none_or(|at| spans[at].kind != SpanKind::Tool)
            && used.ask.arguments.as_object().is_some_and(|it| !it.is_empty())
            && value::equal(&used.ask.arguments, &result.output);
        let at = used.recorded.unwrap_or_else(|| {
            let id = Span::id_of(result.position, result.repeat, spans.len());
            spans.push(Span { id, ..inferred(&used, spans) });
            spans.len() - 1
        });
        tools.push((spans[used.asked_in].start_ms, at));
        fill(&mut spans[at], used.ask, used.answer.map(|(_, answer)| answer));
        if is_output {
            spans[at].kind = SpanKind::Span;
        }
    }
    let asked_for: HashSet<usize> = tools.iter().map(|(_, at)| *at).collect();
    let unasked = own.into_iter().filter(|at| spans[*at].kind == SpanKind::Tool && !asked_for.contains(at));
    tools.extend(unasked.map(|at| (spans[at].start_ms, at)));
    tools.sort_by(|a, b| a.0.total_cmp(&b.0));
    for (number, (_, at)) in (1..).zip(tools) {
        let span = &mut spans[at];
        span.tool_number = Some(number);
        if ANSWER_TOOLS.contains(&&*span.name) || span.name.starts_with("final_result_") {
            span.kind = SpanKind::Span;
        }
    }
}

/// Makes `span` that of the call `ask`. What the application recorded of its outcome stays.
pub(super) fn fill(span: &mut Span, ask: Ask, answer: Option<Answer>) {
    (span.kind, span.name, span.input) = (SpanKind::Tool, ask.name, ask.arguments);
    span.outside_id = ask.id.or(span.outside_id.take());
    if let Some(answer) = answer {
        span.error = span.error.take().or(answer.error);
        if span.output.is_null() {
            span.output = answer.result;
        }
    }
}

/// The span of a tool that nobody recorded, which ran between the reply and the next request.
fn inferred(used: &Use, spans: &[Span]) -> Span {
    let asker = &spans[used.asked_in];
    // A cache hit's duration is that of the original call.
    let replied_ms = asker.start_ms + asker.duration_ms.filter(|_| !asker.call.cached).unwrap_or_default();
    let end_ms = used.answer.as_ref().map(|(request, _)| spans[*request].start_ms);
    let start_ms = end_ms.map_or(replied_ms, |end| end.min(replied_ms));
    let duration_ms = end_ms.map(|end| ((end - start_ms) * 1e3).round() / 1e3);
    Span {
        parent_id: asker.parent_id.clone(),
        start_ms,
        duration_ms,
        reused: asker.reused,
        turn: asker.turn,
        ..Span::default()
    }
}

fn messages(span: &Span) -> &[Value] {
    span.input.as_array().or(span.input["messages"].as_array()).map_or(&[], Vec::as_slice)
}

/// The tool calls of the model spans among `own`, with their results.
fn uses_in(spans: &[Span], own: &[usize]) -> Vec<Use> {
    let (mut uses, mut open, mut ids) = (Vec::<Use>::new(), Vec::<usize>::new(), HashSet::new());
    let mut previous = None;
    for &at in own.iter().filter(|at| spans[**at].kind == SpanKind::Model || is_model_call(&spans[**at])) {
        let sent = messages(&spans[at]);
        let mut shared = HashMap::new();
        // What an earlier request already held is history, and answers nothing that was asked since.
        let mut shared_with = |earlier: usize| {
            let count = || messages(&spans[earlier]).iter().zip(sent).take_while(|(a, b)| a == b).count();
            *shared.entry(earlier).or_insert_with(count)
        };
        let mut answers = if open.is_empty() { Vec::new() } else { answers::read(sent).1 };
        answers.retain(|answer| previous.is_none_or(|previous| answer.at >= shared_with(previous)));
        answers.sort_by_key(|answer| answer.ask.as_ref().map(|(place, _)| *place));
        for wanted in 0..=LOOSEST_FIT {
            for &waiting in open.iter().rev() {
                let used = &mut uses[waiting];
                if used.answer.is_some() || answers.is_empty() {
                    continue;
                }
                let found = answers.iter().rposition(|answer| {
                    answers::fit(&used.ask, answer, &ids) == Some(wanted)
                        && answer.at >= shared_with(used.asked_in)
                });
                used.answer = found.map(|found| (at, answers.remove(found)));
            }
        }
        open.retain(|waiting| uses[*waiting].answer.is_none());
        for call in &spans[at].call.tool_calls {
            let (ask, answer) = (Ask::read(call), Answer::within(call).map(|answer| (at, answer)));
            ids.extend(ask.id.clone());
            open.extend(answer.is_none().then_some(uses.len()));
            uses.push(Use { ask, asked_in: at, answer, recorded: None });
        }
        previous = Some(at);
    }
    uses
}

/// The spans among `own` that may be a tool's. Where two record one call, one inside the other, the outer
/// stands for it.
fn without_twins(spans: &mut [Span], own: &[usize]) -> Vec<usize> {
    let by_id: HashMap<&str, &Span> = own.iter().map(|at| (&*spans[*at].id, &spans[*at])).collect();
    let is_twin = |span: &Span| {
        span.parent_id.as_deref().and_then(|id| by_id.get(id)).is_some_and(|outer| {
            let ids = outer.outside_id.as_ref().zip(span.outside_id.as_ref());
            outer.kind == SpanKind::Tool && outer.name == span.name && ids.is_none_or(|(a, b)| a == b)
        })
    };
    let may_be_tool = |at: &&usize| matches!(spans[**at].kind, SpanKind::Tool | SpanKind::Span);
    let (twins, rest): (Vec<usize>, _) = own.iter().filter(may_be_tool).partition(|at| is_twin(&spans[**at]));
    twins.into_iter().for_each(|at| spans[at].kind = SpanKind::Span);
    rest
}

/// Finds each call's span by its id, else by its arguments, else by its turn. A plain span will do if it
/// has the tool's name and began between the call and its result.
fn find_recorded(uses: &mut [Use], spans: &[Span], candidates: &[usize]) {
    let names: HashMap<String, String> =
        uses.iter().filter_map(|it| Some((it.ask.id.clone()?, it.ask.name.clone()))).collect();
    let asked: HashSet<String> = uses.iter().map(|it| it.ask.name.clone()).collect();
    let mut by_name: HashMap<&str, Vec<usize>> = HashMap::new();
    for &at in candidates {
        let span = &spans[at];
        let by_id =
            span.outside_id.as_ref().filter(|_| !asked.contains(&span.name)).and_then(|id| names.get(id));
        by_name.entry(by_id.unwrap_or(&span.name)).or_default().push(at);
    }
    let mut order = Vec::from_iter(0..uses.len());
    order.sort_by_key(|at| uses[*at].answer.is_none());
    for pass in 0..5 {
        for &at in &order {
            let used = &mut uses[at];
            let Some(left) = by_name.get_mut(&*used.ask.name).filter(|_| used.recorded.is_none()) else {
                continue;
            };
            let end_ms = used.answer.as_ref().map_or(f64::INFINITY, |(request, _)| spans[*request].start_ms);
            let window = spans[used.asked_in].start_ms..=end_ms;
            let found = left.iter().map(|at| &spans[*at]).position(|span| {
                let has_id = span.outside_id.is_some() && span.outside_id == used.ask.id;
                let is_free = has_id || span.outside_id.as_ref().is_none_or(|id| !names.contains_key(id));
                let has_arguments = || value::equal(&value::decoded(&span.input), &used.ask.arguments);
                let is_timely = window.contains(&span.start_ms);
                match pass {
                    0 => is_timely && has_id && has_arguments(),
                    1 => is_timely && is_free && (has_id || has_arguments()),
                    // Another process's clock may be off.
                    2 => has_id,
                    3 => is_timely && is_free,
                    _ => is_free && span.kind == SpanKind::Tool && has_arguments(),
                }
            });
            used.recorded = found.map(|found| left.remove(found));
        }
    }
}
