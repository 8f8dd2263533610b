//! [`Board`]: the latest results of every eval, beside those of the pass before.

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

use super::sheet::{Place, Sheet};

/// How much is kept of the text that belongs to no result.
const PRINTED_LIMIT: usize = 32 << 10;
/// How many runs of earlier passes `h` lists.
const REMEMBERED: usize = 200;

#[derive(Default)]
pub struct Board {
    /// One for each eval or variant, in the order of their files.
    pub sheets: Vec<Sheet>,
    /// Goes up whenever a row does anything.
    pub revision: u64,
    pub pass: Tracker,
    /// What the gate says of all the sheets, once the pass has ended.
    pub findings: Option<Vec<Finding>>,
    /// The runs of this command, oldest first, each with the number of its pass.
    pub history: Vec<(u32, Run)>,
    root: PathBuf,
    /// The history that `h` lists, and that has the judges' calibrations.
    pub db: PathBuf,
    /// The findings of the passes so far, by the title of the run that each is about.
    standing: HashMap<String, Vec<Finding>>,
}

/// What is known of the latest pass as a whole.
#[derive(Default)]
pub struct Tracker {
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
    /// Once it has ended, the sheets that it made worse, the worst first.
    pub setbacks: Vec<Setback>,
    /// The eval files that it runs, unless that is all of them.
    only: Option<Vec<PathBuf>>,
    was_stopped: bool,
    /// It met an eval whose name a file that it does not run has too.
    has_clash: bool,
}

/// The results of one sheet that are worse than in the previous pass.
pub struct Setback {
    pub sheet: usize,
    pub first: Place,
    pub results: usize,
}

impl Tracker {
    fn covers(&self, file: &PathBuf) -> bool {
        self.only.as_ref().is_none_or(|only| only.contains(file))
    }
}

impl Board {
    pub fn new(root: PathBuf, db: PathBuf) -> Self {
        Self { root, db, ..Self::default() }
    }

    pub fn begin(&mut self, number: u32) {
        (self.pass, self.findings) = (Tracker { number, ..Tracker::default() }, None);
    }

    /// Marks the results of the files that the pass runs as stale.
    pub fn cover(&mut self, only: Option<Vec<PathBuf>>) {
        self.pass.only = only;
        let covered = self.sheets.iter_mut().filter(|sheet| self.pass.covers(&sheet.file));
        covered.for_each(|sheet| sheet.outdate(self.pass.number));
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
            Event::Streamed(key, streamed) => self.sheet(key).into_iter().for_each(|it| it.stream(&streamed)),
            Event::Result(key, result) => {
                self.pass.done += 1;
                result.traces.iter().for_each(|trace| self.pass.usage.add(trace));
                if let Some(sheet) = self.sheets.iter_mut().find(|sheet| sheet.key == key) {
                    sheet.land(result, &self.db);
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
        self.sheets.retain_mut(|sheet| {
            let run = report.runs.iter().position(|run| run.info.key() == sheet.key);
            sheet.end(run.map(|index| (report.clone(), index)));
            // An eval that is no longer declared goes, but one that an error may have hidden stays, as stale.
            run.is_some() || !pass.covers(&sheet.file) || may_be_hidden(&sheet.file)
        });
        let others = self.sheets.iter().filter(|sheet| !pass.covers(&sheet.file)).map(|it| it.info.title());
        let others: HashSet<String> = others.collect();
        self.standing.retain(|title, _| others.contains(title));
        let mut findings = report.findings.clone();
        findings.extend(
            self.sheets.iter().filter_map(|it| self.standing.get(&it.info.title())).flatten().cloned(),
        );
        let setbacks = self.sheets.iter().enumerate().filter_map(|(sheet, it)| {
            let mut worse = it.worse_in(pass.number);
            Some(Setback { sheet, first: worse.next()?, results: 1 + worse.count() })
        });
        pass.setbacks = setbacks.collect();
        pass.setbacks.sort_by_key(|it| Reverse(it.results));
        findings.sort_by_cached_key(|finding| {
            let setback = pass.setbacks.iter().find(|it| is_about(finding, &self.sheets[it.sheet].info));
            Reverse((finding.exit_code, setback.map(|it| it.results)))
        });
        self.findings = Some(findings);
        for run in &report.runs {
            let own = report.findings.iter().filter(|finding| is_about(finding, &run.info));
            self.standing.insert(run.info.title(), own.cloned().collect());
            self.history.push((pass.number, run.clone()));
        }
        self.history.drain(..self.history.len().saturating_sub(REMEMBERED));
        unsettled
    }

    /// Every sheet, beginning with those that the pass made worse.
    pub fn worst_first(&self) -> impl Iterator<Item = &Sheet> {
        let worse = || self.pass.setbacks.iter().map(|it| it.sheet);
        let others = (0..self.sheets.len()).filter(move |index| worse().all(|it| it != *index));
        worse().chain(others).map(|index| &self.sheets[index])
    }

    /// The ids of the cases that failed when they last ran, and their eval files.
    pub fn failures(&self) -> (HashMap<RunKey, HashSet<String>>, Vec<PathBuf>) {
        let failed = self.sheets.iter().map(|sheet| ((sheet.key, sheet.failed()), sheet.file.clone()));
        failed.filter(|((_, ids), _)| !ids.is_empty()).unzip()
    }

    /// The runs that are not stale, and the verdict.
    pub fn summary(&self) -> Report {
        let mut report = Report::new(Store::empty());
        report.runs = self.sheets.iter().filter_map(|sheet| sheet.fresh_run().cloned()).collect();
        (report.problems, report.notes) = (self.pass.problems.clone(), self.pass.notes.clone());
        report.skipped.clone_from(&self.pass.skipped);
        let unfinished = Finding { exit_code: Exit::Interrupted, message: "the pass had not ended".into() };
        report.decide(self.findings.clone().unwrap_or(vec![unfinished]));
        report
    }

    fn sheet(&mut self, key: RunKey) -> Option<&mut Sheet> {
        self.sheets.iter_mut().find(|sheet| sheet.key == key)
    }

    fn open(&mut self, info: RunInfo) {
        let (file, number) = (self.root.join(&info.file), self.pass.number);
        let is_rival = |sheet: &Sheet| sheet.info.eval == info.eval && !self.pass.covers(&sheet.file);
        let has_clash = self.sheets.iter().any(is_rival);
        self.pass.has_clash |= has_clash;
        match self.sheet(info.key()) {
            Some(sheet) => sheet.reopen(info, file, number),
            None => {
                let index = self.sheets.partition_point(|sheet| sheet.file <= file);
                self.sheets.insert(index, Sheet::new(info, file, number));
            }
        }
    }
}

fn is_about(finding: &Finding, run: &RunInfo) -> bool {
    finding.message.starts_with(&format!("{}: ", run.title()))
}
