//! What the time limits of tasks, scorers and judges share.

use std::time::Duration;

/// The deadline of a call that is held back keeps moving, and is not chased more closely than this.
pub(crate) const SHORTEST_NAP: Duration = Duration::from_millis(1);

/// The error of a task or a scorer that ran into `--timeout`.
pub fn timed_out(limit: Duration) -> String {
    format!("timed out after {} s", limit.as_secs_f64())
}
