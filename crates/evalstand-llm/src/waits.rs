//! [`Waits`]: the time that one result's calls have been held back by our own limits.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// A clock that runs while at least one call is held back. Clones share one clock.
#[derive(Clone, Debug, Default)]
pub struct Waits(Arc<Mutex<Clock>>);

#[derive(Debug, Default)]
struct Clock {
    ended: Duration,
    /// Since when it has been running, and for how many calls.
    running: Option<(Instant, usize)>,
}

impl Waits {
    /// How long calls had been held back by `now`. Waits that overlap count once.
    pub fn until(&self, now: Instant) -> Duration {
        let clock = self.0.lock();
        clock.ended + clock.running.map_or(Duration::ZERO, |(since, _)| now.saturating_duration_since(since))
    }

    pub(crate) fn begin(&self) -> Waiting {
        self.0.lock().running.get_or_insert_with(|| (Instant::now(), 0)).1 += 1;
        Waiting(self.clone())
    }
}

/// One call's wait, which ends when this is dropped.
pub(crate) struct Waiting(Waits);

impl Drop for Waiting {
    fn drop(&mut self) {
        let clock = &mut *self.0.0.lock();
        match clock.running.take() {
            Some((since, 1)) => clock.ended += since.elapsed(),
            running => clock.running = running.map(|(since, calls)| (since, calls - 1)),
        }
    }
}
