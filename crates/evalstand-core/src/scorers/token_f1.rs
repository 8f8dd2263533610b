//! [`TokenF1`]: word overlap, as the SQuAD benchmark defines it.

use foldhash::HashMap;

use super::chars::{is_letter, is_punctuation, is_space, is_unspaced, is_word};
use super::expected::best_text_match;
use super::text::{EMPTY_OUTPUT, is_unanswered};
use super::{Rule, Sample};
use crate::Score;
use crate::spelling::composed;

/// SQuAD's F1 over the words of both texts, without case, punctuation or articles.
pub fn token_f1() -> TokenF1 {
    TokenF1
}

/// The scorer that [`token_f1`] returns.
#[derive(Clone, Copy, Debug)]
pub struct TokenF1;

impl Rule for TokenF1 {
    fn name(&self) -> &'static str {
        "token_f1"
    }

    fn score(&self, sample: &Sample) -> Score {
        best_text_match(self, sample, |output, expected| {
            if is_unanswered(output, expected) {
                return Score::graded(self.name(), 0.0).because(EMPTY_OUTPUT);
            }
            let texts = [output, expected].map(composed);
            // English keeps SQuAD's own rule, so that its values can be compared with published ones.
            let is_english = !texts.iter().any(|text| text.contains(|c: char| !c.is_ascii() && is_letter(c)));
            let [output, expected] =
                texts.map(|text| if is_english { simplify(&text) } else { simplify(&spaced(&text)) });
            let (output, expected) = (words(&output), words(&expected));
            if output.is_empty() && expected.is_empty() {
                return Score::graded(self.name(), 1.0);
            }
            f_measure(self.name(), count_shared(&output, &expected), output.len(), expected.len())
        })
    }
}

/// The harmonic mean of precision and recall, with both in the metadata.
pub(super) fn f_measure(name: &str, shared: usize, given: usize, wanted: usize) -> Score {
    let [precision, recall] = [given, wanted].map(|total| shared as f64 / total.max(1) as f64);
    let value = if shared == 0 { 0.0 } else { 2.0 * precision * recall / (precision + recall) };
    Score::graded(name, value).with("precision", precision).with("recall", recall)
}

/// `text` without the punctuation of other scripts. Where a script has no spaces, each character is a word.
fn spaced(text: &str) -> String {
    let mut spaced = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '’' => {}
            _ if !c.is_ascii() && is_punctuation(c) => spaced.push(' '),
            _ if is_unspaced(c) => spaced.extend([' ', c, ' ']),
            _ => spaced.push(c),
        }
    }
    spaced
}

fn simplify(text: &str) -> String {
    let mut lower = text.to_lowercase();
    lower.retain(|c| !c.is_ascii_punctuation());
    let mut simple = String::with_capacity(lower.len());
    for piece in lower.split_inclusive(|c| !is_word(c)) {
        let word = piece.trim_end_matches(|c| !is_word(c));
        simple.push_str(if matches!(word, "a" | "an" | "the") { " " } else { word });
        simple.push_str(&piece[word.len()..]);
    }
    simple
}

fn words(text: &str) -> Vec<&str> {
    text.split(is_space).filter(|word| !word.is_empty()).collect()
}

fn count_shared(output: &[&str], expected: &[&str]) -> usize {
    let mut unmatched = HashMap::<&str, usize>::default();
    for word in expected {
        *unmatched.entry(word).or_default() += 1;
    }
    let mut shared = 0;
    for word in output {
        if let Some(left) = unmatched.get_mut(word).filter(|left| **left > 0) {
            *left -= 1;
            shared += 1;
        }
    }
    shared
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::scorers::testing::{score, seeded};

    #[test]
    fn words_are_counted_as_squad_counts_them() {
        for (output, expected, f1) in [
            ("The Eiffel Tower!", "eiffel tower", 1.0),
            ("tower eiffel", "eiffel tower", 1.0),
            ("cat cat cat", "cat", 0.5),
            ("theatre", "atre", 0.0),
            ("北京。", "北京", 1.0),
            ("北京", "南京", 0.5),
            ("«Привет», мир…", "привет мир", 1.0),
            ("", "the", 0.0),
            ("", "", 1.0),
        ] {
            assert_eq!(score(&token_f1(), output, expected).value, Some(f1), "{output}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn swapping_the_texts_keeps_the_value(a in "x[abé ,]{0,20}", b in "x[abé ,]{0,20}") {
            prop_assert_eq!(score(&token_f1(), &*a, &*b).value, score(&token_f1(), &*b, &*a).value);
        }
    }
}
