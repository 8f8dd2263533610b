//! The human layer of `check`, asked through Python's own `input`, so that notebooks can answer too.

use evalstand::Rubric;
use evalstand::check::Checked;
use evalstand::internal::dialogue::Dialogue;
use evalstand_history::labels;
use evalstand_history::labels::DEFAULT_CRITERION;
use pyo3::exceptions::{PyEOFError, PyOSError, PyRuntimeError};
use pyo3::prelude::*;

use crate::cases::case_from_python;
use crate::convert::{Any, serialize, snapshot, value_error};
use crate::judges::scores_to_python;

struct Person<'py> {
    builtins: Bound<'py, PyModule>,
    /// Raised once the dialogue has ended, such as `KeyboardInterrupt`.
    error: Option<PyErr>,
}

impl Dialogue for Person<'_> {
    fn say(&mut self, text: &str) {
        let _ = self.builtins.call_method1("print", (text.strip_suffix('\n').unwrap_or(text),));
    }

    fn ask(&mut self, prompt: &str) -> Option<String> {
        let py = self.builtins.py();
        // Each is how a closed, captured or missing standard input refuses.
        let is_absent = |it: &PyErr| {
            it.is_instance_of::<PyEOFError>(py)
                || it.is_instance_of::<PyOSError>(py)
                || it.is_instance_of::<PyRuntimeError>(py)
        };
        let answer = self.builtins.call_method1("input", (prompt,)).map(|answer| answer.to_string());
        answer.map_err(|error| self.error = Some(error).filter(|error| !is_absent(error))).ok()
    }
}

/// The status and the scores that a person's answer gives. `rubric` is one, or a built-in one's name.
#[pyfunction]
pub fn ask_person<'py>(
    case: &Any<'py>,
    response: &Any<'py>,
    rubric: &Any<'py>,
) -> PyResult<(Any<'py>, Vec<Py<PyAny>>)> {
    let py = case.py();
    let rubric = match snapshot(rubric)? {
        own if own.is_object() => Rubric::from_value(own),
        name => labels::find_rubric(name.as_str().unwrap_or(DEFAULT_CRITERION), []),
    };
    let mut person = Person { builtins: py.import("builtins")?, error: None };
    let label = evalstand::internal::dialogue::ask_about(
        &case_from_python(case)?,
        &snapshot(response)?,
        rubric.map_err(value_error)?,
        &mut person,
    );
    person.error.map_or(Ok(()), Err)?;
    let checked = Checked::by_person(label);
    Ok((serialize(py, &checked.status)?, scores_to_python(py, &checked.scores)?))
}
