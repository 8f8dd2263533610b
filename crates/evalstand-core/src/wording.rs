//! Pieces of sentences that messages in several crates share.

/// "1 case", "2 cases".
pub fn count(amount: impl TryInto<u64>, noun: &str) -> String {
    let amount = amount.try_into().unwrap_or(u64::MAX);
    format!("{amount} {noun}{}", if amount == 1 { "" } else { "s" })
}

/// An eval's name, with its variant's.
pub fn title(eval: &str, variant: Option<&str>) -> String {
    variant.map_or_else(|| eval.into(), |variant| format!("{eval} ({variant})"))
}

/// The first few of `ids`, and how many more there are.
pub fn some_of(ids: &[String]) -> String {
    const LISTED: usize = 5;
    let rest = if ids.len() > LISTED { format!(" and {} more", ids.len() - LISTED) } else { String::new() };
    ids[..ids.len().min(LISTED)].join(", ") + &rest
}

/// `word` as one argument of a command that a message suggests.
pub fn shell_word(word: &str) -> String {
    match word.chars().all(|letter| letter.is_alphanumeric() || "._-/:".contains(letter)) {
        true => word.into(),
        false if cfg!(windows) => format!("\"{word}\""),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}

/// [`shell_word`], unless `word` holds what a screen would respell, or some shell would act on within quotes.
pub fn pasteable(word: &str) -> Option<String> {
    let risky = if cfg!(windows) { "\"$`%!" } else { "\\!" };
    let is_safe = |letter: char| {
        letter.is_alphanumeric() || ((letter == ' ' || letter.is_ascii_graphic()) && !risky.contains(letter))
    };
    (!word.is_empty() && word.chars().all(is_safe)).then(|| shell_word(word))
}

/// What serde_json found wrong, without its own line and column.
pub fn json_cause(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause).into()
}
