//! [`Keyword`]: a `-k` expression, with pytest's grammar and meaning.

use std::iter::Peekable;
use std::vec::IntoIter;

/// Parsing and matching recurse, so nesting is bounded.
const MAX_DEPTH: usize = 100;

/// A `-k` expression: words joined by `and`, `or`, `not` and parentheses.
#[derive(Clone, Debug, PartialEq)]
pub enum Keyword {
    /// True when any name holds this lower-case text.
    Word(String),
    /// The opposite.
    Not(Box<Keyword>),
    /// True when all are; the empty expression selects everything.
    All(Vec<Keyword>),
    /// True when any is.
    Any(Vec<Keyword>),
}

type Tokens<'a> = Peekable<IntoIter<&'a str>>;

impl Keyword {
    /// Reads an expression. The error says what was expected.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut tokens = tokens(text)?.into_iter().peekable();
        if tokens.peek().is_none() {
            return Ok(Self::All(Vec::new()));
        }
        let expression = either(&mut tokens, 0)?;
        match tokens.next() {
            None => Ok(expression),
            Some(extra) => Err(format!("expected `and`, `or` or the end, but found `{extra}`")),
        }
    }

    /// Whether something with these lower-case names is selected.
    pub fn matches(&self, names: &[String]) -> bool {
        self.decide(names, Some(false)) == Some(true)
    }

    /// Whether further names, such as case ids, could still select something with these names.
    pub fn may_match(&self, names: &[String]) -> bool {
        self.decide(names, None) != Some(false)
    }

    /// Three-valued logic, in which a word that no name holds counts as `absent`.
    fn decide(&self, names: &[String], absent: Option<bool>) -> Option<bool> {
        let settled_by = |parts: &[Self], decisive: bool| {
            let mut outcome = Some(!decisive);
            for part in parts {
                match part.decide(names, absent) {
                    Some(value) if value == decisive => return Some(decisive),
                    Some(_) => {}
                    None => outcome = None,
                }
            }
            outcome
        };
        match self {
            Self::Word(word) => names.iter().any(|name| name.contains(word)).then_some(true).or(absent),
            Self::Not(inner) => inner.decide(names, absent).map(|value| !value),
            Self::All(parts) => settled_by(parts, false),
            Self::Any(parts) => settled_by(parts, true),
        }
    }
}

fn tokens(text: &str) -> Result<Vec<&str>, String> {
    let in_word =
        |letter: char| !letter.is_ascii() || letter.is_alphanumeric() || "_:+-.[]\\/=".contains(letter);
    let (mut tokens, mut rest) = (Vec::new(), text.trim_start());
    while let Some(first) = rest.chars().next() {
        let end = match first {
            '(' | ')' => 1,
            _ if in_word(first) => {
                rest.find(|letter: char| letter.is_whitespace() || !in_word(letter)).unwrap_or(rest.len())
            }
            _ => return Err(format!("`{first}` cannot be used; join words with `and`, `or` and `not`")),
        };
        tokens.push(&rest[..end]);
        rest = rest[end..].trim_start();
    }
    Ok(tokens)
}

fn either(tokens: &mut Tokens, depth: usize) -> Result<Keyword, String> {
    joined(tokens, "or", |tokens| joined(tokens, "and", |tokens| single(tokens, depth)).map(Keyword::All))
        .map(Keyword::Any)
}

fn joined(
    tokens: &mut Tokens,
    joiner: &str,
    part: impl Fn(&mut Tokens) -> Result<Keyword, String>,
) -> Result<Vec<Keyword>, String> {
    let mut parts = vec![part(tokens)?];
    while tokens.next_if_eq(&joiner).is_some() {
        parts.push(part(tokens)?);
    }
    Ok(parts)
}

fn single(tokens: &mut Tokens, depth: usize) -> Result<Keyword, String> {
    if depth > MAX_DEPTH {
        return Err(format!("it is nested more than {MAX_DEPTH} deep"));
    }
    match tokens.next() {
        Some("not") => Ok(Keyword::Not(Box::new(single(tokens, depth + 1)?))),
        Some("(") => {
            let inner = either(tokens, depth + 1)?;
            tokens.next_if_eq(&")").map(|_| inner).ok_or_else(|| "a `(` is never closed".into())
        }
        Some(other @ (")" | "and" | "or")) => {
            Err(format!("expected a word, `not` or `(`, but found `{other}`"))
        }
        Some(word) => Ok(Keyword::Word(word.to_lowercase())),
        None => Err("expected a word, `not` or `(` at the end".into()),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn names(names: &[&str]) -> Vec<String> {
        names.iter().map(|name| name.to_string()).collect()
    }

    #[test]
    fn expressions_follow_pytests_precedence() {
        let france = names(&["capitals", "france[repeat=2]"]);
        for (text, selected) in [
            ("", true),
            ("FRAN", true),
            ("peru", false),
            ("not peru", true),
            ("peru and x or france", true),
            ("peru and (x or france)", false),
            ("not france or capitals", true),
            ("not (france or capitals)", false),
            ("not not france", true),
            ("france[repeat=2]", true),
            ("nothing", false),
        ] {
            assert_eq!(Keyword::parse(text).unwrap().matches(&france), selected, "{text}");
        }
    }

    #[test]
    fn a_malformed_expression_is_refused() {
        for text in ["a b", "a and", "(a", "a)", "or a", "a, b", "not", "a*", &"(".repeat(100_000)] {
            assert!(Keyword::parse(text).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

        #[test]
        fn an_eval_is_never_ruled_out_when_a_case_of_it_matches(
            words in prop::collection::vec(prop::sample::select(vec!["a", "b", "é", "not", "and", "or", "(", ")"]), 0..7),
            eval in "[abé]?",
            case in "[abé]{0,2}",
        ) {
            if let Ok(keyword) = Keyword::parse(&words.join(" ")) {
                prop_assert!(keyword.may_match(&names(&[&eval])) || !keyword.matches(&names(&[&eval, &case])));
            }
        }
    }
}
