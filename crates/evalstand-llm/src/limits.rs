//! [`RateLimiter`]: when the next request to one server may start, and [`Waits`]: for how long it was held.
//!
//! Each request books a start time, so callers are served in order and none has to poll.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// The longest `Retry-After` that is waited for. A longer one is a daily quota, not a passing peak.
pub(crate) const LONGEST_WAIT: Duration = Duration::from_secs(120);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
const FIRST_SPACING: Duration = Duration::from_millis(10);
const WIDEST_SPACING: Duration = Duration::from_secs(1);
const SECONDS_A_DAY: f64 = 86_400.0;

/// `first`, doubled for each earlier failure, less up to a quarter so that callers drift apart.
pub(crate) fn backoff(first: Duration, failures: u32) -> Duration {
    first.saturating_mul(1 << failures.min(16)).min(LONGEST_BACKOFF).mul_f64(1.0 - fastrand::f64() / 4.0)
}

/// A request's place in the queue.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot {
    start: Instant,
    /// A 429 voids all bookings, or they would fall due together when its pause ends.
    pauses: u64,
}

#[derive(Debug)]
pub(crate) struct RateLimiter {
    rpm: Option<u64>,
    tpm: Option<u64>,
    next_request: Instant,
    next_tokens: Instant,
    paused_until: Instant,
    pauses: u64,
    pauses_in_a_row: u32,
    /// The gap between requests that 429s have taught. Successes shrink it again.
    spacing: Duration,
}

impl RateLimiter {
    pub fn new(rpm: Option<u64>, tpm: Option<u64>, now: Instant) -> Self {
        Self {
            rpm,
            tpm,
            next_request: now,
            next_tokens: now,
            paused_until: now,
            pauses: 0,
            pauses_in_a_row: 0,
            spacing: Duration::ZERO,
        }
    }

    /// How much longer a request of about `tokens` must wait. It is booked on the first ask.
    pub fn wait(&mut self, slot: &mut Option<Slot>, tokens: u64, now: Instant) -> Duration {
        if now < self.paused_until {
            return self.paused_until - now;
        }
        let booked = slot.filter(|booked| booked.pauses == self.pauses).unwrap_or_else(|| {
            let start = now.max(self.next_request).max(self.next_tokens);
            self.next_request = start + share_of_a_minute(1, self.rpm).max(self.spacing);
            self.next_tokens = start + share_of_a_minute(tokens, self.tpm);
            Slot { start, pauses: self.pauses }
        });
        *slot = Some(booked);
        booked.start.saturating_duration_since(now)
    }

    /// Corrects a slot's estimate once the provider has counted.
    pub fn settle(&mut self, estimated: u64, counted: u64) {
        let corrected = self.next_tokens + share_of_a_minute(counted, self.tpm);
        self.next_tokens = corrected.checked_sub(share_of_a_minute(estimated, self.tpm)).unwrap_or(corrected);
    }

    pub fn succeeded(&mut self) {
        self.pauses_in_a_row = 0;
        self.spacing =
            if self.spacing > FIRST_SPACING / 10 { self.spacing.mul_f64(0.9) } else { Duration::ZERO };
    }

    /// Pauses everyone after a 429 to the request that held `slot`.
    pub fn slow_down(&mut self, slot: Option<Slot>, asked: Option<Duration>, first: Duration, now: Instant) {
        let asked = asked.filter(|asked| *asked <= LONGEST_WAIT);
        // Requests that were in flight together hit one limit, and count as one.
        if slot.is_none_or(|booked| booked.pauses == self.pauses) {
            let pause = asked.unwrap_or_else(|| backoff(first, self.pauses_in_a_row.min(4)));
            self.paused_until = self.paused_until.max(now + pause);
            self.pauses += 1;
            self.pauses_in_a_row = self.pauses_in_a_row.saturating_add(1);
            self.spacing = (self.spacing * 2).clamp(FIRST_SPACING, WIDEST_SPACING);
            self.next_request = now + share_of_a_minute(1, self.rpm);
            self.next_tokens = now;
        } else if let Some(asked) = asked {
            self.paused_until = self.paused_until.max(now + asked);
        }
    }
}

fn share_of_a_minute(amount: u64, per_minute: Option<u64>) -> Duration {
    let seconds =
        per_minute.filter(|limit| *limit > 0).map_or(0.0, |limit| amount as f64 * 60.0 / limit as f64);
    Duration::from_secs_f64(seconds.min(SECONDS_A_DAY))
}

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

    /// What is `ready`, or else what `make` makes. Our own start-up is a wait too, and no part of a latency.
    pub(crate) fn start_up<T>(&self, ready: Option<T>, make: impl FnOnce() -> T) -> T {
        ready.unwrap_or_else(|| {
            let _waiting = self.begin();
            make()
        })
    }

    /// Awaits `work`, whose time is a wait too.
    pub async fn during<T>(&self, work: impl Future<Output = T>) -> T {
        let _waiting = self.begin();
        work.await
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

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn requests_are_spaced_evenly_and_asking_again_keeps_the_place() {
        let now = Instant::now();
        let mut limiter = RateLimiter::new(Some(60), None, now);
        let mut bookings = [None; 3];
        assert_eq!(bookings.each_mut().map(|slot| limiter.wait(slot, 9, now).as_secs()), [0, 1, 2]);
        assert_eq!(limiter.wait(&mut bookings[2], 9, now + SECOND), SECOND);
    }

    #[test]
    fn counted_tokens_replace_the_estimate() {
        let now = Instant::now();
        let mut limiter = RateLimiter::new(None, Some(600), now);
        limiter.wait(&mut None, 10, now);
        limiter.settle(10, 50);
        assert_eq!(limiter.wait(&mut None, 10, now), 5 * SECOND);
    }

    #[test]
    fn a_burst_of_429s_is_one_pause_after_which_requests_trickle() {
        let now = Instant::now();
        let mut limiter = RateLimiter::new(None, None, now);
        let mut slot = None;
        limiter.wait(&mut slot, 0, now);
        (0..50).for_each(|_| limiter.slow_down(slot, None, SECOND, now));
        assert!((SECOND * 3 / 4..=SECOND).contains(&limiter.wait(&mut None, 0, now)));
        assert_eq!([0; 2].map(|_| limiter.wait(&mut None, 0, now + SECOND)), [Duration::ZERO, FIRST_SPACING]);
        (0..30).for_each(|_| limiter.succeeded());
        assert_eq!(limiter.spacing, Duration::ZERO);
    }
}
