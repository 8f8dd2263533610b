//! `invoke`, whose bodies are in the format of the model's maker.

use evalstand_core::value::{Object, Value};

use super::{Converse, model_in_path};
use crate::json::{count, filled, overlay, take};
use crate::wire::anthropic::Messages;
use crate::wire::chat::Chat;
use crate::wire::{Answer, Assembler, Facts, Format, Framing, Progress, Sent, WireFormat, embeddings};

/// A stream's last event has its counts here.
const METRICS: &str = "amazon-bedrock-invocationMetrics";
/// Where Llama, Titan, Mistral and Cohere put their text, in a reply or an event.
const TEXTS: &str = "/generation /results/0/outputText /outputText /outputs/0/text /generations/0/text /text";
const REASONS: &str = "/stop_reason /results/0/completionReason /completionReason /outputs/0/stop_reason \
    /generations/0/finish_reason /finish_reason";

#[derive(Debug)]
pub(crate) struct Invoke;

impl WireFormat for Invoke {
    fn facts(&self) -> Facts {
        Facts::new("aws", &["/invoke", "/invoke-with-response-stream"])
    }

    fn messages(&self, sent: &Sent<'_>) -> Option<Value> {
        if sent.body.get("anthropic_version").is_some() {
            return Messages.messages(sent);
        }
        let prompt =
            || ["prompt", "inputText", "message"].iter().find_map(|name| sent.body.get(name)).cloned();
        Converse.messages(sent).or_else(prompt)
    }

    fn model(&self, sent: &Sent<'_>) -> Option<String> {
        model_in_path(sent)
    }

    fn framing(&self) -> Box<dyn Framing> {
        Converse.framing()
    }

    fn assembler(&self) -> Option<Box<dyn Assembler>> {
        Some(Box::<Stream>::default())
    }

    fn decode(&self, body: &Value) -> Option<Answer> {
        let mut answer =
            format_of(body).map_or_else(|| read_completion(body), |format| format.decode(body))?;
        answer.tokens.input = answer.tokens.input.or(count(&body[METRICS]["inputTokenCount"]));
        answer.tokens.output = answer.tokens.output.or(count(&body[METRICS]["outputTokenCount"]));
        Some(answer)
    }
}

/// The format of a reply or of a stream's first event, unless it is a plain completion.
fn format_of(document: &Value) -> Option<Format> {
    let has = |name| document.get(name).is_some();
    match document["type"].as_str() {
        Some("message" | "message_start") => Some(&Messages),
        _ if has("choices") => Some(&Chat),
        _ if has("output") || has("messageStart") => Some(&Converse),
        _ => None,
    }
}

fn first<'a>(document: &'a Value, places: &str) -> &'a Value {
    let found = places.split(' ').filter_map(|place| document.pointer(place)).find(|found| !found.is_null());
    found.unwrap_or(&Value::Null)
}

/// A model of images or the like answers with no text at all.
fn read_completion(body: &Value) -> Option<Answer> {
    body.as_object().filter(|fields| !fields.is_empty())?;
    let text = first(body, TEXTS).as_str().unwrap_or_default().into();
    let mut answer = Answer { text, has_content: true, ..Answer::default() };
    answer.tokens.input = count(first(body, "/prompt_token_count /inputTextTokenCount"));
    answer.tokens.output = count(first(body, "/generation_token_count /results/0/tokenCount"));
    answer.stop_for(filled(first(body, REASONS)).map(str::to_ascii_lowercase).as_deref());
    Some(answer)
}

#[derive(Default)]
struct Stream {
    inner: Option<Box<dyn Assembler>>,
    /// A plain completion's events, laid over each other.
    completion: Object,
    metrics: Value,
}

impl Assembler for Stream {
    fn add(&mut self, mut event: Value, progress: &mut Progress) {
        self.metrics = take(&mut event, METRICS);
        if self.inner.is_none() {
            self.inner = format_of(&event).and_then(WireFormat::assembler);
        }
        if let Some(inner) = &mut self.inner {
            inner.add(event, progress);
        } else {
            progress.say(first(&event, TEXTS).as_str().unwrap_or_default());
            progress.stopped |= filled(first(&event, REASONS)).is_some();
            overlay(&mut self.completion, event);
        }
        progress.closed |= self.metrics.is_object();
    }

    fn body(&self, progress: &Progress) -> Value {
        let mut body = self.inner.as_ref().map(|inner| inner.body(progress)).unwrap_or_else(|| {
            let mut body = Value::from(self.completion.clone());
            body["generation"] = progress.text.as_str().into();
            body
        });
        body[METRICS] = self.metrics.clone();
        body
    }
}

#[derive(Debug)]
pub(crate) struct Embeddings;

impl WireFormat for Embeddings {
    fn facts(&self) -> Facts {
        Facts { embeds: true, ..Facts::new("aws", &["/invoke"]) }
    }

    fn messages(&self, sent: &Sent<'_>) -> Option<Value> {
        Some(sent.body.get("inputText").or(sent.body.get("texts")).unwrap_or(sent.body).clone())
    }

    fn model(&self, sent: &Sent<'_>) -> Option<String> {
        model_in_path(sent).filter(|model| model.contains("embed"))
    }

    fn decode(&self, body: &Value) -> Option<Answer> {
        embeddings::read(body)
    }
}
