//! [`Scheduler`]: runs planned results on one host, under one concurrency limit.

mod attempt;
mod conversation;
mod fixture;
mod jobs;
mod queue;
mod supervision;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use evalstand_core::event::{Event, Stop};
use evalstand_core::scorers::Sample;
use evalstand_core::{CaseResult, Failure, Role, Status};
use evalstand_llm::{HaltKind, missing_sdk_key};
use parking_lot::{Condvar, Mutex, MutexGuard};

use self::attempt::{Attempt, Next};
use self::queue::{Notice, Queue};
use crate::host::{Host, Jobs, Pulse, Reply, Step, Ticket};
use crate::judges::Judging;
use crate::llm;
use crate::llm::Caller;
use crate::plan::RunPlan;
use crate::runner::Runner;
use crate::scope::Scope;
use crate::scoring::panel;
use crate::timeout::{SHORTEST_NAP, timed_out};

/// How often the serving thread looks for an interrupt, and for work that is paid for but not stored.
const POLL: Duration = Duration::from_millis(25);
/// How long work in flight may take to land after an interrupt.
const GRACE: Duration = Duration::from_secs(1);
/// How long code may go on after the budget has refused it a call.
const REFUSAL_GRACE: Duration = Duration::from_millis(500);

/// Runs planned results on one host. Clones share one engine.
///
/// No lock of the engine is held while a user's code runs or a user's object is dropped.
#[derive(Clone)]
pub(crate) struct Scheduler(Arc<Shared>);

struct Shared {
    runner: Runner,
    time_limit: Option<Duration>,
    /// Kept where a stalled process can be replaced.
    pulse: Option<Pulse>,
    /// How many results are in the making at once.
    slots: AtomicUsize,
    queue: Mutex<Queue>,
    /// Wakes resting workers.
    work: Condvar,
    /// Wakes the serving thread.
    notice: Condvar,
    /// Wakes the thread that keeps deadlines.
    closing: Condvar,
}

impl Scheduler {
    /// Runs everything on `host`, and returns when the last result is final or the runner stops.
    pub fn serve(runner: &Runner, runs: Vec<Arc<RunPlan>>, host: &dyn Host) {
        Self::new(runner, runs).run(host);
    }

    fn new(runner: &Runner, runs: Vec<Arc<RunPlan>>) -> Self {
        Self(Arc::new(Shared {
            pulse: runner.supervision().and(runner.settings().time_limit()).map(Pulse::new),
            runner: runner.clone(),
            slots: runner.settings().slots().into(),
            time_limit: runner.settings().time_limit().or_else(|| runs.first()?.timeout),
            queue: Mutex::new(Queue::new(runs, runner.clone())),
            work: Condvar::new(),
            notice: Condvar::new(),
            closing: Condvar::new(),
        }))
    }

    fn run(&self, host: &dyn Host) {
        if let Err(error) = host.begin() {
            return self.0.runner.stop(Stop::Halted(error));
        }
        self.0.pulse.iter().for_each(Pulse::beat);
        std::thread::scope(|threads| {
            // Deadlines have their own thread, because a host's methods can block, as on Python's lock.
            if let Some(timeout) = self.0.time_limit {
                threads.spawn(move || self.keep_deadlines(timeout));
            }
            self.direct(host);
        });
        self.0.queue.lock().judging.abort_all();
        let abandoned = std::mem::take(&mut self.0.queue.lock().taken);
        abandoned.into_keys().for_each(|ticket| host.cancel(ticket));
        host.end();
        let runner = &self.0.runner;
        if let Some(breach) = runner.client().budget_breach().filter(|_| !runner.is_stopped()) {
            runner.emit(Event::Stopped(Stop::Halted(breach)));
        }
    }

    /// Code that retries a call which the budget has refused can only end in an error, so it is not waited for.
    fn end_refused_jobs(&self, host: &dyn Host) {
        let runner = &self.0.runner;
        if runner.settings().pdb || runner.client().budget_breach().is_none() {
            return;
        }
        let taken = self.0.queue.lock().taken.clone();
        for (ticket, job) in taken.into_iter().filter(|(_, job)| job.attempt.is_in_vain(REFUSAL_GRACE)) {
            if self.0.queue.lock().taken.remove(&ticket).is_some() {
                host.cancel(ticket);
                // The refusal takes the place of this message.
                self.advance(&job.attempt, job.step, Reply::Failed(Failure::default()));
            }
        }
    }

    fn direct(&self, host: &dyn Host) {
        let runner = &self.0.runner;
        let (mut give_up_at, mut polled) = (None, Instant::now());
        let jobs: Arc<dyn Jobs> = Arc::new(self.clone());
        let unsent = self.0.queue.lock().unsent.clone();
        loop {
            if runner.settings().dask.is_some() && !runner.settings().has_own_concurrency {
                // Twice its size, so that a machine never waits for a judge or for the network.
                self.0.slots.store(runner.settings().slots().max(2 * host.capacity()), Ordering::Relaxed);
            }
            let mut queue = self.0.queue.lock();
            self.schedule(&mut queue);
            if queue.notices.is_empty() && !queue.is_done() {
                self.0.notice.wait_for(&mut queue, POLL);
            }
            let notices = std::mem::take(&mut queue.notices);
            let closed = queue.is_done()
                || runner.is_impatient()
                || give_up_at.is_some_and(|moment| Instant::now() >= moment);
            queue.closed = closed;
            drop(queue);
            for notice in notices {
                match notice {
                    Notice::Cancel(ticket) => host.cancel(ticket),
                    Notice::AddWorker(_) | Notice::Begin(_) if closed => {}
                    Notice::Begin(attempt) => self.proceed(&attempt, attempt.begin()),
                    Notice::AddWorker(lane) => {
                        if let Err(error) = host.add_worker(&jobs, lane) {
                            runner.stop(Stop::Halted(format!(
                                "cannot start a worker ({error}); lower --concurrency"
                            )));
                            give_up_at.get_or_insert(Instant::now() + GRACE);
                        }
                    }
                }
            }
            if closed {
                unsent.send(true);
                self.0.work.notify_all();
                self.0.closing.notify_all();
                return;
            }
            if polled.elapsed() >= POLL / 2 {
                polled = Instant::now();
                self.hold_outputs_of_slow_scorers();
                self.end_refused_jobs(host);
                unsent.send(false);
            }
            self.0.pulse.iter().for_each(|pulse| host.probe(pulse));
            if host.interrupted() {
                runner.stop(Stop::Interrupted);
            }
            if runner.is_interrupted() {
                // Under `watch`, the next pass is waiting.
                let grace = if runner.settings().watching.is_some() { Duration::ZERO } else { GRACE };
                give_up_at.get_or_insert(Instant::now() + grace);
            }
        }
    }

    fn keep_deadlines(&self, timeout: Duration) {
        let mut queue = self.0.queue.lock();
        while !queue.closed {
            let now = Instant::now();
            let (due, ticket) = queue.next_due(timeout, now).unwrap_or((now + timeout, Ticket::MAX));
            let mut is_stalled = false;
            if due > now {
                self.0.closing.wait_until(&mut queue, due.min(now + timeout).max(now + SHORTEST_NAP));
                is_stalled = !queue.closed && queue.taken.is_empty() && self.is_silent_for(timeout);
            } else if let Some(job) = queue.taken.remove(&ticket) {
                queue.notices.push(Notice::Cancel(ticket));
                MutexGuard::unlocked(&mut queue, || {
                    // Moved in here, so that it is not dropped under the lock.
                    let job = job;
                    is_stalled = !self.can_blame(&job, due);
                    if !is_stalled {
                        self.advance(&job.attempt, job.step, Reply::Failed(Failure::new(timed_out(timeout))));
                    }
                });
            }
            if is_stalled {
                return self.0.runner.emit(Event::Stalled);
            }
        }
    }

    fn advance(&self, attempt: &Attempt, step: Step, mut reply: Reply) {
        if let Reply::Failed(failure) = &mut reply
            && let Some(message) = missing_sdk_key(&failure.message)
        {
            failure.message.clone_from(&message);
            self.0.runner.stop(Stop::Halted(message));
        }
        self.proceed(attempt, attempt.advance(step, reply));
    }

    fn proceed(&self, attempt: &Attempt, next: Option<Next>) {
        let Some(next) = next else { return };
        let mut queue;
        match next {
            Next::Job(lane, step) => {
                if step != Step::Task {
                    self.hold_output(attempt, false);
                }
                queue = self.0.queue.lock();
                queue.push(lane, attempt.clone(), step);
            }
            Next::Judges(result) => {
                self.hold_output(attempt, true);
                return self.call_judges(attempt.clone(), result);
            }
            Next::User(user, turn) => return self.call_user(attempt.clone(), user, turn),
            Next::Final(mut result) => {
                attempt.recording.add_earlier_calls(&mut result);
                self.publish(&attempt.run, result);
                self.clear_of_suspicion(attempt);
                queue = self.0.queue.lock();
                queue.release();
            }
        }
        self.schedule(&mut queue);
    }

    /// Judges run on the model client's runtime, while their result keeps its slot.
    fn call_judges(&self, attempt: Attempt, result: CaseResult) {
        let judging = Judging {
            caller: Caller::new(Scope::new(attempt.recording.clone(), Role::Scorer))
                .within(self.0.time_limit),
            default_model: attempt.run.judge_model.clone(),
        };
        let engine = self.clone();
        self.spawn(async move {
            let scores = panel::convene(attempt.scorers(), &Sample::of(&result), &judging).await;
            engine.proceed(&attempt, attempt.judged(scores));
        });
    }

    fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        let mut queue = self.0.queue.lock();
        while queue.judging.try_join_next().is_some() {}
        if !queue.closed {
            queue.judging.spawn_on(work, llm::runtime().handle());
        }
    }

    fn publish(&self, run: &RunPlan, result: CaseResult) {
        let runner = &self.0.runner;
        // `-x` would otherwise count a case that is known to fail once more in each added repeat.
        let counts = result.repeat <= run.info.planned_repeats() && run.info.of_commit.is_none();
        if counts && result.status() <= Status::Failed {
            runner.count_failure();
        }
        let Some(referee) = &run.sequential else { return runner.emit(Event::Result(run.key, result)) };
        let endings = referee.lock().observe(run.key, &result);
        runner.emit(Event::Result(run.key, result));
        endings.into_iter().for_each(|ending| runner.emit(ending));
    }

    /// Starts what may start, and wakes whoever has something to do.
    fn schedule(&self, queue: &mut Queue) {
        let runner = &self.0.runner;
        // With nothing left to start, a spent budget matters only if it ends up refusing a call or being passed.
        if let Some(halt) =
            runner.client().halt().filter(|halt| halt.kind != HaltKind::BudgetSpent || queue.has_unstarted())
        {
            runner.stop(Stop::Halted(halt.message));
        }
        if runner.is_stopped() {
            queue.drop_unstarted();
        }
        queue.fill(self.slots(), |run| runner.emit(Event::RunStarted(Box::new(run.info.clone()))));
        for _ in 0..queue.staff() {
            self.0.work.notify_one();
        }
        if !queue.notices.is_empty() || queue.is_done() {
            self.0.notice.notify_one();
        }
    }
}
