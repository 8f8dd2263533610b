//! [`CATALOG`] lists the scorers, and [`build`] makes one from its name and settings.

use std::sync::Arc;

use super::settings::Settings;
use super::*;
use crate::suggest;
use crate::value::Object;

/// Why a scorer could not be made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ScorerError {
    /// No scorer has this name.
    #[error("there is no scorer named `{name}`; {hint}")]
    Unknown {
        /// The name that was asked for.
        name: String,
        /// The nearest known name, or all of them.
        hint: String,
    },
    /// A setting is unknown, missing or has a bad value.
    #[error("{scorer}: {problem}")]
    Invalid {
        /// The scorer's name.
        scorer: &'static str,
        /// What is wrong.
        problem: String,
    },
}

type Built = Result<Arc<dyn Rule>, String>;

/// What there is to know about a scorer before making it.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    /// Its name in Python, Rust and YAML.
    pub name: &'static str,
    /// What it measures, in one sentence.
    pub summary: &'static str,
    /// The names of all its settings.
    pub settings: &'static [&'static str],
    /// The settings that have no default, in positional order.
    pub required: &'static [&'static str],
    /// Whether it compares the output with the case's expected value.
    pub needs_expected: bool,
    make: fn(&Settings) -> Built,
}

impl Entry {
    const fn new(name: &'static str, summary: &'static str, make: fn(&Settings) -> Built) -> Self {
        Self { name, summary, settings: &[], required: &[], needs_expected: false, make }
    }

    const fn comparing(self) -> Self {
        Self { needs_expected: true, ..self }
    }

    const fn taking(self, settings: &'static [&'static str]) -> Self {
        Self { settings, ..self }
    }

    const fn requiring(self, required: &'static [&'static str]) -> Self {
        Self { required, ..self }
    }

    fn build(&self, mut settings: Object) -> Built {
        if let Some(key) = settings.keys().find(|key| !self.settings.contains(&key.as_str())) {
            let hint = suggest::hint(key, self.settings.iter().copied());
            return Err(format!("there is no setting `{key}`; {hint}"));
        }
        settings.retain(|_, value| !value.is_null());
        match self.required.iter().find(|key| !settings.contains_key(**key)) {
            Some(key) => Err(format!("the setting `{key}` is required")),
            None => (self.make)(&Settings(settings)),
        }
    }
}

/// Makes the scorer called `name`. A null setting means its default.
pub fn build(name: &str, settings: Object) -> Result<Arc<dyn Rule>, ScorerError> {
    let entry = CATALOG.iter().find(|entry| entry.name == name).ok_or_else(|| ScorerError::Unknown {
        name: name.into(),
        hint: suggest::hint(name, CATALOG.iter().map(|entry| entry.name)),
    })?;
    entry.build(settings).map_err(|problem| ScorerError::Invalid { scorer: entry.name, problem })
}

/// Every deterministic scorer.
pub const CATALOG: &[Entry] = &[
    Entry::new("exact", "The output equals the expected value.", |_| shared(exact())).comparing(),
    Entry::new("normalised_exact", "The texts are equal apart from case, spacing and punctuation.", |_| {
        shared(normalised_exact())
    })
    .comparing(),
    Entry::new("contains", "The expected text is in the output, as whole words.", |_| shared(contains()))
        .comparing(),
    Entry::new("regex_match", "The output matches a regular expression.", make_regex_match)
        .taking(&["pattern", "full", "flags"])
        .requiring(&["pattern"]),
    Entry::new("levenshtein", "Similarity by edit distance.", |_| shared(levenshtein())).comparing(),
    Entry::new("ratio", "Similarity by insertions and deletions.", |_| shared(ratio())).comparing(),
    Entry::new("close_to", "The number in the output is near the expected one.", make_close_to)
        .taking(&["rel_tol", "abs_tol", "pick"])
        .comparing(),
    Entry::new("json_fields", "The share of the expected object's fields that are right.", |settings| {
        shared(json_fields().require_all(settings.flag("require_all")?.unwrap_or(false)))
    })
    .taking(&["require_all"])
    .comparing(),
    Entry::new("token_f1", "Word overlap, as SQuAD's F1.", |_| shared(token_f1())).comparing(),
    Entry::new("rouge_l", "Word overlap in order, as ROUGE-L.", |_| shared(rouge_l())).comparing(),
];

fn shared(rule: impl Rule) -> Built {
    Ok(Arc::new(rule))
}

fn make_regex_match(settings: &Settings) -> Built {
    let (pattern, flags) = (settings.text("pattern")?, settings.count("flags")?);
    let rule = RegexMatch::new(pattern.unwrap_or_default(), flags.unwrap_or(0))?;
    shared(rule.full(settings.flag("full")?.unwrap_or(false)))
}

fn make_close_to(settings: &Settings) -> Built {
    let rule = close_to()
        .rel_tol(settings.number("rel_tol")?.unwrap_or(0.0))
        .abs_tol(settings.number("abs_tol")?.unwrap_or(0.0))
        .pick(settings.choice("pick", &[("only", Pick::Only), ("last", Pick::Last)])?.unwrap_or_default());
    shared(rule.validated()?)
}
