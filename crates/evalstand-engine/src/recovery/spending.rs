//! [`Spending`]: what the processes of one command have used of its budget.

use std::collections::HashMap;

use evalstand_core::event::RunKey;
use evalstand_core::{CaseResult, Unit};

#[derive(Default)]
pub(super) struct Spending {
    /// What the present process has counted, which includes what those before it spent.
    pub counted_usd: f64,
    dearest_call_usd: f64,
    /// How many calls of each result await their reply.
    in_flight: HashMap<(RunKey, Unit), usize>,
}

impl Spending {
    /// Takes in the model calls of a result that is not final.
    pub fn note(&mut self, key: RunKey, result: &CaseResult) {
        let costs = result.traces.iter().filter_map(|trace| trace.call.cost_usd);
        self.dearest_call_usd = costs.fold(self.dearest_call_usd, f64::max);
        let open = result.traces.iter().filter(|it| it.is_call() && !it.earlier && it.duration_ms.is_none());
        self.in_flight.insert((key, Unit::of(result)), open.count());
    }

    /// The result is final, and the process has counted whatever it left in flight.
    pub fn settle(&mut self, key: RunKey, result: &CaseResult) {
        self.in_flight.remove(&(key, Unit::of(result)));
    }

    /// The total once a process has died. Nobody will hear what its calls in flight cost, so each
    /// counts as much as the dearest call so far.
    pub fn write_off(&mut self) -> f64 {
        let lost: usize = self.in_flight.drain().map(|(_, calls)| calls).sum();
        self.counted_usd += lost as f64 * self.dearest_call_usd;
        self.counted_usd
    }
}
