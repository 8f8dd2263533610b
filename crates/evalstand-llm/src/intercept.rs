//! [`Client::intercept`]: treats a request that a provider's SDK is about to send as one of ours.

use evalstand_core::Trace;
use evalstand_core::value::Value;
use reqwest::Url;
use serde_json::json;

use crate::outgoing::{Admission, Outgoing};
use crate::subject::Subject;
use crate::wire::{Wire, filled, items};
use crate::{Client, Error, ErrorKind, Exchange, Purpose};

/// How the path of a model call ends, its format, and the fields of which its body has one.
const ENDPOINTS: [(&str, Wire, &[&str]); 11] = [
    ("/chat/completions", Wire::Chat, &["messages"]),
    ("/completions", Wire::Chat, &["prompt"]),
    ("/responses", Wire::Responses, &["input", "prompt"]),
    ("/messages", Wire::Anthropic, &["messages"]),
    (":rawPredict", Wire::Anthropic, &["messages"]),
    (":streamRawPredict", Wire::Anthropic, &["messages"]),
    ("/embeddings", Wire::OpenAiEmbeddings, &["input"]),
    (":generateContent", Wire::Gemini, &["contents"]),
    (":streamGenerateContent", Wire::Gemini, &["contents"]),
    (":batchEmbedContents", Wire::GeminiEmbeddings, &["requests"]),
    (":embedContent", Wire::GeminiEmbeddings, &["content"]),
];

/// What to do with a request that an SDK is about to send.
#[derive(Debug)]
pub enum Intercept {
    /// It is no model call: send it untouched.
    Pass,
    /// Send nothing, and give the SDK this response.
    Cached(Box<CachedResponse>),
    /// Send nothing, and raise this error.
    Refused(Error),
    /// Send it, and tell the exchange how that goes.
    Send(Box<Exchange>),
}

/// A response as the provider once sent it.
#[derive(Debug)]
pub struct CachedResponse {
    /// The HTTP status.
    pub status: u16,
    /// The `Content-Type` header.
    pub content_type: String,
    /// The whole body with no content encoding; for a stream, all its events.
    pub body: Vec<u8>,
    /// The call, marked as a cache hit.
    pub trace: Trace,
}

/// Whether a request may be a model call, so that its body is worth reading. It allocates nothing.
pub fn recognise(method: &str, url: &str) -> bool {
    method.eq_ignore_ascii_case("POST") && endpoint(url).is_some()
}

/// Whether a `User-Agent` is that of a provider's own SDK.
pub fn is_from_sdk(user_agent: &str) -> bool {
    let product = user_agent.split('/').next().unwrap_or_default();
    ["OpenAI", "Anthropic", "google-genai-sdk"].iter().any(|name| product.contains(name))
}

/// What to tell the user, if `error` is an SDK's complaint that it has no key.
pub fn missing_sdk_key(error: &str) -> Option<String> {
    const COMPLAINTS: [(&str, &str, &str); 4] = [
        ("OpenAIError: Missing credentials", "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_API_KEY"),
        ("OpenAIError: ", "OPENAI_API_KEY", "OPENAI_API_KEY"),
        ("TypeError: \"Could not resolve authentication method", "auth_token", "ANTHROPIC_API_KEY"),
        ("ValueError: No API key was provided", "google", "GEMINI_API_KEY"),
    ];
    let (.., variable) =
        COMPLAINTS.iter().find(|(start, word, _)| error.starts_with(start) && error.contains(word))?;
    Some(format!("{variable} is not set, so the SDK has no key. Set it in the environment or in .env."))
}

fn endpoint(url: &str) -> Option<(Wire, &'static [&'static str])> {
    let path = url.split(['?', '#']).next()?.trim_end_matches('/');
    ENDPOINTS.iter().find(|(ending, ..)| path.ends_with(ending)).map(|(_, wire, fields)| (*wire, *fields))
}

impl Client {
    /// Decides on a POST that [`recognise`] picked out. The SDK keeps its own retries, and each of
    /// its attempts comes here afresh.
    pub fn intercept(
        &self,
        url: &str,
        headers: &[(&str, &str)],
        body: &[u8],
        purpose: &Purpose,
    ) -> Intercept {
        self.examine(url, headers, body, purpose).unwrap_or(Intercept::Pass)
    }

    /// The error of `--cache only` for an SDK's request that is no model call, and so is never cached.
    pub fn never_cached(&self, url: &str, headers: &[(&str, &str)]) -> Error {
        let url = Url::parse(url).inspect(|url| self.redactor().learn_request(url, headers));
        let path = url.as_ref().map_or("this address", Url::path);
        let message = format!(
            "a request to {path} cannot be cached, and `--cache only` never calls out. Use `--cache all`."
        );
        Error::new(ErrorKind::CacheMiss, None, message, Trace { name: "request".into(), ..Trace::default() })
    }

    fn examine(
        &self,
        url: &str,
        headers: &[(&str, &str)],
        body: &[u8],
        purpose: &Purpose,
    ) -> Option<Intercept> {
        let (wire, fields) = endpoint(url)?;
        let (url, body) = (Url::parse(url).ok()?, serde_json::from_slice::<Value>(body).ok()?);
        let prompt = fields.iter().find_map(|field| body.get(field))?;
        let name =
            filled(&body["model"]).filter(|_| !wire.is_gemini()).or_else(|| model_in_path(url.path()))?;
        let has_header = |wanted: &str| headers.iter().any(|(name, _)| name.eq_ignore_ascii_case(wanted));
        // Many an application has a `/messages` of its own. A background response is only a receipt.
        let foreign =
            wire == Wire::Anthropic && !has_header("anthropic-version") && body["max_tokens"].is_null();
        if foreign || body["background"] == true {
            return None;
        }
        let seller = match wire {
            Wire::Anthropic => "anthropic",
            Wire::Gemini | Wire::GeminiEmbeddings => "google",
            _ if has_header("api-key") || url.path().contains("/openai/deployments/") => "azure",
            _ => "openai",
        };
        let subject =
            Subject { wire, model: name.into(), input: input(wire, prompt, &body), scoring: purpose.judge };
        let outgoing = Outgoing {
            subject,
            url: &url,
            headers,
            body: &body,
            name,
            seller: Some(seller),
            key_source: None,
        };
        Some(match outgoing.admit(self, purpose) {
            Ok(Admission::Cached(reply, entry)) => {
                let (content_type, body) = (entry.content_type, entry.body);
                Intercept::Cached(Box::new(CachedResponse {
                    status: 200,
                    content_type,
                    body,
                    trace: reply.trace(),
                }))
            }
            Ok(Admission::Send(mut exchange)) => {
                exchange.key_source = self.variable_behind(headers);
                match exchange.check() {
                    Ok(()) => Intercept::Send(exchange),
                    Err(fault) => Intercept::Refused(exchange.error(&fault)),
                }
            }
            Err(error) => Intercept::Refused(error),
        })
    }

    /// The variable from which the SDK took its key, so that a refusal can name it.
    fn variable_behind(&self, headers: &[(&str, &str)]) -> Option<&'static str> {
        headers.iter().find_map(|(name, value)| {
            let candidates: &[&str] = match *name {
                _ if name.eq_ignore_ascii_case("authorization") => {
                    &["OPENAI_API_KEY", "ANTHROPIC_AUTH_TOKEN"]
                }
                _ if name.eq_ignore_ascii_case("x-api-key") => &["ANTHROPIC_API_KEY"],
                _ if name.eq_ignore_ascii_case("x-goog-api-key") => &["GOOGLE_API_KEY", "GEMINI_API_KEY"],
                _ if name.eq_ignore_ascii_case("api-key") => &["AZURE_OPENAI_API_KEY"],
                _ => &[],
            };
            let holds_it =
                |variable: &&str| self.0.options.env.get(variable).is_some_and(|key| value.ends_with(&key));
            candidates.iter().copied().find(holds_it)
        })
    }
}

/// Gemini and Vertex name the model in the path, and Azure the deployment.
fn model_in_path(path: &str) -> Option<&str> {
    match path.rsplit('/').next()?.rsplit_once(':') {
        Some((model, _)) => Some(model),
        None => path.split_once("/deployments/")?.1.split('/').next(),
    }
}

/// The request's messages, with its instructions as the first.
fn input(wire: Wire, prompt: &Value, body: &Value) -> Value {
    let message = |role: &str, content: &Value| json!({"role": role, "content": content});
    let (instructions, messages) = match wire {
        Wire::Chat | Wire::OpenAiEmbeddings | Wire::GeminiEmbeddings => return prompt.clone(),
        Wire::Responses if !prompt.is_array() => {
            (body["instructions"].clone(), vec![message("user", prompt)])
        }
        Wire::Responses => (body["instructions"].clone(), items(prompt).to_vec()),
        Wire::Anthropic => (body["system"].clone(), items(prompt).to_vec()),
        Wire::Gemini => {
            let content = |turn: &Value| match items(&turn["parts"]) {
                [only] if only["text"].is_string() => only["text"].clone(),
                _ => turn["parts"].clone(),
            };
            let turn = |turn| message(role_of_gemini_turn(turn), &content(turn));
            (content(&body["systemInstruction"]), items(prompt).iter().map(turn).collect())
        }
    };
    (!instructions.is_null()).then(|| message("system", &instructions)).into_iter().chain(messages).collect()
}

fn role_of_gemini_turn(turn: &Value) -> &'static str {
    if turn["role"] == "model" { "assistant" } else { "user" }
}
