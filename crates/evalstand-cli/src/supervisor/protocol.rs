//! What the command and its child say to each other.
//!
//! The command writes one [`Request`] to the child's standard input, and closes it to interrupt. It
//! answers each `Event::Asking` there too, with a line that lists the repeats to make. The child writes [`GREETING`] and then one event a line to its standard output, having first moved that
//! out of reach of whatever the user's code prints.

use std::path::PathBuf;

use evalstand::internal::workflows::resume::Resumption;
use evalstand_engine::recovery::Recovery;
use evalstand_project::settings::Settings;
use serde::{Deserialize, Serialize};

/// Starts the child's first line, which ends in its [`RELEASE`].
pub const GREETING: &str = "evalstand-worker ";
/// Both ends must be the same release, so the messages need no compatibility.
pub const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// What to do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    /// The settings in force.
    pub settings: Settings,
    /// The eval files.
    pub files: Vec<PathBuf>,
    /// Whether to list what would run instead of running it.
    pub list: bool,
    /// The stored run whose outputs are scored again, in place of any task.
    pub rescore: Option<String>,
    /// The labels that the evals' judges rate, in place of any task.
    pub calibrate: Option<evalstand::internal::workflows::calibrate::CalibrationJob>,
    /// What the command of a later commit wants, in place of a run.
    pub errand: Option<evalstand::internal::workflows::at_commit::Wanted>,
    /// The stored work to go on with, in place of a new invocation.
    pub resume: Vec<Resumption>,
    /// What the command's earlier processes did before they died.
    pub recovery: Option<Recovery>,
}
