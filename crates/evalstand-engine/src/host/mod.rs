//! [`Host`]: the seam between the engine and the language that a user's code is written in.
//!
//! The engine never calls a user's code. A host's workers pull [`Job`]s and push [`Reply`]s, so
//! Python code runs only on Python's own threads.

mod pulse;

use std::sync::Arc;
use std::time::Duration;

use evalstand_core::conversation::Turn;
pub use evalstand_core::host_messages::Ticket;
use evalstand_core::value::{Object, Value};
use evalstand_core::{CaseResult, Failure, Role, Score, Unit};
use serde::{Deserialize, Serialize};

pub use self::pulse::Pulse;
pub use crate::scope::Live;
use crate::scope::{Recording, Scope};

/// The key under which a [`Packed`] input travels in a case's metadata, and an output in a result's columns.
pub const PACKED: &str = "$packed";

/// An object that JSON cannot hold, as text that the same host can read in another process.
pub struct Packed(pub String);

/// Where a host's workers get their jobs, and leave their replies.
pub trait Jobs: Send + Sync {
    /// The next job in `lane`, if one is ready. Its time limit starts now.
    fn take(&self, lane: Lane) -> Option<Job>;

    /// Answers a job. The worker must call [`Jobs::take`] afterwards.
    fn reply(&self, job: &Job, reply: Reply);

    /// Blocks a worker that found no job. True when it should call [`Jobs::take`] again.
    fn rest(&self) -> bool;

    /// The job is waiting for a remote machine, which its time limit does not count.
    fn stop_clock(&self, job: &Job);

    /// The job's time limit starts afresh.
    fn start_clock(&self, job: &Job);

    /// Takes back a task that has only been waiting, if no more may start. Its reply is then ignored.
    fn withdraw(&self, job: &Job) -> bool;
}

/// Runs users' tasks and scorers. The engine calls it only from the thread that serves it.
pub trait Host: Send + Sync {
    /// Called before the first worker is asked for.
    fn begin(&self) -> Result<(), String> {
        Ok(())
    }

    /// Starts one more worker. It answers each job from [`Jobs::take`] with [`Jobs::reply`];
    /// when there is none, an async worker ends and a blocking one calls [`Jobs::rest`].
    fn add_worker(&self, jobs: &Arc<dyn Jobs>, lane: Lane) -> Result<(), String>;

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

    /// The input of the case at `position` as [`Packed`] text, unless its JSON holds all of it.
    fn pack_input(&self, _eval: &Live, _position: usize) -> Result<Option<String>, String> {
        Ok(None)
    }

    /// The output of `result`, which another process made and may have `packed`, as the host's own object.
    fn unpack_output(
        &self,
        _eval: &Live,
        _result: &CaseResult,
        _packed: Option<&str>,
    ) -> Result<Option<Output>, String> {
        Ok(None)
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

/// What a job asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Step {
    /// Make the result's fixture.
    SetUp,
    /// Call the task.
    Task,
    /// Call the scorer at this position of the eval.
    Scorer(usize),
    /// Work out the custom columns.
    Columns,
    /// Tear the fixture down.
    TearDown,
}

/// One call into a user's code.
#[derive(Clone)]
pub struct Job {
    /// Names the job to [`Host::cancel`].
    pub ticket: Ticket,
    /// What to call.
    pub step: Step,
    /// The host's own record of the eval.
    pub eval: Live,
    /// Which of the eval's tasks the run is of.
    pub task: usize,
    /// How often the command may call a task with this case.
    pub uses: CaseUses,
    /// What a varied run changed in the input. A host that keeps its own cases must change them alike.
    pub change: Option<Arc<evalstand_core::vary::Change>>,
    /// In a conversation, what the bot is given and the scope inside that turn.
    pub(crate) turn: Option<Arc<(Turn, Scope)>>,
    pub(crate) lane: Lane,
    pub(crate) recording: Arc<Recording>,
}

/// How often a command calls a task with one case, which tells a host whether to copy its input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CaseUses {
    /// This once.
    Once,
    /// This once, unless repeats are added.
    OnceSoFar,
    /// Under repeats or variants.
    Many,
}

/// A worker's answer to a [`Job`].
pub enum Reply {
    /// The task returned.
    Output(Output),
    /// The scorer returned. A score with an empty name gets the scorer's.
    Scores(Vec<Score>),
    /// The custom columns, by title.
    Columns(Object),
    /// The fixture has been set up.
    Fixture(Live),
    /// The fixture has been torn down.
    Done,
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
    /// Whether it is a set, which the snapshot lists in an order of its own.
    pub is_unordered: bool,
    /// How long the task alone took.
    pub latency: Duration,
}

impl Job {
    /// The case and the repeat.
    pub fn unit(&self) -> Unit {
        self.recording.unit
    }

    /// The case, as JSON.
    pub fn case(&self) -> &evalstand_core::Case {
        &self.recording.case
    }

    /// What the task is given in place of the case's input, if it is the bot of a conversation.
    pub fn turn(&self) -> Option<&Turn> {
        self.turn.as_ref().map(|turn| &turn.0)
    }

    /// Takes the fixture away from its result, to tear it down.
    pub fn take_fixture(&self) -> Option<Live> {
        self.recording.progress.lock().fixture.take()
    }

    /// What the task did, as plain data. See [`evalstand_core::trace::Trace::to_json`].
    pub fn trace(&self) -> Option<Value> {
        self.result().map(|result| evalstand_core::trace::Trace::of(&result).to_json())
    }

    /// The task's own object, in the steps after the task. A conversation and its turns have none.
    pub fn live_output(&self) -> Option<Live> {
        let progress = self.recording.progress.lock();
        progress.live.clone().filter(|_| progress.unscored_turns.is_empty())
    }

    /// The result as it stands. A scorer of single turns finds only that turn in it.
    pub fn result(&self) -> Option<CaseResult> {
        let progress = self.recording.progress.lock();
        progress.unscored_turns.front().map(|turn| &turn.1).or(progress.result.as_ref()).cloned()
    }

    /// Where the call's spans, model calls and prints go.
    pub fn scope(&self) -> Scope {
        let role = if self.step == Step::Task { Role::Task } else { Role::Scorer };
        self.turn.as_ref().map_or_else(|| Scope::new(self.recording.clone(), role), |turn| turn.1.clone())
    }

    /// The call will be made again. What a lost task spent still counts, but no scorer sees its spans.
    pub fn start_over(&self) {
        let progress = &mut *self.recording.progress.lock();
        progress.turned_away.clear();
        progress.sightings.clear();
        progress.reported.clear();
        if let Some(result) =
            progress.result.as_mut().filter(|_| self.step == Step::Task && self.turn.is_none())
        {
            result.traces.iter_mut().for_each(|trace| trace.earlier = true);
        }
    }
}
