//! Shorthands for the scorers' tests.

use std::path::PathBuf;

use proptest::test_runner::{Config, RngSeed};

use super::{Rule, Sample};
use crate::value::Value;
use crate::{Case, ModelCall, Score, Span};

/// Scores `output` against `expected`.
pub(super) fn score(rule: &dyn Rule, output: impl Into<Value>, expected: impl Into<Value>) -> Score {
    let case = Case { expected: expected.into(), ..Case::default() };
    let score = rule.score(&Sample::new(&output.into(), &case));
    assert_eq!(score.validate(), Ok(()));
    assert!(score.passed != Some(false) || score.reason().is_some(), "a failure needs a reason");
    score
}

/// Scores `output` where nothing is expected.
pub(super) fn check(rule: &dyn Rule, output: impl Into<Value>) -> Score {
    score(rule, output, Value::Null)
}

/// A task's call to a model, with nothing else known.
pub(super) fn model_call() -> Span {
    Span { call: ModelCall { model: Some("mock".into()), ..ModelCall::default() }, ..Span::default() }
}

/// Quick property tests that try the same inputs every time.
pub(crate) fn seeded() -> Config {
    Config { cases: 128, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// A file of the public data sets.
pub(super) fn public_data(file: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("EVALSTAND_PUBLIC_DATA").expect("EVALSTAND_PUBLIC_DATA is set")).join(file)
}
