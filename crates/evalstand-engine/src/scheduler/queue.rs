//! [`Queue`]: which work starts next, and how many workers it needs.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use evalstand_core::event::RunKey;
use evalstand_core::origin::RunFingerprint;
use evalstand_core::sequential::Admission;
use evalstand_llm::KeptReplies;
use evalstand_project::replies_folder;
use tokio::task::JoinSet;

use super::attempt::Attempt;
use crate::host::{CaseUses, Job, Lane, Step, Ticket};
use crate::plan::RunPlan;
use crate::runner::Runner;
use crate::scope::{RunContext, Unsent};

static NEXT_TICKET: AtomicU64 = AtomicU64::new(0);

/// Something for the serving thread to do.
pub(super) enum Notice {
    AddWorker(Lane),
    Cancel(Ticket),
    /// An attempt whose first step is no call of the task.
    Begin(Attempt),
}

/// A job that a worker holds.
#[derive(Clone)]
pub(super) struct Taken {
    pub attempt: Attempt,
    pub step: Step,
    pub since: Instant,
    /// How long the result's calls had been held back by then.
    pub waited_before: Duration,
    /// What the earlier turns of its conversation have used of the time limit.
    pub spent: Duration,
}

impl Taken {
    /// When its time is up, if our own limits hold its calls back no longer than until `now`.
    fn due(&self, timeout: Duration, now: Instant) -> Instant {
        self.earliest_due(timeout) + self.attempt.recording.waited(now).saturating_sub(self.waited_before)
    }

    fn earliest_due(&self, timeout: Duration) -> Instant {
        self.since + timeout.saturating_sub(self.spent)
    }
}

#[derive(Default)]
struct LaneQueue {
    ready: VecDeque<(Attempt, Step)>,
    /// Workers that will call `take` without being asked again.
    coming: usize,
}

pub(super) struct Queue {
    pub unsent: Unsent,
    /// The runs with results still to start, each with the index of its next unit.
    waiting: VecDeque<(Arc<RunPlan>, Arc<RunContext>, usize)>,
    /// Results begun and not yet final. The concurrency limit counts these, not threads, so an
    /// abandoned thread holds no slot.
    active: usize,
    lanes: [LaneQueue; 2],
    /// Jobs that workers hold, oldest first.
    pub taken: BTreeMap<Ticket, Taken>,
    /// Blocking workers that rest, and how many of them have been told to get up.
    pub resting: usize,
    pub woken: usize,
    pub notices: Vec<Notice>,
    /// The results that are with their judges or their simulated user.
    pub judging: JoinSet<()>,
    pub closed: bool,
}

impl Queue {
    pub fn new(runs: Vec<Arc<RunPlan>>, runner: Runner) -> Self {
        let unsent = Unsent::default();
        let with_context = |run: Arc<RunPlan>| {
            let (runner, unsent, judge_model) = (runner.clone(), unsent.clone(), run.judge_model.clone());
            let settings = runner.settings();
            let folder = |it: &RunFingerprint| replies_folder(&settings.db, &it.invocation, run.key);
            let replies = run.info.fingerprint.as_ref().filter(|_| !settings.no_store);
            let replies = replies.map(|it| Arc::new(KeptReplies::new(folder(it))));
            let context = RunContext {
                runner,
                key: run.key,
                judge_model,
                replies,
                is_resumable: run.info.fingerprint.is_some(),
                unsent,
                has_noted_unseen: false.into(),
            };
            (run, Arc::new(context), 0)
        };
        Self {
            waiting: runs.into_iter().filter(|run| !run.units.is_empty()).map(with_context).collect(),
            unsent,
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
            let place = self.next_run();
            let Some((run, context, next)) = self.waiting.get_mut(place) else { break };
            match admit(run, run.units[*next].position, limit, self.active == 0) {
                Admission::Now => {}
                Admission::Later => break,
                Admission::Never => {
                    self.waiting.remove(place);
                    continue;
                }
            }
            if *next == 0 {
                announce(run);
            }
            let attempt = Attempt::new(run.clone(), run.units[*next], context.clone());
            *next += 1;
            if *next == run.units.len() {
                self.waiting.remove(place);
            }
            self.active += 1;
            if let Some(lane) = attempt.run.eval.fixture.filter(|_| !attempt.is_given) {
                self.push(lane, attempt, Step::SetUp);
            } else if attempt.is_given || attempt.run.conversation().is_some() {
                self.notices.push(Notice::Begin(attempt));
            } else {
                self.push(attempt.run.lane(), attempt, Step::Task);
            }
        }
    }

    /// The place of the run whose turn it is: the first or, in a race, the rival that is furthest behind.
    fn next_run(&self) -> usize {
        let Some((first, ..)) = self.waiting.front().filter(|(run, ..)| run.info.is_rival) else { return 0 };
        let Some(referee) = first.sequential.as_ref().map(|it| it.lock()) else { return 0 };
        let rivals = self.waiting.iter().take_while(|(run, ..)| run.races(first));
        let ranks = rivals.map(|(run, _, next)| referee.rank(run.units[*next].position));
        ranks.zip(0..).min().map_or(0, |(_, place)| place)
    }

    pub fn push(&mut self, lane: Lane, attempt: Attempt, step: Step) {
        self.lanes[lane as usize].ready.push_back((attempt, step));
    }

    pub fn take(&mut self, lane: Lane) -> Option<Job> {
        let queue = &mut self.lanes[lane as usize];
        queue.coming = queue.coming.saturating_sub(1);
        let (attempt, step) = queue.ready.pop_front().filter(|_| !self.closed)?;
        let ticket = NEXT_TICKET.fetch_add(1, Ordering::Relaxed);
        let (since, RunPlan { eval, info, task, .. }) = (Instant::now(), &*attempt.run);
        let uses = match info.most_repeats {
            _ if info.repeat > 1 || eval.tasks.len() > 1 => CaseUses::Many,
            _ if info.has_varied || info.varied.is_some() => CaseUses::Many,
            Some(_) => CaseUses::OnceSoFar,
            None => CaseUses::Once,
        };
        let recording = attempt.recording.clone();
        let waited_before = recording.waited(since);
        let job = Job {
            ticket,
            step,
            lane,
            uses,
            eval: eval.live.clone(),
            task: *task,
            change: attempt.change.clone(),
            turn: None,
            recording,
        };
        self.taken.insert(ticket, Taken { attempt, step, since, waited_before, spent: Duration::ZERO });
        Some(job)
    }

    /// The job whose time is up first, and when that is.
    pub fn next_due(&self, timeout: Duration, now: Instant) -> Option<(Instant, Ticket)> {
        let mut first: Option<(Instant, Ticket)> = None;
        for (&ticket, job) in &self.taken {
            // Waits only put a deadline off, so most jobs need no closer look.
            if first.is_some_and(|(due, _)| due <= job.earliest_due(timeout)) {
                continue;
            }
            first = first.into_iter().chain([(job.due(timeout, now), ticket)]).min();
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
            lane.ready.retain(|job| !is_unstarted(job));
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
        !self.waiting.is_empty() || ready.any(is_unstarted)
    }

    pub fn is_done(&self) -> bool {
        self.active == 0 && self.waiting.is_empty()
    }
}

/// A result has started once its fixture is set up, and a conversation once any of its turns is ready.
fn is_unstarted((attempt, step): &(Attempt, Step)) -> bool {
    let is_first = attempt.run.conversation().is_none() && attempt.run.eval.fixture.is_none();
    *step == Step::SetUp || *step == Step::Task && is_first
}

fn admit(run: &RunPlan, position: usize, slots: usize, is_idle: bool) -> Admission {
    let Some(mut referee) = run.sequential.as_ref().map(|it| it.lock()) else { return Admission::Now };
    match run.info.varied.as_ref().map(|varied| RunKey::of(&run.info.eval, varied.of.as_deref())) {
        // A varied run waits to hear whether its plain run has stayed in the race.
        Some(plain) if referee.has_ended(plain) => Admission::Never,
        Some(_) if !is_idle && !referee.is_over() => Admission::Later,
        Some(_) => Admission::Now,
        None => referee.admit(run.key, position, slots, is_idle),
    }
}

#[cfg(test)]
mod tests {
    use evalstand_core::Case;
    use evalstand_core::event::{Event, Sink};
    use evalstand_core::sequential::{Draws, Entrant, Referee};
    use evalstand_project::settings::Settings;

    use super::*;
    use crate::plan::{Declaration, EvalPlan};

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
        let draws = Draws::shuffled(&run.blank_tally(), 0);
        let referee = Referee::race(&[(run.key, Entrant::Candidate)], &draws, run.arrange(&draws));
        run.sequential = Some(Arc::new(referee.into()));
        let mut queue = Queue::new(vec![Arc::new(run)], Runner::new(settings, Arc::new(Nowhere)));
        for _ in 0..20 {
            queue.fill(1, |_| {});
            assert!(queue.take(Lane::Blocking).is_some());
            queue.release();
        }
        assert!(queue.is_done());
    }
}
