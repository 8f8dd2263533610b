//! Makes the built-in scorers from their names and settings.

use std::path::Path;

use evalstand_core::scorers::{CATALOG, Entry, ScorerError, build};
use evalstand_core::suggest;
use evalstand_core::value::Object;

use super::{ScorerPlan, Scoring};
use crate::judges::catalog::{Description, JUDGES};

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

/// Every built-in scorer, judges included.
pub fn descriptions() -> impl Iterator<Item = Description> {
    let rules =
        CATALOG.iter().map(|entry @ &Entry { name, summary, positional, required, .. }| Description {
            name,
            summary,
            settings: entry.all_settings(),
            positional,
            required,
            takes_others: false,
        });
    rules.chain(JUDGES.iter().map(|judge| judge.describe()))
}

/// Whether `scorer` is a rule that compares the output with the expected value.
pub fn compares(scorer: &ScorerPlan) -> bool {
    matches!(&scorer.scoring, Scoring::Rule(rule) if rule.nature().needs_expected)
}
