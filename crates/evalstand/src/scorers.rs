//! The built-in scorers, under the same names as in Python and YAML.

use std::path::Path;

pub use evalstand_core::scorers::*;
use evalstand_core::suggest;
use evalstand_core::value::Object;

use crate::api::Scorer;
use crate::judges::catalog::JUDGES;
pub use crate::judges::catalog::{
    accuracy, completeness, context_precision, context_recall, factuality, faithfulness, helpfulness, judge,
    prefers, relevance, semantic_similarity,
};
use crate::plan::{ScorerPlan, Scoring};

/// Makes any scorer a check: it runs first, and a value with no verdict must be 1 to pass.
pub fn required<I, O, E>(scorer: impl Into<Scorer<I, O, E>>) -> Scorer<I, O, E> {
    scorer.into().required(1.0)
}

/// The built-in scorer called `name`, as Python and YAML ask for it.
pub fn named(name: &str, settings: Object) -> Result<ScorerPlan, ScorerError> {
    named_in(Path::new(""), name, settings)
}

/// The same, where the paths among the settings start from `folder`.
pub fn named_in(folder: &Path, name: &str, settings: Object) -> Result<ScorerPlan, ScorerError> {
    if let Some(entry) = JUDGES.iter().find(|entry| entry.name == name) {
        let invalid = |problem| ScorerError::Invalid { scorer: entry.name, problem };
        return entry.build(settings, folder).map(ScorerPlan::judge).map_err(invalid);
    }
    build(name, settings).map(ScorerPlan::rule).map_err(|error| match error {
        ScorerError::Unknown { name, .. } => {
            ScorerError::Unknown { hint: suggest::hint(&name, descriptions().map(|it| it.name)), name }
        }
        invalid => invalid,
    })
}

/// What there is to know about a built-in scorer before making it.
#[derive(Clone, Debug)]
pub struct Description {
    /// Its name in Python, Rust and YAML.
    pub name: &'static str,
    /// What it measures, in one sentence.
    pub summary: &'static str,
    /// The names of all its settings.
    pub settings: Vec<&'static str>,
    /// The settings that have no default, in positional order.
    pub required: &'static [&'static str],
    /// Whether it hands other settings on to a model.
    pub takes_others: bool,
}

/// Every built-in scorer, judges included.
pub fn descriptions() -> impl Iterator<Item = Description> {
    let rules = CATALOG.iter().map(|&Entry { name, summary, settings, required, .. }| Description {
        name,
        summary,
        settings: settings.into(),
        required,
        takes_others: false,
    });
    rules.chain(JUDGES.iter().map(|judge| judge.describe()))
}

/// Whether `scorer` is a rule that compares the output with the expected value.
pub(crate) fn compares(scorer: &ScorerPlan) -> bool {
    let Scoring::Rule(rule) = &scorer.scoring else { return false };
    CATALOG.iter().any(|entry| entry.needs_expected && entry.name == rule.name())
}
