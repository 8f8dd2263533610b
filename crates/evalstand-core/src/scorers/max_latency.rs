//! [`MaxLatency`]: the task was quick enough.

use super::settings::not_negative;
use super::{Nature, Rule, Sample, attempt, verdict};
use crate::Score;
use crate::value::Value;

/// Passes when the task took at most `seconds`.
pub fn max_latency(seconds: f64) -> MaxLatency {
    MaxLatency { seconds }
}

/// The scorer that [`max_latency`] returns.
#[derive(Clone, Copy, Debug)]
pub struct MaxLatency {
    seconds: f64,
}

impl Rule for MaxLatency {
    fn name(&self) -> &'static str {
        "max_latency"
    }

    fn settings(&self) -> Value {
        self.seconds.into()
    }

    fn nature(&self) -> Nature {
        Nature::CONDUCT
    }

    fn score(&self, sample: &Sample) -> Score {
        attempt(self, || {
            let limit = not_negative("seconds", self.seconds)?;
            let timed = sample.latency_ms.filter(|ms| !ms.is_nan());
            let took = timed.ok_or("not measured: the task was not timed")? / 1000.0;
            Ok(verdict(
                self,
                (took > limit).then(|| format!("took {took:.3} s, over the limit of {limit} s")),
            ))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Case;
    use crate::value::Value;

    #[test]
    fn the_limit_itself_passes_and_an_unknown_time_is_an_error() {
        let case = Case::default();
        let after =
            |latency_ms| max_latency(1.5).score(&Sample { latency_ms, ..Sample::new(&Value::Null, &case) });
        assert_eq!(after(Some(1500.0)).passed, Some(true));
        assert_eq!(after(Some(1501.0)).reason(), Some("took 1.501 s, over the limit of 1.5 s"));
        assert!(after(None).error.unwrap().starts_with("not measured"));
    }
}
