//! Narrows a [`RunPlan`] to what an earlier process left undone.

use std::sync::Arc;

use evalstand_core::{CaseResult, Role, Span, Unit, value};

use super::RunPlan;
use crate::recovery::Recovery;
use crate::scoring::ScorerPlan;

impl RunPlan {
    /// Keeps all that `old`, which is no final result, has paid for: its output where that can be scored
    /// as the task's own object would be, and the record of its other model calls.
    pub fn take_up(&mut self, mut old: CaseResult, is_of_same_code: bool) {
        let unit = Unit::of(&old);
        let needs_object = || {
            let scorers = self.eval.scorers_of(unit.position, &self.eval.cases.get(unit.position));
            self.eval.has_columns || scorers.is_ok_and(|all| all.iter().any(ScorerPlan::needs_object))
        };
        // The state that the task left in a fixture is gone.
        let is_usable = is_of_same_code
            && self.eval.fixture.is_none()
            && old.error.is_none()
            && !(old.converted && needs_object())
            && value::find_opaque(&old.output).is_none();
        // Those of a try that was lost with its worker come first, and stay where they are.
        let lost = old.traces.iter().take_while(|it| is_usable && it.earlier).count();
        let own =
            old.traces[lost..].iter().take_while(|it| is_usable && it.role != Role::Scorer && !it.earlier);
        let of_task = lost + own.count();
        let calls = old.traces.split_off(of_task).into_iter().filter(Span::is_call);
        let calls = calls.map(|call| Span { parent_id: None, earlier: true, ..call }).collect();
        Arc::make_mut(&mut self.earlier).insert(unit, calls);
        if is_usable {
            let (case, _) = self.case(unit.position);
            self.give(unit, CaseResult { case, scores: Vec::new(), columns: Default::default(), ..old });
        }
    }

    /// What is left of the run after `recovery`, or why it cannot go on.
    pub(crate) fn remainder(self: &Arc<Self>, recovery: &Recovery) -> Result<Arc<RunPlan>, String> {
        let Some(progress) = recovery.runs.iter().find(|it| it.key == self.key) else {
            return Ok(self.clone());
        };
        let fingerprints = self.info.fingerprint.as_ref().zip(progress.fingerprint.as_ref());
        let change = fingerprints.and_then(|(now, then)| now.change_since(then));
        if let Some(change) = change {
            return Err(format!("`{}` cannot go on in a new process: {change}", self.info.title()));
        }
        let mut rest = Self::clone(self);
        rest.repeat_up_to(progress.repeat);
        rest.units.retain(|unit| !progress.done.has(*unit));
        // Its units are in the order drawn, so those that it still owes come first.
        rest.units.truncate(progress.owed.unwrap_or(usize::MAX));
        progress.held.iter().for_each(|held| rest.take_up(held.clone(), true));
        progress.scored.iter().for_each(|result| rest.recall(result));
        Ok(Arc::new(rest))
    }
}
