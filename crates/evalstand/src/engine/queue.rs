//! [`Queue`]: which work starts next, and how many workers it needs.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use tokio::task::JoinSet;

use super::attempt::Attempt;
use super::host::{Job, Lane, Step, Ticket};
use super::unfinished::Unsent;
use crate::plan::RunPlan;
use crate::runner::Runner;

/// Under `--stop-early`, how many times the concurrency a run may get ahead of its oldest open case.
const LOOKAHEAD: usize = 4;

static NEXT_TICKET: AtomicU64 = AtomicU64::new(0);

/// Something for the serving thread to do.
pub(super) enum Notice {
    AddWorker(Lane),
    Cancel(Ticket),
    ScoreGiven(Arc<Attempt>),
}

#[derive(Default)]
struct LaneQueue {
    ready: VecDeque<(Arc<Attempt>, Step)>,
    /// Workers that will call `take` without being asked again.
    coming: usize,
}

pub(super) struct Queue {
    runner: Runner,
    pub unsent: Unsent,
    /// The runs with results still to start, each with the index of its next unit.
    waiting: VecDeque<(Arc<RunPlan>, usize)>,
    /// Results begun and not yet final. The concurrency limit counts these, not threads, so an
    /// abandoned thread holds no slot.
    active: usize,
    lanes: [LaneQueue; 2],
    /// Jobs that workers hold, oldest first.
    pub taken: BTreeMap<Ticket, Job>,
    /// Blocking workers that rest, and how many of them have been told to get up.
    pub resting: usize,
    pub woken: usize,
    pub notices: Vec<Notice>,
    /// The results that are with their judges.
    pub judging: JoinSet<()>,
    pub closed: bool,
}

impl Queue {
    pub fn new(runs: Vec<Arc<RunPlan>>, runner: Runner) -> Self {
        let waiting = runs.into_iter().filter(|run| !run.units.is_empty()).map(|run| (run, 0)).collect();
        Self {
            waiting,
            unsent: Unsent::default(),
            runner,
            active: 0,
            lanes: Default::default(),
            taken: BTreeMap::new(),
            resting: 0,
            woken: 0,
            notices: Vec::new(),
            judging: JoinSet::new(),
            closed: false,
        }
    }

    /// Begins results until `limit` are active, and tells `announce` of each run that begins.
    pub fn fill(&mut self, limit: usize, announce: impl Fn(&RunPlan)) {
        while self.active < limit {
            let Some((run, next)) = self.waiting.front_mut() else { break };
            if let Some(sequential) = &run.sequential {
                if sequential.has_stopped() {
                    self.waiting.pop_front();
                    continue;
                }
                let horizon = sequential.settled() + LOOKAHEAD * limit.max(run.info.repeat as usize);
                // With nothing in the making, the result that the test waits for will never come.
                if *next >= horizon && self.active > 0 {
                    break;
                }
            }
            if *next == 0 {
                announce(run);
            }
            let attempt = Arc::new(Attempt::new(
                run.clone(),
                run.units[*next],
                self.runner.clone(),
                self.unsent.clone(),
            ));
            *next += 1;
            if *next == run.units.len() {
                self.waiting.pop_front();
            }
            self.active += 1;
            if attempt.is_given {
                self.notices.push(Notice::ScoreGiven(attempt));
            } else {
                self.push(attempt.run.lane(), attempt, Step::Task);
            }
        }
    }

    pub fn push(&mut self, lane: Lane, attempt: Arc<Attempt>, step: Step) {
        self.lanes[lane as usize].ready.push_back((attempt, step));
    }

    pub fn take(&mut self, lane: Lane) -> Option<Job> {
        let queue = &mut self.lanes[lane as usize];
        queue.coming = queue.coming.saturating_sub(1);
        let (attempt, step) = queue.ready.pop_front().filter(|_| !self.closed)?;
        let ticket = NEXT_TICKET.fetch_add(1, Ordering::Relaxed);
        let taken = Instant::now();
        let job = Job { ticket, step, lane, taken, waited_before: attempt.waited(taken), attempt };
        self.taken.insert(ticket, job.clone());
        Some(job)
    }

    /// The job whose time is up first, and when that is.
    pub fn next_due(&self, timeout: Duration, now: Instant) -> Option<(Instant, Ticket)> {
        let mut first: Option<(Instant, Ticket)> = None;
        for job in self.taken.values() {
            // Waits only put a deadline off, so most jobs need no closer look.
            if first.is_some_and(|(due, _)| due <= job.taken + timeout) {
                continue;
            }
            first = first.into_iter().chain([(job.due(timeout, now), job.ticket)]).min();
        }
        first
    }

    /// A worker has replied, and will ask for another job.
    pub fn expect_worker(&mut self, lane: Lane) {
        self.lanes[lane as usize].coming += 1;
    }

    /// One result is final.
    pub fn release(&mut self) {
        self.active -= 1;
    }

    /// Forgets every result whose task has not been called.
    pub fn drop_unstarted(&mut self) {
        self.waiting.clear();
        for lane in &mut self.lanes {
            let before = lane.ready.len();
            lane.ready.retain(|(_, step)| *step != Step::Task);
            self.active -= before - lane.ready.len();
        }
    }

    /// Finds a worker for every ready job. Returns how many resting workers to wake.
    pub fn staff(&mut self) -> usize {
        let mut to_wake = 0;
        for lane in [Lane::Blocking, Lane::Async] {
            let queue = &mut self.lanes[lane as usize];
            while queue.coming < queue.ready.len() {
                queue.coming += 1;
                if lane == Lane::Blocking && self.woken < self.resting {
                    self.woken += 1;
                    to_wake += 1;
                } else {
                    self.notices.push(Notice::AddWorker(lane));
                }
            }
        }
        to_wake
    }

    pub fn has_unstarted(&self) -> bool {
        let mut ready = self.lanes.iter().flat_map(|lane| &lane.ready);
        !self.waiting.is_empty() || ready.any(|(_, step)| *step == Step::Task)
    }

    pub fn is_done(&self) -> bool {
        self.active == 0 && self.waiting.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use evalstand_core::Case;
    use evalstand_core::event::Event;

    use super::*;
    use crate::plan::{Declaration, EvalPlan, Sequential};
    use crate::runner::Sink;
    use crate::settings::Settings;

    struct Nowhere;

    impl Sink for Nowhere {
        fn send(&self, _: Event) -> bool {
            true
        }
    }

    #[test]
    fn a_result_that_the_early_stop_never_sees_does_not_hold_the_rest_back() {
        let settings = Settings::load(&[]).unwrap();
        let cases = (0..20).map(|n| Arc::new(Case { id: Case::numbered_id(n), ..Case::default() }));
        let eval = EvalPlan::without_task(Declaration::default(), Vec::new(), cases.collect());
        let mut run = RunPlan::all(eval, &settings).remove(0);
        run.sequential = Some(Arc::new(Sequential::new(&run, &Default::default())));
        let mut queue = Queue::new(vec![Arc::new(run)], Runner::new(settings, Arc::new(Nowhere)));
        for _ in 0..20 {
            queue.fill(1, |_| {});
            assert!(queue.take(Lane::Blocking).is_some());
            queue.release();
        }
        assert!(queue.is_done());
    }
}
