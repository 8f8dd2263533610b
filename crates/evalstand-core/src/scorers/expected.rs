//! What the scorers that compare share: which answers are right, and [`Expecting`], which sets them.

use std::sync::Arc;

use serde::de::IgnoredAny;

use serde_json::json;

use super::object::object_in;
use super::reasoning::has_tag;
use super::text::{as_text, as_words, output_data, scorable_expected, scorable_output, whole_output};
use super::*;
use crate::turns::Turns;
use crate::value::Value;

/// The expected value, unless there is none.
pub(super) fn given_expected<'a>(sample: &Sample<'a>) -> Result<&'a Value, String> {
    if sample.case.expected.is_null() {
        return Err("not measured: the case has no expected value; give it one, or set `expected`".into());
    }
    scorable_expected(sample)
}

/// The best score that `compare` gives the output against any of the right answers.
pub(super) fn best_match(
    rule: &impl Rule,
    sample: &Sample,
    compare: impl Fn(&Value, &Value) -> Result<Score, String>,
) -> Score {
    attempt(rule, || {
        let expected = given_expected(sample)?;
        // Of two conversations, equality takes the whole, and the other scorers the assistant's turns.
        if Turns::of(expected).is_some() && Turns::of(sample.output).is_some() {
            if rule.nature().uses_equality {
                return compare(sample.output, expected);
            }
            let reference = Sample { output: expected, ..*sample };
            return compare(&*scorable_output(sample)?, &*scorable_output(&reference)?);
        }
        let wants_tag = items(expected).iter().filter_map(Value::as_str).any(has_tag);
        let is_structure = |it: &Value| it.is_array() || object_in(it).is_some();
        let output = match sample.output {
            Value::Object(_) | Value::Array(_) if items(expected).iter().any(is_structure) => {
                output_data(sample)?
            }
            _ if wants_tag => whole_output(sample)?,
            _ => scorable_output(sample)?,
        };
        let listed = listed_texts(expected).filter(|_| !rule.nature().uses_equality);
        if !(expected.is_array() || listed.is_some()) || !is_one_answer(rule, &output) {
            return compare(&output, expected);
        }
        let answers = listed.as_deref().unwrap_or(items(expected)).iter().filter(|answer| !answer.is_null());
        let scores = answers.map(|answer| compare(&output, answer)).collect::<Result<Vec<_>, _>>()?;
        let count = scores.len();
        let best = scores.into_iter().reduce(|best, next| if next.value > best.value { next } else { best });
        let best = best.ok_or("not measured: the list of expected answers is empty; give it one")?;
        Ok(match best.reason().filter(|_| count > 1 && best.passed == Some(false)) {
            Some(reason) => {
                let reason = format!("none of the {count} expected answers fits; {reason}");
                best.because(reason)
            }
            None => best,
        })
    })
}

/// [`best_match`], on both values as text.
pub(super) fn best_text_match(
    rule: &impl Rule,
    sample: &Sample,
    compare: impl Fn(&str, &str) -> Score,
) -> Score {
    best_match(rule, sample, |output, expected| {
        // JSON that comes as text has its escapes, so the other side keeps them too.
        let is_json = |it: &Value| it.as_str().is_some_and(|text| text.trim_start().starts_with(['{', '[']));
        let read = if is_json(output) || is_json(expected) { as_text } else { as_words };
        Ok(compare(&read(output), &read(expected)))
    })
}

/// The texts of a list that is written as JSON, which is how a table's cell holds one.
pub fn listed_texts(value: &Value) -> Option<Vec<Value>> {
    let json = value.as_str().filter(|text| text.trim_start().starts_with('['))?;
    let list: Vec<Value> = serde_json::from_str(json).ok()?;
    (!list.is_empty() && list.iter().all(Value::is_string)).then_some(list)
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// A list, also one written as JSON, is held against the expected list as a whole.
/// Under strict equality, so is a number.
fn is_one_answer(rule: &impl Rule, output: &Value) -> bool {
    match output {
        Value::String(text) => serde_json::from_str::<Vec<IgnoredAny>>(text).is_err(),
        _ => output.is_number() && !rule.nature().uses_equality,
    }
}

/// A scorer with an expected value of its own, in place of the case's.
#[derive(Clone)]
#[must_use]
pub struct Expecting {
    rule: Arc<dyn Rule>,
    case: Case,
}

impl Expecting {
    pub(super) fn new(rule: Arc<dyn Rule>, expected: Value) -> Self {
        Self { rule, case: Case { expected, ..Case::default() } }
    }
}

impl Rule for Expecting {
    fn name(&self) -> &str {
        self.rule.name()
    }

    fn settings(&self) -> Value {
        json!([self.rule.settings(), self.case.expected])
    }

    fn score(&self, sample: &Sample) -> Score {
        self.rule.score(&Sample { case: &self.case, equal: None, ..*sample })
    }

    fn nature(&self) -> Nature {
        Nature { needs_expected: false, uses_equality: false, ..self.rule.nature() }
    }
}

macro_rules! take_expected {
    ($($rule:ty),*) => {$(
        impl $rule {
            /// Compares with this value, in place of the case's.
            pub fn expected(self, expected: impl Into<Value>) -> Expecting {
                Expecting::new(Arc::new(self), expected.into())
            }
        }
    )*};
}

take_expected!(
    Exact,
    NormalisedExact,
    Contains,
    Levenshtein,
    Ratio,
    CloseTo,
    JsonFields,
    TokenF1,
    RougeL,
    Ranking
);
