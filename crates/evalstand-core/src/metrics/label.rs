//! How an output or an expected value reads as a label.

use std::borrow::Cow;

use xxhash_rust::xxh3::xxh3_64;

use crate::scorers::reading::{clip, scorable, without_reasoning};
use crate::scorers::{Rule, Sample};
use crate::spelling::composed;
use crate::value::Value;
use crate::{Case, Score};

/// A label by the hash of its name, since outputs may be long and all different.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Label(u64);

impl Label {
    /// Stands for an output that is known to be no label.
    pub const UNKNOWN: Self = Self(0);

    pub fn named(name: &str) -> Self {
        Self(xxh3_64(name.as_bytes()))
    }

    /// The label that `output` predicts, or why it cannot be read.
    pub fn predicted(output: &Value) -> Result<Self, String> {
        let answer = without_reasoning(scorable(output, "the output", "return the label as text")?)?;
        Ok(name(&answer).map_or(Self::UNKNOWN, |name| Self::named(&name)))
    }
}

/// The name of the label that `case` expects, or what it has instead.
pub(super) fn expected(case: &Case) -> Result<Cow<'_, str>, &'static str> {
    name(&case.expected)
        .ok_or("has no label as its expected value; `classification` needs one text, number or boolean")
}

/// A dataset's cell is text where a task returns a number, so 1, 1.0 and `"1"` are one label, as are true and `"True"`.
fn name(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::String(text) if ["true", "false"].iter().any(|it| text.trim().eq_ignore_ascii_case(it)) => {
            Some(text.trim().to_ascii_lowercase().into())
        }
        Value::String(text) => Some(composed(text.trim())).filter(|name| !name.is_empty()),
        Value::Number(number) if number.is_f64() => Some((number.as_f64()? + 0.0).to_string().into()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string().into()),
        _ => None,
    }
}

/// Passes when the output is the expected label.
pub(super) struct RightLabel;

impl Rule for RightLabel {
    fn name(&self) -> &'static str {
        "label"
    }

    fn score(&self, sample: &Sample) -> Score {
        match (expected(sample.case), Label::predicted(sample.output)) {
            (Err(problem), _) => Score::error(self.name(), format!("not measured: the case {problem}")),
            (_, Err(problem)) => Score::error(self.name(), problem),
            (Ok(name), Ok(label)) if Label::named(&name) == label => Score::verdict(self.name(), true),
            (Ok(name), _) => {
                Score::verdict(self.name(), false).because(format!("expected {}", clip(&name, 60)))
            }
        }
    }
}
