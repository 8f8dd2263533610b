//! [`JsonFields`]: the share of an object's expected fields that the output has right.

use std::collections::BTreeMap;

use super::expected::best_match;
use super::normalise::normalise;
use super::number::Number;
use super::object::object_in;
use super::text::{as_text, is_unanswered, kind, quote_list};
use super::{Rule, Sample};
use crate::Score;
use crate::value::{Object, Value};

/// The share of the expected object's fields that the output has right, nested ones included.
pub fn json_fields() -> JsonFields {
    JsonFields { require_all: false }
}

/// The scorer that [`json_fields`] returns.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct JsonFields {
    require_all: bool,
}

impl JsonFields {
    /// Adds a verdict: a pass only when every field is right.
    pub fn require_all(self, require_all: bool) -> Self {
        Self { require_all }
    }

    fn compare(&self, output: Option<&Object>, expected: &Object) -> Score {
        let (wanted, mut given) = (leaves(expected), output.map(leaves).unwrap_or_default());
        let count = wanted.len();
        let (mut matched, mut wrong, mut missing) = (Vec::new(), Vec::new(), Vec::new());
        for (path, expected) in wanted {
            match given.remove(&path) {
                Some(output) if same(output, expected) => matched.push(path),
                Some(_) => wrong.push(path),
                None => missing.push(path),
            }
        }
        let mut score = Score::graded(self.name(), matched.len() as f64 / count as f64);
        score.passed = self.require_all.then_some(matched.len() == count);
        if output.is_none() {
            score = score.because("the output is not a JSON object");
        } else if matched.len() < count {
            let faults = [("wrong", &wrong), ("missing", &missing)].into_iter();
            let faults = faults.filter(|(_, paths)| !paths.is_empty());
            let listed: Vec<_> =
                faults.map(|(fault, paths)| format!("{fault}: {}", quote_list(paths))).collect();
            score = score.because(listed.join("; "));
        }
        score
            .with("matched", matched)
            .with("wrong", wrong)
            .with("missing", missing)
            .with("field_count", count)
            .with("unexpected", given.into_keys().collect::<Vec<_>>())
    }
}

impl Rule for JsonFields {
    fn name(&self) -> &'static str {
        "json_fields"
    }

    fn settings(&self) -> Value {
        self.require_all.into()
    }

    fn score(&self, sample: &Sample) -> Score {
        best_match(self, sample, |output, expected| {
            let expected = object_in(expected).ok_or_else(|| {
                format!("the expected value must be a JSON object, but is {}", kind(expected))
            })?;
            if expected.is_empty() {
                return Err("the expected object is empty; give it the fields to look for".into());
            }
            Ok(self.compare(object_in(output).as_deref(), &expected))
        })
    }
}

/// Each leaf under its dotted path. An empty object is a leaf, so that it is still asked for.
fn leaves(object: &Object) -> BTreeMap<String, &Value> {
    fn collect<'a>(object: &'a Object, prefix: &str, found: &mut BTreeMap<String, &'a Value>) {
        for (key, value) in object {
            match value {
                Value::Object(inner) if !inner.is_empty() => {
                    collect(inner, &format!("{prefix}{key}."), found)
                }
                _ => _ = found.insert(format!("{prefix}{key}"), value),
            }
        }
    }
    let mut found = BTreeMap::new();
    collect(object, "", &mut found);
    found
}

fn same(output: &Value, expected: &Value) -> bool {
    match (output, expected) {
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && b.iter().all(|(key, b)| a.get(key).is_some_and(|a| same(a, b)))
        }
        (Value::Null, _) | (_, Value::Null) => output == expected,
        _ => match (Number::spelled_by(output), Number::spelled_by(expected)) {
            (Some(a), Some(b)) => a.minus(&b) == 0.0,
            _ => {
                let (a, b) = (as_text(output), as_text(expected));
                !is_unanswered(&a, &b) && normalise(&a) == normalise(&b)
            }
        },
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::scorers::testing::score;

    #[test]
    fn every_leaf_counts_once_and_is_named() {
        let expected = json!({"name": "Ada", "life": {"born": 1815, "died": 1852}, "tags": {}});
        let output = json!({"name": "ada.", "life": {"born": "1815.0", "died": 1851}, "extra": 1});
        let score = score(&json_fields(), output, expected);
        assert_eq!((score.value, score.passed), (Some(0.5), None));
        assert_eq!(score.reason(), Some("wrong: \"life.died\"; missing: \"tags\""));
        assert_eq!(score.metadata["unexpected"], json!(["extra"]));
    }

    #[test]
    fn fields_match_by_meaning_and_not_by_type() {
        for (output, expected, equal) in [
            (json!([1, "B"]), json!(["1", "b"]), true),
            (json!([1, 2]), json!([2, 1]), false),
            (json!([{"a": 1, "b": 2}]), json!([{"b": 2, "a": 1}]), true),
            (json!(true), json!(1), false),
            (json!(null), json!(""), false),
            (json!(""), json!("?"), false),
            (json!("Paris 1"), json!("Lyon 1"), false),
            (json!("12345678901234567890123"), json!("12345678901234567890124"), false),
        ] {
            let score = score(&json_fields().require_all(true), json!({"k": output}), json!({"k": expected}));
            assert_eq!(score.passed, Some(equal), "{output}");
        }
    }

    #[test]
    fn a_bad_output_scores_zero_but_a_bad_expectation_is_an_error() {
        assert_eq!(score(&json_fields(), "no", json!({"a": 1})).value, Some(0.0));
        assert!(score(&json_fields(), "{}", json!({})).error.is_some());
        assert!(score(&json_fields(), "{}", "text").error.is_some());
    }
}
