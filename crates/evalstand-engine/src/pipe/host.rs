//! [`PipeHost`]: turns jobs into calls of another process, and its messages into replies.

use std::process::Command;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use evalstand_core::Failure;
use evalstand_core::event::{Event, Problem};
use evalstand_core::host_messages::{self as wire, FromHost, ToHost};
use evalstand_core::trace::Trace;
use evalstand_core::value::Value;
use evalstand_project::shown;
use foldhash::HashMap;
use parking_lot::Mutex;
use serde_json::json;

use super::process::Process;
use super::requests::Requests;
use super::scopes::Scopes;
use super::{node, scores};
use crate::host::{Host, Job, Jobs, Lane, Live, Output, Pulse, Reply, Step, Ticket};
use crate::runner::Runner;

/// The ticket of an import or a loader, which no job has. They run one at a time.
const LOADING: Ticket = (1 << 53) - 1;
/// How long teardowns and exit handlers may take at the end, and after an interrupt.
const EXIT_LIMITS: [Duration; 2] = [Duration::from_secs(5), Duration::from_millis(400)];

/// A job in flight, and the queue that takes its reply.
type Call = (Job, Arc<dyn Jobs>);

/// A worker of this host is no thread, but one call in flight.
pub(super) struct PipeHost {
    runner: Runner,
    process: Process,
    scopes: Scopes,
    requests: Requests,
    calls: Mutex<HashMap<Ticket, Call>>,
    loading: Mutex<Option<mpsc::Sender<wire::Reply>>>,
    /// Set while a ping is unanswered.
    pulse: Mutex<Option<Pulse>>,
}

/// What the host knows an eval by.
pub(super) struct Code {
    pub name: Arc<str>,
    /// Whether the host has the cases as its own objects, as it does unless they come from a file.
    pub has_cases: bool,
    /// The positions of the inputs whose JSON would read back as something else.
    pub converted: Vec<usize>,
}

/// A task's output or a fixture, which lives in `process` for as long as this does.
struct Held {
    process: Process,
    ticket: Ticket,
}

impl Drop for Held {
    fn drop(&mut self) {
        self.process.send(&ToHost::Release { ticket: self.ticket });
    }
}

impl PipeHost {
    pub fn start(runner: &Runner, command: Command) -> Result<Arc<Self>, String> {
        let (process, scopes, calls, loading, pulse): (Process, _, _, _, _) = Default::default();
        let (requests, runner) = (Requests::new(process.clone()), runner.clone());
        let host =
            Arc::new(Self { runner: runner.clone(), process, scopes, requests, calls, loading, pulse });
        let (hearer, program) = (host.clone(), command.get_program().display().to_string());
        host.process
            .start(command, move |message| hearer.hear(message), move |how| runner.emit(Event::HostDied(how)))
            .map_err(|error| format!("cannot start {program}: {error}; {}", node::REMEDY))?;
        Ok(host)
    }

    /// Makes a call that is no job, and waits for what it returns.
    pub fn wait_for(&self, call: impl FnOnce(Ticket) -> ToHost) -> Result<Value, Failure> {
        let (sender, replies) = mpsc::channel();
        *self.loading.lock() = Some(sender);
        self.process.send(&call(LOADING));
        let reply = replies.recv().map_err(|error| Failure::new(error.to_string()))?;
        reply.failure.map_or(Ok(reply.value), Err)
    }

    pub fn close(&self) {
        self.process.close(EXIT_LIMITS[usize::from(self.runner.is_interrupted())]);
        self.requests.abandon_all();
    }

    fn call_next(&self, jobs: &Arc<dyn Jobs>) {
        let Some(job) = jobs.take(Lane::Async) else { return };
        let call = ToHost::Call(Box::new(call_of(&job)));
        self.scopes.add(job.ticket.cast_signed(), &job.scope());
        self.calls.lock().insert(job.ticket, (job, jobs.clone()));
        self.process.send(&call);
    }

    fn hear(&self, message: FromHost) {
        match message {
            FromHost::Reply(reply) if reply.ticket == LOADING => {
                self.loading.lock().take().into_iter().zip([reply]).for_each(|(to, it)| drop(to.send(it)));
            }
            FromHost::Reply(reply) => {
                let call = self.calls.lock().remove(&reply.ticket);
                if let Some((job, jobs)) = call {
                    jobs.reply(&job, self.reply_of(job.step, reply));
                    self.call_next(&jobs);
                }
            }
            FromHost::Pong => self.pulse.lock().take().iter().for_each(Pulse::beat),
            FromHost::Problem { file, failure } => {
                self.runner.report(Problem { place: file.map_or("node".into(), |it| shown(&it)), failure });
            }
            FromHost::File { path, is_written } => self.runner.note_file(&path, is_written),
            FromHost::Deed { scope, deed } => self.scopes.record(&self.runner, scope, deed),
            FromHost::Ask { scope, id, question } => {
                self.requests.answer(self.scopes.get(scope), id, question)
            }
            FromHost::Follow { id, news } => self.requests.follow(id, news),
        }
    }

    fn reply_of(&self, step: Step, reply: wire::Reply) -> Reply {
        let wire::Reply { ticket, failure, value, converted, latency_ms, negations } = reply;
        let held = || Arc::new(Held { process: self.process.clone(), ticket }) as Live;
        match (failure, step) {
            (Some(failure), _) => Reply::Failed(failure),
            (None, Step::SetUp) => Reply::Fixture(held()),
            (None, Step::Task) => Reply::Output(Output {
                value,
                converted,
                live: converted.then(held),
                equal: None,
                is_unordered: false,
                latency: Duration::try_from_secs_f64(latency_ms / 1e3).unwrap_or_default(),
            }),
            (None, Step::Scorer(_)) => Reply::Scores(scores::read(value, negations)),
            (None, Step::Columns) => Reply::Columns(serde_json::from_value(value).unwrap_or_default()),
            (None, Step::TearDown) => Reply::Done,
        }
    }
}

impl Host for PipeHost {
    fn add_worker(&self, jobs: &Arc<dyn Jobs>, _: Lane) -> Result<(), String> {
        self.call_next(jobs);
        Ok(())
    }

    fn cancel(&self, ticket: Ticket) {
        let _call = self.calls.lock().remove(&ticket);
        self.process.send(&ToHost::Cancel { ticket });
    }

    fn pack_input(&self, eval: &Live, position: usize) -> Result<Option<String>, String> {
        match eval.downcast_ref::<Code>().is_some_and(|code| code.converted.contains(&position)) {
            true => Err("it is not plain JSON data; let the task build its objects".into()),
            false => Ok(None),
        }
    }

    fn probe(&self, pulse: &Pulse) {
        if self.pulse.lock().replace(pulse.clone()).is_none() {
            self.process.send(&ToHost::Ping);
        }
    }
}

fn call_of(job: &Job) -> wire::Call {
    let ticket_of = |live: Option<Live>| Some(live?.downcast_ref::<Held>()?.ticket);
    let (step, index) = match job.step {
        Step::SetUp => ("set_up", 0),
        Step::Task => ("task", job.task),
        Step::Scorer(scorer) => ("scorer", scorer),
        Step::Columns => ("columns", 0),
        Step::TearDown => ("tear_down", 0),
    };
    let mut call = wire::Call {
        ticket: job.ticket,
        step,
        index,
        id: job.case().id.clone(),
        position: job.unit().position,
        turn: job.turn().cloned(),
        fixture: ticket_of(job.scope().fixture()),
        held: ticket_of(job.live_output()),
        ..wire::Call::default()
    };
    if let Some(code) = job.eval.downcast_ref::<Code>() {
        call.eval = code.name.clone();
        call.case = (!code.has_cases).then(|| job.case().clone());
        call.texts = job.change.iter().filter(|_| code.has_cases).flat_map(|it| it.texts.clone()).collect();
    }
    if let Some(result) = matches!(job.step, Step::Scorer(_) | Step::Columns).then(|| job.result()).flatten()
    {
        call.trace = Trace::of(&result).to_json();
        if job.step == Step::Columns {
            call.result = json!({"scores": result.scores, "latency_ms": result.latency_ms});
        }
        call.output = if call.held.is_some() { Value::Null } else { result.output };
    }
    call
}
