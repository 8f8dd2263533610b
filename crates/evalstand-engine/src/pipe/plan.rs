//! [`plan`]: an eval, from what its host has loaded.

use std::path::Path;
use std::sync::Arc;

use evalstand_core::conversation::Conversation;
use evalstand_core::host_messages::{ScorerDeclaration, WrapperDeclaration};
use evalstand_core::metrics::Metric;
use evalstand_core::scorers::WhichTurns;
use evalstand_core::value::{self, Object, Value};
use evalstand_core::{Case, DatasetSpec};
use evalstand_dataset::{Interface, id_text};
use evalstand_project::settings::AtCommit;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::code;
use super::host::{Code, PipeHost};
use crate::host::Lane;
use crate::plan::{CaseScorers, Cases, Declaration, EvalPlan, Sources, TaskPlan};
use crate::scoring::written::{OF_CONNECTION, Wrapper, Written};
use crate::scoring::{ScorerPlan, catalog};

pub(super) fn plan(
    host: Arc<PipeHost>,
    declaration: Declaration,
    mut eval: Value,
    at_commit: Option<&AtCommit>,
) -> Result<EvalPlan, String> {
    let (eval, folder) = (&mut eval, declaration.file.parent().unwrap_or(&declaration.file));
    let (dataset, mut case_scorers) = (take::<Option<DatasetSpec>>(eval, "dataset")?, CaseScorers::default());
    let code = Code {
        name: declaration.name.as_str().into(),
        has_cases: dataset.is_none() && at_commit.is_none(),
        converted: take(eval, "converted")?,
    };
    let cases = match (at_commit, dataset) {
        (Some(present), _) => present.cases.clone().into(),
        (_, Some(dataset)) => Cases::read(dataset, folder, Interface::TypeScript)?,
        _ => Cases::collect(take::<Vec<Value>>(eval, "cases")?.into_iter().enumerate().map(
            |(position, it)| {
                case(it, position, folder, &mut case_scorers)
                    .map_err(|it| format!("case {}: {it}", position + 1))
            },
        ))?,
    };
    let for_all = |template: Written| template.names_field_of(cases.iter()).then(|| template.into_plan());
    let declared: Vec<ScorerDeclaration> = take(eval, "scorers")?;
    let mut scorers = declared.iter().map(|it| scorer(it, folder, for_all)).collect::<Result<Vec<_>, _>>()?;
    let metrics: Vec<Metric> = take(eval, "metrics")?;
    if scorers.is_empty() {
        scorers.extend(metrics.first().map(|metric| metric.scorer().into()));
    }
    let variants: Vec<String> = take(eval, "variants")?;
    let conversation: Option<Conversation> = take(eval, "conversation")?;
    let (only, sources) =
        (variants.is_empty().then_some(None), Sources { is_reported: true, ..Sources::default() });
    let task = |variant| TaskPlan {
        variant,
        lane: Lane::Async,
        sources: sources.clone(),
        conversation: conversation.clone(),
    };
    Ok(EvalPlan {
        tasks: variants.into_iter().map(Some).chain(only).map(task).collect(),
        has_columns: take(eval, "columns")?,
        fixture: take::<bool>(eval, "fixture")?.then_some(Lane::Async),
        repeat: take::<Option<u32>>(eval, "repeat")?.unwrap_or(1),
        gate: take(eval, "gate")?,
        metadata: take(eval, "metadata")?,
        live: Arc::new(code),
        declaration,
        cases,
        scorers,
        metrics,
        case_scorers,
        host,
    })
}

/// The field `key`, whose default is what a missing one means.
fn take<T: DeserializeOwned + Default>(fields: &mut Value, key: &str) -> Result<T, String> {
    match fields.get_mut(key).map(Value::take).unwrap_or_default() {
        Value::Null => Ok(T::default()),
        given => serde_json::from_value(given).map_err(|error| format!("`{key}` is not valid: {error}")),
    }
}

fn case(mut given: Value, position: usize, folder: &Path, plans: &mut CaseScorers) -> Result<Case, String> {
    let id = id_text(&given["id"]).map_err(|error| error.to_string())?;
    let scorers: Vec<ScorerDeclaration> = take(&mut given, "scorers")?;
    let case = Case {
        id: id.unwrap_or_else(|| Case::numbered_id(position)),
        input: given.get_mut("input").map(Value::take).unwrap_or_default(),
        expected: given.get_mut("expected").map(Value::take).unwrap_or_default(),
        metadata: take(&mut given, "metadata")?,
        scorers: scorers.iter().map(as_data).collect(),
    };
    let for_case = |it: Written| it.names_field_of(std::iter::once(&case)).then(|| it.filled_from(&case));
    for (at, declared) in scorers.iter().enumerate() {
        plans.give(position, at, scorer(declared, folder, for_case)?);
    }
    Ok(case)
}

/// `fill` makes the plan of a built-in scorer whose settings turn out to be templates.
fn scorer(
    declared: &ScorerDeclaration,
    folder: &Path,
    fill: impl Fn(Written) -> Option<Result<ScorerPlan, String>>,
) -> Result<ScorerPlan, String> {
    let (name, wrappers) = (&declared.name, Vec::from_iter(declared.wrappers.iter().map(wrapper)));
    if wrappers.iter().any(|it| matches!(it, Wrapper::Required(least) if !(0.0..=1.0).contains(least))) {
        return Err(format!("the threshold of required({name}) must be from 0 to 1"));
    }
    let plan = match &declared.settings {
        Some(settings) => match Written::of_code(name, settings, folder, &wrappers, None).and_then(fill) {
            Some(filled) => return filled,
            None => catalog::named_in(folder, name, settings.clone()).map_err(|error| error.to_string())?,
        },
        None => ScorerPlan {
            code: declared.code.as_deref().map(code::digest),
            ..ScorerPlan::hosted(name, Lane::Async)
        },
    };
    wrappers.iter().try_fold(plan, Wrapper::around)
}

fn wrapper(declared: &WrapperDeclaration) -> Wrapper {
    match *declared {
        WrapperDeclaration::Not => Wrapper::Not,
        WrapperDeclaration::Required(threshold) => Wrapper::Required(threshold),
        WrapperDeclaration::EachTurn => Wrapper::Turns(WhichTurns::EachTurn),
        WrapperDeclaration::LastTurn => Wrapper::Turns(WhichTurns::LastTurn),
    }
}

/// One of a case's scorers as YAML would list it. A function is known by its name and its code.
fn as_data(ScorerDeclaration { name, settings, code, wrappers }: &ScorerDeclaration) -> Value {
    let shown = |all: &Object| {
        Object::from_iter(all.clone().into_iter().filter(|(key, _)| !OF_CONNECTION.contains(&key.as_str())))
    };
    let inner = match settings.as_ref().map(shown) {
        None => {
            let mut function = value::opaque("function", name);
            function["code"] = code.as_deref().map(code::digest).into();
            function
        }
        Some(settings) if settings.is_empty() => json!(name),
        Some(settings) => json!({name: settings}),
    };
    wrappers.iter().map(wrapper).fold(inner, |inner, wrapper| match wrapper {
        Wrapper::Required(threshold) => json!({"required": {"scorer": inner, "threshold": threshold}}),
        other => json!({other.key(): inner}),
    })
}
