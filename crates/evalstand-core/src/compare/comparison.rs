//! [`Comparison`]: everything that is known about how one run differs from another.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Noise, StoppedEarly};
use crate::stats::Test;

/// What a difference, a category or a whole comparison comes to. Later ones outrank earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// None of the others.
    Pass,
    /// A significant gain.
    Improvement,
    /// A drop beyond the tolerance that the data cannot tell from noise.
    Inconclusive,
    /// A drop beyond the tolerance that is significant, or that repeats confirm.
    Regression,
}

impl Verdict {
    /// The word used in JSON and on screens.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Improvement => "improvement",
            Self::Inconclusive => "inconclusive",
            Self::Regression => "regression",
        }
    }
}

/// How one run differs from another. Lists of cases hold their ids, sorted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    /// `None` when nothing was compared, or something was not measured and the rest shows no regression.
    pub verdict: Option<Verdict>,
    /// One sentence for each thing that should have been compared and could not be.
    pub not_measured: Vec<String>,
    /// The tolerance that was applied.
    pub tolerance: f64,
    /// Unedited cases that have a value in both runs.
    pub pairs: u64,
    /// Cases whose input or expected value changed. They are left out.
    pub edited: Vec<String>,
    /// Cases only in the later run.
    pub added: Vec<String>,
    /// Cases only in the earlier run. Empty when the later one is partial or stopped early.
    pub removed: Vec<String>,
    /// Cases that had no error before and have one now. They are never flips.
    pub now_errors: Vec<String>,
    /// Cases that errors left without a value in the earlier run. They are left out.
    pub errored_before: Vec<String>,
    /// Cases that a scorer failed where the earlier run has no value of that scorer to vouch for it.
    pub unvouched_failures: Vec<String>,
    /// Scorers whose code, settings, judge or rubric changed. They are left out.
    pub changed_scorers: Vec<String>,
    /// Scorers with values only in the later run.
    pub new_scorers: Vec<String>,
    /// Scorers with values only in the earlier run.
    pub gone_scorers: Vec<String>,
    /// `None` without verdicts, or when other scorers decide what passes than did before.
    pub pass_rate: Option<Difference>,
    /// Each scorer over all the cases.
    pub scorers: BTreeMap<String, Difference>,
    /// Each metric over all the cases.
    #[serde(default)]
    pub metrics: BTreeMap<String, Difference>,
    /// Metrics that only the later run has.
    #[serde(default)]
    pub new_metrics: Vec<String>,
    /// Each scorer within each category of the later run.
    pub categories: BTreeMap<String, CategoryComparison>,
    /// How many distinct tests Holm's correction covered.
    pub tests: u64,
    /// The cases that moved.
    pub flips: Flips,
    /// The cost of each whole run, in dollars, with cache hits at their first price.
    pub cost_usd: Change,
    /// The cost of one result, which is comparable between runs of different sizes.
    pub cost_per_result_usd: Change,
    /// Whether either run made calls of unknown price, so that its cost is a lower bound.
    pub cost_is_partial: bool,
    /// The median latency of a task.
    pub latency_p50_ms: Change,
    /// The 95th percentile of that latency.
    pub latency_p95_ms: Change,
    /// What would settle an inconclusive verdict.
    pub needed: Option<Needed>,
    /// The smallest overall drop that would be found four times in five, whichever scorer it hit.
    /// `None` when the cases are too few for any, or after an early pass, which another test has decided.
    pub smallest_detectable_drop: Option<f64>,
    /// Whether the sequential test ended the later run because a pass was certain.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub passed_early: bool,
    /// What the sequential test found, if it ended the later run.
    pub stopped_early: Option<StoppedEarly>,
}

/// The differences within one category.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CategoryComparison {
    /// The highest verdict of its differences. `Inconclusive` here decides only for a collapse.
    pub verdict: Verdict,
    /// Its cases that have a value in both runs.
    pub pairs: u64,
    /// Its pass rate.
    pub pass_rate: Option<Difference>,
    /// Its scorers.
    pub scorers: BTreeMap<String, Difference>,
}

/// One mean or metric in both runs, over the cases that have a value for it in both.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    /// What this difference alone comes to.
    pub verdict: Verdict,
    /// How many cases.
    pub pairs: u64,
    /// The mean before.
    pub before: f64,
    /// The mean after.
    pub after: f64,
    /// After minus before.
    pub diff: f64,
    /// The 95% interval of `diff`, uncorrected.
    pub ci95: [f64; 2],
    /// The two-sided p-value, uncorrected.
    pub p: f64,
    /// The p-value after Holm's correction. Repeats can confirm a drop that this does not.
    pub p_adjusted: f64,
    /// The test behind `p`.
    pub test: Test,
    /// Whether every value was 0 or 1, so that the means read as percentages.
    pub is_rate: bool,
    /// How far `diff` would move with no change.
    pub noise: Noise,
    /// Whether it is a drop on which more repeats could change the verdict of the comparison.
    pub in_doubt: bool,
    /// The smallest drop that would be found four times in five; never below the tolerance.
    pub smallest_detectable_drop: Option<f64>,
    /// What would settle it, if it is inconclusive.
    pub needed: Option<Needed>,
}

/// The data with which a drop of the size seen would be significant four times in five.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Needed {
    /// Cases in all.
    pub cases: u64,
    /// Cases beyond those compared.
    pub more_cases: u64,
    /// Or this many repeats of the same cases in both runs. `None` when repeats would not do, or when
    /// neither run has any to tell by.
    pub repeats: Option<u64>,
}

/// The cases that moved.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Flips {
    /// Cases on which any scorer fell.
    pub worse: u64,
    /// Cases on which a scorer rose and none fell.
    pub better: u64,
    /// The largest falls, one for a case, the largest first.
    pub worst: Vec<Flip>,
}

impl Flip {
    /// Stands for the scorer where a case now fails, though no scorer of both runs fell.
    pub const PASS_RATE: &str = "pass rate";
}

/// A case that got worse, under the scorer that fell most.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Flip {
    /// The case's id.
    pub case_id: String,
    /// Its position in the earlier run.
    pub before_position: usize,
    /// Its position in the later run.
    pub after_position: usize,
    /// The scorer.
    pub scorer: String,
    /// The case's mean before.
    pub before: f64,
    /// The case's mean after.
    pub after: f64,
}

/// A figure in both runs. It is reported, not tested.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Change {
    /// In the earlier run.
    pub before: Option<f64>,
    /// In the later run.
    pub after: Option<f64>,
    /// After minus before, where both are known.
    pub diff: Option<f64>,
}

impl Change {
    pub(super) fn new(before: Option<f64>, after: Option<f64>) -> Self {
        Self { before, after, diff: before.zip(after).map(|(before, after)| after - before) }
    }
}
