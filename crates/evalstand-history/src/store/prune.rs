//! Removes runs from history.

use std::collections::HashMap;
use std::fs;

use jiff::Timestamp;
use rusqlite::{TransactionBehavior, params};

use super::write::json;
use super::{Result, Run, RunStatus, Store};

impl Store {
    /// The runs that began `before` then and are not among the newest `keep` of their eval and variant.
    /// A run that is running is never one of them.
    pub fn prunable(&self, before: Timestamp, keep: usize) -> Result<Vec<Run>> {
        let (mut runs, mut seen) = (self.runs(None, usize::MAX)?, HashMap::new());
        runs.retain(|run| {
            let newer = *seen.entry(run.info.key()).and_modify(|count| *count += 1).or_insert(0);
            newer >= keep && run.started_at < before && run.status != RunStatus::Running
        });
        Ok(runs)
    }

    /// Removes `runs`, each in one commit, and gives the space back. Returns how many it removed.
    pub fn prune(&self, runs: &[Run]) -> Result<usize> {
        let mut removed = 0;
        for run in runs {
            // It may have been resumed, or pruned by another, while the user made up their mind.
            if self.find(&run.id).is_ok_and(|now| now.status != RunStatus::Running) {
                self.remove(run)?;
                removed += 1;
            }
        }
        self.with(|it| it.execute("DELETE FROM cases WHERE key NOT IN (SELECT case_key FROM results)", []))?;
        self.with(|it| it.execute("DELETE FROM images WHERE hash NOT IN (SELECT hash FROM image_uses)", []))?;
        let unused = "DELETE FROM files WHERE command NOT IN (SELECT value FROM origins, json_each(record, '$.commands'))";
        // Rewriting the file keeps writers waiting and needs free space. Without it, later runs use the room.
        if self.runs(None, usize::MAX)?.iter().all(|run| run.status != RunStatus::Running) {
            self.with(|it| it.execute(unused, []))?;
            let _ = self.with(|it| it.execute_batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)"));
        }
        Ok(removed)
    }

    fn remove(&self, run: &Run) -> Result<()> {
        let invocation = self.invocation_of(run)?;
        self.drop_replies(run)?;
        self.with(|connection| {
            let commit = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            for table in ["results", "held", "origins", "image_uses"] {
                commit.execute(&format!("DELETE FROM {table} WHERE run = ?"), [run.key])?;
            }
            commit.execute("DELETE FROM runs WHERE key = ?", [run.key])?;
            // Its invocation must know, or `--resume` would take it for a run that never began.
            if let Some(mut invocation) = invocation {
                invocation.pruned.extend(invocation.runs.extract_if(.., |it| run.is_of(it)));
                commit.execute(
                    "UPDATE launches SET record = ? WHERE id = ?",
                    params![json(&invocation)?, invocation.id],
                )?;
                let unused = "DELETE FROM launches WHERE id = ?1 AND ?1 NOT IN (SELECT launch FROM origins)";
                commit.execute(unused, [&invocation.id])?;
            }
            commit.commit()
        })?;
        let _ = self.lock_path(&run.id).map(fs::remove_file);
        Ok(())
    }
}
