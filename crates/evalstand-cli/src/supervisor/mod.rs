//! Runs eval files. Those with code run in a supervised child, so that the command outlives a crash or a hang.

mod child;
mod protocol;
mod restart;
mod worker;

use std::path::PathBuf;
use std::sync::Arc;

use evalstand::Report;
use evalstand::internal::workflows::resume::Resumption;
use evalstand::internal::{workflows, yaml};
use evalstand_core::event::{Event, Problem, Sink};
use evalstand_engine::pipe;
use evalstand_engine::plan::Declared;
use evalstand_engine::runner::Runner;
use evalstand_history::session::Session;
use evalstand_project as project;
use evalstand_project::discover;
use evalstand_project::language::{Interpreter, is_typescript};
use evalstand_project::settings::Settings;
use parking_lot::Mutex;

use self::child::Child;
pub use self::protocol::Request;
pub use self::worker::Worker;
use crate::output::Result;
use crate::{interrupt, progress};

/// The eval files of one command, with a child that is already starting if any of them needs one.
pub(crate) struct Work {
    request: Request,
    /// What the search for files has to say.
    found: Vec<Event>,
    child: Option<Child>,
}

impl Work {
    /// Finds the eval files in `paths`, or in the working folder.
    pub fn find(paths: &[PathBuf], mut settings: Settings, python: Option<PathBuf>) -> Result<Self> {
        let here = [".".into()];
        let paths = if paths.is_empty() { &here } else { paths };
        let mut found = discover::discover(paths)?;
        evalstand_history::causes::find_picks(&mut settings)?;
        settings.command = evalstand_history::store::new_id();
        settings.searched = paths.iter().filter_map(|path| discover::absolute(path).ok()).collect();
        // History and the child know a file by its name as text.
        for file in found.files.extract_if(.., |file| file.to_str().is_none()) {
            let message = format!("the path {file:?} is not valid UTF-8; rename the file or its folder");
            found.problems.push(Problem::new(project::shown(&file), message));
        }
        let child = Interpreter::of_all(&found.files, python.is_some())
            .map(|interpreter| Child::spawn(interpreter, python, &settings))
            .transpose()?;
        let skipped = found.skipped.iter().map(|file| Event::Skipped(discover::why_skipped(file)));
        let events = skipped.chain(found.problems.into_iter().map(Event::Problem)).collect();
        Ok(Self {
            request: Request {
                settings,
                files: found.files,
                list: false,
                rescore: None,
                calibrate: None,
                errand: None,
                resume: Vec::new(),
                recovery: None,
            },
            found: events,
            child,
        })
    }

    /// The events of listing the evals in `paths`, which loads their cases but calls no task.
    pub fn list(paths: &[PathBuf], settings: Settings, python: Option<PathBuf>) -> Result<Vec<Event>> {
        let (mut work, events) = (Self::find(paths, settings, python)?, Arc::new(Events::default()));
        work.request.list = true;
        work.perform(events.clone());
        Ok(std::mem::take(&mut events.0.lock()))
    }

    /// The settings, with what the search has added.
    pub fn settings(&self) -> &Settings {
        &self.request.settings
    }

    /// Makes the work the scoring of the stored `run`'s outputs.
    pub fn rescore(&mut self, run: String) {
        self.request.rescore = Some(run);
    }

    /// Makes the work what is left of `resumptions`.
    pub fn resume(&mut self, resumptions: Vec<Resumption>) {
        self.request.resume = resumptions;
    }

    /// Makes the work the judging of `trial`'s labelled items.
    pub fn calibrate(&mut self, trial: evalstand::internal::workflows::calibrate::CalibrationJob) {
        self.request.calibrate = Some(trial);
    }

    /// Makes the work what the command of a later commit has `wanted`.
    pub fn serve(&mut self, wanted: workflows::at_commit::Wanted) {
        self.request.errand = Some(wanted);
    }

    /// Does the work, stores its results and applies the gate.
    pub fn record(&mut self, show_progress: bool) -> Result<Report> {
        let settings = &self.request.settings;
        let session =
            Session::start(settings, progress::observer(show_progress && !settings.pdb, &settings.db))?;
        self.perform(session.sink());
        // What has been paid for is stored, however impatient the user is.
        let _signals = interrupt::handle(|| {});
        Ok(workflows::conclude(session, &self.request.settings))
    }

    /// Does the work, and returns when its last event is in `sink`.
    pub fn perform(&mut self, sink: Arc<dyn Sink>) {
        let found = std::mem::take(&mut self.found);
        match &mut self.child {
            Some(child) => {
                found.into_iter().for_each(|event| _ = sink.send(event));
                child.see_through(&self.request, sink);
            }
            None => {
                let runner = Runner::new(self.request.settings.clone(), sink);
                found.into_iter().for_each(|event| match event {
                    Event::Problem(problem) => runner.report(problem),
                    event => runner.emit(event),
                });
                let interrupted = runner.clone();
                let _signals = interrupt::handle(move || interrupted.interrupt());
                self.request.perform(&runner, Vec::new());
            }
        }
    }
}

#[derive(Default)]
struct Events(Mutex<Vec<Event>>);

impl Sink for Events {
    fn send(&self, event: Event) -> bool {
        self.0.lock().push(event);
        true
    }
}

impl Request {
    /// Runs or lists `evals`, which the Python files declared, and those of the other files.
    fn perform(&self, runner: &Runner, mut evals: Vec<Declared>) {
        let for_node = Vec::from_iter(self.files.iter().filter(|file| is_typescript(file)));
        let _node = match pipe::declare(runner, &for_node, &mut evals) {
            Ok(running) => running,
            Err(reason) => return runner.emit(Event::Refused(reason)),
        };
        for file in self.files.iter().filter(|file| Interpreter::of(file).is_none()) {
            match yaml::declare(file, &self.settings) {
                Ok(eval) => evals.push(eval),
                Err(problem) => runner.report(problem),
            }
        }
        if let Some(wanted) = &self.errand {
            return workflows::at_commit::perform(runner, evals, wanted);
        }
        if let Some(trial) = &self.calibrate {
            return workflows::calibrate::calibrate(runner, evals, trial);
        }
        match &self.rescore {
            Some(run) => workflows::rescore(runner, evals, run),
            None if self.list => workflows::list(runner, evals),
            None if self.resume.is_empty() => workflows::invoke(runner, evals),
            None => workflows::resume::resume(runner, evals, &self.resume),
        }
    }
}
