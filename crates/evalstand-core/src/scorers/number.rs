//! [`Number`]: a number read from a value, and the scanner that finds numbers in prose.

use super::chars::{is_currency, is_digit, is_han_numeral, is_minus, is_unspaced, is_word, to_ascii_digit};
use super::text::as_text;
use crate::value::{self, Value};

/// From here on, neighbouring integers share one float.
const EXACT_FLOAT_LIMIT: f64 = 9_007_199_254_740_992.0;

/// The one number in `value`. `None` if it has none or several, or is a boolean.
pub fn parse_number(value: &Value) -> Option<f64> {
    if value::find_opaque(value).is_some() {
        return None;
    }
    Number::only_in(value).map(|number| number.float)
}

/// A finite number.
#[derive(Clone, Debug)]
pub(super) struct Number {
    pub float: f64,
    /// The digits of an integer too large for `float` to hold exactly.
    digits: Option<String>,
}

impl Number {
    /// The number in `value`, if there is exactly one.
    pub fn only_in(value: &Value) -> Option<Self> {
        Self::picked_from(value, |mut numerals| numerals.next().filter(|_| numerals.next().is_none()))
    }

    /// The last number in `value`.
    pub fn last_in(value: &Value) -> Option<Self> {
        Self::picked_from(value, |numerals| numerals.last())
    }

    /// The number that all of `value` spells, in the syntax of Python's `float`.
    pub fn spelled_by(value: &Value) -> Option<Self> {
        match value {
            Value::Number(number) => Self::from_json(number),
            Value::String(text) => {
                let text = text.trim();
                let between_digits = |(at, _): (usize, &str)| {
                    text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit)
                };
                text.match_indices('_').all(between_digits).then_some(())?;
                Self::from_ascii(&text.chars().filter(|&c| c != '_').map(to_ascii_digit).collect::<String>())
            }
            _ => None,
        }
    }

    /// `self - other`, without rounding two different integers to the same float first.
    pub fn minus(&self, other: &Self) -> f64 {
        match (&self.digits, &other.digits) {
            (Some(a), Some(b)) if self.float.signum() == other.float.signum() => {
                let width = a.len().max(b.len());
                let (a, b) = (format!("{a:0>width$}"), format!("{b:0>width$}"));
                let by_place = a.bytes().zip(b.bytes()).map(|(a, b)| f64::from(a) - f64::from(b));
                by_place.fold(0.0, |sum, place| sum * 10.0 + place) * self.float.signum()
            }
            _ => self.float - other.float,
        }
    }

    fn picked_from(value: &Value, pick: impl for<'a> Fn(Numerals<'a>) -> Option<&'a str>) -> Option<Self> {
        if let Value::Number(number) = value {
            return Self::from_json(number);
        }
        let text = as_text(value);
        let plain = pick(Numerals { text: &text, at: 0 })?
            .chars()
            .filter(|&c| c != ',' && !is_currency(c))
            .map(|c| if is_minus(c) { '-' } else { to_ascii_digit(c) });
        Self::from_ascii(&plain.collect::<String>())
    }

    fn from_json(number: &serde_json::Number) -> Option<Self> {
        let float = number.as_f64()?;
        let large = number.as_i128().filter(|_| float.abs() >= EXACT_FLOAT_LIMIT);
        Some(Self { float, digits: large.map(|integer| integer.unsigned_abs().to_string()) })
    }

    fn from_ascii(text: &str) -> Option<Self> {
        let float = text.parse::<f64>().ok().filter(|float| float.is_finite())?;
        let unsigned = text.trim_start_matches(['+', '-', '0']);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let is_large_integer = float.abs() >= EXACT_FLOAT_LIMIT
            && whole.bytes().all(|byte| byte.is_ascii_digit())
            && fraction.bytes().all(|byte| byte == b'0');
        Some(Self { float, digits: is_large_integer.then(|| whole.into()) })
    }
}

impl std::fmt::Display for Number {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.digits {
            Some(digits) => write!(out, "{}{digits}", if self.float < 0.0 { "-" } else { "" }),
            None if self.float.fract() == 0.0 && self.float.abs() < 1e16 => write!(out, "{}", self.float),
            None => write!(out, "{:?}", self.float),
        }
    }
}

/// The stretches of a text that spell numbers, from left to right.
struct Numerals<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Iterator for Numerals<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        loop {
            self.at += self.text[self.at..].find(|c| is_digit(c) || is_minus(c) || c == '+' || c == '.')?;
            let (before, rest) = self.text.split_at(self.at);
            let mid_token = before.ends_with(|c| c == '.' || joins_token(c));
            if !mid_token && let Some(after) = skip_numeral(rest) {
                self.at = self.text.len() - after.len();
                return Some(&rest[..rest.len() - after.len()]);
            }
            self.at += rest.chars().next()?.len_utf8();
        }
    }
}

fn joins_token(c: char) -> bool {
    !is_unspaced(c) && is_word(c)
}

/// What follows the numeral that `text` starts with. Of its possible readings, the longest that
/// ends at the end of a token wins.
fn skip_numeral(text: &str) -> Option<&str> {
    let unsigned = match text.strip_prefix(|c| c == '+' || is_minus(c)) {
        Some(rest) => rest.strip_prefix(is_currency).unwrap_or(rest),
        None => text,
    };
    let Some(after_whole) = skip_digits(unsigned) else {
        return finish(skip_fraction(unsigned)?);
    };
    let (mut after_groups, mut before_last_group) = (None, None);
    if unsigned[..unsigned.len() - after_whole.len()].chars().count() <= 3 {
        while let Some(rest) = skip_thousands(after_groups.unwrap_or(after_whole)) {
            before_last_group = after_groups.replace(rest);
        }
    }
    let readings = [
        after_groups.and_then(skip_fraction),
        after_groups,
        before_last_group,
        after_whole.strip_prefix('.').map(|rest| rest.trim_start_matches(is_digit)),
        Some(after_whole),
    ];
    readings.into_iter().flatten().find_map(finish)
}

/// Takes an exponent if one follows, and insists that the token then ends.
fn finish(rest: &str) -> Option<&str> {
    let exponent = rest.strip_prefix(['e', 'E']).map(|rest| rest.strip_prefix(['+', '-']).unwrap_or(rest));
    let rest = exponent.and_then(skip_digits).unwrap_or(rest);
    let goes_on = rest.starts_with(|c| joins_token(c) || is_han_numeral(c)) || skip_fraction(rest).is_some();
    (!goes_on).then_some(rest)
}

fn skip_digits(text: &str) -> Option<&str> {
    Some(text.strip_prefix(is_digit)?.trim_start_matches(is_digit))
}

fn skip_fraction(text: &str) -> Option<&str> {
    skip_digits(text.strip_prefix('.')?)
}

fn skip_thousands(text: &str) -> Option<&str> {
    (0..3).try_fold(text.strip_prefix(',')?, |rest, _| rest.strip_prefix(is_digit))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::scorers::testing::seeded;

    #[test]
    fn the_one_number_in_a_text_is_read() {
        for (text, number) in [
            ("It costs 19.99.", 19.99),
            ("$1,234,567.5", 1_234_567.5),
            ("about .5", 0.5),
            ("-2e3", -2000.0),
            ("−7", -7.0),
            ("-$5", -5.0),
            ("٤٢", 42.0),
            ("答案是-42。", -42.0),
        ] {
            assert_eq!(parse_number(&json!(text)), Some(number), "{text}");
        }
    }

    #[test]
    fn anything_but_one_finite_number_is_not_guessed_at() {
        for text in ["", "42 or 43", "5 + 5", "a5", "5th", "1.2.3", "nan", "1e999", "5万"] {
            assert_eq!(parse_number(&json!(text)), None, "{text}");
        }
        assert_eq!(parse_number(&json!(true)), None);
        assert_eq!(parse_number(&value::opaque("Money", "Money(5)")), None);
    }

    #[test]
    fn a_whole_text_is_a_number_only_in_float_syntax() {
        let read = |text| Number::spelled_by(&json!(text)).map(|number| number.float);
        assert_eq!([" 1_000 ", "+.5e1", "５"].map(read), [Some(1000.0), Some(5.0), Some(5.0)]);
        assert_eq!(["1,000", "_1", "1__0", "inf", "Paris 1"].map(read), [None; 5]);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn large_integers_subtract_exactly(base in 1_i128 << 54..1 << 120, gap in -999_i128..999) {
            let read = |integer: i128| Number::only_in(&json!(integer.to_string())).unwrap();
            prop_assert_eq!(read(-base + gap).minus(&read(-base)), gap as f64);
        }
    }
}
