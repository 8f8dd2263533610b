//! [`LogScoring`]: recorded questions and responses, scored as a run while they are read.
//!
//! Rules score a line as it comes. Lines for the judges go to the engine some at a time, as units that
//! already have their output.

mod intake;
mod lines;
mod needs;
mod traces;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

use evalstand_core::event::{Event, Stop};
use evalstand_core::metrics::Metric;
use evalstand_core::{CaseResult, Unit};
use evalstand_dataset::Log;
use evalstand_engine::execute::serve;
use evalstand_engine::plan::{Declaration, EvalPlan, RunPlan};
use evalstand_engine::runner::Runner;
use evalstand_engine::scoring::ScorerPlan;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use self::intake::Intake;
use self::lines::Lines;
pub use self::traces::is_export;
use super::gates::prepare;

const BATCH: usize = 256;
/// For each concurrency slot, how many lines go to the judges together.
const LINES_PER_SLOT: usize = 64;
/// How often a wait for more lines looks for an interrupt.
const POLL: Duration = Duration::from_millis(50);

/// A log to score. With the `sample` setting, judges see only that many of its lines.
pub struct LogScoring {
    /// The run's key in history.
    pub name: String,
    /// The log's file.
    pub file: PathBuf,
    /// Its rows, unless the file is an OTLP export.
    pub log: Option<Log>,
    /// True when rows may be slow to come, as from a pipe.
    pub is_live: bool,
    /// Built-in scorers.
    pub scorers: Vec<ScorerPlan>,
    /// What is measured of the whole log.
    pub metrics: Vec<Metric>,
}

/// Scores `traffic` as one run.
pub fn score_log(runner: &Runner, traffic: LogScoring) {
    let LogScoring { name, file, log, is_live, scorers, metrics } = traffic;
    let scorers = scorers.into_iter().map(|it| needs::for_a_log(it, log.is_some())).collect();
    let scoring = Scoring::new(runner, Declaration { name, file, line: None }, scorers, metrics);
    if let Err(reason) = scoring.and_then(|scoring| scoring.score(log, if is_live { 1 } else { BATCH })) {
        runner.emit(Event::Refused(reason));
    }
}

struct Scoring<'a> {
    runner: &'a Runner,
    /// The run, with no units.
    run: Arc<RunPlan>,
    /// The lines that wait for the judges. A sample is those with the lowest hashes.
    waiting: BTreeMap<(u64, usize), CaseResult>,
    intake: Arc<Intake>,
}

impl<'a> Scoring<'a> {
    fn new(
        runner: &'a Runner,
        declaration: Declaration,
        scorers: Vec<ScorerPlan>,
        metrics: Vec<Metric>,
    ) -> Result<Self, String> {
        let eval = EvalPlan::without_task(declaration, scorers, vec![Arc::default()]);
        eval.validate_declared()?;
        let has_judges = eval.has_judges();
        let mut run = RunPlan::new(eval.into(), 0, runner.settings());
        run.select(Vec::new());
        let is_sampled = has_judges && runner.settings().sample.is_some();
        run.info.seed = run.info.seed.filter(|_| is_sampled);
        run.info.partial = is_sampled && run.scoring_order.is_empty();
        run.info.repeat = 1;
        run.info.metric_names = metrics;
        let run = prepare(runner, vec![run], &Default::default())?.0.remove(0);
        let intake = Arc::new(Intake::new(runner.clone(), run.clone()));
        Ok(Self { runner, run, waiting: BTreeMap::new(), intake })
    }

    fn score(mut self, log: Option<Log>, batch_size: usize) -> Result<(), String> {
        let (runner, file) = (self.runner, self.run.eval.declaration.file.clone());
        let lines = match log {
            Some(log) => lines::read(log, batch_size),
            None => traces::read(file, self.intake.clone()),
        };
        let is_sampled = runner.settings().sample.is_some();
        while !runner.is_stopped() {
            if !is_sampled && self.waiting.len() >= LINES_PER_SLOT * runner.settings().slots() {
                self.judge_waiting();
                continue;
            }
            match lines.recv_timeout(POLL) {
                Ok(Lines::Refused(reason)) => return Err(reason),
                Ok(Lines::Note(note)) => runner.emit(Event::Note(note)),
                Ok(Lines::Batch(batch)) => {
                    for line in batch.into_iter().take_while(|_| !runner.is_stopped()) {
                        self.intake.take(line).into_iter().for_each(|line| self.keep_for_judges(line));
                    }
                }
                Ok(Lines::ForJudges(batch)) => batch.into_iter().for_each(|line| self.keep_for_judges(line)),
                Err(RecvTimeoutError::Timeout) if is_sampled => {}
                Err(RecvTimeoutError::Timeout) => self.judge_waiting(),
                Ok(Lines::End(true)) => {
                    runner.emit(Event::Counted(self.run.key, self.intake.results()));
                    self.judge_waiting();
                    break;
                }
                Ok(Lines::End(false)) | Err(RecvTimeoutError::Disconnected) => {
                    runner.stop(Stop::Halted(
                        "the rest of the log could not be read; see the last error".into(),
                    ));
                }
            }
        }
        runner.note_cache_problem();
        Ok(())
    }

    fn keep_for_judges(&mut self, line: CaseResult) {
        let settings = self.runner.settings();
        let hash =
            settings.sample.map(|_| xxh3_64_with_seed(&(line.position as u64).to_le_bytes(), settings.seed));
        self.waiting.insert((hash.unwrap_or_default(), line.position), line);
        if settings.sample.is_some_and(|size| self.waiting.len() > size)
            && let Some((_, unsampled)) = self.waiting.pop_last()
        {
            self.intake.pass_over(unsampled);
        }
    }

    fn judge_waiting(&mut self) {
        if self.waiting.is_empty() {
            return;
        }
        let (lines, whole) = (std::mem::take(&mut self.waiting), &self.run.eval);
        let cases = lines.values().map(|line| line.case.clone()).collect();
        let eval = Arc::new(EvalPlan::without_task(whole.declaration.clone(), whole.scorers.clone(), cases));
        let mut run = RunPlan { eval, ..RunPlan::clone(&self.run) };
        for (position, line) in lines.into_values().enumerate() {
            let unit = Unit { position, repeat: 1 };
            run.units.push(unit);
            run.give(unit, line);
        }
        serve(self.runner, &[Arc::new(run)]);
    }
}
