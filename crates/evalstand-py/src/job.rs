//! [`Job`]: one call of a task, a scorer or the columns, as a Python worker holds it.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use evalstand::internal::report::Exported;
use evalstand_core::{CaseResult, Failure};
use evalstand_engine::host;
use evalstand_engine::host::{CaseUses, Live, Output, PACKED, Packed, Reply, Step};
use parking_lot::Mutex;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyDict;

use crate::cases::case_to_python;
use crate::convert::{
    Any, Text, copy_plain, is_set, serialize, snapshot_object, snapshot_output, to_python, value_error,
};
use crate::packed::{pack, unpack};
use crate::scope::Scope;
use crate::scores::{equality, scores_from_python};

/// Past this many bytes, built-in scorers take longer than handing Python's lock to another worker does.
const LONG_OUTPUT: usize = 4096;

/// The Python objects of one eval.
pub struct Code {
    /// The user's own objects. A case that has none here is made from its JSON while it runs.
    pub cases: Vec<Option<Py<PyAny>>>,
    /// The metadata of such cases that a scorer or a fixture has changed, for the next one to read.
    pub changed_metadata: Mutex<HashMap<usize, Py<PyDict>>>,
    pub tasks: Vec<Py<PyAny>>,
    /// Each takes the output and the case. Built-in scorers have `None`.
    pub scorers: Vec<Option<Py<PyAny>>>,
    /// The functions among the cases' own scorers, by the case's position and the scorer's.
    pub own_scorers: HashMap<(usize, usize), Py<PyAny>>,
    /// Takes the case, and returns an `evalstand._fixture.Fixture`.
    pub set_up: Option<Py<PyAny>>,
    /// Takes the result as a dict, and the output.
    pub columns: Option<Py<PyAny>>,
    /// Takes (task, position, repeat) and the output, for `Eval.run`.
    pub keep_output: Option<Py<PyAny>>,
    pub uses_equality: bool,
}

impl Code {
    fn case<'py>(&self, py: Python<'py>, position: usize) -> Option<&Any<'py>> {
        Some(self.cases.get(position)?.as_ref()?.bind(py))
    }

    /// See [`host::Host::pack_input`].
    pub fn pack_input(&self, py: Python, position: usize) -> PyResult<Option<String>> {
        let Some(case) = self.case(py, position) else { return Ok(None) };
        let input = case.getattr("input")?;
        (snapshot_output(&input)?.1 || is_set(&input)).then(|| pack(&input)).transpose()
    }

    /// See [`host::Host::unpack_output`].
    pub fn unpack_output(&self, py: Python, result: &CaseResult, packed: Option<&str>) -> PyResult<Output> {
        let output = packed.map_or_else(|| to_python(py, &result.output), |packed| unpack(py, packed))?;
        let expected = match self.case(py, result.position) {
            Some(case) => case.getattr("expected")?,
            None => to_python(py, &result.case.expected)?,
        };
        Ok(Output {
            value: Default::default(),
            converted: result.converted,
            equal: self.uses_equality.then(|| equality(&output, &expected)),
            is_unordered: is_set(&output),
            live: Some(Arc::new(output.unbind())),
            latency: Duration::ZERO,
        })
    }
}

/// One call into the user's code. It is also the scope of that call.
#[pyclass(frozen, extends = Scope, module = "evalstand._native")]
pub struct Job {
    engine: Arc<dyn host::Jobs>,
    job: host::Job,
    called: OnceLock<Instant>,
    /// How long the call took, if that was measured on another machine.
    took: OnceLock<Duration>,
    /// The part of the call that was our own start-up.
    start_up: OnceLock<Duration>,
    /// The metadata of the case that was made for this call.
    metadata: Mutex<Option<Py<PyDict>>>,
}

impl Job {
    pub fn new(py: Python<'_>, engine: Arc<dyn host::Jobs>, job: host::Job) -> PyResult<Bound<'_, Self>> {
        let scope = PyClassInitializer::from(Scope(job.scope()));
        Bound::new(
            py,
            scope.add_subclass(Self {
                engine,
                job,
                called: OnceLock::new(),
                took: OnceLock::new(),
                start_up: OnceLock::new(),
                metadata: Mutex::default(),
            }),
        )
    }

    fn code(&self) -> PyResult<&Code> {
        self.job.eval.downcast_ref().ok_or_else(|| value_error("the job is not of a Python eval"))
    }

    fn live_case<'py>(&self, py: Python<'py>) -> PyResult<Option<Any<'py>>> {
        static VARIED: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let case = self.code()?.cases.get(self.job.unit().position).and_then(Option::as_ref);
        let as_it_runs = |case: &Py<PyAny>| match &self.job.change {
            Some(change) => VARIED.import(py, "evalstand._vary", "varied")?.call1((case, &change.texts)),
            None => Ok(case.bind(py).clone()),
        };
        case.map(as_it_runs).transpose()
    }

    fn result(&self) -> PyResult<CaseResult> {
        self.job.result().ok_or_else(|| value_error("the case has already ended"))
    }

    /// The task's own object or, where that is gone, its snapshot.
    fn output<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        match self.job.live_output().and_then(|live| Some(live.downcast_ref::<Py<PyAny>>()?.bind(py).clone()))
        {
            Some(output) => Ok(output),
            None => to_python(py, &self.result()?.output),
        }
    }

    /// A task may change its input. Objects of other types, such as clients, are copied only when the
    /// case may run more than once, since copying them can be slow or impossible.
    fn own_input<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        static DEEP_COPY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let Some(case) = self.live_case(py)? else {
            let packed = self.job.case().metadata.get(PACKED).filter(|_| self.job.scope().is_at_commit());
            return match packed.and_then(|it| it.as_str()) {
                Some(packed) => unpack(py, packed),
                None => to_python(py, &self.job.case().input),
            };
        };
        let input = case.getattr(intern!(py, "input"))?;
        match copy_plain(&input, 0) {
            Some(copy) => Ok(copy),
            None if self.job.uses == CaseUses::Once => Ok(input),
            None => match DEEP_COPY.import(py, "copy", "deepcopy")?.call1((&input,)) {
                Err(_) if self.job.uses == CaseUses::OnceSoFar => Ok(input),
                copy => copy.map_err(|error| {
                    value_error(format!("each repeat and variant needs its own copy of the input, but it cannot be copied ({error}); let the task build that part"))
                }),
            },
        }
    }

    /// A scorer may change a list or a dict that is expected, as by removing what it has matched.
    fn own_case<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        let Some(case) = self.live_case(py)? else { return self.made_case(py) };
        let expected = case.getattr(intern!(py, "expected"))?;
        match copy_plain(&expected, 0).filter(|copy| !copy.is(&expected)) {
            Some(copy) => case.call_method1(intern!(py, "_expecting"), (copy,)),
            None => Ok(case),
        }
    }

    fn made_case<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        let (case, name) = (case_to_python(py, self.job.case())?, intern!(py, "metadata"));
        let position = self.job.unit().position;
        let changed = self.code()?.changed_metadata.lock().get(&position).map(|it| it.clone_ref(py));
        match changed {
            Some(metadata) => case.setattr(name, metadata)?,
            None => {
                let metadata = case.getattr(name)?.cast_into::<PyDict>()?;
                *self.metadata.lock() = Some(metadata.unbind());
            }
        }
        Ok(case)
    }

    fn keep_changed_metadata(&self, py: Python) {
        let Some(metadata) = self.metadata.lock().take() else { return };
        let (now, given) = (metadata.bind(py), &self.job.case().metadata);
        let is_same = now.len() == given.len()
            && (given.is_empty() || snapshot_object(now, "metadata").is_ok_and(|it| it == *given));
        if !is_same && let Ok(code) = self.code() {
            // Dropping one may run Python code, which must not happen under the lock.
            let _replaced = code.changed_metadata.lock().insert(self.job.unit().position, metadata);
        }
    }

    fn task_reply(&self, output: &Any, latency: Duration) -> PyResult<Reply> {
        if self.job.turn().is_some() {
            let (value, converted) = snapshot_output(output)?;
            return Ok(Reply::Output(Output {
                value,
                converted,
                live: None,
                equal: None,
                is_unordered: false,
                latency,
            }));
        }
        let (py, code, unit) = (output.py(), self.code()?, self.job.unit());
        let expected = || match self.live_case(py)? {
            Some(case) => case.getattr(intern!(py, "expected")),
            None => to_python(py, &self.job.case().expected),
        };
        let equal =
            code.uses_equality.then(expected).transpose()?.map(|expected| equality(output, &expected));
        if let Some(keep) = code.keep_output.as_ref().filter(|_| self.job.change.is_none()) {
            keep.call1(py, ((self.job.task, unit.position, unit.repeat), output))?;
        }
        let is_needed = code.columns.is_some()
            || !code.own_scorers.is_empty()
            || code.scorers.iter().any(Option::is_some);
        let (value, converted) = snapshot_output(output)?;
        let live = match (converted || is_set(output)) && self.job.scope().is_at_commit() {
            true => Some(Arc::new(Packed(pack(output)?)) as Live),
            false => is_needed.then(|| Arc::new(output.clone().unbind()) as Live),
        };
        Ok(Reply::Output(Output { value, converted, live, equal, is_unordered: is_set(output), latency }))
    }
}

/// Before 3.14, a Python that is exiting unwinds each daemon thread that wakes, such as that of a task which
/// timed out. That aborts the process when it reaches PyO3, so dropping this stops the thread for good instead.
struct ParkOnExit;

impl Drop for ParkOnExit {
    fn drop(&mut self) {
        while !std::thread::panicking() {
            std::thread::park();
        }
    }
}

impl Job {
    #[inline(never)]
    fn call_step<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        let code = self.code()?;
        let function = |slot: Option<&Py<PyAny>>| {
            slot.map(|it| it.bind(py).clone()).ok_or_else(|| value_error("nothing to call"))
        };
        match self.job.step {
            Step::SetUp => function(code.set_up.as_ref())?.call1((self.own_case(py)?,)),
            Step::TearDown => function(self.fixture(py).as_ref())?.call_method0("tear_down"),
            Step::Task => {
                let mut input = self.own_input(py)?;
                if let Some(turn) = self.job.turn() {
                    let turn = serialize(py, turn)?;
                    turn.set_item(intern!(py, "input"), input)?;
                    input = turn;
                }
                self.called.get_or_init(Instant::now);
                code.tasks[self.job.task].bind(py).call1((input,))
            }
            Step::Scorer(scorer) => {
                let own = || code.own_scorers.get(&(self.job.unit().position, scorer));
                function(code.scorers.get(scorer).map_or_else(own, Option::as_ref))?
                    .call1((self.output(py)?, self.own_case(py)?))
            }
            Step::Columns => {
                let result = serialize(py, &Exported::from(&self.result()?))?;
                function(code.columns.as_ref())?.call1((result, self.output(py)?))
            }
        }
    }
}

#[pymethods]
impl Job {
    #[getter]
    fn ticket(&self) -> u64 {
        self.job.ticket
    }

    /// Calls the user's function, and returns what that returns.
    fn call<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        let guard = ParkOnExit;
        let returned = self.call_step(py);
        std::mem::forget(guard);
        returned
    }

    /// None when a stored output is scored again.
    fn fixture(&self, py: Python) -> Option<Py<PyAny>> {
        Some(self.job.scope().fixture()?.downcast_ref::<Py<PyAny>>()?.clone_ref(py))
    }

    fn trace<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        to_python(py, &self.job.trace().ok_or_else(|| value_error("the case has already ended"))?)
    }

    fn stop_clock(&self) {
        self.engine.stop_clock(&self.job);
    }

    fn start_clock(&self) {
        self.engine.start_clock(&self.job);
    }

    fn withdraw(&self) -> bool {
        self.engine.withdraw(&self.job)
    }

    fn start_over(&self) {
        self.job.start_over();
    }

    fn took(&self, seconds: f64) {
        self.took.get_or_init(|| Duration::try_from_secs_f64(seconds).unwrap_or_default());
    }

    fn discount(&self, seconds: f64) {
        self.start_up.get_or_init(|| Duration::try_from_secs_f64(seconds).unwrap_or_default());
    }

    /// Answers with what the function returned.
    fn finish(&self, returned: &Any) {
        self.keep_changed_metadata(returned.py());
        let reply = match self.job.step {
            Step::Task => {
                let start_up = self.start_up.get().copied().unwrap_or_default();
                let here = || self.called.get().map(|called| called.elapsed().saturating_sub(start_up));
                self.task_reply(returned, self.took.get().copied().or_else(here).unwrap_or_default())
            }
            Step::SetUp => Ok(Reply::Fixture(Arc::new(returned.clone().unbind()))),
            Step::TearDown => Ok(Reply::Done),
            Step::Scorer(_) => Ok(Reply::Scores(scores_from_python(returned))),
            Step::Columns => snapshot_object(returned, "the columns").map(Reply::Columns),
        };
        let reply = reply.unwrap_or_else(|error| Reply::Failed(Failure::new(error.to_string())));
        let is_long = |output: &Output| output.value.as_str().is_some_and(|text| text.len() > LONG_OUTPUT);
        if matches!(&reply, Reply::Output(output) if is_long(output)) {
            returned.py().detach(|| self.engine.reply(&self.job, reply));
        } else {
            self.engine.reply(&self.job, reply);
        }
    }

    /// Answers with what the function raised.
    fn fail(&self, failure: FailureParts) {
        self.engine.reply(&self.job, Reply::Failed(failure.into()));
    }
}

/// A message and frames, as `evalstand._failure` makes them.
#[derive(FromPyObject)]
pub struct FailureParts(Text, Vec<Text>);

impl From<FailureParts> for Failure {
    fn from(FailureParts(message, frames): FailureParts) -> Self {
        Self { message: message.0, frames: frames.into_iter().map(|frame| frame.0).collect() }
    }
}
