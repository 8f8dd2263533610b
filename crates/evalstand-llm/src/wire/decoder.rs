//! [`Decoder`]: reads a provider's body, plain or streamed, as its bytes arrive.
//!
//! A stream's events are added up to the body that a plain call would have had, so that each format
//! has one reader.

use evalstand_core::value::Value;

use super::thinking::Split;
use super::{Answer, Format};
use crate::json::filled;

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
const MAX_BODY_BYTES: usize = 256 << 20;

/// Why a body is not a reply.
#[derive(Debug)]
pub(crate) enum BodyError {
    Empty,
    Cut,
    Unreadable,
    /// The provider's error object.
    Reported(Value),
}

/// How far a stream has come.
#[derive(Debug, Default)]
pub(crate) struct Progress {
    pub text: String,
    split: Split,
    /// Grows with every event that is more than a sign of life.
    pub steps: usize,
    /// Some token has come, if only of reasoning or of a tool call.
    pub began: bool,
    /// The model has stopped, so the stream may end here, though usage may follow.
    pub stopped: bool,
    /// The reply is whole even if the connection now breaks.
    pub whole: bool,
    /// The format's last event has come.
    pub closed: bool,
}

impl Progress {
    pub fn say(&mut self, text: &str) {
        if !text.is_empty() {
            self.note_content();
            self.text.push_str(text);
            self.split.advance(&self.text);
        }
    }

    pub fn note_content(&mut self) {
        self.began = true;
        self.steps += 1;
    }

    /// The text so far, without a leading `<think>` block.
    pub fn answer(&self) -> &str {
        self.split.apply(&self.text).1
    }
}

/// Splits events out of a body, which must only ever grow between calls.
pub(crate) trait Framing: Send + Sync {
    /// The JSON of the next complete event.
    fn next(&mut self, body: &[u8]) -> Option<Vec<u8>>;
    /// What is left when the body has ended.
    fn rest(&mut self, body: &[u8]) -> Option<Vec<u8>>;
    /// Whether a body that brought no event was at least the start of a stream.
    fn could_begin(&self, _start: &[u8]) -> bool {
        true
    }
    /// Whether a body with this first byte is a stream.
    fn is_stream(&self, first: u8) -> bool {
        !matches!(first, b'{' | b'[')
    }
}

/// Adds up a stream's events to the body of a plain reply.
pub(crate) trait Assembler: Send + Sync {
    fn add(&mut self, event: Value, progress: &mut Progress);
    fn body(&self, progress: &Progress) -> Value;
    /// Whether `[DONE]` ends a stream that has not said why the model stopped.
    fn ends_at_done(&self) -> bool {
        false
    }
}

pub(crate) struct Decoder {
    format: Format,
    pub bytes: Vec<u8>,
    /// Told from the first byte, since servers mislabel bodies and some ignore `stream`.
    streamed: Option<bool>,
    events: Box<dyn Framing>,
    assembler: Option<Box<dyn Assembler>>,
    has_events: bool,
    pub progress: Progress,
    body_error: Option<BodyError>,
}

impl Decoder {
    pub fn new(format: Format) -> Self {
        let (events, assembler) = (format.framing(), format.assembler());
        let (bytes, streamed, has_events, progress, body_error) = Default::default();
        Self { format, bytes, streamed, events, assembler, has_events, progress, body_error }
    }

    pub fn push(&mut self, chunk: &[u8]) {
        if self.bytes.len() + chunk.len() > MAX_BODY_BYTES {
            self.body_error = Some(BodyError::Unreadable);
            return;
        }
        self.bytes.extend(chunk);
        if self.streamed.is_none() && !BYTE_ORDER_MARK.starts_with(&self.bytes) {
            let first = content(&self.bytes).trim_ascii_start().first();
            self.streamed = first.map(|first| self.events.is_stream(*first));
        }
        while self.streamed == Some(true)
            && let Some(data) = self.events.next(content(&self.bytes))
        {
            self.read_event(&data, BodyError::Unreadable);
        }
    }

    /// True once more bytes cannot change the outcome.
    pub fn is_settled(&self) -> bool {
        self.progress.closed || self.body_error.is_some()
    }

    /// Reads what has come. Unless the body `ended` in good order, a stream needs its last event.
    pub fn finish(&mut self, ended: bool) -> Result<(Answer, Value), BodyError> {
        if self.streamed == Some(true)
            && let Some(data) = self.events.rest(content(&self.bytes))
        {
            self.read_event(&data, BodyError::Cut);
        }
        if let Some(body_error) = self.body_error.take() {
            return Err(body_error);
        }
        let body = match self.streamed {
            None => return Err(BodyError::Empty),
            Some(true) => self.assembled(ended)?,
            Some(false) => match serde_json::from_slice(content(&self.bytes)) {
                // Without `alt=sse` Gemini streams one JSON array.
                Ok(Value::Array(events)) => {
                    events.into_iter().for_each(|event| self.add(event));
                    self.body_error
                        .take()
                        .map_or_else(|| self.assembled(true).or(Err(BodyError::Unreadable)), Err)?
                }
                Ok(body) => body,
                Err(error) if error.is_eof() => return Err(BodyError::Cut),
                Err(_) => return Err(BodyError::Unreadable),
            },
        };
        if let Some(error) = reported_error(&body) {
            return Err(BodyError::Reported(error.clone()));
        }
        let mut answer = self.format.decode(&body).ok_or(BodyError::Unreadable)?;
        answer.set_thinking_apart();
        Ok((answer, body))
    }

    fn assembled(&self, ended: bool) -> Result<Value, BodyError> {
        let Progress { closed, whole, stopped, .. } = self.progress;
        match self.assembler.as_ref().filter(|_| self.has_events) {
            Some(assembler) if closed || whole || (stopped && ended) => Ok(assembler.body(&self.progress)),
            None if closed => Err(BodyError::Empty),
            None if !self.events.could_begin(content(&self.bytes)) => Err(BodyError::Unreadable),
            _ => Err(BodyError::Cut),
        }
    }

    fn read_event(&mut self, data: &[u8], if_malformed: BodyError) {
        if self.is_settled() {
            return;
        }
        match serde_json::from_slice(data) {
            Ok(event) => self.add(event),
            Err(_) if data == b"[DONE]" => {
                self.progress.closed = self.progress.stopped
                    || self.progress.whole
                    || self.assembler.as_ref().is_some_and(|it| it.ends_at_done())
            }
            Err(_) => self.body_error = Some(if_malformed),
        }
    }

    fn add(&mut self, event: Value) {
        if let Some(error) = reported_error(&event) {
            self.body_error = Some(BodyError::Reported(error.clone()));
        } else if let Some(assembler) = &mut self.assembler {
            self.has_events = true;
            let kind = filled(&event["type"]).or(filled(&event["event_type"]));
            let is_news =
                |kind| !matches!(kind, "ping" | "keepalive" | "heartbeat" | "interaction.status_update");
            self.progress.steps += usize::from(kind.is_some_and(is_news));
            assembler.add(event, &mut self.progress);
        }
    }
}

fn content(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes)
}

fn reported_error(document: &Value) -> Option<&Value> {
    let error = &document["error"];
    let present = error.as_object().is_some_and(|error| !error.is_empty()) || filled(error).is_some();
    if present { Some(error) } else { (document["type"] == "error").then_some(document) }
}
