//! [`StaleReplies`]: the old part of a cache file.

use std::path::Path;

use rusqlite::params;

use super::Cache;

const STALE: &str = "FROM replies_v1 WHERE created_at <= ?1 AND rowid NOT IN
                     (SELECT rowid FROM replies_v1 ORDER BY created_at DESC, rowid DESC LIMIT ?2)";

/// The cached replies that are older than some moment, and not among the newest few.
pub struct StaleReplies {
    /// `None` where there is no cache file.
    cache: Option<Cache>,
    before: i64,
    keep: u32,
}

impl StaleReplies {
    /// Those in `path` from `before` a Unix time, other than the newest `keep`.
    pub fn new(path: &Path, before: i64, keep: u32) -> Self {
        Self { cache: path.exists().then(|| Cache::new(Some(path.into()), true)), before, keep }
    }

    /// How many there are.
    pub fn count(&self) -> Result<usize, String> {
        let Some(cache) = &self.cache else { return Ok(0) };
        let (query, limits) = (format!("SELECT count(*) {STALE}"), params![self.before, self.keep]);
        cache.with_connection(|it| it.query_row(&query, limits, |row| Ok(row.get::<_, i64>(0)? as usize)))
    }

    /// Removes them, and says how many there were.
    pub fn remove(&self) -> Result<usize, String> {
        let Some(cache) = &self.cache else { return Ok(0) };
        cache.with_connection(|connection| {
            let removed = connection.execute(&format!("DELETE {STALE}"), params![self.before, self.keep])?;
            // If the file cannot shrink now, later replies use the room.
            let _ = connection.execute_batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)");
            Ok(removed)
        })
    }
}
