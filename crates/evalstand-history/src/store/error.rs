//! [`StoreError`]: why the history cannot be used, and what to do about it.

use std::fmt::Display;
use std::path::Path;

use evalstand_project as project;
use rusqlite::ErrorCode;

const ELSEWHERE: &str = "name another file with --db, or run with --no-store";

/// Why the history cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// The file cannot be read or written.
    #[error("cannot use the history at {path}: {cause}; {next}")]
    Unusable {
        /// The file.
        path: String,
        /// What the system said.
        cause: String,
        /// What the user can do.
        next: String,
    },
    /// The file is another program's database.
    #[error("{0} is not a history of this evalstand, and was left alone; {ELSEWHERE}")]
    Foreign(String),
    /// The file has a format from the future.
    #[error("the history at {0} was written by a newer evalstand, and was left alone; upgrade, {ELSEWHERE}")]
    Newer(String),
    /// Two commands tried to resume one run.
    #[error("another command has resumed run {0}; wait for it to end")]
    Taken(String),
    /// No run, or more than one, has this name, or the run has no such part.
    #[error("{0}")]
    NoSuchRun(String),
}

impl StoreError {
    pub(crate) fn io(path: &Path, error: &std::io::Error) -> Self {
        Self::unusable(Some(path), error, "check the folder's permissions and free space")
    }

    pub(crate) fn damaged(path: Option<&Path>, error: &impl Display) -> Self {
        Self::unusable(path, error, "the file is damaged, or is no history; move it away to start a new one")
    }

    pub(crate) fn sqlite(path: Option<&Path>, error: &rusqlite::Error) -> Self {
        let next = match error.sqlite_error_code() {
            None | Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                return Self::damaged(path, error);
            }
            Some(ErrorCode::DatabaseBusy) => "wait for the other program that holds it",
            Some(ErrorCode::DiskFull) => "free some space",
            Some(_) => "check the folder's permissions and free space",
        };
        Self::unusable(path, error, next)
    }

    fn unusable(path: Option<&Path>, cause: &impl Display, next: &str) -> Self {
        let path = path.map_or("a temporary file".into(), project::shown);
        Self::Unusable { path, cause: cause.to_string(), next: format!("{next}, {ELSEWHERE}") }
    }
}

impl From<StoreError> for String {
    fn from(error: StoreError) -> Self {
        error.to_string()
    }
}
