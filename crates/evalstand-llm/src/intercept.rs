//! [`Client::intercept`]: treats a request that a provider's SDK is about to send as one of ours.

use evalstand_core::Span;
use evalstand_core::value::Value;
use reqwest::Url;

use crate::cache::Entry;
use crate::client::Client;
use crate::error::{Error, ErrorKind};
use crate::exchange::{CacheOutcome, Exchange, Outgoing};
use crate::providers::key_variables;
use crate::purpose::Purpose;
use crate::reply::CallInfo;
use crate::secrets::names_a_secret;
use crate::upstream::is_of_provider;
use crate::wire::{FORMATS, Format, Sent};

/// The last words of the paths at which a POST costs nothing.
const FREE: &[&str] = &[
    "cancel",
    "count-tokens",
    "countTokens",
    "count_tokens",
    "files",
    "ingest",
    "input_tokens",
    "moderations",
    "pull",
    "show",
    "tokenize",
];

/// The words of the paths under which every POST only stores or looks up data.
const STORAGE: &[&str] = &["uploads", "vector_stores"];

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
    pub trace: Span,
}

/// Whether a request may be a model call, so that its body is worth reading. It allocates nothing.
pub fn recognise(method: &str, url: &str) -> bool {
    method.eq_ignore_ascii_case("POST") && formats_at(url).next().is_some()
}

/// Whether a `User-Agent` is that of a provider's own SDK.
pub fn is_from_sdk(user_agent: &str) -> bool {
    let product = user_agent.split('/').next().unwrap_or_default();
    ["OpenAI", "Anthropic", "google-genai-sdk", "ollama-python"].iter().any(|name| product.contains(name))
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

fn formats_at(url: &str) -> impl Iterator<Item = Format> {
    let path = url.split(['?', '#']).next().unwrap_or_default().trim_end_matches('/');
    FORMATS
        .iter()
        .copied()
        .filter(move |format| format.facts().endpoints.iter().any(|ending| path.ends_with(ending)))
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

    /// Whether a provider may bill a POST that is no model call to us, such as one for an image or for speech.
    pub fn may_be_billed(&self, url: &str, user_agent: &str) -> bool {
        Url::parse(url).is_ok_and(|url| {
            let last = url.path().trim_end_matches('/').rsplit(['/', ':']).next().unwrap_or_default();
            let is_under = |word: &&str| url.path().split('/').any(|it| it == *word);
            // OpenAI only stores a conversation, where Mistral has a model answer it.
            let is_storage =
                STORAGE.iter().any(is_under) || user_agent.contains("OpenAI") && is_under(&"conversations");
            !FREE.contains(&last)
                && !is_storage
                && (is_from_sdk(user_agent) || is_of_provider(&url, &self.0.options.env))
        })
    }

    /// Ends a budget, since such a request was sent and nobody recorded its cost.
    pub fn charge_unpriced(&self) {
        self.0.budget.lose_count(
            "a request to a provider has no known price, as one for an image or for speech has none, so the budget \
             cannot be held. Record its cost with `trace(name, cost_usd=...)`, or run without --budget."
                .into(),
        );
    }

    /// The error of `--cache only` for an SDK's request that is no model call, and so is never cached.
    pub fn never_cached(&self, url: &str, headers: &[(&str, &str)]) -> Error {
        let url = Url::parse(url).inspect(|url| self.redactor().learn_request(url, headers));
        let path = url.as_ref().map_or("this address", Url::path);
        let message = format!(
            "a request to {path} cannot be cached, and `--cache only` never calls out. Use `--cache all`."
        );
        Error::new(ErrorKind::CacheMiss, None, message, Span { name: "request".into(), ..Span::default() })
    }

    fn examine(
        &self,
        url: &str,
        headers: &[(&str, &str)],
        body: &[u8],
        purpose: &Purpose,
    ) -> Option<Intercept> {
        let mut formats = formats_at(url).peekable();
        formats.peek()?;
        let (url, body) = (Url::parse(url).ok()?, serde_json::from_slice::<Value>(body).ok()?);
        let sent = Sent { url: &url, headers, body: &body, env: &self.0.options.env };
        // A background response is only a receipt.
        let mut formats = formats.filter(|_| body["background"] != true);
        let (wire, name, input) =
            formats.find_map(|wire| Some((wire, wire.model(&sent)?, wire.messages(&sent)?)))?;
        let seller = match wire.facts().vendor {
            "openai" if sent.header("api-key").is_some() || url.path().contains("/openai/deployments/") => {
                Some("azure")
            }
            "ollama" => None,
            vendor => Some(vendor),
        };
        let info =
            CallInfo { wire, model: name.clone(), input, offered_tools: Vec::new(), scoring: purpose.judge };
        let key_source = self.variable_behind(headers);
        let outgoing = Outgoing { info, url: &url, headers, body: &body, name: &name, seller, key_source };
        Some(match outgoing.consult_cache(&self.0, purpose) {
            Ok(CacheOutcome::Cached(reply, Entry { content_type, body, .. })) => {
                Intercept::Cached(Box::new(CachedResponse {
                    status: 200,
                    content_type,
                    body,
                    trace: reply.trace(),
                }))
            }
            Ok(CacheOutcome::Send(exchange)) => match exchange.check() {
                Ok(()) => Intercept::Send(exchange),
                Err(failure) => Intercept::Refused(exchange.error(&failure)),
            },
            Err(error) => Intercept::Refused(error),
        })
    }

    /// The variable from which the SDK took its key, so that a refusal can name it.
    fn variable_behind(&self, headers: &[(&str, &str)]) -> Option<&'static str> {
        let (_, sent) = headers.iter().find(|(name, _)| names_a_secret(name))?;
        let holds_it =
            |variable: &&str| self.0.options.env.get(variable).is_some_and(|key| sent.ends_with(&key));
        key_variables().find(holds_it)
    }
}
