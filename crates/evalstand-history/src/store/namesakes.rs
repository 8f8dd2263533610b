//! Makes each score name of a stored run stand for one scorer, the same in every run.

use evalstand_core::score_names::ScoreNames;
use rusqlite::{TransactionBehavior, params};

use super::write::json;
use super::{Result, Run, Store, Which};

impl Store {
    /// Of two scorers that choose one name, a process gives it to the first that it hears from, which an
    /// error can change. This gives it to the one that is listed first, and says whether that changed any.
    pub(crate) fn order_namesakes(&self, run: &Run) -> Result<bool> {
        let names = ScoreNames::new(&run.info.scorer_names.iter().map(String::as_str).collect::<Vec<_>>());
        self.each(run, Which::All, |mut result| _ = names.reassign(&mut result.scores))?;
        names.put_in_order();
        let mut renamed = Vec::new();
        self.each(run, Which::All, |mut result| {
            if names.reassign(&mut result.scores) {
                renamed.push((result.position as i64, result.repeat, result.scores));
            }
        })?;
        self.with(|connection| {
            let commit = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let update = "UPDATE results SET scores = ? WHERE run = ? AND position = ? AND repeat = ?";
            for (position, repeat, scores) in &renamed {
                commit.prepare_cached(update)?.execute(params![json(scores)?, run.key, position, repeat])?;
            }
            commit.commit().map(|()| !renamed.is_empty())
        })
    }
}
