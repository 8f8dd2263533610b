//! Evals written in Rust.

mod bot;
mod case;
mod eval;
mod fixture;
pub mod harness;
mod host;
mod scorer;
mod suite;
mod trace;

pub use bot::{Bot, async_conversation, conversation};
pub use case::{Case, CaseError};
pub use eval::Eval;
pub use fixture::fixture;
pub use scorer::{IntoScores, Scorer};
pub use suite::{AnyEval, run_all};
pub use trace::{trace, trace_async};

/// Any error, so that `?` works in tasks, scorers and loaders.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

type BoxFuture<T> = std::pin::Pin<Box<dyn Future<Output = T> + Send>>;
