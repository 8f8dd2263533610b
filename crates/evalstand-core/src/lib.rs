//! The pure part of evalstand: types, deterministic scorers, statistics and gate rules.
//! Nothing here does I/O or needs a runtime.

pub mod baseline;
mod case;
pub mod causes;
pub mod compare;
pub mod conversation;
pub mod event;
pub mod exit;
#[cfg(test)]
mod fuzz;
pub mod gate;
pub mod host_messages;
pub mod image;
mod judge_facts;
pub mod keyword;
pub mod metrics;
pub mod picks;
pub mod python_text;
mod result;
mod score;
pub mod score_names;
pub mod scorers;
pub mod sequential;
mod skipped;
mod span;
pub mod spelling;
pub mod standing;
pub mod stats;
pub mod suggest;
pub mod summary;
pub mod tally;
pub mod tool_names;
pub mod trace;
pub mod transcript;
pub mod turns;
mod usage;
pub mod value;
pub mod vary;
pub mod wording;

pub use case::{Case, DatasetSpec};
pub use event::{origin, shard};
pub use judge_facts::{JudgeFacts, Rating};
pub use result::{CaseResult, Failure, Status, Unit, result_name};
pub use score::Score;
pub use skipped::Skipped;
pub use span::{Billing, ModelCall, Role, Span, SpanKind};
pub use usage::Usage;
