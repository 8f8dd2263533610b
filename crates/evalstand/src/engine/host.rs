//! [`Host`]: the seam between the engine and the language that a user's code is written in.
//!
//! The engine never calls a user's code. A host's workers pull [`Job`]s and push [`Reply`]s, so
//! Python code runs only on Python's own threads.

use std::any::Any;
use std::sync::Arc;
use std::time::{Duration, Instant};

use evalstand_core::value::{Object, Value};
use evalstand_core::{CaseResult, Failure, Score};
use serde::{Deserialize, Serialize};

use super::attempt::Attempt;
use super::{Engine, Pulse, Scope};
use crate::plan::{RunPlan, Unit};

/// Runs users' tasks and scorers. The engine calls it only from the thread that is in [`Engine::serve`].
pub trait Host: Send + Sync {
    /// Called before the first worker is asked for.
    fn begin(&self) -> Result<(), String> {
        Ok(())
    }

    /// Starts one more worker. It answers each job from [`Engine::take`] with [`Engine::reply`];
    /// when there is none, an async worker ends and a blocking one calls [`Engine::rest`].
    fn add_worker(&self, engine: &Engine, lane: Lane) -> Result<(), String>;

    /// The job's reply is no longer wanted. A host that cannot stop the job may let it run.
    fn cancel(&self, ticket: Ticket);

    /// Whether the user asked to stop. Polled many times a second.
    fn interrupted(&self) -> bool {
        false
    }

    /// Calls [`Pulse::beat`] as soon as each kind of worker could run. Polled while there is a time limit.
    fn probe(&self, pulse: &Pulse) {
        pulse.beat();
    }

    /// How many jobs its cluster can run at once, if it has one. Polled, since a cluster can grow.
    fn capacity(&self) -> usize {
        0
    }

    /// Called once no more jobs will come.
    fn end(&self) {}
}

/// The kind of worker that a job needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Lane {
    /// A thread of its own.
    Blocking,
    /// An event loop, which must not be blocked.
    Async,
}

/// Names one job within the process. Later jobs have higher tickets.
pub type Ticket = u64;

/// One of a host's own objects, which the engine carries but cannot look into.
pub type Live = Arc<dyn Any + Send + Sync>;

/// What a job asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Step {
    /// Call the task.
    Task,
    /// Call the scorer at this position of the eval.
    Scorer(usize),
    /// Work out the custom columns.
    Columns,
}

/// One call into a user's code.
#[derive(Clone)]
pub struct Job {
    /// Names the job to [`Host::cancel`].
    pub ticket: Ticket,
    /// What to call.
    pub step: Step,
    pub(super) lane: Lane,
    pub(super) taken: Instant,
    /// How long the result's calls had been held back when it was taken.
    pub(super) waited_before: Duration,
    pub(super) attempt: Arc<Attempt>,
}

/// A worker's answer to a [`Job`].
pub enum Reply {
    /// The task returned.
    Output(Output),
    /// The scorer returned. A score with an empty name gets the scorer's.
    Scores(Vec<Score>),
    /// The custom columns, by title.
    Columns(Object),
    /// The call raised.
    Failed(Failure),
}

/// What a task returned.
pub struct Output {
    /// Its JSON snapshot.
    pub value: Value,
    /// Whether the snapshot would read back as another kind of object.
    pub converted: bool,
    /// The object itself, if later steps of the host need it.
    pub live: Option<Live>,
    /// Whether it equals the expected value in the host's language, if a rule asks.
    pub equal: Option<Result<bool, String>>,
    /// How long the task alone took.
    pub latency: Duration,
}

impl Job {
    /// When its time is up, if our own limits hold its calls back no longer than until `now`.
    pub(super) fn due(&self, timeout: Duration, now: Instant) -> Instant {
        self.taken + timeout + self.attempt.waited(now).saturating_sub(self.waited_before)
    }

    /// The run that the job belongs to.
    pub fn run(&self) -> &RunPlan {
        &self.attempt.run
    }

    /// The case and the repeat.
    pub fn unit(&self) -> Unit {
        self.attempt.unit
    }

    /// The case, as JSON.
    pub fn case(&self) -> &evalstand_core::Case {
        &self.attempt.case
    }

    /// The task's own object, in the steps after the task.
    pub fn live_output(&self) -> Option<Live> {
        self.attempt.progress.lock().live.clone()
    }

    /// The result as it stands.
    pub fn result(&self) -> Option<CaseResult> {
        self.attempt.progress.lock().result.clone()
    }

    /// Where the call's spans, model calls and prints go.
    pub fn scope(&self) -> Scope {
        Scope::new(self.attempt.clone(), self.step != Step::Task)
    }
}
