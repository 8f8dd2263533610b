//! [`EvalSpec`]: the keys of an eval file. The JSON Schema, with its descriptions, is made from these types.
//!
//! A key that takes several shapes is read from the document itself, which keeps its lines.

use std::collections::BTreeMap;
use std::num::{NonZeroU16, NonZeroU32};

use evalstand_core::conversation::Conversation;
use evalstand_core::gate::Gate;
use evalstand_core::metrics::Metric;
use evalstand_core::value::{Object, Value};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::schema;

/// An eval: cases, a task and scorers under a unique name.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a mapping with `name`, `cases`, `task` and `scorers`")]
#[schemars(title = "evalstand eval")]
pub struct EvalSpec {
    /// The eval's key in history.
    pub name: String,
    /// A dataset file, a list of cases, or a file with the names of its columns.
    #[serde(rename = "cases")]
    #[schemars(schema_with = "schema::cases")]
    _cases: IgnoredAny,
    /// What is under test: a model, an HTTP endpoint or a command.
    #[serde(rename = "task")]
    _task: TaskSpec,
    /// Makes the task a bot, whose templates have `messages`, `message` and `conversation_id`.
    pub conversation: Option<Conversation>,
    /// What judges each output. A case may list more of its own.
    #[serde(rename = "scorers")]
    #[schemars(schema_with = "schema::scorers", default)]
    _scorers: Option<IgnoredAny>,
    /// What is measured of each whole run. An eval with a metric needs no scorer.
    pub metrics: Option<Vec<Metric>>,
    /// How many times each case runs.
    pub repeat: Option<NonZeroU32>,
    /// A run for each name. Its values are variables of the task's templates, or replace keys of the task.
    pub variants: Option<BTreeMap<String, Option<Object>>>,
    /// The rules that each run is held to.
    pub gate: Option<Gate>,
    /// Stored with each run, and shown in history.
    #[serde(rename = "metadata")]
    _metadata: Option<Object>,
}

/// Content that is kept in a file of its own.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FileSpec {
    /// Its path from the eval file.
    pub file: String,
}

/// One of `model`, `http` and `command`, with the keys that go with it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a mapping with `model`, `http` or `command`")]
pub struct TaskSpec {
    /// `provider/name`, or a bare well-known name.
    pub model: Option<String>,
    /// The model's instructions.
    #[schemars(schema_with = "schema::text_or_file", default)]
    pub system: Option<Value>,
    /// The user's turn. Without it or `messages`, the input is sent as it is.
    #[schemars(schema_with = "schema::text_or_file", default)]
    pub prompt: Option<Value>,
    /// The whole conversation, in OpenAI's form.
    #[schemars(schema_with = "schema::messages", default)]
    pub messages: Option<Value>,
    /// The sampling temperature.
    #[schemars(schema_with = "schema::number_or_template", default)]
    pub temperature: Option<Value>,
    /// The longest reply, in tokens.
    #[schemars(schema_with = "schema::number_or_template", default)]
    pub max_tokens: Option<Value>,
    /// Replaces the provider's base URL.
    pub api_base: Option<String>,
    /// Replaces the provider's key. Write it as "${NAME}".
    pub api_key: Option<String>,
    /// Any other parameters of the model call.
    pub params: Option<Object>,
    /// A request to send for each case.
    pub http: Option<HttpSpec>,
    /// A program and its arguments. It runs in the eval file's folder, without a shell.
    pub command: Option<Vec<String>>,
    /// What the command reads, in place of the input.
    pub stdin: Option<String>,
    /// Variables added to the command's environment.
    pub env: Option<BTreeMap<String, String>>,
    /// A JSONPath to the output, for a command that prints JSON.
    pub output: Option<String>,
    /// The seconds that one call, request or command may take; 600 by default.
    pub timeout: Option<f64>,
    /// Whether a service or a command reports its OpenTelemetry spans: true, false, or `port` and `wait`.
    #[serde(rename = "traces")]
    #[schemars(schema_with = "schema::traces", default)]
    _traces: Option<IgnoredAny>,
}

/// How a service or a command reports its OpenTelemetry spans.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "true, false, or a mapping with `port` or `wait`")]
pub struct TracesSpec {
    /// The port of 127.0.0.1 that it exports OTLP/HTTP to; 4318 by default for a service.
    pub port: Option<NonZeroU16>,
    /// The most seconds to wait for the spans of one result; 10 by default.
    pub wait: Option<f64>,
}

/// A request to send for each case.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a mapping with `url`")]
pub struct HttpSpec {
    /// The address. A case's text is percent-encoded in it.
    pub url: String,
    /// POST where there is a body, else GET.
    pub method: Option<String>,
    /// Headers, in which "${NAME}" is a variable of the environment or of .env.
    pub headers: Option<BTreeMap<String, String>>,
    /// Sent as JSON. Each text in it is a template.
    pub body: Option<Value>,
    /// A JSONPath to the output, such as "$.answer". Without it, the whole response is the output.
    /// Of server-sent events, what it finds in each is joined.
    pub output: Option<String>,
}
