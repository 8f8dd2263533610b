//! [`Builtin`]: a built-in scorer as Python lists, configures and calls it.

use std::path::PathBuf;
use std::sync::OnceLock;

use evalstand::scorers;
use evalstand_core::Case;
use evalstand_core::scorers::{Sample, WhichTurns};
use evalstand_core::value::{Object, Value};
use evalstand_engine::judges::Judge;
use evalstand_engine::scoring::written::Wrapper;
use evalstand_engine::scoring::{ScorerPlan, catalog, written};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use serde_json::json;

use crate::cases::{case_from_python, case_to_python};
use crate::convert::{Any, is_set, snapshot, snapshot_object, to_dict, to_python, value_error};
use crate::scores::{equality, score_to_python, scores_from_python, scores_to_python};

/// The name, the settings, the folder and the wrappers of a pickled scorer.
type Parts<'py> = (String, Bound<'py, PyDict>, Any<'py>, Vec<&'static str>);

/// A built-in scorer. Called with an output, it scores; called with keywords alone, it is configured.
#[pyclass(frozen, module = "evalstand._native")]
#[derive(Clone)]
pub struct Builtin {
    name: String,
    settings: Object,
    /// Where the paths of rubric files start from.
    folder: PathBuf,
    /// What stands around it, from the inside out.
    wrappers: Vec<Wrapper>,
    /// Built on first use, so that importing the scorers costs nothing.
    plan: OnceLock<ScorerPlan>,
}

impl Builtin {
    pub fn plan(&self) -> PyResult<&ScorerPlan> {
        if let Some(plan) = self.plan.get() {
            return Ok(plan);
        }
        let plan = catalog::named_in(&self.folder, &self.name, self.settings.clone()).map_err(value_error)?;
        let plan = self.wrappers.iter().try_fold(plan, Wrapper::around).map_err(value_error)?;
        Ok(self.plan.get_or_init(|| plan))
    }

    /// The scorer as data, if its settings have braces that may be templates.
    pub fn template(&self, required: Option<f64>) -> Option<written::Written> {
        written::Written::of_code(&self.name, &self.settings, &self.folder, &self.wrappers, required)
    }

    /// The plan, with the fields of `case` that its settings name filled in.
    pub fn plan_for(&self, case: &Case) -> PyResult<ScorerPlan> {
        match self.template(None).filter(|it| it.names_field_of(std::iter::once(case))) {
            Some(template) => template.filled_from(case).map_err(value_error),
            None => self.plan().cloned(),
        }
    }

    fn configured(&self, settings: &Bound<PyDict>) -> PyResult<Self> {
        let mut configured = Self { plan: OnceLock::new(), ..self.clone() };
        configured.settings.extend(snapshot_object(settings, "the settings")?);
        let names_rubrics = settings.contains("rubric")? || settings.contains("rubrics")?;
        configured.folder = if names_rubrics { callers_folder(settings.py())? } else { self.folder.clone() };
        configured.plan()?;
        Ok(configured)
    }

    fn score<'py>(
        &self,
        output: &Any<'py>,
        expected: Option<&Any<'py>>,
        case: Option<&Any>,
    ) -> PyResult<Any<'py>> {
        let py = output.py();
        let none = py.None().into_bound(py);
        let case = case.filter(|case| !case.is_none());
        let has_case = case.is_some();
        let of_case = case.filter(|_| expected.is_none()).map(|case| case.getattr("expected")).transpose()?;
        let expected = expected.or(of_case.as_ref()).unwrap_or(&none);
        let case = Case {
            expected: snapshot(expected)?,
            ..case.map(case_from_python).transpose()?.unwrap_or_default()
        };
        let plan = if has_case { self.plan_for(&case)? } else { self.plan()?.clone() };
        let (value, equal) = (snapshot(output)?, plan.uses_equality().then(|| equality(output, expected)));
        let sample =
            Sample { equal: equal.as_ref(), is_unordered: is_set(output), ..Sample::new(&value, &case) };
        match (plan.apply_rule(0, &sample), plan.as_judge()) {
            (Some(score), _) => score_to_python(py, &score),
            (_, Some(judge)) => call_judge(Bound::new(py, self.clone())?, judge, &case, &value),
            (None, None) => Err(PyTypeError::new_err(format!("{} is not built in", self.name))),
        }
    }
}

#[pymethods]
impl Builtin {
    #[new]
    fn new(name: String) -> Self {
        Self {
            name,
            settings: Object::new(),
            folder: PathBuf::new(),
            wrappers: Vec::new(),
            plan: OnceLock::new(),
        }
    }

    /// The folder is given from the working one, since a Dask worker has the project in another place.
    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Any<'py>, Parts<'py>)> {
        let folder =
            py.import("os.path")?.call_method1("relpath", (std::path::Path::new(".").join(&self.folder),))?;
        Ok((
            py.get_type::<Self>().getattr("_restore")?,
            (
                self.name.clone(),
                to_dict(py, &self.settings)?,
                folder,
                self.wrappers.iter().map(Wrapper::key).collect(),
            ),
        ))
    }

    #[classmethod]
    fn _restore(
        _class: &Bound<pyo3::types::PyType>,
        name: String,
        settings: &Any,
        folder: PathBuf,
        wrappers: Vec<String>,
    ) -> PyResult<Self> {
        Ok(Self {
            settings: snapshot_object(settings, "the settings")?,
            folder,
            wrappers: wrappers.iter().map(|key| wrapper(key)).collect::<PyResult<_>>()?,
            ..Self::new(name)
        })
    }

    fn _inside(&self, key: &str) -> PyResult<Self> {
        let mut wrapped = Self { plan: OnceLock::new(), ..self.clone() };
        wrapped.wrappers.push(wrapper(key)?);
        wrapped.plan()?;
        Ok(wrapped)
    }

    /// As YAML would list it, without what could hold a key.
    fn _written<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        let mut settings = self.settings.clone();
        settings.retain(|key, _| !written::OF_CONNECTION.contains(&key.as_str()));
        let scorer = if settings.is_empty() { json!(self.name) } else { json!({&self.name: settings}) };
        to_python(py, &self.wrappers.iter().fold(scorer, |scorer, it| json!({it.key(): scorer})))
    }

    #[getter]
    fn __name__(&self) -> &str {
        self.plan.get().map_or(&self.name, |plan| &plan.name)
    }

    fn __repr__(&self, py: Python) -> PyResult<String> {
        let settings = to_dict(py, &self.settings)?;
        let pairs = settings.iter().map(|(key, value)| Ok(format!("{key}={}", value.repr()?)));
        let call = format!("{}({})", self.name, pairs.collect::<PyResult<Vec<_>>>()?.join(", "));
        Ok(self.wrappers.iter().fold(call, |call, it| format!("{}({call})", it.key().replace("not", "not_"))))
    }

    #[pyo3(signature = (*arguments, **settings))]
    fn __call__<'py>(
        &self,
        arguments: &Bound<'py, PyTuple>,
        settings: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Any<'py>> {
        let py = arguments.py();
        if arguments.len() > 3 {
            return Err(PyTypeError::new_err(format!(
                "{} takes an output, an expected value and a case",
                self.name
            )));
        }
        let mut positional = arguments.iter();
        let mut given = [positional.next(), positional.next(), positional.next()];
        let settings = settings.map(PyDictMethods::copy).transpose()?;
        // Without an output, `expected` is a setting.
        let scores =
            !arguments.is_empty() || settings.as_ref().map_or(Ok(false), |it| it.contains("output"))?;
        for (argument, name) in given.iter_mut().zip(["output", "expected", "case"]) {
            if let Some(settings) = settings.as_ref().filter(|_| scores || name != "expected")
                && let Some(value) = settings.get_item(name)?.filter(|_| argument.is_none())
            {
                *argument = Some(value);
                settings.del_item(name)?;
            }
        }
        match (given, settings.filter(|settings| !settings.is_empty())) {
            ([Some(output), expected, case], None) => self.score(&output, expected.as_ref(), case.as_ref()),
            ([Some(output), expected, case], Some(settings)) => {
                self.configured(&settings)?.score(&output, expected.as_ref(), case.as_ref())
            }
            ([None, None, None], settings) => {
                Ok(Bound::new(py, self.configured(&settings.unwrap_or_else(|| PyDict::new(py)))?)?.into_any())
            }
            _ => Err(PyTypeError::new_err(format!("{} needs an output to score", self.name))),
        }
    }
}

/// The wrapper that YAML writes as `key`.
pub fn wrapper(key: &str) -> PyResult<Wrapper> {
    let all = [Wrapper::Not, Wrapper::Turns(WhichTurns::EachTurn), Wrapper::Turns(WhichTurns::LastTurn)];
    all.into_iter().find(|it| it.key() == key).ok_or_else(|| value_error(format!("`{key}` wraps no scorer")))
}

/// The opposite of each score in what a scorer returned.
#[pyfunction]
pub fn negate(returned: &Any) -> PyResult<Vec<Py<PyAny>>> {
    let scores = Vec::from_iter(scores_from_python(returned).into_iter().map(scorers::negated));
    scores_to_python(returned.py(), &scores)
}

/// The hash of a function's text.
#[pyfunction]
pub fn digest(text: &str) -> String {
    evalstand_engine::scoring::digest(text)
}

/// The one number in `value`, if there is exactly one.
#[pyfunction]
pub fn parse_number(value: &Any) -> PyResult<Option<f64>> {
    Ok(scorers::parse_number(&snapshot(value)?))
}

/// `value` as a dict, if it is one or is JSON text of one, fenced or not.
#[pyfunction]
pub fn parse_object<'py>(value: &Any<'py>) -> PyResult<Option<Bound<'py, PyDict>>> {
    scorers::parse_object(&snapshot(value)?).map(|fields| to_dict(value.py(), &fields)).transpose()
}

/// The score of `output`, or a list of them, as `evalstand._judges.deliver` hands them over.
fn call_judge<'py>(
    scorer: Bound<'py, Builtin>,
    judge: &Judge,
    case: &Case,
    output: &Value,
) -> PyResult<Any<'py>> {
    let (py, count) = (scorer.py(), judge.score_names(case).map_err(value_error)?.len());
    // By name, since on a Dask worker another function stands in for it.
    let arguments = (scorer, case_to_python(py, case)?, to_python(py, output)?);
    let pending = py.import("evalstand._native")?.call_method1("judge", arguments)?;
    py.import("evalstand._judges")?.call_method1("deliver", (pending, count))
}

/// The folder of the user's Python file that is calling, which its relative paths start from.
fn callers_folder<'py>(py: Python<'py>) -> PyResult<PathBuf> {
    let mut frame = py.import("sys")?.call_method0("_getframe")?;
    let global = |frame: &Any<'py>, name| frame.getattr("f_globals")?.call_method1("get", (name,));
    while global(&frame, "__package__")?.eq("evalstand")? && !frame.getattr("f_back")?.is_none() {
        frame = frame.getattr("f_back")?;
    }
    let file: Option<PathBuf> = global(&frame, "__file__")?.extract()?;
    Ok(file.and_then(|file| Some(file.parent()?.into())).unwrap_or_default())
}
