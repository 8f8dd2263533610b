//! [`Exact`]: the output equals the expected value.

use std::borrow::Cow;

use super::expected::best_match;
use super::reasoning::without_reasoning;
use super::text::{kind, quote};
use super::{Nature, Rule, Sample};
use crate::Score;
use crate::turns::{Turns, unwrapped};
use crate::value::{self, Value};

/// Passes when the output equals the expected value: 1 equals 1.0, but not `"1"`.
pub fn exact() -> Exact {
    Exact
}

/// The scorer that [`exact`] returns.
#[derive(Clone, Copy, Debug)]
pub struct Exact;

impl Rule for Exact {
    fn name(&self) -> &'static str {
        "exact"
    }

    fn score(&self, sample: &Sample) -> Score {
        let conclude = |equal, output: &Value, expected: &Value| {
            let score = Score::verdict(self.name(), equal);
            if equal { score } else { score.because(difference(output, expected)) }
        };
        let (output, expected) = (sample.output, &sample.case.expected);
        // The host has compared the two as they are, which says nothing of a part of either.
        let is_whole = !(expected.is_null() || (output.is_string() && expected.is_array()))
            && (Turns::of(output).is_none() || Turns::of(expected).is_some())
            && !(expected.is_string() && Turns::of(unwrapped(output)).is_some())
            && matches!(without_reasoning(output), Ok(Cow::Borrowed(_)));
        match sample.equal.filter(|_| is_whole) {
            Some(Ok(equal)) => conclude(*equal, output, expected),
            Some(Err(error)) => Score::error(self.name(), error),
            None => best_match(self, sample, |output, expected| {
                Ok(conclude(value::equal(output, expected), output, expected))
            }),
        }
    }

    fn nature(&self) -> Nature {
        Nature { uses_equality: true, ..Nature::MATCH }
    }
}

fn difference(output: &Value, expected: &Value) -> String {
    match (output, expected) {
        (Value::String(output), Value::String(expected)) => {
            if output.trim() == expected.trim() && output != expected {
                return "the texts differ only in the whitespace around them".into();
            }
            let shared = || output.chars().zip(expected.chars()).take_while(|(a, b)| a == b);
            let position = shared().count() + 1;
            match &expected[shared().map(|(c, _)| c.len_utf8()).sum::<usize>()..] {
                "" => format!("the output should have ended before character {position}"),
                rest => format!("expected {} from character {position}", quote(rest)),
            }
        }
        _ if kind(output) == kind(expected) => "the output does not equal the expected value".into(),
        _ => format!("the output is {}, but the expected value is {}", kind(output), kind(expected)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Case;
    use crate::scorers::testing::score;

    #[test]
    fn values_are_compared_without_coercion() {
        for (output, expected, equal) in [
            (json!("a"), json!("a"), true),
            (json!("a"), json!("A"), false),
            (json!(1), json!(1.0), true),
            (json!(1), json!("1"), false),
            (json!({"a": [1], "b": 2}), json!({"b": 2, "a": [1.0]}), true),
            (json!([1, 2]), json!([1]), false),
            (json!(9007199254740993_u64), json!(9007199254740992.0), false),
            (json!(1e300), json!(2e300), false),
            (json!(null), json!(""), false),
        ] {
            assert_eq!(score(&exact(), output.clone(), expected).passed, Some(equal), "{output}");
        }
    }

    #[test]
    fn the_hosts_equality_decides_where_there_is_one() {
        let (output, case) =
            (crate::value::opaque("Point", "Point(1)"), Case { expected: 1.into(), ..Case::default() });
        let with = |equal| exact().score(&Sample { equal: Some(&equal), ..Sample::new(&output, &case) });
        assert_eq!(with(Ok(true)).passed, Some(true));
        assert_eq!(with(Err("ambiguous".into())).error.as_deref(), Some("ambiguous"));
    }

    #[test]
    fn the_reason_says_where_texts_part() {
        assert_eq!(score(&exact(), "éa", "éb").reason(), Some("expected \"b\" from character 2"));
    }
}
