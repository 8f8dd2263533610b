//! Test LLM applications as easily as you run unit tests.
//!
//! ```
//! use evalstand::scorers::exact;
//! use evalstand::{Case, Eval};
//!
//! let report = Eval::new("shouting")
//!     .cases([Case::new("greeting", "hi".to_string()).expected("HI")])
//!     .task(|text: String| Ok(text.to_uppercase()))
//!     .scorer(exact())
//!     .set("no_store", true)
//!     .run();
//! report.assert_passed();
//! ```
//!
//! [`Eval`] is where to start.

#![warn(missing_docs)]

mod api;
pub mod check;
mod dialogue;
pub mod llm;
mod report;
pub mod scorers;
mod typescript;
mod workflows;
mod yaml;

pub use api::{
    AnyEval, Bot, BoxError, Case, CaseError, Eval, IntoScores, Scorer, async_conversation, conversation,
    fixture, run_all, trace, trace_async,
};
pub use check::{acheck, check};
pub use evalstand_core::conversation::{Course, Ending, Turn};
pub use evalstand_core::exit::Exit;
pub use evalstand_core::gate::Gate;
pub use evalstand_core::trace::{Step, Tool, Trace as TaskTrace};
pub use evalstand_core::value::{Object, Value};
pub use evalstand_core::{
    CaseResult, Failure, JudgeFacts, ModelCall, Rating, Role, Score, Span, SpanKind, Status,
};
/// The same as [`Span`].
#[doc(hidden)]
pub type Trace = Span;
pub use evalstand_dataset::{Dataset, Error as DatasetError};
pub use evalstand_engine::scope::Scope;
pub use evalstand_history::store::{Run, StoreError};
pub use evalstand_project::{Rubric, RubricError};
pub use report::Report;

/// What [`Report::comparisons`] holds.
pub mod compare {
    pub use evalstand_core::compare::{
        CategoryComparison, Change, Comparison, Difference, Flip, Flips, Needed, Noise, StoppedEarly, Verdict,
    };
    pub use evalstand_history::compared::Compared;
    pub use evalstand_history::race::{Race, Rival};
}

/// Tests and measures of agreement, for your own numbers.
pub mod stats {
    pub use evalstand_core::stats::{
        Classification, Estimate, Figure, LabelFigures, Level, Metrics, PairedTest, StatsError, Test,
        Weights, classification, cohen_kappa, krippendorff_alpha, paired_classification, paired_test,
    };
}

/// Figures of a whole run, for [`Eval::metric`].
pub mod metrics {
    pub use evalstand_core::metrics::{Confusion, Metric, MetricSummary, RunMetrics, classification};
}

/// The type of the scorers that ask a model. [`scorers`] makes them.
///
/// ```
/// use evalstand::Rubric;
/// use evalstand::scorers::judge;
///
/// let tone = Rubric::new("tone", "How polite the reply is.", [(1, "Insults the user."), (5, "Courteous.")]);
/// let scorer = judge().rubric(tone).votes(3).threshold(4.0);
/// assert_eq!(scorer.name(), "tone");
/// ```
pub mod judges {
    pub use evalstand_engine::judges::{Judge, Sees};
}

/// What the command, the Python package and [`main!`] are built on. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::api::harness;
    pub mod dialogue {
        pub use crate::dialogue::*;
    }
    pub mod report {
        pub use crate::report::*;
    }
    pub mod typescript {
        pub use crate::typescript::*;
    }
    pub mod workflows {
        pub use crate::workflows::*;
    }
    pub mod yaml {
        pub use crate::yaml::*;
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/reference/assertions.md")]
#[doc = include_str!("../../../docs/reference/datasets.md")]
#[doc = include_str!("../../../docs/reference/models.md")]
#[doc = include_str!("../../../docs/reference/rust.md")]
struct Manual;
