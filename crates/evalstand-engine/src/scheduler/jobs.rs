//! What the scheduler does for the workers of a host.

use std::time::{Duration, Instant};

use evalstand_core::event::Stop;

use super::Scheduler;
use crate::host::{Job, Jobs, Lane, Reply, Step};

/// Longer than any job waits.
const NEVER: Duration = Duration::from_secs(365 * 86_400);

impl Jobs for Scheduler {
    fn take(&self, lane: Lane) -> Option<Job> {
        let mut job = self.0.queue.lock().take(lane)?;
        if job.step == Step::Task && !self.make_turn(&mut job) {
            job.recording.progress.lock().began = Instant::now();
        }
        self.announce(&job);
        Some(job)
    }

    fn reply(&self, job: &Job, reply: Reply) {
        let wanted = {
            let mut queue = self.0.queue.lock();
            queue.expect_worker(job.lane);
            queue.taken.remove(&job.ticket)
        };
        if let Some(taken) = wanted {
            self.advance(&taken.attempt, job.step, reply);
        }
    }

    fn rest(&self) -> bool {
        let mut queue = self.0.queue.lock();
        queue.resting += 1;
        self.0.work.wait_while(&mut queue, |queue| queue.woken == 0 && !queue.closed);
        queue.resting -= 1;
        queue.woken = queue.woken.saturating_sub(1);
        !queue.closed
    }

    fn stop_clock(&self, job: &Job) {
        self.set_clock(job, Instant::now() + NEVER);
    }

    fn start_clock(&self, job: &Job) {
        self.set_clock(job, Instant::now());
        let progress = &mut *job.recording.progress.lock();
        if job.step == Step::Task && progress.result.as_ref().is_some_and(|it| it.traces.is_empty()) {
            progress.began = Instant::now();
        }
    }

    fn withdraw(&self, job: &Job) -> bool {
        let runner = &self.0.runner;
        let is_unstarted = job.step == Step::Task && job.turn.is_none();
        if let Some(halt) = runner.client().halt().filter(|_| is_unstarted) {
            runner.stop(Stop::Halted(halt.message));
        }
        let is_unwanted = is_unstarted && runner.is_stopped();
        let mut queue = self.0.queue.lock();
        if is_unwanted && queue.taken.remove(&job.ticket).is_some() {
            queue.release();
            self.schedule(&mut queue);
        }
        is_unwanted
    }
}

impl Scheduler {
    fn set_clock(&self, job: &Job, start: Instant) {
        let waited = job.recording.waited(Instant::now());
        if let Some(held) = self.0.queue.lock().taken.get_mut(&job.ticket) {
            (held.since, held.waited_before) = (start, waited);
        }
        if job.turn.is_some() {
            self.0.closing.notify_all();
        }
    }
}
