//! Finds the numbers in prose. Each is read whole, or is called ambiguous: a part never stands for it.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::chars::{is_currency, is_han_numeral, is_minus, is_unspaced, is_word, to_ascii_digit};
use crate::spelling::fold;

const SCALES: [(&str, i32); 12] = [
    ("hundred", 2),
    ("thousand", 3),
    ("lakh", 5),
    ("lakhs", 5),
    ("million", 6),
    ("mio", 6),
    ("crore", 7),
    ("crores", 7),
    ("billion", 9),
    ("bn", 9),
    ("mrd", 9),
    ("trillion", 12),
];
/// Words that also change the number before them, by an amount that is not worked out.
const OTHER_SCALES: &str = "dozen dozens hundreds thousands millions billions trillions quadrillion mn mln mil bln tn \
    tsd tausend millionen milliarde milliarden milliard milliards millón millones milhões milioni squared cubed";
const SUPERSCRIPTS: &str = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺";

/// A stretch of text with digits in it.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Numeral {
    /// A number, in the syntax of a float.
    Read(String),
    /// No one number, such as `3:30` or `1,2,3`.
    Ambiguous(String),
    /// Digits that may be no number at all, such as `3D` or `1.2.3`.
    Code(String),
}

/// The numerals of `text`, from left to right.
pub(super) fn numerals(text: &str) -> Vec<Numeral> {
    let text = plain(text);
    let (mut found, mut rest) = (Vec::new(), &*text);
    while let Some(at) = rest.find(|c: char| c.is_ascii_digit() || matches!(c, '-' | '+' | '.')) {
        let (before, here) = text.split_at(text.len() - rest.len() + at);
        let unsigned = match here.strip_prefix(['-', '+']) {
            Some(rest) => rest.strip_prefix(is_currency).unwrap_or(rest),
            None => here,
        };
        let is_in_word = before.ends_with(joins_token) || (before.ends_with('.') && here.starts_with('.'));
        if !starts_with_digit(unsigned.strip_prefix('.').unwrap_or(unsigned))
            || (is_in_word && !starts_with_digit(here))
        {
            rest = &here[1..];
            continue;
        }
        let (mut value, after) = quantity(unsigned);
        rest = skip_joined(after);
        let is_power_of_unit = before.trim_end_matches('{').ends_with(['^', '_']);
        if is_in_word || is_power_of_unit || is_ordinal(after) {
            continue;
        }
        let written = &here[..here.len() - rest.len()];
        let is_pair = before.ends_with(['(', '[']) && rest.starts_with([')', ']']) && is_pair(written);
        if rest.len() < after.len()
            || is_pair
            || is_in_formula(before, rest)
            || is_bound(before)
            || is_scaled(rest)
        {
            value = None;
        }
        let mut is_negative = here.starts_with('-');
        if let Some(earlier) = before_spoken_minus(before) {
            // `9 minus 5` and `plus or minus 5` are not -5.
            let is_operator = earlier.ends_with(|c: char| c.is_ascii_digit()) || earlier.ends_with(" or");
            value = value.filter(|_| !is_negative && !is_operator);
            is_negative = true;
        }
        // A footnote's mark, as in `42 [1]`.
        if let Some(earlier) = before.strip_suffix('[').map(|it| it.trim_end_matches([' ', '.']))
            && !found.is_empty()
            && rest.starts_with(']')
            && digits(written).1.is_empty()
            && !earlier.ends_with([':', '=', '[', ','])
            && !earlier.ends_with(" is")
        {
            if !earlier.ends_with(|c: char| c.is_ascii_digit()) {
                found.push(Numeral::Code(format!("[{written}]")));
            }
            continue;
        }
        let word = rest.trim_start_matches(|c| joins_token(c) || is_han_numeral(c));
        // `24m^2` has a unit, where `24m` may be millions.
        let is_unit = word.starts_with('^')
            && ["m", "cm", "mm", "km", "ft"].contains(&&rest[..rest.len() - word.len()]);
        found.push(match value {
            _ if word.len() < rest.len() && !is_unit => Numeral::Code(here[..here.len() - word.len()].into()),
            Some(value) if is_negative => Numeral::Read(format!("-{value}")),
            Some(value) => Numeral::Read(value),
            None if written.matches('.').count() > 1 => Numeral::Code(written.into()),
            None => Numeral::Ambiguous(written.into()),
        });
        rest = word;
    }
    found
}

/// `text` with ASCII in place of the ways in which other scripts, typesetting and LaTeX write a number.
fn plain(text: &str) -> Cow<'_, str> {
    static LATEX: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"([0-9] ?)?\\[dt]?frac\{(-?[0-9.,]+)\}\{([0-9.,]+)\}|\^\{([-+]?[0-9.]+)\}";
        Regex::new(pattern).expect("a tested constant")
    });
    let mut text = Cow::Borrowed(text);
    if !text.is_ascii() {
        let (mut ascii, mut previous) = (String::with_capacity(text.len()), ' ');
        for c in text.chars() {
            match c {
                ..='\x7f' => ascii.push(c),
                '\u{a0}' | '\u{2009}' | '\u{202f}' => ascii.push(' '),
                '’' | '٬' => ascii.push('\''),
                '٫' | '．' => ascii.push('.'),
                '⁄' => ascii.push('/'),
                '¼'..='¾' | '⅐'..='⅞' => {
                    ascii.extend(ascii.ends_with(|c: char| c.is_ascii_digit()).then_some(' '));
                    ascii += &fold(&c.to_string()).replace('⁄', "/");
                }
                _ if SUPERSCRIPTS.contains(c) => {
                    ascii.extend((!SUPERSCRIPTS.contains(previous)).then_some('^'));
                    ascii += &fold(&c.to_string()).replace(is_minus, "-");
                }
                _ if is_minus(c) || matches!(c, '\u{2010}'..='\u{2013}' | '－') => ascii.push('-'),
                _ => ascii.push(to_ascii_digit(c)),
            }
            previous = c;
        }
        text = ascii.into();
    }
    if text.contains(['\\', '{']) {
        let signs = [
            ("{,}", ","),
            ("{.}", "."),
            ("\\!", ""),
            ("\\,", " "),
            ("\\ ", " "),
            ("\\$", "$"),
            ("\\times", "×"),
            ("\\cdot", "×"),
        ];
        let signs = signs.iter().fold(text.into_owned(), |text, (latex, sign)| text.replace(latex, sign));
        let rewritten = LATEX.replace_all(&signs, |parts: &Captures| match (parts.get(4), parts.get(1)) {
            (Some(exponent), _) => format!("^{}", exponent.as_str()),
            (_, Some(whole)) => format!("{} {}/{}", whole.as_str().trim(), &parts[2], &parts[3]),
            _ => format!("{}/{}", &parts[2], &parts[3]),
        });
        text = rewritten.into_owned().into();
    }
    text
}

/// The value of the decimal, fraction or power that `text` starts with, and what follows it.
fn quantity(text: &str) -> (Option<String>, &str) {
    let (digits, rest) = decimal(text);
    let Some(digits) = digits else { return (None, rest) };
    let float = |digits: &str| digits.parse::<f64>().unwrap_or(f64::NAN);
    let computed = |value: f64, rest| (value.is_finite().then(|| value.to_string()), rest);
    let times_ten = || {
        rest.trim_start_matches(' ')
            .strip_prefix(['×', 'x', '*', '·'])?
            .trim_start_matches(' ')
            .strip_prefix("10^")
    };
    if let Some((exponent, rest)) = rest.strip_prefix(['e', 'E']).or_else(times_ten).and_then(integer) {
        return (Some(format!("{digits}e{exponent}")), rest);
    }
    if let Some((exponent, rest)) = rest.strip_prefix('^').and_then(integer) {
        let is_ten = digits == "10";
        return if is_ten {
            (Some(format!("1e{exponent}")), rest)
        } else {
            computed(float(&digits).powf(float(exponent)), rest)
        };
    }
    if let Some((below, rest)) = denominator(rest) {
        return computed(float(&digits) / below, rest);
    }
    if let Some((above, after)) = rest
        .strip_prefix(" and ")
        .or(rest.strip_prefix(' '))
        .filter(|it| starts_with_digit(it))
        .and_then(integer)
        && let Some((below, rest)) = denominator(after)
    {
        let is_proper = float(above) < below && !digits.contains('.');
        return computed(if is_proper { float(&digits) + float(above) / below } else { f64::NAN }, rest);
    }
    let (word, after) = next_word(rest);
    match SCALES.iter().find(|(scale, _)| word.eq_ignore_ascii_case(scale)) {
        Some((_, exponent)) => (Some(format!("{digits}e{exponent}")), after),
        None => (Some(digits), rest),
    }
}

/// The word after the space that `text` starts with, and what follows it.
fn next_word(text: &str) -> (&str, &str) {
    let Some(text) = text.strip_prefix(' ') else { return ("", text) };
    text.split_at(text.len() - text.trim_start_matches(joins_token).len())
}

/// `2 dozen`, `1/2 million` and `2 and a half` are more than their digits say.
fn is_scaled(after: &str) -> bool {
    let word = next_word(after).0;
    let mut scales = SCALES.iter().map(|(scale, _)| *scale).chain(OTHER_SCALES.split(' '));
    (word.len() > 1 && scales.any(|scale| word.eq_ignore_ascii_case(scale)))
        || [" and a half", " and a third", " and a quarter"].iter().any(|part| after.starts_with(part))
}

/// What precedes the word, if `before` ends with a minus sign in words.
fn before_spoken_minus(before: &str) -> Option<&str> {
    let before = before.trim_end_matches(is_currency).strip_suffix(' ')?;
    let (earlier, word) = before.split_at(before.trim_end_matches(joins_token).len());
    ["minus", "negative"].iter().any(|it| word.eq_ignore_ascii_case(it)).then(|| earlier.trim_end())
}

/// `<5` and `x ≥ 5` are not 5. An arrow, the end of a tag and the mark of a quotation are no such signs.
fn is_bound(before: &str) -> bool {
    let before = before.trim_end_matches(is_currency);
    let sign = before.trim_end_matches(' ');
    if let Some(earlier) = sign.strip_suffix('>') {
        let ends_tag = earlier.rfind(['<', '>']).is_some_and(|at| earlier[at..].starts_with('<'));
        let is_quotation = sign.len() < before.len() && (earlier.is_empty() || earlier.ends_with('\n'));
        return !(ends_tag || is_quotation || earlier.ends_with(['-', '=', '>']));
    }
    let signs =
        ["<", "<=", ">=", "!=", "≤", "≥", "≠", "±", "\\le", "\\leq", "\\ge", "\\geq", "\\neq", "\\pm"];
    signs.iter().any(|it| sign.ends_with(it)) && !sign.ends_with("<<")
}

fn denominator(text: &str) -> Option<(f64, &str)> {
    let below =
        text.strip_prefix('/').or_else(|| text.strip_prefix(" / ")).filter(|it| starts_with_digit(it))?;
    let (digits, rest) = decimal(below);
    Some((digits.and_then(|it| it.parse().ok()).unwrap_or(f64::NAN), rest))
}

/// The digits and separators that `text` starts with, as a float's text if they make one number.
fn decimal(text: &str) -> (Option<String>, &str) {
    let (whole, mut rest) = digits(text);
    let can_group = (1..=3).contains(&whole.len()) && !whole.starts_with('0');
    let mut parts: Vec<(char, &str)> = Vec::new();
    while let Some(sign) = rest.chars().next().filter(|sign| ".,'_ ".contains(*sign)) {
        let (part, after) = digits(&rest[1..]);
        let is_spaced_group =
            || can_group && part.len() == 3 && parts.last().is_none_or(|(last, _)| *last == ' ');
        if part.is_empty() || (sign == ' ' && !is_spaced_group()) {
            break;
        }
        parts.push((sign, part));
        rest = after;
    }
    let has_fraction = match parts[..] {
        [] => false,
        [('.', _)] => true,
        [(',', part)] => whole == "0" || part.len() < 3 || (part.len() > 3 && can_group),
        [(first, _), .., (last, _)] => first != last && ".,".contains(last),
        _ => false,
    };
    let fraction = if has_fraction { parts.pop() } else { None };
    let is_grouped_by = |size| {
        let is_group = |&(sign, part): &(char, &str)| sign == parts[0].0 && part.len() == size;
        parts.split_last().is_none_or(|((sign, last), earlier)| {
            can_group && *sign == parts[0].0 && last.len() == 3 && earlier.iter().all(is_group)
        })
    };
    // In India, the groups before the last have two digits.
    let is_sound = is_grouped_by(3) || (is_grouped_by(2) && parts[0].0 == ',');
    let pieces =
        parts.iter().map(|(_, part)| *part).chain(fraction.into_iter().flat_map(|(_, part)| [".", part]));
    (is_sound.then(|| [whole].into_iter().chain(pieces).collect()), rest)
}

fn digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

fn integer(text: &str) -> Option<(&str, &str)> {
    let (digits, rest) = digits(text.strip_prefix(['+', '-']).unwrap_or(text));
    (!digits.is_empty()).then(|| text.split_at(text.len() - rest.len()))
}

/// Skips what makes a number part of a time, a date, a range or a sum.
fn skip_joined(mut text: &str) -> &str {
    while let Some(next) = text.strip_prefix(|c| ":/-+*×^.".contains(c)).filter(|it| starts_with_digit(it)) {
        text = decimal(next).1;
    }
    text
}

/// `(3,4)` is a point, and `(3,400)` a number.
fn is_pair(written: &str) -> bool {
    written.rsplit_once(',').is_some_and(|(_, last)| digits(last).0.len() != 3)
}

/// `\sqrt{2}`, `x/2`, `2\pi` and `0.\overline{2}` are not 2.
fn is_in_formula(before: &str, after: &str) -> bool {
    ["√", "sqrt{", "sqrt(", "frac", "frac{", "}{", "/", "overline{", "\\bar{", "\\dot{", ".("]
        .iter()
        .any(|sign| before.ends_with(sign))
        || ["√", "\\sqrt", "\\pi", ")^", "\u{305}", "\u{307}"].iter().any(|sign| after.starts_with(sign))
        || ["\\overline", "\\bar", "\\dot{"]
            .iter()
            .any(|sign| after.trim_start_matches('.').starts_with(sign))
        || after.strip_prefix('^').is_some_and(|power| !power.trim_start_matches('{').starts_with("\\circ"))
}

fn is_ordinal(after: &str) -> bool {
    ["st", "nd", "rd", "th"]
        .iter()
        .any(|it| after.strip_prefix(it).is_some_and(|rest| !rest.starts_with(joins_token)))
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
}

fn joins_token(c: char) -> bool {
    !is_unspaced(c) && is_word(c)
}
