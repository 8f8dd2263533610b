//! [`Sequential`]: the referee that some runs share, and what it must know of their plans.

use std::collections::HashMap;
use std::sync::Arc;

use evalstand_core::CaseResult;
use evalstand_core::sequential::{Draws, Referee};
use evalstand_core::tally::{CaseTally, Tally};
use parking_lot::Mutex;

use super::RunPlan;

/// The referee behind `--stop-early`, `--quick` and `--race`.
pub type Sequential = Arc<Mutex<Referee>>;

impl RunPlan {
    /// The selected cases, as a tally that has no results yet.
    pub fn blank_tally(&self) -> Tally {
        let mut tally = Tally::default();
        for unit in &self.units {
            tally.cases.entry(unit.position).or_insert_with(|| {
                let case = self.eval.cases.get(unit.position);
                let (id, category) = (case.id.clone(), case.category().map(Into::into));
                CaseTally { id, category, fingerprint: case.fingerprint(), ..CaseTally::default() }
            });
        }
        tally
    }

    /// Puts the units in the order of `draws`, and returns how many the case at a position has.
    pub fn arrange(&mut self, draws: &Draws) -> impl Fn(usize) -> u32 + use<> {
        let ranks: HashMap<usize, usize> = draws.positions().zip(0..).collect();
        self.units.sort_by_cached_key(|unit| ranks.get(&unit.position).copied());
        let cases = self.units.chunk_by(|a, b| a.position == b.position);
        let results: HashMap<usize, u32> =
            cases.map(|units| (units[0].position, units.len() as u32)).collect();
        move |position| results[&position]
    }

    /// Tells the referee of a result that an earlier process made.
    pub fn recall(&self, result: &CaseResult) {
        self.sequential.iter().for_each(|referee| referee.lock().recall(self.key, result));
    }

    /// Whether it and `other` are rivals that take their cases in step.
    pub fn races(&self, other: &Self) -> bool {
        let referees = self.sequential.as_ref().zip(other.sequential.as_ref());
        self.info.is_rival && other.info.is_rival && referees.is_some_and(|(a, b)| Arc::ptr_eq(a, b))
    }
}
