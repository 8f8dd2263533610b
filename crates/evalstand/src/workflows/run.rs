//! Runs evals, or lists what would run.

use std::sync::Arc;

use evalstand_core::event::Event;
use evalstand_core::origin::{Invocation, PlannedRun};
use evalstand_engine::execute::{execute, select};
use evalstand_engine::plan::{Declared, RunPlan};
use evalstand_engine::runner::Runner;
use evalstand_project::settings::Settings;

use super::fingerprint::{add_fingerprints, find_reusable};
use super::gates::{prepare, selection};
use super::shard::split;

/// Loads, selects and runs `evals`.
pub fn run(runner: &Runner, evals: Vec<Declared>) {
    // Each call would replace the file of the one before, and the merge would never miss those evals.
    if runner.settings().shard.is_some() {
        return runner.emit(Event::Refused(
            "shard: only `evalstand run` and pytest make shards; unset it here".into(),
        ));
    }
    match select(runner, evals).and_then(|runs| prepare(runner, runs, &selection(runner))) {
        Ok((runs, _)) => execute(runner, &runs),
        Err(reason) => runner.emit(Event::Refused(reason)),
    }
}

/// Loads and selects `evals`, and reports what would run.
pub fn list(runner: &Runner, evals: Vec<Declared>) {
    match select(runner, evals) {
        Ok(runs) => runs.into_iter().for_each(|run| {
            let names = run.units.iter().map(|unit| run.name_of(*unit)).collect();
            runner.emit(Event::Listed(Box::new(run.info), names));
        }),
        Err(reason) => runner.emit(Event::Refused(reason)),
    }
}

/// Runs `evals` as an invocation that history can resume.
pub fn invoke(runner: &Runner, evals: Vec<Declared>) {
    let planned = select(runner, evals).and_then(|mut runs| {
        add_fingerprints(runner, &mut runs, &runner.settings().command, runner.settings());
        runs.iter_mut()
            .filter(|run| run.info.for_baseline)
            .for_each(|run| find_reusable(run, runner.settings()));
        let selection = selection(runner);
        let split = split(runner, &mut runs, &selection)?;
        runs.retain(|run| !run.units.is_empty());
        Ok((prepare(runner, runs, &selection)?, split))
    });
    match planned {
        Ok(((runs, lost), split)) => {
            let invocation = Invocation { split, lost, ..invocation_of(&runs, runner.settings()) };
            runner.emit(Event::Invoked(Box::new(invocation)));
            execute(runner, &runs);
        }
        Err(reason) => runner.emit(Event::Refused(reason)),
    }
}

pub(super) fn planned_run(run: &RunPlan) -> PlannedRun {
    PlannedRun { eval: run.info.eval.clone(), variant: run.info.variant.clone(), file: run.info.file.clone() }
}

fn invocation_of(runs: &[Arc<RunPlan>], settings: &Settings) -> Invocation {
    let Settings {
        keyword, sample, seed, repeat, stop_early, gate, baseline_folder, judge_model, vary, ..
    } = settings.clone();
    // Resuming runs a commit afresh.
    let own = runs.iter().filter(|run| run.info.of_commit.is_none());
    let (id, runs) = (settings.command.clone(), own.map(|run| planned_run(run)).collect());
    Invocation {
        id,
        runs,
        unloaded: Vec::new(),
        pruned: Vec::new(),
        lost: Vec::new(),
        keyword,
        picks: settings.picks.clone(),
        sample,
        seed,
        vary,
        repeat,
        stop_early,
        quick: settings.quick,
        race: settings.race,
        gate,
        baseline_folder,
        judge_model,
        split: None,
    }
}
