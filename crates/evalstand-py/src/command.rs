//! The two ends of the `evalstand` command in Python: the command itself, and its supervised child.

use std::ffi::OsString;
use std::path::PathBuf;

use evalstand_cli::supervisor;
use evalstand_core::event::{Event, Problem, Stop};
use evalstand_project::discover::is_python;
use pyo3::prelude::*;

use crate::files::FileHook;
use crate::job::FailureParts;
use crate::plan::{Place, Settings, declared};

/// Runs the command and ends the process, which has nothing of Python's to tidy up.
#[pyfunction]
pub fn main(py: Python, arguments: Vec<OsString>, python: PathBuf) {
    py.detach(|| std::process::exit(evalstand_cli::main(arguments, Some(python)).code().into()));
}

/// Says how this Python starts the command, should a baseline be a commit.
pub fn note_start(py: Python) -> PyResult<()> {
    // `-c` puts the working folder first on the path, where a user's file could stand in for one of ours.
    let code = "import sys; sys.path[:] = filter(None, sys.path); from evalstand._cli import main; main()";
    let python: Option<OsString> = py.import("sys")?.getattr("executable")?.extract()?;
    evalstand::internal::workflows::at_commit::note_start(vec![
        python.unwrap_or_default(),
        "-c".into(),
        code.into(),
    ]);
    Ok(())
}

/// The child's end of a supervised run.
#[pyclass(frozen, module = "evalstand._native")]
pub struct Worker(supervisor::Worker);

#[pymethods]
impl Worker {
    #[new]
    fn new() -> PyResult<Self> {
        evalstand_cli::report_panics_plainly();
        let worker = supervisor::Worker::connect()?;
        // For the life of the process, exit handlers included.
        std::mem::forget(evalstand_engine::llm::Serving::new(worker.runner.clone()));
        Ok(Self(worker))
    }

    #[getter]
    fn settings(&self) -> Settings {
        Settings(self.0.request.settings.clone())
    }

    /// The Python files to import.
    #[getter]
    fn files(&self) -> Vec<OsString> {
        self.0.request.files.iter().filter(|file| is_python(file)).map(Into::into).collect()
    }

    #[getter]
    fn is_stopped(&self) -> bool {
        self.0.runner.is_stopped()
    }

    /// The cluster to use, if the command calls tasks or scorers there. A debugger needs them here.
    #[getter]
    fn dask(&self) -> Option<&str> {
        let request = &self.0.request;
        request.settings.dask.as_deref().filter(|_| !request.list && !request.settings.pdb)
    }

    /// The audit hook that reports the files which are used, other than those in the `installed` folders.
    fn file_hook(&self, installed: Vec<PathBuf>) -> FileHook {
        FileHook::new(self.0.runner.clone(), installed)
    }

    fn refuse(&self, reason: String) {
        self.0.refuse(reason);
    }

    fn halt(&self, reason: String) {
        self.0.runner.stop(Stop::Halted(reason));
    }

    fn interrupt(&self) {
        self.0.runner.stop(Stop::Interrupted);
    }

    fn report_problem(&self, place: String, failure: FailureParts) {
        self.0.runner.report(Problem { place, failure: failure.into() });
    }

    /// Names the file to blame, should the process die now.
    fn importing(&self, file: Option<PathBuf>) {
        self.0.runner.emit(Event::Importing(file));
    }

    fn note(&self, text: String) {
        self.0.runner.emit(Event::Note(text));
    }

    fn perform(&self, py: Python, evals: Vec<(Place, Py<PyAny>)>) {
        let evals = evals.into_iter().map(declared).collect();
        py.detach(|| self.0.perform(evals));
    }
}
