//! [`Resumption`]: which stored work `--resume` takes up.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use evalstand_core::origin::{Invocation, PlannedRun};
use evalstand_history::store::{Run, RunStatus, Store};
use serde::{Deserialize, Serialize};

/// An invocation to go on with, narrowed to the evals that were asked for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Resumption {
    /// What was planned.
    pub invocation: Invocation,
    /// The evals that have a missing or errored result.
    pub unfinished: Vec<String>,
    /// Every eval that the invocation planned, asked for or not.
    pub planned: Vec<String>,
}

impl Resumption {
    /// The invocation of the run called `name`, with those of its evals whose file `is_wanted`.
    pub fn of_run(
        store: &Store,
        root: &Path,
        name: &str,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Self, String> {
        let run = store.find(name)?;
        let id = &run.id;
        let mut invocation = store.invocation_of(&run)?.ok_or_else(|| {
            format!("run {id} cannot be resumed, since `evalstand run` did not make it; run the eval again")
        })?;
        let planned = narrow(&mut invocation, &is_wanted);
        let runs = store.runs_of(&invocation)?;
        if let Some(running) = runs.iter().find(|run| run.status == RunStatus::Running) {
            return Err(still_running(running));
        }
        let file = &run.info.file;
        Self::new(invocation, planned, &runs, root).ok_or_else(|| {
            match is_wanted(file) && root.join(file).exists() {
                true => format!("nothing to resume: run {id} is complete, with no errors"),
                false => format!("run {id} came from {file}, which is gone or not among the paths"),
            }
        })
    }

    /// The latest invocation with something left to do of each eval whose file `is_wanted`.
    pub fn latest(store: &Store, root: &Path, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<Self>, String> {
        let (mut chosen, mut taken, mut newest) = (Vec::new(), HashSet::new(), HashMap::new());
        let mut running = None;
        for mut invocation in store.invocations()? {
            let planned = narrow(&mut invocation, &is_wanted);
            invocation.runs.retain(|planned| !taken.contains(&planned.eval));
            invocation.pruned.retain(|planned| !taken.contains(&planned.eval));
            let runs = if invocation.runs.is_empty() { Vec::new() } else { store.runs_of(&invocation)? };
            // An eval that has been edited and run afresh since would only be made again.
            for run in &runs {
                let Some(newer) = newest.get(&run.info.key()) else {
                    newest.insert(run.info.key(), store.fingerprint(run)?.unwrap_or_default());
                    continue;
                };
                if store.change_since(run, newer, root)?.is_some() {
                    invocation.runs.retain(|planned| planned.eval != run.info.eval);
                }
            }
            if let Some(run) = runs.iter().find(|run| run.status == RunStatus::Running) {
                running.get_or_insert_with(|| still_running(run));
            } else if let Some(resumption) = Self::new(invocation, planned, &runs, root) {
                taken.extend(resumption.invocation.runs.iter().map(|planned| planned.eval.clone()));
                chosen.push(resumption);
            }
        }
        if chosen.is_empty() {
            let nothing = "nothing to resume: no stopped run of these evals has a missing or errored result; \
                           `evalstand history` lists the runs";
            return Err(running.unwrap_or_else(|| nothing.into()));
        }
        Ok(chosen)
    }

    fn new(invocation: Invocation, planned: Vec<String>, runs: &[Run], root: &Path) -> Option<Self> {
        let is_finished =
            |planned: &PlannedRun| runs.iter().any(|run| run.is_of(planned) && run.is_finished());
        let unfinished: Vec<String> = invocation
            .runs
            .iter()
            .filter(|planned| !is_finished(planned))
            .map(|it| it.eval.clone())
            .collect();
        Some(Self { invocation, unfinished, planned }).filter(|it| it.resumable(root).next().is_some())
    }

    /// The unfinished evals whose files are still there.
    pub(super) fn resumable(&self, root: &Path) -> impl Iterator<Item = &String> {
        let runs = self.invocation.runs.iter().filter(|it| self.unfinished.contains(&it.eval));
        runs.filter(move |it| root.join(&it.file).exists()).map(|it| &it.eval)
    }

    /// Whether `eval`, which `file` declares, is one that the invocation could not load.
    pub(super) fn has_missed(&self, eval: &str, file: &str) -> bool {
        self.invocation.unloaded.iter().any(|it| it == file) && !self.planned.iter().any(|it| it == eval)
    }
}

/// Keeps the part of `invocation` whose file `is_wanted`, and returns the evals of the whole.
fn narrow(invocation: &mut Invocation, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
    let evals = invocation.runs.iter().map(|planned| planned.eval.clone()).collect();
    invocation.runs.retain(|planned| is_wanted(&planned.file));
    invocation.pruned.retain(|planned| is_wanted(&planned.file));
    invocation.unloaded.retain(|file| is_wanted(file));
    evals
}

fn still_running(run: &Run) -> String {
    format!("run {} is still running; wait for it, or stop it first", run.id)
}
