//! [`Frames`]: splits AWS's binary event stream.

use aws_smithy_eventstream::frame::read_message_from;
use base64::prelude::{BASE64_STANDARD, Engine};
use evalstand_core::value::Value;
use serde_json::json;

use crate::wire::Framing;

const LONGEST_FRAME: usize = 1 << 25;

#[derive(Default)]
pub(super) struct Frames {
    start: usize,
}

impl Framing for Frames {
    fn next(&mut self, body: &[u8]) -> Option<Vec<u8>> {
        let rest = &body[self.start..];
        let length = u32::from_be_bytes(*rest.first_chunk()?) as usize;
        let frame = if (1..LONGEST_FRAME).contains(&length) { rest.get(..length)? } else { rest };
        self.start += frame.len();
        // A damaged frame gives no JSON, and so is unreadable.
        Some(event(frame).unwrap_or_default())
    }

    fn rest(&mut self, body: &[u8]) -> Option<Vec<u8>> {
        (std::mem::replace(&mut self.start, body.len()) < body.len()).then(Vec::new)
    }
}

/// The model's own event out of a `chunk`, and any other as `{its type: its payload}`.
fn event(frame: &[u8]) -> Option<Vec<u8>> {
    let message = read_message_from(frame).ok()?;
    let header = |name: &str| {
        let header = message.headers().iter().find(|header| header.name().as_str() == name)?;
        Some(header.value().as_string().ok()?.as_str())
    };
    let payload = serde_json::from_slice::<Value>(message.payload()).ok();
    let event = match (header(":exception-type").or(header(":error-code")), header(":event-type")) {
        (Some(kind), _) => {
            let words = payload.as_ref().and_then(|payload| payload["message"].as_str());
            json!({"error": {"type": kind, "message": words.or(header(":error-message"))}})
        }
        (None, Some("chunk")) => return BASE64_STANDARD.decode(payload?["bytes"].as_str()?).ok(),
        (None, kind) => json!({kind?: payload?}),
    };
    Some(event.to_string().into())
}
