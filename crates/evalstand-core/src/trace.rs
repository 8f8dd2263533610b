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
    /// How the error of a model call ends if its caller stopped reading.
    pub const ABANDONED: &str = "the caller stopped before the reply was complete.";

    /// Whether it is a model call, not a plain span.
    pub fn is_call(&self) -> bool {
        self.call.model.is_some() || self.call.cost_usd.is_some()
    }

    /// Whether it is a model call that brought no reply. A caller may leave a reply once it has begun.
    pub fn is_failed_call(&self) -> bool {
        self.is_call() && !self.is_answered()
    }

    /// What went wrong with the last model request among `traces`, if that failed. One that was only
    /// given up has not failed if another was answered meanwhile, as when two requests race.
    pub fn last_call_failure<'a>(traces: impl Iterator<Item = &'a Self> + Clone) -> Option<String> {
        let requests = traces.filter(|it| it.is_call() || matches!(&*it.name, "llm.call" | "llm.embed"));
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
            None => self.duration_ms.is_none() && !self.call.cached,
        }
    }

    fn is_answered(&self) -> bool {
        if self.is_given_up() { self.call.first_token_ms.is_some() } else { self.error.is_none() }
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
