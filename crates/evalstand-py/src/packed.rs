//! Python's objects as text, which takes them to and from the process of an earlier commit.

use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::convert::Any;

pub fn pack(object: &Any) -> PyResult<String> {
    object.py().import("pickle")?.call_method1("dumps", (object,))?.call_method0("hex")?.extract()
}

pub fn unpack<'py>(py: Python<'py>, text: &str) -> PyResult<Any<'py>> {
    let bytes = py.get_type::<PyBytes>().call_method1("fromhex", (text,))?;
    py.import("pickle")?.call_method1("loads", (bytes,))
}
