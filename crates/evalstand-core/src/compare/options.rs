//! [`Options`]: the rules of a comparison.

use super::StoppedEarly;

/// The drop that is tolerated unless the user says otherwise: 0.2 points on a scale of 1 to 5.
pub const DEFAULT_TOLERANCE: f64 = 0.05;

/// A drop must clear the tolerance by this much, so that rounding never decides a verdict.
const MARGIN: f64 = 1e-9;

/// The rules of a comparison. Give the same ones to [`super::EarlyStop`] and [`super::compare`].
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// The largest drop, on the scale of 0 to 1, that is not a regression.
    pub tolerance: f64,
    /// The largest chance of calling a regression when nothing changed.
    pub alpha: f64,
    /// The share of `alpha` that the sequential test may spend. The final test is two-sided and spends
    /// only half of its level on drops, so a share of up to a half takes nothing from it.
    pub early_stop_share: f64,
    /// What the sequential test found, if it ended the run. The verdict is then a regression.
    pub stopped_early: Option<StoppedEarly>,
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
        Self { tolerance, alpha: 0.05, early_stop_share: 0.5, stopped_early: None, max_flips: 20 }
    }

    /// Says what is wrong with rules under which no verdict can be given.
    pub fn validate(&self) -> Result<(), String> {
        let Self { tolerance, alpha, early_stop_share: share, .. } = *self;
        if !(0.0..=1.0).contains(&tolerance) {
            Err(format!("The tolerance must be from 0 to 1, not {tolerance}."))
        } else if !(alpha > 0.0 && alpha < 1.0) {
            Err(format!("Alpha must be between 0 and 1, not {alpha}."))
        } else if !(0.0..1.0).contains(&share) {
            Err(format!("The share of alpha for stopping early must be from 0 to below 1, not {share}."))
        } else {
            Ok(())
        }
    }

    pub(super) fn sequential_alpha(&self) -> f64 {
        self.alpha * self.early_stop_share
    }

    pub(super) fn final_alpha(&self) -> f64 {
        self.alpha.min(2.0 * (self.alpha - self.sequential_alpha()))
    }

    pub(super) fn is_beyond_tolerance(&self, diff: f64) -> bool {
        -diff > self.tolerance + MARGIN
    }
}
