//! Folds away what does not change an answer: Unicode form, case, spacing, and punctuation around words.

use caseless::Caseless;
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfkc_quick};

use super::chars::{is_digit, is_space, is_unspaced};

/// The folded words of `text` without the punctuation around them, one space apart.
pub(super) fn normalise(text: &str) -> String {
    join_words(&fold(text), |word| word.trim_matches(is_decoration))
}

/// Like [`normalise`], but `.5` keeps its point and `–5` its dash, so that neither turns into 5.
pub(super) fn normalise_keeping_numbers(text: &str) -> String {
    join_words(&fold(text), |word| {
        let word = word.trim_end_matches(is_decoration);
        let core = word.trim_start_matches(is_decoration);
        let lead = &word[..word.len() - core.len()];
        match lead.strip_suffix(['.', '–']) {
            Some(rest) if core.starts_with(is_digit) && !rest.ends_with('.') => &word[rest.len()..],
            _ => core,
        }
    })
}

/// NFKC, then full case folding.
pub(super) fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let mut folded = String::with_capacity(text.len());
    // Nothing composes with a space, so only the words that need the slow path take it.
    for word in text.split_inclusive(' ') {
        if word.is_ascii() || is_nfkc_quick(word.chars()) == IsNormalized::Yes {
            word.chars().for_each(|c| push_folded(&mut folded, c));
        } else {
            word.nfkc().for_each(|c| push_folded(&mut folded, c));
        }
    }
    folded
}

fn push_folded(folded: &mut String, c: char) {
    if c.is_ascii() || (is_unspaced(c) && !c.is_uppercase()) {
        folded.push(c.to_ascii_lowercase());
    } else {
        folded.extend(std::iter::once(c).default_case_fold());
    }
}

fn join_words(text: &str, trim: impl Fn(&str) -> &str) -> String {
    let mut joined = String::with_capacity(text.len());
    for word in text.split(is_space).map(trim).filter(|word| !word.is_empty()) {
        if !joined.is_empty() {
            joined.push(' ');
        }
        joined.push_str(word);
    }
    joined
}

/// Signs such as `-`, `$`, `%` and `+` are left out, because they change an answer.
fn is_decoration(c: char) -> bool {
    matches!(c, '.' | ',' | ';' | ':' | '!' | '?' | '—' | '–')
        || matches!(c, '(' | ')' | '[' | ']' | '{' | '}' | '<' | '>')
        || matches!(c, '"' | '\'' | '`' | '«' | '»' | '“' | '”' | '‘' | '’')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::scorers::testing::seeded;

    #[test]
    fn form_case_spacing_and_outer_punctuation_are_folded() {
        for (text, normal) in [
            ("  “Paris”. ", "paris"),
            ("STRAßE", "strasse"),
            ("cafe\u{301} ４２ ﬁn", "café 42 fin"),
            ("a\x1fb\u{a0}c", "a b c"),
            ("don't (3.14)", "don't 3.14"),
            ("-5 $1 2% C++", "-5 $1 2% c++"),
            ("? !", ""),
        ] {
            assert_eq!(normalise(text), normal);
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn folding_word_by_word_equals_folding_the_whole(text in "(\\PC| |e|\u{301}|한){0,30}") {
            prop_assert_eq!(fold(&text), text.nfkc().default_case_fold().collect::<String>());
        }
    }
}
