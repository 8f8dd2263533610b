//! Reads the `scorers` of an eval file.

use evalstand_core::value::{Object, Value};
use evalstand_dataset::{Result, Yaml};
use evalstand_engine::scoring::{ScorerPlan, catalog};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::scorers::{CATALOG, ScorerError};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Required {
    #[serde(rename = "scorer")]
    _scorer: IgnoredAny,
    threshold: Option<f64>,
}

pub fn read(list: &Yaml) -> Result<Vec<ScorerPlan>> {
    let scorers: Vec<ScorerPlan> = list.items().map(|item| scorer(&item)).collect::<Result<_>>()?;
    if scorers.is_empty() {
        return Err(list.error("`scorers` must list at least one scorer, as in `scorers: [contains]`"));
    }
    Ok(scorers)
}

pub fn scorer(item: &Yaml) -> Result<ScorerPlan> {
    let (key, given) = match &item.entries().collect::<Vec<_>>()[..] {
        [] if item.text().is_some() => (item.clone(), None),
        [(key, given)] => (key.clone(), Some(given.clone())),
        _ => {
            return Err(item.error(
                "a scorer is a name, or a name with its settings indented under it, as in `length: {max: 800}`",
            ));
        }
    };
    let name = key.text().unwrap_or_default();
    if name == "required" {
        return required(
            &given.ok_or_else(|| key.error("`required` needs a scorer, as in `required: exact`"))?,
        );
    }
    if name == "not" {
        let inner = given.ok_or_else(|| key.error("`not` needs a scorer, as in `not: contains`"))?;
        return scorer(&inner).map(ScorerPlan::negated);
    }
    let settings = given.as_ref().map(|given| settings(name, given)).transpose()?;
    let file = key.place().file;
    catalog::named_in(file.parent().unwrap_or(&file), name, settings.unwrap_or_default()).map_err(|error| {
        let message = error.to_string();
        // The setting at fault is the first that the message quotes.
        let quoted = message.split('`').nth(1).filter(|_| !matches!(error, ScorerError::Unknown { .. }));
        let setting = given.iter().flat_map(Yaml::entries).find(|(setting, _)| setting.text() == quoted);
        setting.map_or(key.clone(), |(setting, _)| setting).error(message)
    })
}

fn required(given: &Yaml) -> Result<ScorerPlan> {
    let (inner, threshold) = match given.get("scorer") {
        Some(inner) => (inner, given.deserialize::<Required>()?.threshold.unwrap_or(1.0)),
        None => (given.clone(), 1.0),
    };
    if !(0.0..=1.0).contains(&threshold) {
        return Err(given.error(format!("`threshold` must be from 0 to 1, not {threshold}")));
    }
    Ok(ScorerPlan { required: Some(threshold), ..scorer(&inner)? })
}

/// A scorer with one required setting may be given just its value: `max_latency: 2`.
fn settings(name: &str, given: &Yaml) -> Result<Object> {
    let required = CATALOG.iter().find(|entry| entry.name == name).map(|entry| entry.required);
    match (given.deserialize()?, required) {
        (Value::Object(settings), _) => Ok(settings),
        (Value::Null, _) => Ok(Object::new()),
        (value, Some([only])) => Ok(Object::from_iter([(only.to_string(), value)])),
        _ => {
            catalog::named(name, Object::new()).map_err(|error| given.error(error.to_string()))?;
            Err(given
                .error(format!("the settings of `{name}` need their names, as in `length: {{max: 800}}`")))
        }
    }
}
