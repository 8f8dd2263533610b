//! promptfoo's assertions, as the built-in scorers that decide as they do.

use evalstand_core::suggest;
use evalstand_core::value::{self, Object, Value};
pub use evalstand_dataset::ASSERTION_TYPES as TYPES;
use serde_json::json;

use crate::template::literal_pattern;

/// The keys of an assertion that are read.
pub const KEYS: [&str; 4] = ["type", "value", "threshold", "metric"];

/// `re.IGNORECASE`.
const IGNORE_CASE: u32 = 2;
const USUAL_SIMILARITY: f64 = 0.75;

/// The built-in scorer for assertions of `kind`, or why one with `settings` cannot be honoured.
pub(super) fn scorer_for(kind: &str, settings: &Object) -> Result<&'static str, String> {
    let (scorer, keys): (_, &[&str]) = match kind {
        "equals" => ("exact", &["value"]),
        "is-json" => ("valid_json", &["value"]),
        "is-sql" => ("valid_sql", &[]),
        "is-refusal" => ("no_refusal", &[]),
        "latency" => ("max_latency", &["threshold"]),
        "cost" => ("max_cost", &["threshold"]),
        "similar" => ("semantic_similarity", &["value", "threshold"]),
        "llm-rubric" => ("judge", &["value"]),
        "factuality" | "model-graded-factuality" => ("factuality", &["value"]),
        _ if TYPES.contains(&kind) => ("regex_match", &["value"]),
        _ => {
            let hint = suggest::hint(kind, TYPES);
            return Err(format!(
                "the assertion `type` {kind} is not supported; use a built-in scorer or a function in its place; {hint}"
            ));
        }
    };
    if let Some(key) = settings.keys().find(|key| !keys.contains(&key.as_str())) {
        return Err(format!(
            "`{key}` is not supported in an assertion of type {kind}; remove it, or use `{scorer}`"
        ));
    }
    if let Some(key) = keys.first().filter(|key| kind != "is-json" && !settings.contains_key(**key)) {
        return Err(format!("an assertion of type {kind} needs a `{key}`"));
    }
    let given = settings.get("value").map_or(&[][..], items);
    match given
        .iter()
        .filter_map(Value::as_str)
        .find(|it| it.starts_with("file://") || it.starts_with("package:"))
    {
        Some(source) => Err(format!("a `value` is not loaded from {source}; write the value itself")),
        None => Ok(scorer),
    }
}

/// The settings of that scorer.
pub(super) fn settings_for(kind: &str, given: &Object) -> Result<Object, String> {
    let (value, threshold) = (given.get("value").unwrap_or(&Value::Null), given.get("threshold"));
    let number = || threshold.and_then(Value::as_f64).ok_or("`threshold` must be a number");
    let text = |value: &Value| match value {
        Value::Array(_) | Value::Object(_) | Value::Null => {
            Err(format!("the `value` of an assertion of type {kind} must be text, not {value}"))
        }
        _ if value == "" && kind != "equals" => {
            Err(format!("the `value` of an assertion of type {kind} is empty"))
        }
        _ => Ok(value::display(value).into_owned()),
    };
    let literals = || {
        let listed = match value {
            Value::String(text) => text.split(',').map(|it| it.trim().into()).collect(),
            _ => items(value).to_vec(),
        };
        let literals =
            listed.iter().map(|it| Ok(literal_pattern(&text(it)?))).collect::<Result<Vec<_>, String>>()?;
        if literals.is_empty() { Err("the `value` lists nothing".to_owned()) } else { Ok(literals) }
    };
    let flags = if kind.starts_with("icontains") { IGNORE_CASE } else { 0 };
    let matching = |pattern: String| json!({"pattern": pattern, "flags": flags});
    let settings = match kind {
        "equals" | "factuality" | "model-graded-factuality" => json!({"expected": text(value)?}),
        "contains" | "icontains" => matching(literal_pattern(&text(value)?)),
        "contains-any" | "icontains-any" => matching(literals()?.join("|")),
        "contains-all" | "icontains-all" => {
            matching(format!(r"(?s)\A(?=.*?{})", literals()?.join(")(?=.*?")))
        }
        "starts-with" => matching(format!("^{}", literal_pattern(&text(value)?))),
        "regex" => matching(text(value)?),
        "is-json" => json!({"schema": value}),
        "latency" => json!({"seconds": number()? / 1e3}),
        "cost" => json!({"usd": number()?}),
        "similar" => {
            json!({"expected": text(value)?, "threshold": threshold.map_or(Ok(USUAL_SIMILARITY), |_| number())?})
        }
        "llm-rubric" => {
            let rubric = format!(
                "Does the output meet this requirement?\n\n{}\n\npass: It does.\nfail: It does not.",
                text(value)?
            );
            json!({"rubric": rubric, "choices": {"pass": 1, "fail": 0}})
        }
        _ => json!({}),
    };
    Ok(settings.as_object().cloned().unwrap_or_default())
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}
