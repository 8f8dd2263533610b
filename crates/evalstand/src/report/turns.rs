//! [`Said`]: the messages of a conversation as every screen and page shows them.

use std::collections::HashMap;

use evalstand_core::image;
use evalstand_core::transcript::Part;
use evalstand_core::turns::Turns;
use evalstand_core::value::{self, Value};
use serde::Serialize;

/// One part of one message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Said {
    /// From 1.
    pub turn: u32,
    /// The message's role.
    pub role: String,
    /// `text`, `tool_call`, `tool_result`, `tool_error`, `image` or `other`.
    pub kind: &'static str,
    /// The tool that is called, or that answers.
    pub tool: Option<String>,
    /// The words, or the rest in words.
    pub text: String,
}

impl Said {
    /// The conversation in `value`, if it is one.
    pub fn all(value: &Value) -> Option<Vec<Self>> {
        Self::with(value, |value| value::display(value).into())
    }

    /// The same, with data written by `show`.
    pub fn with(value: &Value, show: fn(&Value) -> String) -> Option<Vec<Self>> {
        let (mut all, mut called) = (Vec::new(), HashMap::new());
        for (turn, message) in Turns::of(value)?.read {
            let silence = message.parts.is_empty().then(|| Part::Text(String::new()));
            for part in message.parts.into_iter().chain(silence) {
                let (role, kind, tool, text) = match part {
                    Part::Text(text) => (&*message.role, "text", None, text),
                    Part::ToolCall { id, name, arguments } => {
                        called.extend(id.map(|id| (id, name.clone())));
                        let text = call_of(&name) + &show(&arguments);
                        (&*message.role, "tool_call", Some(name), text)
                    }
                    Part::ToolResult { id, name, result, is_error } => {
                        let tool = name.or_else(|| called.get(&id?).cloned());
                        ("tool", if is_error { "tool_error" } else { "tool_result" }, tool, show(&result))
                    }
                    Part::Other(other) => {
                        let text = image::named(&show(&other)).into_owned();
                        match Vec::from_iter(image::names_in(&text)).join(" ") {
                            names if names.is_empty() => (&*message.role, "other", None, text),
                            names => (&*message.role, "image", None, names),
                        }
                    }
                };
                all.push(Self { turn, role: role.into(), kind, tool, text: image::named(&text).into() });
            }
        }
        Some(all)
    }

    /// Its text, of which a call keeps only the arguments.
    pub fn content(&self) -> &str {
        let call = self.tool.as_deref().filter(|_| self.kind == "tool_call").map(call_of);
        call.and_then(|start| self.text.strip_prefix(&start)).unwrap_or(&self.text)
    }

    /// Who said it.
    pub(super) fn speaker(&self) -> &str {
        if self.kind == "tool_error" { "tool error" } else { &self.role }
    }

    /// The speaker, after the turn's number.
    pub(super) fn label(&self) -> String {
        format!("{} {}", self.turn, self.speaker())
    }
}

fn call_of(tool: &str) -> String {
    format!("calls {tool} ")
}

/// A label and a text for each part of each message of a model's request.
pub(super) fn turns(value: &Value, show: fn(&Value) -> String) -> Option<Vec<(String, String)>> {
    Some(Said::with(value, show)?.into_iter().map(|it| (it.speaker().into(), it.text)).collect())
}

/// A conversation as one text. Further lines of a message are indented, so none can pass for a speaker's.
pub(super) fn as_text(value: &Value) -> Option<String> {
    let line = |said: &Said| format!("{}: {}", said.label(), said.text.trim_end().replace('\n', "\n    "));
    Some(Vec::from_iter(Said::all(value)?.iter().map(line)).join("\n"))
}

/// The user's words in a conversation, without the instructions that every case starts with.
pub(super) fn asked(value: &Value) -> Option<String> {
    let words = Said::all(value)?.into_iter().filter(|it| it.role == "user" && it.kind == "text");
    words.map(|it| it.text).reduce(|all, more| all + " / " + &more)
}

/// What stands for a conversation in a table: its last reply.
pub(super) fn last_reply(value: &Value) -> Option<String> {
    let reply = Turns::of(value)?.replies(&Value::Null).pop()?;
    Some(if reply.turn == 1 { reply.text } else { format!("turn {}: {}", reply.turn, reply.text) })
}
