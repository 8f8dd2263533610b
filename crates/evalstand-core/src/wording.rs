//! Pieces of sentences that messages in several crates share.

/// "1 case", "2 cases".
pub fn count(amount: impl TryInto<u64>, noun: &str) -> String {
    let amount = amount.try_into().unwrap_or(u64::MAX);
    format!("{amount} {noun}{}", if amount == 1 { "" } else { "s" })
}

/// What serde_json found wrong, without its own line and column.
pub fn json_cause(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause).into()
}
