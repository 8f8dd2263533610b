//! Runs eval files. Python ones run in a supervised child, so that the command outlives a crash or a hang.

mod child;
mod protocol;
mod worker;

use std::path::PathBuf;
use std::sync::Arc;

use evalstand::discover::{self, is_python};
use evalstand::runner::{Declared, Runner, Sink};
use evalstand::settings::Settings;
use evalstand::{project, yaml};
use evalstand_core::event::{Event, Stop};

use self::child::Child;
pub use self::protocol::Request;
pub use self::worker::Worker;
use crate::interrupt;
use crate::output::Result;

/// The eval files of one command, with a child that is already starting if any of them needs one.
pub(crate) struct Work {
    request: Request,
    /// What the search for files has to say.
    found: Vec<Event>,
    child: Option<Child>,
}

impl Work {
    /// Finds the eval files in `paths`, or in the working folder.
    pub fn find(paths: &[PathBuf], settings: Settings, list: bool, python: Option<PathBuf>) -> Result<Self> {
        let found =
            if paths.is_empty() { discover::discover(&[".".into()]) } else { discover::discover(paths) }?;
        let child = found
            .files
            .iter()
            .any(|file| is_python(file))
            .then(|| Child::spawn(python, &settings))
            .transpose()?;
        let skipped = found.skipped.iter().map(|file| Event::Skipped(project::shown(file)));
        let events = skipped.chain(found.problems.into_iter().map(Event::Problem)).collect();
        Ok(Self { request: Request { settings, files: found.files, list }, found: events, child })
    }

    /// Does the work, and returns when its last event is in `sink`.
    pub fn perform(&mut self, sink: Arc<dyn Sink>) {
        for event in self.found.drain(..) {
            sink.send(event);
        }
        match &mut self.child {
            Some(child) => child.supervise(&self.request, sink),
            None => {
                let runner = Runner::new(self.request.settings.clone(), sink);
                let interrupted = runner.clone();
                let _signals = interrupt::handle(move || interrupted.stop(Stop::Interrupted));
                self.request.perform(&runner, Vec::new());
            }
        }
    }
}

impl Request {
    /// Runs or lists `evals`, which the Python files declared, and those of the YAML files.
    fn perform(&self, runner: &Runner, mut evals: Vec<Declared>) {
        for file in self.files.iter().filter(|file| !is_python(file)) {
            match yaml::declare(file, &self.settings) {
                Ok(eval) => evals.push(eval),
                Err(problem) => runner.report(problem),
            }
        }
        if self.list { runner.list(evals) } else { runner.run(evals) }
    }
}
