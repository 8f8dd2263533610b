//! [`Deadline`]: a time limit whose clock stops while our own limits hold a call back.

use std::pin::pin;
use std::time::{Duration, Instant};

use evalstand_llm::Waits;

use crate::timeout::{SHORTEST_NAP, timed_out};

#[derive(Clone)]
pub(super) struct Deadline {
    limit: Duration,
    began: Instant,
    waits: Waits,
    waited_before: Duration,
}

impl Deadline {
    pub fn new(limit: Duration, waits: &Waits) -> Self {
        let began = Instant::now();
        Self { limit, began, waits: waits.clone(), waited_before: waits.until(began) }
    }

    /// The same limit, from now.
    pub fn anew(&self) -> Self {
        Self::new(self.limit, &self.waits)
    }

    /// Runs `work` until it is done or the time is up.
    pub async fn keep<T>(&self, work: impl Future<Output = T>) -> Result<T, String> {
        let mut work = pin!(work);
        loop {
            let now = Instant::now();
            let waited = self.waits.until(now).saturating_sub(self.waited_before);
            let left =
                (self.limit + waited).checked_sub(now - self.began).ok_or_else(|| timed_out(self.limit))?;
            if let Ok(done) = tokio::time::timeout(left.max(SHORTEST_NAP), &mut work).await {
                return Ok(done);
            }
        }
    }
}
