//! Classes of characters, drawn as Python draws them so that scores carry over.

use icu_properties::CodePointMapData;
use icu_properties::props::{GeneralCategory, GeneralCategoryGroup};

fn category(c: char) -> GeneralCategory {
    CodePointMapData::<GeneralCategory>::new().get(c)
}

/// What Python's `str.split` splits on: Unicode whitespace and the four separator controls.
pub(super) fn is_space(c: char) -> bool {
    c.is_whitespace() || ('\x1c'..='\x1f').contains(&c)
}

/// A letter or a number of any script.
pub(super) fn is_alphanumeric(c: char) -> bool {
    if c.is_ascii() {
        return c.is_ascii_alphanumeric();
    }
    GeneralCategoryGroup::Letter.union(GeneralCategoryGroup::Number).contains(category(c))
}

/// Python's `\w`.
pub(super) fn is_word(c: char) -> bool {
    c == '_' || is_alphanumeric(c)
}

/// An accent or vowel sign, which belongs to the letter before it.
pub(super) fn is_mark(c: char) -> bool {
    !c.is_ascii() && GeneralCategoryGroup::Mark.contains(category(c))
}

/// A letter of any script.
pub(super) fn is_letter(c: char) -> bool {
    c.is_ascii_alphabetic() || (!c.is_ascii() && GeneralCategoryGroup::Letter.contains(category(c)))
}

/// A full stop, quote, bracket or dash of any script.
pub(super) fn is_punctuation(c: char) -> bool {
    GeneralCategoryGroup::Punctuation.contains(category(c))
}

/// A decimal digit of any script.
pub(super) fn is_digit(c: char) -> bool {
    c.is_ascii_digit() || (!c.is_ascii() && category(c) == GeneralCategory::DecimalNumber)
}

/// A superscript, a fraction such as ½, or another number that is no decimal digit.
pub(super) fn is_other_number(c: char) -> bool {
    !c.is_ascii() && category(c) == GeneralCategory::OtherNumber
}

/// The ASCII form of a decimal digit of any script; any other character is returned as it is.
pub(super) fn to_ascii_digit(c: char) -> char {
    if c.is_ascii() || !is_digit(c) {
        return c;
    }
    // Unicode lays digits out in runs of ten, from zero.
    let before = ('\0'..c).rev().take_while(|&earlier| is_digit(earlier)).count();
    char::from(b'0' + (before % 10) as u8)
}

/// A hyphen or the Unicode minus sign.
pub(super) fn is_minus(c: char) -> bool {
    matches!(c, '-' | '\u{2212}')
}

/// A currency sign, such as `$` or `€`.
pub(super) fn is_currency(c: char) -> bool {
    c == '$' || (!c.is_ascii() && category(c) == GeneralCategory::CurrencySymbol)
}

/// A Chinese or Japanese numeral, which continues a number rather than ending it.
pub(super) fn is_han_numeral(c: char) -> bool {
    !c.is_ascii() && "〇零一二三四五六七八九十百千万萬亿億".contains(c)
}

/// Whether `c` is from a script in which no space marks the end of a word.
/// Korean counts, because its particles attach to the word before.
pub(super) fn is_unspaced(c: char) -> bool {
    let in_script = matches!(u32::from(c),
        0x0E00..=0x109F // Thai, Lao, Tibetan, Myanmar
        | 0x1100..=0x11FF // Hangul jamo
        | 0x1780..=0x17FF // Khmer
        | 0x2E80..=0xA4CF // Han, kana, Bopomofo, Yi
        | 0xAC00..=0xD7FF // Hangul
        | 0xF900..=0xFAFF // Han, compatibility forms
        | 0xFF66..=0xFFDC // half-width kana and jamo
        | 0x20000..=0x3FFFF // rarer Han
    );
    in_script && (c > '\u{2000}' || !is_digit(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_of_any_script_have_their_value() {
        assert_eq!("٣७９𝟘𝟡x²".chars().map(to_ascii_digit).collect::<String>(), "37909x²");
    }
}
