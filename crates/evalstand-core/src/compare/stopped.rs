//! [`StoppedEarly`]: the regression for which a run was stopped.

use serde::{Deserialize, Serialize};

/// What the sequential test had seen when it called a regression.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoppedEarly {
    /// The scorer with the most evidence against it; `None` for the pass rate.
    pub scorer: Option<String>,
    /// The cases that it was compared on.
    pub cases: u64,
    /// Their mean in the baseline.
    pub before: f64,
    /// Their mean in the run. Stopping on bad news overstates the drop.
    pub after: f64,
    /// Whether every value was 0 or 1.
    pub is_rate: bool,
    /// The anytime-valid p-value against a drop no larger than the tolerance.
    pub p: f64,
}
