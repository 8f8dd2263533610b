//! What the engine and a host in another process say to each other: [`ToHost`] and [`FromHost`].
//!
//! Each message is one line of JSON. The host declares its evals, says that it is ready, and then answers
//! calls, many at once and in any order, until its input ends.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::conversation::{Conversation, Turn};
use crate::event::Problem;
use crate::gate::Gate;
use crate::metrics::Metric;
use crate::scorers::WhichTurns;
use crate::value::{Object, Value};
use crate::{Case, Failure, Score, Span};

/// Names one call into a user's code. Later calls have higher tickets.
pub type Ticket = u64;

/// Names an object that lives in the host, until the engine releases it. The host chooses the number.
pub type Handle = u64;

/// What the engine says.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ToHost {
    /// Call a user's code, and reply under the same ticket.
    Call { ticket: Ticket, eval: String, step: Box<Step> },
    /// The reply is no longer wanted.
    Cancel { ticket: Ticket },
    /// No further call will name this object.
    Release { handle: Handle },
    /// Answers a model call with the fields of the model's reply.
    ModelReply { id: u64, reply: Value },
    /// Answers a model call that failed.
    ModelError { id: u64, message: String },
}

/// Which of an eval's code to call.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// The loader of its cases.
    Cases,
    /// The maker of its fixture, which is entered for this result. A host also tears down a fixture that is
    /// released, or still open when its input ends.
    SetUp { case: Case },
    /// The task at the position `task`. That of a conversation is a bot, which is called with each `turn`
    /// and returns its reply.
    Task {
        task: usize,
        case: Case,
        #[serde(skip_serializing_if = "Option::is_none")]
        turn: Option<Turn>,
        #[serde(skip_serializing_if = "Option::is_none")]
        fixture: Option<Handle>,
    },
    /// The scorer at the position `scorer`. When a stored output is scored again, there is no fixture.
    Scorer {
        scorer: usize,
        case: Case,
        output: Output,
        /// `spans`, `calls`, `tools` and `passages`: each a list or, where that is unknown, `{"error": why}`.
        trace: Value,
        #[serde(skip_serializing_if = "Option::is_none")]
        fixture: Option<Handle>,
    },
    /// The teardown of a fixture, once its result is scored or has failed.
    TearDown { fixture: Handle },
}

/// What a scorer is to score.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Output {
    /// The task's own object.
    Handle(Handle),
    /// Its JSON, where the host keeps no object.
    Value(Value),
}

/// What a host says.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FromHost {
    /// A file has declared an eval.
    Declare(Box<EvalDeclaration>),
    /// A file could not be loaded.
    Problem(Problem),
    /// Every file has been loaded.
    Ready,
    /// A call has ended.
    Reply { ticket: Ticket, outcome: Outcome },
    /// A span of a call, whose `start_ms` counts from the call's start, and whose `parent_id` is an
    /// `outside_id`. Sent as it opens too, it can be a parent, and is kept if the call never ends.
    Span { ticket: Ticket, span: Box<Span> },
    /// A call asks a model. The request ends with the call, answered or not.
    ModelCall { ticket: Ticket, id: u64, request: ModelRequest },
}

/// An eval, without its cases.
#[derive(Clone, Debug, Deserialize)]
pub struct EvalDeclaration {
    /// Calls name the eval by this, which a process that replaces a dead one knows too.
    pub name: String,
    pub file: PathBuf,
    pub line: Option<u32>,
    /// The name of each task, if it has several.
    #[serde(default)]
    pub variants: Vec<String>,
    /// Set if its tasks are bots.
    pub conversation: Option<Conversation>,
    /// Whether each result has a fixture.
    #[serde(default)]
    pub fixture: bool,
    pub scorers: Vec<ScorerDeclaration>,
    #[serde(default)]
    pub metrics: Vec<Metric>,
    pub repeat: Option<u32>,
    #[serde(default)]
    pub gate: Gate,
    #[serde(default)]
    pub metadata: Object,
}

/// One scorer of an eval.
#[derive(Clone, Debug, Deserialize)]
pub struct ScorerDeclaration {
    pub name: String,
    /// Its settings, if it is one of ours. Without them it is the user's code.
    pub built_in: Option<Object>,
    /// The least value that passes, if the user made it a check.
    pub required: Option<f64>,
    /// Set if it scores single turns. The user's code is then called for each, with its text as the output.
    pub turns: Option<WhichTurns>,
    /// Whether the score of those turns together is turned round, as by `not(each_turn(..))`.
    #[serde(default)]
    pub negates_turns: bool,
}

/// How a call ended.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// The loader returned.
    Cases(Vec<Case>),
    /// The task returned `value`, which is `converted` if that is only the JSON form of another kind of object.
    Output {
        value: Value,
        #[serde(default)]
        converted: bool,
        handle: Option<Handle>,
        latency_ms: f64,
    },
    /// The scorer returned. A score with an empty name gets the scorer's.
    Scores(Vec<Score>),
    /// The fixture has been set up.
    Fixture(Handle),
    /// The fixture has been torn down.
    Done,
    /// The code raised.
    Failed(Failure),
}

/// What a user's code asks of a model.
#[derive(Clone, Debug, Deserialize)]
pub struct ModelRequest {
    pub model: String,
    pub messages: Vec<Value>,
    /// The keywords of `llm.call`.
    #[serde(default)]
    pub params: Object,
    /// The `outside_id` of the span that it is made in.
    pub parent_id: Option<String>,
}
