//! [`Elsewhere`]: what makes a run's outputs in place of its task.

use evalstand_core::{CaseResult, Failure, Unit};

use super::RunPlan;
use crate::host::PACKED;
use crate::runner::Runner;

/// Makes a run's outputs in place of its task.
pub trait Elsewhere: Send + Sync {
    /// Gives the units of `run` their outputs, or stops the runner. A unit that gets none is left out.
    fn give_outputs(&self, runner: &Runner, run: &mut RunPlan);
}

impl RunPlan {
    /// Gives a unit the output of `result`, which another process made. The host makes its own object of
    /// that, so that it is scored as an output of the run's own task would be.
    pub fn give_packed(&mut self, mut result: CaseResult) {
        let (unit, packed) = (Unit::of(&result), result.columns.remove(PACKED));
        (result.case, result.scores) = (self.eval.cases.get(unit.position), Vec::new());
        if result.error.is_none() {
            match self.eval.host.unpack_output(
                &self.eval.live,
                &result,
                packed.as_ref().and_then(|it| it.as_str()),
            ) {
                Ok(output) => self.objects.lock().extend(output.map(|output| (unit, output))),
                Err(cause) => {
                    result.error = Some(Failure::new(format!("the output cannot be read here: {cause}")))
                }
            }
        }
        self.give(unit, result);
    }
}
