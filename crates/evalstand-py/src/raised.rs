//! [`RaiseHook`]: tells a result of each exception that leaves one of its functions.
//!
//! Python calls it for every frame that is unwound, so one written in Python would slow every task.

use pyo3::exceptions::{PyException, PyStopAsyncIteration, PyStopIteration};
use pyo3::intern;
use pyo3::prelude::*;

use crate::convert::Any;
use crate::scope::Scope;

/// Holds the context variable of the current scope.
#[pyclass(frozen, module = "evalstand._native")]
pub struct RaiseHook(Py<PyAny>);

#[pymethods]
impl RaiseHook {
    #[new]
    fn new(current: Py<PyAny>) -> Self {
        Self(current)
    }

    fn __call__(&self, code: &Any, _offset: &Any, error: &Any) {
        let py = error.py();
        // The text of a `StopIteration` is what a function returned.
        if error.is_instance_of::<PyException>()
            && !error.is_instance_of::<PyStopIteration>()
            && !error.is_instance_of::<PyStopAsyncIteration>()
            && let Ok(current) = self.0.bind(py).call_method0(intern!(py, "get"))
            && let Ok(scope) = current.cast::<Scope>()
        {
            let text = |it: &Any| Some(it.str().ok()?.to_string_lossy().into_owned());
            scope.get().0.note_raised(|| text(&code.getattr(intern!(py, "co_name")).ok()?).zip(text(error)));
        }
    }
}
