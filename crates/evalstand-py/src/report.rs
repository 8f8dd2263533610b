//! [`Report`]: what a session found, for Python.

use std::path::PathBuf;

use evalstand::internal::report;
use evalstand::internal::report::{Detail, Exported, Screen};
use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;

use crate::HistoryError;
use crate::convert::{Any, Text, serialize};

#[pyclass(frozen, module = "evalstand._native")]
pub struct Report(pub evalstand::Report);

#[pymethods]
impl Report {
    #[getter]
    fn exit_code(&self) -> u8 {
        self.0.exit().code()
    }

    /// What `--output json` prints.
    fn to_dict<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        serialize(py, &self.0)
    }

    /// The results of the run at `position`, as `export` prints them.
    fn results<'py>(&self, py: Python<'py>, position: usize) -> PyResult<Vec<Any<'py>>> {
        let results = py.detach(|| self.0.results(&self.0.runs[position]));
        let results = results.map_err(|error| HistoryError::new_err(error.to_string()))?;
        results.into_iter().map(|result| serialize(py, &Exported::from(&result))).collect()
    }

    /// The summary as a terminal shows it. `brief` leaves out results, which pytest has shown already.
    fn text(&self, colour: bool, width: usize, brief: bool) -> String {
        Screen::capture(colour, width, |screen| {
            self.0.draw(screen, if brief { Detail::Figures } else { Detail::Normal })
        })
    }

    /// Writes the report as one HTML file.
    fn write_html(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| evalstand_cli::write_html(&self.0, &path)).map_err(PyOSError::new_err)
    }

    fn markdown(&self) -> PyResult<String> {
        let mut bytes = Vec::new();
        self.0.write_markdown(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into())
    }
}

/// `text` on one line, with whatever could steer a terminal spelled out.
#[pyfunction]
pub fn inert(text: Text) -> String {
    report::inert(&text.0).into()
}
