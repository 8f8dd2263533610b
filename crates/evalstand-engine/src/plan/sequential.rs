//! [`Sequential`]: feeds a run's results to the test behind `--stop-early`.

use std::collections::HashMap;

use evalstand_core::CaseResult;
use evalstand_core::compare::{EarlyStop, StoppedEarly};
use evalstand_core::tally::Tally;
use parking_lot::Mutex;

use super::RunPlan;

pub struct Sequential(Mutex<Watch>);

struct Watch {
    test: EarlyStop,
    tally: Tally,
    /// The case of each unit, in the order they start.
    order: Vec<usize>,
    /// How many results each unfinished case still lacks.
    missing: HashMap<usize, usize>,
    /// How many units, from the first, belong to finished cases.
    settled: usize,
}

impl Sequential {
    /// Watches `run`, whose units are already shuffled.
    pub fn new(run: &RunPlan, baseline: &Tally) -> Self {
        let cases = || run.units.chunk_by(|a, b| a.position == b.position);
        let ids = cases().map(|units| run.eval.cases.id(units[0].position));
        Self(Mutex::new(Watch {
            test: EarlyStop::new(baseline, &run.info.gate.comparison_options(), ids),
            tally: Tally::default(),
            order: run.units.iter().map(|unit| unit.position).collect(),
            missing: cases().map(|units| (units[0].position, units.len())).collect(),
            settled: 0,
        }))
    }

    /// Returns the finding once, for the result that makes a regression certain.
    pub fn observe(&self, result: &CaseResult) -> Option<StoppedEarly> {
        let watch = &mut *self.0.lock();
        let missing = watch.missing.get_mut(&result.position).filter(|_| watch.test.stopped().is_none())?;
        watch.tally.add(result);
        *missing -= 1;
        if *missing > 0 {
            return None;
        }
        watch.missing.remove(&result.position);
        while watch.order.get(watch.settled).is_some_and(|case| !watch.missing.contains_key(case)) {
            watch.settled += 1;
        }
        watch.test.case_finished(&watch.tally, result.position).cloned()
    }

    pub fn has_stopped(&self) -> bool {
        self.0.lock().test.stopped().is_some()
    }

    /// How many units the test has seen. It waits for the oldest, so running far ahead wastes money.
    pub fn settled(&self) -> usize {
        self.0.lock().settled
    }
}
