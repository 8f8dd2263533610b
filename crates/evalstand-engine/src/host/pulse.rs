//! [`Pulse`]: tells a host that is blocked from a call that is slow.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// The shortest silence of a host that counts as a stall.
const SHORTEST_STALL: Duration = Duration::from_millis(250);

/// When a host last showed that it can run code. Clones share one pulse.
#[derive(Clone)]
pub struct Pulse(Arc<Mutex<Beats>>);

struct Beats {
    last: Instant,
    /// The end of the latest silence that was longer than `stall`.
    recovered: Option<Instant>,
    stall: Duration,
}

impl Pulse {
    pub(crate) fn new(time_limit: Duration) -> Self {
        let stall = (time_limit / 4).max(SHORTEST_STALL);
        Self(Arc::new(Mutex::new(Beats { last: Instant::now(), recovered: None, stall })))
    }

    /// The host can run code now.
    pub fn beat(&self) {
        let (beats, now) = (&mut *self.0.lock(), Instant::now());
        if now - beats.last > beats.stall {
            beats.recovered = Some(now);
        }
        beats.last = now;
    }

    /// Whether a stall has ended since `moment`.
    pub(crate) fn has_stalled_since(&self, moment: Instant) -> bool {
        self.0.lock().recovered.is_some_and(|end| end >= moment)
    }

    /// Whether the host has been silent for `limit`, and then for as long as a stall.
    pub(crate) fn is_silent_for(&self, limit: Duration) -> bool {
        let beats = self.0.lock();
        beats.last.elapsed() > limit + beats.stall
    }

    /// Waits for a beat after `moment`. False when the silence has become a stall.
    pub(crate) fn beats_after(&self, moment: Instant) -> bool {
        loop {
            let Beats { last, stall, .. } = *self.0.lock();
            if last >= moment || last.elapsed() > stall {
                return last >= moment;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}
