//! Pairs a model's tool calls with the results that later messages carry back.

use std::collections::HashSet;

use crate::python_text;
use crate::transcript::{Message, Part};
use crate::value::{self, Value};

/// What frameworks tell a model when a tool has raised. Most wire formats have no flag for that.
const RAISED_STARTS: [&str; 2] = ["An error occurred while ", "Traceback (most recent call last):"];
const RAISED_ENDS: [&str; 3] =
    ["Please fix your mistakes.", "Please fix the error and try again.", "Fix the errors and try again."];

/// A model's wish to run a tool.
#[derive(Clone)]
pub(super) struct Ask {
    pub id: Option<String>,
    pub name: String,
    pub arguments: Value,
}

impl Ask {
    pub fn new(id: Option<&str>, name: &str, arguments: &Value) -> Self {
        let arguments = match arguments {
            Value::Null => Value::Object(Default::default()),
            Value::String(text) if text.trim().is_empty() => Value::Object(Default::default()),
            given => value::decoded(given).into_owned(),
        };
        Self { id: id.filter(|id| !id.is_empty()).map(Into::into), name: name.into(), arguments }
    }

    /// Reads one of a model span's `tool_calls`.
    pub fn read(call: &Value) -> Self {
        let function = call.get("function").unwrap_or(call);
        Self::new(call["id"].as_str(), function["name"].as_str().unwrap_or_default(), &function["arguments"])
    }

    fn is_same_call(&self, other: &Self) -> bool {
        self.name == other.name && value::equal(&self.arguments, &other.arguments)
    }
}

/// A tool's result, as a message carries it.
pub(super) struct Answer {
    /// The position of that message.
    pub at: usize,
    id: Option<String>,
    name: Option<String>,
    /// The call that it answers, if the same messages hold that, and its place among their calls.
    pub ask: Option<(usize, Ask)>,
    pub result: Value,
    pub error: Option<String>,
}

impl Answer {
    /// The outcome that one of a model span's `tool_calls` holds, if the provider ran that tool.
    pub fn within(call: &Value) -> Option<Self> {
        let result = call.get("error").or(call.get("result"))?.clone();
        let error = failure(&result, call.get("error").is_some());
        Some(Self { at: 0, id: None, name: None, ask: None, result, error })
    }
}

/// The tool calls in `messages`, each with the position of its message, and the results there.
pub(super) fn read(messages: &[Value]) -> (Vec<(usize, Ask)>, Vec<Answer>) {
    let (mut asks, mut answers) = (Vec::<(usize, Ask)>::new(), Vec::new());
    // The unanswered calls. Those of the latest reply follow the `older` ones, with its first call last.
    let (mut open, mut older) = (Vec::<usize>::new(), 0);
    for (at, message) in messages.iter().enumerate() {
        let first = asks.len();
        // The calls of this message that it does not answer itself, as it does those that a provider ran.
        let mut new = Vec::new();
        for part in Message::read(message).into_iter().flat_map(|it| it.parts) {
            match part {
                Part::ToolCall { id, name, arguments } => {
                    new.push(asks.len());
                    asks.push((at, Ask::new(id.as_deref(), &name, &arguments)));
                }
                Part::ToolResult { id, name, result, is_error } => {
                    let id = id.filter(|id| !id.is_empty());
                    let is_named = |ask: &Ask| name.as_ref().is_none_or(|name| *name == ask.name);
                    let find = |fits: &dyn Fn(&Ask) -> bool| open.iter().rposition(|it| fits(&asks[*it].1));
                    let found = find(&|ask| ask.id == id && is_named(ask))
                        .or_else(|| find(&|ask| id.is_some() && ask.id == id))
                        .or_else(|| find(&|ask| (id.is_none() || ask.id.is_none()) && is_named(ask)));
                    let own = new.iter().position(|it| asks[*it].1.id == id).map(|it| new.remove(it));
                    let ask =
                        own.or_else(|| found.map(|it| open.remove(it))).map(|it| (it, asks[it].1.clone()));
                    let error = failure(&result, is_error);
                    answers.push(Answer { at, id, name, ask, result, error });
                }
                _ => {}
            }
        }
        // A reply goes on while calls follow each other, since some formats list each as an item of its own.
        if first == asks.len() {
            older = open.len();
        }
        older = older.min(open.len());
        open.splice(older..older, new.into_iter().rev());
    }
    (asks, answers)
}

fn failure(result: &Value, is_error: bool) -> Option<String> {
    (is_error || reports_failure(result)).then(|| value::as_text(result).into())
}

/// Whether a result says, in a fixed form, that its tool failed.
fn reports_failure(result: &Value) -> bool {
    match &*python_text::decoded(result) {
        Value::String(text) => {
            let is_exception = text.split_once(": ").is_some_and(|(class, _)| {
                let is_name = class.chars().all(|it| it.is_ascii_alphanumeric() || it == '.');
                is_name && ["Error", "Exception"].iter().any(|end| class.ends_with(end) && class != *end)
            });
            is_exception
                || RAISED_STARTS.iter().any(|start| text.starts_with(start))
                || RAISED_ENDS.iter().any(|end| text.trim_end().ends_with(end))
        }
        Value::Object(fields) => {
            let is_filled = |it: &Value| it.is_object() || it.as_str().is_some_and(|it| !it.is_empty());
            fields.len() == 1 && fields.get("error").is_some_and(is_filled)
                || ["isError", "is_error"].iter().any(|key| fields.get(*key) == Some(&Value::Bool(true)))
        }
        _ => false,
    }
}

/// How sure it is that `answer` is that of `ask`, from 0 for the surest. `known` has the ids of all asks.
///
/// Ids alone will not do: some models give none, some give the same in every reply, and some frameworks
/// make up their own.
pub(super) fn fit(ask: &Ask, answer: &Answer, known: &HashSet<String>) -> Option<u8> {
    let echo = answer.ask.as_ref().map(|(_, echo)| echo);
    let id = answer.id.as_ref().or(echo.and_then(|it| it.id.as_ref()));
    let is_own_id = id.is_some() && id == ask.id.as_ref();
    if !is_own_id && id.is_some_and(|id| known.contains(id)) {
        return None;
    }
    let name = echo.map(|it| &it.name).or(answer.name.as_ref());
    match echo.is_some_and(|echo| echo.is_same_call(ask)) {
        true => Some(u8::from(!is_own_id)),
        false if name.is_some_and(|name| *name != ask.name) => None,
        false if is_own_id => Some(2),
        false => (id.is_none() || ask.id.is_none()).then_some(3),
    }
}

/// The least sure answer of [`fit`].
pub(super) const LOOSEST_FIT: u8 = 3;
