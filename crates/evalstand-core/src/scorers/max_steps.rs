//! [`MaxSteps`]: the task came to its end soon enough.

use super::{Nature, Rule, Sample, attempt, verdict};
use crate::Score;
use crate::value::Value;

/// Passes when the task took at most `n` steps. A step is a model call with the tools that it asked for,
/// or a tool that no model asked for.
pub fn max_steps(n: usize) -> MaxSteps {
    MaxSteps { limit: n }
}

/// The scorer that [`max_steps`] returns.
#[derive(Clone, Copy, Debug)]
pub struct MaxSteps {
    limit: usize,
}

impl Rule for MaxSteps {
    fn name(&self) -> &'static str {
        "max_steps"
    }

    fn settings(&self) -> Value {
        self.limit.into()
    }

    fn nature(&self) -> Nature {
        Nature::CONDUCT
    }

    fn score(&self, sample: &Sample) -> Score {
        attempt(self, || {
            let steps = sample.trace().observed()?.steps()?;
            let (taken, limit) = (steps.iter().filter_map(|it| it.number).max().unwrap_or(0), self.limit);
            let unit = if taken == 1 { "step" } else { "steps" };
            let fault = (taken > limit).then(|| format!("took {taken} {unit}, over the limit of {limit}"));
            Ok(verdict(self, fault).with("steps", taken))
        })
    }
}
