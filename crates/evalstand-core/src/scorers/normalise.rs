//! Folds away what does not change an answer: Unicode form, case, spacing, and punctuation around words.

use super::chars::{is_digit, is_other_number, is_space};
use crate::spelling::fold;

/// The folded words of `text` without the punctuation around them, one space apart. `.5` keeps its point and
/// `–5` its dash, so that neither turns into 5.
pub(super) fn normalise(text: &str) -> String {
    join_words(&fold_keeping_numbers(text), |word| {
        let word = word.trim_end_matches(is_decoration);
        let core = word.trim_start_matches(is_decoration);
        let lead = &word[..word.len() - core.len()];
        match lead.strip_suffix(['.', '–']) {
            Some(rest) if core.starts_with(is_digit) && !rest.ends_with('.') => &word[rest.len()..],
            _ => core,
        }
    })
}

/// Folding would run a superscript or a fraction into the digits before it: 10⁶ is not 106.
fn fold_keeping_numbers(text: &str) -> String {
    if text.is_ascii() {
        return fold(text);
    }
    let (mut folded, mut start) = (String::new(), 0);
    for (at, number) in text.match_indices(is_other_number) {
        if text[..at].ends_with(is_digit) || (start > 0 && at == start) {
            folded += &fold(&text[start..at]);
            folded += number;
            start = at + number.len();
        }
    }
    folded + &fold(&text[start..])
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
    use super::*;

    #[test]
    fn form_case_spacing_and_outer_punctuation_are_folded() {
        for (text, normal) in [
            ("  “Paris”. ", "paris"),
            ("STRAßE", "strasse"),
            ("ΟΔΟΣ οδος ЖУК ｶﾞ", "οδοσ οδοσ жук ガ"),
            ("cafe\u{301} ４２ ﬁn", "café 42 fin"),
            ("a\x1fb\u{a0}c", "a b c"),
            ("don't (3.14)", "don't 3.14"),
            ("-5 $1 2% C++", "-5 $1 2% c++"),
            ("? !", ""),
        ] {
            assert_eq!(normalise(text), normal);
        }
    }
}
