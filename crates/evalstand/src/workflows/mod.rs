//! One function for each thing that a command does. They join the engine to history.

mod add_failures;
pub mod at_commit;
pub mod bundle;
pub mod calibrate;
mod conclude;
mod failures;
mod fingerprint;
pub mod gates;
pub mod generate;
mod merge;
mod rescore;
pub mod resume;
mod run;
pub mod score_log;
pub mod shard;
mod summed_lines;
mod themes;

pub use add_failures::{AddedFailures, add_failures, case_to_add};
pub use conclude::conclude;
pub use failures::failures;
pub use merge::merge;
pub use rescore::rescore;
pub use run::{invoke, list, run};
pub use themes::name_themes;
