//! A run and its results as the API and the offline report give them.

use evalstand::internal::report::{Exported, dollars, duration, ending, score_label, steps};
use evalstand::{CaseResult, Run, Score, Status, Value};
use evalstand_core::SpanKind;
use evalstand_history::browse::RunIndex;
use serde_json::json;

use super::conclusion;
use super::figures::{self, each, show};
use super::images::{images_in, named};
use super::texts::{Drawn, preview};

/// A run, with what its gate found.
pub fn run_with_findings(run: &Run) -> Value {
    let mut shown = figures::run(run);
    shown["findings"] = json!(conclusion::findings(run));
    shown["shown"]["conclusion"] = conclusion::of_run(run);
    shown
}

pub fn breakdown(index: &RunIndex) -> Value {
    json!({ "histograms": index.histograms(), "difficulties": index.difficulties() })
}

/// A result as `export` prints it, with the start of its values as text too: a browser would round their numbers.
fn with_texts(result: &CaseResult) -> Value {
    let mut shown = json!(Exported::from(result));
    shown["category"] = json!(result.case.category());
    shown["difficulty"] = json!(result.case.difficulty());
    shown["texts"] = json!({
        "input": preview(&result.case.input, "user"),
        "expected": (!result.case.expected.is_null()).then(|| preview(&result.case.expected, "assistant")),
        "output": result.error.is_none().then(|| preview(&result.output, "assistant")),
    });
    show(&mut shown, &["latency_ms"], duration);
    show(&mut shown, &["cost_usd"], dollars);
    shown["badges"] = result.scores.iter().map(badge).collect();
    shown
}

fn badge(score: &Score) -> Value {
    let status = match score.passed.filter(|_| !score.is_skipped()) {
        _ if score.not_applicable => Status::Skipped,
        _ if score.is_error() => Status::Error,
        Some(true) => Status::Passed,
        Some(false) => Status::Failed,
        None => Status::Scored,
    };
    json!({ "name": score.name, "label": score_label(score), "status": status })
}

/// Drops the keys of an object that are named in `keys`.
pub fn without(mut object: Value, keys: &[&str]) -> Value {
    object
        .as_object_mut()
        .into_iter()
        .for_each(|fields| fields.retain(|key, _| !keys.contains(&key.as_str())));
    object
}

/// What a table shows of a result.
pub fn row(result: &CaseResult) -> Value {
    let long = ["input", "expected", "output", "metadata", "error_frames", "traces", "printed"];
    without(with_texts(result), &long)
}

/// All of a result, and how each of the `repeats` of its case ended.
pub fn whole(result: &CaseResult, repeats: &[CaseResult]) -> Value {
    let mut shown = with_texts(result);
    shown["images"] = images_in([&shown]).into();
    let mut expected = (!result.case.expected.is_null()).then(|| Drawn::of(&result.case.expected));
    // A conversation that broke off is kept beside its error.
    let mut output = (result.error.is_none() || !result.output.is_null()).then(|| Drawn::of(&result.output));
    let pair = expected.as_mut().zip(output.as_mut()).filter(|_| result.error.is_none());
    shown["diff"] = json!(pair.and_then(|(expected, output)| expected.set_against(output)));
    for (key, drawn) in
        [("input", Some(Drawn::of(&result.case.input))), ("expected", expected), ("output", output)]
    {
        shown["shown"][key] = json!(drawn);
    }
    shown["shown"]["ending"] = ending(result).into();
    for (span, trace) in each(&mut shown, "traces").into_iter().zip(&result.traces) {
        span["shown"] =
            json!({ "input": Drawn::of_span(&trace.input), "output": Drawn::of_span(&trace.output) });
        show(span, &["duration_ms", "first_token_ms"], duration);
        show(span, &["cost_usd"], dollars);
    }
    shown["steps"] = named(json!(steps(result)));
    shown["repeats"] =
        repeats.iter().map(|it| json!({ "repeat": it.repeat, "status": it.status() })).collect();
    shown
}

/// What the repeats of one case gave.
pub fn side_by_side(repeats: &[CaseResult]) -> Value {
    let column = |result: &CaseResult| {
        let tools = steps(result).into_iter().filter(|step| step.kind == SpanKind::Tool);
        json!({
            "repeat": result.repeat, "status": result.status(), "error": result.error.as_ref().map(|it| &it.message),
            "tools": tools.map(|step| step.name).collect::<Value>(),
            "badges": result.scores.iter().map(badge).collect::<Value>(),
            "shown": { "output": Drawn::of(&result.output) },
        })
    };
    let images = images_in(repeats.iter().map(|it| &it.output));
    json!({ "repeats": repeats.iter().map(column).collect::<Value>(), "images": images })
}
