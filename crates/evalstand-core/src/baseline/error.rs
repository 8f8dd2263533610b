//! [`BaselineError`]: why a baseline file cannot be used, and what to do about it.

use std::fmt;

/// Why a baseline file cannot be used. It reads well after the file's name and a colon.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct BaselineError {
    /// The line, from 1, where there is one to point at.
    pub line: Option<usize>,
    /// What is wrong.
    pub cause: String,
    /// The next step.
    pub hint: &'static str,
}

impl BaselineError {
    pub(super) fn damaged(line: Option<usize>, cause: impl Into<String>) -> Self {
        let hint = "Restore the file from git, or write it again with `evalstand baseline save`.";
        Self { line, cause: cause.into(), hint }
    }
}

impl fmt::Display for BaselineError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if let Some(line) = self.line {
            write!(out, "line {line}: ")?;
        }
        write!(out, "{}. {}", self.cause, self.hint)
    }
}
