//! [`Route`]: the URL, format and headers with which a request goes out.

use reqwest::Url;
use reqwest::header::HeaderMap;

use crate::auth::header;
use crate::error::Failure;
use crate::options::Env;
use crate::providers::{Layout, OPENAI, PROVIDERS, Provider, provider_of};
use crate::request::Request;
use crate::wire::{Format, responses};

pub(crate) const OLLAMA_PORT: u16 = 11434;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Call,
    Stream,
    Embed,
}

pub(crate) struct Route {
    pub provider: &'static Provider,
    pub wire: Format,
    /// The model's name without its provider.
    pub name: String,
    pub url: Url,
    /// All but the key.
    pub headers: HeaderMap,
}

impl Route {
    pub fn new(request: &Request, action: Action, env: &Env) -> Result<Self, Failure> {
        let (provider, name) = choose_provider(request, env)?;
        let (wire, name) = choose_wire(provider, name, action)?;
        if name.trim().is_empty() {
            return Err(Failure::invalid("the model has no name. Write it as in `openai/gpt-6-luna`."));
        }
        let mut url = base_url(provider, request, env)?;
        let version = || Some(env.first(&["OPENAI_API_VERSION", "AZURE_API_VERSION"])?.1);
        let version = (provider.layout == Layout::Azure)
            .then(|| request.api_version.clone().or_else(version))
            .flatten();
        let base = base_path(provider.layout, url.path(), wire, name, version.is_some());
        let path = wire.path(&base, name, action == Action::Stream);
        let (path, query) = path.rsplit_once('?').unwrap_or((&path, ""));
        url.set_path(path);
        for (name, value) in
            query.split_once('=').into_iter().chain(version.as_deref().map(|it| ("api-version", it)))
        {
            url.query_pairs_mut().append_pair(name, value);
        }
        Ok(Self {
            provider,
            wire,
            name: name.to_owned(),
            url,
            headers: headers(provider, wire, request, env)?,
        })
    }
}

fn choose_provider<'a>(request: &'a Request, env: &Env) -> Result<(&'static Provider, &'a str), Failure> {
    if let Some(found) = provider_of(&request.model) {
        return Ok(found);
    }
    // A server of one's own has its own names, such as `meta-llama/Llama-3.1-8B`.
    if request.api_base.is_some() || env.first(OPENAI.base_variables).is_some() {
        return Ok((OPENAI, &request.model));
    }
    let known: Vec<&str> = PROVIDERS.iter().flat_map(|provider| provider.prefixes).copied().collect();
    Err(Failure::invalid(format!(
        "no provider is known for this model. Write it as `provider/name`, with one of {}; or pass \
         api_base= for a server that speaks OpenAI's format.",
        known.join(", ")
    )))
}

fn choose_wire<'a>(provider: &Provider, name: &'a str, action: Action) -> Result<(Format, &'a str), Failure> {
    let wire = if action == Action::Embed { provider.embeddings } else { Some(provider.chat) };
    let wire = wire.ok_or_else(|| {
        Failure::invalid(
            "this provider has no embeddings. Use a model such as `openai/text-embedding-3-small`.",
        )
    })?;
    Ok(match (wire.facts().vendor, name.strip_prefix("responses/")) {
        ("openai", Some(name)) if !wire.facts().embeds => (&responses::Responses, name),
        ("google", _) => (wire, name.trim_start_matches("models/")),
        _ => (wire, name),
    })
}

fn base_url(provider: &Provider, request: &Request, env: &Env) -> Result<Url, Failure> {
    let given = request.api_base.as_ref().map(|base| ("api_base=", base.trim().to_owned()));
    let variable = provider.base_variables.first().copied().unwrap_or_default();
    let (source, mut base) = match given.or_else(|| env.first(provider.base_variables)) {
        Some(found) => found,
        None if provider.base_url.is_empty() => {
            return Err(Failure::invalid(format!(
                "the server is unknown. Set {variable} or pass api_base=."
            )));
        }
        None => (variable, provider.base_url.to_owned()),
    };
    // Ollama's own variable is usually a bare host, with or without a port.
    if provider.layout == Layout::Ollama && !base.contains("://") {
        let has_port = base.rsplit(']').next().is_some_and(|tail| tail.contains(':'));
        base = if has_port { format!("http://{base}") } else { format!("http://{base}:{OLLAMA_PORT}") };
    }
    Url::parse(&base).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
        Failure::invalid(format!("{source} is not a web address. Write it as in `http://127.0.0.1:8080/v1`."))
    })
}

/// `dated` is for Azure, whose paths differ when there is an API version.
fn base_path(layout: Layout, base: &str, wire: Format, name: &str, dated: bool) -> String {
    let base = base.trim_end_matches('/');
    let azure = |rest: &str| format!("{}/openai{rest}", base.trim_end_matches("/openai"));
    match layout {
        Layout::Plain => base.into(),
        Layout::Ollama => format!("{}/v1", base.trim_end_matches("/v1")),
        Layout::Azure if base.ends_with("/v1") || base.contains("/deployments/") => base.into(),
        Layout::Azure if !dated => azure("/v1"),
        Layout::Azure if wire.facts().endpoints == ["/responses"] => azure(""),
        Layout::Azure => azure(&format!("/deployments/{name}")),
    }
}

fn headers(provider: &Provider, wire: Format, request: &Request, env: &Env) -> Result<HeaderMap, Failure> {
    let fixed = [("content-type", "application/json")].into_iter().chain(wire.facts().header);
    let account = [("openai-organization", "OPENAI_ORG_ID"), ("openai-project", "OPENAI_PROJECT_ID")];
    let account = account.iter().filter(|_| provider.prefixes == OPENAI.prefixes);
    let all = (fixed.map(|(name, value)| header(name, value, "")))
        .chain(account.filter_map(|(name, variable)| Some(header(name, &env.get(variable)?, variable))))
        .chain(
            request.extra_headers.iter().map(|(name, value)| header(name, value, "one of extra_headers=")),
        );
    let mut headers = HeaderMap::new();
    for header in all {
        let (name, value) = header?;
        headers.insert(name, value);
    }
    Ok(headers)
}
