//! [`RegexMatch`]: the output matches a regular expression in Python's syntax.

mod class;
mod cursor;
mod translate;

use std::sync::OnceLock;

use serde_json::json;

use self::translate::{Boundaries, translate};
use super::chars::{is_mark, is_word};
use super::reasoning::has_tag;
use super::text::{EMPTY_OUTPUT, as_text, output_text, quote, whole_output};
use super::{Rule, Sample, ScorerError, attempt};
use crate::Score;
use crate::value::Value;

const NAME: &str = "regex_match";
/// Counted repeats of Unicode classes, such as `\w{200}`, outgrow the engines' own limit.
const SIZE_LIMIT: usize = 200 << 20;
const BACKTRACK_LIMIT: usize = 20_000_000;

/// Passes when `pattern`, in the syntax of Python's `re`, matches somewhere in the output.
pub fn regex_match(pattern: &str) -> Result<RegexMatch, ScorerError> {
    RegexMatch::new(pattern, 0).map_err(|problem| ScorerError::Invalid { scorer: NAME, problem })
}

/// The scorer that [`regex_match`] returns.
#[derive(Clone, Debug)]
#[must_use]
pub struct RegexMatch {
    pattern: String,
    flags: u32,
    full: bool,
    matcher: OnceLock<Result<Matcher, String>>,
}

impl RegexMatch {
    /// Makes the pattern match the whole output.
    pub fn full(self, full: bool) -> Self {
        if full == self.full { self } else { Self { full, matcher: OnceLock::new(), ..self } }
    }

    /// `flags` are those of Python's `re`, added up.
    pub(super) fn new(pattern: &str, flags: u32) -> Result<Self, String> {
        let rule = Self { pattern: pattern.into(), flags, full: false, matcher: OnceLock::new() };
        rule.matcher()?;
        Ok(rule)
    }

    pub(super) fn finds(&self, text: &str) -> Result<bool, String> {
        self.matcher()?.is_match(text)
    }

    fn matcher(&self) -> Result<&Matcher, String> {
        let matcher = self.matcher.get_or_init(|| Matcher::new(&self.pattern, self.flags, self.full));
        matcher
            .as_ref()
            .map_err(|problem| format!("the pattern {} is invalid: {problem}", quote(&self.pattern)))
    }
}

impl Rule for RegexMatch {
    fn name(&self) -> &'static str {
        NAME
    }

    fn settings(&self) -> Value {
        json!([self.pattern, self.flags, self.full])
    }

    fn finding(&self) -> Option<String> {
        Some(format!("the output matches {}", quote(&self.pattern.replace("\\ ", " "))))
    }

    fn score(&self, sample: &Sample) -> Score {
        attempt(self, || {
            let text = if has_tag(&self.pattern) {
                as_text(&*whole_output(sample)?).into_owned().into()
            } else {
                output_text(sample)?
            };
            let reason = if sample.output.is_null() {
                EMPTY_OUTPUT.into()
            } else if self.matcher()?.is_match(&text)? {
                return Ok(Score::verdict(NAME, true));
            } else if self.full {
                format!("the output as a whole does not match {}", quote(&self.pattern))
            } else {
                format!("nothing in the output matches {}", quote(&self.pattern))
            };
            Ok(Score::verdict(NAME, false)
                .because(reason)
                .with("pattern", &*self.pattern)
                .with("full", self.full))
        })
    }
}

/// Runs in linear time where it can, and backtracks only where the pattern or the text needs it.
#[derive(Clone, Debug)]
struct Matcher {
    linear: Option<regex::Regex>,
    has_boundary: bool,
    backtracking_source: String,
    backtracking: OnceLock<Result<fancy_regex::Regex, String>>,
}

impl Matcher {
    fn new(pattern: &str, flags: u32, full: bool) -> Result<Self, String> {
        let native = translate(pattern, flags, full, Boundaries::Native)?;
        let linear = || regex::RegexBuilder::new(&native.source).size_limit(SIZE_LIMIT).build().ok();
        let matcher = Self {
            linear: if native.backtracks { None } else { linear() },
            has_boundary: native.has_boundary,
            backtracking_source: translate(pattern, flags, full, Boundaries::Spelled)?.source,
            backtracking: OnceLock::new(),
        };
        if matcher.linear.is_none() {
            matcher.backtracking()?;
        }
        Ok(matcher)
    }

    fn backtracking(&self) -> Result<&fancy_regex::Regex, String> {
        let compile = || {
            fancy_regex::RegexBuilder::new(&self.backtracking_source)
                .backtrack_limit(BACKTRACK_LIMIT)
                .delegate_size_limit(SIZE_LIMIT)
                .build()
                .map_err(|error| error.to_string())
        };
        self.backtracking.get_or_init(compile).as_ref().map_err(Clone::clone)
    }

    fn is_match(&self, text: &str) -> Result<bool, String> {
        match &self.linear {
            Some(linear) if !(self.has_boundary && text.contains(is_disputed)) => Ok(linear.is_match(text)),
            _ => self.backtracking()?.is_match(text).map_err(|_| {
                "the pattern backtracks too much on this output; simplify its repeats or lookarounds".into()
            }),
        }
    }
}

/// Whether Python and Rust may disagree that `c` is part of a word, and so on where `\b` is.
fn is_disputed(c: char) -> bool {
    !c.is_ascii()
        && (c.is_numeric()
            || is_mark(c)
            || c.is_alphabetic() != is_word(c)
            || "\u{200c}\u{200d}‿⁀⁔︳︴﹍﹎﹏＿".contains(c))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::scorers::testing::{check, seeded};

    #[test]
    fn patterns_mean_what_they_mean_in_python() {
        for (pattern, text, found) in [
            (r"^\d+$", "42\n", true),
            (r"(\d$)", "42\n", true),
            (r"\d\Z", "42\n", false),
            (r"(?m)^b$", "a\nb\nc", true),
            (r"(?P<w>\w+) (?P=w)", "so so", true),
            (r"(a)(?P<n>b)\1\2", "abab", true),
            (r"(?<!-)\b5(?=%)", "-5% 5", false),
            (r"^(<)?a(?(1)>|!)", "a!", true),
            (r#"{"a": \d{,2}}"#, r#"{"a": 12}"#, true),
            (r"[[]x[]]", "[x]", true),
            (r"[a&&b]", "&", true),
            (r"[+--]", ",", true),
            (r"\<b\>", "<b>", true),
            (r"a*+a", "aaa", false),
            (r"(?x) a [ ] b  # comment", "a b", true),
            (r"(?i)é(?-i:a)", "Éa", true),
            (r"(?a)\w", "é", false),
            (r"x\b", "x²", false),
            (r"\s\101\x42", "\x1cAB", true),
            (r"a.b", "a\nb", false),
        ] {
            assert_eq!(check(&regex_match(pattern).unwrap(), text).passed, Some(found), "{pattern}");
        }
    }

    #[test]
    fn a_full_match_covers_the_whole_output() {
        let rule = regex_match("a|ab$").unwrap().full(true);
        assert_eq!(["ab", "ab\n", "ba"].map(|text| check(&rule, text).value), [1.0, 0.0, 0.0].map(Some));
    }

    #[test]
    fn pythons_flags_apply() {
        assert_eq!(check(&RegexMatch::new("a.B", 2 | 16 | 32).unwrap(), "A\nb").passed, Some(true));
    }

    #[test]
    fn invalid_patterns_are_refused() {
        for pattern in ["(", ")", "[a", "*a", "a**", "a{3,1}", r"\q", r"\2", "[z-a]", "(?P=x)", "a(?i)", "\\"]
        {
            assert!(regex_match(pattern).is_err(), "{pattern}");
        }
        assert!(regex_match(&"(".repeat(100_000)).is_err());
    }

    #[test]
    fn nested_repeats_do_not_hang() {
        assert_eq!(check(&regex_match(r"^(a+)+\b$").unwrap(), "a".repeat(5000) + "!").passed, Some(false));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn escaped_text_matches_itself(text in "[ -~é\n]{0,12}") {
            let escape = |c: char| if c.is_alphanumeric() { c.to_string() } else { format!("\\{c}") };
            let rule = regex_match(&text.chars().map(escape).collect::<String>()).unwrap();
            prop_assert_eq!(check(&rule.full(true), text).passed, Some(true));
        }
    }
}
