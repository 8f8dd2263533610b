//! [`Decoder`]: reads a provider's body, plain or streamed, as its bytes arrive.
//!
//! A stream's events are folded into the body that a plain call would have had, so that each format
//! has one reader.

mod anthropic;
mod chat;
pub(crate) mod embeddings;
mod gemini;
mod responses;
mod sse;

use evalstand_core::value::Value;

use crate::ToolCall;
use crate::wire::Wire;

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
const MAX_BODY_BYTES: usize = 256 << 20;

/// What a body says, in one form for every format.
#[derive(Debug, Default)]
pub(crate) struct Answer {
    pub text: String,
    pub tool_calls: Vec<ToolCall>,
    pub finish_reason: Option<String>,
    pub refusal: Option<String>,
    /// It holds text, even empty text, or an image or the like. Retrying a model that answers with
    /// nothing would hide what an eval should find.
    pub has_content: bool,
    pub tokens: Tokens,
}

/// Counts in which `input` includes the cache's reads and writes, and `output` the reasoning.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tokens {
    pub input: Option<u64>,
    pub output: Option<u64>,
    pub cache_read: Option<u64>,
    pub cache_write: Option<u64>,
    pub cache_write_1h: Option<u64>,
    pub reasoning: Option<u64>,
    pub web_searches: Option<u64>,
}

/// A token count. Anything too large to be one is unknown, which also keeps sums from overflowing.
fn count(value: &Value) -> Option<u64> {
    value.as_u64().filter(|count| *count <= u64::from(u32::MAX))
}

/// Why a body is not a reply.
#[derive(Debug)]
pub(crate) enum Flaw {
    Empty,
    Cut,
    Unreadable,
    /// The provider's error object.
    Reported(Value),
}

/// How far a stream has come.
#[derive(Debug, Default)]
struct Progress {
    text: String,
    /// Some token has come, if only of reasoning or of a tool call.
    began: bool,
    /// The model has stopped, so the stream may end here, though usage may follow.
    stopped: bool,
    /// The format's last event has come.
    closed: bool,
}

impl Progress {
    fn say(&mut self, text: &str) {
        self.began |= !text.is_empty();
        self.text.push_str(text);
    }
}

/// Adds up one format's events.
trait Fold: Send + Sync {
    fn add(&mut self, event: Value, progress: &mut Progress);
    fn body(&self, progress: &Progress) -> Value;
}

pub(crate) struct Decoder {
    wire: Wire,
    bytes: Vec<u8>,
    /// Told from the first byte, since servers mislabel bodies and some ignore `stream`.
    streamed: Option<bool>,
    events: sse::Events,
    fold: Option<Box<dyn Fold>>,
    progress: Progress,
    flaw: Option<Flaw>,
}

impl Decoder {
    pub fn new(wire: Wire) -> Self {
        let (events, progress) = Default::default();
        Self { wire, bytes: Vec::new(), streamed: None, events, fold: None, progress, flaw: None }
    }

    pub fn push(&mut self, chunk: &[u8]) {
        if self.bytes.len() + chunk.len() > MAX_BODY_BYTES {
            self.flaw = Some(Flaw::Unreadable);
            return;
        }
        self.bytes.extend(chunk);
        if self.streamed.is_none() && !BYTE_ORDER_MARK.starts_with(&self.bytes) {
            let first = content(&self.bytes).trim_ascii_start().first();
            self.streamed = first.map(|first| !matches!(first, b'{' | b'['));
        }
        while self.streamed == Some(true)
            && let Some(data) = self.events.next(content(&self.bytes))
        {
            self.read_event(&data, Flaw::Unreadable);
        }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn take_bytes(&mut self) -> Vec<u8> {
        std::mem::replace(self, Self::new(self.wire)).bytes
    }

    /// The text that a stream has brought so far.
    pub fn text(&self) -> &str {
        &self.progress.text
    }

    pub fn began(&self) -> bool {
        self.progress.began
    }

    /// True once more bytes cannot change the outcome.
    pub fn is_settled(&self) -> bool {
        self.progress.closed || self.flaw.is_some()
    }

    /// Reads what has come. Unless the body `ended` in good order, a stream needs its last event.
    pub fn finish(&mut self, ended: bool) -> Result<(Answer, Value), Flaw> {
        if self.streamed == Some(true)
            && let Some(data) = self.events.rest(content(&self.bytes))
        {
            self.read_event(&data, Flaw::Cut);
        }
        if let Some(flaw) = self.flaw.take() {
            return Err(flaw);
        }
        let body = match self.streamed {
            None => return Err(Flaw::Empty),
            Some(true) => self.folded(ended)?,
            Some(false) => match serde_json::from_slice(content(&self.bytes)) {
                // Without `alt=sse` Gemini streams one JSON array.
                Ok(Value::Array(events)) if self.wire == Wire::Gemini => {
                    events.into_iter().for_each(|event| self.add(event));
                    self.flaw.take().map_or_else(|| self.folded(true), Err)?
                }
                Ok(body) => body,
                Err(error) if error.is_eof() => return Err(Flaw::Cut),
                Err(_) => return Err(Flaw::Unreadable),
            },
        };
        if let Some(error) = reported_error(&body) {
            return Err(Flaw::Reported(error.clone()));
        }
        let answer = match self.wire {
            Wire::Chat => chat::read(&body),
            Wire::Responses => responses::read(&body),
            Wire::Anthropic => anthropic::read(&body),
            Wire::Gemini => gemini::read(&body),
            Wire::OpenAiEmbeddings | Wire::GeminiEmbeddings => embeddings::read(&body),
        };
        Ok((answer.ok_or(Flaw::Unreadable)?, body))
    }

    fn folded(&self, ended: bool) -> Result<Value, Flaw> {
        let start = content(&self.bytes).trim_ascii_start();
        let is_stream = [&b"data:"[..], b"event:", b":"]
            .iter()
            .any(|field| start.iter().zip(*field).all(|(a, b)| a == b));
        match &self.fold {
            // Gemini has no last event but the one that says why the model stopped.
            Some(fold)
                if self.progress.closed
                    || (self.progress.stopped && (ended || self.wire == Wire::Gemini)) =>
            {
                Ok(fold.body(&self.progress))
            }
            None if self.progress.closed => Err(Flaw::Empty),
            None if !is_stream => Err(Flaw::Unreadable),
            _ => Err(Flaw::Cut),
        }
    }

    fn read_event(&mut self, data: &[u8], if_malformed: Flaw) {
        if self.is_settled() {
            return;
        }
        match serde_json::from_slice(data) {
            Ok(event) => self.add(event),
            Err(_) if data == b"[DONE]" => {
                self.progress.closed = self.wire == Wire::Chat || self.progress.stopped
            }
            Err(_) => self.flaw = Some(if_malformed),
        }
    }

    fn add(&mut self, event: Value) {
        if let Some(error) = reported_error(&event) {
            self.flaw = Some(Flaw::Reported(error.clone()));
            return;
        }
        let fold = self.fold.get_or_insert_with(|| match self.wire {
            Wire::Chat | Wire::OpenAiEmbeddings => Box::<chat::Stream>::default(),
            Wire::Responses => Box::<responses::Stream>::default(),
            Wire::Anthropic => Box::<anthropic::Stream>::default(),
            Wire::Gemini | Wire::GeminiEmbeddings => Box::<gemini::Stream>::default(),
        });
        fold.add(event, &mut self.progress);
    }
}

fn content(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes)
}

fn reported_error(document: &Value) -> Option<&Value> {
    let error = &document["error"];
    let present =
        error.as_object().is_some_and(|error| !error.is_empty()) || crate::wire::filled(error).is_some();
    if present { Some(error) } else { (document["type"] == "error").then_some(document) }
}

/// Copies the fields of `from` that are not null over those of `into`.
fn overlay(into: &mut evalstand_core::value::Object, from: Value) {
    if let Value::Object(fields) = from {
        into.extend(fields.into_iter().filter(|(_, value)| !value.is_null()));
    }
}

/// Appends to a field that holds a string, or makes it one.
fn append(fields: &mut evalstand_core::value::Object, name: &str, more: &str) {
    match fields.get_mut(name) {
        Some(Value::String(text)) => text.push_str(more),
        _ => drop(fields.insert(name.into(), more.into())),
    }
}

/// Takes a field out of an object.
fn take(value: &mut Value, name: &str) -> Value {
    value.get_mut(name).map(Value::take).unwrap_or_default()
}
