//! What a user's project holds besides its evals: its paths, its checkout, its settings and its rubrics.

mod built_in_rubrics;
mod checkout;
mod commit;
pub mod discover;
mod files;
pub mod language;
mod paths;
mod rubric;
pub mod settings;

pub use checkout::*;
pub use commit::{Commit, real};
pub use files::{FilesUsed, hash_of};
pub use paths::*;
pub use rubric::{Rubric, RubricError};
