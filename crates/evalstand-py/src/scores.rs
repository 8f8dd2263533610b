//! What Python scorers return as scores, and scores as Python's `Score` objects.

use evalstand_core::Score;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyFloat, PyInt, PyList, PyTuple, PyType};

use crate::convert::{Any, Text, snapshot_object, to_dict, type_name, value_error};

fn score_type(py: Python<'_>) -> PyResult<&Bound<'_, PyType>> {
    static SCORE: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    SCORE.import(py, "evalstand._models", "Score")
}

pub fn score_to_python<'py>(py: Python<'py>, score: &Score) -> PyResult<Any<'py>> {
    let judge = score.judge.as_ref().map(|facts| serde_json::json!(facts).to_string());
    let fields = (
        &score.name,
        score.value,
        score.passed,
        &score.error,
        to_dict(py, &score.metadata)?,
        judge,
        !score.not_applicable,
    );
    score_type(py)?.call_method1(intern!(py, "_unchecked"), fields)
}

/// The scores in whatever a scorer returned. What is not a score becomes an error, never a value.
pub fn scores_from_python(returned: &Any) -> Vec<Score> {
    let read = || -> PyResult<Vec<Score>> {
        if let Some(score) = bare(returned)? {
            Ok(vec![score])
        } else if returned.is_instance_of::<PyList>() || returned.is_instance_of::<PyTuple>() {
            returned.try_iter()?.map(|item| whole(&item?, "a list with ")).collect()
        } else {
            Ok(vec![whole(returned, "")?])
        }
    };
    read().unwrap_or_else(|error| vec![Score::error("", error.value(returned.py()).to_string())])
}

/// A bool or a number, Python's or NumPy's.
fn bare(object: &Any) -> PyResult<Option<Score>> {
    if let Ok(flag) = object.cast::<PyBool>() {
        return Ok(Some(Score::verdict("", flag.is_true())));
    } else if object.is_instance_of::<PyFloat>() || object.is_instance_of::<PyInt>() {
        // An integer too large for a float is out of range, which is an error.
        return Ok(Some(Score::graded("", object.extract().unwrap_or(f64::INFINITY))));
    }
    let is_numpy = object.get_type().module()? == "numpy";
    if !is_numpy || object.getattr_opt("ndim")?.map(|ndim| ndim.eq(0)).transpose()? != Some(true) {
        return Ok(None);
    }
    Ok(match object.getattr("dtype")?.getattr("kind")?.extract()? {
        'b' => Some(Score::verdict("", object.is_truthy()?)),
        'i' | 'u' | 'f' => Some(Score::graded("", object.extract()?)),
        _ => None,
    })
}

fn whole(object: &Any, inside: &str) -> PyResult<Score> {
    let py = object.py();
    if object.is_callable() {
        return Err(value_error(
            "the scorer returned another scorer; list it with its settings, as in regex_match(pattern)",
        ));
    } else if !object.is_instance(score_type(py)?)? {
        return Err(value_error(format!(
            "a scorer returns a bool, a number from 0 to 1, a Score or a list of Scores, but this one returned {inside}{}",
            type_name(object)
        )));
    }
    let field = |name| object.getattr(name);
    let applies = object.getattr_opt(intern!(py, "_applies"))?.map_or(Ok(true), |it| it.is_truthy())?;
    let score = score_of(
        &field(intern!(py, "value"))?,
        &field(intern!(py, "passed"))?,
        &field(intern!(py, "error"))?,
    )?;
    // A scorer may hand on what a judge gave it.
    let judge = object.getattr_opt(intern!(py, "_judge"))?.filter(|facts| !facts.is_none());
    Ok(Score {
        not_applicable: !applies,
        judge: judge.and_then(|facts| serde_json::from_str(&facts.extract::<String>().ok()?).ok()),
        name: field(intern!(py, "scorer_name"))?.extract::<Text>()?.0,
        metadata: snapshot_object(&field(intern!(py, "metadata"))?, "a score's metadata")?,
        ..score
    })
}

fn score_of(value: &Any, passed: &Any, error: &Any) -> PyResult<Score> {
    let wrong = |field, kind, given: &Any| {
        value_error(format!("a score's {field} is {kind}, not {}", type_name(given)))
    };
    let number =
        || bare(value)?.and_then(|score| score.value).ok_or_else(|| wrong("value", "a number", value));
    let verdict =
        || bare(passed)?.and_then(|score| score.passed).ok_or_else(|| wrong("verdict", "a bool", passed));
    Ok(Score {
        value: (!value.is_none()).then(number).transpose()?,
        passed: (!passed.is_none()).then(verdict).transpose()?,
        error: (!error.is_none()).then(|| error.str()?.extract::<Text>()).transpose()?.map(|text| text.0),
        ..Score::default()
    })
}

/// The value and the verdict of a new `Score` as Python's own types, once they are found sound.
#[pyfunction]
pub fn check_score(value: &Any, passed: &Any, error: &Any) -> PyResult<(Option<f64>, Option<bool>)> {
    let score = score_of(value, passed, error)?;
    score.validate().map_err(value_error)?;
    Ok((score.value, score.passed))
}

/// Python's `==`, which may raise, as it does for arrays.
pub fn equality(output: &Any, expected: &Any) -> Result<bool, String> {
    output.eq(expected).map_err(|error| format!("output and expected cannot be compared with ==: {error}"))
}

pub fn scores_to_python(py: Python, scores: &[evalstand_core::Score]) -> PyResult<Vec<Py<PyAny>>> {
    scores.iter().map(|score| Ok(score_to_python(py, score)?.unbind())).collect()
}
