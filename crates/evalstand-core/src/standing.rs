//! [`JudgeSummary`]: which judge is behind a mean, and how far it can be trusted.

use serde::{Deserialize, Serialize};

use crate::stats::CorrectedMean;
use crate::{JudgeFacts, Score};

/// The judge behind a mean.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JudgeSummary {
    /// The model that it asked.
    pub model: String,
    /// The name of its rubric, if it rates by one.
    pub criterion: Option<String>,
    /// Changes with the model and the rubric.
    pub fingerprint: String,
    /// Filled in when a report is made.
    pub standing: Option<Standing>,
    /// Filled in when a report is made, if people labelled a random sample of the run.
    pub corrected: Option<CorrectedMean>,
}

/// What the calibrations say of a judge today.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    /// In a word.
    pub status: Trust,
    /// As screens show it.
    pub text: String,
    /// How many labelled items the calibration had.
    pub items: Option<usize>,
    /// Its mean absolute error, in rating points.
    pub mae: Option<f64>,
    /// Its agreement with people.
    pub kappa_quadratic: Option<f64>,
    /// When it was made, in RFC 3339.
    pub calibrated_at: Option<String>,
}

/// How far a judge can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trust {
    /// It rates by no rubric, so people's ratings cannot be set against it.
    CannotBeCalibrated,
    /// It was never set against people.
    NeverCalibrated,
    /// It was set against too few labels to tell.
    TooFewLabels,
    /// It was close to people, lately.
    Calibrated,
    /// It was too far from people.
    Drifted,
    /// Its error was small, but it did not tell the items that people liked from the others.
    NoBetterThanChance,
    /// Its rubric or model has changed, or the calibration is old.
    Stale,
}

impl Trust {
    /// The words on screens.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::CannotBeCalibrated => "cannot be calibrated",
            Self::NeverCalibrated => "never calibrated",
            Self::TooFewLabels => "too few labels",
            Self::Calibrated => "calibrated",
            Self::Drifted => "drifted",
            Self::NoBetterThanChance => "no better than chance",
            Self::Stale => "stale",
        }
    }

    /// Whether the user can and should do something about it.
    pub fn needs_attention(self) -> bool {
        !matches!(self, Self::Calibrated | Self::CannotBeCalibrated)
    }
}

impl JudgeSummary {
    /// The judge that gave `score`, if one did.
    pub fn of(score: &Score) -> Option<Self> {
        let JudgeFacts { model, fingerprint, rating, .. } = *score.judge.clone()?;
        Some(Self {
            model,
            fingerprint,
            criterion: rating.map(|it| it.criterion),
            standing: None,
            corrected: None,
        })
    }
}
