//! Model calls for `evalstand.llm`.

use std::sync::Arc;

use evalstand_core::value::{self, Value};
use evalstand_engine::llm;
use evalstand_engine::llm::{Caller, Error, Reply, Request};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::convert::{Any, Text, serialize, snapshot, snapshot_object, to_python, value_error};
use crate::future::{Pending, block_on};
use crate::scope::Scope;

/// One request, checked and ready to be made in one of three ways.
#[pyclass(frozen, module = "evalstand._native")]
pub struct ModelRequest(Arc<(Caller, Request)>);

#[pymethods]
impl ModelRequest {
    #[new]
    fn new(py: Python, scope: Option<&Scope>, model: Text, messages: &Any, params: &Any) -> PyResult<Self> {
        let mut caller = Caller::of(scope.map(|scope| scope.0.clone())).map_err(|error| raise(py, &error))?;
        let mut params = snapshot_object(params, "params")?;
        caller.purpose.uncached = params.shift_remove("bypass_cache").is_some_and(|it| it == true);
        let messages = snapshot(messages)?;
        for (name, given) in
            params.iter().map(|(name, it)| (name.as_str(), it)).chain([("messages", &messages)])
        {
            if let Some(kind) = value::find_opaque(given) {
                return Err(PyTypeError::new_err(format!("`{name}` holds a {kind}, which has no JSON form")));
            }
        }
        let request = Request::new(model.0).with_keywords(params).map_err(value_error)?;
        let request = match messages {
            Value::Array(messages) => Request { messages, ..request },
            Value::String(text) => request.user(text),
            _ => return Err(PyTypeError::new_err("`messages` must be a list of dicts, or the user's text")),
        };
        Ok(Self(Arc::new((caller, request))))
    }

    fn call(&self) -> Pending {
        let this = self.0.clone();
        Pending::new(async move { this.0.call(&this.1).await }, |py, outcome| {
            fields(py, &outcome.map_err(|error| raise(py, &error))?).map(Bound::unbind)
        })
    }

    fn embed(&self, texts: Vec<Text>) -> Pending {
        let (this, texts) = (self.0.clone(), texts.into_iter().map(|text| text.0).collect::<Vec<_>>());
        Pending::new(async move { this.0.embed(&this.1, &texts).await }, |py, outcome| {
            let mut embeddings = outcome.map_err(|error| raise(py, &error))?;
            // It would hold every vector a second time.
            embeddings.reply.raw = Value::Null;
            Ok((embeddings.vectors, fields(py, &embeddings.reply)?.unbind()))
        })
    }

    /// Sends nothing yet, so it does not wait.
    fn stream(&self, py: Python) -> PyResult<ModelStream> {
        let stream = block_on(py, self.0.0.stream(&self.0.1))?.map_err(|error| raise(py, &error))?;
        Ok(ModelStream(Arc::new(stream.into())))
    }
}

/// A reply that is arriving. Dropping it ends the call.
#[pyclass(frozen, module = "evalstand._native")]
pub struct ModelStream(Arc<tokio::sync::Mutex<llm::Stream>>);

#[pymethods]
impl ModelStream {
    /// The next piece of text, and at the end the fields of the reply.
    fn next(&self) -> Pending {
        let stream = self.0.clone();
        let step = async move {
            let mut stream = stream.lock().await;
            Ok((stream.next_text().await?, stream.response().cloned()))
        };
        Pending::new(step, |py, step: Result<_, Error>| {
            let (text, reply) = step.map_err(|error| raise(py, &error))?;
            Ok((text, reply.map(|reply| fields(py, &reply).map(Bound::unbind)).transpose()?))
        })
    }
}

fn fields<'py>(py: Python<'py>, reply: &Reply) -> PyResult<Bound<'py, PyDict>> {
    let fields = serialize(py, reply)?.cast_into::<PyDict>()?;
    fields.set_item("message", to_python(py, &reply.message())?)?;
    Ok(fields)
}

fn raise(py: Python, error: &Error) -> PyErr {
    let make = || {
        let arguments = (error.to_string(), serialize(py, &error.kind())?, error.status());
        py.import("evalstand.llm")?.call_method1("ModelError", arguments)
    };
    make().map_or_else(|failure| failure, PyErr::from_value)
}

/// Makes calls outside any result those of a session, until it is dropped.
#[pyclass(frozen, module = "evalstand._native")]
pub struct Serving {
    pub _guard: llm::Serving,
}

/// Loads what the first model call would load. `sends` if calls may go through our own client.
#[pyfunction]
pub fn warm_up(py: Python, sends: bool) {
    py.detach(|| Caller::in_run(None).iter().for_each(|caller| caller.client.warm_up(sends)));
}

/// `text` without keys, for what is printed outside any result while evals run.
#[pyfunction]
pub fn scrub(text: Text) -> Option<String> {
    let mut clean = text.0.clone();
    Caller::in_run(None)?.client.redactor().scrub_diagnostic(&mut clean);
    (clean != text.0).then_some(clean)
}
