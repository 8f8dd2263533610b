//! Writes runs and results.

use std::fs::{self, File};

use evalstand_core::CaseResult;
use rusqlite::{Connection, Statement, ToSql, TransactionBehavior, params};
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::images::set_aside;
use super::packed::pack_spans;
use super::{Result, Run, Store};

/// A result of a run and, if that has been made already, the JSON of its spans.
type NewResult<'a> = (&'a Run, &'a CaseResult, Option<&'a str>);

impl Store {
    /// Records that `run` began. Readers take it to be running for as long as the lock is held.
    pub(crate) fn begin(&self, run: &mut Run) -> Result<Option<File>> {
        let lock = self.lock(&run.id)?;
        run.key = self.with(|connection| {
            let mut insert =
                connection.prepare_cached("INSERT INTO runs (id, eval, record) VALUES (?, ?, ?)")?;
            insert.insert(params![run.id, run.info.eval, json(run)?])
        })?;
        Ok(lock)
    }

    /// Stores results in one commit.
    pub(crate) fn add(&self, results: &[NewResult]) -> Result<()> {
        self.with(|connection| {
            let commit = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            add_results(&commit, results)?;
            commit.commit()
        })
    }

    /// Stores a run from elsewhere, with the results that `feed` passes on, in one commit. It stores nothing if
    /// `feed` fails, or if the run is there already, which gives false.
    pub fn import<E>(
        &self,
        run: &Run,
        feed: impl FnOnce(&mut dyn FnMut(&CaseResult)) -> std::result::Result<(), E>,
    ) -> Result<std::result::Result<bool, E>> {
        self.with(|connection| {
            let commit = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let insert = "INSERT OR IGNORE INTO runs (id, eval, record) VALUES (?, ?, ?)";
            if commit.execute(insert, params![run.id, run.info.eval, json(run)?])? == 0 {
                return Ok(Ok(false));
            }
            let (run, mut stored) = (Run { key: commit.last_insert_rowid(), ..run.clone() }, Ok(()));
            let fed = feed(&mut |result| {
                if stored.is_ok() {
                    stored = add_results(&commit, &[(&run, result, None)]);
                }
            });
            stored?;
            if fed.is_ok() {
                commit.commit()?;
            }
            Ok(fed.map(|()| true))
        })
    }

    /// Records `run` as it stands.
    pub(crate) fn update(&self, run: &Run) -> Result<()> {
        self.with(|it| {
            it.execute("UPDATE runs SET record = ? WHERE key = ?", params![json(run)?, run.key]).map(drop)
        })
    }

    /// Records how `run` ended.
    pub(crate) fn end(&self, run: &Run, lock: Option<File>) -> Result<()> {
        self.update(run)?;
        drop(lock);
        // A lock file that stays behind is harmless: only a held lock counts.
        let _ = self.lock_path(&run.id).map(fs::remove_file);
        Ok(())
    }
}

/// A statement takes longer to start than to add a row, so it adds this many where it can.
const ROWS_AT_ONCE: usize = 32;

fn add_results(commit: &Connection, results: &[NewResult]) -> rusqlite::Result<()> {
    let (together, rest) = results.split_at(results.len() - results.len() % ROWS_AT_ONCE);
    add_in_groups(commit, together, ROWS_AT_ONCE)?;
    add_in_groups(commit, rest, 1)
}

fn add_in_groups(commit: &Connection, results: &[NewResult], size: usize) -> rusqlite::Result<()> {
    if results.is_empty() {
        return Ok(());
    }
    let insert =
        |start: &str, row: &str| commit.prepare_cached(&format!("{start} {}", vec![row; size].join(",")));
    let mut add_cases = insert("INSERT OR IGNORE INTO cases VALUES", "(NULL,?,?,?,?,?,?,?,?)")?;
    // A failure undoes the whole commit, so the statement need not keep a journal of its own.
    let mut add = insert("INSERT OR FAIL INTO results VALUES", "(?,?,?,?,?,?,?,?,?,?,?,?,?,?)")?;
    for group in results.chunks(size) {
        let case_keys = case_keys(commit, &mut add_cases, group)?;
        for (row, ((run, result, spans), case_key)) in group.iter().zip(case_keys).enumerate() {
            let short = |json| set_aside(json, run, commit);
            let spans = || spans.map_or_else(|| json(&result.traces), |json| Ok(json.into()));
            let spans = || pack_spans(short(spans()?)?, &result.traces);
            let values = params![
                run.key,
                result.position as i64,
                result.repeat,
                case_key,
                result.status() as u8,
                result.scores.iter().filter_map(|score| score.value).reduce(f64::min),
                result.latency_ms,
                json(&result.scores)?,
                result.error.as_ref().map(json).transpose()?,
                (!result.traces.is_empty()).then(spans).transpose()?,
                short(json(&result.output)?)?,
                Some(&result.printed).filter(|printed| !printed.is_empty()),
                (!result.columns.is_empty()).then(|| json(&result.columns)).transpose()?,
                result.converted,
            ];
            bind_row(&mut add, row, values)?;
        }
        add.raw_execute()?;
    }
    Ok(())
}

/// Adds those cases of `group` that are new, and gives the key of each.
fn case_keys(commit: &Connection, add: &mut Statement, group: &[NewResult]) -> rusqlite::Result<Vec<i64>> {
    let mut names = Vec::with_capacity(group.len());
    for (row, (run, CaseResult { case, .. }, _)) in group.iter().enumerate() {
        let [input, expected, metadata] = [json(&case.input)?, json(&case.expected)?, json(&case.metadata)?];
        let scorers = (!case.scorers.is_empty()).then(|| json(&case.scorers)).transpose()?;
        let digest = [&input, &expected, &metadata]
            .into_iter()
            .chain(&scorers)
            .fold(0, |seed, text| xxh3_64_with_seed(text.as_bytes(), seed));
        let (digest, fingerprint) = (digest.cast_signed(), case.fingerprint().cast_signed());
        let (input, expected) = (set_aside(input, run, commit)?, set_aside(expected, run, commit)?);
        let values =
            params![case.id, digest, fingerprint, case.category(), input, expected, metadata, scorers];
        bind_row(add, row, values)?;
        names.push((&case.id, digest));
    }
    if add.raw_execute()? == group.len() {
        // Each new row has the key after the highest.
        let last = commit.last_insert_rowid();
        return Ok(Vec::from_iter(last + 1 - group.len() as i64..=last));
    }
    let mut find = commit.prepare_cached("SELECT key FROM cases WHERE id = ? AND digest = ?")?;
    names.into_iter().map(|name| find.query_row(name, |row| row.get(0))).collect()
}

fn bind_row(statement: &mut Statement, row: usize, values: &[&dyn ToSql]) -> rusqlite::Result<()> {
    (row * values.len() + 1..).zip(values).try_for_each(|(at, value)| statement.raw_bind_parameter(at, value))
}

pub(crate) fn json(value: &impl Serialize) -> rusqlite::Result<String> {
    serde_json::to_string(value).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}
