//! [`Options`]: the rules of a comparison.

use super::StoppedEarly;
use crate::wording::shell_word;

pub(super) const IF_MEANT: &str = "If that is meant, save a new baseline:";

/// The drop that is tolerated unless the user says otherwise: 0.2 points on a scale of 1 to 5.
pub const DEFAULT_TOLERANCE: f64 = 0.05;

/// The largest chance of calling a regression when nothing changed. The final test is two-sided and
/// spends only half of it on drops, which leaves the other half to the sequential test.
pub(crate) const ALPHA: f64 = 0.05;

/// A drop must clear the tolerance by this much, so that rounding never decides a verdict.
pub(crate) const MARGIN: f64 = 1e-9;

/// The rules of a comparison.
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// The largest drop, on the scale of 0 to 1, that is not a regression.
    pub tolerance: f64,
    /// What the sequential test found, if it ended the run. The verdict is then a regression.
    pub stopped_early: Option<StoppedEarly>,
    /// Whether the sequential test ended the run because a pass was certain.
    pub passed_early: bool,
    /// Whether the later run is of only some cases, so that the others were not removed.
    pub is_partial: bool,
    /// The ids of the cases that are known to be removed though the later run is partial.
    pub removed: Vec<String>,
    /// Whether thresholds judge what the baseline cannot vouch for. Without them, any failure there fails.
    pub has_thresholds: bool,
    /// Whether thresholds judge the metrics, so that a baseline without them leaves nothing unguarded.
    pub has_metric_thresholds: bool,
    /// The file that the earlier run is from, for messages.
    pub baseline_file: Option<String>,
    /// How many of the worst flips to list.
    pub max_flips: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self::with_tolerance(DEFAULT_TOLERANCE)
    }
}

impl Options {
    /// The default rules with another tolerance.
    pub fn with_tolerance(tolerance: f64) -> Self {
        Self {
            tolerance,
            stopped_early: None,
            passed_early: false,
            is_partial: false,
            removed: Vec::new(),
            has_thresholds: false,
            has_metric_thresholds: false,
            baseline_file: None,
            max_flips: 20,
        }
    }

    /// Says what is wrong with rules under which no verdict can be given.
    pub fn validate(&self) -> Result<(), String> {
        match self.tolerance {
            0.0..=1.0 => Ok(()),
            other => Err(format!("The tolerance must be from 0 to 1, not {other}.")),
        }
    }

    /// The sentence that names the command which makes the present state the baseline.
    pub fn how_to_accept(&self) -> String {
        let file = shell_word(self.baseline_file.as_deref().unwrap_or("baseline.json"));
        format!("{IF_MEANT} `evalstand baseline save --to {file}`.")
    }

    pub(super) fn is_of_every_case(&self) -> bool {
        !self.is_partial && self.stopped_early.is_none()
    }

    pub(crate) fn is_beyond_tolerance(&self, diff: f64) -> bool {
        -diff > self.tolerance + MARGIN
    }
}
