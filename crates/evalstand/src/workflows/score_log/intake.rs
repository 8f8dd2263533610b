//! [`Intake`]: counts the lines of a log, and scores those that need no judge. Threads may share it.

use std::borrow::Cow;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Once};

use evalstand_core::event::Event;
use evalstand_core::scorers::Sample;
use evalstand_core::trace::add_tool_spans;
use evalstand_core::{CaseResult, Failure, Status};
use evalstand_engine::plan::RunPlan;
use evalstand_engine::runner::Runner;
use evalstand_engine::scoring::{ScorerPlan, apply_rules};

use super::needs;

pub(super) struct Intake {
    pub runner: Runner,
    pub run: Arc<RunPlan>,
    /// The run starts with its first line, so a file that is refused leaves none.
    start: Once,
    results: AtomicU64,
}

impl Intake {
    pub fn new(runner: Runner, run: Arc<RunPlan>) -> Self {
        Self { runner, run, start: Once::new(), results: AtomicU64::new(0) }
    }

    /// How many results the lines so far will give.
    pub fn results(&self) -> u64 {
        self.results.load(Ordering::Relaxed)
    }

    /// Scores `line`, or gives it back if judges must see it.
    pub fn take(&self, mut line: CaseResult) -> Option<CaseResult> {
        self.start.call_once(|| self.runner.emit(Event::RunStarted(Box::new(self.run.info.clone()))));
        self.results.fetch_add(1, Ordering::Relaxed);
        add_tool_spans(&mut line);
        let scorers = self.scorers_of(&mut line);
        if scorers.iter().any(needs::reads_cost) {
            line.traces.extend(needs::recorded_call(&line));
        }
        if scorers.iter().any(ScorerPlan::asks_a_model) {
            return Some(line);
        }
        self.apply_rules(&scorers, line);
        None
    }

    /// Takes back a line that is not in the judges' sample. Without rules, it gives no result.
    pub fn pass_over(&self, mut line: CaseResult) {
        let scorers = self.scorers_of(&mut line);
        match scorers.iter().all(ScorerPlan::asks_a_model) {
            true => _ = self.results.fetch_sub(1, Ordering::Relaxed),
            false => self.apply_rules(&scorers, line),
        }
    }

    fn apply_rules(&self, scorers: &[ScorerPlan], mut line: CaseResult) {
        if line.error.is_none() {
            line.scores = apply_rules(scorers, &Sample::of(&line));
            self.run.name_scores(scorers, &mut line.scores);
        }
        if line.status() <= Status::Failed {
            self.runner.count_failure();
        }
        self.runner.emit(Event::Result(self.run.key, line));
    }

    /// The scorers of `line`; none if it has an error, which it gets if they cannot be made.
    fn scorers_of(&self, line: &mut CaseResult) -> Cow<'_, [ScorerPlan]> {
        if line.error.is_some() {
            return Cow::default();
        }
        let scorers = self.run.eval.scorers_of(line.position, &line.case);
        scorers.map_err(|problem| line.error = Some(Failure::new(problem))).unwrap_or_default()
    }
}
