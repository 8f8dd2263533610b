//! [`Unassigned`]: model calls that belong to no result, until a run takes them.

use std::collections::HashMap;

use evalstand_core::Usage;
use evalstand_core::event::{OutsideCalls, Payer};

use super::recorder::Recorded;
use crate::store::RunStatus;

/// For each payer, how many of its calls await their reply, how many await a retry, and the usage of the rest.
#[derive(Default)]
pub(super) struct Unassigned(HashMap<Payer, (i64, i64, Usage)>);

impl Unassigned {
    pub fn add(&mut self, calls: OutsideCalls) {
        let (in_flight, failed, usage) = self.0.entry(calls.payer).or_default();
        *in_flight += calls.in_flight;
        *failed += calls.failed;
        usage.add_outside(&calls.usage);
    }

    /// Gives calls to their payers among `runs`, and returns the places of those. At the end, a call that
    /// awaits its reply has an unknown cost, and the first run takes the calls whose payer never began.
    pub fn assign(&mut self, runs: &mut [Recorded], is_the_end: bool) -> Vec<usize> {
        let mut paying = Vec::new();
        for (payer, (in_flight, failed, usage)) in &mut self.0 {
            if is_the_end {
                usage.outside_failed_calls += (std::mem::take(failed) + *in_flight).max(0).cast_unsigned();
                usage.add_outside(&Usage::unanswered(std::mem::take(in_flight).max(0).cast_unsigned()));
            }
            let named = || runs.iter().position(|it| payer.is(&it.run.info));
            let first = (is_the_end && !runs.is_empty()).then_some(0);
            let Some(index) = (*usage != Usage::default()).then(|| named().or(first)).flatten() else {
                continue;
            };
            let (run, usage) = (&mut runs[index].run, std::mem::take(usage));
            run.outside_usage.get_or_insert_default().add_outside(&usage);
            if run.status != RunStatus::Running {
                run.summary.usage.add_outside(&usage);
            }
            paying.push(index);
        }
        paying
    }
}
