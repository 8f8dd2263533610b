//! What the scheduler does in a process that its command can kill and replace.

use std::time::{Duration, Instant};

use evalstand_core::event::Event;
use evalstand_core::{CaseResult, Failure, Score};

use super::Scheduler;
use super::attempt::Attempt;
use super::queue::Taken;
use crate::host::{Job, Step};
use crate::recovery::Supervision;

/// A result this quick may have been lost with its process while it waited to be sent.
const QUICK: Duration = Duration::from_millis(5);
/// An output that took less than this, and no model call, is cheaper to make again than to store twice.
const WORTH_HOLDING_MS: f64 = 1.0;
impl Scheduler {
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
        let attempt = || Some(self.0.queue.lock().taken.get(&job.ticket)?.attempt.clone());
        let whole = || job.recording.progress.lock().result.clone();
        let Some((result, attempt)) = is_alone.then(|| whole().zip(attempt())).flatten() else { return };
        let mut result = CaseResult { scores: Vec::new(), ..result };
        match job.step {
            Step::Scorer(scorer) => {
                result.scores.push(Score { scorer, ..Score::error("", "the scorer") });
                attempt.run.name_scores(attempt.scorers(), &mut result.scores);
            }
            Step::Task => result.error = Some(Failure::new("the task")),
            Step::SetUp | Step::TearDown => result.error = Some(Failure::new("the fixture")),
            Step::Columns => result.error = Some(Failure::new("a custom column")),
        }
        job.recording.add_earlier_calls(&mut result);
        self.0.runner.emit(Event::Alone(attempt.run.key, result));
    }

    /// The attempt has its result, and the process has lived through it.
    pub(super) fn clear_of_suspicion(&self, attempt: &Attempt) {
        if let Some(supervision) = self.0.runner.supervision().filter(|it| it.is_isolating()) {
            let is_quick = attempt.recording.progress.lock().began.elapsed() < QUICK;
            let (slow, quick) = &mut *supervision.suspects.lock();
            let left = if is_quick { quick } else { slow };
            *left = left.saturating_sub(1);
        }
    }

    /// Sends an output ahead of its scores, once, if it or its scoring `is_slow` enough to be worth that.
    pub(super) fn hold_output(&self, attempt: &Attempt, is_slow: bool) {
        let progress = &mut *attempt.recording.progress.lock();
        let Some(result) = progress.result.as_ref().filter(|_| !progress.is_held) else { return };
        if is_slow || !result.traces.is_empty() || result.latency_ms >= Some(WORTH_HOLDING_MS) {
            attempt.recording.send_unfinished(progress);
        }
    }

    /// Sends the outputs whose scorers have kept them waiting, however quick their tasks were.
    pub(super) fn hold_outputs_of_slow_scorers(&self) {
        let is_slow =
            |job: &&Taken| !matches!(job.step, Step::SetUp | Step::Task) && job.since.elapsed() > QUICK;
        let slow: Vec<Taken> = self.0.queue.lock().taken.values().filter(is_slow).cloned().collect();
        slow.iter().for_each(|job| self.hold_output(&job.attempt, true));
    }

    /// Whether the missed deadline of `job` is its own doing, and the process can go on. Waits to find out.
    pub(super) fn can_blame(&self, job: &Taken, due: Instant) -> bool {
        let Some(pulse) = &self.0.pulse else { return true };
        self.0.notice.notify_one();
        let is_alone = self.slots() == 1;
        pulse.beats_after(due) && (is_alone || !pulse.has_stalled_since(job.since))
    }

    /// Whether abandoned code has blocked the host for `limit`, so that no job can even be taken.
    pub(super) fn is_silent_for(&self, limit: Duration) -> bool {
        self.0.pulse.as_ref().is_some_and(|pulse| pulse.is_silent_for(limit))
    }
}
