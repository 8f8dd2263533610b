//! [`EvalRows`]: the rows of one eval, which each pass replaces one by one.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use evalstand::internal::report::Running;
use evalstand::{Report, Run};
use evalstand_core::event::{RunInfo, RunKey, Streamed};
use evalstand_core::tally::Tally;
use evalstand_core::{Case, CaseResult, Status, compare, result_name};
use evalstand_history::browse::searchable;

/// A case's position in its eval, and which of its repeats.
pub type Place = (usize, u32);

/// A run, as a report and its index there.
pub type ReportedRun = (Arc<Report>, usize);

pub struct EvalRows {
    pub key: RunKey,
    pub info: RunInfo,
    pub file: PathBuf,
    pub rows: BTreeMap<Place, Row>,
    /// The figures of the latest pass that reached this eval.
    pub running: Running,
    tally: Tally,
    /// The titles of the custom columns.
    pub columns: Vec<String>,
    /// That pass's run, once it is complete.
    pub run: Option<ReportedRun>,
    /// The last complete pass before it.
    pub previous: Option<Previous>,
    /// The width of each column so far. It only grows, so that scrolling does not shake the table.
    pub widths: RefCell<HashMap<String, usize>>,
    /// The latest pass that reached this eval, and the latest that should have.
    reached: u32,
    wanted: u32,
}

pub struct Previous {
    pub pass: u32,
    pub run: ReportedRun,
    pub running: Running,
    tally: Tally,
    results: BTreeMap<Place, Arc<CaseResult>>,
}

pub struct Row {
    pub result: Arc<CaseResult>,
    /// `None` while its text is still arriving.
    pub status: Option<Status>,
    pub before: Option<Arc<CaseResult>>,
    pub mark: Option<Mark>,
    /// Whether the case failed when it last ended.
    had_failed: bool,
    pass: u32,
    /// What a search looks through.
    words: String,
}

/// How a result differs from that of the previous pass.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    Worse,
    Better,
    Changed,
    /// Its input or its expected value is another, so it is not compared.
    Edited,
    New,
}

impl EvalRows {
    pub fn new(info: RunInfo, file: PathBuf, pass: u32) -> Self {
        let (rows, running, tally, columns, run, previous, widths) = Default::default();
        Self {
            key: info.key(),
            info,
            file,
            rows,
            running,
            tally,
            columns,
            run,
            previous,
            widths,
            reached: pass,
            wanted: pass,
        }
    }

    pub fn outdate(&mut self, pass: u32) {
        self.wanted = pass;
    }

    /// Starts on the results of another pass.
    pub fn reopen(&mut self, info: RunInfo, file: PathBuf, pass: u32) {
        if self.reached == pass {
            return;
        }
        let (running, tally) = (std::mem::take(&mut self.running), std::mem::take(&mut self.tally));
        if let Some(run) = self.run.take() {
            let results = self.rows.iter().map(|(place, row)| (*place, row.result.clone())).collect();
            let previous = Previous { pass: self.reached, run, running, tally, results };
            // Freeing 100,000 results would hold up a key.
            let older = self.previous.replace(previous);
            std::thread::spawn(move || drop(older));
        }
        (self.info, self.file, self.reached, self.wanted) = (info, file, pass, pass);
        self.columns.clear();
    }

    pub fn stream(&mut self, Streamed { position, repeat, case_id, text }: &Streamed) {
        let old = self.rows.get(&(*position, *repeat)).filter(|row| row.result.case.id == *case_id);
        // A task that was given up on can go on streaming.
        if old.is_some_and(|row| row.pass == self.reached && row.status.is_some()) {
            return;
        }
        let case = Arc::new(Case { id: case_id.clone(), ..Case::default() });
        let result = CaseResult {
            position: *position,
            repeat: *repeat,
            case,
            output: text.as_str().into(),
            ..CaseResult::default()
        };
        let row =
            Row { had_failed: old.is_some_and(|row| row.had_failed), ..Row::new(result, None, self.reached) };
        self.rows.insert((*position, *repeat), row);
    }

    pub fn add_result(&mut self, result: CaseResult, history: &Path) {
        self.running.add(&result, history);
        self.tally.add(&result);
        for title in result.columns.keys() {
            if !self.columns.contains(title) {
                self.columns.push(title.clone());
            }
        }
        let (place, status) = ((result.position, result.repeat), result.status());
        let mut row = Row::new(result, Some(status), self.reached);
        // A case that is just as it was need not wait for the end of the pass to find its partner.
        let before = self.previous.as_ref().and_then(|previous| previous.results.get(&place));
        if let Some(before) = before.filter(|before| before.case == row.result.case) {
            row.set_against(Some(before), false);
        }
        self.rows.insert(place, row);
    }

    /// Takes in the end of a pass, with its run of this eval if it had one.
    pub fn end(&mut self, run: Option<ReportedRun>) {
        if let Some(run) = run.filter(|(report, index)| report.runs[*index].is_complete()) {
            self.rows.retain(|_, row| row.pass == self.reached);
            self.run = Some(run);
            self.pair_with_previous();
        }
        // Half a reply is no result.
        self.rows.values_mut().filter(|row| row.status.is_none()).for_each(|row| row.pass = 0);
    }

    fn pair_with_previous(&mut self) {
        let Some(previous) = &self.previous else { return };
        let partners = compare::partners(&previous.tally, &self.tally, self.info.partial);
        for (&(position, repeat), row) in &mut self.rows {
            let partner = partners.get(&position);
            let before = partner.and_then(|it| previous.results.get(&(it.position, repeat)));
            row.set_against(before, partner.is_some_and(|it| it.was_edited));
        }
    }

    /// Whether the files have changed since any of its results were made.
    pub fn is_stale(&self) -> bool {
        self.reached < self.wanted
    }

    /// Whether the files have changed since `row` was made.
    pub fn is_row_stale(&self, row: &Row) -> bool {
        row.pass < self.wanted
    }

    /// The number of the pass that its figures are from.
    pub fn pass(&self) -> u32 {
        self.reached
    }

    pub fn fresh_run(&self) -> Option<&Run> {
        self.run.as_ref().filter(|_| !self.is_stale()).map(|(report, index)| &report.runs[*index])
    }

    /// The places of the results that `pass` made worse, once it is complete.
    pub fn worse_in(&self, pass: u32) -> impl Iterator<Item = Place> {
        let rows = (self.reached == pass && self.fresh_run().is_some()).then_some(&self.rows);
        rows.into_iter().flatten().filter(|(_, row)| row.mark == Some(Mark::Worse)).map(|(place, _)| *place)
    }

    pub fn failed(&self) -> HashSet<String> {
        self.rows.values().filter(|row| row.had_failed).map(|row| row.result.case.id.clone()).collect()
    }

    pub fn name_of(&self, row: &Row) -> String {
        result_name(&row.result.case.id, row.result.repeat, self.info.repeat)
    }
}

impl Row {
    fn new(result: CaseResult, status: Option<Status>, pass: u32) -> Self {
        let words = searchable(&result);
        let had_failed = status.is_some_and(|status| status <= Status::Failed);
        Self { result: Arc::new(result), status, before: None, mark: None, had_failed, pass, words }
    }

    fn set_against(&mut self, before: Option<&Arc<CaseResult>>, was_edited: bool) {
        self.mark = match before {
            None => Some(Mark::New),
            Some(_) if was_edited => Some(Mark::Edited),
            Some(before) => Mark::between(before, &self.result),
        };
        self.before = before.filter(|_| !was_edited).cloned();
    }

    pub fn needs_attention(&self) -> bool {
        self.had_failed || self.mark == Some(Mark::Worse)
    }

    /// Whether it has `text`, which is simplified.
    pub fn has(&self, text: &str) -> bool {
        self.words.contains(text)
    }

    /// How the score called `name` moved since the previous pass.
    pub fn score_mark(&self, name: &str) -> Option<Mark> {
        Mark::of_score(self.before.as_ref()?, &self.result, name)
    }
}

impl Mark {
    /// The status decides, then the scores, of which any drop outweighs the gains.
    fn between(before: &CaseResult, after: &CaseResult) -> Option<Self> {
        let moved =
            |mark| after.scores.iter().any(|score| Self::of_score(before, after, &score.name) == Some(mark));
        let (old, new) = (before.status(), after.status());
        match old.min(new) <= Status::Failed && old != new {
            true if new > old => Some(Self::Better),
            true => Some(Self::Worse),
            false => [Self::Worse, Self::Better].into_iter().find(|mark| moved(*mark)).or_else(|| {
                let message = |result: &CaseResult| result.error.as_ref().map(|it| it.message.clone());
                (before.output != after.output || message(before) != message(after)).then_some(Self::Changed)
            }),
        }
    }

    fn of_score(before: &CaseResult, after: &CaseResult, name: &str) -> Option<Self> {
        let value = |result: &CaseResult| result.scores.iter().find(|score| score.name == name)?.value;
        match value(after)? - value(before)? {
            1e-9.. => Some(Self::Better),
            ..-1e-9 => Some(Self::Worse),
            _ => None,
        }
    }
}
