//! [`Run`]: one run as history keeps it and as `--output json` prints it.

use std::hash::{BuildHasher, RandomState};

use evalstand_core::event::RunInfo;
use evalstand_core::gate::Decision;
use evalstand_core::summary::Summary;
use evalstand_core::value;
use evalstand_project::Checkout;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// One execution of one eval, or of one variant of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// Its row in the store.
    #[serde(skip)]
    pub(crate) key: i64,
    /// Names the run in commands.
    pub id: String,
    /// Whether every planned result is in.
    pub status: RunStatus,
    /// When it began.
    pub started_at: Timestamp,
    /// How long it took; unknown if it never ended.
    pub duration_ms: Option<u64>,
    /// The code that it ran.
    #[serde(flatten)]
    pub checkout: Checkout,
    /// What was planned.
    #[serde(flatten)]
    pub info: RunInfo,
    /// What was measured.
    #[serde(flatten)]
    pub summary: Summary,
    /// Its model calls that belong to no result. The summary includes them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outside_usage: Option<evalstand_core::Usage>,
    /// What its gate made of it; unknown if its command did not get that far, or was of release 0.1.
    #[serde(default)]
    pub verdict: Option<Box<Decision>>,
    /// The largest groups of what went wrong. Filled in when a report is made of its results.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub failures: Option<Vec<evalstand_core::causes::Group>>,
}

/// Whether every planned result of a run is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RunStatus {
    /// A process is working on it.
    Running,
    /// Every planned result is in, though some may be errors.
    Completed,
    /// It was stopped, or its process died.
    Incomplete,
}

impl RunStatus {
    /// The word used in JSON and on screens.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Completed => "completed",
            Self::Incomplete => "incomplete",
        }
    }
}

impl Run {
    pub(crate) fn new(info: RunInfo, checkout: Checkout) -> Self {
        let (status, summary) = (RunStatus::Running, Summary::default());
        Self {
            key: 0,
            id: new_id(),
            status,
            started_at: Timestamp::now(),
            duration_ms: None,
            checkout,
            info,
            summary,
            outside_usage: None,
            verdict: None,
            failures: None,
        }
    }

    /// Takes the summary of its results.
    pub(crate) fn set_summary(&mut self, of_results: Summary) {
        self.summary = of_results;
        self.outside_usage.iter().for_each(|outside| self.summary.usage.add_outside(outside));
    }

    /// What one result cost, with cache hits at their first price, if every call has a price.
    #[doc(hidden)]
    pub fn cost_per_result_usd(&self) -> Option<f64> {
        let (usage, results) = (self.summary.usage.without_cache(), self.summary.overall.total);
        usage.cost_usd.filter(|_| results > 0 && !usage.is_cost_partial()).map(|it| it / f64::from(results))
    }

    /// Whether every planned result is in.
    pub fn is_complete(&self) -> bool {
        self.status == RunStatus::Completed
    }
}

impl Run {
    /// The short commit, with `+` when the tree was dirty.
    #[doc(hidden)]
    pub fn commit_text(&self) -> String {
        let dirty = if self.checkout.dirty == Some(true) { "+" } else { "" };
        self.checkout.commit.as_ref().map(|commit| format!("{commit:.7}{dirty}")).unwrap_or_default()
    }

    /// The eval's metadata, as `key=value` pairs.
    #[doc(hidden)]
    pub fn metadata_text(&self) -> String {
        let pairs = self.info.metadata.iter().map(|(key, value)| format!("{key}={}", value::display(value)));
        pairs.collect::<Vec<_>>().join(" ")
    }

    /// When it began, in local time.
    #[doc(hidden)]
    pub fn started_text(&self) -> String {
        local_time(self.started_at)
    }
}

/// `time` in the local zone, to the minute.
pub fn local_time(time: Timestamp) -> String {
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}

/// Letters and digits that are not mistaken for one another. The first is a letter, so that no
/// spreadsheet takes an id for a number.
pub fn new_id() -> String {
    const ALPHABET: &[u8; 32] = b"abcdefghjkmnpqrstuvwxyz023456789";
    let random = RandomState::new().hash_one(Timestamp::now());
    (0..8)
        .map(|place| {
            char::from(ALPHABET[(random >> (5 * place)) as usize % if place == 0 { 16 } else { 32 }])
        })
        .collect()
}
