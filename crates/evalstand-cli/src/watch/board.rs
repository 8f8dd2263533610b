//! [`Scoreboard`]: the latest results of every eval, beside those of the pass before.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use evalstand::{Exit, Report, Run};
use evalstand_core::Usage;
use evalstand_core::event::{Event, Problem, RunInfo, RunKey};
use evalstand_core::gate::Finding;
use evalstand_history::store::Store;

use super::rows::{EvalRows, Place};

/// How much is kept of the text that belongs to no result.
const PRINTED_LIMIT: usize = 32 << 10;
/// How many runs of earlier passes `h` lists.
const REMEMBERED: usize = 200;

#[derive(Default)]
pub struct Scoreboard {
    /// One for each eval or variant, in the order of their files.
    pub evals: Vec<EvalRows>,
    /// Goes up whenever a row does anything.
    pub revision: u64,
    pub pass: PassState,
    /// What the gate says of all the evals, once the pass has ended.
    pub findings: Option<Vec<Finding>>,
    /// The runs of this command, oldest first, each with the number of its pass.
    pub history: Vec<(u32, Run)>,
    root: PathBuf,
    /// The history that `h` lists, and that has the judges' calibrations.
    pub db: PathBuf,
    /// The findings of the passes so far, by the title of the run that each is about.
    findings_by_run: HashMap<String, Vec<Finding>>,
}

/// What is known of the latest pass as a whole.
#[derive(Default)]
pub struct PassState {
    pub number: u32,
    /// When its first case could start.
    pub began: Option<Instant>,
    pub planned: u64,
    pub done: u64,
    pub usage: Usage,
    pub problems: Vec<Problem>,
    pub notes: Vec<String>,
    /// Files that are named as eval files but were not run.
    pub skipped: Vec<evalstand_core::Skipped>,
    pub printed: Vec<u8>,
    /// Once it has ended, the evals that it made worse, the worst first.
    pub worsened: Vec<WorseResults>,
    /// The eval files that it runs, unless that is all of them.
    only: Option<Vec<PathBuf>>,
    was_stopped: bool,
    /// It met an eval whose name a file that it does not run has too.
    has_clash: bool,
}

/// The results of one eval that are worse than in the previous pass.
pub struct WorseResults {
    pub eval: usize,
    pub first: Place,
    pub results: usize,
}

impl PassState {
    fn covers(&self, file: &PathBuf) -> bool {
        self.only.as_ref().is_none_or(|only| only.contains(file))
    }
}

impl Scoreboard {
    pub fn new(root: PathBuf, db: PathBuf) -> Self {
        Self { root, db, ..Self::default() }
    }

    pub fn begin(&mut self, number: u32) {
        (self.pass, self.findings) = (PassState { number, ..PassState::default() }, None);
    }

    /// Marks the results of the files that the pass runs as stale.
    pub fn cover(&mut self, only: Option<Vec<PathBuf>>) {
        self.pass.only = only;
        let covered = self.evals.iter_mut().filter(|eval| self.pass.covers(&eval.file));
        covered.for_each(|eval| eval.outdate(self.pass.number));
        self.revision += 1;
    }

    pub fn covers_everything(&self) -> bool {
        self.pass.only.is_none()
    }

    /// Whether a pass over some files met something that only one over all of them can judge.
    pub fn needs_everything(&self, report: &Report) -> bool {
        !self.covers_everything() && (self.pass.has_clash || report.exit() == Exit::Refused)
    }

    pub fn take(&mut self, event: Event) {
        self.revision += 1;
        match event {
            Event::Planned(results) if self.pass.began.is_none() => {
                (self.pass.planned, self.pass.began) = (results, Some(Instant::now()));
            }
            Event::RunStarted(info) => self.open(*info),
            Event::Streamed(key, streamed) => self.eval(key).into_iter().for_each(|it| it.stream(&streamed)),
            Event::Result(key, result) => {
                self.pass.done += 1;
                result.traces.iter().for_each(|trace| self.pass.usage.add(trace));
                if let Some(eval) = self.evals.iter_mut().find(|eval| eval.key == key) {
                    eval.add_result(result, &self.db);
                }
            }
            Event::Problem(problem) => self.pass.problems.push(problem),
            Event::Stopped(_) => self.pass.was_stopped = true,
            _ => {}
        }
    }

    pub fn add_printed(&mut self, text: &[u8]) {
        let printed = &mut self.pass.printed;
        printed.extend(text);
        printed.drain(..printed.len().saturating_sub(PRINTED_LIMIT));
    }

    /// Takes in the end of the pass. Returns the eval files that the next one must run again, or `None`
    /// if that is all that this one should have.
    pub fn end(&mut self, report: Arc<Report>) -> Option<Vec<PathBuf>> {
        self.cover(self.pass.only.clone());
        let pass = &mut self.pass;
        (pass.problems, pass.notes) = (report.problems.clone(), report.notes.clone());
        pass.skipped.clone_from(&report.skipped);
        // A place is a file, and after a colon perhaps a line.
        let file_of = |problem: &Problem| {
            let file = problem.place.rsplit_once(':').filter(|(_, line)| line.parse::<u32>().is_ok());
            let file = std::path::absolute(file.map_or(&*problem.place, |(file, _)| file)).ok();
            file.filter(|file| file.is_file())
        };
        let broken: Option<Vec<PathBuf>> = pass.problems.iter().map(file_of).collect();
        let unsettled = broken.filter(|_| !pass.was_stopped && report.exit() < Exit::Refused);
        let may_be_hidden = |file: &PathBuf| {
            let is_eval_file = |it: &PathBuf| evalstand_project::discover::is_named_as_eval(it);
            unsettled.as_ref().is_none_or(|broken| broken.iter().any(|it| it == file || !is_eval_file(it)))
        };
        self.evals.retain_mut(|eval| {
            let run = report.runs.iter().position(|run| run.info.key() == eval.key);
            eval.end(run.map(|index| (report.clone(), index)));
            // An eval that is no longer declared goes, but one that an error may have hidden stays, as stale.
            run.is_some() || !pass.covers(&eval.file) || may_be_hidden(&eval.file)
        });
        let others = self.evals.iter().filter(|eval| !pass.covers(&eval.file)).map(|it| it.info.title());
        let others: HashSet<String> = others.collect();
        self.findings_by_run.retain(|title, _| others.contains(title));
        let mut findings = report.findings.clone();
        findings.extend(
            self.evals.iter().filter_map(|it| self.findings_by_run.get(&it.info.title())).flatten().cloned(),
        );
        let worsened = self.evals.iter().enumerate().filter_map(|(eval, it)| {
            let mut worse = it.worse_in(pass.number);
            Some(WorseResults { eval, first: worse.next()?, results: 1 + worse.count() })
        });
        pass.worsened = worsened.collect();
        pass.worsened.sort_by_key(|it| Reverse(it.results));
        findings.sort_by_cached_key(|finding| {
            let worse = pass.worsened.iter().find(|it| is_about(finding, &self.evals[it.eval].info));
            Reverse((finding.exit_code, worse.map(|it| it.results)))
        });
        self.findings = Some(findings);
        for run in &report.runs {
            let own = report.findings.iter().filter(|finding| is_about(finding, &run.info));
            self.findings_by_run.insert(run.info.title(), own.cloned().collect());
            self.history.push((pass.number, run.clone()));
        }
        self.history.drain(..self.history.len().saturating_sub(REMEMBERED));
        unsettled
    }

    /// Every eval, beginning with those that the pass made worse.
    pub fn worst_first(&self) -> impl Iterator<Item = &EvalRows> {
        let worse = || self.pass.worsened.iter().map(|it| it.eval);
        let others = (0..self.evals.len()).filter(move |index| worse().all(|it| it != *index));
        worse().chain(others).map(|index| &self.evals[index])
    }

    /// The ids of the cases that failed when they last ran, and their eval files.
    pub fn failures(&self) -> (HashMap<RunKey, HashSet<String>>, Vec<PathBuf>) {
        let failed = self.evals.iter().map(|eval| ((eval.key, eval.failed()), eval.file.clone()));
        failed.filter(|((_, ids), _)| !ids.is_empty()).unzip()
    }

    /// The runs that are not stale, and the verdict.
    pub fn summary(&self) -> Report {
        let mut report = Report::new(Store::empty());
        report.runs = self.evals.iter().filter_map(|eval| eval.fresh_run().cloned()).collect();
        (report.problems, report.notes) = (self.pass.problems.clone(), self.pass.notes.clone());
        report.skipped.clone_from(&self.pass.skipped);
        let unfinished = Finding { exit_code: Exit::Interrupted, message: "the pass had not ended".into() };
        report.decide(self.findings.clone().unwrap_or(vec![unfinished]));
        report
    }

    fn eval(&mut self, key: RunKey) -> Option<&mut EvalRows> {
        self.evals.iter_mut().find(|eval| eval.key == key)
    }

    fn open(&mut self, info: RunInfo) {
        let (file, number) = (self.root.join(&info.file), self.pass.number);
        let is_rival = |eval: &EvalRows| eval.info.eval == info.eval && !self.pass.covers(&eval.file);
        let has_clash = self.evals.iter().any(is_rival);
        self.pass.has_clash |= has_clash;
        match self.eval(info.key()) {
            Some(eval) => eval.reopen(info, file, number),
            None => {
                let index = self.evals.partition_point(|eval| eval.file <= file);
                self.evals.insert(index, EvalRows::new(info, file, number));
            }
        }
    }
}

fn is_about(finding: &Finding, run: &RunInfo) -> bool {
    finding.message.starts_with(&format!("{}: ", run.title()))
}
