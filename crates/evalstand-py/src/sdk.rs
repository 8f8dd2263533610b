//! What the hooks in `evalstand._sdks` ask about an HTTP request, and tell of its response.

use std::borrow::Cow;

use evalstand_engine::gateway::{Pass, STAND_IN_KEY};
use evalstand_engine::llm;
use evalstand_engine::llm::{Caller, Env, Verdict, keys_to_stand_in_for};
use parking_lot::Mutex;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::convert::{Any, Text};
use crate::scope::Scope;

type RawHeaders = Vec<(PyBackedBytes, PyBackedBytes)>;
/// A status, headers and a body.
type Answer = (u16, Vec<(&'static str, String)>, Cow<'static, [u8]>);

fn texts(headers: &RawHeaders) -> Vec<(&str, &str)> {
    let pairs =
        headers.iter().map(|(name, value)| Some((str::from_utf8(name).ok()?, str::from_utf8(value).ok()?)));
    pairs.flatten().collect()
}

fn parts(answer: llm::Answer) -> Answer {
    (answer.status, answer.headers, answer.body.into())
}

fn caller(scope: Option<&Scope>) -> Option<Caller> {
    Caller::in_run(scope.map(|scope| scope.0.clone()))
}

/// Whether [`intercept`] must see a request.
#[pyfunction]
pub fn watches(scope: Option<&Scope>, method: &str, url: Text, user_agent: Text) -> bool {
    caller(scope).is_some_and(|caller| caller.watches(method, &url.0, &user_agent.0))
}

/// `None` for a request that is no model call, an answer to give in its place, or the call to report to.
#[pyfunction]
pub fn intercept<'py>(
    py: Python<'py>,
    scope: Option<&Scope>,
    url: Text,
    headers: RawHeaders,
    body: &[u8],
) -> PyResult<Option<Any<'py>>> {
    let Some(caller) = caller(scope) else { return Ok(None) };
    match py.detach(|| caller.intercept(&url.0, &texts(&headers), body)) {
        Verdict::Pass => Ok(None),
        Verdict::Answer(answer) => parts(answer).into_bound_py_any(py).map(Some),
        Verdict::Send(call) => SdkCall(Mutex::new(call)).into_bound_py_any(py).map(Some),
    }
}

/// What to add to the environment `env` of a new process, so that its model calls are seen.
#[pyfunction]
pub fn gateway_variables(scope: Option<&Scope>, env: Vec<(Text, Text)>) -> PyResult<Vec<(String, String)>> {
    let env = Env::fixed(env.into_iter().map(|(name, value)| (name.0, value.0)));
    Pass::new(scope.map(|scope| &scope.0), &env).map(Pass::keep).map_err(PyOSError::new_err)
}

/// The variables that SDKs want and this process lacks, each with a value that will do for the cache.
#[pyfunction]
pub fn stand_in_keys() -> Vec<(&'static str, &'static str)> {
    keys_to_stand_in_for(&Env::default()).into_iter().map(|name| (name, STAND_IN_KEY)).collect()
}

/// One attempt of an SDK.
#[pyclass(frozen, module = "evalstand._native")]
pub struct SdkCall(Mutex<llm::SdkCall>);

#[pymethods]
impl SdkCall {
    /// The seconds to sleep before asking again, `None` to send now, or an answer to give instead.
    fn wait<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        let turn = self.0.lock().wait();
        match turn {
            Ok(wait) => wait.map(|wait| wait.as_secs_f64()).into_bound_py_any(py),
            Err(answer) => parts(answer).into_bound_py_any(py),
        }
    }

    fn head(&self, status: u16, headers: RawHeaders) {
        self.0.lock().head(status, &texts(&headers));
    }

    fn chunk(&self, bytes: &[u8]) {
        self.0.lock().chunk(bytes);
    }

    fn finish(&self, py: Python) {
        py.detach(|| self.0.lock().finish());
    }

    fn fail(&self, cause: Text, connected: bool) {
        self.0.lock().fail(&cause.0, connected);
    }

    fn abandon(&self, py: Python) {
        py.detach(|| self.0.lock().abandon());
    }
}
