//! [`Upstream`]: where a base-URL variable leads, so that the gateway can stand in for it.

use reqwest::Url;
use reqwest::header::AUTHORIZATION;

use crate::auth::{Credential, aws_region};
use crate::options::Env;
use crate::providers::{Layout, OPENAI, PROVIDERS, Provider};
use crate::route::parse_base;
use crate::secrets::Redactor;

/// The variables by which Anthropic's SDKs and LiteLLM find Bedrock.
const OTHER_BEDROCK_VARIABLES: [&str; 2] = ["ANTHROPIC_BEDROCK_BASE_URL", "AWS_BEDROCK_RUNTIME_ENDPOINT"];
/// How the hosts end that differ with the account or the region.
const CLOUD_HOSTS: [&str; 4] =
    [".openai.azure.com", ".ai.azure.com", ".cognitiveservices.azure.com", "aiplatform.googleapis.com"];
const BEDROCK_ENDPOINT: &str = "AWS_ENDPOINT_URL_BEDROCK_RUNTIME";
const BEDROCK_TOKEN: &str = "AWS_BEARER_TOKEN_BEDROCK";
const AWS_CREDENTIAL_VARIABLES: &[&str] = &[
    BEDROCK_TOKEN,
    "AWS_ACCESS_KEY_ID",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_PROFILE",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
];

/// The server to which a program would send its requests, going by one variable of its environment.
#[derive(Clone, PartialEq)]
pub struct Upstream {
    /// The variable.
    pub variable: &'static str,
    base: Url,
    /// Whether the variable is unset, and the base is the provider's own.
    is_default: bool,
    /// The version that SDKs put in the base URL or in the path, as they please.
    version: Option<&'static str>,
    aws: Option<Aws>,
}

/// A signature covers the host and the path, so a request that changes them is signed anew.
#[derive(Clone, PartialEq)]
struct Aws {
    service: &'static str,
    keys: Option<aws_credential_types::Credentials>,
    region: Option<String>,
}

/// The key variables that `env` lacks, without which an SDK would not even ask the cache.
pub fn keys_to_stand_in_for(env: &Env) -> Vec<&'static str> {
    let azure = env.get("AZURE_OPENAI_ENDPOINT").map(|_| "AZURE_OPENAI_API_KEY");
    let has_file = std::env::home_dir().is_some_and(|home| home.join(".aws/credentials").exists());
    let bedrock: &[&str] = match env.first(AWS_CREDENTIAL_VARIABLES) {
        None if !has_file && is_plain_http(env) => &["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"],
        // Unlike an access key, this hides no machine's role from AWS's other services.
        None if !has_file => &[BEDROCK_TOKEN],
        _ => &[],
    };
    let wanted = ["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"].into_iter();
    wanted.chain(azure).chain(bedrock.iter().copied()).filter(|name| env.get(name).is_none()).collect()
}

/// Whether `url` is at a hosted provider, at Ollama, or at a server that a base-URL variable names.
pub(crate) fn is_of_provider(url: &Url, env: &Env) -> bool {
    let host = url.host_str().unwrap_or_default();
    let is_at = |base: &str| match base.split_once("{region}") {
        Some((start, end)) => url.as_str().starts_with(start) && host.ends_with(end),
        None => base.split('/').nth(2) == Some(host),
    };
    PROVIDERS.iter().any(|it| it.base_url.starts_with("https://") && is_at(it.base_url))
        || CLOUD_HOSTS.iter().any(|end| host.ends_with(end))
        || url.port() == Some(crate::wire::ollama::PORT)
        || Upstream::all(env, true).iter().any(|it| it.base.origin() == url.origin())
}

/// boto3 refuses to send a bearer token to such an endpoint, which the gateway is.
fn is_plain_http(env: &Env) -> bool {
    env.get(BEDROCK_ENDPOINT).is_some_and(|url| url.starts_with("http://"))
}

impl Upstream {
    /// Each base URL that `env` sets, and the default of each provider for which it has only a key.
    /// With `keyless`, no key is needed.
    pub fn all(env: &Env, keyless: bool) -> Vec<Self> {
        PROVIDERS.iter().flat_map(|provider| Self::of(provider, env, keyless)).collect()
    }

    /// Whether `text` holds a base URL that `env` sets, or a hosted provider's own.
    pub fn is_named_in(text: &str, env: &Env) -> bool {
        let variables = PROVIDERS.iter().flat_map(|it| it.base_variables).chain(&OTHER_BEDROCK_VARIABLES);
        let own = PROVIDERS.iter().map(|it| it.base_url).filter(|url| url.starts_with("https://"));
        let own = own.map(|url| url.split('{').next().unwrap_or(url).to_owned());
        variables.filter_map(|name| env.get(name)).chain(own).any(|base| {
            let base = base.trim_end_matches('/');
            // A longer port is another server.
            let mut rests = text.split(base).skip(1);
            base.contains(':') && rests.any(|rest| !rest.starts_with(|it: char| it.is_ascii_digit()))
        })
    }

    fn of(provider: &Provider, env: &Env, keyless: bool) -> Vec<Self> {
        let aws = provider.aws_service.map(|service| Aws {
            service,
            keys: Credential::aws_keys(env),
            region: aws_region(env).ok(),
        });
        let has_key =
            env.first(provider.key_variables).is_some() || aws.as_ref().is_some_and(|aws| aws.keys.is_some());
        if aws.is_some() && !has_key && !keyless {
            // What a profile or a role has signed cannot be signed anew.
            return Vec::new();
        }
        let others = OTHER_BEDROCK_VARIABLES.iter().filter(|_| aws.is_some());
        let variables: Vec<&str> = provider.base_variables.iter().chain(others).copied().collect();
        // OpenAI's Azure clients refuse to start beside OPENAI_BASE_URL.
        let is_azure = provider.prefixes == OPENAI.prefixes && env.get("AZURE_OPENAI_ENDPOINT").is_some();
        let is_default = env.first(&variables).is_none();
        let default = match &aws {
            _ if !is_default || is_azure || !provider.needs_key || !(has_key || keyless) => None,
            Some(_) if env.get("AWS_ENDPOINT_URL").is_some() => None,
            Some(aws) => aws.region.as_ref().map(|region| provider.base_url.replace("{region}", region)),
            None => Some(provider.base_url.to_owned()),
        };
        let version = match provider.chat.facts().vendor {
            "anthropic" => Some("/v1"),
            "google" => Some("/v1beta"),
            _ => None,
        };
        let upstream = |variable| {
            let base = env.get(variable).or_else(|| default.clone())?;
            let base = parse_base(base, provider.layout == Layout::Ollama)?;
            Some(Self { variable, base, is_default, version, aws: aws.clone() })
        };
        let needs_tls = !keyless && env.get(BEDROCK_TOKEN).is_some() && !is_plain_http(env);
        variables
            .into_iter()
            .filter(|it| !(needs_tls && *it == BEDROCK_ENDPOINT))
            .filter_map(upstream)
            .collect()
    }

    /// The address of what a program asks for under the base URL, or `None` if `path` leads out of it.
    pub fn url(&self, path: &str, query: Option<&str>) -> Option<Url> {
        let mut base = self.base.path().trim_end_matches('/');
        if self.is_default {
            // SDKs differ in how much of a provider's path they take to be in its base URL.
            base = self.version.filter(|_| !path.contains("/v1")).unwrap_or(base);
            let repeated = |at: &usize| path.strip_prefix(&base[*at..]).is_some_and(|it| it.starts_with('/'));
            base = base.match_indices('/').map(|(at, _)| at).find(repeated).map_or(base, |at| &base[..at]);
        }
        let mut url = self.base.clone();
        url.set_path(&format!("{base}{path}"));
        let queries: Vec<&str> = self.base.query().into_iter().chain(query).collect();
        url.set_query(Some(queries.join("&")).as_deref().filter(|query| !query.is_empty()));
        let stays = url.path().strip_prefix(base).is_some_and(|it| it.is_empty() || it.starts_with('/'));
        stays.then_some(url)
    }

    /// Replaces an AWS signature that was made for the gateway's address with one for the real server.
    pub fn sign_anew(&self, request: &mut reqwest::Request, redactor: &Redactor) -> Result<(), String> {
        let signature = request.headers().get(AUTHORIZATION).and_then(|it| it.to_str().ok());
        let scope = signature.and_then(|it| it.strip_prefix("AWS4-HMAC-SHA256 Credential="));
        let (Some(aws), Some(scope)) = (&self.aws, scope) else { return Ok(()) };
        let mut parts = scope.split('/');
        let (id, region) = (parts.next().unwrap_or_default(), parts.nth(1).unwrap_or_default().to_owned());
        let keys = aws.keys.clone().filter(|keys| keys.access_key_id() == id).ok_or(
            "the request is signed with other credentials than those in AWS_ACCESS_KEY_ID, so the gateway \
             cannot sign it for the server; put them there, or set `trace_sdks = false`",
        )?;
        if self.is_default && aws.region.as_ref() != Some(&region) {
            return Err(format!("the request is signed for `{region}`; set AWS_REGION to that region"));
        }
        for name in ["authorization", "x-amz-date", "x-amz-security-token"] {
            request.headers_mut().remove(name);
        }
        let credential = Credential::of_aws(keys, region, aws.service, redactor);
        credential.authenticate(request).map_err(|failure| failure.message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url(variables: &[(&str, &str)], variable: &str, path: &str) -> Option<String> {
        let all = Upstream::all(&Env::fixed(variables.iter().copied()), false);
        Some(all.iter().find(|it| it.variable == variable)?.url(path, None)?.into())
    }

    #[test]
    fn a_default_takes_the_paths_of_every_sdk() {
        for (name, paths, whole) in [
            ("ANTHROPIC", ["/messages", "/v1/messages"], "https://api.anthropic.com/v1/messages"),
            ("GROQ", ["/models", "/openai/v1/models"], "https://api.groq.com/openai/v1/models"),
            ("FIREWORKS", ["/models", "/v1/models"], "https://api.fireworks.ai/inference/v1/models"),
        ] {
            for path in paths {
                let found = url(&[(&format!("{name}_API_KEY"), "k")], &format!("{name}_BASE_URL"), path);
                assert_eq!(found.as_deref(), Some(whole));
            }
        }
    }

    #[test]
    fn only_what_is_set_or_has_a_key_is_stood_in_for() {
        let variables = |set: &[(&str, &str)]| -> Vec<&str> {
            Upstream::all(&Env::fixed(set.iter().copied()), false).iter().map(|it| it.variable).collect()
        };
        let (key, own) = (("OPENAI_API_KEY", "k"), "http://127.0.0.1:1");
        assert!(variables(&[]).is_empty());
        assert!(variables(&[("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", own), ("AWS_PROFILE", "a")]).is_empty());
        let token = [(BEDROCK_TOKEN, "k"), ("AWS_REGION", "us-east-1")];
        assert_eq!(variables(&token), OTHER_BEDROCK_VARIABLES);
        assert_eq!(variables(&[key]), ["OPENAI_BASE_URL", "OPENAI_API_BASE"]);
        assert_eq!(variables(&[key, ("OPENAI_API_BASE", own)]), ["OPENAI_API_BASE"]);
        assert_eq!(variables(&[key, ("AZURE_OPENAI_ENDPOINT", own)]), ["AZURE_OPENAI_ENDPOINT"]);
    }

    #[test]
    fn no_path_leaves_the_base_url() {
        let base = "http://127.0.0.1:1/team/v1";
        let pieces = ["/", "//", "..", "%2e%2E", ".", "\\", "@127.0.0.1:2", "v1", "v1x", "#", "?", "team"];
        let mut random = fastrand::Rng::with_seed(1);
        let urls = (0..5000).filter_map(|_| {
            let path: String = (0..random.usize(..8)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            url(&[("OPENAI_BASE_URL", base)], "OPENAI_BASE_URL", &format!("/{path}"))
        });
        assert!(
            urls.inspect(|url| assert!(format!("{url}/").starts_with(&format!("{base}/")))).count() > 999
        );
    }
}
