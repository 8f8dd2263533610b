//! Applies an eval's present scorers to the outputs of a stored run, as a new run.

use std::collections::HashMap;
use std::sync::Arc;

use evalstand_core::event::Event;
use evalstand_core::gate::Gate;
use evalstand_core::{Case, CaseResult, Failure, Role, Span, Unit};
use evalstand_engine::execute::{make_planned, select};
use evalstand_engine::plan::{Declared, RunPlan};
use evalstand_engine::runner::Runner;
use evalstand_history::baseline::{GIT, Reference};
use evalstand_history::store::{Run, Store, Which};
use evalstand_llm::Redactor;

use super::gates::prepare;
use crate::report::count;

/// Scores the outputs of the stored run `id` with its eval, which is among `evals`. No task is called.
pub fn rescore(runner: &Runner, evals: Vec<Declared>, id: &str) {
    match plan_rescore(runner, evals, id).and_then(|runs| prepare(runner, runs, &Default::default())) {
        Ok((runs, _)) => make_planned(runner, &runs),
        Err(reason) => runner.emit(Event::Refused(reason)),
    }
}

fn plan_rescore(runner: &Runner, mut evals: Vec<Declared>, id: &str) -> Result<Vec<RunPlan>, String> {
    let store = Store::read(&runner.settings().db)?;
    let stored = store.find(id)?;
    let title = stored.info.title();
    if stored.info.of_commit.is_some() {
        return Err(format!(
            "`{title}` is a baseline from a commit, which is not rescored; name the present run"
        ));
    }
    if runner.settings().gate.baseline.as_ref().is_some_and(|it| it.starts_with(GIT)) {
        return Err("rescore calls no task, so it cannot run a commit; name a baseline file or a run".into());
    }
    if stored.info.varied.is_some() {
        return Err(format!("`{title}` is a run of --vary, which is not rescored alone; name the plain run"));
    }
    let gone = || format!("`{title}` is not declared there any more; name the file that declares it now");
    evals.retain(|eval| eval.declaration.name == stored.info.eval);
    if evals.is_empty() && !runner.had_problem() {
        return Err(gone());
    }
    match select(runner, evals)?.into_iter().find(|run| run.info.variant == stored.info.variant) {
        Some(run) => Ok(vec![give_outputs(runner, run, &stored, &store)?]),
        None if runner.had_problem() || runner.is_stopped() => Ok(Vec::new()),
        None => Err(gone()),
    }
}

/// Cases are matched by id, so a corrected expected value counts.
fn give_outputs(runner: &Runner, mut run: RunPlan, stored: &Run, store: &Store) -> Result<RunPlan, String> {
    let eval = run.eval.clone();
    run.info.picked |= stored.info.picked;
    let key = |unit: &Unit| (Case::pairing_key(eval.cases.id(unit.position)), unit.repeat);
    let wanted: HashMap<_, Unit> = run.units.iter().map(|unit| (key(unit), *unit)).collect();
    let (mut units, mut left_out) = (Vec::new(), 0_u64);
    store.each(stored, Which::All, |old| {
        let id = old.case.id.clone();
        match wanted.get(&(Case::pairing_key(&id), old.repeat)).copied() {
            Some(unit) => {
                run.give(
                    unit,
                    unscored(old, unit, eval.cases.get(unit.position), runner.client().redactor()),
                );
                units.push(unit);
            }
            None => left_out += 1,
        }
    })?;
    if units.is_empty() {
        return Err(format!(
            "run {} has no result for any of the eval's cases; run the eval again",
            stored.id
        ));
    }
    let missing = (wanted.len() - units.len()) as u64;
    // What the stored run never finished is still owed, so the new run is incomplete too.
    let unfinished = match stored.info.planned.saturating_sub(stored.summary.overall.total.into()) {
        _ if stored.is_complete() => 0,
        unfinished => unfinished.min(missing),
    };
    if unfinished > 0 {
        let id = &stored.id;
        runner.emit(Event::Note(format!(
            "Run {id} is incomplete; finish it with `evalstand run --resume {id}`."
        )));
    }
    let notes = [
        (left_out, "of the stored run, for cases that are gone or not selected"),
        (missing - unfinished, "of the eval, for which the stored run has no output"),
    ];
    for (amount, which) in notes.into_iter().filter(|(amount, _)| *amount > 0) {
        runner.emit(Event::Note(format!("Left out: {} {which}.", count(amount, "result"))));
    }
    drop_rules_for_whole_runs(runner, &mut run.info.gate);
    run.select(units);
    run.info.planned += unfinished;
    // The outputs are those of the model and the prompt of that time.
    run.info.metadata.clone_from(&stored.info.metadata);
    run.info.metadata.insert("rescored_from".into(), stored.id.as_str().into());
    Ok(run)
}

/// One run is scored again, with no task, so there is neither another variant nor a whole cost.
fn drop_rules_for_whole_runs(runner: &Runner, gate: &mut Gate) {
    let settings = runner.settings();
    let is_variant = |text: &mut String| {
        matches!(Reference::parse(text, &settings.root), Reference::Variant(_) | Reference::Commit(_))
    };
    if settings.gate.baseline.is_none() && gate.baseline.take_if(is_variant).is_some() {
        gate.require_improvement = settings.gate.require_improvement;
        runner.emit(Event::Note(
                "Not compared: the gate's baseline is a variant or a commit, and one run is rescored. With no other bar, any failed case fails it.".into(),
            ));
    }
    if gate.max_cost.take().is_some() {
        runner.emit(Event::Note("The gate's max_cost does not apply, since no task is called.".into()));
    }
}

/// What the task left of `old`, as a result of the present `case`.
fn unscored(old: CaseResult, unit: Unit, case: Arc<Case>, keys: &Redactor) -> CaseResult {
    // History holds the input with any key taken out.
    let mut input = case.input.clone();
    keys.scrub_value(&mut input);
    let is_stale = old.case.input != input;
    let stale =
        || Failure::new("the case's input has changed since this output was made; run the task again");
    CaseResult {
        position: unit.position,
        error: old.error.or_else(|| is_stale.then(stale)),
        traces: task_traces(old.traces, unit),
        scores: Vec::new(),
        columns: Default::default(),
        case,
        ..old
    }
}

fn task_traces(mut traces: Vec<Span>, unit: Unit) -> Vec<Span> {
    traces.retain(|trace| trace.role != Role::Scorer && !trace.earlier);
    let new_id =
        |(index, trace): (usize, &Span)| (trace.id.clone(), Span::id_of(unit.position, unit.repeat, index));
    let ids: HashMap<String, String> = traces.iter().enumerate().map(new_id).collect();
    for trace in &mut traces {
        trace.id = ids[&trace.id].clone();
        trace.parent_id = trace.parent_id.as_ref().and_then(|parent| ids.get(parent).cloned());
        trace.reused = true;
    }
    traces
}
