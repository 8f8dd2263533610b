//! [`RougeL`]: the longest common subsequence of words, as the rouge-score package defines it.

use foldhash::HashMap;
use rapidfuzz::distance::lcs_seq;

use super::chars::{is_alphanumeric, is_mark, is_unspaced};
use super::text::both_texts;
use super::token_f1::f_measure;
use super::{Rule, Sample, attempt};
use crate::Score;

/// The ROUGE-L F-measure, without stemming.
pub fn rouge_l() -> RougeL {
    RougeL
}

/// The scorer that [`rouge_l`] returns.
#[derive(Clone, Copy, Debug)]
pub struct RougeL;

impl Rule for RougeL {
    fn name(&self) -> &'static str {
        "rouge_l"
    }

    fn score(&self, sample: &Sample) -> Score {
        attempt(self, || {
            let (output, expected) = both_texts(sample)?;
            let (output, expected) = (output.to_lowercase(), expected.to_lowercase());
            let split = if suits_ascii_words(&expected) { ascii_words } else { words_of_any_script };
            let mut ids = HashMap::default();
            let [output, expected] = [&output, &expected].map(|text| {
                let id_of = |word| {
                    let next = ids.len() as u64;
                    *ids.entry(word).or_insert(next)
                };
                split(text).into_iter().map(id_of).collect::<Vec<_>>()
            });
            let shared = lcs_seq::similarity(output.iter().copied(), expected.iter().copied());
            Ok(f_measure(self.name(), shared, output.len(), expected.len()))
        })
    }
}

/// rouge-score drops everything but ASCII letters and digits, which leaves nothing of other scripts.
fn suits_ascii_words(text: &str) -> bool {
    let is_latin = |c: char| c < '\u{250}' || ('\u{1e00}'..='\u{1eff}').contains(&c);
    let letters = || text.chars().filter(|c| c.is_alphabetic());
    text.is_ascii()
        || (text.contains(|c: char| c.is_ascii_alphanumeric())
            && 2 * letters().filter(|&c| is_latin(c)).count() >= letters().count())
}

fn ascii_words(text: &str) -> Vec<&str> {
    text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect()
}

/// Where a script has no spaces, each character is a word.
fn words_of_any_script(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for run in text.split(|c| !is_alphanumeric(c) && !is_mark(c)) {
        for piece in run.split_inclusive(is_unspaced) {
            let (spaced, single) = piece.split_at(piece.trim_end_matches(is_unspaced).len());
            words.extend([spaced, single].into_iter().filter(|word| !word.is_empty()));
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::scorers::testing::{score, seeded};

    #[test]
    fn words_count_in_order_in_any_script() {
        for (output, expected, value) in [
            (
                "The quick brown dog jumps on the log.",
                "The quick brown fox jumps over the lazy dog",
                10.0 / 17.0,
            ),
            ("b a", "a b", 0.5),
            ("caf", "café", 1.0),
            ("Привет, мир", "привет друг", 0.5),
            ("北京大学", "南京大学", 0.75),
            ("", "", 0.0),
        ] {
            assert!((score(&rouge_l(), output, expected).value.unwrap() - value).abs() < 1e-12, "{output}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_text_with_a_word_matches_itself(text in "[aéя語ก]\\PC{0,30}") {
            prop_assert_eq!(score(&rouge_l(), &*text, &*text).value, Some(1.0));
        }
    }
}
