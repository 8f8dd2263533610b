//! The rules of a conversation that evalstand holds with a bot: its settings, its [`Script`] and its end.

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::transcript::{Message, Transcript};
use crate::value::{self, Object, Value};
use crate::{Role, Span, Usage, suggest};

const USUAL_MAX_TURNS: usize = 10;
const MOST_TURNS: u32 = 10_000;
/// The parts of a case's input that give the user's side.
pub const KEYS: [&str; 3] = ["turns", "goal", "persona"];
/// The attributes of a turn's span: the bot's latency in it, and on the last one the [`Ending`].
pub const LATENCY: &str = "latency_ms";
pub const ENDED: &str = "ended";

/// Makes the task a bot, which answers a user turn by turn.
#[derive(Clone, Debug, Default, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a mapping such as `{max_turns: 10}`")]
pub struct Conversation {
    /// The most replies that the bot gives, 10 by default. A longer script is still said to its end.
    pub max_turns: Option<u32>,
    /// The model that plays the user. It is the `judge_model` setting by default.
    pub user_model: Option<String>,
    /// Parameters of that model's calls, such as `temperature` and `api_base`.
    pub user_params: Object,
}

impl Conversation {
    /// Says why the settings cannot be used.
    pub fn validate(&self) -> Result<(), String> {
        match self.max_turns {
            Some(turns) if !(1..=MOST_TURNS).contains(&turns) => {
                Err(format!("`max_turns` must be from 1 to {MOST_TURNS}, not {turns}"))
            }
            _ if self.user_model.as_ref().is_some_and(|it| it.trim().is_empty()) => {
                Err("`user_model` cannot be blank".into())
            }
            _ => Ok(()),
        }
    }
}

/// What a bot is given in each turn.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Turn {
    /// The conversation so far, which ends with the user's message.
    pub messages: Vec<Value>,
    /// The text of that last message.
    pub message: String,
    /// The same in every turn of one conversation, and in no other conversation of any run.
    pub conversation_id: String,
}

impl Turn {
    /// The turn that answers the last of `messages`.
    #[doc(hidden)]
    pub fn new(messages: Vec<Value>, conversation_id: String) -> Self {
        let message = messages.last().and_then(Message::read).map(|it| it.text()).unwrap_or_default();
        Self { messages, message, conversation_id }
    }
}

/// Why a conversation ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// The case had no more turns, and no goal.
    Script,
    /// The simulated user was done.
    User,
    /// The limit cut the simulated user short.
    MaxTurns,
}

/// What happens after a reply, or at the start.
#[derive(Debug, PartialEq)]
pub enum Move {
    /// The bot is to answer this message.
    Say(Value),
    /// The simulated user is to speak.
    Simulate,
    End(Ending),
}

/// The user's side of a conversation, as a case's input gives it.
#[derive(Clone, Debug, PartialEq)]
pub struct Script {
    /// The user's opening messages.
    pub turns: Vec<Value>,
    pub goal: Option<String>,
    pub persona: Option<String>,
}

impl Script {
    /// Reads an object, a list of turns, or either as the JSON text that a table's cell holds.
    pub fn read(input: &Value) -> Result<Self, String> {
        let parsed = input.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
        let input = parsed.as_ref().unwrap_or(input);
        let mut keys = input.as_object().into_iter().flat_map(Object::keys);
        if let Some(slip) =
            keys.find(|key| !KEYS.contains(&key.as_str()) && suggest::is_near(key, KEYS, 0.76))
        {
            return Err(format!("its input has the key `{slip}`; {}", suggest::hint(slip, KEYS)));
        }
        let turns = match if input.is_array() { input } else { &input["turns"] } {
            Value::Null => Vec::new(),
            Value::Array(turns) => (1..).zip(turns).map(scripted).collect::<Result<_, _>>()?,
            _ => return Err(r#"`turns` must be a list, as in ["Hi", "I want a refund"]"#.into()),
        };
        let script = Self { turns, goal: described(&input["goal"]), persona: described(&input["persona"]) };
        match script {
            Self { goal: None, persona: Some(_), .. } => {
                Err("a `persona` needs a `goal`, without which no user is simulated; add one".into())
            }
            Self { goal: None, .. } if script.turns.is_empty() => Err(
                r#"its input needs `turns` or a `goal`, as in {"turns": ["Hi"]} or {"goal": "Get a refund"}"#
                    .into(),
            ),
            _ => Ok(script),
        }
    }

    /// What follows once the bot has replied `replies` times.
    pub fn next(&self, replies: usize, max_turns: Option<u32>) -> Move {
        let needed = self.turns.len() + usize::from(self.goal.is_some());
        let limit = max_turns.map_or(USUAL_MAX_TURNS.max(needed), |it| it as usize);
        match self.turns.get(replies) {
            // A script that was cut short could pass without the turn that it was written for.
            Some(message) => Move::Say(message.clone()),
            None if self.goal.is_none() => Move::End(Ending::Script),
            None if replies >= limit => Move::End(Ending::MaxTurns),
            None => Move::Simulate,
        }
    }
}

/// A goal or a persona as text, unless it is missing or blank.
pub fn described(value: &Value) -> Option<String> {
    Some(value::display(value).into_owned()).filter(|text| !value.is_null() && !text.trim().is_empty())
}

fn scripted((number, turn): (usize, &Value)) -> Result<Value, String> {
    match turn {
        Value::String(text) => Ok(said_by("user", text)),
        Value::Number(number) => Ok(said_by("user", &number.to_string())),
        _ if Message::read(turn).is_some_and(|it| it.role == "user") => Ok(turn.clone()),
        _ => Err(format!(
            "turn {number} is neither text nor a message of the user; list only what the user says, since the bot gives the rest"
        )),
    }
}

/// A message of plain text.
pub fn said_by(role: &str, text: &str) -> Value {
    json!({"role": role, "content": text})
}

/// The messages that a bot adds by returning `reply` to the user's message `asked`.
pub fn new_messages(reply: Value, asked: &Value) -> Result<Vec<Value>, String> {
    let unreadable =
        |what: &str| format!("the bot returned {what}; return the reply's text, or a list of chat messages");
    if let Some(type_name) = value::find_opaque(&reply) {
        return Err(unreadable(&format!("a `{type_name}`")));
    }
    let reply = match &reply {
        Value::Null => return Err(unreadable("nothing")),
        // A command prints its messages as JSON. As text, the user's words in them would count as the bot's.
        Value::String(text) => {
            let printed = listed(value::decoded(&reply).into_owned());
            let read = Transcript::read(&printed);
            if !read.is_some_and(|read| read.0.iter().any(|it| it.role == "assistant")) {
                return Ok(vec![said_by("assistant", text)]);
            }
            printed
        }
        _ => listed(reply),
    };
    let (Some(Transcript(read)), Value::Array(mut messages)) = (Transcript::read(&reply), reply) else {
        return Err(unreadable("neither text nor messages"));
    };
    // Many frameworks return the conversation that they were given, and then their own messages.
    let known = read.iter().rposition(|it| it.role == "user").map_or(0, |at| at + 1);
    if known > 0 && Some(read[known - 1].text()) != Message::read(asked).map(|it| it.text()) {
        return Err(
            "the bot returned a message of the user that the user did not say; return only its own".into()
        );
    }
    if read[known..].iter().all(|it| it.role != "assistant") {
        return Err(unreadable("no new message of the assistant"));
    }
    Ok(messages.split_off(known))
}

/// The list that `reply` stands for: itself, the `messages` of a framework's state, or a single message.
fn listed(mut reply: Value) -> Value {
    if reply["messages"].is_array() {
        reply = reply["messages"].take();
    }
    if reply.is_array() { reply } else { vec![reply].into() }
}

/// How a conversation went, as its spans tell.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Course {
    /// How many turns the bot answered.
    pub turns: usize,
    /// Unknown after an error.
    pub ended: Option<Ending>,
    /// How long the simulated user's calls took.
    pub simulator_ms: Option<f64>,
    /// Unknown when any of those calls is unpriced.
    pub simulator_cost_usd: Option<f64>,
}

impl Course {
    /// That of the result with these `traces`, if evalstand held its conversation.
    pub fn of(traces: &[Span]) -> Option<Self> {
        let own = || traces.iter().filter(|span| span.turn.is_some() && !span.earlier);
        own().next()?;
        let turns = || own().filter(|span| span.is_turn());
        let mut usage = Usage::default();
        own().filter(|span| span.role == Role::SimulatedUser).for_each(|span| usage.add(span));
        Some(Self {
            turns: turns().filter(|span| span.error.is_none() && span.duration_ms.is_some()).count(),
            ended: turns().find_map(|span| Ending::deserialize(span.attributes.get(ENDED)?).ok()),
            simulator_ms: usage.simulator_ms,
            simulator_cost_usd: usage.simulator_cost_usd.filter(|_| !usage.is_cost_partial()),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_conversation_says_its_whole_script_and_then_ends_within_its_limit() {
        for (scripted, has_goal, limit) in (0..14)
            .flat_map(|n| [None, Some(1), Some(3)].map(|max| [(n, true, max), (n + 1, false, max)]))
            .flatten()
        {
            let input = json!({"turns": vec!["Hi"; scripted], "goal": has_goal.then_some("Win")});
            let script = Script::read(&input).unwrap();
            let moves: Vec<Move> = (0..20).map(|replies| script.next(replies, limit)).collect();
            let end = moves.iter().position(|it| matches!(it, Move::End(_))).unwrap();
            let said = moves[..end].iter().take_while(|it| matches!(it, Move::Say(_))).count();
            assert!(end >= 1 && limit.is_none_or(|limit| end <= scripted.max(limit as usize)), "{input}");
            assert_eq!(said, scripted, "{input}");
            assert_eq!(moves[end] == Move::End(Ending::Script), !has_goal, "{input}");
        }
    }
}
