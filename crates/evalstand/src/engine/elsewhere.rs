//! What the engine offers a host whose jobs run on other machines, where they wait and can be lost.

use std::time::{Duration, Instant};

use evalstand_core::event::Stop;

use super::{Engine, Job, Step};

/// Longer than any job waits.
const NEVER: Duration = Duration::from_secs(365 * 86_400);

impl Engine {
    /// The job is waiting for a machine, which its time limit does not count.
    pub fn stop_clock(&self, job: &Job) {
        self.set_clock(job, Instant::now() + NEVER);
    }

    /// The job's time limit starts afresh.
    pub fn start_clock(&self, job: &Job) {
        self.set_clock(job, Instant::now());
        let progress = &mut *job.attempt.progress.lock();
        if job.step == Step::Task && progress.result.as_ref().is_some_and(|it| it.traces.is_empty()) {
            progress.began = Instant::now();
        }
    }

    /// Takes back a task that has only been waiting, if no more may start. Its reply is then ignored.
    pub fn withdraw(&self, job: &Job) -> bool {
        let runner = &self.0.runner;
        if let Some(halt) = runner.client().halt().filter(|_| job.step == Step::Task) {
            runner.stop(Stop::Halted(halt.message));
        }
        let is_unwanted = job.step == Step::Task && runner.is_stopped();
        let mut queue = self.0.queue.lock();
        if is_unwanted && queue.taken.remove(&job.ticket).is_some() {
            queue.release();
            self.schedule(&mut queue);
        }
        is_unwanted
    }

    fn set_clock(&self, job: &Job, start: Instant) {
        let waited = job.attempt.waited(Instant::now());
        if let Some(held) = self.0.queue.lock().taken.get_mut(&job.ticket) {
            (held.taken, held.waited_before) = (start, waited);
        }
    }
}

impl Job {
    /// The call will be made again. What a lost task spent still counts, but no scorer sees its spans.
    pub fn start_over(&self) {
        let progress = &mut *self.attempt.progress.lock();
        progress.turned_away.clear();
        if let Some(result) = progress.result.as_mut().filter(|_| self.step == Step::Task) {
            result.traces.iter_mut().for_each(|trace| trace.earlier = true);
        }
    }
}
