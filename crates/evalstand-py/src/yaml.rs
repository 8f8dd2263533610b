//! [`YamlEval`]: an eval file in YAML, for pytest to collect.

use std::path::PathBuf;
use std::sync::Arc;

use evalstand_core::event::Problem;
use evalstand_engine::host::{Host, Jobs, Lane, Ticket};
use evalstand_engine::plan::Declared;
use pyo3::prelude::*;

use crate::plan::{EvalPlan, Settings};

/// The place of a fault, and its message.
type Fault = (String, String);

/// An eval file in YAML, with its cases loaded. It has either a `plan` or a `fault`.
#[pyclass(frozen, get_all, module = "evalstand._native")]
pub struct YamlEval {
    /// Empty if the file could not be read.
    name: String,
    file: PathBuf,
    line: Option<u32>,
    plan: Option<Py<EvalPlan>>,
    fault: Option<Fault>,
}

#[pymethods]
impl YamlEval {
    #[new]
    fn new(py: Python, file: PathBuf, settings: &Settings) -> PyResult<Self> {
        let mut name = String::new();
        let loaded = py.detach(|| {
            let Declared { declaration, load } = evalstand::internal::yaml::declare(&file, &settings.0)?;
            name.clone_from(&declaration.name);
            load().map_err(|failure| Problem { place: declaration.place(), failure })
        });
        let (plan, fault) = match loaded {
            Ok(mut plan) => {
                plan.host = Arc::new(Interruptible(plan.host));
                (Some(Py::new(py, EvalPlan::from(plan))?), None)
            }
            Err(problem) => (None, Some((problem.place, problem.failure.message))),
        };
        Ok(Self { name, file, line: None, plan, fault })
    }
}

/// Runs no Python code, so it has to ask Python whether Ctrl-C was pressed.
struct Interruptible(Arc<dyn Host>);

impl Host for Interruptible {
    fn begin(&self) -> Result<(), String> {
        self.0.begin()
    }

    fn add_worker(&self, jobs: &Arc<dyn Jobs>, lane: Lane) -> Result<(), String> {
        self.0.add_worker(jobs, lane)
    }

    fn cancel(&self, ticket: Ticket) {
        self.0.cancel(ticket);
    }

    fn interrupted(&self) -> bool {
        Python::attach(|py| py.check_signals().is_err())
    }

    fn end(&self) {
        self.0.end();
    }
}
