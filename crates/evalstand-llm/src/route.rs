//! [`Route`]: the URL, format and headers with which a request goes out.

use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use crate::error::{ErrorKind, Fault};
use crate::providers::{Dialect, OPENAI, PROVIDERS, Provider, provider_of};
use crate::wire::Wire;
use crate::{Env, Request};

/// The version that Anthropic-compatible servers know too, and that still takes `temperature`.
const ANTHROPIC_VERSION: &str = "2023-06-01";
pub(crate) const OLLAMA_PORT: u16 = 11434;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Call,
    Stream,
    Embed,
}

pub(crate) struct Route {
    pub provider: &'static Provider,
    pub wire: Wire,
    /// The model's name without its provider.
    pub name: String,
    pub url: Url,
    pub headers: HeaderMap,
    /// The variable or argument that gave the key, if there is one.
    pub key_source: Option<&'static str>,
    /// Not an error yet: the cache may answer without a key.
    pub lacks_key: bool,
}

impl Route {
    pub fn new(request: &Request, action: Action, env: &Env) -> Result<Self, Fault> {
        let (provider, name) = choose_provider(request, env)?;
        let (wire, name) = choose_wire(provider, name, action)?;
        if name.trim().is_empty() {
            return Err(Fault::invalid("the model has no name. Write it as in `openai/gpt-6-luna`."));
        }
        let mut url = base_url(provider, request, env)?;
        let azure_version = match provider.dialect {
            Dialect::Azure => (request.api_version.clone())
                .or_else(|| Some(env.first(&["OPENAI_API_VERSION", "AZURE_API_VERSION"])?.1)),
            _ => None,
        };
        let path = path(provider.dialect, url.path(), wire, name, action, azure_version.is_some());
        url.set_path(&path);
        if let Some(version) = azure_version {
            url.query_pairs_mut().append_pair("api-version", &version);
        }
        if wire == Wire::Gemini && action == Action::Stream {
            url.query_pairs_mut().append_pair("alt", "sse");
        }

        let given = request.api_key.as_deref().map(str::trim).filter(|key| !key.is_empty());
        let key = given.map(|key| ("api_key=", key.to_owned())).or_else(|| env.first(provider.key_variables));
        let headers = headers(provider, request, key.as_ref(), env)?;
        let may_go_without = !provider.needs_key
            || request.api_base.is_some()
            || request.extra_headers.iter().any(|(name, _)| crate::secrets::names_a_secret(name));
        Ok(Self {
            provider,
            wire,
            name: name.to_owned(),
            url,
            headers,
            lacks_key: key.is_none() && !may_go_without,
            key_source: key.map(|(source, _)| source),
        })
    }
}

pub(crate) fn missing_key(provider: &Provider) -> Fault {
    let variable = provider.key_variables.first().unwrap_or(&"the key's variable");
    let message = format!(
        "{variable} is not set. Set it in the environment or in .env, or pass api_key=. To work without a \
         key, use a local model: `ollama/NAME`, or `openai/NAME` with api_base= set to your own server."
    );
    Fault::new(ErrorKind::MissingKey, message)
}

fn choose_provider<'a>(request: &'a Request, env: &Env) -> Result<(&'static Provider, &'a str), Fault> {
    if let Some(found) = provider_of(&request.model) {
        return Ok(found);
    }
    // A server of one's own has its own names, such as `meta-llama/Llama-3.1-8B`.
    if request.api_base.is_some() || env.first(OPENAI.base_variables).is_some() {
        return Ok((OPENAI, &request.model));
    }
    let known: Vec<&str> = PROVIDERS.iter().flat_map(|provider| provider.prefixes).copied().collect();
    Err(Fault::invalid(format!(
        "no provider is known for this model. Write it as `provider/name`, with one of {}; or pass \
         api_base= for a server that speaks OpenAI's format.",
        known.join(", ")
    )))
}

fn choose_wire<'a>(provider: &Provider, name: &'a str, action: Action) -> Result<(Wire, &'a str), Fault> {
    Ok(match (provider.dialect, action) {
        (Dialect::Anthropic, Action::Embed) => {
            return Err(Fault::invalid(
                "Anthropic has no embeddings. Use a model such as `openai/text-embedding-3-small`.",
            ));
        }
        (Dialect::Anthropic, _) => (Wire::Anthropic, name),
        (Dialect::Gemini, Action::Embed) => (Wire::GeminiEmbeddings, name.trim_start_matches("models/")),
        (Dialect::Gemini, _) => (Wire::Gemini, name.trim_start_matches("models/")),
        (_, Action::Embed) => (Wire::OpenAiEmbeddings, name),
        _ => name.strip_prefix("responses/").map_or((Wire::Chat, name), |name| (Wire::Responses, name)),
    })
}

fn base_url(provider: &Provider, request: &Request, env: &Env) -> Result<Url, Fault> {
    let given = request.api_base.as_ref().map(|base| ("api_base=", base.trim().to_owned()));
    let variable = provider.base_variables.first().copied().unwrap_or_default();
    let (source, mut base) = match given.or_else(|| env.first(provider.base_variables)) {
        Some(found) => found,
        None if provider.base_url.is_empty() => {
            return Err(Fault::invalid(format!("the server is unknown. Set {variable} or pass api_base=.")));
        }
        None => (variable, provider.base_url.to_owned()),
    };
    // Ollama's own variable is usually a bare host, with or without a port.
    if provider.dialect == Dialect::Ollama && !base.contains("://") {
        let has_port = base.rsplit(']').next().is_some_and(|tail| tail.contains(':'));
        base = if has_port { format!("http://{base}") } else { format!("http://{base}:{OLLAMA_PORT}") };
    }
    Url::parse(&base).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
        Fault::invalid(format!("{source} is not a web address. Write it as in `http://127.0.0.1:8080/v1`."))
    })
}

fn path(dialect: Dialect, base: &str, wire: Wire, name: &str, action: Action, dated: bool) -> String {
    let base = base.trim_end_matches('/');
    let endpoint = match wire {
        Wire::Chat => "chat/completions",
        Wire::Responses => "responses",
        Wire::Anthropic => "messages",
        Wire::OpenAiEmbeddings => "embeddings",
        Wire::Gemini if action == Action::Stream => "streamGenerateContent",
        Wire::Gemini => "generateContent",
        Wire::GeminiEmbeddings => "batchEmbedContents",
    };
    match dialect {
        Dialect::OpenAi => format!("{base}/{endpoint}"),
        Dialect::Ollama | Dialect::Anthropic => format!("{}/v1/{endpoint}", base.trim_end_matches("/v1")),
        Dialect::Gemini => {
            let versioned = ["/v1", "/v1beta", "/v1alpha"].iter().any(|version| base.ends_with(version));
            format!("{base}{}/models/{name}:{endpoint}", if versioned { "" } else { "/v1beta" })
        }
        Dialect::Azure if base.ends_with("/v1") || base.contains("/deployments/") => {
            format!("{base}/{endpoint}")
        }
        Dialect::Azure => {
            let base = base.trim_end_matches("/openai");
            match (dated, wire) {
                (false, _) => format!("{base}/openai/v1/{endpoint}"),
                (true, Wire::Responses) => format!("{base}/openai/{endpoint}"),
                (true, _) => format!("{base}/openai/deployments/{name}/{endpoint}"),
            }
        }
    }
}

fn headers(
    provider: &Provider,
    request: &Request,
    key: Option<&(&str, String)>,
    env: &Env,
) -> Result<HeaderMap, Fault> {
    let mut headers = HeaderMap::new();
    let mut set = |name: &str, value: &str, source: &str| {
        let parsed = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
        let (name, mut value) = parsed.filter(|_| value.is_ascii()).ok_or_else(|| {
            Fault::invalid(format!("{source} holds a character that no HTTP header can. Copy it afresh."))
        })?;
        value.set_sensitive(crate::secrets::names_a_secret(name.as_str()));
        headers.insert(name, value);
        Ok::<(), Fault>(())
    };
    set("content-type", "application/json", "")?;
    if provider.dialect == Dialect::Anthropic {
        set("anthropic-version", ANTHROPIC_VERSION, "")?;
    }
    if provider.prefixes == OPENAI.prefixes {
        for (name, variable) in
            [("openai-organization", "OPENAI_ORG_ID"), ("openai-project", "OPENAI_PROJECT_ID")]
        {
            env.get(variable).map_or(Ok(()), |value| set(name, &value, variable))?;
        }
    }
    if let Some((source, key)) = key {
        match provider.dialect {
            Dialect::Anthropic if !source.ends_with("_TOKEN") => set("x-api-key", key, source)?,
            Dialect::Azure if !source.ends_with("_TOKEN") => set("api-key", key, source)?,
            Dialect::Gemini => set("x-goog-api-key", key, source)?,
            _ => set("authorization", &format!("Bearer {key}"), source)?,
        }
    }
    for (name, value) in &request.extra_headers {
        set(name, value, "one of extra_headers=")?;
    }
    Ok(headers)
}
