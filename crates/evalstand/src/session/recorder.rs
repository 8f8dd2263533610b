//! [`Recorder`]: the one reducer of events, which keeps history and figures in step.

use std::collections::HashMap;
use std::fs::File;
use std::time::Instant;

use evalstand_core::CaseResult;
use evalstand_core::compare::StoppedEarly;
use evalstand_core::event::{Event, Problem, RunInfo, RunKey, Stop};
use evalstand_core::summary::Summary;
use evalstand_core::tally::Tally;

use crate::project::Checkout;
use crate::report::Report;
use crate::store::{Run, RunStatus, Store, StoreError};

pub(super) struct Recorder {
    /// Everything but the runs and the verdict.
    pub report: Report,
    pub runs: Vec<Recorded>,
    pub stops: Vec<Stop>,
    pub refusal: Option<String>,
    index: HashMap<RunKey, usize>,
    checkout: Checkout,
}

pub(super) struct Recorded {
    pub run: Run,
    pub tally: Tally,
    pub stopped_early: Option<StoppedEarly>,
    stored: u64,
    began: Instant,
    lock: Option<File>,
}

impl Recorder {
    pub fn new(store: Store, checkout: Checkout) -> Self {
        let report = Report::new(store);
        Self { report, runs: Vec::new(), stops: Vec::new(), refusal: None, index: HashMap::new(), checkout }
    }

    /// Takes in `events`, with one commit for their results. False once the history has failed.
    pub fn record(&mut self, events: Vec<Event>) -> bool {
        let outcome = self.try_record(events);
        self.note_failure(outcome)
    }

    /// Ends every run that is still open.
    pub fn close(&mut self) {
        let open = self.runs.iter_mut().filter(|recorded| recorded.run.status == RunStatus::Running);
        let outcomes: Vec<_> = open.map(|recorded| recorded.end(&self.report.store)).collect();
        self.note_failure(outcomes.into_iter().collect());
    }

    fn note_failure(&mut self, outcome: Result<(), StoreError>) -> bool {
        let Err(error) = outcome else { return true };
        let problem = Problem::new("history", format!("results could not be stored: {error}"));
        if !self.report.problems.contains(&problem) {
            self.report.problems.push(problem);
        }
        false
    }

    fn try_record(&mut self, events: Vec<Event>) -> Result<(), StoreError> {
        let mut results: Vec<(usize, CaseResult)> = Vec::with_capacity(events.len());
        for event in events {
            match event {
                Event::Result(key, result) => results.extend(self.index.get(&key).map(|run| (*run, result))),
                Event::RunStarted(info) => self.begin(*info)?,
                Event::StoppedEarly(key, found) => {
                    if let Some(run) = self.index.get(&key) {
                        self.runs[*run].stopped_early = Some(*found);
                    }
                }
                Event::Stopped(stop) if !self.stops.contains(&stop) => self.stops.push(stop),
                Event::Problem(problem) => self.report.problems.push(problem),
                Event::Skipped(file) => self.report.skipped.push(file),
                Event::Note(note) if !self.report.notes.contains(&note) => self.report.notes.push(note),
                Event::Refused(reason) => self.refusal = Some(reason),
                Event::Note(_)
                | Event::Stopped(_)
                | Event::Listed(..)
                | Event::Planned(_)
                | Event::Finished => {}
            }
        }
        if !results.is_empty() {
            self.report.store.add(results.iter().map(|(run, result)| (&self.runs[*run].run, result)))?;
        }
        for (run, result) in results {
            let recorded = &mut self.runs[run];
            recorded.tally.add(&result);
            recorded.stored += 1;
            if recorded.stored == recorded.run.info.planned {
                recorded.end(&self.report.store)?;
            }
        }
        Ok(())
    }

    fn begin(&mut self, info: RunInfo) -> Result<(), StoreError> {
        let key = info.key();
        if !self.index.contains_key(&key) {
            let mut run = Run::new(info, self.checkout.clone());
            let lock = self.report.store.begin(&mut run)?;
            self.index.insert(key, self.runs.len());
            let (tally, began) = (Tally::default(), Instant::now());
            self.runs.push(Recorded { run, tally, stopped_early: None, stored: 0, began, lock });
        }
        Ok(())
    }
}

impl Recorded {
    fn end(&mut self, store: &Store) -> Result<(), StoreError> {
        let run = &mut self.run;
        run.status =
            if self.stored == run.info.planned { RunStatus::Completed } else { RunStatus::Incomplete };
        run.duration_ms = Some(self.began.elapsed().as_millis() as u64);
        run.summary = Summary::of(&self.tally, &run.info.scorer_names);
        store.end(run, self.lock.take())
    }
}
