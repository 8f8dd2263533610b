//! [`Resumption`]: which stored work `--resume` takes up.

use std::collections::{HashMap, HashSet};

use evalstand_core::origin::{Launch, PlannedRun};
use serde::{Deserialize, Serialize};

use crate::store::{Run, RunStatus, Store};

/// A launch to go on with, narrowed to the evals that were asked for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Resumption {
    /// What was planned.
    pub launch: Launch,
    /// The evals that have a missing or errored result.
    pub unfinished: Vec<String>,
    /// Every eval that the launch planned, asked for or not.
    pub planned: Vec<String>,
}

impl Resumption {
    /// The launch of the run called `name`, with those of its evals whose file `is_wanted`.
    pub fn of_run(store: &Store, name: &str, is_wanted: impl Fn(&str) -> bool) -> Result<Self, String> {
        let run = store.find(name)?;
        let id = &run.id;
        let mut launch = store.launch_of(&run)?.ok_or_else(|| {
            format!("run {id} cannot be resumed, since `evalstand run` did not make it; run the eval again")
        })?;
        let planned = narrow(&mut launch, &is_wanted);
        if launch.runs.is_empty() {
            return Err(format!(
                "run {id} came from {}, which is gone or not among the paths",
                run.info.file
            ));
        }
        let runs = store.runs_of(&launch)?;
        if let Some(running) = runs.iter().find(|run| run.status == RunStatus::Running) {
            return Err(still_running(running));
        }
        Self::new(launch, planned, &runs)
            .ok_or_else(|| format!("nothing to resume: run {id} is complete, with no errors"))
    }

    /// The latest launch with something left to do of each eval whose file `is_wanted`.
    pub fn latest(store: &Store, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<Self>, String> {
        let (mut chosen, mut taken, mut newest) = (Vec::new(), HashSet::new(), HashMap::new());
        let mut running = None;
        for mut launch in store.launches()? {
            let planned = narrow(&mut launch, &is_wanted);
            launch.runs.retain(|planned| !taken.contains(&planned.eval));
            let runs = if launch.runs.is_empty() { Vec::new() } else { store.runs_of(&launch)? };
            // An eval that has been edited and run afresh since must not block the others for ever.
            for run in &runs {
                let origin = store.origin(run)?.unwrap_or_default();
                if newest.entry(run.info.key()).or_insert(origin.clone()).change_since(&origin).is_some() {
                    launch.runs.retain(|planned| planned.eval != run.info.eval);
                }
            }
            if let Some(run) = runs.iter().find(|run| run.status == RunStatus::Running) {
                running.get_or_insert_with(|| still_running(run));
            } else if let Some(resumption) = Self::new(launch, planned, &runs) {
                taken.extend(resumption.launch.runs.iter().map(|planned| planned.eval.clone()));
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

    fn new(launch: Launch, planned: Vec<String>, runs: &[Run]) -> Option<Self> {
        let is_finished = |planned: &PlannedRun| {
            let is_it = |run: &&Run| run.info.eval == planned.eval && run.info.variant == planned.variant;
            runs.iter()
                .find(is_it)
                .is_some_and(|run| run.is_complete() && run.summary.overall.counts.errors == 0)
        };
        let unfinished: Vec<String> =
            launch.runs.iter().filter(|planned| !is_finished(planned)).map(|it| it.eval.clone()).collect();
        (!unfinished.is_empty()).then_some(Self { launch, unfinished, planned })
    }

    /// Whether `eval`, which `file` declares, is one that the launch could not load.
    pub(super) fn has_missed(&self, eval: &str, file: &str) -> bool {
        self.launch.unloaded.iter().any(|it| it == file) && !self.planned.iter().any(|it| it == eval)
    }
}

/// Keeps the part of `launch` whose file `is_wanted`, and returns the evals of the whole.
fn narrow(launch: &mut Launch, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
    let evals = launch.runs.iter().map(|planned| planned.eval.clone()).collect();
    launch.runs.retain(|planned| is_wanted(&planned.file));
    launch.unloaded.retain(|file| is_wanted(file));
    evals
}

fn still_running(run: &Run) -> String {
    format!("run {} is still running; wait for it, or stop it first", run.id)
}
