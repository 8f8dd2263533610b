//! [`Pass`]: one run of the evals that a change concerns, on a thread and in a process of its own.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::Sender;

use evalstand::Report;
use evalstand_core::event::Event;
use evalstand_core::gate::Finding;
use evalstand_history::session::Session;
use evalstand_project::discover;
use evalstand_project::language::{Interpreter, is_python};
use evalstand_project::settings::{Settings, Watching};

use super::{Message, Options, changes};
use crate::output::Result;
use crate::progress;
use crate::supervisor::Work;

/// What a pass has to cover.
#[derive(Clone, Default)]
pub struct Coverage {
    /// Files that changed, and eval files whose results are not settled.
    pub files: BTreeSet<PathBuf>,
    pub is_everything: bool,
}

pub(super) struct Pass {
    pub number: u32,
    pub options: Arc<Options>,
    pub due: Coverage,
    pub watching: Watching,
    /// The eval files with a case that failed last time.
    pub failing: Vec<PathBuf>,
    /// For the child's environment.
    pub variable: (String, String),
    pub end_marks: PathBuf,
    pub sender: Sender<Message>,
}

impl Pass {
    pub fn run(self) {
        let (number, options, sender) = (self.number, self.options.clone(), self.sender.clone());
        let end_marks = self.end_marks.clone();
        let mut report = self.measure().unwrap_or_else(Into::into);
        // Without a screen, the files are written where the report is printed.
        if options.has_screen
            && let Err(error) = options.report.write_files(&report)
        {
            report.decide([report.findings.clone(), vec![Finding::not_measured(error.message)]].concat());
        }
        changes::mark_end(&end_marks, number, &sender);
        let _ = sender.send(Message::Ended(Arc::new(report)));
    }

    /// Returns once the pass's processes are gone, so that nothing of it writes afterwards.
    fn measure(self) -> Result<Report> {
        let (options, due, sender) = (&self.options, &self.due, &self.sender);
        due.files.iter().filter(|file| is_python(file)).for_each(|file| forget_bytecode(file));
        let (mut settings, found) = ((options.settings)()?, discover::discover(&options.paths)?);
        let only =
            self.stands_alone(&found.files, &settings).then(|| Vec::from_iter(due.files.iter().cloned()));
        let mut files = only.clone().unwrap_or(found.files);
        files.sort_by_key(|file| !self.failing.contains(file));
        let _ = sender.send(Message::Began(only));

        let (sender, mut progress) =
            (sender.clone(), progress::observer(!options.has_screen && !options.quiet, &settings.db));
        settings.dotenv.push(self.variable);
        settings.watching = Some(Arc::new(self.watching));
        let paths = if files.is_empty() { &options.paths } else { &files };
        let mut work = Work::find(paths, settings.clone(), options.python.clone())?;
        let session = Session::start(&settings, move |event| {
            progress(event);
            if !matches!(event, Event::Output(..) | Event::Alone(..)) {
                let _ = sender.send(Message::Event(event.clone()));
            }
        })?;
        let skipped = found.skipped.iter().map(|file| Event::Skipped(discover::why_skipped(file)));
        for event in
            skipped.chain(found.problems.into_iter().map(Event::Problem)).filter(|_| !files.is_empty())
        {
            session.sink().send(event);
        }
        work.perform(session.sink());
        Ok(evalstand::internal::workflows::conclude(session, &settings))
    }

    /// Whether only eval files are due, and nothing else depends on them.
    fn stands_alone(&self, eval_files: &[PathBuf], settings: &Settings) -> bool {
        let files = &self.due.files;
        // A report file holds all the evals, and a threshold's scorer may be in any of them.
        let needs_all = self.options.report.files().next().is_some() || !settings.gate.scorers.is_empty();
        !self.due.is_everything
            && !needs_all
            && files.len() < eval_files.len()
            && files.iter().all(|file| eval_files.contains(file))
            && !is_named_elsewhere(files, eval_files, &settings.root)
    }
}

/// Whether other code names one of `files`, as it must to import it.
fn is_named_elsewhere(files: &BTreeSet<PathBuf>, eval_files: &[PathBuf], root: &Path) -> bool {
    let stems: Vec<&str> = files.iter().filter_map(|file| file.file_stem()?.to_str()).collect();
    let code = changes::walk(root, |_| true)
        .flatten()
        .map(|entry| entry.into_path())
        .filter(|it| Interpreter::of(it).is_some());
    let texts =
        code.chain(eval_files.iter().cloned()).filter(|file| !files.contains(file)).flat_map(fs::read);
    texts.into_iter().any(|text| stems.iter().any(|stem| String::from_utf8_lossy(&text).contains(stem)))
}

/// Python trusts bytecode by size and by whole seconds. Our importer writes none for a file that has just
/// changed, but a task's own Python or a test run may have.
fn forget_bytecode(source: &Path) {
    let start = format!("{}.", source.file_stem().unwrap_or_default().to_string_lossy());
    let cached = fs::read_dir(source.with_file_name("__pycache__")).into_iter().flatten().flatten();
    for entry in cached.filter(|entry| entry.file_name().to_string_lossy().starts_with(&start)) {
        let _ = fs::remove_file(entry.path());
    }
}
