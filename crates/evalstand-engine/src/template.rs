//! [`Template`]: a text, or data with texts in it, that is filled in for each case.
//!
//! Only a task's or a scorer's own text is ever parsed. A case's text is a value, wherever it lands.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use evalstand_core::value::{self, Object, Value};
use evalstand_core::{Case, suggest};
use evalstand_dataset::Yaml;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Serde, Value as Variable, ValueKind};
use minijinja::{AutoEscape, Environment, Error, ErrorKind, State, UndefinedBehavior};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const RESERVED_IN_URLS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// The work that filling in one text may take. A step is one operation, one item or 64 bytes.
const MOST_STEPS: u64 = 5_000_000;
pub const TOO_MUCH_WORK: &str = "the template takes more than its limit of 5,000,000 steps; shorten its loops, or make the text in the cases";
/// How deep the data that a template makes may be nested.
const DEEPEST: usize = 256;

static FOR_TEXT: LazyLock<Environment> = LazyLock::new(|| environment(|text| text));
static FOR_URLS: LazyLock<Environment> = LazyLock::new(|| environment(|text| url_encoded(&text)));
static FOR_PATTERNS: LazyLock<Environment> = LazyLock::new(|| environment(|text| literal_pattern(&text)));

/// The variables that every case gives. So does each key of its metadata.
pub const OF_CASE: [&str; 4] = ["input", "id", "expected", "metadata"];

/// What templates can read of `case`.
pub fn fields_of(case: &Case) -> Object {
    let mut fields = case.metadata.clone();
    let parts =
        [case.input.clone(), case.id.as_str().into(), case.expected.clone(), case.metadata.clone().into()];
    fields.extend(OF_CASE.map(String::from).into_iter().zip(parts));
    fields.retain(|_, value| !value.is_null());
    fields
}

/// The regular expression that matches just `text`.
pub(crate) fn literal_pattern(text: &str) -> String {
    let mut pattern = String::with_capacity(text.len());
    for letter in text.chars() {
        pattern.extend("\\.^$*+?{}[]|()-#&~ \t\n\r".contains(letter).then_some('\\'));
        pattern.push(letter);
    }
    pattern
}

/// Whether any text in `value` has a tag.
pub(crate) fn has_tags(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains("{{") || text.contains("{%"),
        Value::Array(items) => items.iter().any(has_tags),
        Value::Object(fields) => fields.values().any(has_tags),
        _ => false,
    }
}

/// What templates can read.
pub struct Variables {
    values: Object,
    context: Variable,
}

impl Variables {
    /// `own` are the values that are no case's, and so go into a URL as they are.
    pub fn new(own: &Object, of_case: Object) -> Self {
        let untrusted = of_case.iter().map(|(name, value)| (name.as_str(), Variable::from(Serde(value))));
        let trusted = own.iter().map(|(name, value)| (name.as_str(), trusted(value)));
        let context = Variable::from_pairs(untrusted.chain(trusted));
        Self { values: of_case.into_iter().chain(own.clone()).collect(), context }
    }

    /// Why `path`, such as `input.question`, has no value, if it has none.
    fn lack(&self, path: &str) -> Option<String> {
        let mut object = &self.values;
        for step in path.split('.') {
            match object.get(step) {
                Some(Value::Object(inner)) => object = inner,
                Some(_) => return None,
                None if path.starts_with("env.") => {
                    return Some(format!(
                        "the variable {step} is not set; set it in the environment or in .env"
                    ));
                }
                None => {
                    let hint = suggest::hint(step, object.keys().map(String::as_str));
                    return Some(format!("`{path}` is undefined; {hint}"));
                }
            }
        }
        None
    }
}

/// A text, or data with texts in it, that is filled in for each case.
pub struct Template {
    /// As it was written, in the eval file or in one of its own.
    pub source: Value,
    /// Where it was written.
    origin: Option<Yaml>,
    /// The variables that it reads, such as `input.question` and `env.TOKEN`.
    pub paths: BTreeSet<String>,
}

impl Template {
    pub fn new(source: impl Into<Value>, origin: &Yaml) -> evalstand_dataset::Result<Self> {
        let template = Self::unplaced(source.into()).map_err(|problem| origin.error(problem))?;
        Ok(Self { origin: Some(origin.clone()), ..template })
    }

    /// One whose errors do not say where it was written.
    pub(crate) fn unplaced(source: Value) -> Result<Self, String> {
        let mut paths = BTreeSet::new();
        map_texts(&source, &mut |text| {
            paths.extend(FOR_TEXT.template_from_str(text)?.undeclared_variables(true));
            Ok(Value::Null)
        })
        .map_err(|error: Error| {
            let advice = "put literal braces between {% raw %} and {% endraw %}";
            format!("this is not a valid template: {}; {advice}", cause(&error))
        })?;
        paths.retain(|path| FOR_TEXT.globals().all(|(function, _)| function != path));
        Ok(Self { source, origin: None, paths })
    }

    /// A setting, in which `${NAME}` and `${NAME:-default}` also read the environment.
    pub fn setting(source: impl Into<Value>, origin: &Yaml) -> evalstand_dataset::Result<Self> {
        Self::new(
            map_texts(&source.into(), &mut |text| evalstand_dataset::Result::<_>::Ok(expand(text).into()))?,
            origin,
        )
    }

    /// The first step of each variable that it reads.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.paths.iter().filter_map(|path| path.split('.').next())
    }

    /// The variables of the environment that it reads.
    pub fn environment_names(&self) -> impl Iterator<Item = &str> {
        self.paths.iter().filter_map(|path| path.strip_prefix("env."))
    }

    pub fn text(&self, variables: &Variables) -> Result<String, String> {
        self.render(&FOR_TEXT, &value::display(&self.source), variables)
    }

    /// As text in which the case's values are percent-encoded.
    pub fn url(&self, variables: &Variables) -> Result<String, String> {
        self.render(&FOR_URLS, &value::display(&self.source), variables)
    }

    /// As a regular expression in which the case's values match only themselves.
    pub(crate) fn pattern(&self, variables: &Variables) -> Result<String, String> {
        self.render(&FOR_PATTERNS, &value::display(&self.source), variables)
    }

    /// As data of the same shape, in which every text stays text.
    pub fn texts(&self, variables: &Variables) -> Result<Value, String> {
        map_texts(&self.source, &mut |text| self.render(&FOR_TEXT, text, variables).map(Value::from))
    }

    /// As data in which a text that is one `{{ expression }}` takes that value's own type.
    pub fn data(&self, variables: &Variables) -> Result<Value, String> {
        map_texts(&self.source, &mut |text| match lone_expression(text)
            .and_then(|inner| FOR_TEXT.compile_expression(inner).ok())
        {
            Some(expression) => expression
                .eval(variables.context.clone())
                .and_then(|value| to_json(&value, None))
                .map_err(|error| self.explain(&error, variables)),
            None => self.render(&FOR_TEXT, text, variables).map(Value::from),
        })
    }

    /// `message`, after the place of this template.
    pub fn fault(&self, message: impl Into<String>) -> String {
        match &self.origin {
            Some(origin) => origin.error(message).to_string(),
            None => message.into(),
        }
    }

    fn render(&self, environment: &Environment, text: &str, variables: &Variables) -> Result<String, String> {
        environment
            .render_str(text, variables.context.clone())
            .map_err(|error| self.explain(&error, variables))
    }

    fn explain(&self, error: &Error, variables: &Variables) -> String {
        if error.kind() == ErrorKind::OutOfFuel {
            return self.fault(TOO_MUCH_WORK);
        }
        let mut lacks: Vec<String> = self.paths.iter().filter_map(|path| variables.lack(path)).collect();
        lacks.retain(|_| error.kind() == ErrorKind::UndefinedError);
        if lacks.is_empty() {
            let reads = self.paths.iter().map(|path| format!("`{path}`")).collect::<Vec<_>>().join(", ");
            lacks.push(format!("cannot fill in the template: {}; check its use of {reads}", cause(error)));
        }
        self.fault(lacks.join("; "))
    }
}

/// The expression of a text that is nothing but `{{ expression }}`.
pub fn lone_expression(text: &str) -> Option<&str> {
    text.strip_prefix("{{")?.strip_suffix("}}").filter(|inner| !inner.contains("{{"))
}

fn cause(error: &Error) -> String {
    error.detail().map_or_else(|| error.kind().to_string(), |detail| format!("{} ({detail})", error.kind()))
}

fn map_texts<E>(source: &Value, map: &mut impl FnMut(&str) -> Result<Value, E>) -> Result<Value, E> {
    match source {
        Value::String(text) => map(text),
        Value::Array(items) => items.iter().map(|item| map_texts(item, map)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, field)| Ok((key, map_texts(field, map)?))).collect()
        }
        other => Ok(other.clone()),
    }
}

/// Rewrites `${NAME}` and `${NAME:-default}` in the templates' own syntax.
fn expand(text: &str) -> String {
    let as_expression = |part: &str| {
        let (inside, rest) = part.split_once('}')?;
        let (name, default) = inside.split_once(":-").map_or((inside, None), |(name, it)| (name, Some(it)));
        let is_name = name.starts_with(|first: char| !first.is_ascii_digit())
            && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        let default =
            default.map(|text| format!(" | default({}) | safe", Value::from(text))).unwrap_or_default();
        is_name.then(|| format!("{{{{ env.{name}{default} }}}}{rest}"))
    };
    let mut parts = text.split("${");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |done, part| done + &as_expression(part).unwrap_or_else(|| format!("${{{part}")))
}

fn trusted(value: &Value) -> Variable {
    match value {
        Value::String(text) => Variable::from_safe_string(text.clone()),
        Value::Object(fields) => {
            Variable::from_pairs(fields.iter().map(|(key, it)| (key.as_str(), trusted(it))))
        }
        other => Serde(other).into(),
    }
}

/// Takes the size of `value` from the steps that are `left`. Ranges and repeated lists cost nothing until then.
fn weigh(value: &Variable, left: &mut u64, depth: usize) -> Result<(), Error> {
    let steps = 1 + value.as_str().map_or(0, |text| text.len() as u64 / 64);
    *left = left.checked_sub(steps).filter(|_| depth < DEEPEST).ok_or(ErrorKind::OutOfFuel)?;
    if matches!(value.kind(), ValueKind::Seq | ValueKind::Iterable | ValueKind::Map) {
        for item in value.try_iter()? {
            if value.kind() == ValueKind::Map {
                weigh(&value.get_item(&item)?, left, depth + 1)?;
            }
            weigh(&item, left, depth + 1)?;
        }
    }
    Ok(())
}

fn to_json(value: &Variable, state: Option<&State>) -> Result<Value, Error> {
    let mut left = MOST_STEPS;
    weigh(value, &mut left, 0)?;
    state.map_or(Ok(()), |state| state.consume_fuel(MOST_STEPS - left))?;
    if value.is_undefined() {
        return Err(ErrorKind::UndefinedError.into());
    }
    serde_json::to_value(value).map_err(|error| Error::new(ErrorKind::BadSerialization, error.to_string()))
}

fn to_text(value: &Variable, state: &State) -> Result<String, Error> {
    Ok(value::display(&to_json(value, Some(state))?).into_owned())
}

fn url_encoded(text: &str) -> String {
    utf8_percent_encode(text, RESERVED_IN_URLS).to_string()
}

fn environment(escape: fn(String) -> String) -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_fuel(Some(MOST_STEPS));
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_syntax(SyntaxConfig::builder().keep_trailing_newline(true).build().unwrap_or_default());
    environment.add_filter("tojson", |state: &State, value: &Variable| {
        to_json(value, Some(state)).map(|json| json.to_string())
    });
    environment.add_filter("urlencode", |state: &State, value: &Variable| {
        to_text(value, state).map(|text| Variable::from_safe_string(url_encoded(&text)))
    });
    environment.set_formatter(move |out, state, value| {
        let text = to_text(value, state)?;
        Ok(out.write_str(&if value.is_safe() { text } else { escape(text) })?)
    });
    environment
}
