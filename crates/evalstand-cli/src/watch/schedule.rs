//! [`Schedule`]: decides when a pass starts, what it covers, and when it is cancelled.

use std::collections::BTreeSet;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant, SystemTime};

use evalstand::{Exit, Report};
use evalstand_project as project;
use evalstand_project::settings::{Settings, Watching};

use super::authors::{Author, Authors, LAG, Moment};
use super::board::Board;
use super::changes::Change;
use super::pass::{Due, Pass};
use super::{Message, Options};
use crate::interrupt::Switch;
use crate::output::{self, Error, Result};

/// How long a cancelled pass gets to end by itself.
const PATIENCE: Duration = Duration::from_millis(250);

pub(super) struct Schedule {
    pub board: Board,
    /// Files whose changes were taken for the pass's own, without proof.
    pub passed_over: BTreeSet<PathBuf>,
    options: Arc<Options>,
    sender: Sender<Message>,
    authors: Authors,
    latest: Latest,
    /// What the next pass must cover.
    due: Due,
    /// The changes that are waiting for the cancelled pass to end.
    waiting: Option<BTreeSet<PathBuf>>,
    threads: Vec<JoinHandle<()>>,
}

/// The pass that is running, or else the last one.
#[derive(Default)]
struct Latest {
    number: u32,
    cause: BTreeSet<PathBuf>,
    due: Due,
    began: Option<Instant>,
    /// Present until it has ended.
    switch: Option<Arc<Switch>>,
    was_whole: bool,
    gone: Option<SystemTime>,
}

impl Schedule {
    pub fn new(options: Arc<Options>, settings: &Settings, sender: Sender<Message>) -> Result<Self> {
        let authors = Authors::new().map_err(|error| {
            Error::not_measured(format!("cannot make a temporary file: {error}; check the temporary folder"))
        })?;
        let (passed_over, latest, due, waiting, threads) = Default::default();
        let board = Board::new(settings.root.clone(), settings.db.clone());
        Ok(Self { board, passed_over, options, sender, authors, latest, due, waiting, threads })
    }

    /// Which pass this is, and what started it.
    pub fn title(&self) -> String {
        let cause = Some(names(&self.latest.cause)).filter(|names| !names.is_empty());
        let cause = cause.map(|names| format!(" · {names} changed")).unwrap_or_default();
        format!("pass {}{cause}", self.latest.number)
    }

    /// Runs everything, now.
    pub fn rerun(&mut self) {
        self.due.is_everything = true;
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
            Message::Gone(number, time) if number == self.latest.number => self.latest.gone = Some(time),
            _ => {}
        }
        Ok(())
    }

    /// Ends the pass in flight, and gives up what is known.
    pub fn close(mut self) -> Board {
        std::mem::take(&mut self.board)
    }

    fn consider(&mut self, changes: Vec<Change>) {
        self.authors.catch_up(self.latest.number);
        let mut edits = BTreeSet::new();
        for change in changes {
            match self.authors.of(&change, self.moment_of(&change.path)) {
                Author::User => drop(edits.insert(change.path)),
                Author::LikelyPass => {
                    if self.passed_over.is_empty() && !self.options.has_screen {
                        output::say(&format!(
                            "{} is taken for the evals' own output",
                            project::shown(&change.path)
                        ));
                    }
                    self.passed_over.insert(change.path);
                }
                Author::Pass => {}
            }
        }
        if !edits.is_empty() {
            self.due.files.extend(edits.iter().cloned());
            self.request(edits);
        }
    }

    /// When `file` changed, if a pass could have done it.
    fn moment_of(&self, file: &Path) -> Option<Moment> {
        let modified = || file.metadata().and_then(|it| it.modified()).ok();
        let was_running =
            |gone: SystemTime| SystemTime::now() < gone + LAG && modified().is_none_or(|time| time <= gone);
        let moment = Moment { pass: self.latest.number, elapsed: self.latest.began?.elapsed() };
        self.latest.gone.is_none_or(was_running).then_some(moment)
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
        self.latest.was_whole = self.board.covers_everything() && report.exit() <= Exit::Failed;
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
        self.authors.leave(self.latest.number, self.latest.was_whole);
        self.passed_over.clear();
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
            variable: self.authors.variable(),
            sender: self.sender.clone(),
        };
        let (switch, began) = (Arc::new(Switch::default()), Some(Instant::now()));
        let (number, due) = (pass.number, pass.due.clone());
        self.latest = Latest { number, cause, due, began, switch: Some(switch.clone()), ..Latest::default() };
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
pub fn names(files: &BTreeSet<PathBuf>) -> String {
    let first = files.first().map(|file| project::shown(file)).unwrap_or_default();
    if files.len() > 1 { format!("{first} and {} more", files.len() - 1) } else { first }
}
