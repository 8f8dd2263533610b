//! [`Score`]: what one scorer made of one output.

use serde::{Deserialize, Serialize};

use crate::value::{Object, Value};

/// What one scorer made of one output: a value or an error, never both.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Score {
    /// The name that the score is reported under.
    pub name: String,
    /// From 0 (worst) to 1 (best).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<f64>,
    /// The verdict, from scorers that give one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub passed: Option<bool>,
    /// Why there is no value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Details. Screens show `reason`.
    #[serde(default, skip_serializing_if = "Object::is_empty")]
    pub metadata: Object,
    /// The position of the scorer in its eval. The engine sets it.
    #[serde(default, skip_serializing_if = "is_first")]
    pub scorer: usize,
    /// The name that its scorer chose, if another score had that already. The engine sets it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chosen_name: Option<Box<str>>,
}

fn is_first(scorer: &usize) -> bool {
    *scorer == 0
}

impl Score {
    /// A pass worth 1 or a failure worth 0.
    pub fn verdict(name: impl Into<String>, passed: bool) -> Self {
        Self { passed: Some(passed), ..Self::graded(name, f64::from(passed)) }
    }

    /// A value with no verdict.
    pub fn graded(name: impl Into<String>, value: f64) -> Self {
        Self { name: name.into(), value: Some(value), ..Self::default() }
    }

    /// A score that could not be given.
    pub fn error(name: impl Into<String>, error: impl Into<String>) -> Self {
        Self { name: name.into(), error: Some(error.into()), ..Self::default() }
    }

    /// Adds one item of metadata.
    #[must_use]
    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.metadata.insert(key.into(), value.into());
        self
    }

    /// Adds the sentence that screens show beside the score.
    #[must_use]
    pub fn because(self, reason: impl Into<String>) -> Self {
        self.with("reason", reason.into())
    }

    /// The sentence that explains the score, if the scorer gave one.
    pub fn reason(&self) -> Option<&str> {
        ["reason", "reasoning"].iter().find_map(|key| self.metadata.get(*key)?.as_str())
    }

    /// Whether it stands in for a judge that a failed check kept from being called.
    pub fn is_skipped(&self) -> bool {
        self.metadata.get("skipped").is_some_and(|skipped| skipped == true)
    }

    /// The lowest and the highest rating, if the value is a rating mapped onto 0 to 1.
    pub fn scale(&self) -> Option<[f64; 2]> {
        let scale = self.metadata.get("scale").filter(|_| self.metadata.contains_key("rating"))?;
        Some([scale.get(0)?.as_f64()?, scale.get(1)?.as_f64()?])
    }

    /// Checks a score that a user's code made.
    pub fn validate(&self) -> Result<(), String> {
        match (self.value, &self.error, self.passed) {
            (Some(_), Some(_), _) => Err("a score has a value or an error, not both".into()),
            (None, None, _) => Err("a score needs a value from 0 to 1, or an error".into()),
            (None, Some(_), Some(true)) => Err("a score with an error cannot pass".into()),
            (Some(value), ..) if !(0.0..=1.0).contains(&value) => {
                Err(format!("a score's value must be from 0 to 1, not {value}"))
            }
            (Some(0.0), _, Some(true)) | (Some(1.0), _, Some(false)) => {
                Err("the verdict contradicts the value: 1 is the best score and 0 the worst".into())
            }
            _ => Ok(()),
        }
    }
}
