//! [`Not`]: another scorer, turned round.

use std::sync::Arc;

use super::text::NO_OUTPUT;
use super::{Nature, Rule, Sample};
use crate::Score;
use crate::value::Value;

/// Marks, in its metadata, a failure that only says that the output could not be read.
pub(super) const UNREADABLE: &str = "unreadable";

/// The name of the opposite of the scorer or score called `name`.
pub fn negated_name(name: &str) -> String {
    if name.is_empty() { String::new() } else { format!("not_{name}") }
}

/// The opposite verdict, and 1 minus the value. What was not measured stays as it is.
pub fn negated(mut score: Score) -> Score {
    let name = negated_name(&score.name);
    if score.value.is_none() || score.is_skipped() || score.validate().is_err() {
        return Score { name, ..score };
    }
    if score.metadata.get(UNREADABLE).is_some_and(|it| it == true) {
        return Score::error(name, format!("not measured: {}", score.reason().unwrap_or(UNREADABLE)));
    }
    if score.passed == Some(true) {
        let cause = score.reason().map(|reason| format!(": {reason}")).unwrap_or_default();
        let subject = if name.is_empty() { "the scorer".into() } else { format!("`{}`", score.name) };
        score = score.because(format!("{subject} passed, which it must not{cause}"));
    }
    // The value no longer stands for a rating.
    if score.scale().is_some() {
        score
            .metadata
            .retain(|key, _| !["rating", "scale", "threshold", "criterion"].contains(&key.as_str()));
    }
    Score { name, value: score.value.map(|value| 1.0 - value), passed: score.passed.map(|it| !it), ..score }
}

/// The threshold that a negated value reaches just when the value itself falls short of `threshold`.
pub fn negated_threshold(threshold: f64) -> f64 {
    (1.0 - threshold).next_up()
}

/// A rule that passes what another fails.
#[derive(Clone)]
pub struct Not {
    name: String,
    rule: Arc<dyn Rule>,
}

impl Not {
    /// The opposite of `rule`.
    pub fn new(rule: Arc<dyn Rule>) -> Self {
        Self { name: negated_name(rule.name()), rule }
    }
}

impl Rule for Not {
    fn name(&self) -> &str {
        &self.name
    }

    fn settings(&self) -> Value {
        self.rule.settings()
    }

    fn score(&self, sample: &Sample) -> Score {
        if sample.output.is_null() && self.nature().reads_output {
            return Score::error(&self.name, NO_OUTPUT);
        }
        let score = negated(self.rule.score(sample));
        match (score.passed == Some(false)).then(|| self.rule.finding()).flatten() {
            Some(finding) => score.because(format!("{finding}, which it must not")),
            None => score,
        }
    }

    fn nature(&self) -> Nature {
        self.rule.nature()
    }
}
