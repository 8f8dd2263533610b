//! [`Credential`]: finds a provider's key, and puts it on each attempt.

use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningInstructions, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use reqwest::header::{HeaderName, HeaderValue};

use crate::error::{ErrorKind, Failure};
use crate::http::pairs;
use crate::options::Env;
use crate::providers::Provider;
use crate::request::Request;
use crate::secrets::{Redactor, names_a_secret};

pub(crate) struct Credential {
    /// The variable or argument that gave it.
    pub source: &'static str,
    proof: Proof,
}

enum Proof {
    Header(HeaderName, HeaderValue),
    /// It covers the time and the body, so each attempt has its own.
    AwsSignature {
        keys: Credentials,
        region: String,
        service: &'static str,
    },
}

impl Credential {
    pub fn find(
        provider: &Provider,
        request: &Request,
        env: &Env,
        redactor: &Redactor,
    ) -> Result<Option<Self>, Failure> {
        let given = request.api_key.as_deref().map(str::trim).filter(|key| !key.is_empty());
        let key = given.map(|key| ("api_key=", key.to_owned())).or_else(|| env.first(provider.key_variables));
        let Some((source, key)) = key else {
            return provider
                .aws_service
                .map_or(Ok(None), |service| Self::find_aws_keys(service, env, redactor));
        };
        redactor.learn(&key);
        let (name, value) = match provider.key_header.filter(|_| !source.ends_with("_TOKEN")) {
            Some(name) => header(name, &key, source)?,
            None => header("authorization", &format!("Bearer {key}"), source)?,
        };
        Ok(Some(Self { source, proof: Proof::Header(name, value) }))
    }

    fn find_aws_keys(service: &'static str, env: &Env, redactor: &Redactor) -> Result<Option<Self>, Failure> {
        let Some(keys) = Self::aws_keys(env) else { return Ok(None) };
        Ok(Some(Self::of_aws(keys, aws_region(env)?, service, redactor)))
    }

    pub fn aws_keys(env: &Env) -> Option<Credentials> {
        let (id, secret) = (env.get("AWS_ACCESS_KEY_ID")?, env.get("AWS_SECRET_ACCESS_KEY")?);
        Some(Credentials::new(id, secret, env.get("AWS_SESSION_TOKEN"), None, "environment"))
    }

    pub fn of_aws(keys: Credentials, region: String, service: &'static str, redactor: &Redactor) -> Self {
        keys.session_token().into_iter().chain([keys.secret_access_key()]).for_each(|it| redactor.learn(it));
        let proof = Proof::AwsSignature { keys, region, service };
        Self { source: "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN", proof }
    }

    /// A header that the caller set outranks ours.
    pub fn authenticate(&self, attempt: &mut reqwest::Request) -> Result<(), Failure> {
        let headers = match &self.proof {
            Proof::Header(name, value) => vec![(name.clone(), value.clone())],
            Proof::AwsSignature { keys, region, service } => {
                let signed = sign_for_aws(attempt, keys, region, service);
                let signed = signed.map_err(|cause| {
                    Failure::invalid(format!(
                        "the request could not be signed ({cause}). Check {}.",
                        self.source
                    ))
                })?;
                signed
                    .headers()
                    .map(|(name, value)| header(name, value, self.source))
                    .collect::<Result<_, _>>()?
            }
        };
        for (name, value) in headers {
            attempt.headers_mut().entry(name).or_insert(value);
        }
        Ok(())
    }
}

fn sign_for_aws(
    attempt: &reqwest::Request,
    keys: &Credentials,
    region: &str,
    service: &str,
) -> Result<SigningInstructions, Box<dyn std::error::Error>> {
    let identity = keys.clone().into();
    let params = SigningParams::builder().identity(&identity).region(region).name(service);
    let params = params.time(SystemTime::now()).settings(SigningSettings::default()).build()?.into();
    let body = SignableBody::Bytes(attempt.body().and_then(|body| body.as_bytes()).unwrap_or_default());
    let request = SignableRequest::new(
        attempt.method().as_str(),
        attempt.url().as_str(),
        pairs(attempt.headers()),
        body,
    )?;
    Ok(sign(request, &params)?.into_parts().0)
}

pub(crate) fn aws_region(env: &Env) -> Result<String, Failure> {
    // It becomes part of the host to which the key goes.
    let is_name = |region: &String| region.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    let region = env.first(&["AWS_REGION", "AWS_DEFAULT_REGION"]).map(|(_, region)| region).filter(is_name);
    region.ok_or_else(|| Failure::invalid("AWS_REGION names no region. Set it to one such as `us-east-1`."))
}

/// `source` is what an error names, since the value may be a secret.
pub(crate) fn header(name: &str, value: &str, source: &str) -> Result<(HeaderName, HeaderValue), Failure> {
    let parsed = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
    let (name, mut value) = parsed.filter(|_| value.is_ascii()).ok_or_else(|| {
        Failure::invalid(format!("{source} holds a character that no HTTP header can. Copy it afresh."))
    })?;
    value.set_sensitive(names_a_secret(name.as_str()));
    Ok((name, value))
}

pub(crate) fn missing_key(provider: &Provider) -> Failure {
    let variable = provider.key_variables.first().unwrap_or(&"the key's variable");
    let other = if provider.aws_service.is_some() {
        ", nor AWS_ACCESS_KEY_ID with AWS_SECRET_ACCESS_KEY"
    } else {
        ""
    };
    let message = format!(
        "{variable} is not set{other}. Set it in the environment or in .env, or pass api_key=. To work without a \
         key, use a local model: `ollama/NAME`, or `openai/NAME` with api_base= set to your own server."
    );
    Failure::new(ErrorKind::MissingKey, message)
}
