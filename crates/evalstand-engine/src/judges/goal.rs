//! How a judge is asked whether a user's goal was reached, and how its reply is read.

use std::sync::LazyLock;

use evalstand_core::Case;
use evalstand_core::conversation::{Script, described};
use evalstand_core::value::{Object, Value};
use evalstand_project::Rubric;
use serde_json::json;

use super::prompt::{Form, object};
use super::reply;
use super::votes::Vote;

/// The judge's question, as people are asked it.
pub(super) static RUBRIC: LazyLock<Rubric> = LazyLock::new(|| {
    let description = "Whether the user's goal was reached, going by what the assistant said and did.";
    Rubric::new(
        "goal_reached",
        description,
        [(0, "Not reached, reached in part, or only promised."), (1, "Reached.")],
    )
});

/// The goal in the case's input, or else in its metadata, where it starts no simulated user.
pub(super) fn of(case: &Case) -> Option<String> {
    let of_script = || Script::read(&case.input).ok()?.goal;
    described(&case.input["goal"]).or_else(of_script).or_else(|| described(case.metadata.get("goal")?))
}

pub(super) fn form() -> Form {
    Form {
        task: "A user came to the assistant with a goal. Was it reached by the end of the output? Go by what the \
               assistant said and did. A goal that is reached in part, or only promised, is not reached, and the \
               user's thanks prove nothing. If there is a reference answer, it describes the right outcome."
            .into(),
        shape: r#"{"reasoning": "...", "reached": true}. First reason in a few sentences, then give true or false."#.into(),
        schema: object(json!({"reasoning": {"type": "string"}, "reached": {"type": "boolean"}})),
    }
}

pub(super) fn read(text: &str) -> Result<Vote, String> {
    let verdict = |reached: &Value| {
        let spelled = || reached.as_str()?.trim().to_lowercase().parse().ok();
        let unreadable = || format!("gave `reached` as {}, not as true or false", reply::brief(reached));
        reached.as_bool().or_else(spelled).ok_or_else(unreadable)
    };
    let (reached, fields) = reply::answer(text, "reached", verdict)?.ok_or("gave no verdict")?;
    Ok(Vote { value: reached.into(), details: Object::from_iter(reply::reasoning(&fields)) })
}
