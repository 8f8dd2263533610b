//! [`MaxCost`]: the task's model calls were cheap enough.

use super::settings::not_negative;
use super::{Nature, Rule, Sample, attempt, verdict};
use crate::value::Value;
use crate::{ModelCall, Role, Score, Span};

/// Keeps rounding in a sum of prices from tipping it over the limit.
const ROUNDING_USD: f64 = 1e-12;

/// Passes when the task's model calls cost at most `usd` together. Judges' calls do not count.
pub fn max_cost(usd: f64) -> MaxCost {
    MaxCost { usd }
}

/// The scorer that [`max_cost`] returns.
#[derive(Clone, Copy, Debug)]
pub struct MaxCost {
    usd: f64,
}

impl Rule for MaxCost {
    fn name(&self) -> &'static str {
        "max_cost"
    }

    fn settings(&self) -> Value {
        self.usd.into()
    }

    fn nature(&self) -> Nature {
        Nature::CONDUCT
    }

    fn score(&self, sample: &Sample) -> Score {
        attempt(self, || {
            let limit = not_negative("usd", self.usd)?;
            let calls = sample.task_calls()?;
            let known: f64 = calls.iter().copied().filter_map(price).sum();
            let over = known > limit + ROUNDING_USD;
            let unpriced = calls.iter().find(|call| price(call).is_none());
            if !over && let Some(call) = unpriced {
                let model = call.model.as_deref().unwrap_or("a model");
                let lack = match call.input_tokens.and(call.output_tokens) {
                    Some(_) => "has no known price",
                    None => {
                        r#"reported no token counts; a stream of OpenAI's chat format needs stream_options={"include_usage": True}"#
                    }
                };
                return Err(format!("not measured: a call to {model} {lack}"));
            }
            let is_mark = |it: &Span| it.name == Span::UNPRICED && it.role == Role::Task && !it.earlier;
            if !over && sample.traces.iter().any(is_mark) {
                return Err(format!("not measured: the task {}", Span::UNPRICED));
            }
            let bound = if unpriced.is_some() { "at least " } else { "" };
            Ok(verdict(self, over.then(|| format!("cost {bound}${known:.6}, over the limit of ${limit}"))))
        })
    }
}

/// A cache hit counts at what it first cost, so that the verdict does not depend on the cache.
fn price(call: &ModelCall) -> Option<f64> {
    if call.cached { call.saved_usd } else { call.cost_usd }.filter(|usd| !usd.is_nan())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Case;
    use crate::scorers::testing::model_call;
    use crate::value::Value;

    fn costing(cost_usd: Option<f64>) -> Span {
        Span { call: ModelCall { cost_usd, ..model_call().call }, ..Span::default() }
    }

    #[test]
    fn only_a_cost_that_is_known_well_enough_gets_a_verdict() {
        let judge = Span { role: crate::Role::Scorer, ..costing(Some(9.0)) };
        let mut hit = costing(Some(0.0));
        (hit.call.cached, hit.call.saved_usd) = (true, Some(0.4));
        for (traces, passed) in [
            (vec![costing(Some(0.1)), costing(Some(0.2)), judge.clone()], Some(true)),
            (vec![costing(Some(0.2)), costing(Some(0.2))], Some(false)),
            (vec![costing(Some(0.4)), costing(None)], Some(false)),
            (vec![hit], Some(false)),
            (vec![costing(Some(0.1)), costing(None)], None),
            (vec![Span::default(), judge], None),
            (
                vec![
                    costing(Some(0.1)),
                    Span { name: Span::UNPRICED.into(), unseen: true, ..Span::default() },
                ],
                None,
            ),
        ] {
            let case = Case::default();
            let score = max_cost(0.3).score(&Sample { traces: &traces, ..Sample::new(&Value::Null, &case) });
            assert_eq!((score.passed, score.error.is_some()), (passed, passed.is_none()), "{traces:?}");
        }
    }
}
