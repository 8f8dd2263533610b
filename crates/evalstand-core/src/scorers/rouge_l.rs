//! [`RougeL`]: the longest common subsequence of words, as the rouge-score package defines it.

use foldhash::HashMap;
use rapidfuzz::distance::lcs_seq;

use super::chars::{is_digit, is_letter, is_mark, is_unspaced};
use super::expected::best_text_match;
use super::token_f1::f_measure;
use super::{Rule, Sample};
use crate::Score;
use crate::spelling::composed;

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
        best_text_match(self, sample, |output, expected| {
            let [output, expected] = [output, expected].map(|text| composed(text).to_lowercase());
            let mut ids = HashMap::default();
            let [output, expected] = [&output, &expected].map(|text| {
                let id_of = |word| {
                    let next = ids.len() as u64;
                    *ids.entry(word).or_insert(next)
                };
                words(text).into_iter().map(id_of).collect::<Vec<_>>()
            });
            let shared = lcs_seq::similarity(output.iter().copied(), expected.iter().copied());
            f_measure(self.name(), shared, output.len(), expected.len())
        })
    }
}

/// rouge-score's words, with the letters of every script. Where a script has no spaces, each character is one.
fn words(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for run in text.split(|c| !is_letter(c) && !is_digit(c) && !is_mark(c)) {
        // A mark with no letter before it belongs to a symbol, such as an emoji.
        let run = run.trim_start_matches(is_mark);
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
            ("bà má", "bò mè", 0.0),
            ("cafe\u{301}", "café", 1.0),
            ("It’s “ok” ✔\u{fe0f} — 2 m²", "it s ok 2 m", 1.0),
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
