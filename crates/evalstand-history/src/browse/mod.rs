//! [`Browser`]: history for a reader that asks again and again, such as a web page.
//!
//! Every index in the file would slow each stored result, so filtering, searching and sorting use a
//! [`RunIndex`] in memory, which reads only the rows that are new.

mod histogram;
mod index;
mod query;
mod search;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64;

pub use self::histogram::{Bin, Histogram};
pub use self::index::RunIndex;
pub use self::query::{Found, Order, Query};
pub use self::search::{searchable, simplified};
use crate::store::{Result, Run, RunStatus, Store, read_run};

/// Past this many bytes, the indexes that were used longest ago are dropped.
const MEMORY: usize = 512 << 20;
/// The text of one run that is kept for searching. The rest is searched in the file.
const TEXT_PER_RUN: usize = 192 << 20;

type Slot = Arc<Mutex<Arc<RunIndex>>>;

/// What has been read of a history. Each answer is checked against the file first.
#[derive(Default)]
pub struct Browser {
    /// By row and the hash of its record.
    runs: Mutex<HashMap<(i64, u64), Arc<Run>>>,
    /// Each with its run's id and its size, the one used last at the end.
    indexes: Mutex<Vec<(String, usize, Slot)>>,
}

impl Browser {
    /// Every run, newest first. One that never ended needs [`Browser::current`] before it is shown.
    pub fn records(&self, store: &Store) -> Result<Vec<Arc<Run>>> {
        let mut known = self.runs.lock();
        let runs: Vec<((i64, u64), Arc<Run>)> = store.with(|connection| {
            let mut query = connection.prepare("SELECT key, record FROM runs ORDER BY key DESC")?;
            let runs = query.query_map([], |row| {
                let key = (row.get(0)?, xxh3_64(row.get_ref(1)?.as_bytes()?));
                Ok((key, known.get(&key).cloned().map_or_else(|| read_run(row).map(Arc::new), Ok)?))
            })?;
            runs.collect()
        })?;
        *known = runs.iter().cloned().collect();
        Ok(runs.into_iter().map(|(_, run)| run).collect())
    }

    /// `record` with the status and the figures that it has now.
    pub fn current(&self, store: &Store, record: &Arc<Run>) -> Result<Arc<Run>> {
        if record.status != RunStatus::Running {
            return Ok(record.clone());
        }
        let summary = || Ok(self.index(store, record)?.summary(record).clone());
        store.brought_up_to_date_by(Run::clone(record), |_| summary()).map(Arc::new)
    }

    /// The run that `name` stands for, as [`Store::find`] reads it.
    pub fn find(&self, store: &Store, name: &str) -> Result<Arc<Run>> {
        let records = self.records(store)?;
        let known = if name == "last" { records.first() } else { records.iter().find(|run| run.id == name) };
        known.map_or_else(|| store.find(name).map(Arc::new), |record| self.current(store, record))
    }

    /// The index of `run`, with every result that is stored by now.
    pub fn index(&self, store: &Store, run: &Run) -> Result<Arc<RunIndex>> {
        let slot = {
            let mut indexes = self.indexes.lock();
            let used = indexes.iter().position(|(id, ..)| *id == run.id).map(|at| indexes.remove(at));
            let entry = used.unwrap_or_else(|| {
                (run.id.clone(), 0, Arc::new(Mutex::new(Arc::new(RunIndex::new(TEXT_PER_RUN)))))
            });
            indexes.push(entry.clone());
            entry.2
        };
        let index = {
            let mut index = slot.lock();
            RunIndex::refresh(&mut index, store, run)?;
            index.clone()
        };
        let mut indexes = self.indexes.lock();
        indexes.iter_mut().filter(|(id, ..)| *id == run.id).for_each(|(_, size, _)| *size = index.size());
        while indexes.len() > 2 && indexes.iter().map(|(_, size, _)| size).sum::<usize>() > MEMORY {
            indexes.remove(0);
        }
        Ok(index)
    }
}
