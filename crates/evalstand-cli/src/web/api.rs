//! The JSON API, which docs/reference/web.md describes.

use std::sync::Arc;

use axum::Router;
use axum::http::{Method, StatusCode};
use axum::routing::post;
use evalstand::{CaseResult, Run, Value};
use evalstand_history::browse;
use evalstand_history::compared::Compared;
use evalstand_history::store::Which;
use serde::Deserialize;
use serde_json::json;

use super::error::{ApiError, Result};
use super::history::History;
use super::request::{ApiRequest, LONGEST_PAGE, PAGE, reading};
use super::{figures, judges, results, review};

const MOST_COLUMNS: usize = 16;

pub fn routes() -> Router<Arc<History>> {
    Router::new()
        .route("/health", reading(|_| Ok(json!({ "status": "ok", "version": env!("CARGO_PKG_VERSION") }))))
        .route("/evals", reading(evals))
        .route("/runs", reading(runs))
        .route("/runs/{id}", reading(run))
        .route("/runs/{id}/breakdown", reading(breakdown))
        .route("/runs/{id}/causes", reading(causes))
        .route("/runs/{id}/results", reading(page_of_results))
        .route("/runs/{id}/results/{position}", reading(|it| Ok(results::side_by_side(&repeats(it)?))))
        .route("/runs/{id}/results/{position}/{repeat}", reading(result))
        .route("/compare", reading(compare))
        .route("/runs/{id}/judges", reading(judges::of_run))
        .route("/reviews", reading(review::defaults).post(review::start))
        .route("/reviews/{id}", post(review::step))
        .route("/agreement", reading(review::agreement))
        .route("/calibrations", reading(judges::calibrations))
        .route("/judges", reading(judges::standings))
        .route("/sharing", reading(sharing))
        .fallback(async || ApiError::missing("the API has no such path; docs/reference/web.md lists them"))
        .method_not_allowed_fallback(async |method: Method| {
            let message = format!("this path does not take {method}; docs/reference/web.md lists what does");
            ApiError(StatusCode::METHOD_NOT_ALLOWED, message)
        })
}

#[derive(Deserialize)]
struct Selection {
    eval: Option<String>,
    /// How many runs each trend holds.
    points: Option<usize>,
}

impl Selection {
    fn runs(&self, request: &ApiRequest) -> Result<Vec<Arc<Run>>> {
        let mut runs = request.records()?;
        runs.retain(|run| self.eval.as_ref().is_none_or(|name| run.info.eval == *name));
        Ok(runs)
    }
}

fn evals(request: &ApiRequest) -> Result<Value> {
    let selection: Selection = request.query()?;
    let mut evals: Vec<Vec<Arc<Run>>> = Vec::new();
    for run in selection.runs(request)? {
        match evals.iter_mut().find(|runs| runs[0].info.eval == run.info.eval) {
            Some(runs) => runs.push(run),
            None => evals.push(vec![run]),
        }
    }
    request.paging()?.of("evals", &evals, |runs| {
        // A few selected cases beside whole runs would look like a change in quality.
        let has_whole = runs.iter().any(|run| run.is_complete() && !run.info.partial);
        let comparable = runs.iter().filter(|run| run.is_complete() && !(has_whole && run.info.partial));
        let comparable: Vec<&Run> = comparable.map(Arc::as_ref).collect();
        let whole: Vec<&Run> = comparable.iter().copied().filter(|run| can_be_baseline(run)).collect();
        // Each commit that served as a baseline would add a line of its own.
        let trend = comparable.iter().filter(|run| run.info.of_commit.is_none());
        let trend: Vec<_> = trend.take(selection.points.unwrap_or(PAGE)).collect();
        Ok(json!({
            "name": runs[0].info.eval,
            "runs": runs.len(),
            "latest": figures::run(&*request.current(&runs[0])?),
            "usual": super::compare::usual(&request.store, &whole).iter().map(|run| &run.id).collect::<Vec<_>>(),
            "trend": trend.iter().rev().map(|run| point(run)).collect::<Vec<_>>(),
        }))
    })
}

fn can_be_baseline(run: &Run) -> bool {
    run.is_complete() && !run.info.picked && run.info.ended_early.is_none()
}

fn point(run: &Run) -> Value {
    let (info, overall) = (&run.info, &run.summary.overall);
    let mut point = json!({
        "id": run.id, "eval": info.eval, "status": run.status, "variant": info.variant, "started_at": run.started_at, "partial": info.partial,
        "commit": run.checkout.commit, "branch": run.checkout.branch, "dirty": run.checkout.dirty,
        "picked": info.picked, "ended_early": info.ended_early,
        "metadata": info.metadata, "total": overall.total, "errors": overall.counts.errors,
        "pass_rate": overall.pass_rate, "pass_rate_ci95": overall.pass_rate_ci95,
        "scorers": overall.scorers, "usage": run.summary.usage,
    });
    figures::totals(&mut point, run);
    point
}

fn runs(request: &ApiRequest) -> Result<Value> {
    let runs = request.query::<Selection>()?.runs(request)?;
    request.paging()?.of("runs", &runs, |record| Ok(figures::run(&*request.current(record)?)))
}

fn run(request: &ApiRequest) -> Result<Value> {
    let (run, records) = (request.run()?, request.records()?);
    let earlier = records.iter().skip_while(|it| it.id != run.id).skip(1);
    let mut earlier = earlier.filter(|it| can_be_baseline(it) && it.info.eval == run.info.eval);
    let previous =
        earlier.find(|it| it.info.variant == run.info.variant && (run.info.partial || !it.info.partial));
    let mut shown = results::run_with_findings(&run);
    shown["shown"]["race"] = request.history.race(&request.store, &run, &records)?;
    shown["previous"] = json!(previous.map(|it| &it.id));
    Ok(shown)
}

fn breakdown(request: &ApiRequest) -> Result<Value> {
    Ok(results::breakdown(&*request.history.browser.index(&request.store, &*request.run()?)?))
}

fn causes(request: &ApiRequest) -> Result<Value> {
    request.history.causes(&request.store, &*request.run()?)
}

fn page_of_results(request: &ApiRequest) -> Result<Value> {
    let (run, paging, query) = (request.run()?, request.paging()?, request.query::<browse::Query>()?);
    query.validate(&run)?;
    let index = request.history.browser.index(&request.store, &run)?;
    let found = index.find(&request.store, &run, &query, paging.offset, paging.limit)?;
    let mut rows = Vec::new();
    for (position, repeat) in found.places {
        rows.extend(request.store.results(&run, Which::One(position, repeat), 1)?.iter().map(results::row));
    }
    let mut page = paging.page("results", rows, found.total);
    page["counts"] = json!(found.counts);
    Ok(page)
}

/// The results of the case that the path names.
fn repeats(request: &ApiRequest) -> Result<Vec<CaseResult>> {
    let (run, position) = (request.run()?, &request.path[1]);
    let missing = || ApiError::missing(format!("run {} has no result at position {position}", run.id));
    let position: u32 = position.parse().map_err(|_| missing())?;
    let repeats = request.store.results(&run, Which::Case(position as usize), usize::MAX)?;
    if repeats.is_empty() { Err(missing()) } else { Ok(repeats) }
}

fn result(request: &ApiRequest) -> Result<Value> {
    let (repeats, repeat) = (repeats(request)?, &request.path[2]);
    let missing =
        || ApiError::missing(format!("the case `{}` has no result of repeat {repeat}", repeats[0].case.id));
    let result = repeats.iter().find(|it| Ok(it.repeat) == repeat.parse()).ok_or_else(missing)?;
    Ok(results::whole(result, &repeats))
}

#[derive(Deserialize)]
struct Sides {
    /// Without it, the baseline that the gate had.
    before: Option<String>,
    /// Separated by commas.
    after: String,
    tolerance: Option<f64>,
    flips: Option<usize>,
}

fn compare(request: &ApiRequest) -> Result<Value> {
    let sides: Sides = request.query()?;
    let Some(before) = &sides.before else { return with_baseline(request, &*request.find(&sides.after)?) };
    let names: Vec<&str> = [before.as_str()].into_iter().chain(sides.after.split(',')).collect();
    if names.len() > MOST_COLUMNS {
        return Err(format!("at most {MOST_COLUMNS} runs can be compared at once; choose fewer").into());
    }
    let runs = names.into_iter().map(|name| request.find(name)).collect::<Result<Vec<_>>>()?;
    let comparisons = runs[1..].iter().map(|after| {
        let mut gate = after.info.gate.under(&request.history.settings.gate);
        gate.tolerance = sides.tolerance.or(gate.tolerance);
        let mut options = gate.comparison_options();
        options.max_flips = sides.flips.unwrap_or(options.max_flips).min(LONGEST_PAGE);
        options.validate()?;
        request.history.compare(&request.store, [&runs[0], after], &gate, &options)
    });
    let columns: Vec<Value> = runs.iter().map(|run| figures::run(run)).collect();
    Ok(json!({ "runs": columns, "comparisons": comparisons.collect::<Result<Vec<_>>>()? }))
}

/// The comparison that the gate made of `run`, whose baseline need not be in history.
fn with_baseline(request: &ApiRequest, run: &Run) -> Result<Value> {
    let lacking = || format!("run {} was set against no baseline; name another run with `before`", run.id);
    let compared = Compared::stored(run, &request.store).ok_or_else(lacking)?;
    let before = request.find(&compared.before_run).ok();
    let runs: Vec<&Run> = before.as_deref().into_iter().chain([run]).collect();
    let columns: Vec<Value> = runs.iter().map(|run| figures::run(run)).collect();
    Ok(json!({ "runs": columns, "comparisons": [super::compare::shown(&compared, &runs)] }))
}

/// What a link for a teammate needs. Whoever can ask has the token already.
fn sharing(request: &ApiRequest) -> Result<Value> {
    let machine = hostname::get().ok().and_then(|name| name.into_string().ok());
    Ok(json!({ "token": request.history.token, "machine": machine }))
}
