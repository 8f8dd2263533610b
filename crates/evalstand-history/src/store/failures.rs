//! Reads what went wrong in a run, and decodes no more than a cause needs.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use evalstand_core::causes::Grouping;
use evalstand_core::event::RunKey;
use evalstand_core::{Case, CaseResult, Span, SpanKind, Status};
use rusqlite::Row;
use rusqlite::types::FromSqlError;

use super::packed::failed_tool_in;
use super::read::{json, read_run};
use super::{Result, Run, Store};

/// The first condition lets SQLite use the index of results that need attention.
const WENT_WRONG: &str = "AND status < 3 AND status < 2 ORDER BY status, lowest, position, repeat";

impl Store {
    /// The results of `run` that failed or ended in an error, by cause.
    pub fn grouping(&self, run: &Run) -> Result<Grouping> {
        let columns = "position, repeat, id, error, iif(error IS NULL, scores, NULL), traces";
        let mut grouping = Grouping::default();
        self.rows(run, columns, WENT_WRONG, |row| {
            let tool = row.get_ref(5)?.as_str_or_null()?.map_or(Ok(None), failed_tool_in);
            let failed =
                |name| Span { name, kind: SpanKind::Tool, error: Some(String::new()), ..Span::default() };
            grouping.add(&CaseResult {
                position: position(row)?,
                repeat: row.get(1)?,
                case: Arc::new(Case { id: row.get(2)?, ..Case::default() }),
                error: json(row, 3)?,
                scores: json(row, 4)?,
                traces: Vec::from_iter(tool.map_err(FromSqlError::other)?.map(failed)),
                ..CaseResult::default()
            });
            Ok(())
        })?;
        Ok(grouping)
    }

    /// Gives `take` the position, the id and the metadata, as JSON, of each case that has a result in `run`.
    pub fn each_case(&self, run: &Run, mut take: impl FnMut(usize, &str, &str)) -> Result<()> {
        let mut last = None;
        self.rows(run, "position, id, metadata", "ORDER BY position", |row| {
            let position = position(row)?;
            if last.replace(position) != Some(position) {
                take(position, row.get_ref(1)?.as_str()?, row.get_ref(2)?.as_str()?);
            }
            Ok(())
        })
    }

    /// For each eval and variant, a run of it and the cases that went wrong when they last ran. Runs of some
    /// cases count, back to the latest whole one.
    pub fn still_failing(&self) -> Result<Vec<(Run, Vec<String>)>> {
        let runs: Vec<Run> = self.with(|it| {
            it.prepare("SELECT key, record FROM runs ORDER BY key DESC")?.query_map([], read_run)?.collect()
        })?;
        let (mut closed, mut seen) = (HashSet::new(), HashMap::<RunKey, HashSet<String>>::new());
        let mut failing = Vec::new();
        for run in runs {
            let (key, is_whole) = (run.info.key(), run.is_complete() && !run.info.partial);
            if closed.contains(&key) || run.info.of_commit.is_some() {
                continue;
            }
            closed.extend(is_whole.then_some(key));
            let (seen, mut ids) = (seen.entry(key).or_default(), Vec::new());
            self.rows(&run, "id, status", if is_whole { WENT_WRONG } else { "ORDER BY status" }, |row| {
                let id: String = Case::pairing_key(row.get_ref(0)?.as_str()?).into();
                if seen.insert(id.clone()) && row.get::<_, u8>(1)? <= Status::Failed as u8 {
                    ids.push(id);
                }
                Ok(())
            })?;
            failing.extend((!ids.is_empty()).then_some((run, ids)));
        }
        Ok(failing)
    }

    fn rows(
        &self,
        run: &Run,
        columns: &str,
        selection: &str,
        mut take: impl FnMut(&Row) -> rusqlite::Result<()>,
    ) -> Result<()> {
        self.with(|connection| {
            let mut query = connection.prepare(&format!(
                "SELECT {columns} FROM results CROSS JOIN cases ON cases.key = case_key WHERE run = ? {selection}"
            ))?;
            query.query_map([run.key], |row| take(row))?.collect()
        })
    }
}

fn position(row: &Row) -> rusqlite::Result<usize> {
    Ok(row.get::<_, i64>(0)? as usize)
}
