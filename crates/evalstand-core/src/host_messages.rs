//! What the engine and a host in another process say to each other: [`ToHost`] and [`FromHost`].
//!
//! Each message is one line of JSON. The host answers calls, many at once and in any order, until its input
//! ends. What a user's code made travels as a plain value, so that a fault in it costs only its own call.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::conversation::Turn;
use crate::value::{Object, Value};
use crate::{Case, Failure};

/// Names one call into a user's code, and any object that the call leaves in the host. Later calls have
/// higher tickets.
pub type Ticket = u64;

/// Names a place in a result's trace: a call by its ticket, or a span by a negative number of the host's choice.
pub type ScopeId = i64;

/// What the engine says.
#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum ToHost {
    /// Load an eval file, and reply with the `name` and the `line` of each eval in it.
    Import { ticket: Ticket, file: PathBuf },
    /// Call an eval's loader, and reply with the eval's options and cases.
    Load { ticket: Ticket, eval: Arc<str> },
    /// Call a user's code for one result.
    Call(Box<Call>),
    /// The reply is no longer wanted.
    Cancel { ticket: Ticket },
    /// No further call will name the object that this call left. A fixture is torn down.
    Release { ticket: Ticket },
    /// Asks for a sign of life.
    Ping,
    /// Answers a question of the host.
    Answer { id: u64, value: Value, error: Option<String> },
}

/// One call into a user's code for a result.
#[derive(Debug, Default, Serialize)]
pub struct Call {
    pub ticket: Ticket,
    pub eval: Arc<str>,
    /// `set_up`, `task`, `scorer`, `columns` or `tear_down`.
    pub step: &'static str,
    /// Which variant's task, or which scorer. A case's own scorers count on from the eval's.
    pub index: usize,
    /// The case's id and position.
    pub id: String,
    pub position: usize,
    /// The case, if the host has none of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub case: Option<Case>,
    /// What a varied run puts into the host's own case, each text with its path in the input.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub texts: Vec<(Vec<String>, String)>,
    /// What a bot is to answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<Turn>,
    /// The call that left the fixture. There is none when a stored output is scored again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fixture: Option<Ticket>,
    /// The call that left the task's own object, if `output` cannot stand in for that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held: Option<Ticket>,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub output: Value,
    /// `spans`, `calls`, `tools` and `passages`: each a list or, where that is unknown, `{"error": why}`.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub trace: Value,
    /// For the columns: `scores` and `latency_ms`.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub result: Value,
}

/// What a host says. A `scope` is missing outside any call.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FromHost {
    /// A call has ended.
    Reply(Reply),
    /// Answers a ping.
    Pong,
    /// Code has failed that no call was waiting for.
    Problem { file: Option<PathBuf>, failure: Failure },
    /// Code is about to read or write a file.
    File { path: PathBuf, is_written: bool },
    /// Code did something that belongs to its result.
    Deed { scope: Option<ScopeId>, deed: Deed },
    /// Code waits for the answer with this `id`.
    Ask { scope: Option<ScopeId>, id: u64, question: Question },
    /// How the request goes that began as the question `id`.
    Follow { id: u64, news: News },
}

/// How a call ended.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Reply {
    pub ticket: Ticket,
    /// What the code threw.
    pub failure: Option<Failure>,
    /// What it returned.
    pub value: Value,
    /// Whether that is only the JSON form of another kind of object, which the host then keeps.
    pub converted: bool,
    pub latency_ms: f64,
    /// How often a scorer's scores are to be turned round.
    pub negations: usize,
}

/// Something that code did.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Deed {
    Print(String),
    /// Opened a span, which is the scope `id`.
    Open {
        id: ScopeId,
        span: Value,
    },
    /// Closed the span that is the scope.
    Close(Value),
    /// Called this server by other means than `fetch`.
    Connect(String),
    /// Started a program.
    Start {
        program: String,
        arguments: String,
    },
}

/// What code waits for.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Question {
    /// `llm.call`, whose answer is the model's reply.
    Model { model: String, messages: Value, params: Object },
    /// Whether the engine must see this request.
    Watches { method: String, url: String, user_agent: String },
    /// A request that is about to go out. The answer is `pass`, `send` (and follow it), or a response to
    /// give in its place, with `status`, `headers` and a `body` in Base64.
    Request { url: String, headers: Vec<(String, String)>, body: String },
}

/// How a request goes.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum News {
    Head {
        status: u16,
        headers: Vec<(String, String)>,
    },
    /// The next bytes of the decoded body, in Base64.
    Chunk(String),
    Finished,
    Failed {
        cause: String,
        connected: bool,
    },
    /// Its caller has stopped waiting. This also ends an `llm.call`.
    Abandoned,
}

/// A scorer as an eval or a case lists it.
#[derive(Debug, Deserialize)]
pub struct ScorerDeclaration {
    pub name: String,
    /// Set if it is one of ours. Otherwise it is the user's code.
    pub settings: Option<Object>,
    /// The text of the user's function.
    pub code: Option<String>,
    /// Innermost first.
    pub wrappers: Vec<WrapperDeclaration>,
}

/// What stands around a scorer.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WrapperDeclaration {
    Not,
    Required(f64),
    EachTurn,
    LastTurn,
}
