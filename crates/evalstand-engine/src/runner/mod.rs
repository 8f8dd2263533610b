//! [`Runner`]: what the evals of one command share, and the one way that their events leave.

mod cut;
mod redact;

use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use evalstand_core::event::{Event, OutsideCalls, Payer, Problem, Repeating, Sink, Stop};
use evalstand_llm::Client;
use evalstand_project::settings::Settings;
use evalstand_project::{FilesUsed, hash_of};
use parking_lot::Mutex;

use self::redact::redact;
use crate::recovery::{Recovery, Supervision};
use crate::unclaimed::Unclaimed;

/// What the evals of one command share: settings, the sink, the model client and the order to stop. Clones share it too.
#[derive(Clone)]
pub struct Runner(Arc<Shared>);

struct Shared {
    settings: Settings,
    sink: Arc<dyn Sink>,
    client: Client,
    files: Mutex<FilesUsed>,
    /// Whom a call counts for while no result is in the making: what was last imported, loaded or begun.
    payer: Mutex<Payer>,
    unclaimed: Unclaimed,
    process: u32,
    failures: AtomicU32,
    had_problem: AtomicBool,
    stopped: AtomicBool,
    interrupted: AtomicBool,
    impatient: AtomicBool,
    supervision: OnceLock<Supervision>,
}

impl Runner {
    /// A runner that reports to `sink`.
    pub fn new(settings: Settings, sink: Arc<dyn Sink>) -> Self {
        Self(Arc::new(Shared {
            client: Client::new(settings.client_options()),
            settings,
            sink,
            files: Mutex::default(),
            payer: Mutex::default(),
            unclaimed: Unclaimed::default(),
            process: std::process::id(),
            failures: AtomicU32::default(),
            had_problem: AtomicBool::default(),
            stopped: AtomicBool::default(),
            interrupted: AtomicBool::default(),
            impatient: AtomicBool::default(),
            supervision: OnceLock::new(),
        }))
    }

    /// Says that this process will be replaced if it dies or stalls, and what those before it have done.
    pub fn supervise(&self, recovery: Option<Recovery>) {
        // What killed an earlier process may have been all that there was to run.
        self.0.had_problem.fetch_or(recovery.is_some(), Ordering::Relaxed);
        recovery.iter().for_each(|recovery| self.client().charge(recovery.spent_usd));
        self.0.supervision.get_or_init(|| Supervision::new(recovery, self.settings().slots()));
    }

    pub(crate) fn supervision(&self) -> Option<&Supervision> {
        self.0.supervision.get()
    }

    /// Tells the command how much of the budget would be left for a process that replaces this one.
    pub(crate) fn report_spending(&self) {
        if self.settings().budget.is_some() && self.supervision().is_some() {
            self.emit(Event::Spent(self.client().spent_usd()));
        }
    }

    /// Makes the calls that have no result count for `payer` from now on.
    pub fn set_payer(&self, payer: Payer) {
        *self.0.payer.lock() = payer;
    }

    pub(crate) fn payer(&self) -> Payer {
        self.0.payer.lock().clone()
    }

    pub(crate) fn unclaimed(&self) -> &Unclaimed {
        &self.0.unclaimed
    }

    pub(crate) fn is_in_own_process(&self) -> bool {
        std::process::id() == self.0.process
    }

    pub(crate) fn count_outside(&self, calls: OutsideCalls) {
        self.emit(Event::Outside(Box::new(calls)));
        self.report_spending();
    }

    /// Takes a Ctrl-C. After a second one, work in flight is not waited for.
    pub fn interrupt(&self) {
        self.0.impatient.store(self.is_interrupted(), Ordering::Relaxed);
        self.stop(Stop::Interrupted);
    }

    pub(crate) fn is_impatient(&self) -> bool {
        self.0.impatient.load(Ordering::Relaxed)
    }

    /// The settings in force.
    pub fn settings(&self) -> &Settings {
        &self.0.settings
    }

    /// Makes the model calls of every result, under one budget and one set of limits.
    pub fn client(&self) -> &Client {
        &self.0.client
    }

    pub fn note_cache_problem(&self) {
        if let Some(problem) = self.0.client.cache_problem() {
            self.emit(Event::Note(format!("Calls went on without the cache: {problem}")));
        }
    }

    /// Reports something that could not be measured. The rest goes on.
    pub fn report(&self, problem: Problem) {
        self.0.had_problem.store(true, Ordering::Relaxed);
        self.emit(Event::Problem(problem));
    }

    /// Starts no more work. Work in flight may finish, though not for long after an interrupt.
    pub fn stop(&self, reason: Stop) {
        let first_interrupt =
            reason == Stop::Interrupted && !self.0.interrupted.swap(true, Ordering::Relaxed);
        if !self.0.stopped.swap(true, Ordering::Relaxed) || first_interrupt {
            self.emit(Event::Stopped(reason));
        }
    }

    /// Tells history that the command's code is about to read or write `file`.
    pub fn note_file(&self, file: &Path, is_written: bool) {
        let path = evalstand_project::relative(file, &self.settings().root);
        if !is_written && self.0.files.lock().0.contains_key(&path) {
            return;
        }
        let hash = (!is_written).then(|| hash_of(file));
        // The lock keeps a read from being sent after the write that outranks it.
        let mut files = self.0.files.lock();
        if files.add(&path, hash) {
            self.emit(Event::FileUsed(path, hash));
        }
    }

    /// The files that have been noted so far.
    pub fn files_used(&self) -> FilesUsed {
        self.0.files.lock().clone()
    }

    /// Sends one event.
    pub fn emit(&self, mut event: Event) {
        match &event {
            Event::Importing(Some(file)) => {
                self.set_payer(Payer::File(evalstand_project::relative(file, &self.settings().root)))
            }
            Event::RunStarted(info) => self.set_payer(Payer::Run(info.key())),
            _ => {}
        }
        redact(&mut event, self.0.client.redactor());
        // After the keys are out, so that none is cut in two and missed.
        if let Event::Result(_, result) | Event::Output(_, result) | Event::Alone(_, result) = &mut event {
            cut::cut(result);
        }
        if !self.0.sink.send(event) {
            self.0.stopped.store(true, Ordering::Relaxed);
        }
    }

    pub(crate) fn ask_for_repeats(&self) -> Vec<Repeating> {
        self.0.sink.ask_for_repeats()
    }

    /// What earlier processes of the command have done, if this one replaces them.
    pub fn recovery(&self) -> Option<&Recovery> {
        self.supervision()?.recovery.as_ref()
    }

    /// Whether no more work may start.
    pub fn is_stopped(&self) -> bool {
        self.0.stopped.load(Ordering::Relaxed)
    }

    /// Whether the user asked to stop.
    pub fn is_interrupted(&self) -> bool {
        self.0.interrupted.load(Ordering::Relaxed)
    }

    pub fn had_problem(&self) -> bool {
        self.0.had_problem.load(Ordering::Relaxed)
    }

    pub fn count_failure(&self) {
        let failures = self.0.failures.fetch_add(1, Ordering::Relaxed) + 1;
        if self.settings().max_failures.is_some_and(|most| failures >= most) {
            self.stop(Stop::FirstFailure);
        }
    }
}
