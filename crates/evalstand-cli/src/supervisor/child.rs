//! [`Child`]: the command's end of the process that runs the evals.

use std::io::{self, BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{self, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::{Duration, Instant};

use evalstand_core::event::{Event, Repeating, Sink, Stop};
use evalstand_core::value;
use evalstand_engine::process_tree::ProcessTree;
use evalstand_engine::recovery::Ending;
use evalstand_project::language::Interpreter;
use evalstand_project::settings::Settings;

use super::protocol::{GREETING, RELEASE, Request};
use crate::interrupt;
use crate::output::{Result, say};

const POLL: Duration = Duration::from_millis(250);
/// How long an interrupted child gets to send what it has.
const STOP_LIMIT: Duration = Duration::from_secs(2);
/// How long a finished child gets for the user's exit handlers, which may be flushing telemetry.
const EXIT_LIMIT: Duration = Duration::from_secs(5);

pub(super) struct Child {
    process: process::Child,
    /// What the user's code starts ends with the child. A debugger needs the terminal, and so has none.
    process_tree: Option<ProcessTree>,
    pub interpreter: &'static Interpreter,
    pub program: PathBuf,
    is_done: bool,
}

enum Update {
    /// The child has read its request, so its standard input is free for a debugger.
    Greeted,
    /// The answer to what the child asked.
    Repeats(Vec<Repeating>),
    Finished,
    /// The stream ended before its last event.
    Cut,
    /// It cannot go on, and waits to be killed.
    Stuck(Ending),
    /// The history failed, so further results would be paid for and lost.
    Unwanted,
    Interrupt,
}

impl Child {
    /// Starts `interpreter`, which then waits for its request. `running` is its program, if that is known.
    pub fn spawn(
        interpreter: &'static Interpreter,
        running: Option<PathBuf>,
        settings: &Settings,
    ) -> Result<Self> {
        let program =
            interpreter.variable.and_then(|name| settings.variable(name)).map(PathBuf::from).or(running);
        let program = program.unwrap_or_else(|| (interpreter.find)(&settings.root));
        let mut command = Command::new(&program);
        command
            .args(interpreter.arguments)
            .envs(settings.dotenv.iter().cloned())
            .stderr(crate::stderr_capture::for_child(&settings.dotenv))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        if !settings.pdb {
            ProcessTree::prepare(&mut command);
        }
        let process = command.spawn().map_err(|error| {
            format!("cannot start {}: {error}; {}", program.display(), interpreter.remedy)
        })?;
        Ok(Self {
            process_tree: (!settings.pdb).then(|| ProcessTree::of(process.id())),
            process,
            interpreter,
            program,
            is_done: false,
        })
    }

    /// Passes the child's events to `sink` until it has finished or been stopped, or says how else it ended.
    pub fn supervise(&mut self, request: &Request, sink: Arc<dyn Sink>) -> Option<Ending> {
        let (mut control, events) = (self.process.stdin.take()?, self.process.stdout.take()?);
        let (reporter, updates) = mpsc::channel();
        let (on_signal, is_debugging) = (reporter.clone(), request.settings.pdb);
        let _signals = interrupt::handle(move || drop(on_signal.send(Update::Interrupt)));
        let steps = Arc::new(AtomicU64::new(0));
        let relay = Relay { sink: sink.clone(), reporter, steps: steps.clone() };
        thread::spawn(move || relay.run(events));
        tell(&mut control, request);

        let (mut control, mut kill_at, mut greeted, mut last_seen) = (Some(control), None, false, None);
        let mut stuck = None;
        loop {
            match updates.recv_timeout(POLL) {
                Ok(Update::Greeted) => {
                    greeted = true;
                    control.take_if(|_| is_debugging).into_iter().for_each(forward_input);
                }
                Ok(Update::Finished) => {
                    // Held until the child is gone, or it would take the end of its input for an interrupt.
                    (self.process.stdin, self.is_done) = (control, true);
                    return None;
                }
                Ok(Update::Repeats(repeats)) => control.iter_mut().for_each(|it| tell(it, &repeats)),
                Ok(Update::Cut) => break,
                Ok(Update::Stuck(ending)) => stuck = Some(ending),
                Ok(Update::Interrupt) if kill_at.is_some() => kill_at = Some(Instant::now()),
                Ok(update @ (Update::Interrupt | Update::Unwanted)) => {
                    if matches!(update, Update::Interrupt) {
                        sink.send(Event::Stopped(Stop::Interrupted));
                    }
                    self.process_tree.iter_mut().for_each(ProcessTree::gather);
                    control = None;
                    kill_at.get_or_insert(Instant::now() + STOP_LIMIT);
                }
                // A process that the child forked can keep the stream open after the child's death.
                Err(_) if matches!(self.process.try_wait(), Ok(Some(_))) => {
                    let step = steps.load(Ordering::Relaxed);
                    if last_seen.replace(step) == Some(step) && step.is_multiple_of(2) {
                        break;
                    }
                }
                Err(_) => {}
            }
            if stuck.is_some() || kill_at.is_some_and(|moment| Instant::now() >= moment) {
                self.kill();
            }
        }
        let ending = self.end_within(STOP_LIMIT);
        if kill_at.is_none() && !greeted {
            sink.send(Event::Refused(format!(
                "{} cannot run this release's evals; {}",
                self.program.display(),
                self.interpreter.remedy
            )));
        }
        (kill_at.is_none() && greeted).then(|| stuck.unwrap_or(Ending::Died(ending)))
    }

    fn kill(&mut self) {
        self.process_tree = None;
        let _ = self.process.kill();
    }

    /// Waits for the child to end, kills it after `limit`, and says how it ended.
    fn end_within(&mut self, limit: Duration) -> String {
        let began = Instant::now();
        while matches!(self.process.try_wait(), Ok(None)) && began.elapsed() < limit {
            thread::sleep((began.elapsed() / 10).max(Duration::from_micros(200)));
        }
        self.kill();
        self.process.wait().map_or_else(|error| error.to_string(), |status| status.to_string())
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.end_within(if self.is_done { EXIT_LIMIT } else { Duration::ZERO });
    }
}

struct Relay {
    sink: Arc<dyn Sink>,
    reporter: Sender<Update>,
    /// Odd while an event is being parsed and passed on, and even while the stream is being read.
    steps: Arc<AtomicU64>,
}

impl Relay {
    fn run(self, events: ChildStdout) {
        // The usual 64 kB fill up during one commit to the history, and a quick eval then waits.
        #[cfg(target_os = "linux")]
        let _ = rustix::pipe::fcntl_setpipe_size(&events, 1 << 20);
        let ending = self.read(BufReader::with_capacity(1 << 16, events));
        let _ = self.reporter.send(ending.unwrap_or(Update::Cut));
    }

    fn read(&self, mut events: impl BufRead) -> Option<Update> {
        // Python's start-up can print, as from a sitecustomize module.
        loop {
            let line = String::from_utf8_lossy(&events.by_ref().split(b'\n').next()?.ok()?).into_owned();
            match line.rsplit_once(GREETING) {
                Some((_, release)) if release.trim() == RELEASE => break,
                Some(_) => return None,
                None => say(&line),
            }
        }
        self.reporter.send(Update::Greeted).ok()?;
        let (mut line, mut is_wanted) = (String::new(), true);
        loop {
            line.clear();
            events.read_line(&mut line).ok()?;
            // A long line can take a while to parse, which must not pass for the silence of a dead child.
            self.steps.fetch_add(1, Ordering::Relaxed);
            let event = value::from_own_json(&line).ok()?;
            if event == Event::Finished {
                return Some(Update::Finished);
            }
            let stuck = match &event {
                Event::Stalled => Some(Ending::Stalled),
                Event::HostDied(how) => Some(Ending::HostDied(how.clone())),
                _ => None,
            };
            if let Some(ending) = stuck {
                // Whatever it sends before it is dead may have been spoiled.
                self.reporter.send(Update::Stuck(ending)).ok()?;
                return None;
            }
            if event == Event::Asking {
                self.reporter.send(Update::Repeats(self.sink.ask_for_repeats())).ok()?;
            } else if !self.sink.send(event) && std::mem::take(&mut is_wanted) {
                self.reporter.send(Update::Unwanted).ok()?;
            }
            self.steps.fetch_add(1, Ordering::Relaxed);
        }
    }
}

/// A child that cannot take the message has died, which the relay will find.
fn tell(control: &mut ChildStdin, message: &impl serde::Serialize) {
    let _ = control.write_all((serde_json::to_string(message).unwrap_or_default() + "\n").as_bytes());
}

fn forward_input(mut control: ChildStdin) {
    thread::spawn(move || io::copy(&mut io::stdin(), &mut control));
}
