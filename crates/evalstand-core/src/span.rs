//! [`Span`]: one node in the tree of what happened while a result was made.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::value::{Object, Value};

/// One span or model call in a result's trace tree.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, remote = "Self")]
pub struct Span {
    /// Unique within its run.
    pub id: String,
    /// The span that this one ran inside.
    pub parent_id: Option<String>,
    /// What others know it by, such as a provider's id of its reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outside_id: Option<String>,
    /// The name given to `trace`, or the kind of model call.
    pub name: String,
    /// What sort of step it is.
    pub kind: SpanKind,
    /// When it began, counted from the start of the task.
    pub start_ms: f64,
    /// Unknown for a span that was still open when its result ended.
    pub duration_ms: Option<f64>,
    /// What went in.
    pub input: Value,
    /// What came out.
    pub output: Value,
    /// The error that ended it.
    pub error: Option<String>,
    /// Whatever else its maker recorded.
    #[serde(skip_serializing_if = "Object::is_empty")]
    pub attributes: Object,
    /// Whose work it is.
    #[serde(flatten)]
    pub role: Role,
    /// The turn of a conversation that it belongs to, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<u32>,
    /// True when it was copied from an earlier run, which paid for it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub reused: bool,
    /// True for a model call of an attempt that was lost, or that `--resume` replaced. This run paid for it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub earlier: bool,
    /// True for the mark of a task that may have called a model unseen.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unseen: bool,
    /// True for the mark of a task during which a model was called for no result, and so perhaps for it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unclaimed: bool,
    /// True for the mark of a trace that is missing or incomplete, of which no scorer can say anything.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cut: bool,
    /// Its place among the task's tool calls, from 1. A call that only carries an agent's answer has one too,
    /// but is no tool span.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_number: Option<u32>,
    /// Empty for a plain span, whose JSON then has none of its keys.
    #[serde(flatten, skip_serializing_if = "ModelCall::is_empty")]
    pub call: ModelCall,
}

/// What sort of step a span is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SpanKind {
    /// A request to a model, sent or not.
    Model,
    /// The use of a tool, whose arguments are the input and whose result is the output.
    Tool,
    /// A search for passages.
    Retrieval,
    /// The work of an agent.
    Agent,
    /// Any other step.
    #[default]
    Span,
}

/// Whose work a span is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "RoleKeys", into = "RoleKeys")]
pub enum Role {
    /// The application under test.
    #[default]
    Task,
    /// A scorer, a judge or a custom column.
    Scorer,
    /// The model that plays the user in a conversation.
    SimulatedUser,
}

/// A role in JSON, as two flags of its span.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct RoleKeys {
    scoring: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    simulated_user: bool,
}

impl From<Role> for RoleKeys {
    fn from(role: Role) -> Self {
        Self { scoring: role == Role::Scorer, simulated_user: role == Role::SimulatedUser }
    }
}

impl From<RoleKeys> for Role {
    fn from(keys: RoleKeys) -> Self {
        match keys {
            RoleKeys { scoring: true, .. } => Self::Scorer,
            RoleKeys { simulated_user: true, .. } => Self::SimulatedUser,
            _ => Self::Task,
        }
    }
}

impl Serialize for Span {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, to)
    }
}

/// History holds spans that were stored with no kind.
impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let mut span = Self::deserialize(from)?;
        span.infer_kind();
        Ok(span)
    }
}

impl Span {
    /// How the error of a model call ends if its caller stopped reading.
    #[doc(hidden)]
    pub const ABANDONED: &str = "the caller stopped before the reply was complete.";

    /// What a task has done if it may have called a model unseen.
    #[doc(hidden)]
    pub const UNSEEN: &str = "may have called a model unseen";

    /// The name of the mark that hides a cost, but no step.
    #[doc(hidden)]
    pub const UNPRICED: &str = "sent a provider a request with no known price, as for an image or for speech";

    /// The mark of a trace that is missing or incomplete. `what` goes on from "the task", as in "sent no
    /// spans". Its cost and tokens are then lower bounds, as those of any task that may have called unseen.
    #[doc(hidden)]
    pub fn cut_mark(what: impl Into<String>) -> Self {
        Self { name: what.into(), duration_ms: Some(0.0), cut: true, unseen: true, ..Self::default() }
    }

    /// Its JSON as users' programs are promised it, in which a plain span has the keys of a call too.
    #[doc(hidden)]
    pub fn with_every_key(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct Whole<'a> {
            #[serde(flatten)]
            span: &'a Span,
            #[serde(flatten)]
            left_out: Option<&'a ModelCall>,
        }
        Whole { span: self, left_out: Some(&self.call).filter(|call| call.is_empty()) }
    }

    /// Whether it is no step, but says what the trace may lack.
    #[doc(hidden)]
    pub fn is_mark(&self) -> bool {
        self.unseen || self.unclaimed || self.cut
    }

    /// Makes a span of no particular kind a model's, if it has the facts or the name of a model call.
    #[doc(hidden)]
    pub fn infer_kind(&mut self) {
        if self.kind == SpanKind::Span && (self.is_call() || matches!(&*self.name, "llm.call" | "llm.embed"))
        {
            self.kind = SpanKind::Model;
        }
    }

    /// Whether it is the span that holds all that a bot did in one turn.
    #[doc(hidden)]
    pub fn is_turn(&self) -> bool {
        self.turn.is_some() && self.parent_id.is_none() && self.role == Role::Task && !self.earlier
    }

    /// Whether it counts as a model call: it was sent, or it has a cost.
    pub fn is_call(&self) -> bool {
        self.call.model.is_some() || self.call.cost_usd.is_some()
    }

    /// Whether it is a model call that brought no reply. A caller may leave a reply once it has begun.
    pub fn is_failed_call(&self) -> bool {
        self.is_call() && !self.is_answered()
    }

    /// What went wrong with the last model request among `traces`, if that failed. One that was only
    /// given up has not failed if another was answered meanwhile, as when two requests race.
    #[doc(hidden)]
    pub fn last_call_failure<'a>(traces: impl Iterator<Item = &'a Self> + Clone) -> Option<String> {
        let requests = traces.filter(|it| it.is_call() || it.kind == SpanKind::Model);
        let last = requests.clone().max_by(|a, b| a.start_ms.total_cmp(&b.start_ms))?;
        if !last.is_given_up() {
            return last.error.clone();
        }
        // A cache hit's duration is that of the original call.
        let overlaps =
            |it: &Self| !it.call.cached && it.duration_ms.is_none_or(|ms| it.start_ms + ms >= last.start_ms);
        let is_served = last.is_answered() || requests.into_iter().any(|it| it.is_answered() && overlaps(it));
        let model = last.call.model.as_deref().unwrap_or("the model");
        (!is_served).then(|| format!("{model} had not answered when its caller went on."))
    }

    fn is_given_up(&self) -> bool {
        match &self.error {
            Some(error) => error.ends_with(Self::ABANDONED),
            None => self.duration_ms.is_none() && !self.call.cached && self.output.is_null(),
        }
    }

    fn is_answered(&self) -> bool {
        if self.is_given_up() { self.call.first_token_ms.is_some() } else { self.error.is_none() }
    }

    /// The id of the node at `index` among the traces of one result.
    #[doc(hidden)]
    pub fn id_of(position: usize, repeat: u32, index: usize) -> String {
        format!("{}.{repeat}.{}", position + 1, index + 1)
    }
}

/// The facts of a model call. Whatever the provider did not report is `None`, never 0.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelCall {
    /// The model's name.
    pub model: Option<String>,
    /// All tokens of the request, those read from the provider's cache included.
    pub input_tokens: Option<u64>,
    /// All tokens of the reply, reasoning included.
    pub output_tokens: Option<u64>,
    /// The part of `input_tokens` that the provider read from its cache.
    pub cached_input_tokens: Option<u64>,
    /// The part of `output_tokens` spent on reasoning.
    pub reasoning_tokens: Option<u64>,
    /// What the call cost: 0 for a cache hit, unknown for an unpriced model.
    pub cost_usd: Option<f64>,
    /// True when the reply came from evalstand's cache.
    pub cached: bool,
    /// What a cache hit cost when it was first made.
    pub saved_usd: Option<f64>,
    /// The wait for the first token of a streamed reply.
    pub first_token_ms: Option<f64>,
    /// Why the model stopped.
    pub finish_reason: Option<String>,
    /// The tools that the model asked for, each with `id`, `name` and `arguments`. One that the provider ran
    /// may have its `result` or `error`.
    pub tool_calls: Vec<Value>,
    /// The names of the tools that the request offered. `*` stands for any that it does not name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub offered_tools: Vec<String>,
}

impl ModelCall {
    /// Whether it says nothing, as that of a plain span does.
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// What else the price of a [`ModelCall`] depends on, as another program has reported it.
#[derive(Clone, Debug, Default)]
#[doc(hidden)]
pub struct Billing {
    /// The name that was asked for, where the reply gives another.
    pub requested_model: Option<String>,
    /// Such as `openai`, `openai.chat` or `aws.bedrock`.
    pub provider: Option<String>,
    /// The server's name.
    pub host: Option<String>,
    /// The server's port.
    pub port: Option<u64>,
    /// The part of the input tokens that the provider wrote to its cache.
    pub cache_write_tokens: Option<u64>,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_span_stored_without_a_kind_gets_its_kind_and_role() {
        for (stored, kind, role) in [
            (json!({"name": "retrieve", "scoring": false, "model": null}), SpanKind::Span, Role::Task),
            (json!({"name": "speak", "scoring": false, "cost_usd": 0.1}), SpanKind::Model, Role::Task),
            (json!({"name": "llm.call", "scoring": true, "error": "no key"}), SpanKind::Model, Role::Scorer),
        ] {
            let span: Span = serde_json::from_value(stored).unwrap();
            assert_eq!((span.kind, span.role), (kind, role), "{}", span.name);
        }
    }

    #[test]
    fn every_role_survives_json_which_keeps_the_scoring_flag() {
        for role in [Role::Task, Role::Scorer, Role::SimulatedUser] {
            let call = ModelCall { cost_usd: Some(0.5), ..ModelCall::default() };
            let span =
                Span { role, kind: SpanKind::Tool, outside_id: Some("a".into()), call, ..Span::default() };
            let stored = json!(span);
            assert_eq!((&stored["scoring"], &stored["kind"]), (&json!(role == Role::Scorer), &json!("tool")));
            assert_eq!(serde_json::from_value::<Span>(stored).unwrap(), span);
        }
    }
}
