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
//! [`Eval`] is where to start. The modules [`engine`], [`plan`], [`runner`] and [`session`] are for
//! programs that bring evals from another language.

#![warn(missing_docs)]

mod api;
pub mod baseline;
pub mod check;
mod cut;
pub mod discover;
pub mod engine;
pub mod family;
pub mod judges;
pub mod labels;
pub mod llm;
pub mod plan;
pub mod project;
mod redact;
pub mod report;
mod rescore;
pub mod resume;
pub mod runner;
pub mod scorers;
pub mod session;
pub mod settings;
pub mod shard;
pub mod store;
pub mod traffic;
pub mod watching;
pub mod yaml;

pub use api::{AnyEval, BoxError, Case, Eval, IntoScores, Scorer, harness, run_all, trace, trace_async};
pub use check::{acheck, check};
pub use engine::Scope;
pub use evalstand_core::exit::Exit;
pub use evalstand_core::gate::Gate;
pub use evalstand_core::value::{Object, Value};
pub use evalstand_core::{CaseResult, Score, Status, Trace, compare, stats};
pub use evalstand_dataset::Dataset;
pub use judges::Rubric;
pub use report::Report;
pub use store::Run;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/datasets.md")]
#[doc = include_str!("../../../docs/models.md")]
#[doc = include_str!("../../../docs/rust.md")]
struct Manual;
