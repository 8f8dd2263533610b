//! [`Supervision`]: what the engine does in a process that its command can kill and replace.

use std::sync::Arc;
use std::time::{Duration, Instant};

use evalstand_core::event::Event;
use evalstand_core::{CaseResult, Failure, Score};
use parking_lot::Mutex;

use super::attempt::Attempt;
use super::{Engine, Job, Step};
use crate::resume::Recovery;

/// A result this quick may have been lost with its process while it waited to be sent.
const QUICK: Duration = Duration::from_millis(5);
/// More than the quick results that a process can lose.
const MOST_QUICK: usize = 1024;
/// An output that took less than this, and no model call, is cheaper to make again than to store twice.
const WORTH_HOLDING_MS: f64 = 1.0;
/// The shortest silence of a host that counts as a stall.
const SHORTEST_STALL: Duration = Duration::from_millis(250);

/// The state of a process that its command can kill and replace.
pub(crate) struct Supervision {
    pub recovery: Option<Recovery>,
    /// How many more slow results, and quick ones, are made one at a time.
    suspects: Mutex<(usize, usize)>,
}

impl Supervision {
    pub fn new(recovery: Option<Recovery>, slots: usize) -> Self {
        let suspects = if recovery.as_ref().is_some_and(Recovery::has_suspects) { slots } else { 0 };
        Self { recovery, suspects: Mutex::new((suspects, MOST_QUICK + slots)) }
    }

    fn is_isolating(&self) -> bool {
        self.recovery.is_some() && matches!(*self.suspects.lock(), (1.., 1..))
    }
}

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
    pub(super) fn new(time_limit: Duration) -> Self {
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

    /// Waits for a beat after `moment`. False when the silence has become a stall.
    fn beats_after(&self, moment: Instant) -> bool {
        loop {
            let Beats { last, stall, .. } = *self.0.lock();
            if last >= moment || last.elapsed() > stall {
                return last >= moment;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

impl Engine {
    fn is_isolating(&self) -> bool {
        self.0.runner.supervision().is_some_and(Supervision::is_isolating)
    }

    pub(super) fn slots(&self) -> usize {
        if self.is_isolating() { 1 } else { self.0.slots.load(std::sync::atomic::Ordering::Relaxed) }
    }

    /// Says which call is about to be the only one in the process, if it is under suspicion.
    pub(super) fn announce(&self, job: &Job) {
        // A debugged process is never replaced, but its calls are alone from the start.
        let is_alone = self.is_isolating() || self.0.runner.settings().pdb;
        let Some(result) = is_alone.then(|| job.result()).flatten() else { return };
        let mut result = CaseResult { scores: Vec::new(), ..result };
        match job.step {
            Step::Scorer(scorer) => {
                let name = job.run().info.scorer_names[scorer].clone();
                result.scores.push(Score { scorer, ..Score::error(name, "the scorer") });
            }
            Step::Task => result.error = Some(Failure::new("the task")),
            Step::Columns => result.error = Some(Failure::new("a custom column")),
        }
        job.run().add_earlier_calls(&mut result);
        self.0.runner.emit(Event::Alone(job.run().key, result));
    }

    /// The attempt has its result, and the process has lived through it.
    pub(super) fn acquit(&self, attempt: &Attempt) {
        if let Some(supervision) = self.0.runner.supervision().filter(|it| it.is_isolating()) {
            let is_quick = attempt.progress.lock().began.elapsed() < QUICK;
            let (slow, quick) = &mut *supervision.suspects.lock();
            let left = if is_quick { quick } else { slow };
            *left = left.saturating_sub(1);
        }
    }

    /// Sends an output ahead of its scores, once, if it or its scoring `is_slow` enough to be worth that.
    pub(super) fn hold_output(&self, attempt: &Attempt, is_slow: bool) {
        let progress = &mut *attempt.progress.lock();
        let Some(result) = progress.result.as_ref().filter(|_| !progress.is_held) else { return };
        if is_slow || !result.traces.is_empty() || result.latency_ms >= Some(WORTH_HOLDING_MS) {
            attempt.send_unfinished(progress);
        }
    }

    /// Sends the outputs whose scorers have kept them waiting, however quick their tasks were.
    pub(super) fn hold_outputs_of_slow_scorers(&self) {
        let is_slow = |job: &&Job| job.step != Step::Task && job.taken.elapsed() > QUICK;
        let slow: Vec<Job> = self.0.queue.lock().taken.values().filter(is_slow).cloned().collect();
        slow.iter().for_each(|job| self.hold_output(&job.attempt, true));
    }

    /// Whether the missed deadline of `job` is its own doing, and the process can go on. Waits to find out.
    pub(super) fn can_blame(&self, job: &Job, due: Instant) -> bool {
        let Some(pulse) = &self.0.pulse else { return true };
        self.0.notice.notify_one();
        let is_alone = self.slots() == 1;
        pulse.beats_after(due) && (is_alone || pulse.0.lock().recovered.is_none_or(|end| end < job.taken))
    }

    /// Whether abandoned code has blocked the host for `limit`, so that no job can even be taken.
    pub(super) fn is_silent_for(&self, limit: Duration) -> bool {
        self.0
            .pulse
            .as_ref()
            .map(|pulse| pulse.0.lock())
            .is_some_and(|it| it.last.elapsed() > limit + it.stall)
    }
}
