//! Takes the text out of a provider's whole reply, which logs often hold in place of the response.

use evalstand_core::transcript::Message;
use evalstand_core::value::Value;

/// One of these is in the JSON text of every envelope.
const MARKS: [&str; 3] = ["\"choices\"", "\"candidates\"", "\"assistant\""];

/// What the model said in `response`, which is null if it said nothing, and the messages that hold it; or
/// `response`, if it is no envelope.
pub(crate) fn opened(response: Value) -> (Value, Vec<Value>) {
    let open = |reply: &Value| Some((said_in(reply)?, messages_in(reply)));
    let said = match &response {
        Value::String(text) if text.starts_with('{') && MARKS.iter().any(|mark| text.contains(mark)) => {
            serde_json::from_str(text).ok().and_then(|parsed| open(&parsed))
        }
        Value::Object(_) => open(&response),
        _ => None,
    };
    said.unwrap_or((response, Vec::new()))
}

fn messages_in(reply: &Value) -> Vec<Value> {
    let places =
        [&reply["choices"][0]["message"], &reply["candidates"][0]["content"], &reply["message"], reply];
    let message = places.into_iter().find(|it| it["role"].is_string());
    reply["output"].as_array().cloned().unwrap_or_else(|| message.into_iter().cloned().collect())
}

fn said_in(reply: &Value) -> Option<Value> {
    let (choice, candidate) = (&reply["choices"][0], &reply["candidates"][0]);
    let text = |content| Message::new("assistant", content).text();
    let has_usage = reply["usage"].is_object() || reply["object"].is_string();
    let message = [reply, &reply["message"]].into_iter().find(|it| it["role"] == "assistant");
    let content = if choice["message"].is_object() {
        &choice["message"]["content"]
    } else if reply["choices"].is_array() && has_usage {
        &choice["text"]
    } else if candidate["content"]["parts"].is_array() || candidate["finishReason"].is_string() {
        &candidate["content"]["parts"]
    } else if reply["object"] == "response" {
        let messages = reply["output"].as_array()?.iter().filter(|item| item["type"] == "message");
        return Some(messages.map(|item| text(&item["content"])).collect::<String>().into());
    } else {
        &message?["content"]
    };
    Some(if content.is_array() { text(content).into() } else { content.clone() })
}
