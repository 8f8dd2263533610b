//! Python objects to JSON snapshots, and back.

use std::fmt::Display;

use evalstand_core::value::{self, Object, Value};
use evalstand_dataset::limits::NESTING;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyDict, PyFloat, PyFrozenSet, PyInt, PyList, PySet, PyString, PyTuple};
use serde::Serialize;

/// A structure that shares its parts can unfold to far more values than it holds.
const MOST_VALUES: usize = 5_000_000;

pub type Any<'py> = Bound<'py, PyAny>;

pub fn value_error(error: impl Display) -> PyErr {
    PyValueError::new_err(error.to_string())
}

/// Text, with U+FFFD for a lone surrogate.
pub struct Text(pub String);

impl FromPyObject<'_, '_> for Text {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Ok(Self(text_of(&*object.cast::<PyString>()?)))
    }
}

/// PyO3's lossy conversion would make three characters of each lone surrogate.
fn text_of(text: &Bound<PyString>) -> String {
    text.to_cow().map(Into::into).unwrap_or_else(|_| {
        let units = text.call_method1("encode", ("utf-16-le", "surrogatepass"));
        let mended =
            units.and_then(|units| units.call_method1("decode", ("utf-16-le", "replace"))?.extract());
        mended.unwrap_or_else(|_| text.to_string_lossy().into())
    })
}

pub fn type_name(object: &Any) -> String {
    object.get_type().name().map_or_else(|_| "object".into(), |name| name.to_string_lossy().into())
}

/// `object` as JSON. A part with no JSON form becomes a marked `repr`, but a failure of our own never does.
pub fn snapshot(object: &Any) -> PyResult<Value> {
    Ok(snapshot_output(object)?.0)
}

/// The same, and whether the JSON would read back as another kind of object.
pub fn snapshot_output(object: &Any) -> PyResult<(Value, bool)> {
    let mut snapshot = Snapshot { path: Vec::new(), values_left: MOST_VALUES, converted: false };
    Ok((snapshot.take(object)?, snapshot.converted))
}

/// Whether `object` is a set, whose snapshot is a sorted list.
pub fn is_set(object: &Any) -> bool {
    object.is_instance_of::<PySet>() || object.is_instance_of::<PyFrozenSet>()
}

fn is_json_type(object: &Any) -> bool {
    object.cast_exact::<PyString>().is_ok_and(|text| text.to_cow().is_ok())
        || object.is_exact_instance_of::<PyInt>()
        || object.is_exact_instance_of::<PyFloat>()
        || object.is_exact_instance_of::<PyBool>()
        || object.is_exact_instance_of::<PyList>()
        || object.is_exact_instance_of::<PyDict>()
        || object.is_none()
}

/// A mapping as a JSON object; `None` is an empty one.
pub fn snapshot_object(object: &Any, what: &str) -> PyResult<Object> {
    as_object(snapshot(object)?, object, what)
}

/// The same, from the `snapshot` that has been taken of `object`.
pub fn as_object(snapshot: Value, object: &Any, what: &str) -> PyResult<Object> {
    match snapshot {
        Value::Null => Ok(Object::new()),
        Value::Object(fields) if !fields.contains_key("$repr") => Ok(fields),
        _ => Err(value_error(format!("{what} must be a dict, not {}", type_name(object)))),
    }
}

struct Snapshot {
    /// The addresses of the containers around the present value.
    path: Vec<usize>,
    values_left: usize,
    converted: bool,
}

impl Snapshot {
    fn take(&mut self, object: &Any) -> PyResult<Value> {
        self.values_left = self.values_left.saturating_sub(1);
        self.converted = self.converted || !is_json_type(object);
        if let Ok(text) = object.cast::<PyString>() {
            return Ok(text_of(text).into());
        } else if object.is_none() {
            return Ok(Value::Null);
        } else if let Ok(flag) = object.cast::<PyBool>() {
            return Ok(flag.is_true().into());
        } else if let Ok(number) = object.cast::<PyFloat>() {
            return if number.value().is_finite() { Ok(number.value().into()) } else { opaque(object) };
        } else if object.is_instance_of::<PyInt>()
            && let Ok(number) =
                object.extract::<i64>().map(Value::from).or_else(|_| object.extract::<u64>().map(Value::from))
        {
            return Ok(number);
        }
        let address = object.as_ptr().addr();
        if self.path.contains(&address) {
            return Ok(value::opaque(&type_name(object), "<cycle>"));
        } else if self.path.len() >= NESTING || self.values_left == 0 {
            return Ok(value::opaque(&type_name(object), "<too deep or too large>"));
        }
        self.path.push(address);
        let taken = self.take_container(object);
        self.path.pop();
        taken?.map_or_else(|| opaque(object), Ok)
    }

    /// `None` if `object` has no JSON form.
    fn take_container(&mut self, object: &Any) -> PyResult<Option<Value>> {
        if let Ok(list) = object.cast::<PyList>() {
            list.iter().map(|item| self.take(&item)).collect::<PyResult<_>>().map(Some)
        } else if let Ok(tuple) = object.cast::<PyTuple>() {
            tuple.iter().map(|item| self.take(&item)).collect::<PyResult<_>>().map(Some)
        } else if let Ok(dict) = object.cast::<PyDict>() {
            // A copy, because another thread may change the dict while an item's own code runs.
            let dict = dict.copy()?;
            let mut fields = Object::with_capacity(dict.len());
            for (key, item) in dict {
                self.converted |= !key.is_instance_of::<PyString>();
                let key = match self.take(&key)? {
                    Value::String(text) => text,
                    other => value::display(&other).into(),
                };
                if fields.insert(key, self.take(&item)?).is_some() {
                    return Ok(None);
                }
            }
            Ok(Some(fields.into()))
        } else {
            static SIMPLIFY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
            let simpler =
                SIMPLIFY.import(object.py(), "evalstand._snapshot", "simplify")?.call1((object,))?;
            self.converted = true;
            (!simpler.is(object.py().NotImplemented())).then(|| self.take(&simpler)).transpose()
        }
    }
}

fn opaque(object: &Any) -> PyResult<Value> {
    static DESCRIBE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let describe = DESCRIBE.import(object.py(), "evalstand._snapshot", "describe")?;
    Ok(value::opaque(&type_name(object), &describe.call1((object,))?.extract::<Text>()?.0))
}

/// A copy of an input made only of Python's own plain types, or `None` if it holds anything else.
pub fn copy_plain<'py>(object: &Any<'py>, depth: usize) -> Option<Any<'py>> {
    let py = object.py();
    let is_atom = object.is_exact_instance_of::<PyString>()
        || object.is_exact_instance_of::<PyInt>()
        || object.is_exact_instance_of::<PyFloat>()
        || object.is_exact_instance_of::<PyBool>()
        || object.is_none();
    let copy = |item: Any<'py>| copy_plain(&item, depth + 1);
    if is_atom {
        Some(object.clone())
    } else if depth >= 16 {
        None
    } else if let Ok(list) = object.cast_exact::<PyList>() {
        PyList::new(py, list.iter().map(copy).collect::<Option<Vec<_>>>()?).ok().map(Bound::into_any)
    } else if let Ok(tuple) = object.cast_exact::<PyTuple>() {
        PyTuple::new(py, tuple.iter().map(copy).collect::<Option<Vec<_>>>()?).ok().map(Bound::into_any)
    } else {
        let copied = PyDict::new(py);
        for (key, item) in object.cast_exact::<PyDict>().ok()?.copy().ok()? {
            copied.set_item(key, copy(item)?).ok()?;
        }
        Some(copied.into_any())
    }
}

/// JSON as Python's plain types.
pub fn to_python<'py>(py: Python<'py>, value: &Value) -> PyResult<Any<'py>> {
    match value {
        Value::Null => Ok(py.None().into_bound(py)),
        Value::Bool(flag) => flag.into_bound_py_any(py),
        Value::Number(number) => match number.as_i128() {
            Some(whole) => match i64::try_from(whole) {
                Ok(small) => small.into_bound_py_any(py),
                Err(_) => whole.into_bound_py_any(py),
            },
            None => number.as_f64().into_bound_py_any(py),
        },
        Value::String(text) => text.into_bound_py_any(py),
        Value::Array(items) => {
            items.iter().map(|item| to_python(py, item)).collect::<PyResult<Vec<_>>>()?.into_bound_py_any(py)
        }
        Value::Object(fields) => to_dict(py, fields).map(Bound::into_any),
    }
}

pub fn to_dict<'py>(py: Python<'py>, fields: &Object) -> PyResult<Bound<'py, PyDict>> {
    let dict = PyDict::new(py);
    fields.iter().try_for_each(|(key, field)| dict.set_item(key, to_python(py, field)?))?;
    Ok(dict)
}

/// Anything of ours, in the shape of its JSON.
pub fn serialize<'py>(py: Python<'py>, value: &impl Serialize) -> PyResult<Any<'py>> {
    to_python(py, &serde_json::to_value(value).map_err(value_error)?)
}
