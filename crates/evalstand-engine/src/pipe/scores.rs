//! [`read`]: the scores in whatever a host's scorer returned.

use evalstand_core::Score;
use evalstand_core::scorers::negated;
use evalstand_core::value::{self, Object, Value};
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Given {
    name: Option<String>,
    value: Option<f64>,
    passed: Option<bool>,
    reason: Option<String>,
    error: Option<String>,
    skipped: bool,
    metadata: Option<Object>,
}

/// What is not a score becomes an error, never a value. Each score is turned round `negations` times.
pub(super) fn read(returned: Value, negations: usize) -> Vec<Score> {
    let scores = match returned {
        Value::Bool(passed) => Ok(vec![Score::verdict("", passed)]),
        Value::Number(number) => Ok(vec![Score::graded("", number.as_f64().unwrap_or(f64::NAN))]),
        Value::Array(items) => items.into_iter().map(|item| whole(item, "a list with ")).collect(),
        other => whole(other, "").map(|score| vec![score]),
    };
    let scores = scores.unwrap_or_else(|problem| vec![Score::error("", problem)]);
    scores.into_iter().map(|score| (0..negations).fold(score, |score, _| negated(score))).collect()
}

fn whole(given: Value, inside: &str) -> Result<Score, String> {
    if !given.is_object() || value::as_opaque(&given).is_some() {
        let shown = match &given {
            Value::Null => "nothing".into(),
            Value::String(_) => "a string".into(),
            Value::Array(_) => "a list".into(),
            other => value::display(other),
        };
        return Err(format!(
            "a scorer returns a boolean, a number from 0 to 1, a score such as {{ value: 1 }} or a list of \
             such scores, but this one returned {inside}{shown}"
        ));
    }
    let Given { name, value, passed, reason, error, skipped, metadata } =
        serde_json::from_value(given).map_err(|error| format!("the score is not valid: {error}"))?;
    let score = Score {
        name: name.unwrap_or_default(),
        value: value.or(passed.filter(|_| error.is_none()).map(f64::from)),
        passed,
        error,
        not_applicable: skipped,
        metadata: metadata.unwrap_or_default(),
        ..Score::default()
    };
    Ok(reason.into_iter().fold(score, Score::because))
}
