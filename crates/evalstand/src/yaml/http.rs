//! [`HttpTask`]: sends a request to the user's service.

use evalstand_core::value::Value;
use evalstand_dataset::{Result, Yaml};
use evalstand_engine::scope::Scope;
use evalstand_engine::template::{Template, Variables, lone_expression};
use evalstand_llm::root_cause;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Url};

use super::output::{self, Selector};
use super::spec::HttpSpec;
use super::{events, part};

pub struct HttpTask {
    method: Method,
    url: Template,
    pub headers: Vec<(HeaderName, Template)>,
    body: Option<Template>,
    output: Option<Selector>,
}

pub struct Filled {
    url: Url,
    headers: HeaderMap,
    body: Option<String>,
}

impl HttpTask {
    pub fn new(spec: HttpSpec, http: &Yaml) -> Result<Self> {
        let method = spec.method.unwrap_or_else(|| if spec.body.is_some() { "POST" } else { "GET" }.into());
        let method = method.to_uppercase().parse().map_err(|_| {
            part(http, "method").error(format!("`{method}` is not an HTTP method; use one such as POST"))
        })?;
        if spec.body.as_ref().and_then(Value::as_str).is_some_and(|text| lone_expression(text).is_none()) {
            return Err(part(http, "body").error(
                "write `body` as data, not as text, so that a case cannot break its JSON: `body: {q: \"{{ input }}\"}`",
            ));
        }
        let header = |(name, value): (String, String)| {
            let origin = part(&part(http, "headers"), &name);
            let name = name.parse().map_err(|_| origin.error(format!("`{name}` cannot name a header")))?;
            Ok((name, Template::setting(value, &origin)?))
        };
        Ok(Self {
            method,
            url: Template::setting(spec.url, &part(http, "url"))?,
            headers: spec.headers.into_iter().flatten().map(header).collect::<Result<_>>()?,
            body: spec.body.map(|body| Template::setting(body, &part(http, "body"))).transpose()?,
            output: spec.output.map(|path| Selector::new(path, &part(http, "output"))).transpose()?,
        })
    }

    pub fn templates(&self) -> Vec<&Template> {
        self.body.iter().chain([&self.url]).chain(self.headers.iter().map(|(_, value)| value)).collect()
    }

    pub fn fill(&self, variables: &Variables) -> Result<Filled, String> {
        let mut headers = HeaderMap::new();
        for (name, template) in &self.headers {
            let value = HeaderValue::from_str(template.text(variables)?.trim()).map_err(|_| {
                template.fault(format!("the header `{name}` cannot hold a line break or a control character"))
            })?;
            headers.append(name, value);
        }
        let body = self.body.as_ref().map(|body| body.data(variables)).transpose()?.map(|body| {
            let kind = headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static("application/json"));
            match body {
                Value::String(text) if kind.as_bytes().starts_with(b"text/") => text,
                data => data.to_string(),
            }
        });
        Ok(Filled { url: self.address(variables)?, headers, body })
    }

    fn address(&self, variables: &Variables) -> Result<Url, String> {
        let text = self.url.url(variables)?;
        // No encoding keeps these from being read as steps to another path.
        if text
            .split(['?', '#'])
            .take(1)
            .flat_map(|path| path.split('/'))
            .any(|step| matches!(step, "." | ".."))
        {
            return Err(self
                .url
                .fault("`.` and `..` cannot be steps of a URL's path; send them in the query or body"));
        }
        let url = Url::parse(&text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.ok_or_else(|| {
            self.url.fault("this is not a valid address; write one such as http://127.0.0.1:8000/ask")
        })
    }

    pub async fn run(
        &self,
        variables: &Variables,
        scope: &Scope,
        traceparent: Option<String>,
    ) -> Result<Value, String> {
        let client = scope.client();
        let (Filled { url, mut headers, body }, redactor) = (self.fill(variables)?, client.redactor());
        if let Some(value) = traceparent.and_then(|it| it.try_into().ok()) {
            headers.insert("traceparent", value);
        }
        let server = url.origin().ascii_serialization();
        scope.note_request(&server);
        scope.note_leaving_checkout(|| format!("called {server}"));
        let failed = |error| format!("the request to {server} failed: {}", root_cause(error));
        redactor.learn_request(&url, &[]);
        let pool = client.pool(url.scheme(), &scope.waits())?;
        let mut request = pool.request(self.method.clone(), url).headers(headers).build().map_err(failed)?;
        *request.body_mut() = body.map(Into::into);
        // Only now are the credentials of the URL among the headers.
        let sent =
            request.headers().iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
        redactor.learn_request(request.url(), &sent.collect::<Vec<_>>());

        let mut response = pool.execute(request).await.map_err(failed)?;
        let mut answer = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            answer.extend_from_slice(&chunk);
            output::check_size(&answer)?;
        }
        let status = response.status();
        if !status.is_success() {
            let excerpt = output::excerpt(&String::from_utf8_lossy(&answer), redactor);
            return Err(format!("{server} answered {status}: {excerpt}"));
        }
        let answer = output::decode(answer)?;
        let kind =
            response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or_default();
        match &self.output {
            selector if kind.to_ascii_lowercase().starts_with("text/event-stream") => {
                events::join(&answer, selector.as_ref(), redactor)
            }
            Some(selector) => selector.select(&answer, redactor),
            None if kind
                .split(';')
                .take(1)
                .any(|kind| kind.ends_with("/json") || kind.ends_with("+json")) =>
            {
                output::parse_json(&answer, redactor)
            }
            None => Ok(answer.into()),
        }
    }
}
