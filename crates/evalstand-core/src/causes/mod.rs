//! [`Group`]: the results that went wrong for one cause.
//!
//! A result's cause is its first fault (the task's error, else a scorer's error, else a failed score), with its
//! scorer, its place in the code, the tool that failed, and its message without the particulars. Results of one
//! cause are a group. So are those whose messages differ in one word that is plainly a name, and three or more
//! cases that differ only in a message that no other case has.

mod cause;
mod gathering;
mod grouping;
mod message;
#[cfg(test)]
mod tests;

use serde::Serialize;

pub use self::cause::{Cause, failed_tool};
pub use self::gathering::{Gathering, MetadataIndex};
pub use self::grouping::Grouping;
use crate::{CaseResult, Status, Unit};

/// The results that went wrong for one cause.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Group {
    /// Names the cause in every run, also after its code has moved to another line.
    pub key: String,
    /// The cause in words. What differs between its messages is `…`.
    pub cause: String,
    /// How many results.
    pub count: usize,
    /// How many cases those are of.
    pub case_count: usize,
    /// `Error` or `Failed`.
    pub status: Status,
    /// The scorer, unless the task raised.
    pub scorer: Option<String>,
    /// The user's innermost frame.
    pub place: Option<String>,
    /// The tool that failed, or that the scorer names.
    pub tool: Option<String>,
    /// How it stands against the baseline, if that is known.
    pub baseline: Option<Growth>,
    /// The command that runs its cases again, if one can.
    pub rerun: Option<String>,
    /// The ids of its cases, in case order.
    pub cases: Vec<String>,
    /// Its results, in case order.
    #[serde(skip)]
    pub units: Vec<Unit>,
    /// The sorted keys of the causes that it stands for.
    #[serde(skip)]
    causes: Vec<u64>,
    /// All of what `key` is the start of.
    #[serde(skip)]
    whole_key: u64,
}

/// A group against its baseline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Growth {
    /// In a word.
    pub change: Change,
    /// How many cases it had there.
    pub case_count: usize,
}

/// What became of a group since the baseline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    /// It had no case.
    New,
    /// It had fewer.
    Grew,
    /// It had as many.
    Same,
    /// It had more.
    Shrank,
}

impl Group {
    /// Whether `result`, which is of the group's run, is in it.
    pub fn contains(&self, result: &CaseResult) -> bool {
        Cause::of(result).is_some_and(|cause| self.causes.binary_search(&cause.key).is_ok())
    }

    /// The first result of each of its cases.
    pub fn first_units(&self) -> impl Iterator<Item = Unit> {
        self.units.chunk_by(|a, b| a.position == b.position).map(|repeats| repeats[0])
    }

    /// Takes note that it had `case_count` cases in the baseline.
    pub fn set_baseline(&mut self, case_count: usize) {
        let change = match self.case_count.cmp(&case_count) {
            _ if case_count == 0 => Change::New,
            std::cmp::Ordering::Greater => Change::Grew,
            std::cmp::Ordering::Equal => Change::Same,
            std::cmp::Ordering::Less => Change::Shrank,
        };
        self.baseline = Some(Growth { change, case_count });
    }
}
