//! [`History`]: what the server knows between requests.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use evalstand::internal::report::race_headline;
use evalstand::{Gate, Run, Value};
use evalstand_core::compare;
use evalstand_history::baseline::{agreeing_tally, require_complete, require_unpicked, require_whole};
use evalstand_history::browse::Browser;
use evalstand_history::compared::{Compared, Side};
use evalstand_history::race::Race;
use evalstand_history::store::{RunStatus, Store};
use evalstand_project::settings::Settings;
use parking_lot::Mutex;

use super::compare::command_of;
use super::error::Result;
use super::review::Reviews;

/// A smaller run is indexed in a few milliseconds, when it is asked for.
const LARGE: u32 = 5_000;
/// How many results of the newest large runs are indexed before anyone asks.
const READY: u64 = 500_000;
const KEPT_ANSWERS: usize = 64;

/// What the server knows between requests.
pub struct History {
    pub(super) settings: Settings,
    /// What a link must carry, on a server that others can reach.
    pub(super) token: Option<String>,
    pub(super) browser: Browser,
    pub(super) reviews: Reviews,
    answers: Mutex<HashMap<String, Value>>,
}

impl History {
    /// The history and the labels that `settings` name.
    pub fn new(settings: Settings, token: Option<&str>) -> Self {
        Self {
            settings,
            token: token.map(Into::into),
            browser: Browser::default(),
            reviews: Reviews::default(),
            answers: Mutex::default(),
        }
    }

    /// Each request has its own connection, so none waits for another, and the file may come or go.
    pub(super) fn open(&self) -> Result<Store> {
        Ok(Store::read(&self.settings.db)?)
    }

    /// Indexes large runs ahead of the first request for them, for ever.
    pub(super) fn keep_large_runs_ready(&self) {
        let mut done = HashSet::new();
        loop {
            // A request that meets the same fault reports it.
            let _ = self.index_large_runs(&mut done);
            thread::sleep(Duration::from_secs(1));
        }
    }

    fn index_large_runs(&self, done: &mut HashSet<String>) -> Result<()> {
        let (store, mut results) = (self.open()?, 0);
        for record in self.browser.records(&store)? {
            let size = record.info.planned.max(record.summary.overall.total.into());
            let is_large = size >= LARGE.into() || (size == 0 && record.status == RunStatus::Running);
            if is_large && results < READY && !done.contains(&record.id) {
                let run = self.browser.current(&store, &record)?;
                self.browser.index(&store, &run)?;
                if run.status != RunStatus::Running {
                    done.insert(run.id.clone());
                    self.causes(&store, &run)?;
                }
            }
            results += if is_large { size } else { 0 };
        }
        Ok(())
    }

    /// The groups of `run`'s failures. They are found anew while it grows, or if it has a baseline, which may change.
    pub(super) fn causes(&self, store: &Store, run: &Run) -> Result<Value> {
        let has_baseline = run.verdict.as_ref().is_some_and(|verdict| verdict.baseline.is_some());
        let find = || Ok(super::causes::shown(&store.groups_against_gate(run, &self.settings)?));
        match !has_baseline && run.status == RunStatus::Completed {
            true => self.remembered(format!("causes {:?}", (&run.id, run.duration_ms)), find),
            false => find(),
        }
    }

    /// `after` against `before`, as `evalstand compare` finds it under `gate`.
    pub(super) fn compare(
        &self,
        store: &Store,
        runs @ [before, after]: [&Run; 2],
        gate: &Gate,
        options: &compare::Options,
    ) -> Result<Value> {
        runs.into_iter().try_for_each(require_complete)?;
        require_unpicked(before).and(require_whole(before))?;
        self.remembered(format!("{:?} {options:?}", runs.map(|run| (&run.id, run.duration_ms))), || {
            let indexes = [self.browser.index(store, before)?, self.browser.index(store, after)?];
            let joined = [0, 1].map(|at| agreeing_tally(store, runs[at], indexes[at].tally()));
            let tally = |at: usize| joined[at].as_ref().unwrap_or(indexes[at].tally());
            let sides = [0, 1].map(|at| Side::of_run(runs[at], tally(at), store));
            let compared = Compared::judged(&sides[0], &sides[1], gate, &after.summary.overall, options);
            Ok(super::compare::shown(&compared, &runs))
        })
    }

    /// How the race that `run` was in has ended; null if it was in none, or that still goes on.
    pub(super) fn race(&self, store: &Store, run: &Run, records: &[Arc<Run>]) -> Result<Value> {
        let Some(command) = run.info.is_rival.then(|| command_of(store, run)).flatten() else {
            return Ok(Value::Null);
        };
        let is_rival = |it: &&Run| {
            it.info.is_rival
                && it.info.eval == run.info.eval
                && command_of(store, it).as_ref() == Some(&command)
        };
        let rivals: Vec<&Run> = records.iter().rev().map(Arc::as_ref).filter(is_rival).collect();
        if rivals.iter().any(|it| it.verdict.is_none()) {
            return Ok(Value::Null);
        }
        self.remembered(
            format!("race {:?}", Vec::from_iter(rivals.iter().map(|it| (&it.id, it.duration_ms)))),
            || {
                let indexes =
                    rivals.iter().map(|it| Ok(self.browser.index(store, it)?)).collect::<Result<Vec<_>>>()?;
                let sides =
                    Vec::from_iter(rivals.iter().copied().zip(indexes.iter().map(|index| index.tally())));
                Ok(Race::all(&sides).first().map(race_headline).into())
            },
        )
    }

    /// The answer that `work` gives, which `key` must name with everything that it depends on.
    pub(super) fn remembered(&self, key: String, work: impl FnOnce() -> Result<Value>) -> Result<Value> {
        if let Some(known) = self.answers.lock().get(&key) {
            return Ok(known.clone());
        }
        let (answer, mut answers) = (work()?, self.answers.lock());
        if answers.len() >= KEPT_ANSWERS {
            answers.clear();
        }
        answers.insert(key, answer.clone());
        Ok(answer)
    }
}
