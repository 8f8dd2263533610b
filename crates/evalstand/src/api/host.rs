//! [`ClosureHost`]: runs tasks and scorers that are Rust closures.

use std::any::{Any, TypeId};
use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::error::Error;
use std::future::poll_fn;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, LazyLock, Once};
use std::task::{Poll, Waker};
use std::thread;
use std::time::{Duration, Instant};

use evalstand_core::trace::Trace;
use evalstand_core::value::{self, Value};
use evalstand_core::{CaseResult, Failure};
use evalstand_engine::host::{Host, Job, Jobs, Lane, Live, Output, Reply, Step, Ticket};
use parking_lot::{Condvar, Mutex};
use serde::Serialize;

use super::bot::{Answer, Bot};
use super::scorer::{Closure, Scorer};
use super::{BoxError, BoxFuture, Case, CaseError};

/// How long the end of a run waits for cancelled jobs to be dropped.
const DROP_LIMIT: Duration = Duration::from_millis(400);

pub(super) type Column = Box<dyn Fn(&CaseResult) -> Value + Send + Sync>;

pub(super) type SetUp<I, E> = Box<dyn Fn(&Case<I, E>) -> Result<Live, BoxError> + Send + Sync>;

pub(super) enum Task<I, O> {
    Blocking(Box<dyn Fn(I) -> Result<O, BoxError> + Send + Sync>),
    Async(Box<dyn Fn(I) -> BoxFuture<Result<O, BoxError>> + Send + Sync>),
    Bot(Bot),
}

/// A case in the user's own types.
pub(super) enum Typed<I, E> {
    Kept(Arc<Case<I, E>>),
    /// Made from its JSON while it runs, so that a large file is never all in memory.
    Read(fn(&evalstand_core::Case) -> Result<Case<I, E>, CaseError>),
}

/// The typed parts of one eval.
pub(super) struct Code<I, O, E> {
    pub cases: Vec<Typed<I, E>>,
    pub fixture: Option<SetUp<I, E>>,
    pub tasks: Vec<Task<I, O>>,
    pub scorers: Vec<Scorer<I, O, E>>,
    pub columns: Vec<(String, Column)>,
}

/// [`Code`] with its types erased.
type Caller = Box<dyn Fn(&Job) -> Call + Send + Sync>;

enum Call {
    Done(Reply),
    Pending(BoxFuture<Reply>),
}

impl<I, O, E> Code<I, O, E>
where
    I: Clone + Send + Sync + 'static,
    O: Serialize + Send + Sync + 'static,
    E: Send + Sync + 'static,
{
    pub fn into_live(self) -> Live {
        Arc::new(Box::new(move |job: &Job| self.call(job).unwrap_or_else(lost)) as Caller)
    }

    fn call(&self, job: &Job) -> Option<Call> {
        let case = &match &self.cases[job.unit().position] {
            Typed::Kept(case) => case.clone(),
            Typed::Read(read) => Arc::new(read(job.case()).ok()?),
        };
        if let (Some(turn), Task::Bot(bot)) = (job.turn(), &self.tasks[job.task]) {
            let (turn, began) = (turn.clone(), Instant::now());
            return Some(match &bot.answer {
                Answer::Blocking(bot) => Call::Done(task_reply(bot(turn), began)),
                Answer::Async(bot) => {
                    let running = bot(turn);
                    Call::Pending(Box::pin(async move { task_reply(running.await, began) }))
                }
            });
        }
        Some(match job.step {
            Step::SetUp => Call::Done(match self.fixture.as_ref()?(case) {
                Ok(fixture) => Reply::Fixture(fixture),
                Err(error) => Reply::Failed(failure_of(&*error)),
            }),
            Step::TearDown => {
                drop(job.take_fixture());
                Call::Done(Reply::Done)
            }
            Step::Task => {
                let input = match &self.cases[job.unit().position] {
                    Typed::Kept(_) if job.change.is_some() => from_json(&job.case().input),
                    _ => Some(case.input.clone()),
                };
                let Some(input) = input else {
                    return Some(Call::Done(Reply::Failed(Failure::new(CANNOT_VARY))));
                };
                let began = Instant::now();
                match &self.tasks[job.task] {
                    Task::Bot(_) => return None,
                    Task::Blocking(task) => Call::Done(task_reply(task(input), began)),
                    Task::Async(task) => {
                        let running = task(input);
                        Call::Pending(Box::pin(async move { task_reply(running.await, began) }))
                    }
                }
            }
            Step::Scorer(scorer) => score(self.scorers[scorer].closure.as_ref()?, job, case)?,
            Step::Columns => {
                let result = job.result()?;
                let cell = |column: &Column| {
                    guarded(|| column(&result)).unwrap_or_else(|failure| failure.message.into())
                };
                Call::Done(Reply::Columns(
                    self.columns.iter().map(|(title, column)| (title.clone(), cell(column))).collect(),
                ))
            }
        })
    }
}

fn score<I, O: Send + Sync + 'static, E>(
    closure: &Closure<I, O, E>,
    job: &Job,
    case: &Arc<Case<I, E>>,
) -> Option<Call> {
    // A conversation and its turns are kept only as JSON.
    let output = || match job.live_output() {
        Some(live) => live.downcast::<O>().ok(),
        None => from_json(&job.result()?.output).map(Arc::new),
    };
    Some(match closure {
        Closure::Blocking(score) => Call::Done(Reply::Scores(score(&*output()?, case))),
        Closure::Traced(score) => {
            Call::Done(Reply::Scores(score(&*output()?, case, Trace::of(&job.result()?))))
        }
        Closure::Async(score) => {
            let scoring = score(output()?, case.clone());
            Call::Pending(Box::pin(async { Reply::Scores(scoring.await) }))
        }
        Closure::OfTurn(inner) => score(inner, job, case)?,
    })
}

const CANNOT_VARY: &str =
    "not measured: to be varied, an input must be text or JSON, or come from a dataset file";

/// An input type need not be readable from JSON, so only the usual ones can be made.
fn from_json<I: 'static>(input: &Value) -> Option<I> {
    let made: Box<dyn Any> = match input {
        _ if TypeId::of::<I>() == TypeId::of::<Value>() => Box::new(input.clone()),
        Value::String(text) if TypeId::of::<I>() == TypeId::of::<&str>() => Box::new(&*text.clone().leak()),
        Value::String(text) => Box::new(text.clone()),
        Value::Array(messages) => Box::new(messages.clone()),
        _ => return None,
    };
    made.downcast().ok().map(|input| *input)
}

fn lost() -> Call {
    Call::Done(Reply::Failed(Failure::new("the job does not belong to a Rust eval")))
}

fn task_reply<O: Serialize + Send + Sync + 'static>(returned: Result<O, BoxError>, began: Instant) -> Reply {
    let latency = began.elapsed();
    match returned {
        Ok(output) => {
            let no_json =
                |error| value::opaque(std::any::type_name::<O>(), &format!("<no JSON form: {error}>"));
            let value = serde_json::to_value(&output).unwrap_or_else(no_json);
            Reply::Output(Output {
                value,
                live: Some(Arc::new(output)),
                equal: None,
                is_unordered: false,
                converted: false,
                latency,
            })
        }
        Err(error) => Reply::Failed(failure_of(&*error)),
    }
}

/// An error with its causes.
pub(super) fn failure_of(error: &(dyn Error + 'static)) -> Failure {
    let causes = std::iter::successors(error.source(), |cause| (*cause).source());
    Failure {
        message: error.to_string(),
        frames: causes.map(|cause| format!("caused by: {cause}")).collect(),
    }
}

thread_local! {
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
    static LAST_PANIC: RefCell<Option<Failure>> = const { RefCell::new(None) };
}

/// Runs a user's code. A panic in it becomes a failure with its place, and prints nothing.
pub(super) fn guarded<T>(work: impl FnOnce() -> T) -> Result<T, Failure> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_GUARDED.get() {
                return usual(info);
            }
            let message = format!("panicked: {}", info.payload_as_str().unwrap_or("no message"));
            LAST_PANIC.set(Some(Failure {
                message,
                frames: info.location().iter().map(ToString::to_string).collect(),
            }));
        }));
    });
    let was_guarded = IS_GUARDED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    IS_GUARDED.set(was_guarded);
    outcome.map_err(|_| LAST_PANIC.take().unwrap_or_else(|| Failure::new("panicked")))
}

/// Every Rust and YAML eval has this one host, so that they can share an engine.
pub(super) fn shared() -> Arc<dyn Host> {
    static HOST: LazyLock<Arc<ClosureHost>> = LazyLock::new(Arc::default);
    HOST.clone()
}

#[derive(Clone, Default)]
struct ClosureHost {
    /// The async jobs that are waiting. A job whose entry is gone has been cancelled.
    waiting: Arc<Mutex<HashMap<Ticket, Waker>>>,
    /// The cancelled jobs that are not dropped yet.
    cancelled: Arc<Mutex<HashSet<Ticket>>>,
    dropped: Arc<Condvar>,
}

impl Host for ClosureHost {
    fn add_worker(&self, engine: &Arc<dyn Jobs>, lane: Lane) -> Result<(), String> {
        let (host, engine) = (self.clone(), engine.clone());
        if lane == Lane::Async {
            evalstand_engine::llm::runtime().spawn(async move {
                while let Some(job) = engine.take(lane) {
                    engine.reply(&job, host.answer(&job).await);
                    tokio::task::consume_budget().await;
                }
            });
            return Ok(());
        }
        let work = move || loop {
            while let Some(job) = engine.take(lane) {
                engine.reply(&job, pollster::block_on(host.answer(&job)));
            }
            if !engine.rest() {
                break;
            }
        };
        thread::Builder::new()
            .name("evalstand-task".into())
            .spawn(work)
            .map(drop)
            .map_err(|error| error.to_string())
    }

    fn cancel(&self, ticket: Ticket) {
        let mut waiting = self.waiting.lock();
        if let Some(waker) = waiting.remove(&ticket) {
            self.cancelled.lock().insert(ticket);
            waker.wake();
        }
    }

    /// The process may exit next, and a job that is never dropped would leave its command running.
    fn end(&self) {
        self.dropped.wait_while_for(&mut self.cancelled.lock(), |jobs| !jobs.is_empty(), DROP_LIMIT);
    }
}

impl ClosureHost {
    async fn answer(&self, job: &Job) -> Reply {
        let scope = job.scope();
        let call = || job.eval.downcast_ref::<Caller>().map_or_else(lost, |call| call(job));
        let mut pending = match guarded(|| scope.enter(call)) {
            Ok(Call::Pending(pending)) => pending,
            Ok(Call::Done(reply)) => return reply,
            Err(failure) => return Reply::Failed(failure),
        };
        let mut has_waited = false;
        let reply = poll_fn(|context| {
            let was_waiting = self.waiting.lock().insert(job.ticket, context.waker().clone()).is_some();
            if std::mem::replace(&mut has_waited, true) && !was_waiting {
                return Poll::Ready(Reply::Failed(Failure::new("cancelled")));
            }
            guarded(|| scope.enter(|| pending.as_mut().poll(context)))
                .unwrap_or_else(|failure| Reply::Failed(failure).into())
        })
        .await;
        drop(pending);
        self.waiting.lock().remove(&job.ticket);
        if self.cancelled.lock().remove(&job.ticket) {
            self.dropped.notify_all();
        }
        reply
    }
}
