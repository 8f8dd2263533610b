//! Judges outside the engine: a direct call of one, `check`, and rubrics.

use std::path::PathBuf;

use evalstand::Rubric;
use evalstand::check::{Check, CheckStatus};
use evalstand_core::scorers::Sample;
use evalstand_engine::judges::Judging;
use evalstand_engine::scoring::ScorerPlan;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::builtin::Builtin;
use crate::cases::case_from_python;
use crate::convert::{Any, serialize, snapshot, value_error};
use crate::future::Pending;
use crate::review::{Question, checked_to_python};
use crate::scope::Scope;
use crate::scores::scores_to_python;

/// The scores that a judge gives `output`.
#[pyfunction]
pub fn judge(scorer: &Builtin, case: &Any, output: &Any) -> PyResult<Pending> {
    let (py, case) = (case.py(), case_from_python(case)?);
    let plan = scorer.plan_for(&case)?;
    plan.as_judge().ok_or_else(|| value_error("the scorer is not a judge"))?;
    let judging = Judging::around(current_scope(py)?).map_err(value_error)?;
    let output = snapshot(output)?;
    let scoring = async move { plan.apply_judge(&Sample::new(&output, &case), &judging).await };
    Ok(Pending::new(scoring, |py, scores| scores_to_python(py, &scores)))
}

/// The status, the layer and the scores of one response, or a [`Question`]. Each scorer comes with its `required` threshold.
#[pyfunction]
pub fn check(
    case: &Any,
    response: &Any,
    scorers: Vec<(Bound<Builtin>, Option<f64>)>,
    human: bool,
) -> PyResult<Pending> {
    let (py, case) = (case.py(), case_from_python(case)?);
    let plan = |(scorer, required): &(Bound<Builtin>, _)| {
        Ok(ScorerPlan { required: *required, ..scorer.get().plan_for(&case)? })
    };
    let scorers = scorers.iter().map(plan).collect::<PyResult<Vec<_>>>()?;
    let mut check = Check::new((), snapshot(response)?).scorers(scorers).within(current_scope(py)?);
    check.case = case;
    if human {
        check = check.human();
    }
    check.validate().map_err(value_error)?;
    let checking = async move { (check.run_until_person().await, check) };
    Ok(Pending::new(checking, |py, (checked, check)| match checked.status {
        CheckStatus::Review => Question(check, checked).into_py_any(py),
        _ => checked_to_python(py, &checked),
    }))
}

/// Raises unless `rubric` can be used.
#[pyfunction]
pub fn check_rubric(rubric: &Any) -> PyResult<()> {
    Rubric::from_value(snapshot(rubric)?).map(drop).map_err(value_error)
}

/// The rubrics in a file, or without one the built-in rubrics.
#[pyfunction]
pub fn read_rubrics(py: Python, path: Option<PathBuf>) -> PyResult<Any> {
    let rubrics = path.map_or_else(|| Ok(Rubric::built_in().to_vec()), Rubric::load);
    serialize(py, &rubrics.map_err(value_error)?)
}

fn current_scope(py: Python) -> PyResult<Option<evalstand::Scope>> {
    let scope = py.import("evalstand._scope")?.getattr("CURRENT")?.call_method0("get")?;
    Ok(scope.cast::<Scope>().ok().map(|scope| scope.get().0.clone()))
}
