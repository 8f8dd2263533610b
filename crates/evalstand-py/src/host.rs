//! [`Host`]: Python's workers behind the engine's seam, and [`Engine`]: what they pull jobs from.

use std::sync::Arc;

use evalstand::engine::{self, Lane, Ticket};
use pyo3::prelude::*;

use crate::job::Job;

/// Wraps an `evalstand._host.Host`. Evals that are given the same one share an engine.
#[pyclass(frozen, module = "evalstand._native")]
pub struct Host(pub Arc<dyn engine::Host>);

#[pymethods]
impl Host {
    #[new]
    fn new(workers: Py<PyAny>) -> Self {
        Self(Arc::new(PythonHost(workers)))
    }
}

/// The engine calls a host only on the thread that serves it, which is a Python thread.
struct PythonHost(Py<PyAny>);

impl engine::Host for PythonHost {
    fn begin(&self) -> Result<(), String> {
        Python::attach(|py| self.0.call_method0(py, "begin").map(drop).map_err(|error| error.to_string()))
    }

    fn add_worker(&self, engine: &engine::Engine, lane: Lane) -> Result<(), String> {
        let arguments = (Engine { engine: engine.clone(), lane }, lane == Lane::Async);
        Python::attach(|py| {
            self.0.call_method1(py, "add_worker", arguments).map(drop).map_err(|error| error.to_string())
        })
    }

    fn cancel(&self, ticket: Ticket) {
        // The reply will be ignored, whether or not the job can be stopped.
        Python::attach(|py| drop(self.0.call_method1(py, "cancel", (ticket,))));
    }

    fn interrupted(&self) -> bool {
        Python::attach(|py| {
            self.0.call_method0(py, "interrupted").and_then(|it| it.is_truthy(py)).unwrap_or(true)
        })
    }

    fn probe(&self, pulse: &engine::Pulse) {
        Python::attach(|py| drop(self.0.call_method1(py, "probe", (Beat(pulse.clone()),))));
    }

    fn capacity(&self) -> usize {
        Python::attach(|py| self.0.call_method0(py, "capacity").and_then(|it| it.extract(py)).unwrap_or(0))
    }

    fn end(&self) {
        Python::attach(|py| drop(self.0.call_method0(py, "end")));
    }
}

/// Tells the engine that Python can run code.
#[pyclass(frozen, module = "evalstand._native")]
struct Beat(engine::Pulse);

#[pymethods]
impl Beat {
    fn __call__(&self) {
        self.0.beat();
    }
}

/// One lane of the engine.
#[pyclass(frozen, module = "evalstand._native")]
pub struct Engine {
    engine: engine::Engine,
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
