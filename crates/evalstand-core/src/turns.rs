//! [`Turns`]: an output that is a list of chat messages, parted into the assistant's replies.

use std::borrow::Cow;
use std::ops::Range;

use crate::transcript::{Message, Transcript};
use crate::value::Value;

/// A conversation, whoever made it.
pub struct Turns<'a> {
    /// Its messages as they came.
    pub messages: &'a [Value],
    /// The same, each after the number of its turn, from 1.
    pub read: Vec<(u32, Message)>,
}

/// All that the assistant said between two messages of the user.
pub struct Reply {
    /// The number of its turn.
    pub turn: u32,
    /// Without tool calls and their results.
    pub text: String,
    /// Where the messages of the turn lie in the conversation.
    pub range: Range<usize>,
}

impl<'a> Turns<'a> {
    /// The conversation in `value`, if it is one.
    pub fn of(value: &'a Value) -> Option<Self> {
        let (mut turn, mut is_answered) = (1, false);
        let numbered = |message: Message| {
            if message.role == "user" && is_answered {
                (turn, is_answered) = (turn + 1, false);
            }
            is_answered |= message.role == "assistant";
            (turn, message)
        };
        Some(Self {
            messages: value.as_array()?,
            read: Transcript::read(value)
                .map(|it| it.0)
                .or_else(|| with_pairs(value))?
                .into_iter()
                .map(numbered)
                .collect(),
        })
    }

    /// The assistant's replies, but for those that the task only copied from its `input`.
    pub fn replies(&self, input: &Value) -> Vec<Reply> {
        let is_copied =
            |given: &&Vec<Value>| given.len() < self.messages.len() && self.messages.starts_with(given);
        let copied = messages_in(input).as_array().filter(is_copied).map_or(0, Vec::len);
        let mut end = copied;
        let reply = |turn: &[(u32, Message)]| {
            end += turn.len();
            let mut own = turn.iter().filter(|(_, it)| it.role == "assistant").peekable();
            let number = own.peek()?.0;
            let texts: Vec<String> = own.map(|(_, it)| it.text()).filter(|text| !text.is_empty()).collect();
            Some(Reply { turn: number, text: texts.join("\n\n"), range: end - turn.len()..end })
        };
        self.read[copied..].chunk_by(|a, b| a.0 == b.0).filter_map(reply).collect()
    }
}

/// Messages of which some are LangChain's `("user", "Hi")`. Other data has such pairs too, so both sides must speak.
fn with_pairs(value: &Value) -> Option<Vec<Message>> {
    let read = |item: &Value| match item.as_array().map(Vec::as_slice) {
        Some([Value::String(role), text @ Value::String(_)]) => match role.as_str() {
            "user" | "human" => Some(Message::new("user", text)),
            "assistant" | "ai" => Some(Message::new("assistant", text)),
            "system" => Some(Message::new("system", text)),
            _ => None,
        },
        _ => Message::read(item),
    };
    let messages = value.as_array()?.iter().map(read).collect::<Option<Vec<_>>>()?;
    ["user", "assistant"].iter().all(|role| messages.iter().any(|it| it.role == *role)).then_some(messages)
}

/// What `value` has under `messages`, as a graph's state does, or else itself.
pub fn messages_in(value: &Value) -> &Value {
    value.get("messages").unwrap_or(value)
}

/// The conversation in an object that holds nothing else, or else `value` itself.
pub fn unwrapped(value: &Value) -> &Value {
    let only = value.as_object().filter(|it| it.len() == 1).and_then(|it| it.get("messages"));
    only.filter(|it| Turns::of(it).is_some()).unwrap_or(value)
}

/// `data`, with only the assistant's replies left of each conversation inside it. Such a list counts as one
/// only if the user speaks in it, since other data has a `role` too.
pub fn with_only_replies<'a>(mut data: Cow<'a, Value>, input: &Value) -> Cow<'a, Value> {
    fn conversation(value: &Value) -> Option<Turns<'_>> {
        Turns::of(value).filter(|turns| turns.read.iter().any(|(_, it)| it.role == "user"))
    }
    fn holds_one(value: &Value) -> bool {
        match value {
            Value::Object(fields) => fields.values().any(holds_one),
            Value::Array(items) => conversation(value).is_some() || items.iter().any(holds_one),
            _ => false,
        }
    }
    fn reduce(value: &mut Value, input: &Value) {
        match (conversation(value).map(|turns| turns.replies(input)), value) {
            (Some(replies), value) => *value = replies.into_iter().map(|reply| reply.text).collect(),
            (None, Value::Object(fields)) => fields.values_mut().for_each(|it| reduce(it, input)),
            (None, Value::Array(items)) => items.iter_mut().for_each(|it| reduce(it, input)),
            _ => {}
        }
    }
    if holds_one(&data) {
        reduce(data.to_mut(), input);
    }
    data
}
