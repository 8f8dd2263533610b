//! [`Schedule`]: decides when a pass starts, what it covers, and when it is cancelled.

use std::collections::BTreeSet;
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use evalstand::Report;
use evalstand_project as project;
use evalstand_project::settings::{Settings, Watching};
use tempfile::TempDir;

use super::board::Scoreboard;
use super::changes::{self, Change};
use super::pass::{Coverage, Pass};
use super::triggers::Triggers;
use super::{Message, Options};
use crate::interrupt::Switch;
use crate::output::{self, Error, Result};

/// How long a cancelled pass gets to end by itself.
const PATIENCE: Duration = Duration::from_millis(250);

pub(super) struct Schedule {
    pub board: Scoreboard,
    triggers: Triggers,
    options: Arc<Options>,
    sender: Sender<Message>,
    end_marks: TempDir,
    latest: Latest,
    /// What the next pass must cover.
    due: Coverage,
    /// The changes that are waiting for the cancelled pass to end.
    waiting: Option<BTreeSet<PathBuf>>,
    threads: Vec<JoinHandle<()>>,
}

/// The pass that is running, or else the last one.
#[derive(Default)]
struct Latest {
    number: u32,
    cause: BTreeSet<PathBuf>,
    due: Coverage,
    /// Present until it has ended.
    switch: Option<Arc<Switch>>,
    /// Whether every change that it made has been noticed.
    is_caught_up: bool,
}

impl Schedule {
    pub fn new(options: Arc<Options>, settings: &Settings, sender: Sender<Message>) -> Result<Self> {
        let (triggers, end_marks) =
            Triggers::new().and_then(|it| Ok((it, TempDir::new()?))).map_err(|error| {
                Error::not_measured(format!(
                    "cannot make a temporary file: {error}; check the temporary folder"
                ))
            })?;
        if !options.once {
            changes::watch(settings, &options, end_marks.path(), sender.clone())?;
        }
        let (latest, due, waiting, threads) = Default::default();
        let board = Scoreboard::new(settings.root.clone(), settings.db.clone());
        Ok(Self { board, triggers, options, sender, end_marks, latest, due, waiting, threads })
    }

    /// Which pass this is, and what started it.
    pub fn title(&self) -> String {
        let cause = Some(names(&self.latest.cause)).filter(|names| !names.is_empty());
        let cause = cause.map(|names| format!(" · {names} changed")).unwrap_or_default();
        format!("pass {}{cause}", self.latest.number)
    }

    /// Names the files that changed in this pass and did not restart it, since one may be an edit.
    pub fn passed_over(&self) -> Option<String> {
        let remedy = if self.options.has_screen { "press r" } else { "save it again after the pass" };
        let files = Some(&self.triggers.passed_over).filter(|files| !files.is_empty())?;
        Some(format!("taken for the evals' own output (if not, {remedy}): {}", names(files)))
    }

    /// Runs everything, now.
    pub fn rerun(&mut self) {
        self.due.is_everything = true;
        self.triggers.reset_restarts();
        self.request(BTreeSet::new());
    }

    pub fn cancel(&self) {
        let Some(switch) = self.latest.switch.clone() else { return };
        switch.throw();
        thread::spawn(move || {
            thread::sleep(PATIENCE);
            switch.throw();
        });
    }

    /// Whether the pass that ended in `report` gives way to another at once.
    pub fn is_superseded(&self, report: &Report) -> bool {
        self.waiting.is_some() || self.board.needs_everything(report)
    }

    pub fn take(&mut self, message: Message) -> Result<()> {
        match message {
            Message::Changed(changes) => self.consider(changes),
            Message::Broken(reason) => return Err(Error::not_measured(reason)),
            Message::Began(files) => self.board.cover(files),
            Message::Event(event) => self.board.take(event),
            Message::Printed(text) => self.board.add_printed(&text),
            Message::Ended(report) => self.conclude(report),
            Message::CaughtUp(number) => self.latest.is_caught_up |= number == self.latest.number,
            _ => {}
        }
        Ok(())
    }

    /// Ends the pass in flight, and gives up what is known.
    pub fn close(mut self) -> Scoreboard {
        std::mem::take(&mut self.board)
    }

    fn consider(&mut self, changes: Vec<Change>) {
        let was_said = self.options.has_screen || self.passed_over().is_some();
        let edits = self.triggers.edits_in(changes, !self.latest.is_caught_up);
        self.passed_over().filter(|_| !was_said).inspect(|text| output::say(text));
        if !edits.is_empty() {
            self.due.files.extend(edits.iter().cloned());
            self.request(edits);
        }
    }

    fn request(&mut self, cause: BTreeSet<PathBuf>) {
        if self.latest.switch.is_none() {
            return self.start(cause);
        }
        if self.waiting.is_none() {
            self.cancel();
        }
        self.waiting.get_or_insert_default().extend(cause);
    }

    fn conclude(&mut self, report: Arc<Report>) {
        self.latest.switch = None;
        if self.board.needs_everything(&report) {
            self.due.is_everything = true;
            self.waiting.get_or_insert_default().extend(self.latest.cause.iter().cloned());
        }
        match self.board.end(report) {
            Some(unsettled) => self.due.files.extend(unsettled),
            None => {
                self.due.is_everything |= self.latest.due.is_everything || self.board.covers_everything();
                self.due.files.append(&mut self.latest.due.files);
            }
        }
        if let Some(cause) = self.waiting.take() {
            self.start(cause);
        }
    }

    fn start(&mut self, cause: BTreeSet<PathBuf>) {
        self.triggers.begin_pass();
        let (failed, failing) = self.board.failures();
        let pass = Pass {
            number: self.latest.number + 1,
            options: self.options.clone(),
            due: std::mem::take(&mut self.due),
            watching: Watching {
                evals: self.options.evals.clone(),
                failed,
                shows_streams: self.options.has_screen,
            },
            failing,
            variable: self.triggers.variable(),
            end_marks: self.end_marks.path().into(),
            sender: self.sender.clone(),
        };
        let switch = Arc::new(Switch::default());
        let (number, due) = (pass.number, pass.due.clone());
        self.latest = Latest { number, cause, due, switch: Some(switch.clone()), is_caught_up: false };
        self.board.begin(number);
        self.threads.retain(|thread| !thread.is_finished());
        let sender = self.sender.clone();
        self.threads.push(thread::spawn(move || {
            switch.govern_this_thread();
            if panic::catch_unwind(AssertUnwindSafe(|| pass.run())).is_err() {
                let _ = sender.send(Message::Broken("the pass could not be finished".into()));
            }
        }));
    }
}

impl Drop for Schedule {
    /// No child outlives the command.
    fn drop(&mut self) {
        self.cancel();
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}

/// The first of `files`, and how many more there are.
fn names(files: &BTreeSet<PathBuf>) -> String {
    let first = files.first().map(|file| project::shown(file)).unwrap_or_default();
    if files.len() > 1 { format!("{first} and {} more", files.len() - 1) } else { first }
}
