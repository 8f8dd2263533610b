//! Reads runs and results.

use std::fs::{File, TryLockError};
use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;

use evalstand_core::summary::Summary;
use evalstand_core::tally::Tally;
use evalstand_core::value::{self, Value};
use evalstand_core::{Case, CaseResult};
use rusqlite::types::FromSqlError;
use rusqlite::{Connection, Row, params};
use serde::de::DeserializeOwned;

use super::images::put_back;
use super::packed::{unpack, unpacked_json};
use super::{Result, Run, RunStatus, Store, StoreError};

/// What a variant's name follows, wherever it stands for a run.
pub const VARIANT: &str = "variant:";

/// The further columns that [`read_whole`] reads.
pub(crate) const WHOLE: &str = "input, expected, metadata, output, printed, columns, converted, scorers";

/// Which results of a run to read.
#[derive(Clone, Copy, Debug)]
pub enum Which {
    /// All, in case order.
    All,
    /// Errors, then failures, then values with no verdict from the lowest up.
    Worst,
    /// Those with a trace, in case order.
    Traced,
    /// The repeats of the case at this position.
    Case(usize),
    /// The result at this position and repeat.
    One(usize, u32),
}

impl Store {
    /// The latest `limit` runs, newest first, of one eval or of all.
    pub fn runs(&self, eval: Option<&str>, limit: usize) -> Result<Vec<Run>> {
        self.matching(eval, limit, |_| true)
    }

    /// The latest run that `fits`, of one eval or of all.
    pub fn latest(&self, eval: Option<&str>, fits: impl Fn(&Run) -> bool) -> Result<Option<Run>> {
        Ok(self.matching(eval, 1, fits)?.pop())
    }

    /// The names of the evals that have runs.
    pub fn evals(&self) -> Result<Vec<String>> {
        self.with(|it| {
            it.prepare("SELECT DISTINCT eval FROM runs")?.query_map([], |row| row.get(0))?.collect()
        })
    }

    /// The run that `name` stands for: an id, a unique start of one, `last`, or `variant:NAME` for its last.
    pub fn find(&self, name: &str) -> Result<Run> {
        let missing = |message: String| StoreError::NoSuchRun(message);
        if name == "last" {
            let none = || missing("history has no runs yet; make one with `evalstand run`".into());
            return self.latest(None, |_| true)?.ok_or_else(none);
        }
        if let Some(variant) = name.strip_prefix(VARIANT) {
            let none = || missing(format!("no run is of a variant `{variant}`; see `evalstand history`"));
            return self.latest(None, |run| run.info.variant.as_deref() == Some(variant))?.ok_or_else(none);
        }
        let mut runs: Vec<Run> = self.with(|connection| {
            let query = "SELECT key, record FROM runs WHERE id >= ?1 AND id < ?1 || '~' AND ?1 != '' LIMIT 6";
            connection.prepare(query)?.query_map([name], read_run)?.collect()
        })?;
        if runs.len() > 1 {
            let ids = runs.iter().map(|run| run.id.as_str()).collect::<Vec<_>>().join(", ");
            return Err(missing(format!(
                "more than one run starts with `{name}` ({ids}); type more of the id"
            )));
        }
        let run = runs
            .pop()
            .ok_or_else(|| missing(format!("there is no run `{name}`; `evalstand history` lists them")))?;
        self.brought_up_to_date(run)
    }

    /// Passes results to `visit` one at a time, until it breaks.
    pub fn visit<B>(
        &self,
        run: &Run,
        which: Which,
        visit: impl FnMut(CaseResult) -> ControlFlow<B>,
    ) -> Result<Option<B>> {
        const IN_ORDER: &str = "ORDER BY position, repeat";
        let selection = match which {
            Which::All => IN_ORDER.into(),
            Which::Worst => "AND status < 3 ORDER BY status, lowest, position, repeat".into(),
            Which::Traced => format!("AND traces IS NOT NULL {IN_ORDER}"),
            Which::Case(position) => format!("AND position = {position} {IN_ORDER}"),
            Which::One(position, repeat) => format!("AND position = {position} AND repeat = {repeat}"),
        };
        self.select(run, WHOLE, &selection, read_whole, visit)
    }

    /// Passes results to `take` one at a time.
    pub fn each(&self, run: &Run, which: Which, mut take: impl FnMut(CaseResult)) -> Result<()> {
        let visit = |result| {
            take(result);
            ControlFlow::<()>::Continue(())
        };
        self.visit(run, which, visit).map(drop)
    }

    /// Passes every result to `write` in case order, until it fails.
    pub fn write_each(
        &self,
        run: &Run,
        mut write: impl FnMut(CaseResult) -> io::Result<()>,
    ) -> io::Result<()> {
        let visit = |result| write(result).map_or_else(ControlFlow::Break, ControlFlow::Continue);
        self.visit(run, Which::All, visit).map_err(io::Error::other)?.map_or(Ok(()), Err)
    }

    /// The first `limit` results.
    pub fn results(&self, run: &Run, which: Which, limit: usize) -> Result<Vec<CaseResult>> {
        let mut results = Vec::new();
        self.visit(run, which, |result| {
            results.push(result);
            if results.len() < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        results.truncate(limit);
        Ok(results)
    }

    /// The title of every custom column that any result has.
    pub fn column_titles(&self, run: &Run) -> Result<Vec<String>> {
        let query = "SELECT json_quote(title.key) FROM results, json_each(columns) AS title WHERE run = ?
                     GROUP BY title.key ORDER BY min(title.id)";
        self.records(query, [run.key])
    }

    /// A run's numbers, without reading its inputs, or any output that no metric needs.
    pub fn tally(&self, run: &Run) -> Result<Tally> {
        let mut tally = run.info.empty_tally();
        let labels = if tally.labels.is_some() { "expected, output" } else { "NULL, NULL" };
        let read = |row: &Row, _: &Connection| {
            let category: Option<String> = row.get(8)?;
            let mut case =
                Case { id: row.get(6)?, scorers: json(row, 9)?, metadata: json(row, 10)?, ..Case::default() };
            if let Some(name) = category {
                case.metadata.entry("category").or_insert(Value::String(name));
            }
            case.expected = json(row, 11)?;
            let spans = row.get_ref(5)?.as_str_or_null()?.map_or(Ok(Vec::new()), unpack);
            let traces = spans.map_err(FromSqlError::other)?;
            let result = CaseResult { output: json(row, 12)?, traces, ..read_scores(row, case)? };
            Ok((result, row.get::<_, i64>(7)?.cast_unsigned()))
        };
        self.select(
            run,
            // The fingerprints of a case's own scorers take in its metadata.
            &format!("fingerprint, category, scorers, iif(scorers IS NULL, NULL, metadata), {labels}"),
            "ORDER BY position, repeat",
            read,
            |(result, fingerprint)| {
                tally.add_fingerprinted(&result, || fingerprint);
                ControlFlow::<()>::Continue(())
            },
        )?;
        Ok(tally)
    }

    pub(crate) fn select<T, B>(
        &self,
        run: &Run,
        more_columns: &str,
        selection: &str,
        read: impl Fn(&Row, &Connection) -> rusqlite::Result<T>,
        mut visit: impl FnMut(T) -> ControlFlow<B>,
    ) -> Result<Option<B>> {
        self.with(|connection| {
            let mut query = connection.prepare(&format!(
                "SELECT position, repeat, latency_ms, scores, error, traces, id, {more_columns}
                 FROM results CROSS JOIN cases ON cases.key = case_key WHERE run = ? {selection}"
            ))?;
            let mut rows = query.query([run.key])?;
            while let Some(row) = rows.next()? {
                if let ControlFlow::Break(reason) = visit(read(row, connection)?) {
                    return Ok(Some(reason));
                }
            }
            Ok(None)
        })
    }

    fn matching(&self, eval: Option<&str>, limit: usize, fits: impl Fn(&Run) -> bool) -> Result<Vec<Run>> {
        let runs: Vec<Run> = self.with(|connection| {
            let filter = if eval.is_some() { "eval = ?1" } else { "?1 IS NULL" };
            let mut query = connection
                .prepare(&format!("SELECT key, record FROM runs WHERE {filter} ORDER BY key DESC"))?;
            let runs = query.query_map(params![eval], read_run)?;
            runs.filter(|run| run.as_ref().map_or(true, &fits)).take(limit).collect()
        })?;
        runs.into_iter().map(|run| self.brought_up_to_date(run)).collect()
    }

    fn brought_up_to_date(&self, run: Run) -> Result<Run> {
        self.brought_up_to_date_by(run, |run| Ok(Summary::of(&self.tally(run)?, &run.info.scorer_names)))
    }

    /// A run that never ended has no stored figures, and is running only if a process holds its lock.
    pub(crate) fn brought_up_to_date_by(
        &self,
        mut run: Run,
        summary: impl FnOnce(&Run) -> Result<Summary>,
    ) -> Result<Run> {
        if run.status == RunStatus::Running {
            let lock = self.lock_path(&run.id).and_then(|path| File::open(path).ok());
            if !lock.is_some_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock))) {
                // It may have ended since it was read.
                run = self.with(|it| {
                    it.query_row("SELECT key, record FROM runs WHERE key = ?", [run.key], read_run)
                })?;
                if run.status != RunStatus::Running {
                    return Ok(run);
                }
                run.status = RunStatus::Incomplete;
            }
            run.set_summary(summary(&run)?);
            if run.status == RunStatus::Incomplete {
                self.add_held_usage(&mut run)?;
            }
        }
        Ok(run)
    }
}

pub(crate) fn read_run(row: &Row) -> rusqlite::Result<Run> {
    let run: Option<Run> = json(row, 1)?;
    Ok(Run { key: row.get(0)?, ..run.ok_or(FromSqlError::InvalidType)? })
}

fn read_scores(row: &Row, case: Case) -> rusqlite::Result<CaseResult> {
    Ok(CaseResult {
        position: row.get::<_, i64>(0)? as usize,
        repeat: row.get(1)?,
        latency_ms: row.get(2)?,
        scores: json(row, 3)?,
        error: json(row, 4)?,
        case: Arc::new(case),
        ..CaseResult::default()
    })
}

pub(crate) fn read_whole(row: &Row, connection: &Connection) -> rusqlite::Result<CaseResult> {
    let value = |column| with_images::<Value>(row.get_ref(column)?.as_str()?, connection);
    let spans = |stored| with_images(&unpacked_json(stored).map_err(FromSqlError::other)?, connection);
    let case = Case {
        id: row.get(6)?,
        input: value(7)?,
        expected: value(8)?,
        metadata: json(row, 9)?,
        scorers: json(row, 14)?,
    };
    Ok(CaseResult {
        output: value(10)?,
        traces: row.get_ref(5)?.as_str_or_null()?.map_or(Ok(Vec::new()), spans)?,
        printed: row.get::<_, Option<String>>(11)?.unwrap_or_default(),
        columns: json(row, 12)?,
        converted: row.get(13)?,
        ..read_scores(row, case)?
    })
}

fn with_images<T: DeserializeOwned>(json: &str, connection: &Connection) -> rusqlite::Result<T> {
    Ok(value::from_own_json(&put_back(json, connection)?).map_err(FromSqlError::other)?)
}

/// A JSON column, in which SQL's NULL stands for an empty value.
pub(super) fn json<T: DeserializeOwned + Default>(row: &Row, column: usize) -> rusqlite::Result<T> {
    let Some(text) = row.get_ref(column)?.as_str_or_null()? else { return Ok(T::default()) };
    Ok(value::from_own_json(text).map_err(FromSqlError::other)?)
}
