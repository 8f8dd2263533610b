//! [`Task`]: the task of one variant, of whichever kind, with the values that its templates read.

use std::path::Path;
use std::time::Duration;

use evalstand_core::conversation::{Turn, said_by};
use evalstand_core::value::{Object, Value};
use evalstand_core::{Case, suggest};
use evalstand_dataset::{Result, Yaml};
use evalstand_engine::plan::Sources;
use evalstand_engine::scope::Scope;
use evalstand_engine::template::{OF_CASE, TOO_MUCH_WORK, Template, Variables, fields_of};
use evalstand_engine::timeout::timed_out;
use evalstand_llm::{Redactor, names_a_secret};
use evalstand_project::settings::Settings;

use super::command::CommandTask;
use super::http::HttpTask;
use super::model::ModelTask;
use super::part;
use super::spec::TaskSpec;
use super::traces::Traces;
use crate::api::BoxError;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
const NOT_REACHED: &str = "not measured: the task's templates read none of the text that --vary changed; \
    make the column that they read the input, and write it as {{ input }}";

/// The variables that the templates of a bot have besides those of the case.
const OF_TURN: [&str; 3] = ["messages", "message", "conversation_id"];

const MODEL_KEYS: &[&str] = &[
    "model",
    "system",
    "prompt",
    "messages",
    "temperature",
    "max_tokens",
    "api_base",
    "api_key",
    "params",
    "timeout",
];
const HTTP_KEYS: &[&str] = &["http", "timeout", "traces"];
const COMMAND_KEYS: &[&str] = &["command", "stdin", "env", "output", "timeout", "traces"];

enum Kind {
    Model(ModelTask),
    Http(HttpTask),
    Command(CommandTask),
}

pub struct Task {
    kind: Kind,
    /// The variant's values, and `env`.
    own: Object,
    /// The variant's values that are templates themselves.
    derived: Vec<(String, Template)>,
    timeout: Duration,
    /// Whether it answers the turns of a conversation.
    is_bot: bool,
    traces: Option<Traces>,
    /// The variables of `.env`, which this process's environment lacks.
    dotenv: Vec<(String, String)>,
}

impl Task {
    pub fn new(task: &Yaml, own: Object, folder: &Path, settings: &Settings, is_bot: bool) -> Result<Self> {
        let spec: TaskSpec = task.deserialize()?;
        let keys = keys_of(task);
        if let Some((key, _)) =
            task.entries().find(|(key, _)| !keys.contains(&key.text().unwrap_or_default()))
        {
            let (name, kind, keys) = (key.text().unwrap_or_default(), keys[0], keys.join(", "));
            return Err(key.error(format!("`{name}` does not go with `{kind}`; such a task takes: {keys}")));
        }
        let timeout = spec.timeout.map_or(Ok(DEFAULT_TIMEOUT), Duration::try_from_secs_f64);
        let timeout = timeout.ok().filter(|timeout| !timeout.is_zero());
        let timeout =
            timeout.ok_or_else(|| part(task, "timeout").error("`timeout` must be over 0 seconds"))?;
        let kind = match spec.http {
            Some(http) => Kind::Http(HttpTask::new(http, &part(task, "http"))?),
            None if spec.command.is_some() => {
                Kind::Command(CommandTask::new(spec, task, folder, settings, is_bot)?)
            }
            None => Kind::Model(ModelTask::new(spec, task, folder, is_bot)?),
        };
        let traces = Traces::new(task, matches!(kind, Kind::Command(_)))?;
        Ok(Self { kind, own, derived: Vec::new(), timeout, is_bot, traces, dotenv: settings.dotenv.clone() }
            .with_environment(settings))
    }

    fn with_environment(mut self, settings: &Settings) -> Self {
        let values = self.environment_names().filter_map(|name| Some((name, settings.variable(name)?)));
        let values: Value = values.collect();
        self.own.insert("env".into(), values);
        self
    }

    /// The task under one variant, whose every value must change something: else a slip of the hand
    /// would compare a task with itself.
    pub fn of_variant(
        task: &Yaml,
        variant: &Yaml,
        folder: &Path,
        settings: &Settings,
        is_bot: bool,
    ) -> Result<Self> {
        let base = Self::new(task, Object::new(), folder, settings, is_bot)?;
        let (mut merged, mut own, mut variables) = (task.clone(), Object::new(), Vec::new());
        for (key, value) in variant.entries() {
            let name = key.text().unwrap_or_default();
            let replaces = match name {
                "model" => {
                    task.get(name).is_none_or(|model| !model.text().unwrap_or_default().contains("{{"))
                }
                _ => name == "env" || base.is_of_turn(name) || base.names().all(|read| read != name),
            };
            if replaces && keys_of(task).contains(&name) {
                let inner = task.get(name).filter(|inner| inner.is_mapping() && value.is_mapping());
                let overlay =
                    |inner: Yaml| value.entries().fold(inner, |inner, (key, it)| inner.with(&key, &it));
                merged = merged.with(&key, &inner.map_or(value.clone(), overlay));
            } else if OF_CASE.contains(&name) || name == "env" || base.is_of_turn(name) {
                return Err(
                    key.error(format!("`{name}` is a variable of every template; choose another name"))
                );
            } else {
                variables.push((key.clone(), value.clone()));
            }
            if !base.is_of_turn(name) {
                own.insert(name.into(), value.deserialize()?);
            }
        }
        let mut varied = Self::new(&merged, own, folder, settings, is_bot)?;
        for (key, value) in &variables {
            if let Some(text) = value.text().filter(|text| text.contains("{{") || text.contains("{%")) {
                let name = key.text().unwrap_or_default();
                varied.own.remove(name);
                varied.derived.push((name.into(), Template::new(text, value)?));
            }
        }
        for (key, _) in variables {
            let name = key.text().unwrap_or_default();
            if varied.names().all(|read| read != name) {
                let known = varied.names().filter(|name| !OF_CASE.contains(name) && *name != "env");
                let hint = suggest::hint(name, known.chain(keys_of(task).iter().copied()));
                return Err(key.error(format!(
                    "`{name}` would change nothing, since no template reads {{{{ {name} }}}} and the task has no such key; {hint}"
                )));
            }
        }
        Ok(varied.with_environment(settings))
    }

    /// Finds the faults that every result would share, before any is made.
    pub fn check(&self, cases: &evalstand_engine::plan::Cases) -> Result<(), String> {
        let is_said = |name: &str| self.is_of_turn(name) && name != "conversation_id";
        if self.is_bot && !self.names().any(is_said) {
            return Err(self.kind.templates()[0].fault(
                "the bot never hears the user; put {{ messages }}, or {{ message }} and {{ conversation_id }}, in the task",
            ));
        }
        let turn = self.is_bot.then(|| Turn::new(vec![said_by("user", "Hello")], "0".into()));
        let is_of_case = |name: &str| {
            is_said(name)
                || !self.own.contains_key(name)
                    && (OF_CASE.contains(&name) || cases.iter().any(|case| case.metadata.contains_key(name)))
        };
        let may_hold_case = |name: &str| {
            is_of_case(name) || self.derived.iter().any(|(it, value)| it == name && !self.is_fixed(value))
        };
        if let Kind::Command(command) = &self.kind
            && let Some(word) = command.words.iter().find(|word| word.names().any(may_hold_case))
        {
            return Err(word.fault(
                "a case's text cannot be an argument, where it could be read as code or as an option; \
                 read it from standard input, or from a variable: `env: {QUESTION: \"{{ input }}\"}`",
            ));
        }
        let mut first_fault = None;
        for case in cases.iter() {
            match self.variables(&case, turn.as_ref()).and_then(|variables| self.kind.try_filling(&variables))
            {
                Ok(()) => {
                    first_fault = None;
                    break;
                }
                // Trying that on every case would itself have no end.
                Err(fault) if fault.ends_with(TOO_MUCH_WORK) => return Err(fault),
                Err(fault) => _ = first_fault.get_or_insert(fault),
            }
        }
        first_fault.map_or(Ok(()), Err)?;
        if cases.len() > 1 && !self.names().any(is_of_case) {
            return Err(self.kind.templates()[0].fault(
                "the task never reads the case, so every case would ask the same; put {{ input }} in it",
            ));
        }
        Ok(())
    }

    /// What the task is made of: the eval's `file`, its prompts, and a command's script.
    pub fn sources(&self, file: &Path, root: &Path) -> Sources {
        let prompts: String = self.kind.templates().into_iter().map(|it| it.source.to_string()).collect();
        let script = if let Kind::Command(command) = &self.kind { command.script() } else { None };
        let files = script.into_iter().chain([file.into()]);
        let files = files.map(|it| (evalstand_project::relative(&it, root), evalstand_project::hash_of(&it)));
        let files =
            files.chain([("a prompt".into(), xxhash_rust::xxh3::xxh3_64(prompts.as_bytes()))]).collect();
        Sources { files, is_reported: false, is_remote: !matches!(self.kind, Kind::Model(_)) }
    }

    /// Makes the output of the case that is running, or the reply to its `turn`.
    pub async fn run(&self, turn: Option<Turn>) -> Result<Value, BoxError> {
        let scope = Scope::current().ok_or("a YAML task was called outside its eval")?;
        self.hide_secrets(scope.client().redactor());
        let variables = self.variables(scope.case(), turn.as_ref())?;
        if let Some(plain) =
            scope.plain_case().filter(|_| !self.is_bot).and_then(|case| self.variables(case, None).ok())
            && self.kind.templates().iter().all(|it| it.data(&plain) == it.data(&variables))
        {
            return Err(NOT_REACHED.into());
        }
        let traces =
            self.traces.as_ref().map(|traces| traces.open().map(|inbox| (traces, inbox))).transpose()?;
        let answer = match &self.kind {
            // The model client keeps its own limit, for each attempt.
            Kind::Model(model) => return model.run(&variables).await,
            Kind::Http(http) => {
                let traceparent = traces.as_ref().map(|(_, inbox)| inbox.traceparent());
                tokio::time::timeout(self.timeout, http.run(&variables, &scope, traceparent)).await
            }
            Kind::Command(command) => {
                let inbox = traces.as_ref().map(|(traces, inbox)| (inbox, traces.is_due));
                tokio::time::timeout(self.timeout, command.run(&variables, &scope, inbox)).await
            }
        };
        if let Some((traces, inbox)) = traces {
            traces.close(inbox, &scope, matches!(answer, Ok(Ok(_)))).await;
        }
        Ok(answer.map_err(|_| timed_out(self.timeout))??)
    }

    fn hide_secrets(&self, redactor: &Redactor) {
        let value_of = |name: &str| self.own["env"][name].as_str().unwrap_or_default();
        self.dotenv.iter().for_each(|(name, value)| redactor.learn_variable(name, value));
        let Kind::Http(http) = &self.kind else { return };
        for (header, template) in &http.headers {
            let is_credential = names_a_secret(header.as_str()) || header == "cookie";
            let learn = if is_credential { Redactor::learn_even_short } else { Redactor::learn };
            let through = self.derived.iter().filter(|(name, _)| template.names().any(|read| read == name));
            let templates = through.map(|(_, value)| value).chain([template]);
            templates.flat_map(Template::environment_names).for_each(|name| learn(redactor, value_of(name)));
        }
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.templates().flat_map(Template::names)
    }

    fn environment_names(&self) -> impl Iterator<Item = &str> {
        self.templates().flat_map(Template::environment_names)
    }

    fn templates(&self) -> impl Iterator<Item = &Template> {
        self.kind.templates().into_iter().chain(self.derived.iter().map(|(_, value)| value))
    }

    /// Whether `template` reads nothing of a case.
    fn is_fixed(&self, template: &Template) -> bool {
        template.names().all(|name| self.own.contains_key(name))
    }

    fn is_of_turn(&self, name: &str) -> bool {
        self.is_bot && OF_TURN.contains(&name)
    }

    fn variables(&self, case: &Case, turn: Option<&Turn>) -> Result<Variables, String> {
        let mut of_case = fields_of(case);
        if let Ok(Value::Object(of_turn)) = serde_json::to_value(turn) {
            of_case.extend(of_turn);
        }
        let mut own = self.own.clone();
        for (name, value) in &self.derived {
            let filled = value.data(&Variables::new(&own, of_case.clone()))?;
            if self.is_fixed(value) { &mut own } else { &mut of_case }.insert(name.clone(), filled);
        }
        Ok(Variables::new(&own, of_case))
    }
}

impl Kind {
    /// The first is the one that should read the case.
    fn templates(&self) -> Vec<&Template> {
        match self {
            Self::Model(model) => model.templates(),
            Self::Http(http) => http.templates(),
            Self::Command(command) => command.templates(),
        }
    }

    fn try_filling(&self, variables: &Variables) -> Result<(), String> {
        match self {
            Self::Model(model) => model.request(variables).map(drop),
            Self::Http(http) => http.fill(variables).map(drop),
            Self::Command(command) => command.fill(variables).map(drop),
        }
    }
}

/// The keys that a task of this kind takes.
fn keys_of(task: &Yaml) -> &'static [&'static str] {
    [HTTP_KEYS, COMMAND_KEYS].into_iter().find(|keys| task.get(keys[0]).is_some()).unwrap_or(MODEL_KEYS)
}
