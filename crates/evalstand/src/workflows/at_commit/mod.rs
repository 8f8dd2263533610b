//! `--baseline git:REF`: runs whose outputs an earlier commit makes, and which the present scorers score.
//!
//! The commit's evals are loaded by a second `evalstand` command in a temporary checkout, so nothing here knows
//! their language.

mod environment;
mod errand;
mod leaks;
mod node_modules;
mod python_reads;
mod side;
mod tree_reads;

use std::collections::BTreeMap;
use std::sync::Arc;

use evalstand_core::event::{OfCommit, RunInfo, Stop};
use evalstand_engine::plan::RunPlan;
use evalstand_engine::runner::Runner;
use evalstand_history::baseline::GIT;
use evalstand_project::Commit;

pub use self::environment::note_start;
pub(super) use self::environment::variables_at_start;
pub use self::errand::{Errand, Wanted, perform};
use self::side::{Checkout, Side};

/// The commits that one command compares with.
pub(crate) struct Commits<'a> {
    runner: &'a Runner,
    /// By the names that the user gave them.
    checkouts: BTreeMap<String, Arc<Checkout>>,
    files: Vec<String>,
}

impl<'a> Commits<'a> {
    /// For a command that has planned `runs`.
    pub fn new(runner: &'a Runner, runs: &[RunPlan]) -> Self {
        Self {
            runner,
            checkouts: BTreeMap::new(),
            files: runs.iter().map(|run| run.info.file.clone()).collect(),
        }
    }

    /// The baseline that stands for the commit `name`, unless that lacks `run`.
    pub fn pin(&mut self, name: &str, run: &RunInfo) -> Result<Option<String>, String> {
        let (root, in_place) = (&self.runner.settings().root, |error| format!("{GIT}{name}: {error}"));
        if !self.checkouts.contains_key(name) {
            let id = Commit::resolve(root, name).map_err(in_place)?;
            let checkout = Checkout::load(self.runner, &id, &self.files).map_err(in_place)?;
            self.checkouts.insert(name.into(), Arc::new(checkout));
        }
        let checkout = &self.checkouts[name];
        let has_run = checkout.find(run).map(|found| found.is_some()).unwrap_or_else(|reason| {
            self.runner.stop(Stop::Halted(in_place(reason)));
            true
        });
        Ok(has_run.then(|| format!("{GIT}{}", checkout.commit.id)))
    }

    fn checkout_of(&self, run: &RunInfo) -> Option<&Arc<Checkout>> {
        let id = run.gate.baseline.as_ref()?.strip_prefix(GIT)?;
        self.checkouts.values().find(|it| it.commit.id == id)
    }

    /// The commit's variant that `run` is compared with, if that is pinned to a commit.
    pub fn variant_before(&self, run: &RunInfo) -> Option<&Option<String>> {
        Some(&self.checkout_of(run)?.find(run).ok()??.variant)
    }

    /// The run that is the baseline of `run`, if that is pinned to a commit.
    pub fn baseline_of(&self, run: &RunPlan) -> Option<RunPlan> {
        let checkout = self.checkout_of(&run.info)?;
        let declared = checkout.find(&run.info).ok()??.clone();
        let of_commit =
            OfCommit { commit: checkout.commit.id.clone(), baseline_of: run.info.variant.clone() };
        let info = RunInfo {
            variant: Some(of_commit.variant()),
            of_commit: Some(of_commit),
            gate: run.info.gate.without_quality(),
            metadata: declared.metadata.clone(),
            fingerprint: None,
            has_varied: false,
            is_rival: false,
            ..run.info.clone()
        };
        Some(RunPlan {
            key: info.key(),
            info,
            given: Arc::default(),
            objects: Arc::default(),
            sequential: None,
            elsewhere: Some(Arc::new(Side { checkout: checkout.clone(), declared })),
            ..run.clone()
        })
    }
}
