//! [`CloseTo`]: the number in the output is near the expected one.

use serde_json::json;

use super::expected::best_match;
use super::not::UNREADABLE;
use super::number::Number;
use super::settings::not_negative;
use super::{Rule, Sample};
use crate::Score;
use crate::value::Value;

/// Passes when the number in the output equals the expected one, or is within a tolerance of it.
pub fn close_to() -> CloseTo {
    CloseTo::default()
}

/// Which number of a text counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pick {
    /// The text must hold exactly one.
    #[default]
    Only,
    /// The last, as in a worked solution.
    Last,
}

/// The scorer that [`close_to`] returns.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct CloseTo {
    rel_tol: f64,
    abs_tol: f64,
    pick: Pick,
}

impl CloseTo {
    /// Allows a difference of this share of the larger number.
    pub fn rel_tol(self, rel_tol: f64) -> Self {
        Self { rel_tol, ..self }
    }

    /// Allows a difference of this much.
    pub fn abs_tol(self, abs_tol: f64) -> Self {
        Self { abs_tol, ..self }
    }

    /// Chooses the number, in both the output and the expected value.
    pub fn pick(self, pick: Pick) -> Self {
        Self { pick, ..self }
    }

    pub(super) fn validated(self) -> Result<Self, String> {
        not_negative("rel_tol", self.rel_tol)?;
        not_negative("abs_tol", self.abs_tol)?;
        Ok(self)
    }

    fn compare(&self, output: &Value, expected: &Value) -> Score {
        let (output, expected) = match [output, expected].map(|it| Number::picked_from(it, self.pick)) {
            [Ok(output), Ok(expected)] => (output, expected),
            [_, Err(fault)] => {
                return Score::error(self.name(), format!("not measured: the expected value {fault}"));
            }
            [Err(fault), _] => {
                return Score::verdict(self.name(), false)
                    .because(format!("the output {fault}"))
                    .with(UNREADABLE, true);
            }
        };
        let difference = output.minus(&expected);
        let allowed = self.abs_tol.max(self.rel_tol * output.float.abs().max(expected.float.abs()));
        let close = difference.abs() <= allowed;
        let score = Score::verdict(self.name(), close).with("parsed_output", output.float);
        if close {
            return score;
        }
        score
            .with("expected", expected.float)
            .with("difference", difference)
            .because(format!("read {output}, but expected {expected}"))
    }
}

impl Rule for CloseTo {
    fn name(&self) -> &'static str {
        "close_to"
    }

    fn settings(&self) -> Value {
        json!([self.rel_tol, self.abs_tol, self.pick as u8])
    }

    fn score(&self, sample: &Sample) -> Score {
        best_match(self, sample, |output, expected| Ok(self.validated()?.compare(output, expected)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scorers::testing::{public_data, score};

    #[test]
    fn numbers_pass_within_either_tolerance() {
        for (rule, output, expected, close) in [
            (close_to(), "The answer is 42.", "42.0", true),
            (close_to(), "42.001", "42", false),
            (close_to(), "41 or 42", "42", false),
            (close_to(), "many", "42", false),
            (close_to().pick(Pick::Last), "41 or 42", "6 * 7 = 42", true),
            (close_to().rel_tol(0.01), "101", "100", true),
            (close_to().rel_tol(0.5), "0.1", "0", false),
            (close_to().abs_tol(0.5), "0.1", "0", true),
            (close_to(), "9007199254740993", "9007199254740992", false),
            (close_to().abs_tol(1.0), "9007199254740993", "9,007,199,254,740,992", true),
        ] {
            assert_eq!(score(&rule, output, expected).passed, Some(close), "{output} for {expected}");
        }
        assert_eq!(score(&close_to(), u64::MAX, u64::MAX - 1).passed, Some(false));
    }

    #[test]
    fn a_part_of_a_number_never_stands_for_it() {
        for (output, expected) in [
            ("12,50 €", "99,50"),
            ("3 000", "5 000"),
            ("1/2", "2"),
            ("2 1/2", "0.5"),
            ("2½", "2"),
            ("10^6", "6"),
            ("10⁶", "10"),
            ("5 million", "5 billion"),
            ("at 3:30", "30"),
            ("2024-01-05", "5"),
            ("1,2,3", "3"),
            ("3-5", "5"),
            ("3 of 5kg", "3"),
            ("3 then 5万", "3"),
            (r"\frac{1}{2}", "2"),
            (r"\frac{\pi}{2}", "2"),
            (r"\sqrt{2}", "2"),
            (r"2\pi", "2"),
            ("x/2", "2"),
            ("2^n", "2"),
            ("24 m^2", "2"),
            ("(3,4)", "3.4"),
            ("1/0", "1"),
        ] {
            assert_eq!(score(&close_to().pick(Pick::Last), output, expected).passed, Some(false), "{output}");
        }
        assert_eq!(
            score(&close_to(), "at 3:30", 30).reason(),
            Some("the output has \"3:30\", which is ambiguous")
        );
    }

    #[test]
    fn a_negative_tolerance_is_an_error_and_no_verdict() {
        assert!(score(&close_to().abs_tol(-1.0), 1, 1).error.unwrap().contains("abs_tol"));
    }

    #[test]
    #[ignore = "needs EVALSTAND_PUBLIC_DATA"]
    fn the_last_number_agrees_with_every_gsm8k_mark() {
        let path = public_data("gsm8k/solutions.jsonl");
        let lines = std::fs::read_to_string(path).unwrap();
        let rows: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        for (model, published) in [("175b_verification", 742), ("175b_finetuning", 458)] {
            let mut right = 0;
            for row in &rows {
                let (output, expected) = (row[model]["solution"].clone(), row["ground_truth"].clone());
                let passed = score(&close_to().pick(Pick::Last), output, expected).passed;
                assert_eq!(passed, row[model]["is_correct"].as_bool(), "{}", row[model]);
                right += usize::from(passed == Some(true));
            }
            assert_eq!((right, rows.len()), (published, 1319));
        }
    }
}
