//! Starts a baseline's run with the results of the last run, where nothing has changed since.

use std::sync::Arc;

use evalstand_core::event::Event;
use evalstand_core::origin::Origin;
use evalstand_core::{CaseResult, Span};
use evalstand_engine::plan::RunPlan;
use evalstand_engine::runner::Runner;
use evalstand_history::store::{Run, Store, StoreError, Which};

/// What is left to make of `run`, once the results that can be copied are sent.
pub(super) fn reuse_last(runner: &Runner, run: Arc<RunPlan>) -> Arc<RunPlan> {
    let is_restarted = runner.recovery().is_some();
    let store =
        (run.info.for_baseline && !is_restarted).then(|| Store::read(&runner.settings().db).ok()).flatten();
    let Some((Ok(Some(last)), store)) = store.map(|store| (reusable(&run, &store), store)) else {
        return run;
    };
    let mut rest = RunPlan::clone(&run);
    rest.repeat_up_to(last.info.repeat);
    rest.units.clear();
    runner.emit(Event::Note(format!(
        "Reused run {} of {}, since nothing has changed.",
        last.id,
        last.info.title()
    )));
    runner.emit(Event::RunStarted(Box::new(rest.info.clone())));
    if let Err(error) =
        store.each(&last, Which::All, |result| runner.emit(Event::Result(run.key, unpaid(result))))
    {
        runner.report(evalstand_core::event::Problem::new("history", error));
    }
    Arc::new(rest)
}

fn reusable(run: &RunPlan, store: &Store) -> Result<Option<Run>, StoreError> {
    let Some(last) = store.latest(Some(&run.info.eval), |it| it.info.variant == run.info.variant)? else {
        return Ok(None);
    };
    let made_from = |it: &Origin| (it.cases, it.environment, it.sources.clone());
    let is_same = store.origin(&last)?.as_ref().map(made_from) == run.info.origin.as_ref().map(made_from)
        && last.info.planned_repeats() == run.info.repeat;
    let is_whole = last.is_finished() && !last.info.partial && !run.info.partial;
    Ok((is_same && is_whole).then_some(last))
}

/// Its calls count as cache hits: the new run did not pay for them, and its cost without the cache is whole.
fn unpaid(mut result: CaseResult) -> CaseResult {
    result.traces.retain(|trace| !trace.earlier);
    for Span { call, .. } in result.traces.iter_mut().filter(|trace| trace.is_call() && !trace.call.cached) {
        (call.cached, call.saved_usd) = (true, call.cost_usd.replace(0.0));
    }
    result
}
