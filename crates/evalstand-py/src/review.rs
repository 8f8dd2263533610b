//! The human layer of `check`, asked through Python's own `input`, so that notebooks can answer too.

use evalstand::check::{Check, Checked};
use evalstand::internal::dialogue::Dialogue;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyEOFError, PyOSError, PyRuntimeError};
use pyo3::prelude::*;

use crate::convert::serialize;
use crate::scores::scores_to_python;

struct Person {
    builtins: Py<PyModule>,
    /// Raised once the dialogue has ended, such as `KeyboardInterrupt`.
    error: Option<PyErr>,
}

impl Dialogue for Person {
    fn say(&mut self, text: &str) {
        let text = text.strip_suffix('\n').unwrap_or(text);
        Python::attach(|py| drop(self.builtins.call_method1(py, "print", (text,))));
    }

    fn ask(&mut self, prompt: &str) -> Option<String> {
        Python::attach(|py| {
            // Each is how a closed, captured or missing standard input refuses.
            let is_absent = |it: &PyErr| {
                it.is_instance_of::<PyEOFError>(py)
                    || it.is_instance_of::<PyOSError>(py)
                    || it.is_instance_of::<PyRuntimeError>(py)
            };
            let answer =
                self.builtins.bind(py).call_method1("input", (prompt,)).map(|answer| answer.to_string());
            answer.map_err(|error| self.error = Some(error).filter(|error| !is_absent(error))).ok()
        })
    }
}

/// A check that waits for a person.
#[pyclass(frozen, module = "evalstand._native")]
pub struct Question(pub Check, pub Checked);

#[pymethods]
impl Question {
    /// Asks on this thread, and returns what became of the check.
    fn ask(&self, py: Python) -> PyResult<Py<PyAny>> {
        let mut person = Person { builtins: py.import("builtins")?.unbind(), error: None };
        let mut checked = self.1.clone();
        // The person may be answering another thread, which needs the interpreter.
        checked.add_label(py.detach(|| self.0.ask(&mut person)));
        person.error.map_or_else(|| checked_to_python(py, &checked), Err)
    }
}

/// The status, the layer and the scores.
pub fn checked_to_python(py: Python, checked: &Checked) -> PyResult<Py<PyAny>> {
    (serialize(py, &checked.status)?, serialize(py, &checked.layer)?, scores_to_python(py, &checked.scores)?)
        .into_py_any(py)
}
