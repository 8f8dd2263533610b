//! [`Request`]: one call to a model, in OpenAI's chat vocabulary whatever the provider.

use std::fmt;
use std::time::Duration;

use evalstand_core::value::{Object, Value};
use serde_json::json;

/// One call to a model.
///
/// ```
/// let request = evalstand_llm::Request::new("anthropic/claude-haiku-4-5")
///     .system("Answer briefly.")
///     .user("How long may I return shoes?")
///     .max_tokens(200);
/// assert_eq!(request.messages.len(), 2);
/// ```
#[derive(Clone, Default)]
pub struct Request {
    /// `provider/name`, or a bare well-known name. The name reaches the server as typed.
    pub model: String,
    /// OpenAI-style messages, which may hold images, tool calls and tool results.
    pub messages: Vec<Value>,
    /// OpenAI's parameters are translated for the provider, and unknown ones pass through.
    pub params: Object,
    /// The names of the `params` that are left out if the server rejects them.
    pub optional_params: Vec<String>,
    /// Fields added to the body after translation, as they are.
    pub extra_body: Object,
    /// Headers added to the request.
    pub extra_headers: Vec<(String, String)>,
    /// Overrides the provider's base URL variable.
    pub api_base: Option<String>,
    /// Overrides the provider's key variable.
    pub api_key: Option<String>,
    /// Azure's API version. Overrides `OPENAI_API_VERSION`.
    pub api_version: Option<String>,
    /// The limit for one attempt; for a stream, the longest silence. Ten minutes by default.
    pub timeout: Option<Duration>,
    /// Overrides the client's number of retries.
    pub max_retries: Option<u32>,
}

impl Request {
    /// A request to `model` with no messages yet.
    pub fn new(model: impl Into<String>) -> Self {
        Self { model: model.into(), ..Self::default() }
    }

    /// Adds a message in OpenAI's form, such as [`Reply::message`](crate::Reply::message).
    pub fn message(mut self, message: Value) -> Self {
        self.messages.push(message);
        self
    }

    /// Adds instructions.
    pub fn system(self, text: impl Into<String>) -> Self {
        self.message(json!({"role": "system", "content": text.into()}))
    }

    /// Adds the user's turn.
    pub fn user(self, text: impl Into<String>) -> Self {
        self.message(json!({"role": "user", "content": text.into()}))
    }

    /// Adds the user's turn with an image, given as a web address or a `data:` URL.
    pub fn user_with_image(self, text: impl Into<String>, url: impl Into<String>) -> Self {
        self.message(json!({"role": "user", "content": [
            {"type": "text", "text": text.into()},
            {"type": "image_url", "image_url": {"url": url.into()}},
        ]}))
    }

    /// Adds an earlier turn of the model.
    pub fn assistant(self, text: impl Into<String>) -> Self {
        self.message(json!({"role": "assistant", "content": text.into()}))
    }

    /// Adds what a tool returned for the call with this id.
    pub fn tool_result(self, call_id: impl Into<String>, content: impl Into<String>) -> Self {
        self.message(json!({"role": "tool", "tool_call_id": call_id.into(), "content": content.into()}))
    }

    /// Offers the model a function whose arguments follow the JSON Schema `parameters`.
    pub fn tool(mut self, name: &str, description: &str, parameters: Value) -> Self {
        let function = json!({"name": name, "description": description, "parameters": parameters});
        let tool = json!({"type": "function", "function": function});
        match self.params.get_mut("tools") {
            Some(Value::Array(tools)) => tools.push(tool),
            _ => drop(self.params.insert("tools".into(), json!([tool]))),
        }
        self
    }

    /// Asks for a reply that follows a JSON Schema.
    pub fn json_schema(self, name: &str, schema: Value) -> Self {
        let format = json!({"name": name, "schema": schema, "strict": true});
        self.param("response_format", json!({"type": "json_schema", "json_schema": format}))
    }

    /// Sets the sampling temperature. It is left out for a model that takes none.
    pub fn temperature(self, temperature: f64) -> Self {
        self.param("temperature", temperature)
    }

    /// Caps the reply's length, under whichever name the model takes.
    pub fn max_tokens(self, tokens: u64) -> Self {
        self.param("max_tokens", tokens)
    }

    /// Sets any parameter of the body.
    pub fn param(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.params.insert(name.into(), value.into());
        self
    }

    /// Lets the call go on without the parameter `name` if the server rejects it.
    pub fn optional(mut self, name: impl Into<String>) -> Self {
        self.optional_params.push(name.into());
        self
    }

    /// Adds a header.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.extra_headers.push((name.into(), value.into()));
        self
    }

    /// Sends the request to another server.
    pub fn api_base(mut self, url: impl Into<String>) -> Self {
        self.api_base = Some(url.into());
        self
    }

    /// Uses this key, not the one in the environment.
    pub fn api_key(mut self, key: impl Into<String>) -> Self {
        self.api_key = Some(key.into());
        self
    }

    /// Limits each attempt.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// Applies keyword arguments as Python or YAML give them. `api_base`, `api_key`, `timeout` (in
    /// seconds) and the like set their fields, nulls are skipped, and the rest become parameters.
    pub fn with_keywords(mut self, keywords: Object) -> Result<Self, InvalidKeyword> {
        for (name, value) in keywords.into_iter().filter(|(_, value)| !value.is_null()) {
            let invalid = |expected| InvalidKeyword { name: name.clone(), expected };
            let text = || value.as_str().map(str::to_owned).ok_or_else(|| invalid("a string"));
            match name.as_str() {
                "api_base" | "base_url" => self.api_base = Some(text()?),
                "api_key" => self.api_key = Some(text()?),
                "api_version" => self.api_version = Some(text()?),
                "timeout" => {
                    let seconds = value.as_f64().filter(|seconds| *seconds > 0.0);
                    let timeout = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
                    self.timeout = Some(timeout.ok_or_else(|| invalid("a positive number of seconds"))?);
                }
                "max_retries" | "num_retries" => {
                    let retries = value.as_u64().and_then(|retries| u32::try_from(retries).ok());
                    self.max_retries = Some(retries.ok_or_else(|| invalid("a whole number, 0 or more"))?);
                }
                "extra_body" => {
                    self.extra_body.extend(value.as_object().ok_or_else(|| invalid("a mapping"))?.clone());
                }
                "extra_headers" => {
                    let invalid = || invalid("a mapping of names to strings");
                    for (header, content) in value.as_object().ok_or_else(invalid)? {
                        self = self.header(header, content.as_str().ok_or_else(invalid)?);
                    }
                }
                _ => drop(self.params.insert(name, value)),
            }
        }
        Ok(self)
    }
}

/// Leaves out the key, the headers and the base URL, which may hold secrets.
impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request")
            .field("model", &self.model)
            .field("messages", &self.messages)
            .field("params", &self.params)
            .finish_non_exhaustive()
    }
}

/// A keyword argument of the wrong type. Its value is not shown, since it may be a key.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{name}` of a model call must be {expected}")]
pub struct InvalidKeyword {
    /// The keyword.
    pub name: String,
    /// What it takes.
    pub expected: &'static str,
}
