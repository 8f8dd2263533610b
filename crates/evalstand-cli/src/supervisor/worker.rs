//! [`Worker`]: the child's end, which takes the request and sends events to the command.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{process, thread};

use evalstand::Exit;
use evalstand_core::event::{Event, Repeating, Sink, Stop};
use evalstand_engine::llm::Serving;
use evalstand_engine::plan::Declared;
use evalstand_engine::process_tree::ProcessTree;
use evalstand_engine::runner::Runner;
use parking_lot::{Condvar, Mutex};

use super::protocol::{GREETING, RELEASE, Request};

/// Up to this many events in one [`TICK`] are each written at once, so that a crash loses no result that
/// took any time to make. More than that are written together.
const WRITTEN_AT_ONCE: usize = 16;
const TICK: Duration = Duration::from_millis(5);
const BUFFER_LIMIT: usize = 1 << 15;
/// How long the child may outlive the command's interest in it.
const ORPHAN_LIMIT: Duration = Duration::from_millis(1500);

/// The child's end of a supervised run.
pub struct Worker {
    /// What the command asked for.
    pub request: Request,
    /// Sends its events to the command.
    pub runner: Runner,
    outbox: Arc<Outbox>,
}

impl Worker {
    /// Reads the request, and takes copies of standard input and output. The caller must then point
    /// the originals elsewhere.
    pub fn connect() -> io::Result<Self> {
        let (mut control, mut events) = (BufReader::new(duplicate(&io::stdin())?), duplicate(&io::stdout())?);
        let mut line = String::new();
        control.read_line(&mut line)?;
        let mut request: Request = serde_json::from_str(&line)?;
        writeln!(events, "{GREETING}{RELEASE}")?;

        let pending = Pending { events, buffer: Vec::new(), sent_this_tick: 0, has_begun: false };
        let (answer, answers) = mpsc::channel();
        let (pending, answers) = (Mutex::new(pending), Mutex::new(answers));
        let outbox = Arc::new(Outbox { pending, answers, ticking: Condvar::new(), owner: process::id() });
        let runner = Runner::new(request.settings.clone(), outbox.clone());
        runner.supervise(request.recovery.take());
        let ticker = outbox.clone();
        thread::spawn(move || ticker.keep_ticking());
        if !request.settings.pdb {
            let (runner, outbox) = (runner.clone(), outbox.clone());
            thread::spawn(move || {
                // The input ends on an interrupt, and when the command is killed.
                for line in control.lines().map_while(Result::ok) {
                    let _ = answer.send(serde_json::from_str(&line).unwrap_or_default());
                }
                runner.stop(Stop::Interrupted);
                drop(answer);
                // Only work in flight is worth a wait, and only while the command is there to store it.
                if outbox.send(Event::Stopped(Stop::Interrupted)) && outbox.pending.lock().has_begun {
                    thread::sleep(ORPHAN_LIMIT);
                }
                drop(ProcessTree::of(process::id()));
                process::exit(Exit::Interrupted.code().into());
            });
        }
        Ok(Self { request, runner, outbox })
    }

    /// Is the child of a command that has no Python evals.
    pub(crate) fn serve() -> Exit {
        crate::report_panics_plainly();
        let Ok(worker) = Self::connect() else { return Exit::Refused };
        let _serving = Serving::new(worker.runner.clone());
        worker.perform(Vec::new());
        Exit::Passed
    }

    /// Says why nothing will run, and that it has finished.
    pub fn refuse(&self, reason: String) {
        self.runner.emit(Event::Refused(reason));
        self.outbox.send(Event::Finished);
    }

    /// Runs or lists `evals`, and says that it has finished.
    pub fn perform(&self, evals: Vec<Declared>) {
        self.request.perform(&self.runner, evals);
        self.outbox.send(Event::Finished);
    }
}

struct Outbox {
    pending: Mutex<Pending>,
    answers: Mutex<mpsc::Receiver<Vec<Repeating>>>,
    ticking: Condvar,
    owner: u32,
}

struct Pending {
    events: File,
    buffer: Vec<u8>,
    sent_this_tick: usize,
    /// Whether the imports and the loaders are behind it.
    has_begun: bool,
}

impl Pending {
    fn flush(&mut self, owner: u32) -> bool {
        // A task that forks and returns twice must not report twice.
        let written = process::id() == owner && self.events.write_all(&self.buffer).is_ok();
        self.buffer.clear();
        written
    }
}

impl Outbox {
    fn keep_ticking(&self) {
        let mut pending = self.pending.lock();
        loop {
            self.ticking.wait_while(&mut pending, |pending| pending.sent_this_tick == 0);
            self.ticking.wait_for(&mut pending, TICK);
            pending.flush(self.owner);
            pending.sent_this_tick = 0;
        }
    }
}

impl Sink for Outbox {
    fn send(&self, event: Event) -> bool {
        let mut pending = self.pending.lock();
        if serde_json::to_writer(&mut pending.buffer, &event).is_err() {
            return false;
        }
        pending.buffer.push(b'\n');
        pending.sent_this_tick += 1;
        pending.has_begun |= matches!(event, Event::Planned(_));
        if pending.sent_this_tick == 1 {
            self.ticking.notify_one();
        }
        let may_wait = matches!(event, Event::Result(..))
            && pending.sent_this_tick > WRITTEN_AT_ONCE
            && pending.buffer.len() < BUFFER_LIMIT;
        may_wait || pending.flush(self.owner)
    }

    fn ask_for_repeats(&self) -> Vec<Repeating> {
        self.send(Event::Asking).then(|| self.answers.lock().recv().ok()).flatten().unwrap_or_default()
    }
}

#[cfg(unix)]
fn duplicate(stream: &impl std::os::fd::AsFd) -> io::Result<File> {
    stream.as_fd().try_clone_to_owned().map(File::from)
}

#[cfg(windows)]
fn duplicate(stream: &impl std::os::windows::io::AsHandle) -> io::Result<File> {
    stream.as_handle().try_clone_to_owned().map(File::from)
}
