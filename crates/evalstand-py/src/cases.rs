//! Python's `Case` objects, dicts and dataset files as cases.

use std::path::PathBuf;

use evalstand_core::Case;
use evalstand_core::value::{Object, Value, find_opaque};
use evalstand_dataset::{Columns, Dataset, ErrorKind, Interface, Layout, Role, id_text};
use evalstand_engine::plan::{Cases, CasesBuilder};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyFloat, PyList, PyString, PyTuple, PyType};

use crate::convert::{
    Any, Text, as_object, serialize, snapshot, snapshot_output, to_dict, to_python, type_name, value_error,
};

fn case_type(py: Python<'_>) -> PyResult<&Bound<'_, PyType>> {
    static CASE: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    CASE.import(py, "evalstand._models", "Case")
}

pub fn case_to_python<'py>(py: Python<'py>, case: &Case) -> PyResult<Any<'py>> {
    let (input, expected) = (to_python(py, &case.input)?, to_python(py, &case.expected)?);
    case_type(py)?.call1((&case.id, input, expected, to_dict(py, &case.metadata)?, written(py, case)?))
}

fn written<'py>(py: Python<'py>, case: &Case) -> PyResult<Vec<Any<'py>>> {
    case.scorers.iter().map(|scorer| to_python(py, scorer)).collect()
}

/// The own scorers of a Python `Case`, as data.
fn scorers_from_python(case: &Any) -> PyResult<Vec<Value>> {
    match case.getattr_opt(intern!(case.py(), "scorers"))? {
        Some(scorers) if scorers.is_truthy()? => {
            let function = case.py().import("evalstand._scorer")?.getattr("written")?;
            scorers.try_iter()?.map(|scorer| snapshot(&function.call1((scorer?,))?)).collect()
        }
        _ => Ok(Vec::new()),
    }
}

/// The snapshot of a Python `Case`. One without an id gets an empty one.
pub fn case_from_python(case: &Any) -> PyResult<Case> {
    Ok(snapshot_case(case)?.0)
}

/// The same, and whether an equal object can be made from it.
fn snapshot_case(object: &Any) -> PyResult<(Case, bool)> {
    let py = object.py();
    let mut is_whole = object.get_type().is(case_type(py)?);
    let mut field = |name| {
        let (value, converted) = snapshot_output(&object.getattr(name)?)?;
        is_whole &= !converted && find_opaque(&value).is_none();
        PyResult::Ok(value)
    };
    let id = match field(intern!(py, "id"))? {
        Value::String(id) => id,
        other => id_text(&other).map_err(value_error)?.unwrap_or_default(),
    };
    let (input, expected) = (field(intern!(py, "input"))?, field(intern!(py, "expected"))?);
    let given = object.getattr(intern!(py, "metadata"))?;
    let metadata = match given.cast_exact::<PyDict>() {
        Ok(dict) if dict.is_empty() => Object::new(),
        _ => as_object(field(intern!(py, "metadata"))?, &given, "a case's metadata")?,
    };
    let scorers = scorers_from_python(object)?;
    is_whole &= scorers.is_empty();
    Ok((Case { id, input, expected, metadata, scorers }, is_whole))
}

fn dataset_error(error: evalstand_dataset::Error) -> PyErr {
    value_error(error.shown_in(Interface::Python))
}

/// The cases in a [`DatasetFile`] or in an iterable of `Case`s, and those of the objects that must be kept.
pub fn load_cases(source: &Any) -> PyResult<(Cases, Vec<Option<Py<PyAny>>>)> {
    let (mut cases, mut objects) = (CasesBuilder::default(), Vec::new());
    if let Ok(file) = source.cast::<DatasetFile>() {
        let dataset = &file.get().0;
        source.py().detach(|| {
            let mut read = dataset.cases().map_err(dataset_error)?;
            read.try_for_each(|case| cases.push(case.map_err(dataset_error)?).map_err(value_error))?;
            cases.note(read.notes());
            PyResult::Ok(())
        })?;
    } else {
        for object in source.try_iter()? {
            let object = object?;
            let (case, can_be_made_again) = snapshot_case(&object)?;
            // Beyond our list's reference and this one, the user's code holds it and may know it again.
            #[expect(deprecated, reason = "its successor is unsafe")]
            let is_dropped = can_be_made_again && cases.is_spilling() && object.get_refcnt() <= 2;
            objects.push((!is_dropped).then(|| object.unbind()));
            // The list is our own, and the memory of each object serves the snapshots that follow.
            source
                .cast::<PyList>()
                .map_or(Ok(()), |list| list.set_item(cases.count(), source.py().None()))?;
            cases.push(case).map_err(value_error)?;
        }
    }
    Ok((cases.finish().map_err(value_error)?, objects))
}

type ColumnNames = (Option<String>, Option<String>, Option<String>);

fn columns((id, input, expected): ColumnNames) -> Columns {
    Columns { id, input, expected, ..Columns::default() }
}

/// `items`, which are `Case`s or dicts, as `Case`s that each have an id. The first is at position `start`.
#[pyfunction]
pub fn to_cases<'py>(items: &Any<'py>, names: ColumnNames, start: usize) -> PyResult<Bound<'py, PyList>> {
    let py = items.py();
    let (cases, mut records) = (PyList::empty(py), Records { columns: columns(names), ..Records::default() });
    for (position, item) in (start..).zip(items.try_iter()?) {
        let item = item?;
        let case = match item.cast::<PyDict>() {
            Ok(record) => records.case(&record.copy()?, position),
            Err(_) if item.is_instance(case_type(py)?)? => with_id(item, position),
            Err(_) => Err(value_error(format!("expected a Case or a dict, but got {}", type_name(&item)))),
        };
        cases.append(
            case.map_err(|error| value_error(format!("case {}: {}", position + 1, error.value(py))))?,
        )?;
    }
    records.require_paths()?;
    Ok(cases)
}

fn with_id(case: Any, position: usize) -> PyResult<Any> {
    let py = case.py();
    let id = case.getattr(intern!(py, "id"))?;
    if id.cast::<PyString>().is_ok_and(|id| !id.to_string_lossy().trim().is_empty()) {
        return Ok(case);
    }
    // A new object, because the same one may be at another position in another eval.
    let id = id_text(&snapshot(&id)?).map_err(value_error)?.unwrap_or_else(|| Case::numbered_id(position));
    if !case.get_type().is(case_type(py)?) {
        return case.call_method1("_with_id", (id,));
    }
    let field = |name| case.getattr(name);
    case_type(py)?.call1((
        id,
        field("input")?,
        field("expected")?,
        field("metadata")?,
        case.getattr_opt("scorers")?,
    ))
}

/// Reads dicts by the rules of dataset files, but keeps their values as the objects they are.
#[derive(Default)]
struct Records {
    columns: Columns,
    /// The keys of the last dict and their meaning, which the next one nearly always shares.
    known: Option<(Vec<String>, Layout)>,
    /// The dotted paths that have led nowhere in every dict so far, with paths that the first has.
    missed: Option<Vec<(Role, Vec<String>)>>,
}

impl Records {
    fn require_paths(&self) -> PyResult<()> {
        let Some([(missed, others), ..]) = self.missed.as_deref() else { return Ok(()) };
        self.columns.require(|role| role != missed, others).map_err(dataset_error)
    }

    fn case<'py>(&mut self, record: &Bound<'py, PyDict>, position: usize) -> PyResult<Any<'py>> {
        let py = record.py();
        let keys = record
            .iter()
            .map(|(key, _)| Ok(key.str()?.extract::<Text>()?.0))
            .collect::<PyResult<Vec<_>>>()?;
        let layout = match &mut self.known {
            Some((known, layout)) if *known == keys => layout,
            known => {
                let layout = Layout::resolve(&keys, &self.columns).map_err(dataset_error)?;
                &mut known.insert((keys, layout)).1
            }
        };
        if !layout.is_plain() {
            let values =
                record.iter().map(|(_, value)| snapshot(&without_nan(value))).collect::<PyResult<_>>()?;
            let parts = layout.read(position, values).map_err(value_error)?;
            let missed = self.missed.get_or_insert_with(|| parts.missed.clone());
            missed.retain(|(role, _)| parts.missed.iter().any(|(other, _)| other == role));
            let case = parts.into_case();
            if case.input.is_null() {
                return self.require_paths().and(Err(value_error(ErrorKind::NoInput)));
            }
            return case_to_python(py, &case);
        }
        let (mut input, mut expected, metadata) = (None, None, PyDict::new(py));
        let mut scorers = None;
        let mut described = Vec::with_capacity(record.len());
        for (role, (_, value)) in layout.roles().iter().zip(record) {
            let value = without_nan(value);
            if *role == Role::Scorers
                && (value.is_instance_of::<PyList>()
                    || value.is_instance_of::<PyTuple>()
                    || value.is_callable())
            {
                scorers = Some(value);
                described.push(Value::Null);
                continue;
            }
            described.push(if matches!(role, Role::Input | Role::Expected) {
                Value::Null
            } else {
                snapshot(&value)?
            });
            match (role, value.cast::<PyDict>()) {
                (Role::Input, _) => input = Some(value),
                (Role::Expected, _) => expected = Some(value),
                (Role::Key(key), _) if !value.is_none() => metadata.set_item(key, value)?,
                (Role::Metadata, Ok(entries)) => metadata.update(entries.as_mapping())?,
                _ => {}
            }
        }
        let input = input.filter(|input| !input.is_none()).ok_or_else(|| value_error(ErrorKind::NoInput))?;
        let described = layout.read(position, described).map_err(value_error)?.into_case();
        for (key, value) in &described.metadata {
            let is_parsed = |given: Any| value.is_array() && given.is_instance_of::<PyString>();
            if ["category", "difficulty", "criteria"].contains(&key.as_str())
                || metadata.get_item(key)?.is_none_or(is_parsed)
            {
                metadata.set_item(key, to_python(py, value)?)?;
            }
        }
        let scorers = scorers.map_or_else(|| written(py, &described)?.into_pyobject(py), Ok)?;
        case_type(py)?.call1((described.id, input, expected, metadata, scorers))
    }
}

/// It is how a DataFrame's records spell an empty cell.
fn without_nan(value: Any) -> Any {
    let is_nan = value.cast::<PyFloat>().is_ok_and(|number| number.value().is_nan());
    if is_nan { value.py().None().into_bound(value.py()) } else { value }
}

/// A dataset file, which is not read until it is used.
#[pyclass(frozen, module = "evalstand._native")]
pub struct DatasetFile(Dataset);

#[pymethods]
impl DatasetFile {
    #[new]
    fn new(
        path: PathBuf,
        names: ColumnNames,
        category: Option<String>,
        encoding: Option<String>,
        header: Option<Vec<String>>,
    ) -> Self {
        // Messages then name the file as the user would.
        let here = std::env::current_dir().unwrap_or_default();
        let dataset = Dataset::open(path.strip_prefix(here).unwrap_or(&path))
            .read_as(Columns { names: header, ..columns(names) }, encoding);
        Self(category.into_iter().fold(dataset, Dataset::category))
    }

    fn load<'py>(&self, py: Python<'py>) -> PyResult<Vec<Any<'py>>> {
        let read = || {
            let mut read = self.0.cases()?;
            Ok((read.by_ref().collect::<Result<Vec<_>, _>>()?, read.notes()))
        };
        let (cases, notes) = py.detach(read).map_err(dataset_error)?;
        for note in notes {
            py.import("warnings")?.call_method1("warn", (note, py.None(), 2))?;
        }
        cases.into_iter().map(|case| case_to_python(py, &case)).collect()
    }

    fn summary<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        serialize(py, &py.detach(|| self.0.summary()).map_err(dataset_error)?)
    }

    fn add(&self, case: &Any) -> PyResult<String> {
        let added = case_from_python(case)?;
        let parts = [&added.input, &added.expected].into_iter().chain(added.metadata.values());
        if let Some(kind) = parts.chain(&added.scorers).find_map(find_opaque) {
            return Err(value_error(format!(
                "a dataset cannot hold a value of type {kind}; convert it to text first"
            )));
        }
        case.py().detach(|| self.0.add(added)).map_err(dataset_error)
    }
}
