//! [`CaseResult`]: one execution of one case.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::value::{Object, Value};
use crate::{Case, Score, Span};

/// One execution of one case.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CaseResult {
    /// The case's position in its eval, from 0.
    pub position: usize,
    /// Which execution of the case this is, from 1.
    pub repeat: u32,
    /// The case.
    pub case: Arc<Case>,
    /// What the task returned; null after an error, but for the messages of a conversation until then.
    pub output: Value,
    /// True when `output` is only the JSON form of another kind of object, such as a dataclass.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub converted: bool,
    /// Why the task gave no output.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<Failure>,
    /// How long the task took; unknown if it never ended.
    pub latency_ms: Option<f64>,
    /// The scores, in the order of the eval's scorers.
    pub scores: Vec<Score>,
    /// Spans and model calls, in the order they began.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub traces: Vec<Span>,
    /// What the task and its scorers printed.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub printed: String,
    /// The eval's custom columns, by title.
    #[serde(default, skip_serializing_if = "Object::is_empty")]
    pub columns: Object,
}

/// One result to make: a case, and which of its repeats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Unit {
    /// The case's position in the eval, from 0.
    pub position: usize,
    /// From 1.
    pub repeat: u32,
}

impl Unit {
    /// The unit that `result` is of.
    pub fn of(result: &CaseResult) -> Self {
        Self { position: result.position, repeat: result.repeat }
    }
}

/// How a result is named on screens, in pytest and to `-k`: `france`, or `france[repeat=2]`.
pub fn result_name(case_id: &str, repeat: u32, repeats: u32) -> String {
    if repeats > 1 { format!("{case_id}[repeat={repeat}]") } else { case_id.into() }
}

/// An error in a user's code.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    /// The error's type and text.
    pub message: String,
    /// The user's own frames, outermost first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub frames: Vec<String>,
}

impl Failure {
    /// A failure with no frames.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), frames: Vec::new() }
    }
}

/// The outcome of one result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// The task or a scorer raised, so something was not measured.
    Error,
    /// At least one scorer failed it.
    Failed,
    /// It has values but no verdict.
    Scored,
    /// Every scorer that gave a verdict passed it.
    Passed,
    /// No scorer applies to it.
    Skipped,
}

impl Status {
    /// The word used in JSON and on screens.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Failed => "failed",
            Self::Scored => "scored",
            Self::Passed => "passed",
            Self::Skipped => "skipped",
        }
    }
}

impl CaseResult {
    /// Whether the task or a scorer ended in an error that says `message`.
    #[doc(hidden)]
    pub fn errs_with(&self, message: &str) -> bool {
        let of_scores = self.scores.iter().filter_map(|score| score.error.as_ref());
        self.error.iter().map(|failure| &failure.message).chain(of_scores).any(|it| it.contains(message))
    }

    /// The outcome. An error outranks any verdict, and a result with no score is an error.
    pub fn status(&self) -> Status {
        let any = |test: fn(&Score) -> bool| self.scores.iter().any(test);
        if self.error.is_some() || self.scores.is_empty() || any(Score::is_error) {
            Status::Error
        } else if any(|score| score.passed == Some(false)) {
            Status::Failed
        } else if any(|score| score.passed == Some(true)) {
            Status::Passed
        } else if any(|score| score.value.is_some()) {
            Status::Scored
        } else {
            Status::Skipped
        }
    }
}
