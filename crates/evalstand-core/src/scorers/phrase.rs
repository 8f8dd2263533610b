//! Finds a phrase in a text as whole words and whole numbers.

use super::chars::{
    is_alphanumeric, is_currency, is_digit, is_han_numeral, is_mark, is_other_number, is_unspaced,
};

/// Whether `phrase` occurs in `text` other than inside a longer word or number. Both come folded.
pub(super) fn has_phrase(text: &str, phrase: &str) -> bool {
    let Some(first) = memchr::memmem::find(text.as_bytes(), phrase.as_bytes()).filter(|_| !phrase.is_empty())
    else {
        return false;
    };
    let numeral = phrase.chars().all(|c| is_digit(c) || is_han_numeral(c));
    let stands_alone = |start: usize| {
        let (before, after) = (&text[..start], &text[start + phrase.len()..]);
        let in_numeral = numeral && (before.ends_with(is_han_numeral) || after.starts_with(is_han_numeral));
        !in_numeral && starts_cleanly(before, phrase) && ends_cleanly(phrase, after)
    };
    stands_alone(first) || occurrences(&text[first..], phrase).any(|start| stands_alone(first + start))
}

/// Every start of `phrase`, overlapping ones too. Knuth-Morris-Pratt keeps this linear, where
/// searching again after each rejected match would not be.
fn occurrences<'a>(text: &'a str, phrase: &'a str) -> impl Iterator<Item = usize> + 'a {
    let phrase = phrase.as_bytes();
    let advance = move |borders: &[usize], mut matched: usize, byte: u8| {
        while matched > 0 && phrase.get(matched) != Some(&byte) {
            matched = borders[matched - 1];
        }
        matched + usize::from(phrase[matched] == byte)
    };
    let mut borders = vec![0; phrase.len()];
    for index in 1..phrase.len() {
        borders[index] = advance(&borders, borders[index - 1], phrase[index]);
    }
    let mut matched = 0;
    text.bytes().enumerate().filter_map(move |(index, byte)| {
        matched = advance(&borders, matched, byte);
        (matched == phrase.len()).then(|| index + 1 - matched)
    })
}

fn is_in_spaced_word(c: char) -> bool {
    let is_variation_selector = ('\u{fe00}'..='\u{fe0f}').contains(&c);
    !is_unspaced(c) && (is_alphanumeric(c) || (is_mark(c) && !is_variation_selector))
}

fn starts_cleanly(before: &str, phrase: &str) -> bool {
    if before.ends_with(is_in_spaced_word) && phrase.starts_with(is_in_spaced_word) {
        return false;
    }
    if phrase.strip_prefix('-').is_some_and(|rest| rest.starts_with(is_digit)) {
        return !before.ends_with(is_in_spaced_word);
    }
    if !phrase.trim_start_matches(is_currency).starts_with(is_digit) {
        return true;
    }
    // After a word or a number, a hyphen joins (3-5, covid-19) and is no sign.
    let signed = before.strip_suffix(is_currency).unwrap_or(before).strip_suffix('-');
    let negative = signed.is_some_and(|rest| !rest.ends_with(|c| c == '-' || is_in_spaced_word(c)));
    let fraction = before
        .strip_suffix('.')
        .is_some_and(|rest| rest.ends_with(is_digit) || !rest.ends_with(|c| c == '.' || is_alphanumeric(c)));
    let grouped = before.strip_suffix(',').is_some_and(|rest| rest.ends_with(is_digit));
    !(negative || fraction || (grouped && starts_with_thousands(phrase)))
}

fn ends_cleanly(phrase: &str, after: &str) -> bool {
    if phrase.ends_with(is_digit) {
        return !continues_number(after);
    }
    let continues_word = after.starts_with(is_in_spaced_word)
        || after.starts_with("++")
        || after.strip_prefix(['\'', '’']).is_some_and(|rest| {
            // "can't" does not say "can", though "Paris's" does name Paris.
            rest.strip_prefix('t').is_some_and(|rest| !rest.starts_with(is_in_spaced_word))
        });
    !(continues_word && phrase.ends_with(is_in_spaced_word))
}

/// A unit (5km) or a fraction of zeros (5.00) leaves a number as it was.
fn continues_number(after: &str) -> bool {
    if let Some(fraction) = after.strip_prefix('.').filter(|rest| rest.starts_with(is_digit)) {
        let rest = fraction.trim_start_matches('0');
        return rest.strip_prefix('.').unwrap_or(rest).starts_with(is_digit);
    }
    if let Some(group) = after.strip_prefix(',') {
        return starts_with_thousands(group);
    }
    let exponent = after.strip_prefix('e').map(|rest| rest.strip_prefix(['+', '-']).unwrap_or(rest));
    exponent.unwrap_or(after).starts_with(is_digit) || after.starts_with(is_other_number)
}

fn starts_with_thousands(text: &str) -> bool {
    text.chars().take(4).take_while(|&c| is_digit(c)).count() == 3
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::scorers::testing::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn overlapping_occurrences_are_all_found(text in "[aé]{0,20}", phrase in "[aé]{1,4}") {
            let starts = text.char_indices().map(|(start, _)| start);
            let naive: Vec<_> = starts.filter(|&start| text[start..].starts_with(&phrase)).collect();
            prop_assert_eq!(occurrences(&text, &phrase).collect::<Vec<_>>(), naive);
        }
    }
}
