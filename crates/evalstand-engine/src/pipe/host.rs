//! [`PipeHost`]: turns jobs into calls of another process, and its messages into replies.

use std::process::Command;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use evalstand_core::event::Problem;
use evalstand_core::host_messages::{
    self as wire, EvalDeclaration, FromHost, Handle, ModelRequest, Outcome, ToHost,
};
use evalstand_core::{Case, Failure, Score};
use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::task::JoinSet;

use super::process::Process;
use crate::host::{Host, Job, Jobs, Lane, Live, Output, Reply, Step, Ticket};
use crate::llm::{self, Caller, Request};

/// The ticket of a loader, which no job has. Loaders run one at a time.
const LOADING: Ticket = (1 << 53) - 1;
const WRONG_OUTCOME: &str = "the eval's process answered with the outcome of another kind of call";

/// A worker of this host is no thread, but one call in flight.
pub(super) struct PipeHost(Arc<Shared>);

struct Shared(Mutex<State>);

struct State {
    command: Command,
    /// `None` after a death, until the next call needs one.
    process: Option<Process>,
    calls: HashMap<Ticket, Call>,
    /// Takes the messages that belong to no job, while someone waits for them.
    listener: Option<mpsc::Sender<Result<FromHost, String>>>,
}

impl State {
    fn tell(&self, heard: Result<FromHost, String>) {
        if let Some(listener) = &self.listener {
            let _ = listener.send(heard);
        }
    }
}

struct Call {
    job: Job,
    jobs: Arc<dyn Jobs>,
    start_ms: f64,
    /// Dropping these ends them.
    model_calls: JoinSet<()>,
}

/// A task's output or a fixture, which lives in `process` for as long as this does.
struct Held {
    process: Process,
    handle: Handle,
}

impl Drop for Held {
    fn drop(&mut self) {
        self.process.send(ToHost::Release { handle: self.handle });
    }
}

impl PipeHost {
    pub fn new(command: Command) -> Self {
        let state = State { command, process: None, calls: HashMap::default(), listener: None };
        Self(Arc::new(Shared(Mutex::new(state))))
    }

    /// Starts the process, and waits until it has loaded its files.
    pub fn declarations(&self) -> Vec<Result<EvalDeclaration, Problem>> {
        let mut found = Vec::new();
        for message in self.listen(None) {
            match message {
                Ok(FromHost::Declare(eval)) => found.push(Ok(*eval)),
                Ok(FromHost::Problem(problem)) => found.push(Err(problem)),
                Ok(FromHost::Ready) => break,
                Ok(_) => {}
                Err(ending) => {
                    let program = self.0.0.lock().command.get_program().display().to_string();
                    return vec![Err(Problem::new(program, ending))];
                }
            }
        }
        found
    }

    /// Calls the loader of `eval`, and waits for it.
    pub fn cases(&self, eval: &str) -> Result<Vec<Case>, Failure> {
        let call = ToHost::Call { ticket: LOADING, eval: eval.into(), step: wire::Step::Cases.into() };
        for message in self.listen(Some(call)) {
            match message.map_err(Failure::new)? {
                FromHost::Reply { outcome: Outcome::Cases(cases), .. } => return Ok(cases),
                FromHost::Reply { outcome: Outcome::Failed(failure), .. } => return Err(failure),
                FromHost::Reply { .. } => break,
                _ => {}
            }
        }
        Err(Failure::new(WRONG_OUTCOME))
    }

    fn listen(&self, call: Option<ToHost>) -> mpsc::Receiver<Result<FromHost, String>> {
        let ((listener, heard), state) = (mpsc::channel(), &mut *self.0.0.lock());
        match self.0.process(state) {
            Ok(process) => call.into_iter().for_each(|call| process.send(call)),
            Err(problem) => drop(listener.send(Err(problem))),
        }
        state.listener = Some(listener);
        heard
    }
}

impl Host for PipeHost {
    fn add_worker(&self, jobs: &Arc<dyn Jobs>, _: Lane) -> Result<(), String> {
        self.0.call_next(jobs);
        Ok(())
    }

    fn cancel(&self, ticket: Ticket) {
        let state = &mut *self.0.0.lock();
        if let (Some(_), Some(process)) = (state.calls.remove(&ticket), &state.process) {
            process.send(ToHost::Cancel { ticket });
        }
    }
}

impl Drop for PipeHost {
    fn drop(&mut self) {
        self.0.0.lock().process.iter().for_each(Process::kill);
    }
}

impl Shared {
    /// The running process, or a new one. Calls may be sent before it is ready.
    fn process(self: &Arc<Self>, state: &mut State) -> Result<Process, String> {
        if let Some(process) = &state.process {
            return Ok(process.clone());
        }
        let host = self.clone();
        let process = Process::start(&mut state.command, move |process, heard| match heard {
            Ok(message) => host.hear(process, message),
            Err(ending) => host.lose(format!("the eval's process {ending}")),
        });
        let process = process.map_err(|error| format!("the eval's process cannot be started: {error}"))?;
        Ok(state.process.insert(process).clone())
    }

    fn call_next(self: &Arc<Self>, jobs: &Arc<dyn Jobs>) {
        while let Some(job) = jobs.take(Lane::Async) {
            match self.call(&job, jobs) {
                Ok(()) => return,
                Err(problem) => jobs.reply(&job, Reply::Failed(Failure::new(problem))),
            }
        }
    }

    fn call(self: &Arc<Self>, job: &Job, jobs: &Arc<dyn Jobs>) -> Result<(), String> {
        let (live, case, start_ms) = (job.live_output(), job.case().clone(), job.scope().now_ms());
        let held = live.as_ref().and_then(|live| live.downcast_ref::<Held>());
        let stored = || wire::Output::Value(job.result().map(|result| result.output).unwrap_or_default());
        let live_fixture = job.scope().fixture();
        let held_fixture = live_fixture.as_ref().and_then(|live| live.downcast_ref::<Held>());
        let fixture = held_fixture.map(|held| held.handle);
        let step = match job.step {
            Step::SetUp => wire::Step::SetUp { case },
            Step::TearDown => wire::Step::TearDown { fixture: fixture.ok_or("there is no fixture")? },
            Step::Task => wire::Step::Task { task: job.task, case, turn: job.turn().cloned(), fixture },
            Step::Scorer(scorer) => {
                let output = held.map_or_else(stored, |held| wire::Output::Handle(held.handle));
                wire::Step::Scorer { scorer, case, output, trace: job.trace().unwrap_or_default(), fixture }
            }
            Step::Columns => return Err("an eval in another process has no custom columns".into()),
        };
        let state = &mut *self.0.lock();
        let process = self.process(state)?;
        if held_fixture.is_some_and(|held| !held.process.is(&process)) {
            return Err("the eval's process died, and the fixture with it".into());
        }
        if held.is_some_and(|held| !held.process.is(&process)) {
            return Err("the eval's process died, and the task's output with it".into());
        }
        let eval = job.eval.downcast_ref::<String>().cloned().unwrap_or_default();
        process.send(ToHost::Call { ticket: job.ticket, eval, step: step.into() });
        let call = Call { job: job.clone(), jobs: jobs.clone(), start_ms, model_calls: JoinSet::new() };
        state.calls.insert(job.ticket, call);
        Ok(())
    }

    fn hear(self: &Arc<Self>, process: &Process, message: FromHost) {
        let mut state = self.0.lock();
        match message {
            FromHost::Reply { ticket, outcome } if ticket != LOADING => {
                let call = state.calls.remove(&ticket);
                drop(state);
                // Made even for a cancelled call, so that its output is released.
                let reply = reply_of(outcome, process);
                if let Some(call) = call {
                    self.end(call, reply);
                }
            }
            FromHost::Span { ticket, mut span } => {
                if let Some(call) = state.calls.get(&ticket) {
                    span.start_ms = call.start_ms + span.start_ms.max(0.0);
                    call.job.scope().add(*span);
                }
            }
            FromHost::ModelCall { ticket, id, request } => {
                let Some(call) = state.calls.get_mut(&ticket) else {
                    let message = "a model can be asked only while a task or a scorer runs".into();
                    return process.send(ToHost::ModelError { id, message });
                };
                let (job, process) = (call.job.clone(), process.clone());
                let asking = async move {
                    process.send(match ask_model(&job, request).await {
                        Ok(reply) => ToHost::ModelReply { id, reply: serde_json::json!(reply) },
                        Err(message) => ToHost::ModelError { id, message },
                    });
                };
                call.model_calls.spawn_on(asking, llm::runtime().handle());
            }
            other => state.tell(Ok(other)),
        }
    }

    /// The process has ended, which fails every call in flight.
    fn lose(self: &Arc<Self>, ending: String) {
        let mut state = self.0.lock();
        state.process = None;
        state.tell(Err(ending.clone()));
        let calls = std::mem::take(&mut state.calls);
        drop(state);
        calls.into_values().for_each(|call| self.end(call, Reply::Failed(Failure::new(&ending))));
    }

    fn end(self: &Arc<Self>, Call { job, jobs, model_calls, .. }: Call, reply: Reply) {
        drop(model_calls);
        let fits = matches!(
            (job.step, &reply),
            (Step::Task, Reply::Output(_))
                | (Step::Scorer(_), Reply::Scores(_))
                | (Step::SetUp, Reply::Fixture(_))
                | (Step::TearDown, Reply::Done)
                | (_, Reply::Failed(_))
        );
        jobs.reply(&job, if fits { reply } else { Reply::Failed(Failure::new(WRONG_OUTCOME)) });
        self.call_next(&jobs);
    }
}

fn reply_of(outcome: Outcome, process: &Process) -> Reply {
    match outcome {
        Outcome::Output { value, converted, handle, latency_ms } => {
            let live = handle.map(|handle| Arc::new(Held { process: process.clone(), handle }) as Live);
            match Duration::try_from_secs_f64(latency_ms / 1e3) {
                Ok(latency) => Reply::Output(Output {
                    value,
                    converted,
                    live,
                    equal: None,
                    is_unordered: false,
                    latency,
                }),
                Err(_) => Reply::Failed(Failure::new(format!(
                    "the eval's process gave a latency of {latency_ms} ms"
                ))),
            }
        }
        Outcome::Scores(scores) => Reply::Scores(
            scores.into_iter().map(|it| Score { judge: None, chosen_name: None, ..it }).collect(),
        ),
        Outcome::Fixture(handle) => Reply::Fixture(Arc::new(Held { process: process.clone(), handle })),
        Outcome::Done => Reply::Done,
        Outcome::Failed(failure) => Reply::Failed(failure),
        Outcome::Cases(_) => Reply::Failed(Failure::new(WRONG_OUTCOME)),
    }
}

async fn ask_model(job: &Job, asked: ModelRequest) -> Result<llm::Reply, String> {
    let request = Request::new(asked.model).with_keywords(asked.params).map_err(|error| error.to_string())?;
    let scope = asked.parent_id.map_or_else(|| job.scope(), |parent| job.scope().under(&parent));
    let request = Request { messages: asked.messages, ..request };
    Caller::new(scope).call(&request).await.map_err(|error| error.to_string())
}
