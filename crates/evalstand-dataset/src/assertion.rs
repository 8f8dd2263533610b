//! The assertions in promptfoo's `__expected` columns, such as `icontains:bonjour` and `latency(500)`.

use evalstand_core::suggest;
use evalstand_core::value::Value;
use serde_json::json;

use crate::error::ErrorKind;
use crate::json_value;

/// The types of promptfoo's assertions that are read. Each may have `not-` before it.
pub const ASSERTION_TYPES: [&str; 18] = [
    "equals",
    "contains",
    "icontains",
    "contains-any",
    "contains-all",
    "icontains-any",
    "icontains-all",
    "starts-with",
    "regex",
    "is-json",
    "is-sql",
    "is-refusal",
    "latency",
    "cost",
    "similar",
    "llm-rubric",
    "factuality",
    "model-graded-factuality",
];
/// How the other types that need no value start, which sets them apart from a one-word answer.
const BARE_STARTS: [&str; 6] =
    ["is-", "contains-", "context-", "answer-relevance", "perplexity", "moderation"];
/// In a cell, promptfoo asks more of `similar` than it does in a list.
const SIMILARITY: f64 = 0.8;

/// Whether `name` is `__expected`, `__expected1` or the like.
pub(crate) fn is_column(name: &str) -> bool {
    let name = name.trim().to_ascii_lowercase();
    name.strip_prefix("__expected").is_some_and(|rest| rest.bytes().all(|it| it.is_ascii_digit()))
}

/// The assertion in `cell` as an item of a case's scorers; none if it is a plain answer.
pub(crate) fn parse(cell: &str) -> Result<Option<Value>, ErrorKind> {
    let (head, value) =
        cell.trim().split_once(':').map_or((cell.trim(), None), |(head, it)| (head, Some(it.trim())));
    let bracketed = head.strip_suffix(')').and_then(|head| head.split_once('('));
    let numbered = bracketed.and_then(|(name, number)| Some((name, number.parse::<f64>().ok()?)));
    let (name, threshold) = numbered.map_or((head, None), |(name, number)| (name, Some(number)));
    let name = if name == "grade" && value.is_some() { "llm-rubric" } else { name };
    let kind = name.strip_prefix("not-").unwrap_or(name);
    if !ASSERTION_TYPES.contains(&kind) {
        let is_name = kind.starts_with(|it: char| it.is_ascii_lowercase())
            && kind.bytes().all(|it| matches!(it, b'a'..=b'z' | b'0'..=b'9' | b'-'));
        let has_value = value.is_some_and(|it| kind == "file" || !it.starts_with("//"));
        if is_name && (has_value || threshold.is_some() || BARE_STARTS.iter().any(|it| kind.starts_with(it)))
        {
            return Err(ErrorKind::UnknownAssertion {
                name: name.into(),
                hint: suggest::hint(kind, ASSERTION_TYPES),
            });
        }
        return Ok(None);
    }
    let mut assertion = json!({"type": name});
    if let Some(value) = value.filter(|it| !it.is_empty()) {
        let schema = (kind == "is-json").then(|| json_value::parse(value).ok()).flatten();
        assertion["value"] = schema.unwrap_or_else(|| value.into());
    }
    if let Some(threshold) = threshold.or((kind == "similar").then_some(SIMILARITY)) {
        assertion["threshold"] = threshold.into();
    }
    Ok(Some(assertion))
}

/// The assertion that a plain answer stands for.
pub(crate) fn equals(answer: &str) -> Value {
    json!({"type": "equals", "value": answer})
}
