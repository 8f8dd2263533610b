//! [`Number`]: a number read from a value.

use super::Pick;
use super::chars::{is_digit, to_ascii_digit};
use super::numerals::{Numeral, numerals};
use super::reasoning::without_reasoning;
use super::text::{as_words, quote};
use crate::value::{self, Value};

/// From here on, neighbouring integers share one float.
const EXACT_FLOAT_LIMIT: f64 = 9_007_199_254_740_992.0;

/// The one number in `value`. `None` if it has none or several, or is a boolean.
pub fn parse_number(value: &Value) -> Option<f64> {
    if value::find_opaque(value).is_some() {
        return None;
    }
    Number::picked_from(&*without_reasoning(value).ok()?, Pick::Only).ok().map(|number| number.float)
}

/// A finite number.
#[derive(Clone, Debug)]
pub(super) struct Number {
    pub float: f64,
    /// The digits of an integer too large for `float` to hold exactly.
    digits: Option<String>,
}

impl Number {
    /// The number that `pick` chooses in `value`. An error completes the sentence "the output ...".
    pub fn picked_from(value: &Value, pick: Pick) -> Result<Self, String> {
        if let Some(number) = value.as_number().and_then(Self::from_json) {
            return Ok(number);
        }
        let mut found = numerals(&as_words(value));
        if pick == Pick::Only {
            found.retain(|numeral| !matches!(numeral, Numeral::Code(_)));
            if found.len() > 1 {
                return Err("has several numbers; pick=\"last\" takes the last".into());
            }
        }
        match found.pop().ok_or("has no number")? {
            Numeral::Read(text) => {
                Self::from_ascii(&text).ok_or_else(|| "has a number that is too large".into())
            }
            Numeral::Ambiguous(text) | Numeral::Code(text) => {
                Err(format!("has {}, which is ambiguous", quote(&text)))
            }
        }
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
            ("12,50 €", 12.5),
            ("0,125", 0.125),
            ("1.234,56", 1234.56),
            ("3 000", 3000.0),
            ("1\u{202f}234\u{202f}567,8", 1_234_567.8),
            ("1’000.5", 1000.5),
            ("12,34,567", 1_234_567.0),
            ("1/2", 0.5),
            ("-2 1/2", -2.5),
            ("2½ cups", 2.5),
            ("2³", 8.0),
            ("1.5 × 10⁻³", 0.0015),
            ("$4.1 million", 4_100_000.0),
            (r"\boxed{1{,}250}", 1250.0),
            (r"\$1,\!250", 1250.0),
            (r"-\dfrac{3}{4}", -0.75),
            (r"3 \times 10^{8}", 3e8),
            (r"90^\circ", 90.0),
            ("24 m^2", 24.0),
            ("24m²", 24.0),
            (r"24\,\text{cm}^{2}", 24.0),
            ("9.8 m s^-2", 9.8),
            ("x_{1} = 7", 7.0),
            ("The 2nd 3D model, v1.2, has 8", 8.0),
            ("So...5", 5.0),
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
            let read = |integer: i128| Number::picked_from(&json!(integer.to_string()), Pick::Only).unwrap();
            prop_assert_eq!(read(-base + gap).minus(&read(-base)), gap as f64);
        }
    }
}
