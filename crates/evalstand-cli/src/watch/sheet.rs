//! [`Sheet`]: the rows of one eval, which each pass replaces one by one.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use evalstand::internal::report::Running;
use evalstand::{Report, Run};
use evalstand_core::event::{RunInfo, RunKey, Streamed};
use evalstand_core::{Case, CaseResult, Status, result_name, value};

/// A case's position in its eval, and which of its repeats.
pub type Place = (usize, u32);

/// A run, as a report and its index there.
pub type Recorded = (Arc<Report>, usize);

pub struct Sheet {
    pub key: RunKey,
    pub info: RunInfo,
    pub file: PathBuf,
    pub rows: BTreeMap<Place, Row>,
    /// The figures of the latest pass that reached this eval.
    pub running: Running,
    /// The titles of the custom columns.
    pub columns: Vec<String>,
    /// That pass's run, once it is complete.
    pub run: Option<Recorded>,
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
    pub run: Recorded,
    pub running: Running,
    /// In the order of their places.
    results: Vec<Arc<CaseResult>>,
    /// Their indexes, which are needed only once a case has moved.
    by_id: OnceCell<HashMap<(Identity, u32), usize>>,
}

/// What a case is known by from one pass to the next. An inserted row changes the numbers below it.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Id(String),
    Input(u64),
}

impl Identity {
    fn of(case: &Case) -> Self {
        if !Case::is_numbered(&case.id) {
            return Self::Id(case.id.clone());
        }
        let parts = case.metadata.values().chain([&case.input]);
        Self::Input(parts.fold(0, |seed, part| value::fingerprint(part, seed)))
    }
}

impl Previous {
    fn result_like(&self, later: &CaseResult) -> Option<Arc<CaseResult>> {
        let name = |result: &CaseResult| (Identity::of(&result.case), result.repeat);
        let index_all = || self.results.iter().map(|result| name(result)).zip(0..).collect();
        let place = (later.position, later.repeat);
        let index = self.results.binary_search_by_key(&place, |result| (result.position, result.repeat)).ok();
        let index = index.filter(|index| name(&self.results[*index]) == name(later));
        let index = index.or_else(|| self.by_id.get_or_init(index_all).get(&name(later)).copied())?;
        Some(self.results[index].clone())
    }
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
    /// What a search looks through, in lower case.
    words: String,
}

/// How a result differs from that of the previous pass.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    Worse,
    Better,
    Changed,
    New,
}

impl Sheet {
    pub fn new(info: RunInfo, file: PathBuf, pass: u32) -> Self {
        let (rows, running, columns, run, previous, widths) = Default::default();
        Self {
            key: info.key(),
            info,
            file,
            rows,
            running,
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
        let running = std::mem::take(&mut self.running);
        if let Some(run) = self.run.take() {
            let results = self.rows.values().map(|row| row.result.clone()).collect();
            let previous = Previous { pass: self.reached, run, running, results, by_id: OnceCell::new() };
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

    pub fn land(&mut self, result: CaseResult, history: &Path) {
        self.running.add(&result, history);
        for title in result.columns.keys() {
            if !self.columns.contains(title) {
                self.columns.push(title.clone());
            }
        }
        let (place, status) = ((result.position, result.repeat), result.status());
        let mut row = Row::new(result, Some(status), self.reached);
        if let Some(previous) = &self.previous {
            row.before = previous.result_like(&row.result);
            row.mark =
                row.before.as_ref().map_or(Some(Mark::New), |before| Mark::between(before, &row.result));
        }
        self.rows.insert(place, row);
    }

    /// Takes in the end of a pass, with its run of this eval if it had one.
    pub fn end(&mut self, run: Option<Recorded>) {
        if let Some(run) = run.filter(|(report, index)| report.runs[*index].is_complete()) {
            self.rows.retain(|_, row| row.pass == self.reached);
            self.run = Some(run);
        }
        // Half a reply is no result.
        self.rows.values_mut().filter(|row| row.status.is_none()).for_each(|row| row.pass = 0);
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
        let case = &result.case;
        let values = [&case.input, &case.expected, &result.output].into_iter().chain(case.metadata.values());
        let errors = result.error.iter().map(|error| error.message.as_str().into());
        let texts = values
            .chain(result.columns.values())
            .filter(|it| !it.is_null())
            .map(value::display)
            .chain(errors);
        let words = texts.fold(case.id.clone(), |words, text| words + "\n" + &text).to_lowercase();
        let had_failed = status.is_some_and(|status| status <= Status::Failed);
        Self { result: Arc::new(result), status, before: None, mark: None, had_failed, pass, words }
    }

    pub fn needs_attention(&self) -> bool {
        self.had_failed || self.mark == Some(Mark::Worse)
    }

    /// Whether it has the lower-case `text`.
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
