//! [`BasicChecks`]: the usual checks together, as one score.

use super::valid_json::holds_nan;
use super::{
    HasSections, Length, Nature, NoInventedLinks, NoRefusal, Rule, Sample, ScorerError, ValidJson,
    has_sections, length, no_invented_links, valid_json,
};
use crate::Score;
use crate::value::Value;

/// Passes when `length`, `no_invented_links` and `no_refusal` all do. JSON and sections can be added.
pub fn basic_checks() -> BasicChecks {
    BasicChecks { length: length(), links: no_invented_links(), json: None, sections: None }
}

/// The check that [`basic_checks`] returns.
#[derive(Clone, Debug)]
#[must_use]
pub struct BasicChecks {
    pub(super) length: Length,
    pub(super) links: NoInventedLinks,
    pub(super) json: Option<ValidJson>,
    pub(super) sections: Option<HasSections>,
}

impl BasicChecks {
    /// The fewest characters allowed.
    pub fn min(self, min: usize) -> Self {
        Self { length: self.length.min(min), ..self }
    }

    /// The most characters allowed.
    pub fn max(self, max: usize) -> Self {
        Self { length: self.length.max(max), ..self }
    }

    /// Allows any link to these hosts.
    pub fn allow(self, hosts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self { links: self.links.allow(hosts), ..self }
    }

    /// Whether the output must be JSON.
    pub fn json(self, json: bool) -> Self {
        Self { json: json.then(|| self.json.unwrap_or_else(valid_json)), ..self }
    }

    /// Requires JSON that fits this schema.
    pub fn schema(self, schema: &Value) -> Result<Self, ScorerError> {
        Ok(Self { json: Some(valid_json().schema(schema)?), ..self })
    }

    /// Requires these sections.
    pub fn sections(self, titles: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { sections: Some(has_sections(titles)), ..self }
    }

    fn checks(&self) -> impl Iterator<Item = &dyn Rule> {
        let always: [&dyn Rule; 3] = [&self.length, &self.links, &NoRefusal];
        let json = self.json.iter().map(|check| check as &dyn Rule);
        always.into_iter().chain(json).chain(self.sections.iter().map(|check| check as &dyn Rule))
    }
}

impl Rule for BasicChecks {
    fn name(&self) -> &'static str {
        "basic_checks"
    }

    fn settings(&self) -> Value {
        self.checks().map(Rule::settings).collect()
    }

    fn score(&self, sample: &Sample) -> Score {
        let (mut failed, mut reasons) = (Vec::new(), Vec::new());
        for check in self.checks() {
            let score = check.score(sample);
            if let Some(error) = score.error {
                // The other checks cannot read it, but `valid_json` fails it.
                if self.json.is_some() && holds_nan(sample.output) {
                    continue;
                }
                return Score::error(self.name(), error);
            }
            if score.passed != Some(true) {
                failed.push(check.name());
                reasons.push(format!("{}: {}", check.name(), score.reason().unwrap_or("failed")));
            }
        }
        if failed.is_empty() {
            return Score::verdict(self.name(), true);
        }
        Score::verdict(self.name(), false).because(reasons.join("; ")).with("failed", failed)
    }

    fn nature(&self) -> Nature {
        Nature::CHECK
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::scorers::testing::check;

    #[test]
    fn a_sound_reply_passes_with_no_metadata() {
        let score = check(&basic_checks().allow(["a.test"]), "Returns are at www.a.test/returns.");
        assert_eq!(score, Score::verdict("basic_checks", true));
    }

    #[test]
    fn every_failed_check_is_listed() {
        let rule = basic_checks().max(20).json(true).sections(["Summary"]);
        let score = check(&rule, "I cannot help; try www.a.test");
        let all = ["length", "no_invented_links", "no_refusal", "valid_json", "has_sections"];
        assert_eq!(score.metadata["failed"], json!(all));
        assert!(all.iter().all(|name| score.reason().unwrap().contains(name)));
    }
}
