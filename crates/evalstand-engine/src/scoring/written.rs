//! [`Written`]: a built-in scorer as data, which is how eval files and cases list one.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use evalstand_core::Case;
use evalstand_core::scorers::reading::listed_texts;
use evalstand_core::scorers::{CATALOG, WhichTurns, negated_name};
use evalstand_core::value::{self, Object, Value};
use foldhash::HashMap;
use parking_lot::Mutex;

use super::{ScorerPlan, Scoring, catalog, promptfoo};
use crate::judges::catalog::JUDGES;
use crate::template::{Template, Variables, fields_of, has_tags};

/// The settings that can say where a request and its key go. No case decides that.
pub const OF_CONNECTION: [&str; 5] = ["api_base", "base_url", "api_key", "extra_headers", "params"];
/// The settings that are numbers, which a cell or a case's `0.70` gives as text.
const NUMERIC: [&str; 15] = [
    "threshold",
    "rel_tol",
    "abs_tol",
    "min",
    "max",
    "k",
    "seconds",
    "usd",
    "flags",
    "votes",
    "choices",
    "temperature",
    "top_p",
    "max_tokens",
    "seed",
];
/// Bounds the memory spent on cases whose scorers all differ.
const REMEMBERED: usize = 1024;

/// A built-in scorer as data. Its settings may be templates.
pub struct Written {
    /// The built-in scorer's name.
    scorer: String,
    settings: Object,
    /// The type of the promptfoo assertion whose `settings` these are.
    assertion: Option<String>,
    /// The name of its scores, in place of the scorer's.
    title: Option<String>,
    /// Innermost first.
    wrappers: Vec<Wrapper>,
    /// Where the paths among the settings start from.
    folder: PathBuf,
}

/// What can stand around a scorer.
#[derive(Clone, Copy)]
pub enum Wrapper {
    Not,
    Required(f64),
    Turns(WhichTurns),
}

impl Wrapper {
    /// The scorer that it makes of `plan`.
    pub fn around(plan: ScorerPlan, wrapper: &Self) -> Result<ScorerPlan, String> {
        match *wrapper {
            Self::Not => Ok(plan.negated()),
            Self::Required(threshold) => Ok(ScorerPlan { required: Some(threshold), ..plan }),
            Self::Turns(which) => plan.per_turn(which),
        }
    }

    /// Its key in YAML.
    pub fn key(&self) -> &'static str {
        match self {
            Self::Not => "not",
            Self::Required(_) => "required",
            Self::Turns(which) => which.name(),
        }
    }

    fn rename(name: String, wrapper: &Self) -> String {
        match wrapper {
            Self::Not => negated_name(&name),
            Self::Required(_) => name,
            Self::Turns(which) => which.rename(&name),
        }
    }
}

impl Written {
    /// Reads one item of a `scorers` list.
    pub fn read(item: &Value, folder: &Path) -> Result<Self, String> {
        let (name, given) = match item {
            Value::String(name) => (name, &Value::Null),
            Value::Object(keys) if keys.contains_key("type") => return Self::assertion(keys.clone(), folder),
            _ => item.as_object().filter(|keys| keys.len() == 1).and_then(|keys| keys.iter().next()).ok_or(
                "a scorer is a name, or a name with its settings indented under it, as in `length: {max: 800}`",
            )?,
        };
        let (inner, wrapper) = match (name.as_str(), given) {
            ("required" | "not" | "each_turn" | "last_turn", Value::Null) => {
                let example = if name == "required" { "exact" } else { "contains" };
                return Err(format!("`{name}` needs a scorer, as in `{name}: {example}`"));
            }
            ("each_turn", _) => (given, Wrapper::Turns(WhichTurns::EachTurn)),
            ("last_turn", _) => (given, Wrapper::Turns(WhichTurns::LastTurn)),
            ("required", _) => required(given)?,
            ("not", _) => (given, Wrapper::Not),
            _ => return Ok(Self::new(name, settings(name, given)?, folder)),
        };
        let mut written = Self::read(inner, folder)?;
        written.wrappers.push(wrapper);
        Ok(written)
    }

    fn new(scorer: &str, settings: Object, folder: &Path) -> Self {
        let (assertion, title, wrappers) = Default::default();
        Self { scorer: scorer.into(), settings, assertion, title, wrappers, folder: folder.into() }
    }

    /// A scorer from a program's code, inside `wrappers`.
    pub fn of_code(
        scorer: &str,
        settings: &Object,
        folder: &Path,
        wrappers: &[Wrapper],
        required: Option<f64>,
    ) -> Option<Self> {
        let wrappers = wrappers.iter().copied().chain(required.map(Wrapper::Required)).collect();
        settings
            .values()
            .any(has_tags)
            .then(|| Self { wrappers, ..Self::new(scorer, settings.clone(), folder) })
    }

    /// Whether its settings name a field of any of `cases`. In code, other braces are plain text.
    pub fn names_field_of<C: Deref<Target = Case>>(&self, mut cases: impl Iterator<Item = C>) -> bool {
        let sources = self.settings.values().filter(|source| has_tags(source));
        let templates = Vec::from_iter(sources.filter_map(|source| Template::unplaced(source.clone()).ok()));
        cases.any(|case| {
            let fields = fields_of(&case);
            templates.iter().flat_map(Template::names).any(|name| fields.contains_key(name))
        })
    }

    /// The scorer with the fields of `case` filled in.
    pub fn filled_from(&self, case: &Case) -> Result<ScorerPlan, String> {
        self.fill(case, &Made::default(), 0).map_err(|problem| {
            format!("the case `{}` cannot fill in the scorer `{}`: {problem}", case.id, self.scorer)
        })
    }

    /// Whether the setting `key` is a list of texts.
    fn lists(&self, key: &str) -> bool {
        match &self.assertion {
            Some(kind) => key == "value" && (kind.ends_with("-any") || kind.ends_with("-all")),
            None => ["texts", "allow", "sections", "kinds"].contains(&key) || self.scorer == "contains",
        }
    }

    fn assertion(mut keys: Object, folder: &Path) -> Result<Self, String> {
        keys.retain(|_, value| !value.is_null());
        let mut take = |key| keys.shift_remove(key).map(|it| value::display(&it).into_owned());
        let (whole, metric) = (take("type").unwrap_or_default(), take("metric"));
        let kind = whole.strip_prefix("not-").unwrap_or(&whole);
        let mut written = Self::new(promptfoo::scorer_for(kind, &keys)?, keys, folder);
        written.wrappers.extend(((kind != whole) != (kind == "is-refusal")).then_some(Wrapper::Not));
        written.title = metric.filter(|it| !it.trim().is_empty()).or_else(|| Some(whole.replace('-', "_")));
        written.assertion = Some(kind.into());
        Ok(written)
    }

    /// The scorer of an eval. One with templates is made anew for each case.
    pub fn into_plan(self) -> Result<ScorerPlan, String> {
        if !self.settings.values().any(has_tags) {
            return self.build(self.settings.clone());
        }
        if catalog::descriptions().all(|it| it.name != self.scorer) {
            return self.build(Object::new());
        }
        self.templates().try_for_each(|template| template.map(drop))?;
        let named = |name: Option<&Value>| name?.as_str().map(String::from);
        let name = named(self.settings.get("name"))
            .or_else(|| named(self.settings.get("rubric")?.get("name")))
            .unwrap_or_else(|| self.scorer.clone());
        let name = self.title.clone().unwrap_or_else(|| self.wrappers.iter().fold(name, Wrapper::rename));
        Ok(ScorerPlan::new(name, Scoring::Template(Arc::new(self))))
    }

    /// The scorer of one case, which lists it as `item`.
    pub(crate) fn of_case(
        item: &Value,
        case: &Case,
        folder: &Path,
        made: &Made,
    ) -> Result<ScorerPlan, String> {
        let written = Self::read(item, folder)?;
        if let Some(key) = OF_CONNECTION.iter().find(|key| written.settings.contains_key(**key)) {
            return Err(format!(
                "a case cannot set `{key}`; give it to a scorer of the eval, or set the provider's variable"
            ));
        }
        written.fill(case, made, value::fingerprint(item, 0))
    }

    /// The scorer of an eval, for one case. Its judge is the same one whatever is filled in.
    pub(crate) fn for_case(self: &Arc<Self>, case: &Case, made: &Made) -> Result<ScorerPlan, String> {
        let mut settings = self.settings.clone();
        settings.retain(|key, _| !OF_CONNECTION.contains(&key.as_str()));
        let template = Some(value::fingerprint(&settings.into(), 0));
        Ok(ScorerPlan { template, ..self.fill(case, made, Arc::as_ptr(self).addr() as u64)? })
    }

    /// What it is before any case fills it in.
    pub(super) fn definition(&self) -> Value {
        let mut settings = self.settings.clone();
        settings.retain(|_, it| !it.is_null());
        let wrappers = Vec::from_iter(self.wrappers.iter().map(Wrapper::key));
        serde_json::json!([self.scorer, self.assertion, settings, wrappers])
    }

    /// The threshold of the outermost `required`.
    pub(super) fn required(&self) -> Option<f64> {
        self.wrappers
            .iter()
            .rev()
            .find_map(|it| if let Wrapper::Required(least) = it { Some(*least) } else { None })
    }

    /// Whether it asks a model.
    pub fn is_judge(&self) -> bool {
        JUDGES.iter().any(|judge| judge.name == self.scorer)
    }

    fn templates(&self) -> impl Iterator<Item = Result<(&str, Template), String>> {
        self.settings.iter().filter(|(_, source)| has_tags(source)).map(|(key, source)| {
            if OF_CONNECTION.contains(&key.as_str()) || ["model", "name"].contains(&key.as_str()) {
                return Err(format!("`{key}` cannot be a template, since no case's text may decide it"));
            }
            // There, a text is the path of a file.
            let is_path = |it: &Value| it.is_string() && has_tags(it);
            let has_path = is_path(source) || source.as_array().is_some_and(|it| it.iter().any(is_path));
            if key.starts_with("rubric") && has_path && !self.settings.contains_key("choices") {
                return Err(format!(
                    "a `{key}` that is a template needs `choices`, as in `choices: {{pass: 1, fail: 0}}`"
                ));
            }
            Ok((key.as_str(), Template::unplaced(source.clone()).map_err(|it| format!("in `{key}`, {it}"))?))
        })
    }

    /// `identity` tells this scorer from the others in `made`.
    fn fill(&self, case: &Case, made: &Made, identity: u64) -> Result<ScorerPlan, String> {
        let (mut settings, mut key_of_made) = (self.settings.clone(), identity);
        let variables = std::cell::LazyCell::new(|| Variables::new(&Object::new(), fields_of(case)));
        for template in self.templates() {
            let (key, template) = template?;
            let filled = match (key, self.assertion.as_deref()) {
                ("pattern", _) | ("value", Some("regex")) => template.pattern(&variables).map(Value::from),
                ("rubric" | "rubrics", _) => template.texts(&variables),
                _ if self.lists(key) => template.data(&variables).map(spread),
                _ => template.data(&variables),
            };
            let filled = filled.map_err(|problem| format!("in `{key}`, {problem}"))?;
            // An empty pattern matches everything, and null would mean the setting's default.
            if filled.is_null() || filled == "" {
                return Err(format!("`{key}` is empty once it is filled in; give the case a value for it"));
            }
            key_of_made = value::fingerprint(&filled, key_of_made);
            settings.insert(key.into(), filled);
        }
        if let Some(plan) = made.0.lock().get(&key_of_made) {
            return Ok(plan.clone());
        }
        let (plan, mut made) = (self.build(settings)?, made.0.lock());
        if made.len() < REMEMBERED {
            made.insert(key_of_made, plan.clone());
        }
        Ok(plan)
    }

    fn build(&self, mut settings: Object) -> Result<ScorerPlan, String> {
        settings
            .iter_mut()
            .filter(|(key, _)| NUMERIC.contains(&key.as_str()))
            .for_each(|(_, it)| to_numbers(it));
        if let Some(kind) = &self.assertion {
            settings = promptfoo::settings_for(kind, &settings)?;
        }
        let plan =
            catalog::named_in(&self.folder, &self.scorer, settings).map_err(|error| error.to_string())?;
        let plan = self.wrappers.iter().try_fold(plan, Wrapper::around)?;
        Ok(match &self.title {
            Some(title) => ScorerPlan { name: title.clone(), is_renamed: true, ..plan },
            None => plan,
        })
    }
}

/// The scorers that were made for earlier cases. Compiling a pattern costs far more than matching it.
#[derive(Default)]
pub(crate) struct Made(Mutex<HashMap<u64, ScorerPlan>>);

/// One flat list, where a field has filled in a list or a cell that holds one as JSON.
fn spread(value: Value) -> Value {
    let Value::Array(items) = value else { return listed_texts(&value).map_or(value, Value::Array) };
    let parts = items.into_iter().flat_map(|item| match spread(item) {
        Value::Array(inner) => inner,
        other => vec![other],
    });
    parts.collect()
}

fn to_numbers(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(to_numbers),
        Value::String(text) => text.trim().parse().into_iter().for_each(|it| *value = Value::Number(it)),
        _ => {}
    }
}

fn required(given: &Value) -> Result<(&Value, Wrapper), String> {
    let Some((keys, inner)) = given.as_object().zip(given.get("scorer")) else {
        return Ok((given, Wrapper::Required(1.0)));
    };
    if let Some(key) = keys.keys().find(|key| !["scorer", "threshold"].contains(&key.as_str())) {
        return Err(format!(
            "unknown key `{key}`; {}",
            evalstand_core::suggest::hint(key, ["scorer", "threshold"])
        ));
    }
    let mut threshold = keys.get("threshold").filter(|it| !it.is_null()).cloned().unwrap_or(1.into());
    to_numbers(&mut threshold);
    match threshold.as_f64().filter(|it| (0.0..=1.0).contains(it)) {
        Some(threshold) => Ok((inner, Wrapper::Required(threshold))),
        None => Err(format!("`threshold` must be from 0 to 1, not {threshold}")),
    }
}

/// A scorer with one positional setting may be given just its value: `max_latency: 2`.
fn settings(name: &str, given: &Value) -> Result<Object, String> {
    let positional = CATALOG.iter().find(|entry| entry.name == name).map(|entry| entry.positional);
    match (given, positional) {
        (Value::Object(settings), _) => Ok(settings.clone()),
        (Value::Null, _) => Ok(Object::new()),
        (value, Some([only])) => Ok(Object::from_iter([(only.to_string(), value.clone())])),
        _ => {
            let example =
                match catalog::compares(&catalog::named(name, Object::new()).map_err(|it| it.to_string())?) {
                    true => format!("{name}: {{expected: Paris}}"),
                    false => "length: {max: 800}".into(),
                };
            Err(format!("the settings of `{name}` need their names, as in `{example}`"))
        }
    }
}
