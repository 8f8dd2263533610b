//! Reads an answer that came as server-sent events.

use evalstand_core::value::Value;
use evalstand_llm::Redactor;

use super::output::{Selector, excerpt, parse_json};

/// The name of an event that gives none.
const UNNAMED: &str = "message";

/// The pieces in `answer`, joined: what `selector` finds in each event, or without one each event's text.
pub fn join(answer: &str, selector: Option<&Selector>, redactor: &Redactor) -> Result<Value, String> {
    let (mut pieces, mut name_of_text) = (Vec::new(), None);
    let lines = answer.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    for (name, data) in events(&lines) {
        let json = parse_json(&data, redactor);
        // The status was sent before the failure, so only an event can tell of it.
        let is_error = |json: &Value| {
            json["type"] == "error"
                || !(json["error"].is_null() || json["error"] == false || json["error"] == "")
        };
        if name == "error" || json.as_ref().is_ok_and(is_error) {
            return Err(format!("the stream reported an error: {}", excerpt(&data, redactor)));
        }
        match (selector, json) {
            _ if data.is_empty() || data.trim() == "[DONE]" || name == "ping" => {}
            (Some(selector), Ok(json)) => pieces.extend(selector.matches(&json)),
            (Some(_), Err(problem)) if name == UNNAMED => return Err(problem),
            (Some(_), Err(_)) => {}
            (None, json) => {
                let has_fields = json.is_ok_and(|it| it.as_object().is_some_and(|fields| !fields.is_empty()));
                if has_fields || *name_of_text.get_or_insert(name) != name {
                    return Err(format!(
                        "the stream holds more than text; give `output` the path to it, such as \"$.delta\": {}",
                        excerpt(answer, redactor)
                    ));
                }
                pieces.push(data.into());
            }
        }
    }
    pieces.retain(|piece| !piece.is_null());
    match pieces.iter().map(Value::as_str).collect::<Option<String>>() {
        _ if pieces.is_empty() => {
            let lack =
                selector.map_or("there is no text".into(), |it| format!("`{}` matches nothing", it.text));
            Err(format!("{lack} in the stream: {}", excerpt(answer, redactor)))
        }
        Some(text) => Ok(text.into()),
        None if pieces.len() == 1 => Ok(pieces.remove(0)),
        None => Ok(pieces.into()),
    }
}

/// The name and the data of each event. A piece of text keeps its spaces, which part it from the next.
fn events(lines: &str) -> impl Iterator<Item = (&str, String)> {
    lines.split("\n\n").map(|event| {
        let values = |field: &'static str| {
            let values = event.split('\n').filter_map(move |line| line.strip_prefix(field));
            values.map(|value| value.strip_prefix(' ').unwrap_or(value))
        };
        (values("event:").next_back().unwrap_or(UNNAMED), Vec::from_iter(values("data:")).join("\n"))
    })
}
