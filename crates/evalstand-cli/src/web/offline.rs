//! `--html`: a report as one file, made of the same pages and the answers that they would ask for.

use std::collections::HashMap;
use std::io;
use std::path::Path;

use evalstand::{Object, Report, Run, Status, Value};
use evalstand_history::browse::{Order, Query, RunIndex, searchable};
use evalstand_history::store::{Store, StoreError, Which};
use serde_json::json;

use super::{compare, conclusion, page, results};

/// A run with more results keeps only this many, of those that need attention.
const MOST_RESULTS: usize = 2_000;
/// What the results of all runs may add to the file.
const MOST_BYTES: usize = 20 << 20;

/// Writes `report` to `path` as one page that opens from disk.
pub fn write_html(report: &Report, path: &Path) -> Result<(), String> {
    let write = |out: &mut dyn io::Write| {
        out.write_all(page::self_contained(&contents(report).map_err(io::Error::other)?)?.as_bytes())
    };
    evalstand_project::write_file(path, write)
}

fn contents(report: &Report) -> Result<Value, StoreError> {
    let room = MOST_BYTES / report.runs.len().max(1);
    let runs = report.runs.iter().map(|run| run_with_results(&report.store, run, room));
    let comparisons = report.comparisons.iter().map(|it| {
        let sides = report.runs.iter().filter(|run| [&it.before_run, &it.after_run].contains(&&run.id));
        compare::shown(it, &sides.collect::<Vec<_>>())
    });
    Ok(json!({
        "runs": runs.collect::<Result<Vec<_>, _>>()?,
        "comparisons": comparisons.collect::<Vec<_>>(),
        "problems": report.problems,
        "notes": report.notes,
        "findings": report.findings,
        "exit_code": report.exit_code,
        "conclusion": conclusion::of_report(report),
    }))
}

/// The results come in the order in which they need attention, so a cut takes the best ones.
fn run_with_results(store: &Store, run: &Run, mut room: usize) -> Result<Value, StoreError> {
    let mut index = RunIndex::of(store, run)?;
    let found = index.find(store, run, &Query::default(), 0, MOST_RESULTS)?;
    let (mut kept, mut repeats) = (Vec::new(), Vec::<evalstand::CaseResult>::new());
    let mut places = HashMap::new();
    let mut left_out = run.summary.overall.counts;
    for (position, repeat) in found.places {
        if repeats.first().is_none_or(|first| first.position != position) {
            repeats = store.results(run, Which::Case(position), usize::MAX)?;
        }
        let Some(result) = repeats.iter().find(|it| it.repeat == repeat) else { continue };
        if found.total > MOST_RESULTS && result.status() == Status::Passed {
            break;
        }
        let mut shown = results::without(results::whole(result, &repeats), &["input", "expected", "output"]);
        let spans = shown["traces"].as_array_mut().into_iter().flatten();
        spans.filter(|span| span["turns"].is_array()).for_each(|span| span["input"] = Value::Null);
        shown["searchable"] = searchable(result).into();
        // One huge result must not keep out those after it.
        let Some(rest) = room.checked_sub(shown.to_string().len()) else { continue };
        room = rest;
        places.insert((position, repeat), kept.len());
        kept.push(shown);
        let count = left_out.of_mut(result.status());
        *count = count.saturating_sub(1);
    }
    let mut shown = results::run_with_findings(run);
    shown["left_out"] = json!((left_out.total() > 0).then_some(left_out));
    shown["stored"] = store.is_saved().into();
    let breakdown = results::breakdown(&index);
    index.narrow_to(|place| places.contains_key(&place));
    let mut orders = Object::new();
    let by_score = run.summary.overall.scorers.keys().map(|name| format!("score:{name}"));
    // The page looks up each order that the server would give, and so sorts nothing itself.
    for sort in ["attention", "case", "latency", "cost"].map(String::from).into_iter().chain(by_score) {
        for (word, order) in [("asc", Order::Asc), ("desc", Order::Desc)] {
            let query = Query { sort: Some(sort.clone()), order, ..Query::default() };
            let sorted = index.find(store, run, &query, 0, MOST_RESULTS)?.places;
            orders.insert(format!("{sort} {word}"), sorted.iter().map(|place| places[place]).collect());
        }
    }
    Ok(json!({ "run": shown, "breakdown": breakdown, "results": kept, "orders": orders }))
}
