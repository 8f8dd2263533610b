//! One function for each thing that a command does. They join the engine to history.

mod add_failures;
pub mod calibrate;
mod conclude;
mod fingerprint;
pub mod gates;
pub mod generate;
mod merge;
mod rescore;
pub mod resume;
mod run;
pub mod score_log;
pub mod shard;

pub use add_failures::{AddedFailures, add_failures, case_to_add};
pub use conclude::conclude;
pub use merge::merge;
pub use rescore::rescore;
pub use run::{invoke, list, run};
