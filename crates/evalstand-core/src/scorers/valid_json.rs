//! [`ValidJson`]: the output is strict JSON, and fits a schema if there is one.

use std::sync::Arc;

use jsonschema::Validator;
use serde::de::IgnoredAny;

use super::text::{EMPTY_OUTPUT, clip, is_blank, output_data};
use super::{Nature, Rule, Sample, ScorerError, attempt, verdict};
use crate::Score;
use crate::value::{Value, find_opaque, fingerprint};

const MESSAGE_CHARS: usize = 160;

/// Passes when the output is strict JSON text, or is structured data already.
pub fn valid_json() -> ValidJson {
    ValidJson { schema: None, fingerprint: 0 }
}

/// The check that [`valid_json`] returns.
#[derive(Clone, Debug)]
#[must_use]
pub struct ValidJson {
    schema: Option<Arc<Validator>>,
    /// Of the schema.
    fingerprint: u64,
}

impl ValidJson {
    /// Also requires the output to fit a JSON Schema. No `$ref` is fetched from the network or the disk.
    pub fn schema(self, schema: &Value) -> Result<Self, ScorerError> {
        Self::with_schema(schema).map_err(|problem| ScorerError::Invalid { scorer: "valid_json", problem })
    }

    pub(super) fn with_schema(schema: &Value) -> Result<Self, String> {
        let validator = jsonschema::validator_for(schema).map_err(|error| {
            format!("`schema` is not a usable JSON Schema: {}", clip(&error.to_string(), MESSAGE_CHARS))
        })?;
        Ok(Self { schema: Some(Arc::new(validator)), fingerprint: fingerprint(schema, 0) })
    }

    fn fault_in_text(&self, text: &str) -> Result<Option<String>, String> {
        if is_blank(text) {
            return Ok(Some(EMPTY_OUTPUT.into()));
        }
        if text.trim_start().starts_with("```") {
            return Ok(Some("not valid JSON: it is wrapped in a Markdown code fence".into()));
        }
        if let Err(error) = serde_json::from_str::<IgnoredAny>(text) {
            return Ok(Some(format!("not valid JSON: {error}")));
        }
        if self.schema.is_none() {
            return Ok(None);
        }
        let parsed = serde_json::from_str(text)
            .map_err(|error| format!("the JSON is valid, but cannot be held against the schema: {error}"))?;
        Ok(self.misfit(&parsed))
    }

    fn misfit(&self, value: &Value) -> Option<String> {
        let error = self.schema.as_ref()?.validate(value).err()?;
        let path = error.instance_path().to_string();
        let place = if path.is_empty() { "the top level".into() } else { clip(&path, MESSAGE_CHARS) };
        let message = error.masked().to_string();
        Some(format!("does not fit the schema at {place}: {}", clip(&message, MESSAGE_CHARS)))
    }
}

impl Rule for ValidJson {
    fn name(&self) -> &'static str {
        "valid_json"
    }

    fn settings(&self) -> Value {
        self.fingerprint.into()
    }

    fn score(&self, sample: &Sample) -> Score {
        attempt(self, || {
            if holds_nan(sample.output) {
                return Ok(verdict(self, Some("not valid JSON: it holds NaN or an infinity".into())));
            }
            let fault = match &*output_data(sample)? {
                Value::Null => Some(EMPTY_OUTPUT.into()),
                Value::String(text) => self.fault_in_text(text)?,
                structured => self.misfit(structured),
            };
            Ok(verdict(self, fault))
        })
    }

    fn nature(&self) -> Nature {
        Nature::CHECK
    }
}

/// A float has no JSON form only when it is NaN or infinite.
pub(super) fn holds_nan(output: &Value) -> bool {
    find_opaque(output) == Some("float")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::scorers::testing::{check, seeded};

    #[test]
    fn only_strict_json_passes() {
        let deep = "[".repeat(100_000) + &"]".repeat(100_000);
        for text in [" {\"a\": [1, null]}\n", "null", "1e999", &deep] {
            assert_eq!(check(&valid_json(), text).passed, Some(true));
        }
        for text in ["", "NaN", "[Infinity]", "[1,]", "{'a': 1}", "{} x", "01", "\"a\nb\"", "```\n{}\n```"] {
            assert_eq!(check(&valid_json(), text).passed, Some(false), "{text}");
        }
        assert_eq!(check(&valid_json(), json!({"a": 1})).passed, Some(true));
    }

    #[test]
    fn the_reason_says_where_it_fails() {
        assert!(check(&valid_json(), "{\n\"a\": x}").reason().unwrap().ends_with("line 2 column 6"));
        let schema = json!({"required": ["age"], "properties": {"age": {"type": "integer"}}});
        let rule = valid_json().schema(&schema).unwrap();
        assert!(check(&rule, r#"{"age": "old"}"#).reason().unwrap().contains("at /age"));
        assert!(check(&rule, json!({})).reason().unwrap().contains("\"age\" is a required"));
        assert_eq!(check(&rule, r#"{"age": 3}"#).passed, Some(true));
    }

    #[test]
    fn a_bad_schema_or_an_outside_reference_is_refused() {
        for schema in [json!({"type": "nope"}), json!(3), json!({"$ref": "http://127.0.0.1:9/s.json"})] {
            assert!(valid_json().schema(&schema).is_err(), "{schema}");
        }
    }

    #[test]
    fn a_schema_that_refers_to_itself_ends() {
        let rule = valid_json().schema(&json!({"type": "array", "allOf": [{"$ref": "#"}]})).unwrap();
        assert_eq!(["[]", "1"].map(|text| check(&rule, text).passed), [Some(true), Some(false)]);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn serialised_data_passes_until_it_is_cut(data: Vec<(String, i64)>) {
            let text = json!(data).to_string();
            prop_assert_eq!(check(&valid_json(), &*text).passed, Some(true));
            prop_assert_eq!(check(&valid_json(), &text[..text.len() - 1]).passed, Some(false));
        }
    }
}
