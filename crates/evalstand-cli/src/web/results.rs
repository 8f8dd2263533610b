//! A run and its results as the API and the offline report give them.

use evalstand::internal::report::{Exported, Said, dollars, duration, laid_out, score_label, steps, turns};
use evalstand::{CaseResult, Run, Score, Status, Value};
use evalstand_history::browse::RunIndex;
use serde_json::json;

use super::conclusion;
use super::figures::{self, each, show};
use super::texts::{diff, preview};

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

/// A result as `export` prints it, with its values as text too: a browser would round their numbers.
fn with_texts(result: &CaseResult, cut: fn(&str) -> String) -> Value {
    let mut shown = json!(Exported::from(result));
    let text = |value: &Value| cut(&laid_out(value));
    shown["category"] = json!(result.case.category());
    shown["difficulty"] = json!(result.case.difficulty());
    shown["texts"] = json!({
        "input": text(&result.case.input),
        "expected": (!result.case.expected.is_null()).then(|| text(&result.case.expected)),
        "output": result.error.is_none().then(|| text(&result.output)),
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
    without(with_texts(result, preview), &long)
}

/// All of a result, and how each of the `repeats` of its case ended.
pub fn whole(result: &CaseResult, repeats: &[CaseResult]) -> Value {
    let mut shown = with_texts(result, str::to_owned);
    shown["turns"] = json!(Said::all(&result.output));
    let is_comparable = result.error.is_none() && !result.case.expected.is_null();
    shown["diff"] = json!(is_comparable.then(|| diff(&result.case.expected, &result.output)));
    for (span, trace) in each(&mut shown, "traces").into_iter().zip(&result.traces) {
        span["turns"] = json!(turns(&trace.input, laid_out));
        show(span, &["duration_ms", "first_token_ms"], duration);
        show(span, &["cost_usd"], dollars);
    }
    shown["steps"] = json!(steps(result));
    shown["repeats"] =
        repeats.iter().map(|it| json!({ "repeat": it.repeat, "status": it.status() })).collect();
    shown
}
