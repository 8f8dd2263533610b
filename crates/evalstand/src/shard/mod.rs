//! Splits the runs of one command among several, and merges what those made.

mod changes;
mod file;
mod fit;
mod merge;

use evalstand_core::event::{Event, RunInfo};
use evalstand_core::gate::Gate;
use evalstand_core::origin::Selection;
use evalstand_core::shard::{Manifest, Shard, Split, WholeRun};
use xxhash_rust::xxh3::xxh3_64_with_seed;

pub(crate) use self::file::save;
pub use self::merge::merge;
use crate::baseline::Reference;
use crate::plan::{RunPlan, Unit};
use crate::project;
use crate::resume::Resumption;
use crate::runner::Runner;
use crate::settings::Settings;

/// How the default name of a shard's file starts and ends. It is not hidden, or CI would not upload it.
const NAME: (&str, &str) = ("evalstand-shard-", ".jsonl");

impl Runner {
    /// Narrows `runs` to the shard of the settings, if they name one.
    pub fn split(&self, runs: &mut [RunPlan], selection: &Selection) -> Result<Option<Split>, String> {
        let settings = self.settings();
        let Some(shard) = settings.shard else {
            return match settings.shard_file {
                Some(_) => Err("--shard-file names the file of a shard; add --shard I/N".into()),
                None => Ok(None),
            };
        };
        if settings.watching.is_some() {
            return Err("--shard: watching runs whole evals; use it with `evalstand run`".into());
        }
        if settings.stop_early {
            self.emit(Event::Note("--stop-early has no effect on a shard, which is not compared.".into()));
        }
        let by_default = || {
            settings.working_folder.join(format!("{}{}-of-{}{}", NAME.0, shard.index, shard.count, NAME.1))
        };
        let file = settings.shard_file.clone().unwrap_or_else(by_default);
        let whole = runs.iter().map(|run| whole(run, shard)).collect();
        let evals_asked_for = selection.clone();
        let (gate, changes) = (portable_gate(settings), changes::of(&settings.root));
        let split = Split { file, manifest: Manifest { shard, runs: whole, gate, evals_asked_for, changes } };
        self.enter_shard(&split, runs).map(|()| Some(split))
    }

    /// Refuses to resume what could not end in the file of the one shard that was asked for.
    pub(crate) fn check_resumed_shard(&self, resumptions: &[Resumption]) -> Result<(), String> {
        let shard_of = |it: &Resumption| it.launch.split.as_ref().map(|split| split.manifest.shard);
        let asked = self.settings().shard;
        if resumptions.len() > 1 && resumptions.iter().any(|it| shard_of(it).is_some()) {
            return Err("a shard is resumed by itself; name its run, as in --resume RUN".into());
        }
        match asked.filter(|_| resumptions.iter().any(|it| shard_of(it) != asked)) {
            Some(shard) => {
                Err(format!("the run to resume is not of shard {shard}; name one, as in --resume RUN"))
            }
            None => Ok(()),
        }
    }

    /// Leaves `runs` only the shard's cases, and of their gates only the tolerance of errors.
    pub(crate) fn enter_shard(&self, split: &Split, runs: &mut [RunPlan]) -> Result<(), String> {
        let file = self.settings().shard_file.as_ref().unwrap_or(&split.file).clone();
        file::claim(&file)?;
        let shard = split.manifest.shard;
        for run in runs {
            run.select(share(run, shard).collect());
            run.info.gate = run.info.gate.without_quality();
            (run.info.partial, run.info.shard) = (true, Some(shard));
        }
        self.emit(Event::Split(Box::new(Split { file, ..split.clone() })));
        Ok(())
    }
}

fn share(run: &RunPlan, shard: Shard) -> impl Iterator<Item = Unit> {
    run.units.iter().copied().filter(move |unit| shard.has(run.eval.cases.id(unit.position)))
}

fn whole(run: &RunPlan, shard: Shard) -> WholeRun {
    // A sum, since pytest's plugins may put the items in any order.
    let hash = |unit: &Unit| xxh3_64_with_seed(&(unit.position as u64).to_le_bytes(), unit.repeat.into());
    WholeRun {
        info: RunInfo { gate: run.eval.gate.clone(), origin: None, ..run.info.clone() },
        share: share(run, shard).count() as u64,
        cases: run.eval.cases.digest(),
        selection: run.units.iter().map(hash).fold(0, u64::wrapping_add),
        judge_model: run.eval.has_judges().then(|| run.judge_model.clone()),
        sources: run.eval.tasks[run.task].sources.clone(),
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
