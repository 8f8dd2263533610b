//! Ollama's own API, as its packages speak it. Our own calls use its chat completions.

mod lines;

use evalstand_core::value::{Object, Value};
use serde_json::json;

use super::{Answer, Assembler, Facts, Framing, Progress, Sent, ToolCall, WireFormat, embeddings};
use crate::json::{count, filled, items, overlay, text};

pub(crate) const PORT: u16 = 11434;
pub(crate) const BASE_VARIABLES: &[&str] = &["OLLAMA_BASE_URL", "OLLAMA_API_BASE", "OLLAMA_HOST"];

#[derive(Debug)]
pub(crate) struct Chat;

impl WireFormat for Chat {
    fn facts(&self) -> Facts {
        Facts::new("ollama", &["/api/chat", "/api/generate"])
    }

    fn messages(&self, sent: &Sent<'_>) -> Option<Value> {
        // With nothing to answer, a request only loads the model.
        let asks = |prompt: &&Value| filled(prompt).is_some() || !items(prompt).is_empty();
        sent.body
            .get("messages")
            .or(sent.body.get("prompt"))
            .filter(|it| asks(it) && is_for_ollama(sent))
            .cloned()
    }

    fn framing(&self) -> Box<dyn Framing> {
        Box::<lines::Lines>::default()
    }

    fn assembler(&self) -> Option<Box<dyn Assembler>> {
        Some(Box::<Stream>::default())
    }

    fn decode(&self, body: &Value) -> Option<Answer> {
        let message = &body["message"];
        let mut answer =
            Answer { text: text(&message["content"]).into(), has_content: true, ..Answer::default() };
        answer.think(text(&message["thinking"]));
        for (index, call) in items(&message["tool_calls"]).iter().enumerate() {
            let id = filled(&call["id"]).map_or_else(|| format!("call_{index}"), Into::into).into();
            answer.tool_calls.push(ToolCall::new(
                &id,
                &call["function"]["name"],
                &call["function"]["arguments"],
            ));
        }
        (answer.tokens.input, answer.tokens.output) =
            (count(&body["prompt_eval_count"]), count(&body["eval_count"]));
        let reason = filled(&body["done_reason"]).unwrap_or("stop");
        answer.stop_for(Some(if reason == "stop" && !answer.tool_calls.is_empty() {
            "tool_calls"
        } else {
            reason
        }));
        Some(answer)
    }
}

/// Many an application has an `/api/chat` of its own, which takes a model and messages too.
fn is_for_ollama(sent: &Sent<'_>) -> bool {
    let server = sent.url.authority();
    let is_server =
        |base: String| base.rsplit("://").next().and_then(|rest| rest.split('/').next()) == Some(server);
    sent.url.port() == Some(PORT)
        || server == "ollama.com"
        || sent.header("user-agent").is_some_and(|agent| agent.starts_with("ollama"))
        || ["options", "keep_alive"].iter().any(|name| sent.body.get(name).is_some())
        || BASE_VARIABLES.iter().filter_map(|name| sent.env.get(name)).any(is_server)
}

/// A plain reply is a stream of one event.
#[derive(Default)]
struct Stream {
    last: Object,
    thinking: String,
    tool_calls: Vec<Value>,
}

impl Assembler for Stream {
    fn add(&mut self, event: Value, progress: &mut Progress) {
        let message = &event["message"];
        progress.say(message["content"].as_str().unwrap_or(text(&event["response"])));
        self.thinking += message["thinking"].as_str().unwrap_or(text(&event["thinking"]));
        self.tool_calls.extend_from_slice(items(&message["tool_calls"]));
        progress.steps += 1;
        progress.closed = event["done"] == true;
        progress.began = !progress.closed || !self.last.is_empty();
        overlay(&mut self.last, event);
    }

    fn body(&self, progress: &Progress) -> Value {
        let mut body = json!(self.last);
        body["message"] = json!({"role": "assistant", "content": progress.text, "thinking": self.thinking,
            "tool_calls": self.tool_calls});
        body
    }
}

#[derive(Debug)]
pub(crate) struct Embeddings;

impl WireFormat for Embeddings {
    fn facts(&self) -> Facts {
        Facts { embeds: true, ..Facts::new("ollama", &["/api/embed", "/api/embeddings"]) }
    }

    fn messages(&self, sent: &Sent<'_>) -> Option<Value> {
        sent.body.get("input").or(sent.body.get("prompt")).filter(|_| is_for_ollama(sent)).cloned()
    }

    fn decode(&self, body: &Value) -> Option<Answer> {
        embeddings::read(body)
    }
}
