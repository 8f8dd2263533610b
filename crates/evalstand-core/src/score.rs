//! [`Score`]: what one scorer made of one output.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::value::{Object, Value};
use crate::{JudgeFacts, Rating};

/// What one scorer made of one output: a value, an error, or a skip.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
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
    /// Set by [`Score::skip`].
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub not_applicable: bool,
    /// Details. Screens show `reason`.
    #[serde(default, skip_serializing_if = "Object::is_empty")]
    pub metadata: Object,
    /// Set when a judge gave it. Nothing in `metadata` makes a score a judge's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judge: Option<Box<JudgeFacts>>,
    /// The position of the scorer in its eval. The engine sets it.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "is_first")]
    pub scorer: usize,
    /// The name that its scorer chose, if another score had that already. The engine sets it.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chosen_name: Option<Box<str>>,
}

fn is_first(scorer: &usize) -> bool {
    *scorer == 0
}

/// A score whose metadata only looks like a judge's is stored with blank facts, which say so.
impl Serialize for Score {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        if self.judge.is_none() && JudgeFacts::in_metadata(&self.metadata).is_some() {
            return Self::serialize(&Self { judge: Some(Box::default()), ..self.clone() }, to);
        }
        Self::serialize(self, to)
    }
}

/// History and shards hold judges' scores whose facts are only in their metadata.
impl<'de> Deserialize<'de> for Score {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let mut score = Self::deserialize(from)?;
        score.judge = match score.judge {
            Some(facts) => Some(facts).filter(|facts| **facts != JudgeFacts::default()),
            None => JudgeFacts::in_metadata(&score.metadata).map(Box::new),
        };
        Ok(score)
    }
}

impl Score {
    /// The position that all of a case's own scorers share, after those of its eval.
    #[doc(hidden)]
    pub const OF_CASE: usize = 1_000_000;

    /// The scorer does not apply to this case, which is left out of its mean.
    pub fn skip(reason: impl Into<String>) -> Self {
        Self { not_applicable: true, ..Self::default() }.because(reason)
    }

    /// Whether a value was due, and there is none.
    pub fn is_error(&self) -> bool {
        self.value.is_none() && !self.not_applicable
    }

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

    /// Makes it a judge's. The metadata gets a copy of the facts, for users to read.
    #[doc(hidden)]
    #[must_use]
    pub fn judged(mut self, facts: JudgeFacts) -> Self {
        facts.copy_to(&mut self.metadata);
        Self { judge: Some(Box::new(facts)), ..self }
    }

    /// Whether it stands in for a judge that a failed check kept from being called.
    pub fn is_skipped(&self) -> bool {
        self.judge.as_ref().is_some_and(|judge| judge.skipped)
    }

    /// The rating behind the value, if a rubric's judge gave one.
    pub fn rating(&self) -> Option<&Rating> {
        self.value.and(self.judge.as_ref()?.rating.as_ref())
    }

    /// The lowest and the highest rating, if the value is a rating mapped onto 0 to 1.
    pub fn scale(&self) -> Option<[f64; 2]> {
        Some(self.rating()?.scale.map(f64::from))
    }

    /// Checks a score that a user's code made.
    #[doc(hidden)]
    pub fn validate(&self) -> Result<(), String> {
        match (self.value, &self.error, self.passed) {
            (None, None, None) if self.not_applicable => Ok(()),
            _ if self.not_applicable => Err("a skip has no value, verdict or error".into()),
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn stored() -> Value {
        json!({"name": "tone", "value": 0.0, "passed": false, "metadata": {
            "criterion": "tone", "rating": 1, "scale": [1, 5], "skipped": true,
            "judge_model": "gpt-4o", "fingerprint": "5e2a",
        }})
    }

    #[test]
    fn a_judges_score_stored_with_only_metadata_is_a_judges_still() {
        let score: Score = serde_json::from_value(stored()).unwrap();
        let rating = Some(Rating { criterion: "tone".into(), points: 1.0, scale: [1, 5] });
        let facts = JudgeFacts { model: "gpt-4o".into(), fingerprint: "5e2a".into(), rating, skipped: true };
        assert_eq!(score, Score::verdict("tone", false).judged(facts));
        assert_eq!(serde_json::from_value::<Score>(json!(score)).unwrap(), score);
    }

    #[test]
    fn storing_a_score_with_a_judges_metadata_does_not_make_it_a_judges() {
        let own = Score { judge: None, ..serde_json::from_value(stored()).unwrap() };
        assert_eq!(serde_json::from_value::<Score>(json!(own)).unwrap(), own);
    }
}
