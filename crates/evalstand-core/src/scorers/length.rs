//! [`Length`]: the output is neither too short nor too long.

use serde_json::json;

use super::chars::is_space;
use super::text::output_text;
use super::{Nature, Rule, Sample, attempt, verdict};
use crate::Score;
use crate::value::Value;

/// Passes when the trimmed output has from 10 to 5,000 characters, unless told otherwise.
pub fn length() -> Length {
    Length { min: 10, max: 5000 }
}

/// The check that [`length`] returns.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Length {
    pub(super) min: usize,
    pub(super) max: usize,
}

impl Length {
    /// The fewest characters allowed.
    pub fn min(self, min: usize) -> Self {
        Self { min, ..self }
    }

    /// The most characters allowed.
    pub fn max(self, max: usize) -> Self {
        Self { max, ..self }
    }

    pub(super) fn validated(self) -> Result<Self, String> {
        let Self { min, max } = self;
        if min > max {
            Err(format!("`min` is {min} and `max` only {max}; lower `min` too"))
        } else {
            Ok(self)
        }
    }
}

impl Rule for Length {
    fn name(&self) -> &'static str {
        "length"
    }

    fn settings(&self) -> Value {
        json!([self.min, self.max])
    }

    fn score(&self, sample: &Sample) -> Score {
        attempt(self, || {
            let Self { min, max } = self.validated()?;
            let fault = match output_text(sample)?.trim_matches(is_space).chars().count() {
                count if count < min => Some(format!("too short: {count} of at least {min} characters")),
                count if count > max => Some(format!("too long: {count} of at most {max} characters")),
                _ => None,
            };
            Ok(verdict(self, fault))
        })
    }

    fn nature(&self) -> Nature {
        Nature::CHECK
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::scorers::testing::{check, seeded};

    #[test]
    fn the_reason_gives_the_count_and_the_limit() {
        assert_eq!(check(&length(), " ok ").reason(), Some("too short: 2 of at least 10 characters"));
        assert_eq!(
            check(&length(), "a".repeat(5001)).reason(),
            Some("too long: 5001 of at most 5000 characters")
        );
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn characters_are_counted_after_trimming_and_both_limits_are_allowed(count in 0_usize..9) {
            let score = check(&length().min(3).max(5), format!("\n {} ", "語".repeat(count)));
            prop_assert_eq!(score.passed, Some((3..=5).contains(&count)));
        }
    }
}
