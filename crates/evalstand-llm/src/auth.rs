//! [`Credential`]: finds a provider's key, and puts it on each attempt.

use reqwest::header::{HeaderName, HeaderValue};

use crate::error::{ErrorKind, Failure};
use crate::options::Env;
use crate::providers::Provider;
use crate::request::Request;
use crate::secrets::{Redactor, names_a_secret};

pub(crate) struct Credential {
    /// The variable or argument that gave it.
    pub source: &'static str,
    header: (HeaderName, HeaderValue),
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
        let Some((source, key)) = key else { return Ok(None) };
        redactor.learn(&key);
        let header = match provider.key_header.filter(|_| !source.ends_with("_TOKEN")) {
            Some(name) => header(name, &key, source)?,
            None => header("authorization", &format!("Bearer {key}"), source)?,
        };
        Ok(Some(Self { source, header }))
    }

    /// A header that the caller set outranks ours.
    pub fn authenticate(&self, attempt: &mut reqwest::Request) {
        attempt.headers_mut().entry(&self.header.0).or_insert_with(|| self.header.1.clone());
    }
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
    let message = format!(
        "{variable} is not set. Set it in the environment or in .env, or pass api_key=. To work without a \
         key, use a local model: `ollama/NAME`, or `openai/NAME` with api_base= set to your own server."
    );
    Failure::new(ErrorKind::MissingKey, message)
}
