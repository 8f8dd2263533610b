//! OpenAI's chat completions, which most servers speak, and the older text completions.

mod reply;

use evalstand_core::value::{Object, Value};

use super::{Answer, Assembler, Draft, Facts, Sent, WireFormat};
use crate::error::Failure;

#[derive(Debug)]
pub(crate) struct Chat;

impl WireFormat for Chat {
    fn facts(&self) -> Facts {
        Facts { asks_for_usage: true, ..Facts::new("openai", &["/chat/completions", "/completions"]) }
    }

    fn messages(&self, sent: &Sent<'_>) -> Option<Value> {
        sent.body.get("messages").or(sent.body.get("prompt")).cloned()
    }

    fn encode(&self, draft: &mut Draft<'_>) -> Result<Object, Failure> {
        let mut body = draft.start();
        let mut messages = draft.messages.to_vec();
        for message in messages.iter_mut().filter_map(Value::as_object_mut) {
            message.shift_remove(super::responses::CARRIED);
        }
        body.insert("messages".into(), messages.into());
        Ok(body)
    }

    fn assembler(&self) -> Option<Box<dyn Assembler>> {
        Some(Box::<reply::Stream>::default())
    }

    fn decode(&self, body: &Value) -> Option<Answer> {
        reply::read(body)
    }
}
