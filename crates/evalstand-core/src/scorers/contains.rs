//! [`Contains`]: the expected text appears in the output.

use super::expected::best_text_match;
use super::normalise::normalise;
use super::phrase::has_phrase;
use super::text::{EMPTY_OUTPUT, is_blank, quote};
use super::{Rule, Sample};
use crate::Score;

/// Passes when the expected text appears in the output as whole words and whole numbers.
pub fn contains() -> Contains {
    Contains
}

/// The scorer that [`contains`] returns.
#[derive(Clone, Copy, Debug)]
pub struct Contains;

impl Rule for Contains {
    fn name(&self) -> &'static str {
        "contains"
    }

    fn score(&self, sample: &Sample) -> Score {
        best_text_match(self, sample, |output, expected| {
            let (text, phrase) = (searchable(output), searchable(expected));
            let reason = if has_phrase(&text, &phrase) {
                return Score::verdict(self.name(), true);
            } else if phrase.is_empty() {
                return Score::error(
                    self.name(),
                    "not measured: the expected value has no words to look for; give it some",
                );
            } else if is_blank(output) {
                EMPTY_OUTPUT.into()
            } else if text.contains(&phrase) {
                format!("{} appears only as part of another word or number", quote(expected))
            } else {
                format!("the output does not contain {}", quote(expected))
            };
            Score::verdict(self.name(), false).because(reason)
        })
    }
}

fn searchable(text: &str) -> String {
    let text = normalise(text);
    if text.is_ascii() { text } else { text.replace(['\u{2212}', '–'], "-") }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::scorers::testing::{score, seeded};

    fn assert_found(expected: &str, outputs: &[&str], found: bool) {
        for output in outputs {
            assert_eq!(score(&contains(), *output, expected).passed, Some(found), "{expected} in {output}");
        }
    }

    #[test]
    fn a_number_is_not_found_inside_another() {
        let others = ["25", "52", "-5", "−5", "–5", "-$5", "5.5", "0.5", "it is .5", "5,000", "5e3", "5.0.1"];
        assert_found("5", &others, false);
        assert_found("5", &["答案是25", "答案是-5", "5万", "h5", "x=-5"], false);
        assert_found("21", &["2½ cups", "2¹", "21½"], false);
        assert_found("10⁶", &["106 cells", "10⁶⁰"], false);
        assert_found("500", &["1,500"], false);
        assert_found("-5", &["5", "3-5"], false);
        assert_found("五", &["二十五"], false);
    }

    #[test]
    fn a_number_is_found_beside_signs_and_units() {
        let outputs =
            ["$5", "5%", "It is 5.", "(5)", "5km", "$5.00", "3-5", "- 5", "25 or 5", "4,5,6", "no.5"];
        assert_found("5", &outputs, true);
        assert_found("10⁶ m2", &["about 10⁶ M²."], true);
        assert_found("-5", &["x = −5", "是-5"], true);
    }

    #[test]
    fn a_word_is_found_only_whole() {
        assert_found("no", &["know", "nothing", "piano", "noël"], false);
        assert_found("can", &["I can’t"], false);
        assert_found("C", &["C++"], false);
        assert_found("राम", &["रामायण"], false);
        assert_found("Paris", &["Paris's", "**Paris**", "_Paris_", "PARIS!", "Parisian Paris"], true);
    }

    #[test]
    fn scripts_without_spaces_need_no_boundary() {
        assert_found("北京", &["中国的首都是北京市。"], true);
        assert_found("東京", &["首都は東京です"], true);
        assert_found("กรุงเทพ", &["เมืองหลวงคือกรุงเทพมหานคร"], true);
        assert_found("서울", &["수도는 서울입니다"], true);
        assert_found("5", &["答案是5个", "５です", "5개"], true);
        assert_found("Paris", &["首都是Paris市", "Paris는"], true);
    }

    #[test]
    fn nothing_is_never_found() {
        for output in ["", "a"] {
            assert!(score(&contains(), output, "").error.unwrap().starts_with("not measured"));
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn one_integer_is_found_in_another_only_if_they_are_equal(a in -120..120, b in -12..12) {
            prop_assert_eq!(score(&contains(), format!("It is {a}."), b).passed, Some(a == b));
        }
    }
}
