//! Runs evals, or lists what would run.

use std::ffi::OsString;
use std::sync::Arc;

use evalstand_core::event::Event;
use evalstand_core::origin::{Invocation, Origin, PlannedRun, Selection, Sources};
use evalstand_engine::execute::{execute, select};
use evalstand_engine::plan::{Declared, RunPlan};
use evalstand_engine::runner::Runner;
use evalstand_project::settings::Settings;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::gates::{prepare, selection};
use super::reuse::reuse_last;
use super::shard::split;

/// Loads, selects and runs `evals`.
pub fn run(runner: &Runner, evals: Vec<Declared>) {
    // Each call would replace the file of the one before, and the merge would never miss those evals.
    if runner.settings().shard.is_some() {
        return runner.emit(Event::Refused(
            "shard: only `evalstand run` and pytest make shards; unset it here".into(),
        ));
    }
    match select(runner, evals).and_then(|runs| prepare(runner, runs, &Selection::default())) {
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

/// Runs `evals` as the launch `id`, which history can resume.
pub fn launch(runner: &Runner, evals: Vec<Declared>, id: &str) {
    let planned = select(runner, evals).and_then(|mut runs| {
        runs.iter_mut().for_each(|run| run.info.origin = Some(origin_of(run, id)));
        let selection = selection(runner);
        let split = split(runner, &mut runs, &selection)?;
        runs.retain(|run| !run.units.is_empty());
        Ok((prepare(runner, runs, &selection)?, split))
    });
    match planned {
        Ok(((runs, lost), split)) => {
            let launch = Invocation { split, lost, ..launch_of(id, &runs, runner.settings()) };
            runner.emit(Event::Invoked(Box::new(launch)));
            execute(runner, &runs.into_iter().map(|run| reuse_last(runner, run)).collect::<Vec<_>>());
        }
        Err(reason) => runner.emit(Event::Refused(reason)),
    }
}

pub(super) fn origin_of(run: &RunPlan, launch: &str) -> Origin {
    let mut sources = run.eval.tasks[run.task].sources.clone();
    if run.eval.has_judges() {
        // A rubric may be in a file that only we read, which the hashes of the code then miss.
        let rubrics = serde_json::json!(run.info.rubrics).to_string();
        sources
            .scorers
            .extend(Sources::hash([("judge_model".into(), &run.judge_model), ("rubrics".into(), &rubrics)]));
    }
    Origin {
        launch: launch.into(),
        cases: run.eval.cases.digest(),
        environment: hash_of_environment(),
        sources,
        resumes: None,
    }
}

fn hash_of_environment() -> u64 {
    let hash = |text: &OsString, seed| xxh3_64_with_seed(text.as_encoded_bytes(), seed);
    std::env::vars_os().map(|(name, value)| hash(&value, hash(&name, 0))).fold(0, u64::wrapping_add)
}

pub(super) fn planned_run(run: &RunPlan) -> PlannedRun {
    PlannedRun { eval: run.info.eval.clone(), variant: run.info.variant.clone(), file: run.info.file.clone() }
}

fn launch_of(id: &str, runs: &[Arc<RunPlan>], settings: &Settings) -> Invocation {
    let Settings { keyword, sample, seed, repeat, stop_early, gate, baseline_folder, judge_model, .. } =
        settings.clone();
    let (id, runs) = (id.into(), runs.iter().map(|run| planned_run(run)).collect());
    Invocation {
        id,
        runs,
        unloaded: Vec::new(),
        pruned: Vec::new(),
        lost: Vec::new(),
        keyword,
        sample,
        seed,
        repeat,
        stop_early,
        gate,
        baseline_folder,
        judge_model,
        split: None,
    }
}
