//! [`Levenshtein`] and [`Ratio`]: how few edits turn the output into the expected text.

use rapidfuzz::distance;

use super::expected::best_text_match;
use super::normalise::normalise;
use super::text::{EMPTY_OUTPUT, is_unanswered};
use super::{Rule, Sample};
use crate::Score;

/// One minus the edit distance over the longer length, on normalised text. It gives no verdict.
pub fn levenshtein() -> Levenshtein {
    Levenshtein
}

/// The share of characters that the normalised texts have in common, in order. It gives no verdict.
pub fn ratio() -> Ratio {
    Ratio
}

/// The scorer that [`levenshtein`] returns.
#[derive(Clone, Copy, Debug)]
pub struct Levenshtein;

/// The scorer that [`ratio`] returns.
#[derive(Clone, Copy, Debug)]
pub struct Ratio;

impl Rule for Levenshtein {
    fn name(&self) -> &'static str {
        "levenshtein"
    }

    fn score(&self, sample: &Sample) -> Score {
        compare(self, sample, |a, b| {
            let edits = distance::levenshtein::distance(a.iter().copied(), b.iter().copied());
            Score::graded(self.name(), similarity(edits, a.len().max(b.len()))).with("distance", edits)
        })
    }
}

impl Rule for Ratio {
    fn name(&self) -> &'static str {
        "ratio"
    }

    fn score(&self, sample: &Sample) -> Score {
        compare(self, sample, |a, b| {
            let edits = distance::indel::distance(a.iter().copied(), b.iter().copied());
            // Going through a percentage rounds as Python's rapidfuzz does, so old baselines tie.
            Score::graded(self.name(), similarity(edits, a.len() + b.len()) * 100.0 / 100.0)
        })
    }
}

fn compare(rule: &impl Rule, sample: &Sample, measure: impl Fn(&[char], &[char]) -> Score) -> Score {
    best_text_match(rule, sample, |output, expected| {
        let letters = |text: &str| normalise(text).chars().collect::<Vec<_>>();
        let score = measure(&letters(output), &letters(expected));
        if is_unanswered(output, expected) {
            return Score { value: Some(0.0), ..score }.because(EMPTY_OUTPUT);
        }
        score
    })
}

fn similarity(edits: usize, most_edits: usize) -> f64 {
    1.0 - edits as f64 / most_edits.max(1) as f64
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::scorers::testing::{score, seeded};

    #[test]
    fn edits_are_counted_in_characters_of_normalised_text() {
        for (output, expected, by_levenshtein, by_ratio) in [
            ("kitten", "sitting", 4.0 / 7.0, 8.0 / 13.0),
            ("PARIS!", "paris", 1.0, 1.0),
            ("北京市", "北京", 2.0 / 3.0, 0.8),
            ("", "", 1.0, 1.0),
        ] {
            for (rule, value) in [(&levenshtein() as &dyn Rule, by_levenshtein), (&ratio(), by_ratio)] {
                let score = score(rule, output, expected);
                assert!((score.value.unwrap() - value).abs() < 1e-12 && score.passed.is_none(), "{score:?}");
            }
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn the_distance_agrees_with_the_textbook_algorithm(a in "[abé語]{0,150}", b in "[abé語]{0,150}") {
            let score = score(&levenshtein(), &*a, &*b);
            prop_assert_eq!(&score.metadata["distance"], strsim::levenshtein(&a, &b));
        }
    }
}
