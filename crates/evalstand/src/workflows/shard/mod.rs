//! Splits the runs of one command among several.

pub(super) mod changes;
mod file;
pub(super) mod fit;

use std::path::Path;

use evalstand_core::Unit;
use evalstand_core::event::{Event, RunInfo};
use evalstand_core::gate::Gate;
use evalstand_core::origin::Selection;
use evalstand_core::shard::{Manifest, Shard, Split, WholeRun};
use evalstand_engine::plan::RunPlan;
use evalstand_engine::runner::Runner;
use evalstand_history::baseline::{GIT, Reference};
use evalstand_project as project;
use evalstand_project::settings::Settings;
use xxhash_rust::xxh3::xxh3_64_with_seed;

pub(crate) use self::file::{ShardFile, save};

/// How the default name of a shard's file starts and ends. It is not hidden, or CI would not upload it.
pub(super) const NAME: (&str, &str) = ("evalstand-shard-", ".jsonl");

/// Narrows `runs` to the shard of the settings, if they name one.
pub fn split(runner: &Runner, runs: &mut [RunPlan], selection: &Selection) -> Result<Option<Split>, String> {
    let settings = runner.settings();
    let Some(shard) = settings.shard else {
        return match settings.shard_file {
            Some(_) => Err("--shard-file names the file of a shard; add --shard I/N".into()),
            None => Ok(None),
        };
    };
    if settings.watching.is_some() {
        return Err("--shard: watching runs whole evals; use it with `evalstand run`".into());
    }
    if runs.iter().any(|run| run.info.gate.baseline.as_ref().is_some_and(|it| it.starts_with(GIT))) {
        return Err("--shard: `evalstand merge` cannot run a commit; compare with a baseline file".into());
    }
    if let Some(flag) = settings.early_flag().or(settings.race.then_some("--race")) {
        runner.emit(Event::Note(format!("{flag} has no effect on a shard, which is not compared.")));
    }
    let by_default =
        || settings.working_folder.join(format!("{}{}-of-{}{}", NAME.0, shard.index, shard.count, NAME.1));
    let file = settings.shard_file.clone().unwrap_or_else(by_default);
    let whole = runs.iter().map(|run| whole(run, shard, runner)).collect();
    let evals_asked_for = selection.clone();
    let (gate, changes) = (portable_gate(settings), Some(changes::of(&settings.root)));
    let split = Split { file, manifest: Manifest { shard, runs: whole, gate, evals_asked_for, changes } };
    enter_shard(runner, &split, runs).map(|()| Some(split))
}

/// Leaves `runs` only the shard's cases, and of their gates only the tolerance of errors.
pub(crate) fn enter_shard(runner: &Runner, split: &Split, runs: &mut [RunPlan]) -> Result<(), String> {
    let file = runner.settings().shard_file.as_ref().unwrap_or(&split.file).clone();
    file::claim(&file)?;
    let shard = split.manifest.shard;
    for run in runs {
        run.select(share(run, shard).collect());
        run.info.gate = run.info.gate.without_quality();
        (run.info.partial, run.info.shard) = (true, Some(shard));
    }
    runner.emit(Event::Split(Box::new(Split { file, ..split.clone() })));
    Ok(())
}

fn share(run: &RunPlan, shard: Shard) -> impl Iterator<Item = Unit> {
    run.units.iter().copied().filter(move |unit| shard.has(run.eval.cases.id(unit.position)))
}

fn whole(run: &RunPlan, shard: Shard, runner: &Runner) -> WholeRun {
    // What is hidden or outside the project, such as a key, may differ between machines.
    let is_shared =
        |path: &str| Path::new(path).is_relative() && !path.split('/').any(|part| part.starts_with('.'));
    let read = runner.files_used().0.into_iter().filter_map(|(path, hash)| Some((path, hash?)));
    // A sum, since pytest's plugins may put the items in any order.
    let hash = |unit: &Unit| xxh3_64_with_seed(&(unit.position as u64).to_le_bytes(), unit.repeat.into());
    WholeRun {
        info: RunInfo { gate: run.eval.gate.clone(), fingerprint: None, ..run.info.clone() },
        share: share(run, shard).count() as u64,
        cases: run.cases_digest(),
        selection: run.units.iter().map(hash).fold(0, u64::wrapping_add),
        judge_model: run.eval.uses_judge_model().then(|| run.judge_model.clone()),
        sources: None,
        files: read
            .filter(|(path, _)| is_shared(path))
            .chain(run.eval.tasks[run.task].sources.files.clone())
            .collect(),
    }
}

/// The gate of the settings, in terms that hold in another checkout of the project.
fn portable_gate(settings: &Settings) -> Gate {
    let from_root = |text: &String| match Reference::parse(text, &settings.baseline_folder) {
        Reference::File(path) => project::relative(&path, &settings.root),
        _ => text.clone(),
    };
    Gate { baseline: settings.gate.baseline.as_ref().map(from_root), ..settings.gate.clone() }
}
