//! Narrows a [`RunPlan`] to what an earlier process left undone.

use std::collections::BTreeMap;
use std::sync::Arc;

use evalstand_core::{CaseResult, Trace, value};
use serde::{Deserialize, Serialize};

use crate::plan::{RunPlan, ScorerPlan, Unit};

/// The units of one run that have their result: for each repeat, a bit for each case.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Done(BTreeMap<u32, Vec<u64>>);

impl Done {
    pub fn add(&mut self, unit: Unit) {
        let (bits, word) = (self.0.entry(unit.repeat).or_default(), unit.position / 64);
        bits.resize(bits.len().max(word + 1), 0);
        bits[word] |= 1 << (unit.position % 64);
    }

    pub fn has(&self, unit: Unit) -> bool {
        let word = self.0.get(&unit.repeat).and_then(|bits| bits.get(unit.position / 64));
        word.is_some_and(|word| word & 1 << (unit.position % 64) != 0)
    }
}

impl Unit {
    pub(crate) fn of(result: &CaseResult) -> Self {
        Self { position: result.position, repeat: result.repeat }
    }
}

impl RunPlan {
    /// Keeps all that `old`, which is no final result, has paid for: its output where that can be scored
    /// as the task's own object would be, and the record of its other model calls.
    pub(super) fn take_up(&mut self, mut old: CaseResult) {
        let unit = Unit::of(&old);
        let needs_object = self.eval.has_columns || self.eval.scorers.iter().any(ScorerPlan::needs_object);
        let is_usable = old.error.is_none()
            && !(old.converted && needs_object)
            && value::find_opaque(&old.output).is_none();
        // Those of a try that was lost with its worker come first, and stay where they are.
        let lost = old.traces.iter().take_while(|it| is_usable && it.earlier).count();
        let own = old.traces[lost..].iter().take_while(|it| is_usable && !it.scoring && !it.earlier);
        let of_task = lost + own.count();
        let calls = old.traces.split_off(of_task).into_iter().filter(Trace::is_call);
        let calls = calls.map(|call| Trace { parent_id: None, earlier: true, ..call }).collect();
        Arc::make_mut(&mut self.earlier).insert(unit, calls);
        if is_usable {
            let case = self.eval.cases.get(unit.position);
            self.give(unit, CaseResult { case, scores: Vec::new(), columns: Default::default(), ..old });
        }
    }

    /// Adds the model calls of earlier attempts, once no scorer can take them for this one's.
    pub(crate) fn add_earlier_calls(&self, result: &mut CaseResult) {
        for call in self.earlier.get(&Unit::of(result)).into_iter().flatten() {
            let id = Trace::id_of(result.position, result.repeat, result.traces.len());
            result.traces.push(Trace { id, ..call.clone() });
        }
    }
}
