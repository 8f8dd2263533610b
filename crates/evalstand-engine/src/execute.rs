//! Takes declared evals to the scheduler: selects their runs, and makes their results.

use std::sync::Arc;

use evalstand_core::Failure;
use evalstand_core::event::{Event, Payer, Problem, Repeating, Stop};
use evalstand_project::language::Language;

use crate::plan::{Declaration, Declared, RunPlan};
use crate::runner::Runner;
use crate::scheduler::Scheduler;
use crate::{plan, watching};

/// Loads `evals`, and plans the runs that the settings select.
pub fn select(runner: &Runner, mut evals: Vec<Declared>) -> Result<Vec<RunPlan>, String> {
    Declaration::check_unique(evals.iter().map(|eval| &eval.declaration))?;
    let (settings, declared) = (runner.settings(), evals.len());
    settings.watching.iter().try_for_each(|watching| watching::choose(watching, &mut evals, runner))?;
    let keyword = settings.keyword();
    let (mut runs, mut results) = (Vec::new(), 0);
    for Declared { declaration, load } in evals {
        let ruled_out =
            keyword.as_ref().is_some_and(|it| !it.may_match(&plan::eval_keywords(&declaration, settings)));
        if ruled_out || !settings.picks.may_have(&declaration.name) || runner.is_stopped() {
            continue;
        }
        runner.set_payer(Payer::Eval(declaration.name.clone()));
        match load().and_then(|eval| eval.validate().map(|()| eval).map_err(Failure::new)) {
            Ok(eval) => {
                results += RunPlan::count(&eval, settings, results)?;
                runs.extend(RunPlan::all(eval, settings))
            }
            Err(failure) => runner.report(Problem { place: declaration.place(), failure }),
        }
    }
    if declared > 0 && !runner.is_stopped() && !runner.had_problem() {
        let has_cases = runs.iter().any(|run| !run.units.is_empty());
        plan::check_picks(&settings.picks, &Vec::from_iter(&runs), has_cases)?;
    }
    runs.retain(|run| !run.units.is_empty());
    if let Some(watching) = &settings.watching {
        runs.iter_mut().for_each(|run| watching::arrange(watching, run));
    }
    // After a problem, the evals that it hid may be the ones that were asked for.
    if !runs.is_empty() || runner.is_stopped() || runner.had_problem() {
        return Ok(runs);
    }
    Err(match &settings.keyword {
        Some(expression) if declared > 0 => {
            format!("-k \"{expression}\" selects no case; `evalstand list --cases` shows the names")
        }
        _ => format!(
            "no evals were found; they are declared in files named {}, and `evalstand init` writes an example",
            Language::patterns()
        ),
    })
}

/// Runs `runs`, and then the repeats that the gate wants of them.
pub fn execute(runner: &Runner, runs: &[Arc<RunPlan>]) {
    make_planned(runner, runs);
    make_repeats(runner, runs);
}

/// Repeats those of `runs` that have all their results, for as long as the gate wants that and the budget
/// is likely to last.
pub fn make_repeats(runner: &Runner, runs: &[Arc<RunPlan>]) {
    while !runner.is_stopped() && runs.iter().any(|run| run.info.most_repeats.is_some()) {
        let wanted = runner.ask_for_repeats();
        let cost: f64 = wanted.iter().filter_map(|it| it.cost_usd).sum();
        let is_too_dear = |budget: f64| runner.client().spent_usd() + cost > budget;
        if !wanted.is_empty() && runner.settings().budget.is_some_and(is_too_dear) {
            return runner.emit(Event::Stopped(Stop::Halted(format!(
                "the next repeats would cost about ${cost:.4}, more than --budget leaves. Raise it, or add \
                 none with --settle 1."
            ))));
        }
        let plan = |repeating: Repeating| {
            let added = runs.iter().find(|run| run.key == repeating.key)?.only(&repeating);
            runner.emit(Event::Repeating(repeating));
            Some(Arc::new(added))
        };
        match wanted.into_iter().filter_map(plan).collect::<Vec<_>>() {
            added if added.is_empty() => return,
            added => serve(runner, &added),
        }
    }
}

/// Makes the planned results of `runs`.
pub fn make_planned(runner: &Runner, runs: &[Arc<RunPlan>]) {
    if runner.settings().dask.is_some() && runs.iter().any(|run| run.eval.host.capacity() == 0) {
        runner.emit(Event::Note(
            "Only the Python evals of `evalstand run` use Dask; the rest ran here.".into(),
        ));
    }
    for note in runs.iter().flat_map(|run| &run.eval.cases.notes) {
        runner.emit(Event::Note(note.clone()));
    }
    let recovery = runner.recovery();
    let rest = runs.iter().map(|run| recovery.map_or_else(|| Ok(run.clone()), |it| run.remainder(it)));
    let runs = match rest.collect::<Result<Vec<_>, _>>() {
        Ok(runs) => runs,
        Err(reason) => return runner.stop(Stop::Halted(reason)),
    };
    runner.report_spending();
    runner.emit(Event::Planned(runs.iter().map(|run| run.units.len() as u64).sum()));
    serve(runner, &runs);
    runner.note_cache_problem();
}

/// Neighbours with one host overlap, under one concurrency limit.
pub fn serve(runner: &Runner, runs: &[Arc<RunPlan>]) {
    // They are baselines, which a referee must have whole before it sees the runs that are set against them.
    let (given, runs): (Vec<_>, Vec<_>) = runs.iter().cloned().partition(|run| run.elsewhere.is_some());
    for run in given.iter().filter(|run| !run.units.is_empty() && !runner.is_stopped()) {
        let mut ready = RunPlan::clone(run);
        run.elsewhere.iter().for_each(|it| it.give_outputs(runner, &mut ready));
        ready.units.retain(|unit| run.given.lock().contains_key(unit));
        Scheduler::serve(runner, vec![Arc::new(ready)], &*run.eval.host);
    }
    for group in runs.chunk_by(|a, b| Arc::ptr_eq(&a.eval.host, &b.eval.host)) {
        if !runner.is_stopped() {
            Scheduler::serve(runner, group.to_vec(), &*group[0].eval.host);
        }
    }
}
