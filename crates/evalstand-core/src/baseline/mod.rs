//! [`Baseline`]: a run's numbers, and the small JSON file of them that is committed and compared against.

mod error;
mod read;
#[cfg(test)]
mod tests;
mod write;

use std::collections::BTreeMap;

pub use error::BaselineError;
pub use read::from_text;
use serde::{Deserialize, Serialize};
pub use write::to_text;

use crate::Usage;
use crate::metrics::Metric;
use crate::tally::Tally;

/// The version of the format that is written, and the newest that can be read.
pub const FORMAT_VERSION: u64 = 2;

/// The key that marks a file as a baseline, and holds its version.
const VERSION_KEY: &str = "evalstand_baseline";

/// A run's numbers, and where they came from.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Baseline {
    /// The eval's name.
    pub eval: String,
    /// The variant's name.
    pub variant: Option<String>,
    /// Where the eval is declared, from the project's root. Format 1 does not say.
    pub file: Option<String>,
    /// The run that it was saved from.
    pub run_id: String,
    /// The commit that the run was made at.
    pub commit: Option<String>,
    /// The numbers. Of the latencies, the file keeps only the median and the 95th percentile.
    pub tally: Tally,
}

impl Baseline {
    /// The eval's name, with the variant's.
    pub fn title(&self) -> String {
        crate::wording::title(&self.eval, self.variant.as_deref())
    }
}

/// One of the file's `evals`, and in format 1 the whole file. `Case` is a [`CaseLine`], or its text while it is being read.
#[derive(Serialize, Deserialize)]
struct Document<Case> {
    eval: String,
    variant: Option<String>,
    #[serde(default)]
    file: Option<String>,
    run_id: String,
    commit: Option<String>,
    scorers: Vec<ScorerLine>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    metrics: Vec<Metric>,
    #[serde(default)]
    usage: Usage,
    latency_ms: Option<Latency>,
    case_count: usize,
    /// Each case's position in the eval, where that is not the order of the ids. They are kept on one
    /// line so that adding a case does not change the line of every case after it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    positions: Option<Vec<usize>>,
    cases: Vec<Case>,
}

#[derive(Serialize, Deserialize)]
struct ScorerLine {
    name: String,
    position: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    fingerprint: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    definition: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Latency {
    p50: f64,
    p95: f64,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct CaseLine {
    id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    category: Option<String>,
    /// In hexadecimal, because many JSON tools round 64-bit numbers.
    fingerprint: String,
    #[serde(default, skip_serializing_if = "is_zero")]
    passed: u32,
    #[serde(default, skip_serializing_if = "is_zero")]
    failed: u32,
    #[serde(default, skip_serializing_if = "is_zero")]
    scored: u32,
    #[serde(default, skip_serializing_if = "is_zero")]
    errors: u32,
    #[serde(default, skip_serializing_if = "is_zero")]
    skipped: u32,
    /// The fingerprint of each of its own scorers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    own_scorers: Vec<String>,
    scores: BTreeMap<String, Values>,
    /// The label that a classifier should give.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    label: Option<String>,
    /// How often it gave each label.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    predicted: BTreeMap<String, u32>,
    /// How often its output was no known label. Such outputs stay out of the file.
    #[serde(default, skip_serializing_if = "is_zero")]
    unknown: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "a score must be a number, or an object with n, sum and squares")]
enum Values {
    One(f64),
    Repeated { n: u32, sum: f64, squares: f64 },
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

/// The one of `all` that a run of `eval` and `variant` is compared with: its own, or the eval's only one.
pub fn choose<'a>(all: &'a [Baseline], eval: &str, variant: Option<&str>) -> Option<&'a Baseline> {
    let of_eval = || all.iter().filter(|baseline| baseline.eval == eval);
    let only = || of_eval().next().filter(|_| of_eval().count() == 1);
    of_eval().find(|baseline| baseline.variant.as_deref() == variant).or_else(only)
}

/// Whether `text` is or was a baseline, even one that a merge has broken.
pub fn is_baseline(text: &str) -> bool {
    text.contains(&format!("\"{VERSION_KEY}\""))
}
