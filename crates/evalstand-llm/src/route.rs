//! [`Route`]: the URL, format and headers with which a request goes out.

use reqwest::Url;
use reqwest::header::HeaderMap;

use crate::auth::{aws_region, header};
use crate::error::Failure;
use crate::json::items;
use crate::options::Env;
use crate::providers::{Layout, OPENAI, PROVIDERS, Provider, provider_of};
use crate::request::Request;
use crate::wire::{Format, ollama, responses};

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
        let (wire, name) = choose_wire(provider, name, request, action)?;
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

fn choose_wire<'a>(
    provider: &Provider,
    name: &'a str,
    request: &Request,
    action: Action,
) -> Result<(Format, &'a str), Failure> {
    let wire = if action == Action::Embed { provider.embeddings } else { Some(provider.chat) };
    let wire = wire.ok_or_else(|| {
        Failure::invalid(
            "this provider has no embeddings. Use a model such as `openai/text-embedding-3-small`.",
        )
    })?;
    Ok(match (wire.facts().vendor, name.split_once('/')) {
        _ if wire.facts().embeds && wire.facts().vendor == "openai" => (wire, name),
        ("openai", Some(("responses", name))) => (&responses::Responses, name),
        ("openai", Some(("chat", name))) if provider.is_openai_or_azure() => (wire, name),
        ("openai", _) if provider.is_openai_or_azure() && needs_responses(name, request) => {
            (&responses::Responses, name)
        }
        ("google", Some(("models", name))) | ("aws", Some(("converse", name))) => (wire, name),
        _ => (wire, name),
    })
}

/// The version of one of OpenAI's reasoning models from GPT-5 on, as (5, 6) for `gpt-5.6-sol`.
pub(crate) fn gpt_version(name: &str) -> Option<(u8, u8)> {
    let version = name.strip_prefix("gpt-")?.split('-').next()?;
    let (major, minor) = version.split_once('.').unwrap_or((version, "0"));
    // Azure calls GPT-3.5 `gpt-35`.
    Some((major.parse().ok().filter(|major| (5..35).contains(major))?, minor.parse().unwrap_or(0)))
}

pub(crate) fn is_o_series(name: &str) -> bool {
    matches!(name.as_bytes(), [b'o', b'1'..=b'9'] | [b'o', b'1'..=b'9', b'-', ..])
}

/// Chat completions serves some models not at all, and others no tools while they reason.
fn needs_responses(name: &str, request: &Request) -> bool {
    let version = gpt_version(name);
    let reasons_since = match request.params.get("reasoning_effort").and_then(|effort| effort.as_str()) {
        Some("none") => None,
        Some(_) => Some((5, 4)),
        None => Some((5, 6)),
    };
    let has_tools = request.params.get("tools").is_some_and(|tools| !items(tools).is_empty());
    let is_special = name.split('-').any(|word| matches!(word, "pro" | "codex" | "research"));
    (is_special && (version.is_some() || is_o_series(name) || name.starts_with("codex-")))
        || (has_tools && reasons_since.is_some() && version >= reasons_since)
}

fn base_url(provider: &Provider, request: &Request, env: &Env) -> Result<Url, Failure> {
    let given = request.api_base.as_ref().map(|base| ("api_base=", base.trim().to_owned()));
    let variable = provider.base_variables.first().copied().unwrap_or_default();
    let (source, base) = match given.or_else(|| env.first(provider.base_variables)) {
        Some(found) => found,
        None if provider.base_url.is_empty() => {
            return Err(Failure::invalid(format!(
                "the server is unknown. Set {variable} or pass api_base=."
            )));
        }
        None if provider.aws_service.is_some() => {
            (variable, provider.base_url.replace("{region}", &aws_region(env)?))
        }
        None => (variable, provider.base_url.to_owned()),
    };
    parse_base(base, provider.layout == Layout::Ollama).ok_or_else(|| {
        Failure::invalid(format!("{source} is not a web address. Write it as in `http://127.0.0.1:8080/v1`."))
    })
}

pub(crate) fn parse_base(mut base: String, is_ollamas: bool) -> Option<Url> {
    // Ollama's own variable is usually a bare host, with or without a port.
    if is_ollamas && !base.contains("://") {
        let has_port = base.rsplit(']').next().is_some_and(|tail| tail.contains(':'));
        base = if has_port { format!("http://{base}") } else { format!("http://{base}:{}", ollama::PORT) };
    }
    Url::parse(&base).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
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
