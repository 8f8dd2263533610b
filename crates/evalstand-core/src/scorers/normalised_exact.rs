//! [`NormalisedExact`]: the output equals the expected text, apart from presentation.

use std::sync::LazyLock;

use regex::Regex;

use super::expected::best_text_match;
use super::normalise::normalise;
use super::text::{EMPTY_OUTPUT, clip, is_unanswered, quote};
use super::{Rule, Sample};
use crate::Score;

const KEPT_CHARS: usize = 200;

/// Passes when the texts are equal apart from case, spacing and the punctuation around words.
pub fn normalised_exact() -> NormalisedExact {
    NormalisedExact
}

/// The scorer that [`normalised_exact`] returns.
#[derive(Clone, Copy, Debug)]
pub struct NormalisedExact;

impl Rule for NormalisedExact {
    fn name(&self) -> &'static str {
        "normalised_exact"
    }

    fn score(&self, sample: &Sample) -> Score {
        best_text_match(self, sample, |output, expected| {
            if is_unanswered(output, expected) {
                return Score::verdict(self.name(), false).because(EMPTY_OUTPUT);
            }
            let written = (output, expected);
            let (output, expected) = (normalise(output), normalise(expected));
            if output == expected {
                if intervals(written.0).zip(intervals(written.1)).any(|(ours, theirs)| ours != theirs) {
                    let reason = format!("the brackets differ from those of {}", quote(written.1));
                    return Score::verdict(self.name(), false).because(reason);
                }
                return Score::verdict(self.name(), true);
            }
            Score::verdict(self.name(), false)
                .because(format!("once normalised, the output is not {}", quote(&expected)))
                .with("normalised_output", clip(&output, KEPT_CHARS))
        })
    }
}

/// The brackets of each interval in `text`, which say whether its ends belong to it.
fn intervals(text: &str) -> impl Iterator<Item = (Option<char>, Option<char>)> {
    static INTERVAL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[\[\](] *[^ ,;()\[\]]+ *[,;] *[^ ,;()\[\]]+ *[\[\])]").expect("a tested constant")
    });
    let pairs = INTERVAL.find_iter(text).map(|it| it.as_str());
    let numeric = pairs.filter(|it| it.contains(|c: char| c.is_ascii_digit() || c == '∞'));
    numeric.map(|it| (it.chars().next(), it.chars().next_back()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scorers::testing::score;

    #[test]
    fn presentation_is_ignored_but_signs_are_not() {
        for (output, expected, equal) in [
            (" PARIS. ", "Paris", true),
            ("-5", "5", false),
            ("C", "C++", false),
            (".5", "5", false),
            ("2³", "23", false),
            ("", "", true),
        ] {
            assert_eq!(score(&normalised_exact(), output, expected).passed, Some(equal), "{output}");
        }
        assert_eq!(score(&normalised_exact(), 42, "42").passed, Some(true));
    }
}
