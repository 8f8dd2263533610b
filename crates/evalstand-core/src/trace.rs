//! [`Trace`]: one node in the tree of what happened while a result was made.

use serde::{Deserialize, Serialize};

use crate::value::Value;

/// One span or model call in a result's trace tree.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Trace {
    /// Unique within its run.
    pub id: String,
    /// The span that this one ran inside.
    pub parent_id: Option<String>,
    /// The name given to `trace`, or the kind of model call.
    pub name: String,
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
    /// True when a scorer made it, not the task.
    pub scoring: bool,
    /// True when it was copied from an earlier run, which paid for it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub reused: bool,
    /// True for a model call of an attempt that was lost, or that `--resume` replaced. This run paid for it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub earlier: bool,
    /// Empty for a plain span.
    #[serde(flatten)]
    pub call: ModelCall,
}

impl Trace {
    /// Whether it is a model call, not a plain span.
    pub fn is_call(&self) -> bool {
        self.call.model.is_some() || self.call.cost_usd.is_some()
    }

    /// The id of the node at `index` among the traces of one result.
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
    /// The tools that the model asked for, each with `id`, `name` and `arguments`.
    pub tool_calls: Vec<Value>,
}
