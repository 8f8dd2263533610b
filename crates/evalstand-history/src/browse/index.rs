//! [`RunIndex`]: what the results of one run are filtered, searched and sorted by.

use std::ops::ControlFlow;
use std::sync::{Arc, OnceLock};

use evalstand_core::metrics::Guess;
use evalstand_core::summary::Summary;
use evalstand_core::tally::Tally;
use evalstand_core::{CaseResult, Status};
use indexmap::IndexSet;
use rusqlite::{Connection, Row};

use super::search::searchable;
use crate::labels::Tickets;
use crate::store::{Result, Run, RunStatus, Store, WHOLE, read_whole};

/// About what a result takes here and in the tally, without its text.
const BYTES_PER_RESULT: usize = 400;

/// What the results of one run are filtered, searched and sorted by.
#[derive(Clone, Default)]
pub struct RunIndex {
    /// In the order they were stored.
    pub(super) entries: Vec<Entry>,
    pub(super) tally: Tally,
    pub(super) categories: IndexSet<String>,
    pub(super) difficulties: IndexSet<String>,
    /// The [`searchable`] text of the first entries.
    pub(super) texts: Vec<Box<str>>,
    pub tickets: Tickets,
    last_row: i64,
    text_bytes: usize,
    text_budget: usize,
    /// The stored figures and duration of the ended run that this was last found to hold in full.
    ended: Option<(Option<u64>, Summary)>,
    summary: OnceLock<Summary>,
}

#[derive(Clone)]
pub(super) struct Entry {
    pub position: usize,
    pub repeat: u32,
    pub status: Status,
    pub category: Option<usize>,
    pub difficulty: Option<usize>,
    pub guess: Option<Guess>,
    pub latency_ms: Option<f64>,
    pub cost_usd: Option<f64>,
    /// In the order of the tally's scorers. It may be shorter.
    pub values: Box<[Option<f64>]>,
}

impl Entry {
    pub fn value(&self, column: usize) -> Option<f64> {
        *self.values.get(column)?
    }
}

impl RunIndex {
    pub(super) fn new(text_budget: usize) -> Self {
        Self { text_budget, ..Self::default() }
    }

    /// The index of `run`, for one use. It keeps no text, so a search reads the file.
    pub fn of(store: &Store, run: &Run) -> Result<Self> {
        let mut index = Self::new(0);
        index.read_up_to(i64::MAX, store, run)?;
        Ok(index)
    }

    /// Leaves only the results at these positions and repeats to be found.
    pub fn narrow_to(&mut self, is_kept: impl Fn((usize, u32)) -> bool) {
        self.texts.clear();
        self.entries.retain(|entry| is_kept((entry.position, entry.repeat)));
    }

    /// The run's numbers.
    pub fn tally(&self) -> &Tally {
        &self.tally
    }

    /// The values of `difficulty` in the cases' metadata, in order of first appearance.
    pub fn difficulties(&self) -> Vec<&String> {
        self.difficulties.iter().collect()
    }

    pub(super) fn summary(&self, run: &Run) -> &Summary {
        self.summary.get_or_init(|| Summary::of(&self.tally, &run.info.scorer_names))
    }

    pub(super) fn size(&self) -> usize {
        self.text_bytes + self.entries.len() * BYTES_PER_RESULT
    }

    /// Reads the rows that are new, or all of them again if some were removed or replaced.
    pub(super) fn refresh(this: &mut Arc<Self>, store: &Store, run: &Run) -> Result<()> {
        let ended = run.duration_ms.filter(|_| run.status != RunStatus::Running);
        let is_same =
            |(duration, summary): &(Option<u64>, Summary)| *duration == ended && *summary == run.summary;
        if this.ended.as_ref().is_some_and(is_same) {
            return Ok(());
        }
        let (count, last): (i64, i64) = store.with(|connection| {
            let query = "SELECT count(*), coalesce(max(rowid), 0) FROM results WHERE run = ?";
            connection.query_row(query, [run.key], |row| row.try_into())
        })?;
        let holds_all = |it: &Self| it.entries.len() as i64 == count && it.last_row == last;
        // A run that had ended and changed since was resumed, which may put new results in the rows of old ones.
        let was_resumed = this.ended.is_some();
        if !was_resumed && last > this.last_row {
            Arc::make_mut(this).read_up_to(last, store, run)?;
        }
        let has_other_counts =
            ended.is_some() && this.summary(run).overall.counts != run.summary.overall.counts;
        let may_be_renamed = ended.is_some() && this.tally.has_namesakes;
        if was_resumed || !holds_all(this) || has_other_counts || may_be_renamed {
            *this = Arc::new(Self::new(this.text_budget));
            Arc::make_mut(this).read_up_to(last, store, run)?;
        }
        if ended.is_some() {
            Arc::make_mut(this).ended = Some((ended, run.summary.clone()));
        }
        Ok(())
    }

    fn read_up_to(&mut self, last: i64, store: &Store, run: &Run) -> Result<()> {
        self.summary.take();
        if self.tally.cases.is_empty() {
            self.tally = run.info.empty_tally();
        }
        store.visit_rows(run, self.last_row, last, |row, fingerprint, result| {
            self.add(row, fingerprint, &result)
        })
    }

    fn add(&mut self, row: i64, fingerprint: u64, result: &CaseResult) {
        self.last_row = row;
        self.tally.add_fingerprinted(result, || fingerprint);
        self.tickets.add(result);
        if self.text_bytes < self.text_budget {
            let text = searchable(result);
            self.text_bytes += text.len();
            self.texts.push(text.into());
        }
        let value_of = |name: &str| result.scores.iter().find(|score| score.name == name)?.value;
        self.entries.push(Entry {
            position: result.position,
            repeat: result.repeat,
            status: result.status(),
            category: result.case.category().map(|name| number_of(&name, &mut self.categories)),
            difficulty: result.case.difficulty().map(|name| number_of(&name, &mut self.difficulties)),
            guess: self.tally.labels.as_ref().and_then(|_| Guess::of(result)),
            latency_ms: result.latency_ms,
            cost_usd: evalstand_core::Usage::of(&result.traces).whole_cost_usd(),
            values: self.tally.scorers.iter().map(|column| value_of(&column.name)).collect(),
        });
    }
}

impl Store {
    /// Visits the results in the rows after `first` and up to `last`, with each case's fingerprint.
    fn visit_rows(
        &self,
        run: &Run,
        first: i64,
        last: i64,
        mut visit: impl FnMut(i64, u64, CaseResult),
    ) -> Result<()> {
        let columns = format!("{WHOLE}, results.rowid AS row, fingerprint");
        // The subquery finds the rows in the index and orders them, so that no whole row is sorted.
        let selection = format!(
            "AND results.rowid IN (SELECT rowid FROM results WHERE run = {} AND +rowid > {first} AND +rowid <= {last})
             ORDER BY results.rowid",
            run.key
        );
        let read = |row: &Row, connection: &Connection| {
            let last = row.as_ref().column_count() - 1;
            Ok((row.get(last - 1)?, row.get::<_, i64>(last)?, read_whole(row, connection)?))
        };
        self.select(run, &columns, &selection, read, |(row, fingerprint, result)| {
            visit(row, fingerprint.cast_unsigned(), result);
            ControlFlow::<()>::Continue(())
        })?;
        Ok(())
    }
}

fn number_of(name: &str, names: &mut IndexSet<String>) -> usize {
    names.get_index_of(name).unwrap_or_else(|| names.insert_full(name.into()).0)
}
