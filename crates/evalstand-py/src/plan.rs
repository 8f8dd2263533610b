//! Settings, evals and runs, from Python's objects.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use evalstand_core::Failure;
use evalstand_core::conversation::Conversation;
use evalstand_core::metrics::Metric;
use evalstand_engine::host::Lane;
use evalstand_engine::plan;
use evalstand_engine::plan::{Declaration, Declared, Sources, TaskPlan};
use evalstand_engine::scoring::ScorerPlan;
use evalstand_engine::scoring::written::{Wrapper, Written};
use evalstand_project::language::is_typescript;
use evalstand_project::settings;
use evalstand_project::settings::Override;
use parking_lot::Mutex;
use pyo3::prelude::*;

use crate::Refusal;
use crate::builtin::{Builtin, wrapper};
use crate::cases::load_cases;
use crate::convert::{Any, Text, snapshot, snapshot_object, value_error};
use crate::host::Host;
use crate::job::{Code, FailureParts};

/// The project's settings.
#[pyclass(frozen, module = "evalstand._native")]
pub struct Settings(pub settings::Settings);

#[pymethods]
impl Settings {
    /// Each override is a setting's name, its value, and how the user spelled it.
    #[new]
    fn new(overrides: Vec<(String, Any, String)>) -> PyResult<Self> {
        let overrides = overrides
            .into_iter()
            .map(|(key, value, origin)| Ok(Override { key, value: snapshot(&value)?, origin }));
        let mut settings =
            settings::Settings::load(&overrides.collect::<PyResult<Vec<_>>>()?).map_err(Refusal::new_err)?;
        evalstand_history::causes::find_picks(&mut settings).map_err(Refusal::new_err)?;
        Ok(Self(settings))
    }

    /// The same settings, with a budget that all who name `file` share.
    fn sharing_budget(&self, file: std::path::PathBuf) -> Self {
        Self(settings::Settings { budget_file: Some(file), ..self.0.clone() })
    }

    #[getter]
    fn root(&self) -> std::ffi::OsString {
        self.0.root.clone().into()
    }

    #[getter]
    fn pdb(&self) -> bool {
        self.0.pdb
    }

    #[getter]
    fn trace_sdks(&self) -> bool {
        self.0.trace_sdks
    }

    #[getter]
    fn uses_dask(&self) -> bool {
        self.0.dask.is_some()
    }

    #[getter]
    fn is_at_commit(&self) -> bool {
        self.0.at_commit.is_some()
    }

    #[getter]
    fn is_cache_only(&self) -> bool {
        self.0.cache == evalstand_engine::llm::CacheMode::Only
    }

    #[getter]
    fn dotenv(&self) -> Vec<(String, String)> {
        self.0.dotenv.clone()
    }

    /// Refuses picks that name nothing in `runs`, or that leave no case.
    fn check_picks(&self, runs: Vec<PyRef<RunPlan>>, has_cases: bool) -> PyResult<()> {
        let runs: Vec<_> = runs.iter().map(|run| &run.0).collect();
        plan::check_picks(&self.0.picks, &runs, has_cases).map_err(Refusal::new_err)
    }

    /// The runs that these settings make of `eval`.
    fn runs(&self, eval: &EvalPlan) -> PyResult<Vec<RunPlan>> {
        let eval = eval.take()?;
        eval.validate().map_err(value_error)?;
        plan::RunPlan::count(&eval, &self.0, 0).map_err(value_error)?;
        Ok(plan::RunPlan::all(eval, &self.0).into_iter().map(RunPlan).collect())
    }
}

/// The eval files in `paths` that pytest can run, and those that are skipped.
#[pyfunction]
pub fn discover(paths: Vec<PathBuf>) -> PyResult<(Vec<PathBuf>, Vec<PathBuf>)> {
    let ours = |files: Vec<PathBuf>| files.into_iter().filter(|file| !is_typescript(file)).collect();
    evalstand_project::discover::discover(&paths)
        .map(|found| (ours(found.files), ours(found.skipped)))
        .map_err(Refusal::new_err)
}

/// Each setting that has a flag: its name, what its value is called unless it is a switch, and its help.
#[pyfunction]
pub fn setting_flags() -> Vec<(String, &'static str, &'static str)> {
    let flags = evalstand_project::settings::flags();
    flags.map(|(name, flag)| (name.replace('_', "-"), flag.value, flag.help)).collect()
}

/// The line that lists a skipped `file`, if it is an eval that git ignores.
#[pyfunction]
pub fn ignored_line(file: PathBuf) -> Option<String> {
    let skipped = evalstand_project::discover::why_skipped(&file);
    matches!(skipped, evalstand_core::Skipped::Ignored { .. }).then(|| skipped.to_string())
}

/// The project's own files: none that is hidden, ignored by git or part of an installed package.
#[pyfunction]
pub fn project_files(root: PathBuf) -> Vec<PathBuf> {
    let mut walk = evalstand_project::discover::walker(&root);
    walk.filter_entry(|entry| !evalstand_project::discover::is_installed_code(entry));
    walk.build().flatten().map(|entry| entry.into_path()).filter(|path| path.is_file()).collect()
}

/// Any object with an eval's `name`, `file` and `line`.
#[derive(FromPyObject)]
pub struct Place {
    name: Text,
    file: PathBuf,
    line: Option<u32>,
}

impl From<Place> for Declaration {
    fn from(Place { name, file, line }: Place) -> Self {
        Self { name: name.0, file, line }
    }
}

/// Refuses two evals with one name.
#[pyfunction]
pub fn check_unique(evals: Vec<Place>) -> PyResult<()> {
    Declaration::check_unique(&evals.into_iter().map(Declaration::from).collect::<Vec<_>>())
        .map_err(Refusal::new_err)
}

/// An eval, and the function that loads it. That returns an [`EvalPlan`], or the parts of a failure.
pub fn declared((place, load): (Place, Py<PyAny>)) -> Declared {
    let load = move |py: Python| -> PyResult<Result<plan::EvalPlan, Failure>> {
        let loaded = load.into_bound(py).call0()?;
        match loaded.cast::<EvalPlan>() {
            Ok(eval) => eval.get().take().map(Ok),
            Err(_) => Ok(Err(loaded.extract::<FailureParts>()?.into())),
        }
    };
    let load = || Python::attach(|py| load(py).unwrap_or_else(|error| Err(Failure::new(error.to_string()))));
    Declared { declaration: place.into(), load: Box::new(load) }
}

/// The fields of `evalstand._plan.Loaded`.
#[derive(FromPyObject)]
struct Loaded<'py> {
    cases: Any<'py>,
    /// Each variant's name, its task and whether that is async.
    tasks: Vec<(Option<Text>, Py<PyAny>, bool)>,
    /// The settings of the conversation, if the tasks are bots.
    conversation: Option<Any<'py>>,
    scorers: Vec<Planned<'py>>,
    /// A hash of each one's code.
    codes: Vec<Option<String>>,
    /// Gives the same of item `at` of a case's scorers, unless that is data.
    plan_own: Any<'py>,
    metrics: Vec<String>,
    columns: Option<Py<PyAny>>,
    set_up: Option<Py<PyAny>>,
    keep_output: Option<Py<PyAny>>,
    repeat: u32,
    gate: Any<'py>,
    metadata: Any<'py>,
}

/// A scorer's name, its function, whether that is async, the threshold of `required`, and the wrappers
/// that the engine puts around the function.
type Planned<'py> = (Text, Any<'py>, bool, Option<f64>, Vec<String>);

/// The scorer's plan, and its function unless it is built in.
/// `fill` makes the plan of a built-in one whose settings turn out to be templates.
fn scorer_plan(
    (name, scorer, is_async, required, wrappers): Planned,
    fill: impl Fn(Written) -> Option<Result<ScorerPlan, String>>,
) -> PyResult<(ScorerPlan, Option<Py<PyAny>>)> {
    let plan_of = |builtin: &Builtin| match builtin.template(required).and_then(&fill) {
        Some(filled) => filled.map_err(value_error),
        None => builtin.plan().cloned(),
    };
    let builtin = scorer.cast::<Builtin>().ok().map(|builtin| plan_of(builtin.get())).transpose()?;
    let function = builtin.is_none().then(|| scorer.unbind());
    let plan = builtin.unwrap_or_else(|| ScorerPlan::hosted(name.0, lane(is_async)));
    let plan = wrappers
        .iter()
        .try_fold(plan, |plan, key| Wrapper::around(plan, &wrapper(key)?).map_err(value_error))?;
    Ok((ScorerPlan { required, ..plan }, function))
}

/// An eval with its cases loaded. It can be used once.
#[pyclass(frozen, module = "evalstand._native")]
pub struct EvalPlan(Mutex<Option<plan::EvalPlan>>);

impl From<plan::EvalPlan> for EvalPlan {
    fn from(plan: plan::EvalPlan) -> Self {
        Self(Mutex::new(Some(plan)))
    }
}

impl EvalPlan {
    fn take(&self) -> PyResult<plan::EvalPlan> {
        self.0.lock().take().ok_or_else(|| value_error("the plan has been used"))
    }
}

fn lane(is_async: bool) -> Lane {
    if is_async { Lane::Async } else { Lane::Blocking }
}

#[pymethods]
impl EvalPlan {
    #[new]
    fn new(place: Place, loaded: Loaded, host: &Host) -> PyResult<Self> {
        let (cases, live_cases) = load_cases(&loaded.cases)?;
        let for_all = |it: Written| it.names_field_of(cases.iter()).then(|| it.into_plan());
        let (mut scorers, mut live_scorers): (Vec<_>, Vec<_>) =
            loaded.scorers.into_iter().map(|it| scorer_plan(it, for_all)).collect::<PyResult<_>>()?;
        scorers.iter_mut().zip(loaded.codes).for_each(|(scorer, code)| scorer.code = code);
        let metrics = loaded.metrics.iter().map(|name| name.parse().map_err(value_error));
        let metrics = metrics.collect::<PyResult<Vec<Metric>>>()?;
        if let Some(metric) = metrics.first().filter(|_| scorers.is_empty()) {
            scorers.push(metric.scorer().into());
            live_scorers.push(None);
        }
        let mut uses_equality = scorers.iter().any(ScorerPlan::uses_equality);
        let (mut case_scorers, mut own_scorers) = (plan::CaseScorers::default(), HashMap::new());
        for (position, case) in live_cases.iter().enumerate().filter(|_| cases.have_scorers()) {
            let Some(case) = case else { continue };
            for at in 0..cases.get(position).scorers.len() {
                let Some(planned) = loaded.plan_own.call1((case, at))?.extract()? else { continue };
                let (plan, function) = scorer_plan(planned, |it| {
                    it.names_field_of(std::iter::once(cases.get(position)))
                        .then(|| it.filled_from(&cases.get(position)))
                })?;
                uses_equality |= plan.uses_equality();
                own_scorers.extend(function.map(|it| ((position, scorers.len() + at), it)));
                case_scorers.give(position, at, plan);
            }
        }
        let sources = Sources { is_reported: true, ..Sources::default() };
        let conversation = serde_json::from_value::<Option<Conversation>>(
            loaded.conversation.as_ref().map(snapshot).transpose()?.into(),
        )
        .map_err(|error| value_error(format!("the conversation's settings are not valid: {error}")))?;
        let plan_task = |(variant, task, is_async): (Option<Text>, _, _)| {
            (
                TaskPlan {
                    variant: variant.map(|name| name.0),
                    lane: lane(is_async),
                    sources: sources.clone(),
                    conversation: conversation.clone(),
                },
                task,
            )
        };
        let (tasks, live_tasks) = loaded.tasks.into_iter().map(plan_task).unzip();
        let gate = serde_json::from_value(snapshot_object(&loaded.gate, "the gate")?.into());
        Ok(Self::from(plan::EvalPlan {
            declaration: place.into(),
            has_columns: loaded.columns.is_some(),
            fixture: loaded.set_up.as_ref().map(|_| Lane::Blocking),
            repeat: loaded.repeat,
            gate: gate.map_err(|error| value_error(format!("the gate is not valid: {error}")))?,
            metadata: snapshot_object(&loaded.metadata, "the eval's metadata")?,
            host: host.0.clone(),
            live: Arc::new(Code {
                cases: live_cases,
                changed_metadata: Mutex::default(),
                tasks: live_tasks,
                scorers: live_scorers,
                columns: loaded.columns,
                set_up: loaded.set_up,
                keep_output: loaded.keep_output,
                own_scorers,
                uses_equality,
            }),
            cases,
            tasks,
            scorers,
            metrics,
            case_scorers,
        }))
    }
}

/// The results that one run could make, from which pytest selects.
#[pyclass(frozen, module = "evalstand._native")]
pub struct RunPlan(pub plan::RunPlan);

#[pymethods]
impl RunPlan {
    #[getter]
    fn eval(&self) -> &str {
        &self.0.info.eval
    }

    #[getter]
    fn variant(&self) -> Option<&str> {
        self.0.info.variant.as_deref()
    }

    fn names(&self) -> Vec<String> {
        self.0.units.iter().map(|unit| self.0.name_of(*unit)).collect()
    }
}
