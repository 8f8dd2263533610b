//! `--html`: a report as one file, made of the same pages and the answers that they would ask for.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::Path;

use evalstand::internal::report::race_headline;
use evalstand::{CaseResult, Object, Report, Run, Status, Value};
use evalstand_core::causes::Group;
use evalstand_core::metrics::Guess;
use evalstand_history::browse::{Order, Query, RunIndex, searchable};
use evalstand_history::store::{Store, StoreError, Which};
use serde_json::json;

use super::figures::each;
use super::images::{Gallery, named};
use super::{causes, compare, conclusion, page, results};

/// A run with more results keeps only this many, of those that need attention.
const MOST_RESULTS: usize = 2_000;
/// What the results of all runs may add to the file.
const MOST_BYTES: usize = 20 << 20;
/// What their pictures may add to that.
const MOST_IMAGE_BYTES: usize = 10 << 20;
/// How many results of each group of failures come before all others.
const EXAMPLES: usize = 3;

/// Writes `report` to `path` as one page that opens from disk.
pub fn write_html(report: &Report, path: &Path) -> Result<(), String> {
    let write = |out: &mut dyn io::Write| {
        out.write_all(page::self_contained(&contents(report).map_err(io::Error::other)?)?.as_bytes())
    };
    evalstand_project::write_file(path, write)
}

fn contents(report: &Report) -> Result<Value, StoreError> {
    let room = MOST_BYTES / report.runs.len().max(1);
    let mut gallery = Gallery::new(MOST_IMAGE_BYTES);
    let runs = report.runs.iter().map(|run| run_with_results(&report.store, run, room, &mut gallery));
    let runs = runs.collect::<Result<Vec<_>, _>>()?;
    let comparisons = report.comparisons.iter().map(|it| {
        let sides = report.runs.iter().filter(|run| [&it.before_run, &it.after_run].contains(&&run.id));
        let mut shown = compare::shown(it, &sides.collect::<Vec<_>>());
        gallery.add(shown["images"].take());
        shown
    });
    let comparisons: Vec<Value> = comparisons.collect();
    Ok(json!({
        "runs": runs,
        "comparisons": comparisons,
        "images": gallery.images,
        "races": report.races.iter().map(|it| format!("{}: {}", it.eval, race_headline(it))).collect::<Vec<_>>(),
        "problems": report.problems,
        "notes": report.notes,
        "findings": report.findings,
        "exit_code": report.exit_code,
        "conclusion": conclusion::of_report(report),
    }))
}

/// Every group of `run`, with what the report has found out about the largest.
fn groups_of(store: &Store, run: &Run) -> Result<Vec<Group>, StoreError> {
    let known =
        |group: Group| run.failures.iter().flatten().find(|it| it.key == group.key).cloned().unwrap_or(group);
    Ok(store.grouping(run)?.finish().into_iter().map(known).collect())
}

/// A result without what no page draws, and with what the server's filters would know of it.
fn held(result: &CaseResult, repeats: &[CaseResult], index: &RunIndex, groups: &[Group]) -> Value {
    let mut shown = results::without(results::whole(result, repeats), &["input", "expected", "output"]);
    for span in each(&mut shown, "traces") {
        *span = results::without(span.take(), &["input", "output"]);
    }
    shown["searchable"] = searchable(result).into();
    shown["cause"] =
        json!(groups.iter().take(causes::LISTED).find(|it| it.contains(result)).map(|it| &it.key));
    shown["cell"] =
        json!(index.tally().labels.as_ref().and_then(|labels| labels.cell_of(Guess::of(result)?)));
    shown
}

/// Examples of each cause come first, and then results as they need attention, so a cut takes the best ones.
fn run_with_results(
    store: &Store,
    run: &Run,
    mut room: usize,
    gallery: &mut Gallery,
) -> Result<Value, StoreError> {
    let (mut index, groups) = (RunIndex::of(store, run)?, groups_of(store, run)?);
    let found = index.find(store, run, &Query::default(), 0, MOST_RESULTS)?;
    let examples = groups.iter().take(causes::LISTED).flat_map(|group| group.first_units().take(EXAMPLES));
    let mut seen = HashSet::new();
    let wanted =
        examples.map(|it| (it.position, it.repeat)).chain(found.places).filter(|it| seen.insert(*it));
    let (mut kept, mut cases, mut repeats) = (Vec::new(), Object::new(), Vec::<CaseResult>::new());
    let mut places = HashMap::new();
    let mut left_out = run.summary.overall.counts;
    for (position, repeat) in wanted.take(MOST_RESULTS) {
        if repeats.first().is_none_or(|first| first.position != position) {
            repeats = store.results(run, Which::Case(position), usize::MAX)?;
        }
        let Some(result) = repeats.iter().find(|it| it.repeat == repeat) else { continue };
        if found.total > MOST_RESULTS && result.status() == Status::Passed {
            break;
        }
        let is_new_case = repeats.len() > 1 && !cases.contains_key(&position.to_string());
        let mut case = is_new_case.then(|| results::side_by_side(&repeats));
        let mut shown = held(result, &repeats, &index, &groups);
        let images =
            [shown["images"].take(), case.as_mut().map(|it| it["images"].take()).unwrap_or_default()];
        let shown = named(shown);
        let size = shown.to_string().len() + case.as_ref().map_or(0, |it| it.to_string().len());
        // One huge result must not keep out those after it.
        let Some(rest) = room.checked_sub(size) else { continue };
        room = rest;
        images.into_iter().for_each(|images| gallery.add(images));
        cases.extend(case.map(|case| (position.to_string(), case)));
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
    Ok(
        json!({ "run": shown, "breakdown": breakdown, "causes": causes::shown(&groups), "results": kept, "cases": cases, "orders": orders }),
    )
}
