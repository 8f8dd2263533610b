//! What history keeps so that a run can be resumed: invocations, fingerprints, and outputs that await their scores.

use std::fs::File;
use std::path::Path;

use evalstand_core::origin::{Invocation, PlannedRun, Resumed, RunFingerprint};
use evalstand_core::{CaseResult, Failure, Status};
use evalstand_project::{FilesUsed, replies_folder};
use rusqlite::types::FromSqlError;
use rusqlite::{Connection, Params, Row, TransactionBehavior, params};
use serde::de::DeserializeOwned;

use super::packed::{pack, unpack};
use super::write::json;
use super::{Result, Run, RunStatus, Store, StoreError, Which};

const HOLD: &str = "REPLACE INTO held VALUES (?, ?, ?, ?)";
/// What has an error counts only for what it cost.
const DISCARD_OUTPUTS: &str =
    "UPDATE held SET record = json_set(record, '$.error', json_object('message', 'replaced')) WHERE run = ?";
const SET_FINGERPRINT: &str = "REPLACE INTO origins VALUES (?, ?, ?)";

#[doc(hidden)]
impl Run {
    /// Whether it has the eval and the variant of `planned`.
    pub fn is_of(&self, planned: &PlannedRun) -> bool {
        self.info.eval == planned.eval && self.info.variant == planned.variant
    }

    /// Whether `--resume` would add nothing to it.
    pub fn is_finished(&self) -> bool {
        self.is_complete() && self.summary.overall.counts.errors == 0
    }
}

impl Store {
    /// Every invocation, the newest first.
    pub fn invocations(&self) -> Result<Vec<Invocation>> {
        self.records("SELECT record FROM launches ORDER BY key DESC", [])
    }

    /// The invocation that made `run`, if one did.
    pub fn invocation_of(&self, run: &Run) -> Result<Option<Invocation>> {
        let query = "SELECT record FROM launches WHERE id = (SELECT launch FROM origins WHERE run = ?)";
        Ok(self.records(query, [run.key])?.pop())
    }

    /// The runs of `invocation` that began.
    pub fn runs_of(&self, invocation: &Invocation) -> Result<Vec<Run>> {
        let query = "SELECT json_quote(id) FROM origins JOIN runs ON key = run WHERE launch = ?";
        self.records::<String>(query, [&invocation.id])?.iter().map(|id| self.find(id)).collect()
    }

    /// What `run` was made from. Only runs of `evalstand run` have this.
    pub fn fingerprint(&self, run: &Run) -> Result<Option<RunFingerprint>> {
        Ok(self.records("SELECT record FROM origins WHERE run = ?", [run.key])?.pop())
    }

    /// Stores which files `command` has used, in order.
    pub(crate) fn add_files(&self, command: &str, files: &[(String, Option<u64>)]) -> Result<()> {
        self.with(|connection| {
            let commit = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            for (path, hash) in files {
                let row = params![command, path, hash.map(u64::cast_signed)];
                commit.prepare_cached("REPLACE INTO files VALUES (?, ?, ?)")?.execute(row)?;
            }
            commit.commit()
        })
    }

    /// Why the results of the stored `run` cannot stand beside those of a run made from `now`, if they cannot.
    pub fn change_since(&self, run: &Run, now: &RunFingerprint, root: &Path) -> Result<Option<String>> {
        let (then, mut used) = (self.fingerprint(run)?.unwrap_or_default(), FilesUsed::default());
        for command in &then.commands {
            let query = "SELECT json_array(path, hash) FROM files WHERE command = ?";
            for (path, hash) in self.records::<(String, Option<i64>)>(query, [command])? {
                used.add(&path, hash.map(i64::cast_unsigned));
            }
        }
        let changed = || used.changed(root).or_else(|| used.first_named(root, &now.changed_variables(&then)));
        Ok(now.change_since(&then).or_else(|| changed().map(|what| format!("{what} has changed"))))
    }

    /// Deletes the model replies that were kept in case `run` is resumed.
    pub fn drop_replies(&self, run: &Run) -> Result<()> {
        if let Some((db, fingerprint)) = self.path.as_ref().zip(self.fingerprint(run)?) {
            let _ = std::fs::remove_dir_all(replies_folder(db, &fingerprint.invocation, run.info.key()));
        }
        Ok(())
    }

    /// What is paid for in `run` but has no result: outputs without scores, and errors to be tried again.
    pub fn held(&self, run: &Run) -> Result<Vec<CaseResult>> {
        let query =
            "SELECT record, record ->> '$.error.message' FROM held WHERE run = ? AND NOT EXISTS (SELECT 1
                     FROM results WHERE (run, position, repeat) = (held.run, held.position, held.repeat))";
        let read = |row: &Row| {
            let result: CaseResult = unpack(row.get_ref(0)?.as_str()?).map_err(FromSqlError::other)?;
            // The error of a discarded output stands beside a packed record.
            let error = result.error.or(row.get::<_, Option<String>>(1)?.map(Failure::new));
            Ok(CaseResult { error, ..result })
        };
        self.with(|connection| connection.prepare_cached(query)?.query_map([run.key], read)?.collect())
    }

    /// Adds what the held outputs cost to the summary of a run that lacks results.
    pub(crate) fn add_held_usage(&self, run: &mut Run) -> Result<()> {
        let held = self.held(run)?;
        held.iter().flat_map(|result| &result.traces).for_each(|trace| run.summary.usage.add(trace));
        Ok(())
    }

    /// Stores `invocation`. One that is being resumed only gains the runs that it had not planned.
    pub(crate) fn add_invocation(&self, invocation: &Invocation) -> Result<()> {
        let stored = self.records("SELECT record FROM launches WHERE id = ?", [&invocation.id])?.pop();
        let mut whole: Invocation = stored.unwrap_or_else(|| invocation.clone());
        let added: Vec<_> = invocation.runs.iter().filter(|run| !whole.runs.contains(run)).cloned().collect();
        whole.runs.extend(added);
        let insert = "INSERT INTO launches VALUES (NULL, ?1, ?2) ON CONFLICT (id) DO UPDATE SET record = ?2";
        self.with(|it| it.execute(insert, params![whole.id, json(&whole)?]).map(drop))
    }

    pub(crate) fn set_fingerprint(&self, run: &Run, fingerprint: &RunFingerprint) -> Result<()> {
        self.with(|it| {
            it.execute(SET_FINGERPRINT, params![run.key, fingerprint.invocation, json(fingerprint)?])
                .map(drop)
        })
    }

    /// Holds the outputs in `unscored`, then lets go of those whose results are stored.
    pub(crate) fn hold(
        &self,
        unscored: &[(&Run, &CaseResult)],
        scored: &[(&Run, &CaseResult)],
    ) -> Result<()> {
        self.with(|connection| {
            let commit = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            unscored.iter().try_for_each(|(run, result)| hold(&commit, run, result))?;
            scored.iter().try_for_each(|(run, result)| remove(&commit, "held", run, result))?;
            commit.commit()
        })
    }

    /// Makes a stored run a running one again. The results that are to be replaced become held ones, in
    /// one commit with the run's new `fingerprint`, so that results of old and new code are never mixed.
    pub(crate) fn reopen(
        &self,
        resumed: &Resumed,
        fingerprint: &RunFingerprint,
    ) -> Result<(Run, Option<File>)> {
        let taken = || StoreError::Taken(resumed.id.clone());
        let mut run = self.find(&resumed.id)?;
        if run.status == RunStatus::Running {
            return Err(taken());
        }
        let lock = self.lock(&run.id)?;
        let (mut replaced, mut kept) = (Vec::new(), 0);
        self.each(&run, Which::All, |result| {
            match resumed.kept.is_none() || result.status() == Status::Error {
                true => replaced.push(result),
                false => kept += 1,
            }
        })?;
        if kept != resumed.kept.unwrap_or(0) {
            return Err(taken());
        }
        let earlier_ms = run.duration_ms.take();
        (run.status, run.verdict) = (RunStatus::Running, None);
        self.with(|connection| {
            let commit = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            for result in &replaced {
                hold(&commit, &run, result)?;
                remove(&commit, "results", &run, result)?;
            }
            if resumed.kept.is_none() {
                commit.execute(DISCARD_OUTPUTS, [run.key])?;
            }
            commit.execute(SET_FINGERPRINT, params![run.key, fingerprint.invocation, json(fingerprint)?])?;
            commit.execute("UPDATE runs SET record = ? WHERE key = ?", params![json(&run)?, run.key])?;
            commit.commit()
        })?;
        Ok((Run { duration_ms: earlier_ms, ..run }, lock))
    }

    /// The JSON in the one column of `query`.
    pub(crate) fn records<T: DeserializeOwned>(&self, query: &str, values: impl Params) -> Result<Vec<T>> {
        let read = |row: &Row| {
            Ok(evalstand_core::value::from_own_json(row.get_ref(0)?.as_str()?)
                .map_err(FromSqlError::other)?)
        };
        self.with(|connection| connection.prepare_cached(query)?.query_map(values, read)?.collect())
    }
}

fn hold(commit: &Connection, run: &Run, result: &CaseResult) -> rusqlite::Result<()> {
    let row = params![run.key, result.position as i64, result.repeat, pack(result)?];
    commit.prepare_cached(HOLD)?.execute(row).map(drop)
}

fn remove(commit: &Connection, table: &str, run: &Run, result: &CaseResult) -> rusqlite::Result<()> {
    let delete = format!("DELETE FROM {table} WHERE run = ? AND position = ? AND repeat = ?");
    commit.prepare_cached(&delete)?.execute(params![run.key, result.position as i64, result.repeat]).map(drop)
}
