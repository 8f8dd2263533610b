//! [`Recorder`]: the one reducer of events, which keeps history and figures in step.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::path::Path;
use std::time::Instant;

use evalstand_core::compare::StoppedEarly;
use evalstand_core::event::{EarlyEnd, Event, OfCommit, Problem, Repeating, RunInfo, RunKey};
use evalstand_core::summary::Summary;
use evalstand_core::tally::Tally;
use evalstand_core::{CaseResult, Unit};
use evalstand_project as project;
use evalstand_project::Checkout;
use evalstand_project::settings::Settings;

use super::inbox::Delivery;
use super::outside::Unassigned;
use super::{Outcome, Provenance};
use crate::baseline::Baselines;
use crate::compared::Compared;
use crate::store::{Run, RunStatus, Store, StoreError};

/// Past this many results, a run that will not be compared keeps only what its summary needs.
const UNFOLDED: u64 = 20_000;

pub(super) struct Recorder {
    /// Everything but the runs and their comparisons.
    pub outcome: Outcome,
    pub runs: Vec<Recorded>,
    /// Each `--threshold SCORER=X` that an invocation began with.
    pub named_thresholds: BTreeMap<String, f64>,
    index: HashMap<RunKey, usize>,
    outside: Unassigned,
    durations_ms: HashMap<RunKey, Option<u64>>,
    pub settings: Settings,
    pub baselines: Baselines,
}

pub(super) struct Recorded {
    pub run: Run,
    pub tally: Tally,
    pub stopped_early: Option<StoppedEarly>,
    /// Its comparison with the baseline, for as long as no result is added to either.
    pub compared: Option<Compared>,
    stored: u64,
    /// Whether history holds outputs of it that await their scores.
    has_held: bool,
    /// How long it had run before it was resumed, if that is known.
    earlier_ms: Option<u64>,
    began: Instant,
    lock: Option<File>,
}

impl Recorder {
    pub fn new(store: Store, provenance: Provenance, settings: Settings) -> Self {
        Self {
            outcome: Outcome {
                store,
                checkout: provenance.checkout,
                runs: Vec::new(),
                comparisons: Vec::new(),
                races: Vec::new(),
                problems: Vec::new(),
                skipped: Vec::new(),
                notes: Vec::new(),
                stops: Vec::new(),
                refusal: None,
                split: None,
                unmatched_thresholds: Vec::new(),
            },
            runs: Vec::new(),
            named_thresholds: BTreeMap::new(),
            index: HashMap::new(),
            outside: Unassigned::default(),
            durations_ms: provenance.durations_ms,
            baselines: Baselines::new(&settings),
            settings,
        }
    }

    /// Takes in `events`, with one commit for their results. False once the history has failed.
    pub fn record(&mut self, events: Vec<Delivery>) -> bool {
        let outcome = self.try_record(events);
        self.note_failure(outcome)
    }

    /// Sums up every run that still lacks results.
    pub fn close(&mut self) {
        self.outside.assign(&mut self.runs, true);
        let open = self.runs.iter_mut().filter(|recorded| recorded.run.status == RunStatus::Running);
        let outcomes: Vec<_> = open.map(|recorded| recorded.sum_up(&self.outcome.store)).collect();
        self.note_failure(outcomes.into_iter().collect());
    }

    /// Stores each run with its verdict.
    pub fn end(&mut self) {
        let outcomes: Vec<_> =
            self.runs.iter_mut().map(|it| self.outcome.store.end(&it.run, it.lock.take())).collect();
        self.note_failure(outcomes.into_iter().collect());
    }

    fn note_failure(&mut self, outcome: Result<(), StoreError>) -> bool {
        let Err(error) = outcome else { return true };
        let problem = Problem::new("history", format!("results could not be stored: {error}"));
        if !self.outcome.problems.contains(&problem) {
            self.outcome.problems.push(problem);
        }
        false
    }

    fn try_record(&mut self, events: Vec<Delivery>) -> Result<(), StoreError> {
        let mut results: Vec<(usize, CaseResult)> = Vec::with_capacity(events.len());
        let mut outputs: HashMap<(usize, Unit), CaseResult> = HashMap::new();
        let (mut files, mut spans_as_json) = (Vec::new(), Vec::with_capacity(events.len()));
        for (event, spans) in events {
            match event {
                Event::Output(key, output) => {
                    outputs.extend(self.index.get(&key).map(|run| ((*run, Unit::of(&output)), output)));
                }
                Event::Invoked(mut invocation) => {
                    invocation.unloaded.extend(
                        self.outcome.problems.iter().filter_map(|it| file_of(it, &self.settings.root)),
                    );
                    self.outcome.store.add_invocation(&invocation)?;
                    self.named_thresholds.extend(invocation.gate.scorers);
                }
                Event::Result(key, result) => {
                    if let Some(run) = self.index.get(&key) {
                        results.push((*run, result));
                        spans_as_json.push(spans);
                    }
                }
                Event::RunStarted(info) => self.begin(*info)?,
                Event::Repeating(repeating) => self.repeat(&repeating)?,
                Event::Outside(calls) => self.outside.add(*calls),
                Event::FileUsed(path, hash) => files.push((path, hash)),
                Event::Counted(key, results) => {
                    if let Some(run) = self.index.get(&key) {
                        self.runs[*run].run.info.planned = results;
                    }
                }
                Event::StoppedEarly(key, found) => {
                    if let Some(run) = self.index.get(&key) {
                        self.runs[*run].stopped_early = Some(*found);
                    }
                }
                Event::EndedEarly(key, end, removed_cases) => self.end_early(key, *end, removed_cases)?,
                Event::Stopped(stop) if !self.outcome.stops.contains(&stop) => self.outcome.stops.push(stop),
                Event::Problem(problem) if !self.outcome.problems.contains(&problem) => {
                    self.outcome.problems.push(problem)
                }
                Event::Skipped(file) => self.outcome.skipped.push(file),
                Event::Note(note) if !self.outcome.notes.contains(&note) => self.outcome.notes.push(note),
                Event::Split(split) => self.outcome.split = Some(*split),
                Event::Refused(reason) => self.outcome.refusal = Some(reason),
                Event::Note(_)
                | Event::Problem(_)
                | Event::Stopped(_)
                | Event::Listed(..)
                | Event::Streamed(..)
                | Event::Planned(_)
                | Event::Importing(_)
                | Event::Alone(..)
                | Event::Spent(_)
                | Event::Asking
                | Event::Stalled
                | Event::HostDied(_)
                | Event::Finished => {}
            }
        }
        for index in self.outside.assign(&mut self.runs, false) {
            // A run that has been summed up is stored again with its verdict.
            if self.runs[index].run.status == RunStatus::Running {
                self.outcome.store.update(&Run { duration_ms: None, ..self.runs[index].run.clone() })?;
            }
        }
        if !files.is_empty() {
            self.outcome.store.add_files(&self.settings.command, &files)?;
        }
        if !results.is_empty() {
            let rows = results.iter().zip(&spans_as_json);
            let rows = rows.map(|((run, result), spans)| (&self.runs[*run].run, result, spans.as_deref()));
            self.outcome.store.add(&Vec::from_iter(rows))?;
        }
        self.hold(outputs, &results)?;
        for (run, result) in results {
            let recorded = &mut self.runs[run];
            recorded.tally.add(&result);
            if recorded.stored > UNFOLDED && !recorded.is_compared() {
                recorded.tally.fold(result.position, recorded.run.info.repeat);
            }
            recorded.stored += 1;
            if recorded.stored == recorded.run.info.planned {
                recorded.sum_up(&self.outcome.store)?;
            }
        }
        Ok(())
    }

    /// Stores the `outputs` that await their scores, and lets go of those that `results` have replaced.
    fn hold(
        &mut self,
        mut outputs: HashMap<(usize, Unit), CaseResult>,
        results: &[(usize, CaseResult)],
    ) -> Result<(), StoreError> {
        for (run, result) in if outputs.is_empty() { &[] } else { results } {
            outputs.remove(&(*run, Unit::of(result)));
        }
        let outputs: Vec<_> = outputs.into_iter().map(|((run, _), output)| (run, output)).collect();
        outputs.iter().for_each(|(run, _)| self.runs[*run].has_held = true);
        let [unscored, scored] = [&outputs[..], results].map(|all| {
            let of_holders = all.iter().filter(|(run, _)| self.runs[*run].has_held);
            of_holders.map(|(run, result)| (&self.runs[*run].run, result)).collect::<Vec<_>>()
        });
        if unscored.is_empty() && scored.is_empty() {
            Ok(())
        } else {
            self.outcome.store.hold(&unscored, &scored)
        }
    }

    fn end_early(
        &mut self,
        key: RunKey,
        end: EarlyEnd,
        removed_cases: Vec<String>,
    ) -> Result<(), StoreError> {
        let Some(recorded) = self.index.get(&key).map(|index| &mut self.runs[*index]) else { return Ok(()) };
        recorded.run.info.end_early(end);
        recorded.run.info.removed_cases = removed_cases;
        if recorded.stored == recorded.run.info.planned {
            recorded.sum_up(&self.outcome.store)
        } else {
            Ok(())
        }
    }

    fn repeat(&mut self, repeating: &Repeating) -> Result<(), StoreError> {
        self.runs.iter_mut().for_each(|recorded| recorded.compared = None);
        let Some(&index) = self.index.get(&repeating.key) else { return Ok(()) };
        let run = &mut self.runs[index].run;
        run.info.add_repeats(repeating.repeat, repeating.results);
        (run.status, run.duration_ms) = (RunStatus::Running, None);
        self.outcome.store.update(run)
    }

    fn begin(&mut self, mut info: RunInfo) -> Result<(), StoreError> {
        let (key, store) = (info.key(), &self.outcome.store);
        if self.index.contains_key(&key) {
            return Ok(());
        }
        let mut fingerprint = info.fingerprint.take();
        let resumes = fingerprint.as_mut().and_then(|fingerprint| fingerprint.resumes.take());
        let mut recorded = if let Some((resumed, fingerprint)) = resumes.zip(fingerprint.as_ref()) {
            let (mut run, lock) = store.reopen(&resumed, fingerprint)?;
            run.info = info;
            let (tally, earlier_ms) = (store.tally(&run)?, run.duration_ms);
            if resumed.kept.is_none() {
                run.checkout = self.outcome.checkout.clone();
            }
            store.update(&Run { duration_ms: None, ..run.clone() })?;
            Recorded {
                tally,
                earlier_ms,
                stored: resumed.kept.unwrap_or(0),
                has_held: true,
                ..Recorded::new(run, lock)
            }
        } else {
            let of_commit = |it: &OfCommit| Checkout {
                commit: Some(it.commit.clone()),
                branch: None,
                dirty: Some(false),
            };
            let checkout = info.of_commit.as_ref().map_or_else(|| self.outcome.checkout.clone(), of_commit);
            let mut run = Run::new(info, checkout);
            let lock = store.begin(&mut run)?;
            fingerprint.map_or(Ok(()), |fingerprint| store.set_fingerprint(&run, &fingerprint))?;
            let earlier_ms = self.durations_ms.get(&key).copied().unwrap_or(Some(0));
            Recorded { earlier_ms, ..Recorded::new(run, lock) }
        };
        if recorded.stored > 0 && recorded.stored == recorded.run.info.planned {
            recorded.sum_up(store)?;
        }
        self.index.insert(key, self.runs.len());
        self.runs.push(recorded);
        Ok(())
    }
}

impl Recorded {
    fn new(run: Run, lock: Option<File>) -> Self {
        let (tally, began) = (run.info.empty_tally(), Instant::now());
        Self {
            run,
            tally,
            stopped_early: None,
            compared: None,
            stored: 0,
            has_held: false,
            earlier_ms: Some(0),
            began,
            lock,
        }
    }

    /// Whether it is a side of a comparison, now or later.
    fn is_compared(&self) -> bool {
        let RunInfo { gate, for_baseline, has_varied, is_rival, of_commit, .. } = &self.run.info;
        gate.baseline.is_some() || *for_baseline || *has_varied || *is_rival || of_commit.is_some()
    }

    /// History is told at once, unless the run may yet be repeated, or fail against its baseline.
    fn sum_up(&mut self, store: &Store) -> Result<(), StoreError> {
        let (is_compared, run) = (self.is_compared(), &mut self.run);
        let is_complete = self.stored > 0 && self.stored == run.info.planned;
        run.status = if is_complete { RunStatus::Completed } else { RunStatus::Incomplete };
        run.duration_ms = self.earlier_ms.map(|earlier| earlier + self.began.elapsed().as_millis() as u64);
        if self.tally.has_namesakes && store.order_namesakes(run)? {
            self.tally = store.tally(run)?;
        }
        run.set_summary(Summary::of(&self.tally, &run.info.scorer_names));
        if self.has_held && !is_complete {
            store.add_held_usage(run)?;
        }
        if is_compared { Ok(()) } else { store.end(run, self.lock.take()) }
    }
}

/// The file that `problem` is in, from `root`, if it is in one.
fn file_of(problem: &Problem, root: &Path) -> Option<String> {
    let file = problem.place.trim_end_matches(|letter: char| letter == ':' || letter.is_ascii_digit());
    let file = std::path::absolute(file).ok().filter(|file| file.is_file())?;
    Some(project::relative(&file, root))
}
