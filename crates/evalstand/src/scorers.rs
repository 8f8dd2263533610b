//! The built-in scorers, under the same names as in Python and YAML.

use std::sync::Arc;

pub use evalstand_core::scorers::*;
use evalstand_core::value::Object;

use crate::api::Scorer;
use crate::plan::ScorerPlan;

/// Makes any scorer a check: it runs first, and a value with no verdict must be 1 to pass.
pub fn required<I, O, E>(scorer: impl Into<Scorer<I, O, E>>) -> Scorer<I, O, E> {
    scorer.into().required(1.0)
}

/// The built-in scorer called `name`, as Python and YAML ask for it.
pub fn named(name: &str, settings: Object) -> Result<ScorerPlan, ScorerError> {
    build(name, settings).map(|rule: Arc<dyn Rule>| ScorerPlan::rule(rule))
}
