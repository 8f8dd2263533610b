//! [`Call`]: one of our own calls in progress, with its retries.

mod stream;

use std::sync::Arc;
use std::time::Duration;

use evalstand_core::value::Value;
use serde_json::json;
use tokio::time::{Instant, sleep, timeout_at};

use self::stream::State;
pub use self::stream::Stream;
use crate::auth::{Credential, missing_key};
use crate::error::{Error, ErrorKind, Failure};
use crate::exchange::{CacheOutcome, Exchange, Outgoing};
use crate::http::{self, pairs};
use crate::limits::backoff;
use crate::param_fixes::ParamFixes;
use crate::purpose::Purpose;
use crate::reply::{CallInfo, Reply};
use crate::request::Request;
use crate::route::{Action, Route};
use crate::secrets::names_a_secret;
use crate::state::Shared;
use crate::wire::{Draft, Format, chat, embeddings, schema};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(7 * 86_400);
/// After a stream's last event, the end of the body is worth this wait: it frees the connection.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(200);

pub(crate) struct Call {
    shared: Arc<Shared>,
    request: Request,
    action: Action,
    route: Route,
    key: Option<Credential>,
    fixes: ParamFixes,
    body: String,
    exchange: Exchange,
    /// The response being read, and when its time is up.
    response: Option<(reqwest::Response, Instant)>,
    /// How far the stream had come when its time was last renewed.
    steps: Option<usize>,
    retries: u32,
}

impl Call {
    pub fn open(
        shared: &Arc<Shared>,
        request: Request,
        action: Action,
        purpose: &Purpose,
    ) -> Result<Stream, Error> {
        shared.redactor.learn(request.api_key.as_deref().unwrap_or_default());
        let (model, scoring) = (&request.model, purpose.judge);
        let info = |wire| CallInfo {
            wire,
            model: model.clone(),
            input: json!(request.messages),
            offered_tools: Vec::new(),
            scoring,
        };
        let invalid = |failure: Failure| {
            let message = shared.redactor.scrub(&format!("{model}: {}", failure.message)).into_owned();
            let wire: Format = if action == Action::Embed { &embeddings::OpenAi } else { &chat::Chat };
            Error::new(failure.kind, None, message, info(wire).unsent())
        };
        let route = Route::new(&request, action, &shared.options.env).map_err(invalid)?;
        let key = Credential::find(route.provider, &request, &shared.options.env, &shared.redactor)
            .map_err(invalid)?;
        let by_name = ParamFixes::by_name(&request, &route);
        // The cache's key is of this body, so that it does not depend on what a run has learnt so far.
        let mut body = encode(&request, &route, action, &by_name).map_err(invalid)?;
        let outgoing = Outgoing {
            info: info(route.wire),
            url: &route.url,
            headers: &pairs(&route.headers).collect::<Vec<_>>(),
            body: &body,
            name: &route.name,
            seller: route.provider.price_id,
            key_source: key.as_ref().map(|key| key.source),
        };
        let mut exchange = match outgoing.consult_cache(shared, purpose)? {
            CacheOutcome::Cached(reply, _) => return Ok(Stream::new(State::Ended(Box::new(Ok(*reply))))),
            CacheOutcome::Send(exchange) => *exchange,
        };
        // Only now is a key needed, since the cache answers without one.
        let may_go_without = !route.provider.needs_key
            || request.api_base.is_some()
            || request.extra_headers.iter().any(|(name, _)| names_a_secret(name));
        if key.is_none() && !may_go_without {
            return Err(exchange.error(&missing_key(route.provider)));
        }
        // Before the call's clock starts. Sending reports a failure.
        let _ = shared.pool(route.url.scheme(), &purpose.waits);
        exchange.expected_vectors = (action == Action::Embed).then_some(request.messages.len());

        let mut fixes = by_name.clone();
        if let Some(learnt) = exchange.server.fixes_by_model.read().get(&request.model) {
            fixes.adopt(learnt, &request, action);
        }
        if fixes != by_name {
            body = encode(&request, &route, action, &fixes).map_err(invalid)?;
        }
        let (shared, body, response) = (shared.clone(), body.to_string(), None);
        let call = Self {
            shared,
            request,
            action,
            route,
            key,
            fixes,
            body,
            exchange,
            response,
            steps: None,
            retries: 0,
        };
        Ok(Stream::new(State::Running(Box::new(call))))
    }

    /// Takes one step: sends the request, reads a chunk, or deals with an attempt's end.
    async fn advance(&mut self, may_retry: bool) -> Result<Option<Reply>, Error> {
        let step = if self.response.is_some() {
            self.read().await
        } else {
            while let Some(wait) = self.exchange.wait()? {
                sleep(wait).await;
            }
            self.send().await.map(|()| true)
        };
        if step == Ok(true) {
            return Ok(None);
        }
        self.response = None;
        match self.exchange.conclude(step.err()) {
            Ok(reply) => {
                if self.fixes.is_news {
                    let mut fixes_by_model = self.exchange.server.fixes_by_model.write();
                    fixes_by_model.entry(self.request.model.clone()).or_default().merge(&self.fixes);
                }
                Ok(Some(Reply { dropped_params: std::mem::take(&mut self.fixes.dropped), ..reply }))
            }
            Err(failure) => self.recover(failure, may_retry).await.map(|()| None),
        }
    }

    async fn send(&mut self) -> Result<(), Failure> {
        let pool =
            self.shared.pool(self.route.url.scheme(), &self.exchange.waits).map_err(Failure::invalid)?;
        let deadline = Instant::now() + self.timeout();
        let request = pool.post(self.route.url.clone()).headers(self.route.headers.clone());
        let request = request.body(self.body.clone()).build();
        let mut request = request.map_err(|error| Failure::invalid(http::root_cause(error)))?;
        self.key.iter().try_for_each(|key| key.authenticate(&mut request))?;
        match timeout_at(deadline, pool.execute(request)).await.map_err(|_| self.timed_out())? {
            Ok(response) => {
                self.exchange.head(response.status().as_u16(), pairs(response.headers()));
                (self.response, self.steps) = (Some((response, deadline)), None);
                Ok(())
            }
            Err(error) => {
                if error.is_connect() {
                    self.exchange.never_sent();
                }
                let cause = http::root_cause(error);
                Err(if cause.contains("certificate") {
                    self.distrusted(&cause)
                } else {
                    self.exchange.broken(&cause)
                })
            }
        }
    }

    /// Reads one chunk, and says whether there may be more.
    async fn read(&mut self) -> Result<bool, Failure> {
        let (silence, settled) = (self.timeout(), self.exchange.is_settled());
        let Some((response, deadline)) = &mut self.response else { return Ok(false) };
        // Keep-alive pings earn no more time.
        let steps = Some(self.exchange.steps());
        if self.action == Action::Stream && !settled && std::mem::replace(&mut self.steps, steps) != steps {
            *deadline = Instant::now() + silence;
        }
        let chunk = match timeout_at(*deadline, response.chunk()).await {
            Ok(Ok(Some(chunk))) => chunk,
            Ok(Ok(None)) => return Ok(false),
            Ok(Err(error)) => return Err(self.exchange.broken(&http::root_cause(error))),
            Err(_) => return Err(self.timed_out()),
        };
        self.exchange.chunk(&chunk);
        if !settled && self.exchange.is_settled() {
            *deadline = Instant::now() + DRAIN_TIMEOUT;
        }
        Ok(!settled || Instant::now() < *deadline)
    }

    /// Readies the next attempt, or gives up.
    async fn recover(&mut self, mut failure: Failure, may_retry: bool) -> Result<(), Error> {
        let options = &self.shared.options;
        if may_retry && self.fixes.answer(&failure, &self.request, self.action) {
            let body = encode(&self.request, &self.route, self.action, &self.fixes);
            self.body = body.map_err(|failure| self.exchange.error(&failure))?.to_string();
            self.exchange.restart();
            return Ok(());
        }
        if may_retry
            && failure.retryable
            && self.retries < self.request.max_retries.unwrap_or(options.max_retries)
        {
            let wait = failure.retry_after.unwrap_or_else(|| backoff(options.retry_delay, self.retries));
            self.retries += 1;
            self.exchange.restart();
            // After a 429 this call's own pause is part of the shared slow-down.
            let _waiting = (failure.kind == ErrorKind::RateLimited).then(|| self.exchange.waits.begin());
            sleep(wait).await;
            return Ok(());
        }
        if failure.kind == ErrorKind::KeyRefused
            && self.key.is_none()
            && self.request.extra_headers.is_empty()
        {
            failure = Failure { status: failure.status, ..missing_key(self.route.provider) };
        } else if self.retries > 0 && failure.halt_kind().is_none() {
            failure.message = format!("after {} attempts, {}", u64::from(self.retries) + 1, failure.message);
        }
        Err(self.exchange.error(&failure))
    }

    fn timeout(&self) -> Duration {
        self.request.timeout.unwrap_or(DEFAULT_TIMEOUT).min(LONGEST_TIMEOUT)
    }

    fn distrusted(&self, cause: &str) -> Failure {
        let cause = if cause.contains(http::SELF_SIGNED) { "its certificate is self-signed" } else { cause };
        let message = format!(
            "{} is not trusted ({cause}). Add its authority to the system's certificates, or on Linux name \
             the certificate's file in SSL_CERT_FILE.",
            self.exchange.server.origin
        );
        Failure { retryable: false, ..Failure::new(ErrorKind::Connection, message) }
    }

    fn timed_out(&self) -> Failure {
        let (server, seconds) = (&self.exchange.server.origin, self.timeout().as_secs_f64());
        let message =
            format!("{server} timed out after {seconds} s. Raise timeout=, or ask for a shorter reply.");
        Failure::new(ErrorKind::Timeout, message)
    }
}

/// The body that the provider takes.
fn encode(request: &Request, route: &Route, action: Action, fixes: &ParamFixes) -> Result<Value, Failure> {
    check(&request.messages, action).map_err(Failure::invalid)?;
    let (mut params, streams) = (request.params.clone(), action == Action::Stream);
    params.retain(|name, value| !value.is_null() && name != "stream");
    if streams && route.wire.facts().asks_for_usage {
        params.entry("stream_options").or_insert_with(|| json!({"include_usage": true}));
    } else {
        params.shift_remove("stream_options");
    }
    fixes.apply(&mut params);
    // `"strict": "auto"` asks for OpenAI's strict mode wherever the server and the schema allow it.
    if let Some(Value::Object(format)) =
        params.get_mut("response_format").and_then(|it| it.get_mut("json_schema"))
        && format.get("strict").is_some_and(|strict| strict == "auto")
    {
        format.shift_remove("strict");
        if let Some(closed) =
            format.get("schema").filter(|_| route.provider.is_openai_or_azure()).and_then(schema::strict)
        {
            format.extend([("schema".into(), closed), ("strict".into(), true.into())]);
        }
    }

    let mut draft = Draft { model: &route.name, messages: &request.messages, params, streams };
    let mut body = route.wire.encode(&mut draft)?;
    for (name, value) in draft.params.into_iter().chain(request.extra_body.clone()) {
        match (body.get_mut(&name), value) {
            (Some(Value::Object(translated)), Value::Object(given)) => translated.extend(given),
            (_, value) => drop(body.insert(name, value)),
        }
    }
    Ok(body.into())
}

fn check(messages: &[Value], action: Action) -> Result<(), String> {
    const EXAMPLE: &str = r#"{"role": "user", "content": "Hello"}"#;
    // Items of the Responses format have a type in place of a role.
    let malformed = |message: &Value| !message["role"].is_string() && !message["type"].is_string();
    match (action == Action::Embed, messages.is_empty(), messages.iter().position(malformed)) {
        (true, true, _) => Err("there is no text to embed.".into()),
        (false, true, _) => Err(format!("there are no messages. Add one such as {EXAMPLE}.")),
        (false, _, Some(index)) => Err(format!("message {} has no role. Write it as {EXAMPLE}.", index + 1)),
        _ => Ok(()),
    }
}
