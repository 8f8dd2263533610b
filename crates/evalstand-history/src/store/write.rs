//! Writes runs and results.

use std::fs::{self, File};

use evalstand_core::{Case, CaseResult};
use rusqlite::{Connection, Statement, TransactionBehavior, params};
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::images::set_aside;
use super::packed::pack_spans;
use super::{Result, Run, Store};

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
    pub(crate) fn add<'a>(&self, results: impl Iterator<Item = (&'a Run, &'a CaseResult)>) -> Result<()> {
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
                    stored = add_results(&commit, [(&run, result)].into_iter());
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

fn add_results<'a>(
    commit: &Connection,
    results: impl Iterator<Item = (&'a Run, &'a CaseResult)>,
) -> rusqlite::Result<()> {
    let mut add_case =
        commit.prepare_cached("INSERT OR IGNORE INTO cases VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)")?;
    let mut find_case = commit.prepare_cached("SELECT key FROM cases WHERE id = ? AND digest = ?")?;
    let mut add_result =
        commit.prepare_cached("INSERT INTO results VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
    for (run, result) in results {
        let short = |json| set_aside(json, run, commit);
        let spans = || pack_spans(short(json(&result.traces)?)?, &result.traces);
        let (spans, output) =
            ((!result.traces.is_empty()).then(spans).transpose()?, short(json(&result.output)?)?);
        let case_key = case_key(&result.case, &mut add_case, &mut find_case, short)?;
        add_result.execute(params![
            run.key,
            result.position as i64,
            result.repeat,
            case_key.unwrap_or_else(|| commit.last_insert_rowid()),
            result.status() as u8,
            result.scores.iter().filter_map(|score| score.value).reduce(f64::min),
            result.latency_ms,
            json(&result.scores)?,
            result.error.as_ref().map(json).transpose()?,
            spans,
            output,
            Some(&result.printed).filter(|printed| !printed.is_empty()),
            (!result.columns.is_empty()).then(|| json(&result.columns)).transpose()?,
            result.converted,
        ])?;
    }
    Ok(())
}

/// The key of a case that was already stored, or `None` when it has just been added.
fn case_key(
    case: &Case,
    add: &mut Statement,
    find: &mut Statement,
    short: impl Fn(String) -> rusqlite::Result<String>,
) -> rusqlite::Result<Option<i64>> {
    let [input, expected, metadata] = [json(&case.input)?, json(&case.expected)?, json(&case.metadata)?];
    let scorers = (!case.scorers.is_empty()).then(|| json(&case.scorers)).transpose()?;
    let digest = [&input, &expected, &metadata]
        .into_iter()
        .chain(&scorers)
        .fold(0, |seed, text| xxh3_64_with_seed(text.as_bytes(), seed));
    let (digest, fingerprint) = (digest.cast_signed(), case.fingerprint().cast_signed());
    if add.execute(params![
        case.id,
        digest,
        fingerprint,
        case.category(),
        short(input)?,
        short(expected)?,
        metadata,
        scorers
    ])? == 1
    {
        return Ok(None);
    }
    find.query_row(params![case.id, digest], |row| row.get(0))
}

pub(crate) fn json(value: &impl Serialize) -> rusqlite::Result<String> {
    serde_json::to_string(value).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}
