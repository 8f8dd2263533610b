//! [`Host`]: Python's workers behind the engine's seam, and [`Engine`]: what they pull jobs from.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use evalstand_core::CaseResult;
use evalstand_engine::host;
use evalstand_engine::host::{Lane, Live, Output, Ticket};
use pyo3::call::PyCallArgs;
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;

use crate::job::{Code, Job};

/// Wraps an `evalstand._host.Host`. Evals that are given the same one share an engine.
#[pyclass(frozen, module = "evalstand._native")]
pub struct Host(pub Arc<dyn host::Host>);

#[pymethods]
impl Host {
    #[new]
    fn new(workers: Py<PyAny>) -> Self {
        Self(Arc::new(PythonHost { workers, was_interrupted: AtomicBool::new(false) }))
    }
}

/// The engine calls a host only on the thread that serves it, which is a Python thread.
struct PythonHost {
    workers: Py<PyAny>,
    /// Whether a call has met a Ctrl-C that the engine has not heard of yet.
    was_interrupted: AtomicBool,
}

impl PythonHost {
    /// Python raises a Ctrl-C once, in whichever method comes next, so each must keep it.
    fn tell<A: for<'py> PyCallArgs<'py>>(&self, method: &str, arguments: A) -> Result<(), String> {
        Python::attach(|py| match self.workers.call_method1(py, method, arguments) {
            Err(error) if error.is_instance_of::<PyKeyboardInterrupt>(py) => {
                self.was_interrupted.store(true, Ordering::Relaxed);
                Ok(())
            }
            outcome => outcome.map(drop).map_err(|error| error.to_string()),
        })
    }

    /// A pickle names modules, which must be those of the eval's folder.
    fn in_folder<T>(
        &self,
        eval: &Live,
        work: impl FnOnce(Python, &Code) -> PyResult<T>,
    ) -> Result<Option<T>, String> {
        let in_folder = |code| {
            Python::attach(|py| self.workers.call_method0(py, "enter_folder").and_then(|_| work(py, code)))
        };
        eval.downcast_ref().map(in_folder).transpose().map_err(|error| error.to_string())
    }
}

impl host::Host for PythonHost {
    fn pack_input(&self, eval: &Live, position: usize) -> Result<Option<String>, String> {
        self.in_folder(eval, |py, code| code.pack_input(py, position)).map(Option::flatten)
    }

    fn unpack_output(
        &self,
        eval: &Live,
        result: &CaseResult,
        packed: Option<&str>,
    ) -> Result<Option<Output>, String> {
        self.in_folder(eval, |py, code| code.unpack_output(py, result, packed))
    }

    fn begin(&self) -> Result<(), String> {
        Python::attach(|py| {
            self.workers.call_method0(py, "begin").map(drop).map_err(|error| error.to_string())
        })
    }

    fn add_worker(&self, engine: &Arc<dyn host::Jobs>, lane: Lane) -> Result<(), String> {
        self.tell("add_worker", (Engine { engine: engine.clone(), lane }, lane == Lane::Async))
    }

    fn cancel(&self, ticket: Ticket) {
        // The reply will be ignored, whether or not the job can be stopped.
        let _ = self.tell("cancel", (ticket,));
    }

    fn interrupted(&self) -> bool {
        self.was_interrupted.swap(false, Ordering::Relaxed)
            || Python::attach(|py| py.check_signals().is_err())
    }

    fn probe(&self, pulse: &host::Pulse) {
        let _ = self.tell("probe", (Beat(pulse.clone()),));
    }

    fn capacity(&self) -> usize {
        Python::attach(|py| {
            self.workers.call_method0(py, "capacity").and_then(|it| it.extract(py)).unwrap_or(0)
        })
    }

    fn end(&self) {
        Python::attach(|py| drop(self.workers.call_method0(py, "end")));
    }
}

/// Tells the engine that Python can run code.
#[pyclass(frozen, module = "evalstand._native")]
struct Beat(host::Pulse);

#[pymethods]
impl Beat {
    fn __call__(&self) {
        self.0.beat();
    }
}

/// One lane of the engine.
#[pyclass(frozen, module = "evalstand._native")]
pub struct Engine {
    engine: Arc<dyn host::Jobs>,
    lane: Lane,
}

#[pymethods]
impl Engine {
    /// Keeps Python's lock: the engine's own is never held for long, nor by a thread that needs Python's.
    fn take<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, Job>>> {
        self.engine.take(self.lane).map(|job| Job::new(py, self.engine.clone(), job)).transpose()
    }

    fn rest(&self, py: Python) -> bool {
        py.detach(|| self.engine.rest())
    }
}
